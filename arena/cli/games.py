"""`arena games`"""

import argparse
import itertools
import json
import sys
from collections.abc import Iterable, Iterator

from arena.cli import arguments
from arena.cli.output import print_csv
from arena.errors import InputError
from arena.reports.export import game_rows
from arena.reports.reader import Outline
from arena.results.values import Game
from arena.terminal.folding import columns, fold, say
from arena.terminal.game_lines import fault_lines, game_lines
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league_or_server(parser)
    parser.add_argument(
        "--bot", metavar="NAME", help="only the games of this bot, or of its version NAME@N"
    )
    parser.add_argument("--lost", action="store_true", help="with --bot: those that it did not win")
    parser.add_argument("--faults", action="store_true", help="only games with a fault, and why")
    parser.add_argument(
        "--all", action="store_true", help="also the games that are out of the table"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON, one game a line")
    form.add_argument("--csv", action="store_true", help="print CSV, one seat a row")


def main(args: argparse.Namespace) -> int:
    if args.lost and args.bot is None:
        raise InputError("--lost goes with --bot NAME")
    with arguments.reader(args) as reader:
        bot, version = (None, None) if args.bot is None else reader.find(args.bot)

        def games(*, everything: bool = args.all or version is not None) -> Iterator[Game]:
            for game in reader.games(bot, version, faults=args.faults, everything=everything):
                if not (args.lost and any(s.bot == bot and s.place == 1 for s in game.seats)):
                    yield game

        if args.json:
            sys.stdout.writelines(json.dumps(game.to_dict()) + "\n" for game in games())
        elif args.csv:
            print_csv(game_rows(games()))
        elif not _print_lines(games(), reader.outline(), bot, faults=args.faults):
            what = "faults" if args.faults else "lost games" if args.lost else "games"
            hidden = any(games(everything=True))
            hint = " --all lists those that are out of the table." if hidden else ""
            say(f"No {what}.{hint}")
        if args.faults and (advice := reader.why_faults_are_blank()):
            sys.stdout.flush()
            say(plain(f"A fault's message is shown only to the bot's owner: {advice}."), sys.stderr)
    return 0


def _print_lines(games: Iterable[Game], league: Outline, bot: str | None, *, faults: bool) -> bool:
    """Returns whether there was any game to print."""
    if faults:
        lines = fault_lines(games, league.last_game, [bot] if bot else league.faulty_bots)
    else:
        lines = game_lines(games, league.last_game, league.boards)
    header, first = next(lines), next(lines, None)
    if first is None:
        return False
    # The last column takes what room is left.
    width, indent = columns(sys.stdout), header.rindex("  ") + 2
    lines = itertools.chain([header, first], lines)
    sys.stdout.writelines(fold(line, width, indent) + "\n" for line in lines)
    return True
