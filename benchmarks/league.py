"""A league of four `greedy` bots: its speed, its start, and how it grows to a million games.

    python -m benchmarks.league [GAMES] [SECONDS]

Speed is measured on real games. The million comes from `instant.py`, whose workers answer with
copies of real games, so that only the coordinator is measured.
"""

import contextlib
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from arena.league.file import load_league
from arena.reports.league_reader import FileReader
from arena.results.rows import Progress
from arena.schedules.rounds import round_robins_or_sample
from arena.schedules.schedule import Stored
from arena.terminal.live import LiveDisplay
from arena.workers.executor import GameHost
from benchmarks.measure import Figure, report
from benchmarks.running import Run, arena, descendants

_INSTANT = [sys.executable, "-P", str(Path(__file__).with_name("instant.py"))]
_DRIVER = "ray.private"  # in the command line of the coordinator's helper, which calls Ray
_WARM_UP = 2.0
_PASSES = 3


def figures(games: int = 1_000_000, seconds: int = 10) -> Iterator[Figure]:
    yield Figure("arena --help", min(_timed("--help") for _ in range(5)), "s", at_most=0.3)
    with tempfile.TemporaryDirectory() as folder:
        yield from _speed(Path(folder), seconds)
        yield from _growth(_league(Path(folder, "long.toml"), games), games)


def _league(path: Path, games: int = 1_000_000) -> Path:
    bots = "".join(f'[[bots]]\nname = "{name}"\nplugin = "greedy"\n' for name in "abcd")
    path.write_text(f"seed = 1\ngames_per_bot = {games}\n{bots}")
    return path


def _timed(*args: object) -> float:
    began = time.monotonic()
    arena(*args)
    return time.monotonic() - began


def _speed(folder: Path, seconds: float) -> Iterator[Figure]:
    alone = Run(_league(folder / "alone.toml"), "--workers", 1)
    try:
        alone.reach(1)
        yield Figure("league: first game stored, --workers 1", time.monotonic() - alone.began, "s")
    finally:
        alone.stop()
    run = Run(league := _league(folder / "speed.toml"), "--workers", 2)
    try:
        run.reach(1)
        yield Figure("league: first game stored, on Ray", time.monotonic() - run.began, "s")
        time.sleep(_WARM_UP)
        on_ray, bare = [], []
        for _ in range(_PASSES):  # in turns, so that a change in the machine's speed hits both
            before, began = run.stored(), time.monotonic()
            time.sleep(seconds / _PASSES)
            on_ray.append((run.stored() - before) / (time.monotonic() - began))
            with _paused(run):
                bare.append(_two_bare_processes(league, seconds / _PASSES))
            time.sleep(_WARM_UP / 4)
    finally:
        run.stop()
    yield Figure("league: two workers", sum(on_ray) / _PASSES, "games/s", at_least=500)
    yield Figure("league: two bare processes", sum(bare) / _PASSES, "games/s")
    yield Figure("league: share of bare speed", 100 * sum(on_ray) / sum(bare), "%", at_least=85)


@contextlib.contextmanager
def _paused(run: Run) -> Iterator[None]:
    run.process.suspend()  # its workers soon have nothing in hand
    try:
        yield
    finally:
        run.process.resume()


def _two_bare_processes(league: Path, seconds: float) -> float:
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        return sum(processes.map(_bare, [league] * 2, [seconds] * 2))


def _bare(path: Path, seconds: float) -> float:
    """Games a second with the referee, but with no Ray and no storage."""
    league = load_league(path)
    games, host = round_robins_or_sample(league, Stored(1)).games(), GameHost(league, None)
    rate = 0.0
    for span in (_WARM_UP / 2, seconds):
        played, began = 0, time.monotonic()
        while time.monotonic() < began + span:
            host.play(next(games))
            played += 1
        rate = played / (time.monotonic() - began)
    return rate


class _Mark(NamedTuple):
    games: int
    cpu: float
    memory: int


def _mark(run: Run, games: int) -> _Mark:
    stored = run.reach(games, seconds=3600, every=0.1)
    both = run.process, *descendants(_DRIVER)
    cpu = sum(sum(process.cpu_times()[:2]) for process in both)
    return _Mark(stored, cpu, sum(process.memory_info().rss for process in both))


def _growth(league: Path, games: int) -> Iterator[Figure]:
    # It is asked for more, so that it is still running when the last figures are read.
    run = Run(league, "--workers", 2, "--games-per-bot", 4 * games, program=_INSTANT)
    try:
        marks = [_mark(run, games * percent // 100) for percent in (5, 15, 90, 100)]
        live = _live_share(league.with_suffix(".db"))
    finally:
        run.stop()
    early, late = ((b.cpu - a.cpu) / (b.games - a.games) for a, b in (marks[:2], marks[2:]))
    small, large = f"{games // 10:,}", f"{games:,}"
    yield Figure(f"coordinator: CPU a game at {small}", early * 1e6, "µs")
    yield Figure(f"coordinator: CPU a game at {large}", late * 1e6, "µs", at_most=1.25e6 * early)
    yield Figure("coordinator: saturates one core at", 1 / late, "games/s")
    before, after = marks[1].memory / 2**20, marks[3].memory / 2**20
    yield Figure(f"coordinator: memory at {small}", before, "MB")
    yield Figure(f"coordinator: memory at {large}", after, "MB", at_most=1.25 * before)
    size = league.with_suffix(".db").stat().st_size / run.stored()
    yield Figure("results: a game on disk", size, "bytes", at_most=2048)
    yield Figure(f"live standings at {large}", live, "% of a core", at_most=5)
    yield Figure(f"arena standings at {large}", _timed("standings", league), "s", at_most=10)
    yield Figure(f"resuming at {large}", _timed("run", league, "--workers", 1), "s", at_most=10)


def _live_share(results: Path, seconds: float = 10) -> float:
    """The CPU that rating and drawing take, as a run does them, while games pour in."""
    with (
        Path(os.devnull).open("w") as nowhere,
        contextlib.redirect_stdout(nowhere),
        mock.patch.dict(os.environ, TTY_COMPATIBLE="1", TTY_INTERACTIVE="1", TERM="xterm"),
        FileReader(results) as reader,
        LiveDisplay() as display,
    ):
        reader.standings()
        cpu, began = time.process_time(), time.monotonic()
        steps = map(time.sleep, [0.05] * round(seconds / 0.05))
        for standings, _, games, *_ in reader.during(steps):
            display.update(standings=standings, games=games, progress=Progress(standings.games))
        return 100 * (time.process_time() - cpu) / (time.monotonic() - began)


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
