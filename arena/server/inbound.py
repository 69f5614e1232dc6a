"""A bot that has dialled in: one call, which carries the streams of all its games.

A write costs the server far more than the decision in it. So when many bots are being asked at
once, decisions wait their turn before their clocks start, and a bot gets all of its own together.
"""

import asyncio
import itertools
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable

from arena.errors import InputError
from arena.server.handling import serialised
from arena.v1 import arena_pb2 as pb
from arena.v1.bot_pb2 import PlayResponse
from arena.wire import tasks
from arena.wire.connections import MAX_BATCH
from arena.wire.streams import Dropped, Stream
from powergrid.written.wire import framed

_MAX_UNSENT = 500  # messages; a bot that reads has a few waiting for each seat at most
_PLAY, _MORE = pb.DialInResponse.PLAY_FIELD_NUMBER, pb.DialInResponse.MORE_FIELD_NUMBER
_REQUEST = pb.Play.REQUEST_FIELD_NUMBER
_GONE = "its connection to the server was lost"

_BUSY = 0.5  # the share of a core beyond which the server saves on writes
_PERIOD = 0.05  # seconds over which that is measured
_ROUND = 8  # bots that a busy server asks together, which also saves waking gRPC's threads
_STRAGGLERS = 1  # of those, for whose answers the next round does not wait
_MAX_WAIT = 0.1  # seconds after which a message waits no longer for others to join it


class Pacer:
    """The queue of the bots that have decisions waiting. It lives on the event loop.

    Nothing waits unless the server is busy. Then it asks a few bots at a time: those with the most
    decisions, and any that have waited long enough.
    """

    def __init__(self, loop: tasks.Loop) -> None:
        self.loop = loop
        self._waiting: dict[Inbound, float] = {}  # since when
        self._decisions: dict[Inbound, int] = {}  # how many each of those has
        self._asked: set[Inbound] = set()  # in this period, and yet to answer
        self._busy = self._measuring = False

    @property
    def crowded(self) -> bool:
        return bool(self._waiting)

    def join(self, bot: "Inbound", decisions: int) -> None:
        self._decisions[bot] = decisions
        if bot not in self._waiting:
            self._waiting[bot] = time.perf_counter()
            self._advance()
        if not self._measuring:
            self._begin_period()

    def leave(self, bot: "Inbound") -> None:
        if self._decisions.pop(bot, 0):
            del self._waiting[bot]

    def answered(self, bot: "Inbound") -> None:
        self._asked.discard(bot)
        self._advance()

    def _advance(self) -> None:
        if self._busy and len(self._asked) > _STRAGGLERS:
            return
        overdue = time.perf_counter() - _MAX_WAIT
        fullest_first = sorted(self._waiting, key=self._decisions.__getitem__, reverse=True)
        for rank, bot in enumerate(fullest_first):
            if rank < _ROUND or not self._busy or self._waiting[bot] < overdue:
                self.leave(bot)
                self._asked.add(bot)
                bot.flush()

    def _begin_period(self) -> None:
        self._measuring = True
        began = time.perf_counter(), time.process_time()
        self.loop.events.call_later(_PERIOD, self._end_period, *began)

    def _end_period(self, began: float, used: float) -> None:
        self._busy = time.process_time() - used > _BUSY * (time.perf_counter() - began)
        self._measuring = False
        self._asked.clear()  # A bot that is still thinking must not keep the others waiting.
        self._advance()
        if self._busy:
            self._begin_period()


