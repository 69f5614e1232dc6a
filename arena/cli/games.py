"""`arena games`"""

import argparse
import itertools
import json
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from arena.cli import arguments
from arena.cli.output import print_csv, require_bot
from arena.errors import InputError
from arena.model.names import NUMBERED
from arena.reports.export import game_rows
from arena.results.reader import Results
from arena.results.values import Game
from arena.terminal.folding import columns, fold, say
from arena.terminal.game_lines import fault_lines, game_lines
from arena.terminal.text import plain

if TYPE_CHECKING:
    from arena.client.calls import Client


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
    with arguments.server(args) or Results(arguments.results_path(args)) as results:
        args.version = None
        if isinstance(results, Results):  # a server says so itself
            _choose_version(args, results)
            require_bot(args.bot, (bot.name for bot in results.entrants()))
        elif args.bot:
            args.bot = results.spelling(args.bot)
        games = _games(args, results, everything=args.all)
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
        if args.faults and not isinstance(results, Results):
            _say_if_visitor(results)
    return 0


def _say_if_visitor(client: "Client") -> None:
    """A server lists faults for anyone, so a missing or wrong token would go unnoticed."""
    from arena.protocol.refusals import Refusal

    try:
        if client.contest().HasField("team"):
            return
        advice = "give your token with --token or in $ARENA_TOKEN"
    except Refusal as refusal:
        advice = str(refusal)
    sys.stdout.flush()
    say(plain(f"A fault's message is shown only to the bot's owner: {advice}."), sys.stderr)


def _choose_version(args: argparse.Namespace, results: Results) -> None:
    """Read `--bot mine@3` as the games that `mine` played at that version, counted or not.

    With `keep_versions`, the results have a bot of that very name, which comes first.
    """
    entrants = results.entrants()
    found = NUMBERED.fullmatch(args.bot or "")
    if not found or any(bot.name == args.bot for bot in entrants):
        return
    require_bot(found[1], (bot.name for bot in entrants))
    versions = [bot.version for bot in entrants if bot.name == found[1]]
    if not 1 <= int(found[2]) <= len(versions):
        raise InputError(f"the versions of {found[1]} go from 1 to {len(versions)}")
    args.bot, args.version, args.all = found[1], versions[int(found[2]) - 1], True


def _games(
    args: argparse.Namespace, results: "Results | Client", *, everything: bool
) -> Iterator[Game]:
    if isinstance(results, Results):
        games = results.games(
            bot=args.bot, version=args.version, faults=args.faults, everything=everything
        )
    else:
        games = results.games(bot=args.bot, faults=args.faults, everything=everything)
    for game in games:
        if not (args.lost and any(s.bot == args.bot and s.place == 1 for s in game.seats)):
            yield game


def _lines(
    args: argparse.Namespace, results: "Results | Client", games: Iterable[Game]
) -> Iterator[str]:
    if isinstance(results, Results):
        last, boards = results.last_id(), set(results.board_names().values())
        faulty = results.faulty_bots() if args.faults else set()
    else:
        games = list(games)
        last, boards = max((game.id for game in games), default=0), {game.board for game in games}
        faulty = {seat.bot for game in games for seat in game.seats if seat.fault}
    if args.faults:
        return fault_lines(games, last, [args.bot] if args.bot else faulty)
    return game_lines(games, last, boards)


def _nothing(args: argparse.Namespace, results: "Results | Client") -> str:
    hidden = any(_games(args, results, everything=True))
    hint = " --all lists those that are out of the table." if hidden else ""
    return f"No {'faults' if args.faults else 'lost games' if args.lost else 'games'}.{hint}"
