"""The arguments that commands share. The slow league reader is imported only when it is used."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from arena.errors import InputError
from arena.loading import paths
from arena.loading.parser import Earlier, parse_bot, parse_bots
from arena.model.endpoint import Endpoint
from arena.model.endpoint import endpoint as endpoint

if TYPE_CHECKING:
    from arena.client.calls import Client
    from arena.model.league import League
    from arena.model.specs import BotSpec

BOT_HELP = (
    "an installed bot's name, a .py file, a folder or .zip, grpc://HOST:PORT, cmd:COMMAND or "
    "stdio:COMMAND"
)


def add_league(parser: argparse.ArgumentParser, *, reads_only: bool = False) -> None:
    """Add LEAGUE and --results. A command that only reads takes a results file as LEAGUE too."""
    what = "a league file, or its results file" if reads_only else "a league file"
    parser.add_argument("league", metavar="LEAGUE", type=Path, help=what)
    parser.add_argument(
        "--results",
        metavar="FILE",
        type=Path,
        help="the results file (default: the league's name with .db, beside it)",
    )


def add_league_or_server(parser: argparse.ArgumentParser) -> None:
    """`add_league` for a command that can ask a server too. `source` says which was given."""
    parser.add_argument(
        "source",
        metavar="LEAGUE_OR_ADDRESS",
        help="a league file, its results file, or a server's HOST:PORT",
    )
    parser.add_argument("--results", metavar="FILE", type=Path, help="the league's results file")
    add_credentials(parser)


def add_credentials(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--token", help="yours, from the organiser (default: $ARENA_TOKEN)")
    parser.add_argument(
        "--ca",
        metavar="FILE",
        type=Path,
        help="trust the server by this PEM certificate, in place of the public authorities",
    )


def server(args: argparse.Namespace) -> "Client | None":
    """A connection, if LEAGUE_OR_ADDRESS is an address. If it is not, it becomes `league`."""
    if not re.search(r"://|:\d+/?$", args.source) or paths.is_file(args.source):
        args.league = Path(args.source)
        return None
    return client(endpoint(args.source), args)


def client(where: Endpoint, args: argparse.Namespace) -> "Client":
    from arena.client.calls import Client  # reading a file does not wait for gRPC

    return Client(where, args.token or os.environ.get("ARENA_TOKEN"), args.ca)


def results_path(args: argparse.Namespace) -> Path:
    """Where LEAGUE's results are, or will be. The league file is not read."""
    return paths.results_file(args.league) if args.results is None else Path(args.results)


def league_and_results(args: argparse.Namespace, *, served: bool = False) -> tuple["League", Path]:
    """For a command that plays. The path is absolute, since a bot may change the working folder."""
    path = results_path(args).absolute()
    return league(args, served=served), path


def league(args: argparse.Namespace, *, served: bool = False) -> "League":
    """Read and check LEAGUE."""
    from arena.config.file import load_league

    path: Path = args.league
    if paths.holds_results(path):
        raise InputError(
            f"{path} is a results file. Give its league file, such as {path.with_suffix('.toml')}"
        )
    if path.suffix.lower() == ".py" and paths.is_file(path):
        raise InputError(
            f"{path} is a bot, not a league file. "
            f"Try 'arena duel {shlex.quote(str(path))} greedy', "
            "or 'arena new NAME' for a league to enter it in"
        )
    return load_league(path, served=served)


def add_league_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--league",
        metavar="FILE",
        type=Path,
        help="take this league's settings, and let BOT name one of its bots",
    )


def optional_league(args: argparse.Namespace) -> "League":
    """The league of --league, which need have no bots, or else the defaults."""
    from arena.model.league import League

    return League() if args.league is None else league(args, served=True)


def bot(
    text: str, league: "League | None" = None, *, versioned: bool = True, also: Sequence[str] = ()
) -> "BotSpec":
    return parse_bot(text, league, versioned=versioned, also=also, earlier=_earlier(league))


def bots(
    texts: Sequence[str], league: "League | None" = None, *, also: Sequence[str] = ()
) -> list["BotSpec"]:
    return parse_bots(texts, league, also=also, earlier=_earlier(league))


def _earlier(league: "League | None") -> Earlier | None:
    if league is None or (path := league.path) is None:
        return None

    def find(name: str, which: str) -> "BotSpec":
        from arena.results.versions import Versions

        return Versions(league, path.with_suffix(".db")).bot(name, which)

    return find


def say_classes(bots: Iterable["BotSpec"]) -> None:
    """Name the class that plays, for each file that has several."""
    from arena.loading.classes import choice_note
    from arena.terminal.text import plain

    for note in dict.fromkeys(filter(None, map(choice_note, bots))):
        print(plain(note), file=sys.stderr)


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """An argparse type."""

    def read(text: str) -> int:
        try:
            if least <= (number := int(text)) <= most:
                return number
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"write a whole number from {least:,} to {most:,}")

    return read
