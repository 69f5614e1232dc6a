"""`arena watch`"""

import argparse
import json
import signal

from google.protobuf.json_format import MessageToDict

from arena.cli import arguments, connecting
from arena.cli.output import print_json
from arena.client.opening import is_address
from arena.errors import InputError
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
    address = is_address(args.source)
    if args.about:
        if not address:
            raise InputError("--about asks a running server. Give its HOST:PORT")
        _print_about(args)
    elif args.once or args.json:
        with arguments.reader(args) as reader:
            standings = reader.standings()
        if args.json:
            print_json(standings)
        else:
            show(StandingsTable(standings))
    else:
        if address:
            with arguments.client(arguments.endpoint(args.source), args) as client:
                connecting.say_terms(client)
        with arguments.reader(args) as reader, LiveDisplay(tables=True) as display:
            for news in reader.watch():
                if isinstance(news, Progress):
                    display.update(progress=news)
                else:
                    display.show(news)
    return 0


def _print_about(args: argparse.Namespace) -> None:
    with arguments.client(arguments.endpoint(args.source), args) as client:
        contest = client.contest()
    if args.json:
        how = {"preserving_proto_field_name": True, "always_print_fields_with_no_presence": True}
        print(json.dumps(MessageToDict(contest, **how)))  # type: ignore[arg-type]
    else:
        for line in about(contest):
            say(plain(line), indent=2)
