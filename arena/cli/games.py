"""`arena games`"""

import argparse
import itertools
import json
import sys
from collections.abc import Iterable, Iterator

from arena.cli import arguments
from arena.cli.output import print_csv, require_bot
from arena.results.reader import Results
from arena.results.values import Game
from arena.standings.export import game_rows
from arena.terminal.folding import columns, fold, say
from arena.terminal.game_lines import fault_lines, game_lines


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser, reads_only=True)
    parser.add_argument("--bot", metavar="NAME", help="only the games of this bot")
    parser.add_argument("--faults", action="store_true", help="only games with a fault, and why")
    parser.add_argument(
        "--all", action="store_true", help="also the games that are out of the table"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON, one game a line")
    form.add_argument("--csv", action="store_true", help="print CSV, one seat a row")


def main(args: argparse.Namespace) -> int:
    with Results(arguments.results_path(args)) as results:
        require_bot(args.bot, (bot.name for bot in results.entrants()))
        games = results.games(bot=args.bot, faults=args.faults, everything=args.all)
        if args.json:
            sys.stdout.writelines(json.dumps(game.to_dict()) + "\n" for game in games)
        elif args.csv:
            print_csv(game_rows(games))
        else:
            lines = _lines(args, results, games)
            header, first = next(lines), next(lines, None)
            if first is None:
                say(_nothing(args, results))
            else:
                # The last column takes what room is left.
                width, indent = columns(sys.stdout), header.rindex("  ") + 2
                lines = itertools.chain([header, first], lines)
                sys.stdout.writelines(fold(line, width, indent) + "\n" for line in lines)
    return 0


def _lines(args: argparse.Namespace, results: Results, games: Iterable[Game]) -> Iterator[str]:
    last = results.last_id()
    if args.faults:
        return fault_lines(games, last, [args.bot] if args.bot else results.faulty_bots())
    return game_lines(games, last, results.board_names().values())


def _nothing(args: argparse.Namespace, results: Results) -> str:
    hidden = any(results.games(bot=args.bot, faults=args.faults, everything=True, limit=1))
    hint = " --all lists those that are out of the table." if hidden else ""
    return f"No {'faults' if args.faults else 'games'}.{hint}"
