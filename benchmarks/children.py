"""What it costs that a user's bot has a process of its own: in each game, and at its start."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from arena.model.bots import BotSpec, Clocks, GameSpec
from arena.programs.parse import parse_bot
from arena.referee import built_in, play_game, preflight
from arena.seats.pool import Pool
from benchmarks.measure import Figure, loop_seconds
from benchmarks.running import Run
from powergrid import Rules, load_board

BOT = "from powergrid_bots import Greedy\n\n\nclass Mine(Greedy):\n    pass\n"
_PASSES = 3
_WARM_UP = 60  # games
_SECONDS = 3.0  # of each pass
_STARTS = 5  # in each pass


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(30):
            (folder / f"bot{number}.py").write_text(BOT)
        yield from start_up(folder / "bot0.py")
        yield from leagues(folder)


def leagues(folder: Path) -> Iterator[Figure]:
    """Real runs with every move stored, in turns, so that a noisy machine slows them all."""
    passes = [
        (pace(folder, 4, isolate=False), pace(folder, 4), pace(folder, 30)) for _ in range(_PASSES)
    ]
    together, four, thirty = map(statistics.median, zip(*passes, strict=True))
    yield Figure("4 bots in files, isolate = false, one worker", together, "games/s")
    yield Figure("4 bots in files, one worker", four, "games/s")
    yield Figure("30 bots in files, one worker", thirty, "games/s")
    isolation = statistics.median(a / b for a, b, _ in passes)
    yield Figure("a game, against isolate = false", isolation, "times", at_most=10)
    crowding = statistics.median(b / c for _, b, c in passes)
    yield Figure("a game of 30 bots, against one of 4", crowding, "times", at_most=1.5)
    yield Figure("4 bots in files, two workers", pace(folder, 4, workers=2), "games/s")


def pace(
    folder: Path, bots: int, *, isolate: bool = True, workers: int = 1, sandbox: bool = False
) -> float:
    """Games a second, once a run is under way."""
    league = folder / f"league{time.monotonic_ns()}.toml"
    entry = f"isolate = {str(isolate).lower()}\n" + "sandbox = true\n" * sandbox
    entries = "".join(f'[[bots]]\nfile = "bot{number}.py"\n{entry}' for number in range(bots))
    league.write_text(f"seed = 1\ngames_per_bot = 100_000\n{entries}")
    run = Run(league, "--workers", workers)
    try:
        before, began = run.reach(_WARM_UP * workers), time.monotonic()
        time.sleep(_SECONDS * workers)
        return (run.stored() - before) / (time.monotonic() - began)
    finally:
        run.stop()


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
