"""How soon an upload is rated, and how fast a server plays thirty of them beside `arena run`.

    python -m benchmarks.uploads [GAMES] [BOTS]

The bots are copies of the starter, each with a version of its own, and both commands have a worker
for each core. The run's league has `sandbox = true`.
"""

import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from arena.client.calls import Client
from arena.model.leagues import endpoint
from arena.results.reader import Results
from benchmarks.measure import Figure, report
from benchmarks.running import Run, arena
from benchmarks.server import STARTER, serving

_TIMED = 3  # uploads
_WARM_UP = 2  # games for each bot, by when each worker has a process for nearly every one
_CONTEST = """
games_per_bot = {games}
bots = [{house}]
server = {{ uploads = true, bots_per_owner = 100, submissions_per_minute = 100 }}
"""


class _Pace(NamedTuple):
    rate: float  # games a second
    cpu: float  # milliseconds of all the processes for each game
    memory: list[float]  # their megabytes, at ten points on the way


def figures(games: int = 2000, count: int = 30) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        bots = [Path(name, f"bot{number}.py") for number in range(count + _TIMED)]
        for bot in bots:
            bot.write_text(f"{STARTER.read_text()}\n# {bot.stem}\n")
        with serving(_CONTEST.format(games=4, house='{ name = "greedy" }')) as (address, _, at):
            idle = max(_until_rated(bot, address, at) for bot in bots[count:])
        yield Figure(f"upload to a rated game, slowest of {_TIMED}", idle, "s", at_most=5)
        with serving(_CONTEST.format(games=10**6, house="")) as (address, server, at):
            with Client(endpoint(address)) as client:
                for bot in bots[:count]:
                    data = bot.read_bytes()
                    list(client.upload(bot.stem, bot.name, len(data), [data]))
            with Results(at / "league.db") as results:
                served = _pace(results, _WARM_UP * count, games, server)
                busy = max(_until_rated(bot, address, at) for bot in bots[count:])
                faults = len(list(results.games(faults=True)))
        yield Figure(f"the same while {count} bots play", busy, "s", at_most=5)
        entries = "".join(f'[[bots]]\nfile = "{bot.name}"\n' for bot in bots[:count])
        league = Path(name, "league.toml")
        league.write_text(f"sandbox = true\ngames_per_bot = {games + _WARM_UP * count}\n{entries}")
        run = Run(league)
        try:
            run.reach(1)
            with Results(league.with_suffix(".db")) as results:
                ran = _pace(results, _WARM_UP * count, games, run.process)
        finally:
            run.stop()
    memory = served.memory
    early, late = (statistics.median(part) for part in (memory[2:4], memory[-2:]))
    yield Figure(f"the server, with {count} uploads", served.rate, "games/s")
    yield Figure("its CPU time for each game", served.cpu, "ms")
    yield Figure("arena run, with the same bots", ran.rate, "games/s")
    yield Figure("its CPU time for each game", ran.cpu, "ms")
    yield Figure("the server's share of that speed", 100 * served.rate / ran.rate, "%", at_least=80)
    yield Figure("games with a fault", faults, "", at_most=0)
    yield Figure(f"the server's memory after {games:,} games", late, "MB")
    yield Figure("its growth after the first fifth", 100 * (late / early - 1), "%", at_most=5)


def _until_rated(bot: Path, address: str, folder: Path) -> float:
    began = time.monotonic()
    arena("submit", bot, "--upload", "--to", address)
    with Results(folder / "league.db") as results:
        while not any(results.games(bot=bot.stem, limit=1)):
            time.sleep(0.02)
    return time.monotonic() - began


def _pace(results: Results, warm_up: int, games: int, process: psutil.Process) -> _Pace:
    def reach(count: float) -> int:
        while (now := results.last_id()) < count:
            if process.status() == psutil.STATUS_ZOMBIE:
                raise RuntimeError(f"it has ended after {now} games")
            time.sleep(0.1)
        return now

    def usage() -> tuple[float, float]:
        cpu = memory = 0.0
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                cpu += 1000 * sum(each.cpu_times()[:4])
                memory += each.memory_info().rss / 2**20
        return cpu, memory

    first, began, points = reach(results.last_id() + warm_up), time.monotonic(), [usage()]
    for tenth in range(1, 11):
        played = reach(first + games * tenth / 10) - first
        seconds = time.monotonic() - began
        points.append(usage())
    cpu, memory = zip(*points, strict=True)
    return _Pace(played / seconds, (cpu[-1] - cpu[0]) / played, list(memory[1:]))


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
