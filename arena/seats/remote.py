"""A bot at the other end of a gRPC stream, which is dialled again if it drops.

That may be a command that we started, and that serves `BotService` on the port that we give it.
"""

import contextlib
import functools
import math
import re
import socket
import time
from collections.abc import Callable, Mapping
from typing import Any

from arena.model.bots import Address, BotSpec
from arena.model.games import Faulted, FaultKind, Voided
from arena.programs.driver import History, Seating
from arena.seats.child import EXIT_TIMEOUT, Child
from arena.seats.launch import Workspace
from arena.seats.process import Process, reserve_port
from arena.seats.seat import Seat
from arena.seats.stopwatch import ReadUsage, Timer
from arena.v1.bot_pb2 import FAULT_KIND_MEMORY, PlayResponse
from arena.wire import messages, tasks
from arena.wire.connections import Dialer
from arena.wire.streams import Aborted, Dropped, Stream
from powergrid import Move, Result, View

_TIMEOUT = 30.0  # for a bot that cannot be reached, when no clock says how long to try
_PREFLIGHT_TIMEOUT = 3.0  # shorter, so that a user soon learns that an address is wrong
_MAX_ABORTS = 2  # for each request
_MAX_RETRY_DELAY = 0.1  # between attempts
_GAME_OVER_TIMEOUT = 1.0  # to take in the result and end the stream
_CONNECT_TIMEOUT = 0.05  # Windows takes two seconds to say that nothing listens on a port.
_SANDBOX_PORT = 50051  # Each sandbox has a loopback of its own.
_UNIX = getattr(socket, "AF_UNIX", -1)
# This is what becomes of a program that reads its standard input, and finds it empty.
_LIKE_STDIO = re.compile("status 0|time ran out|EOF|json", re.IGNORECASE)
_IF_STDIO = 'If it reads its standard input, give it protocol = "stdio", or write stdio: for cmd:'


