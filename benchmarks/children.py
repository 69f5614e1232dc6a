"""What it costs that a user's bot has a process of its own: for each decision, and at its start.

A decision's time is the slope between a short and a long `arena run`, with every move stored. A
call is that time with `isolate = false`. `python -m benchmarks.children GAMES` sets the long run.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from arena.model.bots import BotSpec, Clocks, GameSpec
from arena.programs.parse import parse_bot
from arena.referee import built_in, play_game, preflight
from arena.seats.pool import Pool
from benchmarks.measure import Figure, loop_seconds, report
from benchmarks.running import Run, arena
from powergrid import Rules, load_board

# These are the keys of each bot's entry, by the bot's number.
IN_FILE = 'file = "bot{}.py"\n'
SANDBOXED = IN_FILE + "sandbox = true\n"
_CALLED = IN_FILE + "isolate = false\n"
_BARE = 'name = "bare{}"\nfile = "bare"\n'
_BARE_TOML = 'protocol = "stdio"\nbuild = "g++ -O2 -o bare bare.cpp"\ncommand = "./bare"\n'

_BOT = "from powergrid_bots import Greedy\n\n\nclass Mine(Greedy):\n    pass\n"
_CROWD = 30  # bots
_PASSES = 3
_WARM_UP = 60  # games
_STARTS = 5  # in each pass


def figures(games: int = 1200, passes: int = _PASSES) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_bots(folder)
        yield from decisions(folder, games, passes)
        yield from crowd(folder, games / 400, passes)
        yield from start_up(folder / "bot0.py")


def write_bots(folder: Path) -> None:
    for number in range(_CROWD):
        (folder / f"bot{number}.py").write_text(_BOT)
    (folder / "bare").mkdir()
    (folder / "bare" / "bot.toml").write_text(_BARE_TOML)
    shutil.copy(Path(__file__).with_name("bare.cpp"), folder / "bare")


def decisions(folder: Path, games: int, passes: int) -> Iterator[Figure]:
    """The kinds of bot take turns, so that a noisy machine slows them all."""
    kinds = [
        ("a Python bot in a file", IN_FILE, 3.2),
        ("a Python bot in the sandbox", SANDBOXED, 3.7),
        ("a bare stdio bot in C++", _BARE, 4.5),
    ]
    _timed_run(folder, _BARE, 4)  # This builds it.
    entries = [_CALLED, *(entry for _, entry, _ in kinds)]
    rows = [[_slope(folder, entry, games) for entry in entries] for _ in range(passes)]
    calls, *columns = zip(*rows, strict=True)
    yield Figure("a call: a decision with isolate = false", 1e6 * statistics.median(calls), "µs")
    for (name, _, target), times in zip(kinds, columns, strict=True):
        ratio = statistics.median(each / call for each, call in zip(times, calls, strict=True))
        yield Figure(f"a decision by {name}", 1e6 * statistics.median(times), "µs")
        yield Figure("the same, in calls", ratio, "calls", at_most=target)


def crowd(folder: Path, seconds: float, passes: int) -> Iterator[Figure]:
    pairs = [[pace(folder, IN_FILE, seconds, bots=n) for n in (4, _CROWD)] for _ in range(passes)]
    four, many = map(statistics.median, zip(*pairs, strict=True))
    yield Figure("4 bots in files, one worker", four, "games/s")
    yield Figure(f"{_CROWD} bots in files, one worker", many, "games/s")
    crowding = statistics.median(a / b for a, b in pairs)
    yield Figure(f"a game of {_CROWD} bots, against one of 4", crowding, "times", at_most=1.5)


def pace(folder: Path, entry: str, seconds: float, *, bots: int) -> float:
    """Games a second, once a run is under way."""
    run = Run(_league(folder, entry, 100_000, bots), "--workers", 1)
    try:
        before, began = run.reach(_WARM_UP), time.monotonic()
        time.sleep(seconds)
        return (run.stored() - before) / (time.monotonic() - began)
    finally:
        run.stop()


def _slope(folder: Path, entry: str, games: int) -> float:
    short, few = _timed_run(folder, entry, games // 6)
    long, many = _timed_run(folder, entry, games)
    return (long - short) / (many - few)


def _timed_run(folder: Path, entry: str, games: int) -> tuple[float, int]:
    """The seconds that a whole run takes, and its decisions."""
    league, began = _league(folder, entry, games), time.perf_counter()
    arena("run", league, "--workers", 1, "--json")
    seconds = time.perf_counter() - began
    played = map(json.loads, arena("games", league, "--json").splitlines())
    seats = [seat for game in played for seat in game["seats"]]
    assert not any(seat["fault"] for seat in seats)
    return seconds, sum(seat["decisions"] for seat in seats)


def _league(folder: Path, entry: str, games: int, bots: int = 4) -> Path:
    league = folder / f"league{time.monotonic_ns()}.toml"
    entries = "".join(f"[[bots]]\n{entry.format(number)}" for number in range(bots))
    league.write_text(f"seed = 1\ngames_per_bot = {games}\n{entries}")
    return league


def start_up(file: Path) -> Iterator[Figure]:
    loops, seconds, sizes = [loop_seconds()], [], []
    for _ in range(_PASSES):
        for _ in range(_STARTS):
            cpu_time, size = _one_start(parse_bot(str(file)))
            seconds.append(cpu_time)
            sizes.append(size)
        loops.append(loop_seconds())
    ready = statistics.mean(seconds)  # the system counts in hundredths, too coarse for a median
    yield Figure("a Python child's CPU time to be ready", ready, "s")
    yield Figure("the same, in loops", ready / statistics.mean(loops), "loops", at_most=0.35)
    yield Figure("its resident memory after a game", max(sizes) / 2**20, "MB", at_most=25)


def _one_start(bot: BotSpec) -> tuple[float, int]:
    board = load_board("europe")
    with Pool() as pool:
        fault = preflight(pool.seat(bot), board, Rules(), 4, Clocks())
        assert fault is None, fault
        children = psutil.Process().children()
        [child] = [each for each in children if "arena.wire.compact" in " ".join(each.cmdline())]
        times = child.cpu_times()
        game = GameSpec(1, board, Rules(), Clocks(), (bot, *[built_in("greedy")] * 3))
        play_game(game, [pool.seat(each) for each in game.bots])
        return times.user + times.system, child.memory_info().rss


if __name__ == "__main__":
    sys.exit(0 if report(figures(*map(int, sys.argv[1:]))) else 1)
