"""The server's end of `DialIn`: one call that carries many games' streams.

The call lives on the event loop, and each game on a thread of its own.
"""

import asyncio
import itertools
import queue
import threading
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from arena.protocol.stream import Dropped
from arena.v1 import arena_pb2 as pb
from arena.v1.bot_pb2 import PlayRequest, PlayResponse

_MAX_UNSENT = 500  # messages; a bot that reads has a few waiting for each seat at most
_GONE = "its connection to the server was lost"


class _Waker:
    """Runs calls on an event loop, with one wake-up for all that come before it gets to them."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._calls: deque[tuple[Callable[[Any], None], object]] = deque()
        self._due = False

    def call_soon(self, function: Callable[[Any], None], argument: object) -> None:
        self._calls.append((function, argument))
        if not self._due:
            self._due = True
            self._loop.call_soon_threadsafe(self._run)

    def _run(self) -> None:
        self._due = False  # first, so that a call which is added meanwhile is never missed
        while self._calls:
            function, argument = self._calls.popleft()
            function(argument)


_waker_of = lru_cache(maxsize=1)(_Waker)


class Inbound:
    """A bot that has dialled in. `outbox` has what to send it, and None at the end."""

    def __init__(self) -> None:
        self.outbox: asyncio.Queue[pb.DialInResponse | None] = asyncio.Queue()
        self.leaving = False
        self.why_leaving = ""  # This ends its farewell, if it did not ask to leave.
        self._waker = _waker_of(asyncio.get_running_loop())
        self._lock = threading.Lock()
        self._streams: dict[int, _Stream] = {}
        self._numbers = itertools.count(1)
        self._closed = False

    @property
    def up(self) -> bool:
        return not (self._closed or self.leaving)

    def open(self) -> "_Stream":
        with self._lock:
            if self._closed:
                raise Dropped(_GONE)
            number = next(self._numbers)
            stream = self._streams[number] = _Stream(self, number)
        return stream

    def send(self, response: pb.DialInResponse) -> None:
        """Queue a message without waiting. Any thread may call this."""
        if self.outbox.qsize() > _MAX_UNSENT:
            self.close()
        elif not self._closed:
            self._waker.call_soon(self.outbox.put_nowait, response)

    def deliver(self, reply: pb.Reply) -> None:
        if stream := self._streams.get(reply.stream):
            stream.deliver(reply.response)

    def forget(self, number: int) -> bool:
        """Whether that stream was still open."""
        with self._lock:
            return self._streams.pop(number, None) is not None

    def close(self, farewell: str = "") -> None:
        """End the call. Without a `farewell`, the bot is welcome to dial again."""
        with self._lock:
            if self._closed:
                return
            self._closed = True
            streams, self._streams = self._streams, {}
        for stream in streams.values():
            stream.replies.put(Dropped(_GONE))
        if farewell:
            last = pb.DialInResponse(farewell=pb.Farewell(reason=farewell))
            self._waker.call_soon(self.outbox.put_nowait, last)
        self._waker.call_soon(self.outbox.put_nowait, None)


class _Stream:
    def __init__(self, inbound: Inbound, number: int) -> None:
        self.replies: queue.SimpleQueue[PlayResponse | Dropped | None] = queue.SimpleQueue()
        self._inbound = inbound
        self._number = number
        self._awaited = False

    def send(self, request: PlayRequest) -> None:
        over = request.HasField("game_over")
        self._awaited = not over
        response = pb.DialInResponse()  # a constructor would copy the request twice
        response.play.stream = self._number
        response.play.request.CopyFrom(request)
        self._inbound.send(response)
        if over:
            self._inbound.forget(self._number)
            self.replies.put(None)

    def deliver(self, response: PlayResponse) -> None:
        if self._awaited:  # Replies that nobody asked for could fill the server's memory.
            self._awaited = False
            self.replies.put(response)

    def receive(self) -> PlayResponse | None:
        reply = self.replies.get()
        if isinstance(reply, PlayResponse):
            return reply
        self.replies.put(reply)  # later calls must see the end too
        if reply:
            raise reply
        return None

    def close(self) -> None:
        if self._inbound.forget(self._number):
            self._inbound.send(pb.DialInResponse(cancel=pb.Cancel(stream=self._number)))
        self.replies.put(None)
