"""How soon a submitted bot is rated, and how a server bears a crowd of bots and watchers.

The crowd speaks the protocol from this one process, each member over a connection of its own.
`python -m benchmarks.server SECONDS` tries it for less than the full ten minutes. With a CHECKOUT
after that, it also compares a game's CPU time with that of 1232c6f, each serving its own crowd.
It takes a checkout of that commit, after `make setup-base+rl`.
"""

import asyncio
import contextlib
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grpc
import psutil

from arena.results.reader import Results
from arena.v1 import arena_pb2 as pb
from arena.v1.arena_pb2_grpc import ArenaServiceStub
from arena.v1.bot_pb2 import PlayRequest, PlayResponse
from arena.wire.messages import READY
from benchmarks.measure import Figure, report

BOTS, WATCHERS, SECONDS = 50, 100, 600

_ARENA = [sys.executable, "-P", "-m", "arena"]
_ROOT = Path(__file__).parents[1]
STARTER = _ROOT / "examples/file/bot.py"
_SUBMISSIONS = 5
_LEAGUE = """
games_per_bot = {games}
bots = [{{ name = "greedy" }}, {{ name = "random" }}]
server = {{ bots_per_owner = 100, submissions_per_minute = 100 }}
"""
_PASSES, _PASS_SECONDS = 3, 30
# This runs in either checkout, on the benchmark that it has.
_CPU_OF_A_GAME = """
import asyncio, sys
sys.path.append(sys.argv[1])
from benchmarks.server import _LEAGUE, _Crowd, serving
with serving(_LEAGUE.format(games=1_000_000)) as (address, server, folder):
    figures = asyncio.run(_Crowd(address, server, folder / "league.db").measure(float(sys.argv[2])))
print(next(figure.value for figure in figures if "CPU" in figure.name))
"""


def figures(seconds: float = SECONDS, release: Path | None = None) -> Iterator[Figure]:
    with serving(_LEAGUE.format(games=20)) as (address, _, folder):
        times = [_first_rated_game(address, folder, f"bot{n}") for n in range(_SUBMISSIONS)]
    yield Figure(
        f"arena submit to a rated game, slowest of {len(times)}", max(times), "s", at_most=5
    )
    with serving(_LEAGUE.format(games=1_000_000)) as (address, server, folder):
        yield from asyncio.run(_Crowd(address, server, folder / "league.db").measure(seconds))
    if release:
        then, now = (release / ".venv/bin/python", release), (Path(sys.executable), _ROOT)
        seconds = min(seconds, _PASS_SECONDS)
        passes = [(_cpu_in(*then, seconds), _cpu_in(*now, seconds)) for _ in range(_PASSES)]
        ratio = statistics.median(new / old for old, new in passes)
        yield Figure(
            "the server's CPU time for a game, against 1232c6f", ratio, "times", at_most=0.4
        )


def _cpu_in(python: Path, checkout: Path, seconds: float) -> float:
    command = [str(python), "-B", "-P", "-c", _CPU_OF_A_GAME, str(checkout), str(seconds)]
    return float(subprocess.check_output(command))


@contextlib.contextmanager
def serving(league: str) -> Iterator[tuple[str, psutil.Process, Path]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "league.toml").write_text(league)
        with running(folder, "serve", "league.toml", "--listen", "127.0.0.1:0") as server:
            address = await_line(folder / "serve.out", r"Serving .* at grpc://(\S+)\n", server)[1]
            yield address, psutil.Process(server.pid), folder


def _first_rated_game(address: str, folder: Path, name: str) -> float:
    start = time.perf_counter()
    with running(folder, "submit", str(STARTER), "--to", address, "--name", name) as submit:
        await_line(folder / "submit.out", "first rated game", submit)
        return time.perf_counter() - start


