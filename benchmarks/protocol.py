"""What isolating a bot costs: each decision, each start, and timeouts that it did not earn."""

import contextlib
import json
import queue
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc

from arena.driver import History
from arena.model.specs import BotSpec, Clocks, File, GameSpec, Plugin
from arena.referee.game import play_game, preflight
from arena.seats.pool import Pool
from benchmarks.measure import Figure
from powergrid import Move, Rules, View, load_board

TIMED_GAMES = 432  # about 17 minutes on two cores
_PASSES = 15

_ECHO = """
import concurrent.futures, grpc, sys
echo = {"Echo": grpc.stream_stream_rpc_method_handler(lambda requests, context: requests)}
handlers = [grpc.method_handlers_generic_handler("Echo", echo)]
server = grpc.server(concurrent.futures.ThreadPoolExecutor(1), handlers)
print(server.add_insecure_port("127.0.0.1:0"), flush=True)
server.start()
sys.stdin.read()
"""
_BOT = """
import time
from powergrid_bots import Greedy

class Steady(Greedy):
    def act(self, view):
        until = time.thread_time() + 0.010  # of CPU time, so a busy machine makes it longer
        move = super().act(view)
        while time.thread_time() < until:
            pass
        return move
"""


def figures() -> Iterator[Figure]:
    yield from decision_cost()
    with tempfile.TemporaryDirectory() as folder:
        bot = Path(folder, "steady.py")
        bot.write_text(_BOT)
        yield start_up(bot)
        yield false_timeouts(bot, TIMED_GAMES)


def decision_cost() -> Iterator[Figure]:
    """From a view to a move, for `greedy` in a child, its own thinking included."""
    with Pool() as pool, _echo() as echo:
        passes = []
        for seed in range(_PASSES + 1):  # in turns, so that a noisy machine slows both
            times = _decision_times(pool, seed)
            passes.append((statistics.mean(times), statistics.mean(echo() for _ in times)))
    decisions, echoes = zip(*passes[1:], strict=True)
    yield Figure("a bare gRPC stream echo", statistics.median(echoes) * 1e6, "µs")
    yield Figure("a decision by a child process", statistics.median(decisions) * 1e6, "µs")
    ratio = statistics.median(decision / bare for decision, bare in passes[1:])
    yield Figure("a decision, in echoes", ratio, "times", at_most=2)


def start_up(file: Path) -> Figure:
    """From nothing to a bot that has loaded and said that it is ready."""
    times = []
    for _ in range(7):
        with Pool() as pool:
            seat = pool.seat(BotSpec("steady", File(file)))
            started = time.perf_counter()
            fault = preflight(seat, load_board("europe"), Rules(), 4, Clocks())
            times.append(time.perf_counter() - started)
        assert fault is None, fault
    return Figure("a Python bot's process is ready", statistics.median(times), "s", at_most=0.5)


def false_timeouts(file: Path, games: int) -> Figure:
    """A league, on the default workers, of bots that use half of 20 ms and have a 200 ms bank."""
    league = file.with_name("league.toml")
    bots = "".join(f'[[bots]]\nname = "{name}"\nfile = "{file.name}"\n' for name in "abcd")
    league.write_text(f'games_per_bot = {games}\n[clock]\nmove = "20ms"\nbank = "200ms"\n{bots}')
    _arena("run", league, "--json")  # it fails if timeouts get a bot postponed; they still count
    played = [json.loads(line) for line in _arena("games", league, "--json").splitlines()]
    kinds = [seat["fault"]["kind"] for game in played for seat in game["seats"] if seat["fault"]]
    assert set(kinds) <= {"timeout"}, kinds
    assert kinds or len(played) >= games, "the league did not finish"
    return Figure(f"false timeouts in {len(played):,} games", len(kinds), "timeouts", at_most=0)


def _decision_times(pool: Pool, seed: int) -> list[float]:
    times: list[float] = []
    bots = tuple(BotSpec("greedy", Plugin("greedy"), isolate=seat == 0) for seat in range(4))
    seats = [pool.seat(bot) for bot in bots]
    decide = seats[0].decide

    def timed(view: View, history: History, bank: float) -> tuple[Move, float]:
        started = time.perf_counter()
        answer = decide(view, history, bank)
        times.append(time.perf_counter() - started)
        return answer

    vars(seats[0])["decide"] = timed
    board = load_board("europe")
    record = play_game(GameSpec(0, 0, seed, board, Rules(), Clocks(), bots), seats)
    assert record.seats[0].fault is None, record.seats[0].fault
    return times


@contextlib.contextmanager
def _echo() -> Iterator[Callable[[], float]]:
    """Times a one-byte round trip to another process."""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", _ECHO], stdin=pipe, stdout=pipe) as server:
        assert server.stdout
        target = f"127.0.0.1:{int(server.stdout.readline())}"
        with grpc.insecure_channel(target, [("grpc.enable_http_proxy", 0)]) as channel:
            requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
            call: Any = channel.stream_stream("/Echo/Echo")
            replies = call(iter(requests.get, None))

            def round_trip() -> float:
                started = time.perf_counter()
                requests.put(b".")
                next(replies)
                return time.perf_counter() - started

            yield round_trip
            requests.put(None)


def _arena(*args: object) -> str:
    command = [sys.executable, "-P", "-m", "arena", *map(str, args)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
