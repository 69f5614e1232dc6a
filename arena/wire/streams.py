"""The referee's end of one seat's conversation: a gRPC stream, or an encoding on pipes."""

import contextlib
import os
import select
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Container
from pathlib import Path
from typing import IO, TYPE_CHECKING, ClassVar, Protocol

from arena.model.bots import BotSpec
from arena.model.games import Faulted, FaultKind
from arena.programs.driver import History, Seating
from powergrid import Move, Result, View

if TYPE_CHECKING:
    from arena.v1.bot_pb2 import PlayResponse

MAX_REPLY = 64 * 2**10  # bytes
_POLL_INTERVAL = 50  # milliseconds between looks at whether the child has ended
_CHUNK = 448  # bytes: enough for a move, and small enough for Python's quickest allocator
_NEWLINE = ord("\n")
_CLOSE_TIMEOUT = 1.0  # seconds
# Linux lets us open the writing end of a pipe that we read. So we can end a read, and need no poll.
_DESCRIPTORS = "/proc/self/fd"
_CAN_REOPEN = sys.platform == "linux" and Path(_DESCRIPTORS).is_dir()
_MAX_PLAIN_LINE, _MAX_PLAIN_MOVES = 100, 8192


class Dropped(Exception):
    """The stream broke, or never opened. Another may work."""


class Aborted(Dropped):
    """The bot itself ended the stream early. A few more are tried, and then it has crashed."""


class Stream(Protocol):
    """One game's requests and replies."""

    def wait_for_turn(self) -> None:
        """Wait, before the bot's clock starts, until a decision could be sent at once."""
        return

    def send(self, request: bytes, *, last: bool = False) -> None:
        """Queue a serialised `PlayRequest`. On a broken stream it is lost, and `receive` tells."""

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
    plain_moves: ClassVar[dict[bytes, Move]]  # the lines that `move` has read, if they had no note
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

    def remember(self, line: bytes, move: Move) -> None:
        """Add to `plain_moves`. A bot repeats its lines, and need not have them read again."""
        if len(self.plain_moves) >= _MAX_PLAIN_MOVES:
            self.plain_moves.clear()
        if len(line) <= _MAX_PLAIN_LINE:
            self.plain_moves[line] = move

    def why_it_ended(self, message: str, after_a_game: bool) -> str:
        """The likely cause, if any, of a process's end while it was getting ready."""
        return ""

    def _new_moves(self, history: History) -> History:
        moves, self._moves_sent = history[self._moves_sent :], len(history)
        return moves


class Pipes:
    """A child's standard input and output, on which one thread talks to it.

    Any other thread can end a wait by killing the child and calling `end`, which is for a
    descendant that survives and holds a pipe open. On Windows a wait ends only when the pipe does.
    """

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self.wake: Callable[[], None] | None = None  # This lets a paused child run.
        self.on_silence: Callable[[], None] = lambda: None  # It may raise why no line will come.
        self.known_lines: Container[bytes] = ()  # A reply that is one of these needs no splitting.
        self.owed = False  # True from a request until its reply.
        self.unread = b""  # what has arrived beyond the last line that was received
        self._files = requests, replies
        self._out, self._in = requests.fileno(), replies.fileno()
        self._ended = self._closed = False
        # A closed descriptor's number may be reused at once. A lock would slow each decision.
        self._in_use = False
        self._closing = threading.Lock()
        self._read = os.read if _CAN_REOPEN or sys.platform == "win32" else self._poll_and_read
        if sys.platform != "win32":
            os.set_blocking(self._out, False)

    def send(self, request: bytes) -> None:
        """Write a request that has no reply."""
        self._in_use = True
        try:
            self._send(request)
        finally:
            self._in_use = False

    def ask(self, request: bytes) -> bytes | None:
        """Write a request, and wait for a line, with its newline. None if there is no more."""
        self._in_use = self.owed = True
        try:
            if not self._closed:
                try:
                    sent = os.write(self._out, request)
                except OSError:
                    sent = 0
                if sent < len(request):
                    self._send(request[sent:])
                elif self.wake:  # It is woken only now, so that it finds its request at once.
                    self.wake()
                data = b"" if self.unread or self._ended else self._read(self._in, _CHUNK)
                line = data if data in self.known_lines else self._first_line(data)
                if line:
                    self.owed = False
                    return line
        finally:
            self._in_use = False
        self.on_silence()
        return None

    def end(self) -> None:
        """Let a wait end once it has read what is there."""
        self._ended = True
        with self._closing, contextlib.suppress(OSError):
            if sys.platform == "linux" and _CAN_REOPEN and not self._closed:
                pipe = os.open(f"{_DESCRIPTORS}/{self._in}", os.O_WRONLY | os.O_NONBLOCK)
                with os.fdopen(pipe, "wb", buffering=0) as file:
                    file.write(b"\0")  # This ends no line.

    def close(self) -> None:
        self.end()
        with self._closing:
            self._closed = True
        deadline = time.monotonic() + _CLOSE_TIMEOUT
        while self._in_use and time.monotonic() < deadline:
            time.sleep(0.001)
        if not self._in_use:
            for file in self._files:
                file.close()

    def _send(self, data: bytes) -> None:
        """Write all of it. If nobody reads any more it is lost, and the wait for a reply tells."""
        while not self._closed:
            try:
                data = data[os.write(self._out, data) :]
            except BlockingIOError:
                pass
            except OSError:
                data = b""
            if self.wake:
                self.wake()
            if not data or self._ended:
                return
            _is_ready(self._out, reading=False)

    def _first_line(self, data: bytes) -> bytes | None:
        self.unread += data
        while _NEWLINE not in self.unread and len(self.unread) <= MAX_REPLY:
            if not (more := self._poll_and_read(self._in, _CHUNK)):
                return None
            self.unread += more
        line, newline, self.unread = self.unread.partition(b"\n")
        if len(line) > MAX_REPLY:
            raise Faulted(FaultKind.ILLEGAL, f"its reply is over {MAX_REPLY:,} bytes long")
        return line + newline

    def _poll_and_read(self, pipe: int, size: int) -> bytes:
        while not self._closed:
            if _is_ready(pipe, reading=True):
                return os.read(pipe, size)
            if self._ended:
                break
        return b""


def _is_ready(pipe: int, *, reading: bool) -> bool:
    """Wait a moment for a pipe. Windows cannot, so there a read or a write waits instead."""
    if sys.platform == "win32":
        return True
    poll = select.poll()
    poll.register(pipe, select.POLLIN if reading else select.POLLOUT)
    return bool(poll.poll(_POLL_INTERVAL))