@contextlib.contextmanager
def running(folder: Path, *args: str) -> Iterator["subprocess.Popen[bytes]"]:
    with (
        (folder / f"{args[0]}.out").open("wb") as out,
        subprocess.Popen([*_ARENA, *args], cwd=folder, stdout=out, stderr=out) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def await_line(output: Path, pattern: str, process: "subprocess.Popen[bytes]") -> re.Match[str]:
    while not (found := re.search(pattern, output.read_text("utf-8", "replace"))):
        if process.poll() is not None:
            raise RuntimeError(output.read_text("utf-8", "replace"))
        time.sleep(0.01)
    return found


class _Crowd:
    def __init__(self, address: str, server: psutil.Process, path: Path) -> None:
        self._address, self._server, self._path = address, server, path
        self._accepted = 0
        self._table = pb.Standings()
        self._shown = [0] * WATCHERS  # the games in each watcher's table
        self._stored: list[float] = []  # for each game, the last look that did not find it stored
        self._looked = time.monotonic()
        self._oldest = 0.0

    async def measure(self, seconds: float) -> list[Figure]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._play(f"bot{n}")) for n in range(BOTS)]
            tasks += [group.create_task(self._watch(n)) for n in range(WATCHERS)]
            tasks.append(group.create_task(self._follow_file()))
            while self._accepted < BOTS or not all(self._shown):
                await asyncio.sleep(0.1)
            self._oldest, before, memory = 0.0, self._table.games, []
            cpu = sum(self._server.cpu_times()[:2])
            for _ in range(100):
                await asyncio.sleep(seconds / 100)
                family = [self._server, *self._server.children()]
                memory.append(sum(process.memory_info().rss for process in family) / 2**20)
            oldest = max(self._oldest, self._age(min(self._shown)))
            games, cpu = self._table.games - before, sum(self._server.cpu_times()[:2]) - cpu
            for task in tasks:
                task.cancel()
        early, late = statistics.median(memory[15:25]), statistics.median(memory[-10:])
        bots = self._table.bots
        return [
            Figure(f"stalest table, {BOTS} bots and {WATCHERS} watchers", oldest, "s", at_most=1),
            Figure("games meanwhile", games / seconds, "a second"),
            Figure("the server's CPU time for each", 1000 * cpu / max(games, 1), "ms"),
            Figure("faults", sum(bot.faults for bot in bots), "", at_most=0),
            Figure("bots online", sum(bot.online for bot in bots), "", at_least=BOTS),
            Figure(f"the server's memory after {seconds:g} s", late, "MB"),
            Figure("its growth after the first fifth", 100 * (late / early - 1), "%", at_most=5),
        ]

    def _connect(self) -> grpc.aio.Channel:
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        return grpc.aio.insecure_channel(self._address, options)

    async def _play(self, name: str) -> None:
        async with self._connect() as channel:
            call: Any = ArenaServiceStub(channel).DialIn()
            await call.write(pb.DialInRequest(entry=pb.Entry(name=name), batches=True))
            async for first in call:
                replies = []
                for response in (first, *first.more):
                    self._accepted += response.HasField("accepted")
                    if answer := _answer(response.play.request):
                        replies.append(pb.Reply(stream=response.play.stream, response=answer))
                if replies:
                    await call.write(pb.DialInRequest(reply=replies[0], more_replies=replies[1:]))

    async def _watch(self, number: int) -> None:
        async with self._connect() as channel:
            request = pb.WatchStandingsRequest()
            async for update in ArenaServiceStub(channel).WatchStandings(request):
                self._oldest = max(self._oldest, self._age(self._shown[number]))
                self._shown[number] = update.standings.games
                self._table = update.standings

    async def _follow_file(self) -> None:
        with Results(self._path) as results:
            while True:
                looked = time.monotonic()
                self._stored += [self._looked] * (results.last_id() - len(self._stored))
                self._looked = looked
                await asyncio.sleep(0.01)

    def _age(self, shown: int) -> float:
        """For how long, at most, a table of this many games has been out of date."""
        since = self._stored[shown] if shown < len(self._stored) else self._looked
        return time.monotonic() - since


def _answer(request: PlayRequest) -> PlayResponse | None:
    if request.HasField("decision"):
        return PlayResponse(move=random.choice(request.decision.legal_moves).move)
    return READY if request.HasField("start") else None


if __name__ == "__main__":
    sys.exit(not report(figures(float(sys.argv[1]), *map(Path, sys.argv[2:3]))))
