"""What isolating a bot costs: each decision, each start, and timeouts that it did not earn."""

import contextlib
import queue
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from arena.driver import History
from arena.model.specs import BotSpec, Clocks, GameSpec, Plugin
from arena.referee.game import play_game
from arena.seats.pool import Pool
from benchmarks.measure import Figure
from powergrid import Move, Rules, View, load_board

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


def figures() -> Iterator[Figure]:
    yield from decision_cost()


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