class Inbound:
    """The server's end of one `DialIn` call. With `batches`, a write may hold many messages.

    Any thread may call `open`, `send`, `forget` and `close`. The rest is for the event loop.
    """

    def __init__(self, pacer: Pacer, *, batches: bool) -> None:
        self.leaving = False
        self.why_leaving = ""  # This ends its farewell, if it did not ask to leave.
        self._held: list[tasks.Task] = []  # the games that are waiting to ask it
        self._pacer, self._loop, self._batches = pacer, pacer.loop, batches
        self._outbox: deque[bytes] = deque()
        self._due: asyncio.Future[None] | None = None  # while `send_all` could write at once
        self._lock = threading.Lock()
        self._streams: dict[int, _Stream] = {}
        self._numbers = itertools.count(1)
        self._closed = False
        self._farewell = ""

    @property
    def up(self) -> bool:
        return not (self._closed or self.leaving)

    def open(self) -> Stream:
        with self._lock:
            if self._closed:
                raise Dropped(_GONE)
            number = next(self._numbers)
            stream = self._streams[number] = _Stream(self, number)
        return stream

    def send(self, response: pb.DialInResponse | bytes, *, urgent: bool = True) -> None:
        """Queue a message without waiting. One that is not `urgent` may ride with the next."""
        if len(self._outbox) > _MAX_UNSENT:
            self.close()
        elif not self._closed:
            self._outbox.append(serialised(response))
            self._loop.call(self.flush if urgent else self._flush_soon)

    def forget(self, number: int) -> bool:
        """Whether that stream was still open."""
        with self._lock:
            return self._streams.pop(number, None) is not None

    def close(self, farewell: str = "") -> None:
        """End the call. Without a `farewell`, the bot is welcome to dial again."""
        with self._lock:
            if self._closed:
                return
            self._farewell = farewell
            self._closed = True
            streams, self._streams = self._streams, {}
        for stream in streams.values():
            stream.replies.put(Dropped(_GONE))
        self._loop.call(self.flush)

    def deliver(self, request: pb.DialInRequest) -> None:
        """Pass a message's replies to their games. One on the loop plays on before this returns."""
        more = request.more_replies
        if len(more) >= MAX_BATCH:
            raise InputError(f"a message may hold at most {MAX_BATCH} replies")
        for reply in (request.reply, *more):
            if stream := self._streams.get(reply.stream):
                stream.deliver(reply.response)
        self._pacer.answered(self)

    def wait_for_turn(self) -> None:
        """Keep a game on the loop waiting until the write that is to carry its decision."""
        if self._batches and (task := tasks.current()):
            self._held.append(task)
            if len(self._held) >= len(self._streams):  # No other game could join it.
                self.flush()
            else:
                self._pacer.join(self, len(self._held))
            task.suspend()

    def flush(self) -> None:
        """Have all that is waiting written."""
        if self._due is None:
            if self._held:  # A bot that does not read must still run out of time.
                self._loop.events.call_soon(self._release)
        elif not self._due.done():
            self._due.set_result(None)

    async def send_all(self, write: Callable[[bytes], Awaitable[None]]) -> bool:
        """Write what is sent, until the link is closed. Returns whether the bot had a farewell."""
        try:
            while self._outbox or not self._closed:
                if not self._outbox:
                    self._due = self._loop.events.create_future()
                    await self._due
                    self._due = None
                self._release()
                if self._outbox:
                    await write(self._next_write())
        finally:
            self._due = None
            self._release()
        if self._farewell:
            last = pb.DialInResponse(farewell=pb.Farewell(reason=self._farewell))
            await write(last.SerializeToString())
        return bool(self._farewell)

    def _flush_soon(self) -> None:
        if self._batches and self._pacer.crowded:
            self._loop.events.call_later(_MAX_WAIT, self._flush_if_unsent)
        else:
            self.flush()

    def _flush_if_unsent(self) -> None:
        if self._outbox:
            self.flush()

    def _release(self) -> None:
        """Let the games that are held start their clocks, and send their decisions."""
        self._pacer.leave(self)
        held, self._held = self._held, []
        for task in held:
            task.resume()

    def _next_write(self) -> bytes:
        outbox = self._outbox
        data = outbox.popleft()
        if self._batches:
            for _ in range(min(len(outbox), MAX_BATCH - 1)):
                data += framed(_MORE, outbox.popleft())
        return data


class _Stream(Stream):
    """One game's share of a dialled-in bot's call."""

    def __init__(self, inbound: Inbound, number: int) -> None:
        self.replies: tasks.Mailbox[PlayResponse | Dropped | None] = tasks.Mailbox()
        self._inbound = inbound
        self._number = number
        self._header = pb.Play(stream=number).SerializeToString()
        self._awaited = False

    def wait_for_turn(self) -> None:
        self._inbound.wait_for_turn()

    def send(self, request: bytes, *, last: bool = False) -> None:
        self._awaited = not last
        play = self._header + framed(_REQUEST, request)
        self._inbound.send(framed(_PLAY, play), urgent=not last)
        if last:
            self._inbound.forget(self._number)
            self.replies.put(None)

    def deliver(self, response: PlayResponse) -> None:
        if self._awaited:  # Replies that nobody asked for could fill the server's memory.
            self._awaited = False
            self.replies.hand_over(response)

    def receive(self) -> PlayResponse | None:
        reply = self.replies.get()
        if isinstance(reply, PlayResponse):
            return reply
        self.replies.put(reply)  # Later calls must see the end too.
        if reply:
            raise reply
        return None

    def close(self) -> None:
        if self._inbound.forget(self._number):
            self._inbound.send(pb.DialInResponse(cancel=pb.Cancel(stream=self._number)))
        self.replies.put(None)
