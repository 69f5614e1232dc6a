"""`arena rate`"""

import argparse
from dataclasses import replace
from pathlib import Path

from arena.cli.output import add_table_options, print_csv, print_json, require_bot
from arena.standings.export import standings_rows
from arena.standings.imported import read_results
from arena.terminal.screen import show
from arena.terminal.table import StandingsTable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE.csv",
        type=Path,
        help="a row for each player of each game, with the columns game, bot and place (1 is "
        "best), and optionally deal, which is equal for games that share their luck",
    )
    add_table_options(parser)


def main(args: argparse.Namespace) -> int:
    summary, bots = read_results(args.file)
    require_bot(args.anchor, (bot.name for bot in bots))
    standings = summary.standings(bots, args.anchor)
    if args.json:
        print_json(standings)
    elif args.csv:
        print_csv(standings_rows(standings.bots))
    else:
        show(StandingsTable(replace(standings, name=args.file.name)))
    return 0
