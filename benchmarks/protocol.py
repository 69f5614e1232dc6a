"""What a decision costs over gRPC, and over JSON lines."""

import contextlib
import queue
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from arena.model.bots import BotSpec, Clocks, GameSpec, Program
from arena.programs.driver import History
from arena.referee import built_in, play_game
from arena.seats.pool import Pool
from benchmarks.measure import Figure
from powergrid import Move, Rules, View, load_board

_PASSES = 15
_HOST = (sys.executable, "-P", "-m", "arena", "host", "greedy", "--threads")
_LINES = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if "start" in request:
        print("ready", flush=True)
    elif "decision" in request:
        print(request["decision"]["legal_moves"][0]["text"], flush=True)
"""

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
    """From a view to a move, the bot's own work included."""
    hosted = Program(command=_HOST)
    lines = Program(command=(sys.executable, "-c", _LINES), protocol="stdio")
    with Pool() as pool, _echo() as echo:
        passes = []
        for seed in range(_PASSES + 1):  # in turns, so that a noisy machine slows all
            times = _decision_times(pool, hosted, seed)
            echoes = [echo() for _ in times]
            passes.append(
                [*map(statistics.mean, (times, echoes, _decision_times(pool, lines, seed)))]
            )
    over_grpc, bare, over_stdio = map(statistics.median, zip(*passes[1:], strict=True))
    yield Figure("a bare gRPC stream echo", bare * 1e6, "µs")
    yield Figure("a decision over gRPC", over_grpc * 1e6, "µs")
    ratio = statistics.median(decision / echoed for decision, echoed, _ in passes[1:])
    yield Figure("a decision over gRPC, in echoes", ratio, "times", at_most=1.6)
    yield Figure("a decision over stdio", over_stdio * 1e6, "µs")


def _decision_times(pool: Pool, command: Program, seed: int) -> list[float]:
    times: list[float] = []
    bots = (BotSpec("timed", command), *[built_in("greedy")] * 3)
    seats = [pool.seat(bot) for bot in bots]
    decide = seats[0].decide

    def timed(view: View, history: History, bank: float) -> tuple[Move, float]:
        started = time.perf_counter()
        answer = decide(view, history, bank)
        times.append(time.perf_counter() - started)
        return answer

    vars(seats[0])["decide"] = timed
    board = load_board("europe")
    record = play_game(GameSpec(seed, board, Rules(), Clocks(), bots), seats)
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
