"""`arena stats`"""

import argparse
import json

from arena.api.playing import VERSUS_GAMES, versus
from arena.cli import arguments, playing
from arena.cli.output import add_formats, print_csv
from arena.errors import InputError
from arena.reports.reader import require_bot
from arena.reports.statistics import csv_rows, statistics
from arena.results.reader import Results
from arena.terminal.folding import say
from arena.terminal.screen import console, show
from arena.terminal.statistics import comparison, overview
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser, reads_only=True)
    parser.add_argument("--bot", metavar="NAME", help="set this bot beside its games' winners")
    add_formats(parser)
    group = parser.add_argument_group("what each phase costs, from fresh games")
    add = group.add_argument
    add("--versus", metavar="BOT", help="this bot plays one phase at a time for --bot")
    add("--games", metavar="N", help=f"for each phase (default: {VERSUS_GAMES})")
    playing.add_options(group)
    playing.add_restart(group)


def main(args: argparse.Namespace) -> int:
    if args.versus is not None:
        if args.results:
            raise InputError("--versus reads no results and keeps its own, so leave out --results")
        playing.call(
            versus,
            args,
            lambda costs: print_csv(costs.csv_rows()) if args.csv else costs.show(),
            other=args.versus,
        )
        return 0
    if args.games or args.workers or args.ray or args.restart:
        raise InputError("--games, --workers, --ray and --restart go with --versus BOT")
    with Results(arguments.results_path(args)) as results:
        require_bot(args.bot, (b.name for b in results.entrants() if b.in_table))
        stats = statistics(results, args.bot)
    if args.json:
        print(json.dumps(stats.to_dict(), allow_nan=False))
    elif args.csv:
        print_csv(csv_rows(stats.bots))
    elif not stats.bots:
        whose = f" of {plain(args.bot)}" if args.bot else ""
        say(f"No games{whose} yet. 'arena run' plays them.")
    else:
        show((overview if args.bot is None else comparison)(stats, console().width))
    return 0
