"""Whether the default workers are the right choice for any length, and what a second one adds.

    python -m benchmarks.workers [SECONDS]

SECONDS is the longest run. At 60 it all takes about 11 minutes, and needs two idle cores.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Figure, report
from benchmarks.running import ARENA, Run

_BOT = "from powergrid_bots import Greedy\n\nclass Copy(Greedy):\n    pass\n"
_UNDECIDED = 3  # the exit status of a duel that has played all its games
_FEW, _MANY = 8, 400  # games, whose times give the cost of starting and of a game
_WARM_UP = 2.0

Timer = Callable[..., float]  # It is given a number of games and flags, and returns seconds.


def figures(longest: int = 60) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "bot.py").write_text(_BOT)
        lengths = sorted({min(seconds, longest) for seconds in (1, 5, 60)})
        league = _league(folder / "built-in.toml", 'plugin = "greedy"')
        yield from _default("league", partial(_time_league, league), lengths)
        yield from _default("duel", partial(_time_duel, folder / "bot.py"), lengths)
        for kind, sandbox in (("file bots", "false"), ("sandboxed", "true")):
            entry = f'file = "bot.py"\nsandbox = {sandbox}'
            league = _league(folder / f"{sandbox}.toml", entry)
            one, two = (_rate(league, workers, longest) for workers in (1, 2))
            yield Figure(f"{kind}: one worker", one, "games/s")
            yield Figure(f"{kind}: two workers against one", two / one, "times", at_least=1.85)


def _league(path: Path, entry: str) -> Path:
    bots = "".join(f'[[bots]]\nname = "{name}"\n{entry}\n' for name in "abcd")
    path.write_text(f"seed = 1\ngames_per_bot = 1_000_000\n{bots}")
    return path


def _default(kind: str, timed: Timer, lengths: list[int]) -> Iterator[Figure]:
    """A run's length is its time with `--workers 1`."""
    timed(_FEW, "--workers", 1)  # This fills the caches.
    few, many = (timed(games, "--workers", 1) for games in (_FEW, _MANY))
    pace = (many - few) / (_MANY - _FEW)
    for seconds in lengths:
        games = _FEW + 4 * max(0, round((seconds - few) / pace / 4))
        # They take turns, so that a change in the machine's speed hits all three.
        passes = [
            (timed(games), timed(games, "--workers", 1), timed(games, "--workers", 2))
            for _ in range(3 if seconds < 30 else 1)
        ]
        default, one, two = map(statistics.median, zip(*passes, strict=True))
        yield Figure(f"{kind} of {games:,} games: one worker", one, "s")
        yield Figure(f"{kind} of {games:,} games: two workers", two, "s")
        name = f"{kind} of {seconds} s: the default against the better"
        yield Figure(name, default / min(one, two), "times", at_most=1.15)


def _time_league(league: Path, games: int, *flags: object) -> float:
    return _time(0, "run", league, "--games-per-bot", games, *flags)


def _time_duel(bot: Path, games: int, *flags: object) -> float:
    never_decided = "--elo0", 0, "--elo1", 0.01, "--seed", 1
    return _time(_UNDECIDED, "duel", bot, "miser", *never_decided, "--max-games", games, *flags)


def _time(status: int, *args: object) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [*ARENA, *map(str, args), "--results", str(Path(folder, "results.db"))]
        began = time.monotonic()
        done = subprocess.run(command, capture_output=True, text=True)
        seconds = time.monotonic() - began
    if done.returncode != status:
        raise RuntimeError(f"arena {args[0]} failed:\n{done.stdout}{done.stderr}")
    return seconds


def _rate(league: Path, workers: int, seconds: float) -> float:
    """Games a second, once every worker has started its bots."""
    own = league.with_stem(f"{league.stem}-{workers}")
    own.write_text(league.read_text())
    run = Run(own, "--workers", workers)
    try:
        run.reach(_FEW)
        time.sleep(_WARM_UP)
        before, began = run.stored(), time.monotonic()
        time.sleep(seconds)
        return (run.stored() - before) / (time.monotonic() - began)
    finally:
        run.stop()


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
