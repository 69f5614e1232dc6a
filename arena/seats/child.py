"""A bot in a process of its own, which we start, time, and keep for its next game."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from arena.driver import History, Seating
from arena.model.faults import SHUTTING_DOWN, Faulted, Voided
from arena.model.record import FaultKind
from arena.model.specs import BotSpec
from arena.seats.process import Process
from arena.seats.timed import TimedSeat
from powergrid import Move, Result, View

if TYPE_CHECKING:
    from arena.protocol.stream import Stream
    from arena.v1.bot_pb2 import PlayRequest, PlayResponse

EXIT_TIMEOUT = 0.25  # seconds from a broken channel until the system reports the process's end
_MEMORY_CHECK_AFTER = 0.002  # seconds; a quicker decision cannot have taken much memory
_MAX_LATE_ENDS = 3  # after these, a bot that hangs in `game_over` is not waited for again
_FATAL = (FaultKind.TIMEOUT, FaultKind.UNREACHABLE, FaultKind.MEMORY)


class Child(ABC):
    """A process that plays one bot, one game at a time, with whatever options the game has."""

    def __init__(self, bot: BotSpec, process: Process) -> None:
        self.bot = bot
        self.process = process
        self.cpu_counted: float | None = None  # up to the end of its last game
        self.owes_reply = False
        self.broken = False
        self._stopped = False

    @property
    def reusable(self) -> bool:
        return not (self.owes_reply or self.broken or self.process.fault())

    @abstractmethod
    def seat(self, bot: BotSpec) -> TimedSeat:
        """One game with it, on our clock."""

    @abstractmethod
    def stream(self, bot: BotSpec, expired: Callable[[], bool]) -> "Stream":
        """One game with it, timed elsewhere. It may take until time has `expired` to be reached."""

    def check(self) -> None:
        """Raise the reason, if the process is gone."""
        fault = self.process.fault()
        if self._stopped:
            raise Voided(SHUTTING_DOWN)
        if fault:
            raise fault

    def blame(self, fault: Faulted, *, starting: bool = False) -> None:
        """Bring its log up to date, and give it no other game if this fault may have broken it."""
        self.broken |= starting or fault.kind in _FATAL
        self.process.drain_output()

    def stop(self) -> None:
        self._stopped = True
        self.process.stop()
        self.process.release()


class ChildSeat:
    """The seat of a bot in a child process, which it borrows from the pool for one game."""

    def __init__(
        self,
        bot: BotSpec,
        take: Callable[[BotSpec], Child],
        give_back: Callable[[Child], None],
        late: Counter[str],
    ) -> None:
        """`late` counts, for each bot, the games in a row in which its `game_over` timed out."""
        self._bot, self._late = bot, late
        self._take = take
        self._give_back = give_back
        self._child: Child | None = None
        self._cpu_time = 0.0
        self.pauses_itself = True  # after each move; or else its caller sees to that

    def start(self, seating: Seating) -> None:
        child = self._take(self._bot)
        self._child, self._seat = child, child.seat(self._bot)
        self._usual_output = child.process.output
        child.process.output = seating.output or self._usual_output
        try:
            self._seat.start(seating)
            self.pause()
            self._check_memory(0.0)
        except Faulted as fault:
            child.blame(fault, starting=True)
            if fault.kind is FaultKind.MEMORY:
                raise
            raise Faulted(FaultKind.STARTUP, fault.message) from fault
        if child.cpu_counted is None:
            child.cpu_counted = child.process.cpu_time()

    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        try:
            answer = self._seat.decide(view, history, bank)
        except Faulted as fault:
            assert self._child
            self._child.blame(fault)
            raise
        if self.pauses_itself:
            self.pause()
        if answer[1] > _MEMORY_CHECK_AFTER:
            self._check_memory(answer[1])
        return answer

    def finish(self, result: Result, history: History) -> None:
        assert self._child
        if self._late[name := self._bot.name] >= _MAX_LATE_ENDS:
            self._child.broken = True  # it is still in this game, so it cannot play another
            return
        self._seat.finish(result, history)
        self._late[name] = self._late[name] + 1 if self._child.broken else 0
        self.pause()

    def pause(self) -> None:
        if self._child:
            self._child.process.pause()

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            self._seat.close()
            if child.cpu_counted is not None:
                before, child.cpu_counted = child.cpu_counted, child.process.cpu_time()
                self._cpu_time = child.cpu_counted - before
            if not child.reusable:
                child.process.stop()  # so that its last output goes to this game's log
            child.process.drain_output()
            child.process.output = self._usual_output
            self._give_back(child)

    def cpu_time(self, think_time: float) -> float:
        return self._cpu_time

    def _check_memory(self, seconds: float) -> None:
        """Look now, so that the move which broke the cap is the one that is blamed."""
        assert self._child
        self._child.process.check_memory()
        fault = self._child.process.fault()
        if fault and fault.kind is FaultKind.MEMORY:
            fault.seconds = seconds
            raise fault


class BorrowedStream:
    """A stream to a child from the pool. Closing it gives the child back, once."""

    def __init__(self, stream: "Stream", process: Process, give_back: Callable[[], None]) -> None:
        self._stream, self._process = stream, process
        self._give_back = give_back
        self._closing = threading.Lock()

    def send(self, request: "PlayRequest") -> None:
        if not self._closing.locked():  # or the child may be in another game by now
            self._stream.send(request)

    def receive(self) -> "PlayResponse | None":
        reply = self._stream.receive()
        if not self._closing.locked():
            self._process.pause()
        return reply

    def close(self) -> None:
        if self._closing.acquire(blocking=False):
            self._stream.close()
            self._give_back()
