"""Remote bots behind a slow network, and one that fails without a word."""

import contextlib
import math
from itertools import pairwise

import pytest

from arena.model.bots import Address, BotSpec, Clocks, Remote
from arena.programs.driver import Seating
from arena.seats import relay
from arena.wire import connections
from arena.wire.connections import keepalive
from powergrid import Rules, load_board
from support.cli import wait_until
from support.proxy import Proxy
from support.scripted import Scripted
from support.tables import GREEDY, PATIENT, RecordingPool, moves


@pytest.fixture
def pool():
    with RecordingPool() as pool:
        yield pool


def test_a_delay_is_charged_and_each_request_states_what_is_left(pool):
    with Scripted() as server, Proxy(server.bot.address.target, delay=0.1) as proxy:
        far = BotSpec("far", Remote(Address(proxy.target)))
        record = pool.play(far, clocks=Clocks(0.01, 60), max_rounds=1)
    charged = [turn.seconds for turn in record.moves if turn.seat == 0 and turn.seconds]
    clocks = [decision.clock for decision in server.decisions]
    assert record.seats[0].fault is None
    assert len(charged) == len(clocks) > 2
    # Of the 0.2 s there and back, a busy machine lets it off what the referee spent waiting to run.
    assert max(charged) > 0.1
    assert [clock.move_seconds for clock in clocks] == [0.01] * len(clocks)
    assert clocks[0].bank_seconds == 60
    spent = [before.bank_seconds - after.bank_seconds for before, after in pairwise(clocks)]
    assert spent == pytest.approx([max(0, each - 0.01) for each in charged[:-1]], abs=0.001)


def test_without_a_clock_a_silent_connection_is_noticed_and_made_again(pool, monkeypatch):
    quick = dict(connections._OPTIONS) | dict(keepalive(1))
    assert quick.keys() == dict(connections._OPTIONS).keys()
    monkeypatch.setattr(connections, "_OPTIONS", list(quick.items()))
    with (
        Scripted(lambda number, *_: proxy.vanish() if number == 2 else None) as server,
        Proxy(server.bot.address.target) as proxy,
    ):
        far = BotSpec("far", Remote(Address(proxy.target)))
        record = pool.play(far, clocks=Clocks(math.inf, math.inf), max_rounds=1)
        assert record.seats[0].fault is None
        assert server.decisions[1].view == server.decisions[2].view
        assert moves(record) == moves(pool.play(server.bot, max_rounds=1))


def test_a_host_frees_the_seat_of_a_referee_that_has_vanished(pool, monkeypatch):
    monkeypatch.setattr(relay, "QUIET", 1)
    board = load_board("europe")
    with contextlib.closing(relay.BotServer(GREEDY, pool, PATIENT, games=1)) as hosting:
        direct = BotSpec("direct", Remote(Address(f"127.0.0.1:{hosting.start('127.0.0.1:0')}")))
        with Proxy(direct.address.target) as proxy:
            seat = pool.seat(BotSpec("far", Remote(Address(proxy.target))))
            with contextlib.closing(seat):
                seat.start(Seating(board, Rules(), 4, 0, 0, PATIENT))
                proxy.vanish()
                wait_until(lambda: pool.preflight(direct) is None)
