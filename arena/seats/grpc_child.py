"""A command that serves `BotService` on the port that we give it."""

import re
import socket
from collections.abc import Callable, Collection

from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.model.specs import Address, BotSpec
from arena.protocol.dialer import Dialer
from arena.protocol.stream import Dropped, Stream
from arena.seats import system
from arena.seats.child import EXIT_TIMEOUT, Child
from arena.seats.launch import launch
from arena.seats.remote import RemoteSeat
from arena.v1.bot_pb2 import FAULT_KIND_MEMORY, PlayRequest, PlayResponse

_CONNECT_TIMEOUT = 0.05  # Windows takes two seconds to say that nothing listens on a port
_SANDBOX_PORT = 50051  # each sandbox has a loopback of its own
_UNIX = getattr(socket, "AF_UNIX", -1)
# What becomes of a program that reads its standard input, and finds it empty.
_LIKE_STDIO = re.compile("status 0|time ran out|EOF|json", re.IGNORECASE)
_IF_STDIO = 'If it reads its standard input, give it protocol = "stdio", or write stdio: for cmd:'


class GrpcChild(Child):
    """A child that is called over gRPC. Its standard output and error are both its log."""

    def __init__(
        self, bot: BotSpec, hidden: Collection[str], output: Callable[[bytes], None]
    ) -> None:
        try:
            port = _SANDBOX_PORT if bot.sandbox else system.reserve_port()
        except OSError as error:
            raise Voided(f"cannot find a port for {bot.name}: {error}") from error
        target = f"127.0.0.1:{port}"
        super().__init__(bot, launch(bot, hidden, output, port))
        path = self.process.socket_path
        self._where = str(path) if path else ("127.0.0.1", port)
        self._dialer = Dialer(Address(target), resolved=f"unix:{path}" if path else None)
        self._listening = False

    @property
    def reusable(self) -> bool:
        return self._listening and super().reusable

    def seat(self, bot: BotSpec) -> RemoteSeat:
        def connect() -> Stream:
            return self.stream(bot, lambda: seat.expired)

        seat = RemoteSeat(connect, bot.options, self.process.queueing_time)
        return seat

    def stream(self, bot: BotSpec, expired: Callable[[], bool]) -> Stream:
        while not self._listening:
            try:
                self.check()
                if expired():
                    cause = "its start-up time ran out before it listened on $ARENA_LISTEN."
                    raise Faulted(FaultKind.STARTUP, f"{cause} {self.process.last_output()}")
            except Faulted as fault:
                if not _LIKE_STDIO.search(fault.message):
                    raise
                raise Faulted(fault.kind, f"{fault.message.rstrip('.')}. {_IF_STDIO}") from fault
            with socket.socket(_UNIX if self.bot.sandbox else socket.AF_INET) as probe:
                probe.settimeout(_CONNECT_TIMEOUT)
                self._listening = probe.connect_ex(self._where) == 0
            if not self._listening:
                self.process.wait(0.005)
        self.check()
        return _Call(self, self._dialer.open())

    def stop(self) -> None:
        self._stopped = True
        self._dialer.close()
        super().stop()


class _Call:
    """A stream to a child. If it breaks, the error says what happened to the process."""

    def __init__(self, child: GrpcChild, stream: Stream) -> None:
        self._child = child
        self._stream = stream
        self._closed = False

    def send(self, request: PlayRequest) -> None:
        # A command that forgets to end its stream after the game is not hung.
        self._child.owes_reply = not request.HasField("game_over")
        self._child.process.resume()
        self._stream.send(request)

    def receive(self) -> PlayResponse | None:
        child = self._child
        try:
            reply = self._stream.receive()
        except Dropped:
            child.process.wait(EXIT_TIMEOUT)
            child.check()
            child.owes_reply = False
            raise
        if not self._closed:
            child.owes_reply = False
        if reply and reply.HasField("failure"):
            child.broken |= reply.failure.kind == FAULT_KIND_MEMORY
            child.process.drain_output()
        return reply

    def close(self) -> None:
        self._closed = True
        self._stream.close()
