"""The arguments that commands share, and printing results as they ask."""

import argparse
import io
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from arena.api import inputs
from arena.api.inputs import whole
from arena.model.leagues import Endpoint
from arena.reports import standings
from arena.reports.league_reader import Report
from arena.reports.standings import Standings

if TYPE_CHECKING:
    from arena.client.calls import Client
    from arena.reports.league_reader import LeagueReader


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
    from arena.api.inputs import open_league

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
            return whole(least, most)(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return read


def add_formats(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--csv", action="store_true", help="print CSV")


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add_formats(parser)
    parser.add_argument("--anchor", metavar="NAME", help="put this bot at 1500")


def print_json(result: Standings | Report) -> None:
    print(json.dumps(result.to_dict(), allow_nan=False))


def print_csv(rows: standings.Rows) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    standings.write_csv(sys.stdout, rows)


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        metavar="NAME",
        help="the file's encoding, such as windows-1252 (default: it is detected)",
    )
