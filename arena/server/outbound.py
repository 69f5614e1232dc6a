"""A submitted bot that the server calls at its author's address."""

import contextlib
import math
import re
import threading
from collections.abc import Iterator, Sequence

from arena.model.endpoint import UNIX
from arena.model.faults import Faulted, Voided
from arena.model.specs import Address
from arena.protocol.dialer import Dialer
from arena.protocol.stream import Dropped, Stream
from arena.server.targets import Allowance, judge
from arena.v1.bot_pb2 import PlayRequest, PlayResponse

_HUNG_UP = "its connection was closed"


class Outbound:
    """A hosted bot. It counts as offline until its first health check passes."""

    def __init__(self, address: Address, token: str | None, ca: str) -> None:
        self.address, self.token, self.ca = address, token, ca
        self.checked = -math.inf  # when it was last seen to be there, or not to be
        self._up = False
        self._lock = threading.Lock()
        self._dialer: Dialer | None = None
        self._resolved = ""
        self._closed = False

    @property
    def up(self) -> bool:
        return self._up and not self._closed

    @up.setter
    def up(self, value: bool) -> None:
        self._up = value

    def locate(self, allow: Sequence[Allowance]) -> None:
        """Look the host up again and judge it, which may take seconds, or raise `Refusal`."""
        resolved = judge(self.address, allow)
        with self._lock:
            if resolved == self._resolved or self._closed:
                return
            old, self._resolved = self._dialer, resolved
            self._dialer = Dialer(self.address, self.token, resolved, self.ca.encode() or None)
        if old:
            old.close()

    def open(self) -> Stream:
        with self._lock, self.explaining():
            if self._dialer is None or self._closed:
                raise Dropped(_HUNG_UP)
            return _CensoredStream(self, self._dialer.open())

    def close(self, farewell: str = "") -> None:
        with self._lock:
            self._closed = True
        if self._dialer:
            self._dialer.close()

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Keep the address out of faults, which are stored in a file that people share."""
        try:
            yield
        except Voided:
            # A closed dialer voids its games. An owner can close it by submitting again, which
            # must not undo a game that they are losing.
            raise Dropped(_HUNG_UP) from None
        except Dropped as drop:
            raise type(drop)(self._censored(str(drop))) from None
        except Faulted as fault:
            raise Faulted(fault.kind, self._censored(fault.message)) from None

    def _censored(self, text: str) -> str:
        words = []
        for target in (self.address.target, self._resolved):
            unix = target.startswith(UNIX)
            words += [
                target,
                target[len(UNIX) :] if unix else target.rpartition(":")[0].strip("[]"),
            ]
        pattern = "|".join(rf"(?<![\w.]){re.escape(word)}(?!\w)" for word in words if word)
        text = re.sub(pattern, "its address", text)
        return text.replace(self.token, "its token") if self.token else text


class _CensoredStream:
    def __init__(self, hosted: Outbound, stream: Stream) -> None:
        self._hosted = hosted
        self._stream = stream

    def send(self, request: PlayRequest) -> None:
        self._stream.send(request)

    def receive(self) -> PlayResponse | None:
        with self._hosted.explaining():
            return self._stream.receive()

    def close(self) -> None:
        self._stream.close()
