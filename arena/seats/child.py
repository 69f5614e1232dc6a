"""A bot in a process of its own, which we start, time, and keep for its next game."""

import socket
import threading
from collections.abc import Callable, Collection

from arena.driver import History, Seating
from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.model.specs import Address, BotSpec, Command
from arena.protocol.dialer import Dialer
from arena.protocol.stream import Dropped, Stream
from arena.seats import system
from arena.seats.launch import launch
from arena.seats.remote import RemoteSeat
from arena.v1.bot_pb2 import FAULT_KIND_ILLEGAL, FAULT_KIND_MEMORY, PlayRequest, PlayResponse
from powergrid import Move, View

_EXIT_TIMEOUT = 0.25  # seconds from a broken stream until the system reports the process's end
_CONNECT_TIMEOUT = 0.05  # Windows takes two seconds to say that nothing listens on a port
_MEMORY_CHECK_AFTER = 0.002  # seconds; a quicker decision cannot have taken much memory


class Child:
    """A process that serves one bot, one game at a time."""

    def __init__(
        self, bot: BotSpec, hidden: Collection[str], output: Callable[[bytes], None]
    ) -> None:
        self.bot = bot
        try:
            self._port = system.reserve_port()
        except OSError as error:
            raise Voided(f"cannot find a port for {bot.name}: {error}") from error
        target = f"127.0.0.1:{self._port}"
        self.process = launch(bot, target, hidden, output)
        self.cpu_counted: float | None = None  # up to the end of its last game
        self._dialer = Dialer(Address(target))
        self._listening = False
        self._stopped = False
        self.owes_reply = False
        self.broken = False

    @property
    def reusable(self) -> bool:
        return self._listening and not (self.owes_reply or self.broken or self.process.fault())

    def open(self, expired: Callable[[], bool]) -> "ChildStream":
        """Wait for the process to listen, until time has `expired`, and call it."""
        while not self._listening:
            self.check()
            if expired():
                cause = "its start-up time ran out before it listened on $ARENA_LISTEN."
                raise Faulted(FaultKind.STARTUP, f"{cause} {self.process.last_output()}")
            with socket.socket() as probe:
                probe.settimeout(_CONNECT_TIMEOUT)
                self._listening = probe.connect_ex(("127.0.0.1", self._port)) == 0
            if not self._listening:
                self.process.wait(0.005)
        self.check()
        return ChildStream(self, self._dialer.open())

    def check(self) -> None:
        """Raise the reason, if the process is gone."""
        fault = self.process.fault()
        if self._stopped:
            raise Voided("the arena is shutting down")
        if fault:
            raise fault

    def stop(self) -> None:
        self._stopped = True
        self._dialer.close()
        self.process.stop()


class ChildStream:
    """A stream to a child. If it breaks, the error says what happened to the process."""

    def __init__(self, child: Child, stream: Stream) -> None:
        self._child = child
        self._stream = stream
        self._closing = threading.Lock()
        self.on_close: Callable[[], None] | None = None

    def send(self, request: PlayRequest) -> None:
        # A command that forgets to end its stream after the game is not hung.
        optional = request.HasField("game_over") and isinstance(self._child.bot.source, Command)
        self._child.owes_reply = not optional
        self._stream.send(request)

    def receive(self) -> PlayResponse | None:
        child = self._child
        try:
            reply = self._stream.receive()
        except Dropped:
            child.process.wait(_EXIT_TIMEOUT)
            child.check()
            child.owes_reply = False
            raise
        if not self._closing.locked():
            child.owes_reply = False
        if reply and reply.HasField("failure"):
            child.broken |= reply.failure.kind == FAULT_KIND_MEMORY
            if reply.failure.kind != FAULT_KIND_ILLEGAL:
                child.process.begin_log()
        return reply

    def close(self) -> None:
        if not self._closing.acquire(blocking=False):
            return  # the child may be in another game by now
        self._stream.close()
        if self.on_close:
            self.on_close()


class ChildSeat(RemoteSeat):
    """The seat of a bot in a child process, which it borrows from the pool for one game."""

    def __init__(self, take: Callable[[], Child], give_back: Callable[[Child], None]) -> None:
        super().__init__(self._open_stream)
        self._take = take
        self._give_back = give_back
        self._child: Child | None = None
        self._cpu_time = 0.0

    def start(self, seating: Seating) -> None:
        child = self._child = self._take()
        if not isinstance(child.bot.source, Command):
            self._game_over_timeout = (
                seating.clocks.start
            )  # `game_over` may save what the bot has learnt
        try:
            super().start(seating)
            self._check_memory(0.0)
        except Faulted as fault:
            child.broken = True
            if fault.kind is FaultKind.MEMORY:
                raise
            raise Faulted(FaultKind.STARTUP, fault.message) from fault
        if child.cpu_counted is None:
            child.cpu_counted = child.process.cpu_time()

    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        try:
            move, seconds = super().decide(view, history, bank)
        except Faulted as fault:
            assert self._child
            self._child.broken |= fault.kind in (FaultKind.TIMEOUT, FaultKind.UNREACHABLE)
            raise
        if seconds > _MEMORY_CHECK_AFTER:
            self._check_memory(seconds)
        return move, seconds

    def close(self) -> None:
        super().close()
        child, self._child = self._child, None
        if child:
            if child.cpu_counted is not None:
                before, child.cpu_counted = child.cpu_counted, child.process.cpu_time()
                self._cpu_time = child.cpu_counted - before
            self._give_back(child)

    def cpu_time(self, think_time: float) -> float:
        return self._cpu_time

    def _open_stream(self) -> Stream:
        watch = self._watch
        assert self._child
        assert watch
        return self._child.open(lambda: watch.expired)

    def _queued(self) -> float:
        child = self._child
        return child.process.queueing_time() if child else 0.0

    def _check_memory(self, seconds: float) -> None:
        """Look now, so that the move which broke the cap is the one that is blamed."""
        assert self._child
        self._child.process.check_memory()
        fault = self._child.process.fault()
        if fault and fault.kind is FaultKind.MEMORY:
            fault.seconds = seconds
            raise fault
