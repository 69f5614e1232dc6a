"""Many games' messages in one write, and games that play on the server's event loop."""

import asyncio
import queue
import time
from concurrent.futures import Future
from contextlib import closing, suppress

import pytest

from arena.client.calls import in_batches
from arena.errors import InputError
from arena.model.bots import Clocks
from arena.model.games import Faulted, FaultKind
from arena.model.leagues import MAX_MESSAGE_BYTES
from arena.programs.driver import Seating
from arena.seats.remote import RemoteSeat
from arena.server import inbound
from arena.v1 import arena_pb2 as pb
from arena.wire import tasks
from arena.wire.connections import MAX_BATCH
from arena.wire.messages import READY
from powergrid import Rules, new_game
from support.contests import Served
from support.scripted import first_move

STATE = new_game(3, "europe", 1)


class Bot:
    """An entrant's end of a link. It answers each write with one message, while it `reads`."""

    def __init__(self, pacer, *, batches=True):
        self.link, self._loop = inbound.Inbound(pacer, batches=batches), pacer.loop
        self.writes, self.reads = [], True
        self._sender = asyncio.create_task(self.link.send_all(self._take))

    async def seat(self, move=600):
        """Start a seat in a task. Returns what asks it for a move, and gives the time charged."""
        seat, clocks = RemoteSeat(self.link.open), Clocks(move, 0, 600)
        seating = Seating(STATE.board, Rules(), 3, STATE.to_move, 1, clocks, STATE.areas)
        started, decided = Future(), Future()

        def play():
            with closing(seat):
                seat.start(seating)
                started.set_result(mailbox := tasks.Mailbox())
                mailbox.get()
                try:
                    decided.set_result(seat.decide(STATE.view(STATE.to_move), [], 0)[1])
                except Faulted as fault:
                    decided.set_exception(fault)

        def decide():
            mailbox.hand_over(None)
            return asyncio.wrap_future(decided)

        self._loop.start(play)
        mailbox = await asyncio.wrap_future(started)
        return decide

    def decisions(self):
        counts = (sum(each.HasField("decision") for each in write) for write in self.writes)
        return [count for count in counts if count]

    async def _take(self, data):
        if not self.reads:
            await asyncio.Future()
        first = pb.DialInResponse.FromString(data)
        plays = [each.play for each in (first, *first.more) if each.HasField("play")]
        self.writes.append([play.request for play in plays])
        if replies := [pb.Reply(stream=play.stream, response=answer(play)) for play in plays]:
            self.link.deliver(pb.DialInRequest(reply=replies[0], more_replies=replies[1:]))


def answer(play):
    return READY if play.request.HasField("start") else first_move(play.request.decision)


def on_a_loop(test):
    async def run():
        await test(inbound.Pacer(tasks.Loop(asyncio.get_running_loop())))

    asyncio.run(run())


def test_decisions_wait_for_each_other_off_the_clock(monkeypatch):
    monkeypatch.setattr(inbound, "_STRAGGLERS", 0)
    monkeypatch.setattr(inbound, "_PERIOD", 0.3)

    async def test(pacer):
        deaf, bot = Bot(pacer), Bot(pacer)
        ahead, _ = await deaf.seat(), await deaf.seat()
        first, second, _ = [await bot.seat() for _ in range(3)]
        deaf.reads, pacer._busy = False, True
        began = time.perf_counter()
        ahead()
        charged = await asyncio.gather(first(), second())
        assert time.perf_counter() - began - max(charged) >= 0.3
        assert bot.decisions() == [2]

    on_a_loop(test)


def test_a_client_that_has_not_asked_for_batches_gets_one_message_in_each_write():
    async def test(pacer):
        bot = Bot(pacer, batches=False)
        seats = [await bot.seat() for _ in range(3)]
        await asyncio.gather(*(decide() for decide in seats))
        assert bot.decisions() == [1, 1, 1]

    on_a_loop(test)


def test_a_bot_that_stops_reading_still_runs_out_of_time():
    async def test(pacer):
        bot = Bot(pacer)
        seats = [await bot.seat(move=0.05) for _ in range(2)]
        bot.reads = False
        for decide in seats:  # The second finds the first one's write still under way.
            with pytest.raises(Faulted) as caught:
                await decide()
            assert caught.value.kind is FaultKind.TIMEOUT

    on_a_loop(test)


def test_a_message_with_too_many_replies_is_refused():
    async def test(pacer):
        with pytest.raises(InputError, match=f"at most {MAX_BATCH} replies"):
            Bot(pacer).link.deliver(pb.DialInRequest(more_replies=[{}] * MAX_BATCH))

    on_a_loop(test)


def test_a_task_that_has_to_wait_leaves_the_loop_free():
    async def test(pacer):
        gate, outcome = queue.SimpleQueue(), Future()

        def work():
            with suppress(ZeroDivisionError):
                tasks.blocking(lambda: 1 / 0)
            outcome.set_result(tasks.blocking(gate.get))

        pacer.loop.start(work)
        await asyncio.sleep(0.02)
        gate.put("open")
        assert await asyncio.wrap_future(outcome) == "open"

    on_a_loop(test)


@pytest.mark.parametrize(("note", "allowed"), [("", True), ("é" * 8000, True), ("", False)])
def test_a_client_joins_the_replies_that_are_waiting_within_the_servers_limits(note, allowed):
    outbox = queue.SimpleQueue()
    for stream in range(40):
        outbox.put(pb.DialInRequest(reply={"stream": stream, "response": {"note": note}}))
    outbox.put(pb.DialInRequest(leave={}))
    writes, replies = in_batches(outbox, lambda: allowed), []
    while (write := next(writes)).HasField("reply"):
        assert bool(write.more_replies) == allowed or write.reply.stream == 39
        assert len(write.more_replies) < MAX_BATCH
        assert write.ByteSize() <= MAX_MESSAGE_BYTES
        replies += [write.reply, *write.more_replies]
    assert [reply.stream for reply in replies] == list(range(40))


def test_a_crowd_with_and_without_batches_plays_all_its_games(tmp_path):
    limits = "bots_per_owner = 50\nsubmissions_per_minute = 100"
    with Served(tmp_path, 'clock.move = "10 min"', limits, games=8) as served:
        bots = [served.enter(f"bot{n}", holding=True, batches=n > 1) for n in range(12)]
        for bot in bots:
            bot.release()
        for n in range(12):
            served.has_games(f"bot{n}", 8)
        assert not any(row.faults for row in served.call("GetStandings").standings.bots)
        assert not any(bot.batched for bot in bots[:2])
        assert any(bot.batched for bot in bots)
