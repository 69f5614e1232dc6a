"""The arguments that commands share, and printing results as they ask."""

import argparse
import io
import json
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arena.api import inputs
from arena.model.leagues import Endpoint
from arena.programs import paths
from arena.reports import standings
from arena.reports.league_reader import LeagueReader
from arena.terminal.text import plain

if TYPE_CHECKING:
    from arena.client.calls import Client

Group = argparse._ArgumentGroup

BOT_HELP = (
    "an installed bot's name, a .py file, a folder, .zip or .tar.gz, grpc://HOST:PORT, "
    "cmd:COMMAND or stdio:COMMAND"
)
_SOURCE = "a league file, its results file, or a server's HOST:PORT"


class Parser(argparse.ArgumentParser):
    """A command's parser, with the arguments that several commands take."""

    def __init__(self, **settings: Any) -> None:
        # With abbreviations, a new flag would break a script that shortens an old one.
        super().__init__(**settings, allow_abbrev=False)

    def add(self, usage: str, about: str, group: Group | None = None, **more: Any) -> None:
        """Add an argument as its usage is written: `--json`, `--seed N` or `BOT`.

        An operand that is kept under another name is written `bots BOT`. FILE and FOLDER are paths.
        """
        name, _, value = usage.partition(" ")
        if name.isupper():
            name, value = name.lower(), name
        if value in ("FILE", "FOLDER"):
            more["type"] = Path
        more |= {"metavar": value} if value else {"action": "store_true"}
        (group or self).add_argument(name, help=about, **more)

    def add_league(self, *, reads_only: bool = False) -> None:
        """Add LEAGUE and --results. If the command only reads, LEAGUE may be a results file."""
        what = "a league file, or its results file" if reads_only else "a league file"
        self.add("LEAGUE", what, type=Path)
        self.add(
            "--results FILE", "the results file (default: the league's name with .db, beside it)"
        )

    def add_league_or_server(self) -> None:
        """`add_league` for a command that can ask a server too. `reader` opens either."""
        self.add("source LEAGUE_OR_ADDRESS", _SOURCE, type=_source)
        self.add("--results FILE", "the league's results file")
        self.add_credentials()

    def add_game(self, *, or_bot: bool = False) -> None:
        """Add GAME. With `or_bot`, the command takes --bot NAME in its place."""

        def read(text: str) -> object:
            with suppress(ValueError):
                return inputs.whole(0, 2**63 - 1)(text)
            fix = "'arena games' lists them"
            if or_bot and not text.lstrip("-").isdecimal():
                fix += f". For a bot, write --bot {plain(shlex.quote(text))}"
            raise argparse.ArgumentTypeError(f"{text!r} is not the number of a game: {fix}")

        about = "its number, as 'arena games' lists it"
        self.add("GAME", about, type=read, nargs="?" if or_bot else None)

    def add_credentials(self) -> None:
        self.add("--token TOKEN", "yours, from the organiser (default: $ARENA_TOKEN)")
        self.add_trust()

    def add_trust(self) -> None:
        self.add(
            "--ca FILE",
            "trust the server by this PEM certificate, in place of the public authorities",
        )

    def add_league_option(self) -> None:
        self.add("--league FILE", "take this league's settings, and let BOT name one of its bots")

    def add_formats(self) -> None:
        form = self.add_mutually_exclusive_group()
        self.add("--json", "print JSON", group=form)
        self.add("--csv", "print CSV", group=form)

    def add_table_options(self) -> None:
        self.add_formats()
        self.add("--anchor NAME", "put this bot at 1500")

    def add_encoding(self) -> None:
        self.add(
            "--encoding NAME", "the file's encoding, such as windows-1252 (default: it is detected)"
        )


def _source(text: str) -> str:
    if text.isdecimal() and not paths.is_file(text):
        raise argparse.ArgumentTypeError(f"the league is missing. Before {text}, name {_SOURCE}")
    return text


def whole_number(least: int, most: int) -> Callable[[str], object]:
    """An argparse type."""

    def read(text: str) -> object:
        try:
            return inputs.whole(least, most)(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return read


def reader(args: argparse.Namespace) -> LeagueReader:
    """The reader of LEAGUE_OR_ADDRESS."""
    return inputs.open_league(args.source, results=args.results, token=args.token, ca=args.ca)


def client(where: Endpoint, args: argparse.Namespace) -> "Client":
    from arena.client.calls import Client  # Reading a file does not wait for gRPC.

    return Client(where, args.token or os.environ.get("ARENA_TOKEN"), args.ca)


def results_path(args: argparse.Namespace) -> Path:
    """Where LEAGUE's results are, or will be. The league file is not read."""
    return inputs.results_path(args.league, args.results)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def print_csv(rows: standings.Rows) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    standings.write_csv(sys.stdout, rows)
