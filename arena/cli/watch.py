"""`arena watch`"""

import argparse
import re
import signal
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from arena.cli import arguments, connecting
from arena.cli.output import print_json
from arena.client.calls import Away, Client
from arena.loading import paths
from arena.results.database import NoResults
from arena.results.values import Progress
from arena.standings.values import Standings
from arena.terminal.live import LiveDisplay
from arena.terminal.screen import show
from arena.terminal.table import StandingsTable

if TYPE_CHECKING:
    from arena.standings.follower import Follower

_POLL_INTERVAL = 0.25  # seconds between looks at a file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="LEAGUE_OR_ADDRESS",
        help="a league file, its results file, or a server's HOST:PORT",
    )
    parser.add_argument("--results", metavar="FILE", type=Path, help="the league's results file")
    parser.add_argument("--once", action="store_true", help="print the table, and end")
    parser.add_argument("--json", action="store_true", help="print the table as JSON, and end")
    connecting.add_credentials(parser)


def main(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    once = args.once or args.json
    if re.search(r"://|:\d+/?$", args.source) and not paths.is_file(args.source):
        with connecting.client(arguments.endpoint(args.source), args) as client:
            if once:
                _print(client.standings(), args)
            else:
                _follow_server(client)
        return 0
    args.league = Path(args.source)
    path = arguments.results_path(args)
    if once:
        with _follower(path) as follower:
            _print(follower.standings(), args)
    else:
        _follow_file(path)
    return 0


def _print(standings: Standings, args: argparse.Namespace) -> None:
    if args.json:
        print_json(standings)
    else:
        show(StandingsTable(standings))


def _follow_server(client: Client) -> None:
    with LiveDisplay(tables=True) as display:
        done = 0
        for snapshot in client.watch():
            if isinstance(snapshot, Away):
                display.update(progress=Progress(done, waiting="the server is away; trying again"))
            else:
                done = snapshot.progress.done
                display.show(snapshot)


def _follow_file(path: Path) -> None:
    with LiveDisplay(tables=True) as display, _await_results(path, display) as follower:
        while True:
            snapshot = follower.snapshot()
            if not snapshot.progress.running:
                idle = replace(snapshot.progress, waiting="no run or server is playing now")
                snapshot = snapshot._replace(progress=idle)
            display.show(snapshot)
            time.sleep(_POLL_INTERVAL)


def _await_results(path: Path, display: LiveDisplay) -> "Follower":
    while True:
        try:
            return _follower(path)
        except NoResults:
            display.update(progress=Progress(waiting=f"waiting for a run to create {path}"))
            time.sleep(_POLL_INTERVAL)


def _follower(path: Path) -> "Follower":
    from arena.standings.follower import Follower  # watching a server needs no NumPy

    return Follower(path)
