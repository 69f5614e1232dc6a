"""The referee's end of one seat's conversation: a gRPC stream, or an encoding on pipes."""

import os
import select
import sys
import threading
from abc import ABC, abstractmethod
from typing import IO, TYPE_CHECKING, Protocol

from arena.model.bots import BotSpec
from arena.model.games import Faulted, FaultKind
from arena.programs.driver import History, Seating
from powergrid import Move, Result, View

if TYPE_CHECKING:
    from arena.v1.bot_pb2 import PlayRequest, PlayResponse

MAX_REPLY = 64 * 2**10  # bytes
_POLL_INTERVAL = 50  # milliseconds between looks at `ended`
_CHUNK = 448  # bytes: enough for a move, and small enough for Python's quickest allocator
_NEWLINE = ord("\n")
_CLOSE_TIMEOUT = 1.0  # seconds


class Dropped(Exception):
    """The stream broke, or never opened. Another may work."""


class Aborted(Dropped):
    """The bot itself ended the stream early. A few more are tried, and then it has crashed."""


class Stream(Protocol):
    """One game's requests and replies, as messages."""

    def send(self, request: "PlayRequest") -> None:
        """Queue a request without waiting. On a broken stream it is lost, and `receive` tells."""

    def receive(self) -> "PlayResponse | None":
        """Wait for a reply. None once either end has closed the stream.

        Raises `Dropped`, `Faulted` when trying again is pointless, or `Voided`.
        """

    def close(self) -> None:
        """End the stream and wake `receive`. Any thread may call it, any number of times."""


class Encoding(ABC):
    """One game with a child on pipes: requests become bytes, and each reply is one line.

    A reply is untrusted. One that is wrong, or that reports a failure, raises `Faulted`.
    """

    answers_game_over = True  # True if the bot sends a line once it has dealt with the result.
    silence = ""  # a sentence on the likely cause, if the bot should fail to answer now

    def __init__(self, bot: BotSpec) -> None:
        self._bot = bot
        self._moves_sent = 0

    @abstractmethod
    def start(self, seating: Seating) -> bytes: ...

    @abstractmethod
    def decision(self, view: View, history: History, free: float, bank: float) -> bytes: ...

    @abstractmethod
    def game_over(self, result: Result, history: History) -> bytes: ...

    @abstractmethod
    def is_ready(self, line: bytes) -> bool:
        """False for a line that is no reply at all. That goes to the log, and the next is read."""

    @abstractmethod
    def move(self, line: bytes) -> tuple[Move, str]:
        """The move, which may be illegal, and its note or an empty string."""

    def why_it_ended(self, message: str, after_a_game: bool) -> str:
        """The likely cause, if any, of a process's end while it was getting ready."""
        return ""

    def _new_moves(self, history: History) -> History:
        moves, self._moves_sent = history[self._moves_sent :], len(history)
        return moves


class Pipes:
    """A child's standard input and output, on which one thread talks to it.

    Any other thread can end a wait by killing the child and setting `ended`. The flag is for a
    descendant that survives and holds a pipe open. Windows cannot poll a pipe, so there a wait
    ends only when the pipe does.
    """

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self.ended = False
        self.unread = b""  # what has arrived beyond the last line that was received
        self._files = requests, replies
        self._out, self._in = requests.fileno(), replies.fileno()
        self._in_use = threading.Lock()  # A closed descriptor's number may be reused at once.
        self._closed = False
        if sys.platform != "win32":
            os.set_blocking(self._out, False)
            self._readable, self._writable = select.poll(), select.poll()
            self._readable.register(self._in, select.POLLIN)
            self._writable.register(self._out, select.POLLOUT)

    def send(self, data: bytes) -> None:
        """Write all of it. If nobody reads any more it is lost, and `receive` tells."""
        with self._in_use:
            while not self._closed:
                try:
                    if (written := os.write(self._out, data)) == len(data):
                        return
                    data = data[written:]
                except BlockingIOError:
                    pass
                except OSError:
                    return
                if self.ended:
                    return
                if sys.platform != "win32":
                    self._writable.poll(_POLL_INTERVAL)

    def receive(self) -> bytes | None:
        """Wait for a line, which comes without its newline. None if there will be no more."""
        with self._in_use:
            unread = self.unread
            while _NEWLINE not in unread and len(unread) <= MAX_REPLY:
                if self._closed:
                    return None
                if sys.platform == "win32" or self._readable.poll(_POLL_INTERVAL):
                    if not (data := os.read(self._in, _CHUNK)):
                        return None
                    self.unread = unread = unread + data
                elif self.ended:
                    return None
            line, _, self.unread = unread.partition(b"\n")
            if len(line) > MAX_REPLY:
                raise Faulted(FaultKind.ILLEGAL, f"its reply is over {MAX_REPLY:,} bytes long")
            return line

    def close(self) -> None:
        self._closed = True
        if self._in_use.acquire(timeout=_CLOSE_TIMEOUT):
            for file in self._files:
                file.close()
            self._in_use.release()
