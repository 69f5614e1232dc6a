"""`arena watch`"""

import argparse
import json
import signal

from google.protobuf.json_format import MessageToDict

from arena.cli import arguments, connecting
from arena.cli.output import print_json
from arena.client.calls import Away, Client
from arena.errors import InputError
from arena.reports.values import Standings
from arena.results.values import Progress
from arena.terminal.about import about
from arena.terminal.folding import say
from arena.terminal.live import LiveDisplay
from arena.terminal.screen import show
from arena.terminal.table import StandingsTable
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league_or_server(parser)
    parser.add_argument("--once", action="store_true", help="print the table, and end")
    parser.add_argument("--json", action="store_true", help="print the table as JSON, and end")
    parser.add_argument(
        "--about",
        action="store_true",
        help="print a server's deadline, clock, limits, Python and packages, and end",
    )


def main(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    once = args.once or args.json
    if client := arguments.server(args):
        with client:
            if args.about:
                _print_about(client, args)
            elif once:
                _print(client.standings(), args)
            else:
                connecting.say_terms(client)
                _follow_server(client)
        return 0
    if args.about:
        raise InputError("--about asks a running server. Give its HOST:PORT")
    from arena.reports.follower import Follower, follow  # watching a server needs no NumPy

    path = arguments.results_path(args)
    if once:
        with Follower(path) as follower:
            _print(follower.standings(), args)
        return 0
    with LiveDisplay(tables=True) as display:
        return follow(path, display.show, lambda progress: display.update(progress=progress))


def _print(standings: Standings, args: argparse.Namespace) -> None:
    if args.json:
        print_json(standings)
    else:
        show(StandingsTable(standings))


def _print_about(client: Client, args: argparse.Namespace) -> None:
    contest = client.contest()
    if args.json:
        how = {"preserving_proto_field_name": True, "always_print_fields_with_no_presence": True}
        print(json.dumps(MessageToDict(contest, **how)))  # type: ignore[arg-type]
    else:
        for line in about(contest):
            say(plain(line), indent=2)


def _follow_server(client: Client) -> None:
    with LiveDisplay(tables=True) as display:
        done = 0
        for snapshot in client.watch():
            if isinstance(snapshot, Away):
                display.update(progress=Progress(done, waiting="the server is away; trying again"))
            else:
                done = snapshot.progress.done
                display.show(snapshot)
