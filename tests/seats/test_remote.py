import math
import queue
import socket
import threading
import time
from types import SimpleNamespace

import grpc
import pytest

from arena.model.bots import Address, BotSpec, Clocks, Remote
from arena.model.games import Voided
from arena.referee import play_game
from arena.seats import remote
from arena.seats.remote import RemoteSeat
from arena.v1.bot_pb2 import FAULT_KIND_TIMEOUT, Failure, PlayRequest, PlayResponse, Ready
from arena.wire import messages
from arena.wire.messages import move_from
from arena.wire.streams import Stream
from support.clock import hold_the_clocks
from support.scripted import Scripted, first_move
from support.tables import PATIENT, RecordingPool, game, moves


@pytest.fixture
def pool():
    with RecordingPool() as pool:
        yield pool


def test_a_closed_port_is_refused_before_any_game(pool, monkeypatch):
    monkeypatch.setattr(remote, "_PREFLIGHT_TIMEOUT", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        target = f"127.0.0.1:{unheard.getsockname()[1]}"
        fault = pool.preflight(BotSpec("far", Remote(Address(target))))
    assert fault.kind == "unreachable"
    assert target in fault.message
    assert "Connection refused" in fault.message


@pytest.mark.parametrize("clocks", [Clocks(0.5, 0.5), Clocks(math.inf, math.inf)])
def test_a_bot_that_goes_away_faults_after_a_bounded_wait(pool, clocks, monkeypatch):
    monkeypatch.setattr(remote, "_TIMEOUT", 0.5)
    clock = hold_the_clocks(monkeypatch)  # Time passes only between attempts to reach the bot.
    monkeypatch.setattr(remote, "time", SimpleNamespace(sleep=clock.advance))

    def script(number, decision, context):
        if number == 3:
            server.stop()

    with Scripted(script) as server:
        record = pool.play(server.bot, clocks=clocks)
        assert (record.seats[0].fault.kind, record.seats[0].decisions) == ("unreachable", 3)
        assert 0.5 <= record.seats[0].longest_think < 2
        server.start()
        assert pool.play(server.bot).seats[0].fault is None


def test_a_restarted_bot_is_told_the_whole_game_on_the_same_clock(pool):
    def script(number, decision, context):
        if number == 5:
            server.stop()
            time.sleep(0.4)
            server.start()

    with Scripted(script) as server:
        record = pool.play(server.bot, clocks=Clocks(0.1, 60))
    with Scripted() as steady:
        assert moves(record) == moves(pool.play(steady.bot))
    assert record.seats[0].fault is None
    first, second = (request.start for request in server.requests if request.HasField("start"))
    assert first == second
    asked, again = server.decisions[4:6]
    assert again.view == asked.view
    assert list(again.moves) == [move for each in server.decisions[:5] for move in each.moves]
    assert again.clock.move_seconds == 0
    assert again.clock.bank_seconds < asked.clock.bank_seconds


@pytest.mark.parametrize("code", [grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.INTERNAL])
def test_attempts_draw_on_one_clock(pool, code):
    def script(number, decision, context):
        if number <= 2:
            time.sleep(0.1)
            context.abort(code, "not now")

    with Scripted(script) as server:
        record = pool.play(server.bot)
    left = [decision.clock.move_seconds for decision in server.decisions[:4]]
    assert record.seats[0].fault is None
    assert PATIENT.move == left[0] == left[3] > left[1] > left[2]
    assert record.seats[0].longest_think > PATIENT.move - left[2]


def test_a_silent_bot_times_out_and_is_hung_up_on(pool, monkeypatch):
    hung_up, clock = threading.Event(), hold_the_clocks(monkeypatch)

    def script(number, decision, context):
        context.add_callback(hung_up.set)
        clock.advance(0.33)
        hung_up.wait(60)

    with Scripted(script) as server:
        seat = pool.play(server.bot, clocks=Clocks(0.1, 0.2)).seats[0]
        assert hung_up.wait(60)
    assert (seat.fault.kind, seat.place) == ("timeout", 3)
    assert seat.fault.message == "no answer within 0.1 s and the 0.2 s left in its bank"
    assert 0.3 < seat.think_time < 0.34


@pytest.mark.parametrize(
    ("reply", "kind", "cause"),
    [
        (b"\xff\xff\xff", "illegal", "not a PlayResponse"),
        (b"", "illegal", "holds nothing in place of move"),
        (PlayResponse(ready=Ready()), "illegal", "holds ready in place of move"),
        (PlayResponse(move={}), "illegal", "its move is empty"),
        (PlayResponse(move={"buy": {"fuel": 9}}), "illegal", "names no fuel"),
        (PlayResponse(move={"build": {"city": "x" * 2**20}}), "illegal", "over 65,536 bytes"),
        (PlayResponse(move={"build": {"city": "\x1b" * 9999}}), "illegal", r"build \x1b"),
        (PlayResponse(failure=Failure(kind=FAULT_KIND_TIMEOUT, message="a\nb")), "crash", "a b"),
        (RuntimeError("oops"), "crash", "oops"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_is_that_bots_fault_alone(pool, reply, kind, cause):
    def script(number, decision, context):
        if decision.view.seat == 0 and isinstance(reply, Exception):
            raise reply
        return reply if decision.view.seat == 0 else None

    with Scripted(script) as server:
        bad, sharing_its_connection, _ = pool.play(server.bot, server.bot, max_rounds=1).seats
    assert (bad.fault.kind, sharing_its_connection.fault) == (kind, None)
    assert cause in bad.fault.message
    assert len(bad.fault.message) <= 500


def test_a_bot_hears_every_move_and_no_secret(pool):
    seed = 0x1234_5678_9ABC
    with Scripted() as server:
        record = pool.play(server.bot, seed=seed)
    over = server.requests[-1].game_over
    heard = [played for each in [*server.decisions, over] for played in each.moves]
    assert [(played.seat, move_from(played.move)) for played in heard] == moves(record)
    assert list(over.result.places) == [seat.place for seat in record.seats]
    assert not any(str(seed) in str(request) for request in server.requests)


def test_of_the_deal_a_start_tells_only_the_areas(pool):
    with Scripted() as server:
        for seed in (1, 2):
            pool.play(server.bot, seed=seed, max_rounds=1)
    starts = [request.start for request in server.requests if request.HasField("start")]
    assert [start.seed for start in starts] == [game(seed=n).bot_seeds[0] for n in (1, 2)]
    for start in starts:
        start.ClearField("areas")
        start.ClearField("distances")  # which follow from the areas
        start.ClearField("seed")
    assert starts[0] == starts[1]


class Relay(Stream):
    """A stream that is not gRPC, as when a server relays a bot that has dialled in."""

    def __init__(self, answer):
        self.answer = answer
        self.replies = queue.SimpleQueue()

    def send(self, data, *, last=False):
        request = PlayRequest.FromString(data)
        kind = request.WhichOneof("request")
        if kind == "decision":
            self.replies.put(self.answer(request.decision))
        else:
            self.replies.put(messages.READY if kind == "start" else None)

    def receive(self):
        return self.replies.get()

    def close(self):
        self.replies.put(None)


def test_a_seat_can_sit_on_any_stream():
    spec = game(seats=2)
    record = play_game(spec, [RemoteSeat(lambda: Relay(first_move)) for _ in spec.bots])
    assert [seat.fault for seat in record.seats] == [None, None]


def test_a_stream_can_void_the_game():
    def give_up(decision):
        raise Voided("restarting")

    with pytest.raises(Voided):
        play_game(game(seats=2), [RemoteSeat(lambda: Relay(give_up)) for _ in range(2)])


def test_a_bot_at_an_address_is_told_its_options(pool):
    with Scripted() as server:
        assert pool.preflight(BotSpec("far", server.bot.source, options={"depth": 3})) is None
    assert server.requests[0].start.options == '{"depth": 3}'
