"""The arguments that commands share."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from arena.api import calls, inputs
from arena.model.endpoint import Endpoint
from arena.model.endpoint import endpoint as endpoint

if TYPE_CHECKING:
    from arena.client.calls import Client
    from arena.reports.reader import LeagueReader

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
    """`add_league` for a command that can ask a server too. `reader` opens either."""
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


def reader(args: argparse.Namespace) -> "LeagueReader":
    """The reader of LEAGUE_OR_ADDRESS."""
    from arena.client.opening import open_league

    return open_league(args.source, results=args.results, token=args.token, ca=args.ca)


def client(where: Endpoint, args: argparse.Namespace) -> "Client":
    from arena.client.calls import Client  # reading a file does not wait for gRPC

    return Client(where, args.token or os.environ.get("ARENA_TOKEN"), args.ca)


def results_path(args: argparse.Namespace) -> Path:
    """Where LEAGUE's results are, or will be. The league file is not read."""
    return inputs.results_path(args.league, args.results)


def add_league_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--league",
        metavar="FILE",
        type=Path,
        help="take this league's settings, and let BOT name one of its bots",
    )


def whole_number(least: int, most: int) -> Callable[[str], object]:
    """An argparse type."""

    def read(text: str) -> object:
        try:
            return calls.whole(least, most)(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return read