class RemoteSeat(Seat):
    """The seat of a bot on a stream. `connect` opens one without waiting, again after each drop."""

    def __init__(
        self,
        connect: Callable[[], Stream],
        options: Mapping[str, Any] | None = None,
        usage: ReadUsage | None = None,
    ) -> None:
        self._connect, self._options, self._usage = connect, options, usage
        self._started = False
        self._stream: Stream | None = None
        self._moves_sent = 0  # how many of the game's moves this stream has carried

    def start(self, seating: Seating) -> None:
        self._seating = seating
        self._start = messages.start(seating, self._options).SerializeToString()
        self.timer = Timer(seating.clocks, self._alarm, self._usage)
        self._started = True
        retry = functools.partial(self._retry, seating.clocks.start, None)
        self.timer.wait_until_ready(retry, self._start)

    def decide(
        self, view: View, history: History, bank: float, free: float | None = None
    ) -> tuple[Move, float]:
        if free is None:
            free = self._seating.clocks.move

        def ask(elapsed: float) -> bytes:
            left = (free - elapsed, bank) if elapsed < free else (0.0, bank - (elapsed - free))
            return messages.decision(view, history[self._moves_sent :], *left)

        request = ask(0.0)  # It is built before the bot's clock starts.
        if self._stream:
            self._stream.wait_for_turn()
        limit = free + bank if self._seating.timed else math.inf
        reply, seconds = self.timer.wait(functools.partial(self._retry, limit, ask), request, limit)
        self._moves_sent = len(history)
        if note := reply.note:
            self._seating.on_note(note)
        return messages.move_in(reply, seconds), seconds

    def finish(self, result: Result, history: History) -> None:
        if stream := self._stream:
            request = messages.game_over(result, history[self._moves_sent :])
            self.timer.start(_GAME_OVER_TIMEOUT)
            with contextlib.suppress(Dropped, Faulted, Voided):
                stream.send(request.SerializeToString(), last=True)
                stream.receive()

    def stream(self) -> Stream | None:
        return self._stream

    def close(self) -> None:
        if self._started:
            self.timer.close()
        self._hang_up()

    def _retry(
        self, limit: float, ask: Callable[[float], bytes] | None, request: bytes
    ) -> PlayResponse | None:
        """The reply, or None if the bot was there but time ran out. It redials as needed.

        Without `ask`, it sends only a start.
        """
        timer = self.timer
        lost: Dropped | None = None
        aborts, delay = 0, _MAX_RETRY_DELAY / 16
        timeout = limit if limit < math.inf else _TIMEOUT
        if self._seating.preflight:
            timeout = _PREFLIGHT_TIMEOUT
        give_up = math.inf
        while True:
            try:
                if self._stream is None:
                    reply = self._open()
                    if reply is None and lost:
                        break
                    if reply is None or ask is None:
                        return reply
                    lost, request = None, ask(timer.elapsed)
                return self._ask(request, "move")
            except Dropped as drop:
                self._hang_up()
                if isinstance(drop, Aborted):
                    aborts += 1
                if aborts > _MAX_ABORTS:
                    raise Faulted(FaultKind.CRASH, str(drop)) from drop
                lost = drop
            give_up = min(give_up, timer.elapsed + timeout)
            tasks.blocking(functools.partial(time.sleep, delay))
            delay = min(2 * delay, _MAX_RETRY_DELAY)
            if timer.expired or timer.elapsed > give_up:
                break
        kind = FaultKind.CRASH if isinstance(lost, Aborted) else FaultKind.UNREACHABLE
        raise Faulted(kind, f"{lost} (tried for {timer.elapsed:.1f} s)")

    def _open(self) -> PlayResponse | None:
        self._stream, self._moves_sent = self._connect(), 0
        if self.timer.expired:  # The alarm has gone off with no stream to close.
            return None
        return self._ask(self._start, "ready")

    def _ask(self, request: bytes, wanted: str) -> PlayResponse | None:
        assert self._stream
        self._stream.send(request)
        reply = self._stream.receive()
        if reply is not None:
            return messages.expect(reply, wanted)
        if self.timer.expired:
            return None
        raise Aborted("it ended its stream without an answer")

    def _alarm(self) -> None:
        if stream := self._stream:
            stream.close()

    def _hang_up(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()


class GrpcChild(Child):
    """A child that plays each game through a `RemoteSeat`. All that it prints is its log."""

    def __init__(
        self, bot: BotSpec, workspace: Workspace | None, launch: Callable[[int], Process]
    ) -> None:
        try:
            port = _SANDBOX_PORT if bot.sandbox else reserve_port()
        except OSError as error:
            raise Voided(f"cannot find a port for {bot.name}: {error}") from error
        super().__init__(bot, workspace, launch(port))
        path = self.process.socket_path
        self._where = str(path) if path else ("127.0.0.1", port)
        self._dialer = Dialer(
            Address(f"127.0.0.1:{port}"), resolved=f"unix:{path}" if path else None
        )
        self._listening = False

    @property
    def reusable(self) -> bool:
        return self._listening and super().reusable

    def seat(self, bot: BotSpec, usage: ReadUsage | None) -> Seat:
        self._seat = RemoteSeat(self._connect, bot.options, usage)
        return self._seat

    def stop(self) -> None:
        self._stopped = True
        self._dialer.close()
        super().stop()

    def _connect(self) -> Stream:
        while not self._listening:
            try:
                self.check()
                if self._seat.timer.expired:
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
        return _ChildStream(self, self._dialer.open())


class _ChildStream(Stream):
    """A stream to a child. If it breaks, the error says what happened to the process."""

    def __init__(self, child: GrpcChild, stream: Stream) -> None:
        self._child, self._stream = child, stream
        self._closed = False

    def send(self, request: bytes, *, last: bool = False) -> None:
        # A command that forgets to end its stream after the game is not hung.
        self._child.owes_reply = not last
        self._child.process.resume()
        self._stream.send(request, last=last)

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
        return reply

    def close(self) -> None:
        self._closed = True
        self._stream.close()
