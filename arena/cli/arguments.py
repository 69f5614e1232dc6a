"""The arguments that commands share, and printing results as they ask."""

import argparse
import io
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arena.api import inputs
from arena.model.leagues import Endpoint
from arena.reports import standings
from arena.reports.league_reader import LeagueReader

if TYPE_CHECKING:
    from arena.client.calls import Client

BOT_HELP = (
    "an installed bot's name, a .py file, a folder or .zip, grpc://HOST:PORT, cmd:COMMAND or "
    "stdio:COMMAND"
)


def add(parser: argparse._ActionsContainer, usage: str, about: str, **more: Any) -> None:
    """Add an argument as its usage is written: a flag `--json`, an option `--seed N`, or `BOT`.

    An operand that is stored under another name is written `bots BOT`. FILE and FOLDER are paths.
    """
    name, _, value = usage.partition(" ")
    if name.isupper():
        name, value = name.lower(), name
    if value in ("FILE", "FOLDER"):
        more["type"] = Path
    more |= {"metavar": value} if value else {"action": "store_true"}
    parser.add_argument(name, help=about, **more)


def whole_number(least: int, most: int) -> Callable[[str], object]:
    """An argparse type."""

    def read(text: str) -> object:
        try:
            return inputs.whole(least, most)(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return read


def add_league(parser: argparse.ArgumentParser, *, reads_only: bool = False) -> None:
    """Add LEAGUE and --results. A command that only reads takes a results file as LEAGUE too."""
    what = "a league file, or its results file" if reads_only else "a league file"
    add(parser, "LEAGUE", what, type=Path)
    add(
        parser,
        "--results FILE",
        "the results file (default: the league's name with .db, beside it)",
    )


def add_league_or_server(parser: argparse.ArgumentParser) -> None:
    """`add_league` for a command that can ask a server too. `reader` opens either."""
    add(
        parser,
        "source LEAGUE_OR_ADDRESS",
        "a league file, its results file, or a server's HOST:PORT",
    )
    add(parser, "--results FILE", "the league's results file")
    add_credentials(parser)


def add_credentials(parser: argparse.ArgumentParser) -> None:
    add(parser, "--token TOKEN", "yours, from the organiser (default: $ARENA_TOKEN)")
    add(
        parser,
        "--ca FILE",
        "trust the server by this PEM certificate, in place of the public authorities",
    )


def add_league_option(parser: argparse.ArgumentParser) -> None:
    add(parser, "--league FILE", "take this league's settings, and let BOT name one of its bots")


def add_formats(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    add(form, "--json", "print JSON")
    add(form, "--csv", "print CSV")


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add_formats(parser)
    add(parser, "--anchor NAME", "put this bot at 1500")


def add_encoding(parser: argparse.ArgumentParser) -> None:
    add(
        parser,
        "--encoding NAME",
        "the file's encoding, such as windows-1252 (default: it is detected)",
    )


def reader(args: argparse.Namespace) -> LeagueReader:
    """The reader of LEAGUE_OR_ADDRESS."""
    return inputs.open_league(args.source, results=args.results, token=args.token, ca=args.ca)


def client(where: Endpoint, args: argparse.Namespace) -> "Client":
    from arena.client.calls import Client  # reading a file does not wait for gRPC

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
