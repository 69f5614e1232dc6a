"""The server's end of `DialIn`: one call that carries many games' streams.

The call lives on the event loop, and each game on a thread of its own.
"""

import asyncio
import itertools
import queue
import threading

from arena.protocol.stream import Dropped
from arena.v1 import arena_pb2 as pb
from arena.v1.bot_pb2 import PlayRequest, PlayResponse

_MAX_UNSENT = 500  # messages; a bot that reads has a few waiting for each seat at most
_GONE = "its connection to the server was lost"


class Inbound:
    """A bot that has dialled in. `outbox` has what to send it, and None at the end."""

    def __init__(self) -> None:
        self.outbox: asyncio.Queue[pb.DialInResponse | None] = asyncio.Queue()
        self.leaving = False
        self._loop = asyncio.get_running_loop()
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
            self._loop.call_soon_threadsafe(self.outbox.put_nowait, response)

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
            self._loop.call_soon_threadsafe(self.outbox.put_nowait, last)
        self._loop.call_soon_threadsafe(self.outbox.put_nowait, None)


class _Stream:
    def __init__(self, inbound: Inbound, number: int) -> None:
        self.replies: queue.SimpleQueue[PlayResponse | Dropped | None] = queue.SimpleQueue()
        self._inbound = inbound
        self._number = number
        self._awaited = False

    def send(self, request: PlayRequest) -> None:
        over = request.HasField("game_over")
        self._awaited = not over
        self._inbound.send(pb.DialInResponse(play=pb.Play(stream=self._number, request=request)))
        if over:
            self._inbound.forget(self._number)
            self.replies.put(None)

    def deliver(self, response: PlayResponse) -> None:
        if self._awaited:  # or a bot could fill the server's memory with replies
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
