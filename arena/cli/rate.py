"""`arena rate`"""

import argparse
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from arena.cli.output import add_encoding, add_table_options, print_csv, print_json
from arena.reports.export import standings_rows
from arena.reports.imported import read_results
from arena.reports.reader import require_bot
from arena.results.values import Progress
from arena.terminal.folding import say
from arena.terminal.live import LiveDisplay
from arena.terminal.screen import show
from arena.terminal.table import StandingsTable
from arena.terminal.text import plain

# From these sizes it takes seconds, so it says what it is doing.
_LARGE_FILE, _MANY_BOTS = 20 * 2**20, 1000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE.csv",
        type=Path,
        help="a row for each player of each game, with the columns game, bot and place (1 is "
        "best), and optionally deal, which is equal for games that share their luck",
    )
    add_encoding(parser)
    add_table_options(parser)


def main(args: argparse.Namespace) -> int:
    with ExitStack() as cleanup:
        display = None

        def slowly(step: str) -> None:
            nonlocal display
            display = display or cleanup.enter_context(LiveDisplay(stderr=True))
            display.update(progress=Progress(waiting=step))

        if args.file.is_file() and args.file.stat().st_size > _LARGE_FILE:
            slowly(f"reading {args.file.name}")
        rater, bots = read_results(
            args.file, lambda note: say(plain(note), sys.stderr), args.encoding
        )
        require_bot(args.anchor, (bot.name for bot in bots))
        if display or len(bots) > _MANY_BOTS:
            slowly(f"rating {len(bots):,} bots")
        standings = rater.standings(bots, args.anchor)
    if args.json:
        print_json(standings)
    elif args.csv:
        print_csv(standings_rows(standings.bots))
    else:
        show(StandingsTable(replace(standings, name=args.file.name)))
    return 0
