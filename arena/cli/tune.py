"""`arena tune`"""

import argparse

from arena.api.playing import TUNING_GAMES, tune
from arena.cli import arguments, playing


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bot", metavar="BOT", help=arguments.BOT_HELP)
    add(
        "--option",
        metavar="NAME=LOW..HIGH",
        action="append",
        default=[],
        help="an option to tune: 0..10 is whole numbers, unless the option is a float "
        "(may be repeated; default: the bot's table 'tune')",
    )
    add("--against", metavar="BOT", help="who holds the other seats (default: the bot itself)")
    add(
        "--games",
        metavar="N",
        default=TUNING_GAMES,
        help="games of trials; the closing match adds about a quarter (default: %(default)s)",
    )
    playing.add_match_options(parser, "tune-BOT-4p.db")
    add("--json", action="store_true", help="print the result as JSON")


def main(args: argparse.Namespace) -> int:
    playing.call(tune, args, lambda result: result.show(args.bot))
    return 0
