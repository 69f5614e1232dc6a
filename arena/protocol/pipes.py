"""Our ends of a child's two pipes: bytes go out on one, and lines come back on the other."""

import os
import select
import sys
import threading
from typing import IO

from arena.model.faults import Faulted
from arena.model.record import FaultKind
from arena.protocol.stream import MAX_REPLY

_POLL_INTERVAL = 50  # milliseconds between looks at `ended`
_CHUNK = 448  # bytes: enough for a move, and small enough for Python's quickest allocator
_NEWLINE = ord("\n")
_CLOSE_TIMEOUT = 1.0  # seconds


class Pipes:
    """A child's standard input and output, on which one thread talks to it.

    Any other thread can end a wait by killing the child and setting `ended`. The flag is for a
    descendant that survives and holds a pipe open. Windows cannot poll a pipe, so there a wait
    ends only when the pipe does.
    """

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self.ended = False
        self.preamble = b""  # This is sent with the first request, since a write needs a clock.
        self.unread = b""  # what has arrived beyond the last line that was received
        self._files = requests, replies
        self._out, self._in = requests.fileno(), replies.fileno()
        self._in_use = threading.Lock()  # a closed descriptor's number may be reused at once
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
