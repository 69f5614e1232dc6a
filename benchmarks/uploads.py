"""How soon an upload is rated, and how fast a server plays thirty of them beside `arena run`.

    python -m benchmarks.uploads [GAMES]

The bots are copies of the starter, each with a version of its own, and both commands have a worker
for each core. The run's league has `sandbox = true`.
"""

import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from arena.client.calls import Client
from arena.model.endpoint import endpoint
from arena.results.reader import Results
from benchmarks.measure import Figure, report
from benchmarks.running import Run, arena
from benchmarks.server import STARTER, serving

BOTS = 30
_TIMED = 3  # uploads
_WARM_UP = 4 * BOTS  # games, by when each worker has a process for nearly every bot
_CONTEST = """
games_per_bot = {games}
bots = [{house}]
server = {{ uploads = true, bots_per_owner = 100, submissions_per_minute = 100 }}
"""


def figures(games: int = 2000) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        bots = [Path(name, f"bot{number}.py") for number in range(BOTS + _TIMED)]
        for bot in bots:
            bot.write_text(f"{STARTER.read_text()}\n# {bot.stem}\n")
        with serving(_CONTEST.format(games=4, house='{ name = "greedy" }')) as (address, _, at):
            idle = max(_until_rated(bot, address, at) for bot in bots[BOTS:])
        yield Figure(f"upload to a rated game, slowest of {_TIMED}", idle, "s", at_most=5)
        with serving(_CONTEST.format(games=10**6, house="")) as (address, server, at):
            with Client(endpoint(address)) as client:
                for bot in bots[:BOTS]:
                    data = bot.read_bytes()
                    list(client.upload(bot.stem, bot.name, len(data), [data]))
            with Results(at / "league.db") as results:
                served, memory = _speed(results.last_id, games, server)
                busy = max(_until_rated(bot, address, at) for bot in bots[BOTS:])
                faults = len(list(results.games(faults=True)))
        yield Figure(f"the same while {BOTS} bots play", busy, "s", at_most=5)
        entries = "".join(f'[[bots]]\nfile = "{bot.name}"\n' for bot in bots[:BOTS])
        league = Path(name, "league.toml")
        league.write_text(f"sandbox = true\ngames_per_bot = {games + _WARM_UP}\n{entries}")
        run = Run(league)
        try:
            run.reach(1)
            ran, _ = _speed(run.stored, games, run.process)
        finally:
            run.stop()
    fifth = len(memory) // 5
    early, late = (statistics.median(part) for part in (memory[fifth : 2 * fifth], memory[-fifth:]))
    yield Figure(f"the server, with {BOTS} uploads", served, "games/s")
    yield Figure("arena run, with the same bots", ran, "games/s")
    yield Figure("the server's share of that speed", 100 * served / ran, "%", at_least=80)
    yield Figure("games with a fault", faults, "", at_most=0)
    yield Figure(f"memory of all its processes after {games:,} games", late, "MB")
    yield Figure("its growth after the first fifth", 100 * (late / early - 1), "%", at_most=5)


def _until_rated(bot: Path, address: str, folder: Path) -> float:
    began = time.monotonic()
    arena("submit", bot, "--upload", "--to", address)
    with Results(folder / "league.db") as results:
        while not any(results.games(bot=bot.stem, limit=1)):
            time.sleep(0.02)
    return time.monotonic() - began


def _speed(
    stored: Callable[[], int], games: int, process: psutil.Process
) -> tuple[float, list[float]]:
    """Games a second, and the megabytes of all the processes at ten points on the way."""

    def reach(count: float) -> int:
        while (now := stored()) < count:
            if process.status() == psutil.STATUS_ZOMBIE:
                raise RuntimeError(f"it has ended after {now} games")
            time.sleep(0.1)
        return now

    first, began, memory = reach(stored() + _WARM_UP), time.monotonic(), []
    for tenth in range(1, 11):
        reach(first + games * tenth / 10)
        memory.append(0.0)
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                memory[-1] += each.memory_info().rss / 2**20
    return (stored() - first) / (time.monotonic() - began), memory


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
