"""`arena check`"""

import argparse
import math
import shlex
import signal
import statistics
import sys
import time
from pathlib import Path

from rich.text import Text

from arena.api import inputs
from arena.cli import arguments
from arena.errors import ArenaError, InputError
from arena.loading import paths
from arena.model.faults import summary
from arena.model.league import League
from arena.model.specs import BotSpec, Clocks, GameSpec, token_names
from arena.referee.checkup import Checkup, DecisionKind
from arena.referee.game import preflight_in
from arena.seats.pool import Pool
from arena.terminal.bot_output import build_failed, excerpt
from arena.terminal.commentary import show_position
from arena.terminal.folding import say
from arena.terminal.screen import Lines, grid, show
from arena.terminal.text import duration, plain, plural

_KEPT_BYTES, _SHOWN_LINES = 2**14, 20  # of the bot's output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 it passed, 1 it faulted. The check stops at the first fault."
    either = f"{arguments.BOT_HELP}; or a .toml league file, to try each of its bots"
    parser.add_argument("bot", metavar="BOT", help=either)
    parser.add_argument(
        "--seed",
        metavar="N",
        type=arguments.whole_number(0, 2**63),
        default=1,
        help="the first game's; the others count on from it (default: 1)",
    )
    arguments.add_league_option(parser)


def main(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    league = inputs.optional_league(args.league)
    path = Path(args.bot)
    if _is_league_file(args.bot) and not league.find(args.bot):
        if args.league:
            raise InputError(f"{path} is a league file, so leave --league out")
        from arena.cli.check_league import check_league

        return check_league(inputs.league(path), path, args.seed)
    bot = inputs.bot(args.bot, league)
    inputs.say_classes([bot])
    start, end = bytearray(), bytearray()  # of its output

    def keep(name: str, data: bytes) -> None:
        start.extend(data[: _KEPT_BYTES - len(start)])
        end[:] = (end + data)[-_KEPT_BYTES:]

    with Pool(keep, token_names([bot, *league.bots])) as pool:
        checkup = Checkup(bot, pool, league)
        failure = _start(bot, pool, league) or _games(checkup, args) or _drills(checkup, bot, args)
    _show_times(checkup, league.clocks, finished=not failure)
    if failure:  # closing the pool has brought in the last of the output
        part, output = ("start", start) if build_failed(failure) else ("end", end)
        if lines := excerpt(bytes(output), failure, _SHOWN_LINES):
            print(f"\nThe {part} of its output:\n{lines}", file=sys.stderr)
        raise ArenaError(failure)
    decisions = plural(sum(map(len, checkup.times.values())), "decision")
    show(Text(), Text(plain(f"{bot.name} passed: {decisions} and no fault."), "green"))
    return 0


def _is_league_file(text: str) -> bool:
    """A command or an option may end in .toml too."""
    named = text.lower().endswith(".toml") and Path(text).name != "bot.toml"
    return named and (paths.is_file(text) or ":" not in text)


def _start(bot: BotSpec, pool: Pool, league: League) -> str | None:
    started = time.perf_counter()
    if fault := preflight_in(league, pool.seat(bot)):
        return summary(bot.name, fault)
    where = "" if bot.isolate else " It runs in the referee's process, where no clock can stop it."
    say(plain(f"{bot.name} was ready in {duration(time.perf_counter() - started)}.{where}"))
    return None


def _games(checkup: Checkup, args: argparse.Namespace) -> str | None:
    games = list(checkup.games(args.seed))
    width = max(len(plain(game.board.name)) for game, _ in games)
    print()
    for game, index in games:
        print(f"{plain(game.board.name):<{width}}  {len(game.bots)} seats  ", end="", flush=True)
        seat = checkup.play(game, index).seats[index]
        if seat.fault:
            print(seat.fault.kind)
            again = _play_command(game, index, args)
            return f"{summary(seat.bot, seat.fault)}\nTo play that game here: {again}"
        print(f"place {seat.place}, powering {seat.powered}", flush=True)
    return None


def _drills(checkup: Checkup, bot: BotSpec, args: argparse.Namespace) -> str | None:
    for drill in checkup.drills(args.seed):
        if fault := checkup.drill(drill):
            own, seats = drill.position.to_move, range(drill.position.seats)
            show_position(drill.position, [bot.name if n == own else f"seat {n}" for n in seats])
            return (
                f"{summary(bot.name, fault)}\nIts own games did not call for '{drill.kind}', "
                "so it was given the position above"
            )
    return None


def _play_command(game: GameSpec, seat: int, args: argparse.Namespace) -> str:
    bots = [args.bot if index == seat else bot.name for index, bot in enumerate(game.bots)]
    words = ["arena", "play", *bots, "--board", game.board.id, "--seed", str(game.seed)]
    return shlex.join(words + (["--league", str(args.league)] if args.league else []))


def _show_times(checkup: Checkup, clocks: Clocks, *, finished: bool) -> None:
    if not checkup.times:
        return
    rows = [
        [kind, f"{len(times):,}", duration(statistics.fmean(times)), duration(max(times))]
        if (times := checkup.times.get(kind))
        else [kind, "did not arise", "", ""]
        for kind in DecisionKind
        if finished or kind in checkup.times
    ]
    show(Lines([Text(), *grid("<>>>", ["Decision", "Asked", "Mean", "Longest"], rows)]))
    # The decision that failed is not among the times, and may have emptied the bank.
    if finished and not math.isinf(clocks.move):
        over = sum(seconds > clocks.move for times in checkup.times.values() for seconds in times)
        drew = f"{plural(over, 'decision')} drew" if over else "No decision drew"
        print(f"A move has {duration(clocks.move)} free. {drew} on the bank.", flush=True)
