"""What the referee asks of a bot wherever it runs, and a seat that two bots share."""

import contextlib
import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NoReturn, TypeVar

from arena.model.bots import Clocks, Takeover
from arena.model.games import Faulted, FaultKind, Voided
from arena.programs.driver import History, Seating
from arena.seats.stopwatch import Stopwatch, Usage
from powergrid import Move, Result, View

if TYPE_CHECKING:
    from arena.wire.streams import Stream


Decide = Callable[[View, History, float], tuple[Move, float]]
Request = TypeVar("Request")
Reply = TypeVar("Reply")

_ABSENCES = (FaultKind.TIMEOUT, FaultKind.UNREACHABLE)


class Seat(ABC):
    """One bot in one game. `start` and `decide` raise `Faulted` or, if we failed, `Voided`."""

    own_process = False  # True if the bot has a process of its own on this machine.
    confined = False  # True if the bot may run only during its own turn.
    observes = True  # After `start`, False if the seat has no use for the game's history.

    @abstractmethod
    def start(self, seating: Seating) -> None:
        """Load or reach the bot, and tell it of the game."""

    @abstractmethod
    def decide(
        self, view: View, history: History, bank: float, free: float | None = None
    ) -> tuple[Move, float]:
        """The bot's move, which may be illegal, and the seconds to charge it.

        `free` is what is left of the time for this move, if some has been used.
        """

    @abstractmethod
    def finish(self, result: Result, history: History) -> None:
        """Tell the bot how the game ended. A `Faulted` from here does not change the result."""

    def stream(self) -> "Stream | None":
        """After `start`, the stream to a bot that speaks gRPC, for a relay to ask it directly."""
        return None

    def pause(self) -> None:  # noqa: B027
        """Keep a confined bot from running until it is asked again."""

    def interrupt(self) -> None:  # noqa: B027
        """Stop a bot that has a process of its own, which ends the wait for it. Any thread may."""

    def close(self) -> None:  # noqa: B027
        """Release the bot, and stop it if it is hung. A second call does nothing."""

    def cpu_time(self, think_time: float) -> float | None:
        """After `close`, the CPU seconds that the bot used. None if that is unknown."""
        return None


class Turns:
    """The turns of one game's seats. Bots are asked inside its `with`, whose end pauses the last.

    A confined bot is paused only when another is about to be asked: a third of all decisions follow
    one by the same bot, and a pause costs a quarter of a quick one. Where many games share `cores`,
    a bot in a process of its own waits for one before its clock starts.
    """

    def __init__(self, seats: Iterable[Seat], cores: threading.Semaphore | None) -> None:
        self._any_confined = any(seat.confined for seat in seats)
        self._cores = cores
        self._running: Seat | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        self._pass_to(None)

    def decider(self, seat: Seat) -> Decide:
        """What to call for this seat's moves. Most games need nothing around `decide`."""
        if self._any_confined or (self._cores and seat.own_process):
            return functools.partial(self._decide, seat)
        return seat.decide

    def _decide(self, seat: Seat, view: View, history: History, bank: float) -> tuple[Move, float]:
        if seat is not self._running:
            self._pass_to(seat)
        if self._cores and seat.own_process:
            with self._cores:
                return seat.decide(view, history, bank)
        return seat.decide(view, history, bank)

    def _pass_to(self, seat: Seat | None) -> None:
        if self._running:
            self._running.pause()
        self._running = seat


class Timer:
    """The clock of one game's waits for a bot outside this process, which makes lateness a fault.

    Another thread calls `alarm` to end a wait that has run out of time. `usage` reads a local
    bot's use of the machine.
    """

    def __init__(
        self, clocks: Clocks, alarm: Callable[[], None], usage: Callable[[], Usage] | None
    ) -> None:
        self._clocks = clocks
        self._alarm: Callable[[], None] | None = alarm
        self.watch = Stopwatch(self._ring, usage)

    def wait_until_ready(
        self, ask: Callable[[Request], Reply | None], request: Request, hint: str = ""
    ) -> Reply:
        """What `ask` gives within the start-up time. `hint` is a likely cause of silence."""
        limit = self._clocks.start
        try:
            return self.wait(ask, request, limit)[0]
        except Faulted as fault:
            if fault.kind in (FaultKind.UNREACHABLE, FaultKind.MEMORY):
                raise
            message = fault.message
            if fault.kind is FaultKind.TIMEOUT:
                message = f"it was not ready within the start-up time of {limit:g} s. {hint}"
            raise Faulted(FaultKind.STARTUP, message.removesuffix(". ")) from fault

    def wait(
        self, ask: Callable[[Request], Reply | None], request: Request, limit: float
    ) -> tuple[Reply, float]:
        """What `ask` gives within `limit`, and the seconds to charge. None from it is a timeout."""
        watch = self.watch
        watch.start(limit)
        try:
            reply = ask(request)
        except Faulted as fault:
            self._blame(fault, watch.stop())
        except BaseException:
            watch.stop()
            raise
        seconds = watch.stop()
        if reply is None or seconds > limit:
            free = self._clocks.move
            bank = round(limit - free, 3)
            late = f"no answer within {free:g} s and the {bank:g} s left in its bank"
            self._blame(Faulted(FaultKind.TIMEOUT, late), seconds)
        return reply, seconds

    def close(self) -> None:
        self._alarm = None  # A late alarm must not reach a child that is in another game by then.
        self.watch.close()

    def _ring(self) -> None:
        if alarm := self._alarm:
            alarm()

    def _blame(self, fault: Faulted, seconds: float) -> NoReturn:
        if fault.kind in _ABSENCES and self.watch.paused:
            raise Voided("this machine or process was paused during the game") from fault
        fault.seconds = seconds
        raise fault


class TakeoverSeat(Seat):
    """Both bots hear of every move and share one clock. A fault's message says whose it is."""

    def __init__(self, takeover: Takeover, own: Seat, other: Seat) -> None:
        self._phases = takeover.phases
        self._own, self._other = (takeover.bot.name, own), (takeover.other.name, other)
        self.own_process = own.own_process or other.own_process
        self.confined = own.confined or other.confined
        self._running: Seat | None = None

    def start(self, seating: Seating) -> None:
        for name, seat in (self._own, self._other):
            try:
                seat.start(seating)
            except Faulted as fault:
                raise _naming(name, fault) from fault.__cause__

    def decide(
        self, view: View, history: History, bank: float, free: float | None = None
    ) -> tuple[Move, float]:
        name, seat = self._other if view.phase in self._phases else self._own
        if seat is not self._running:
            self.pause()
            self._running = seat
        try:
            return seat.decide(view, history, bank, free)
        except Faulted as fault:
            raise _naming(name, fault) from fault.__cause__

    def finish(self, result: Result, history: History) -> None:
        for _, seat in (self._own, self._other):
            with contextlib.suppress(Faulted):  # too late to matter, and the other must still hear
                seat.finish(result, history)

    def pause(self) -> None:
        if self._running:
            self._running.pause()
        self._running = None

    def close(self) -> None:
        with contextlib.closing(self._other[1]):
            self._own[1].close()

    def cpu_time(self, think_time: float) -> float | None:
        """Unknown, since the referee does not time the two bots apart."""
        return None


def _naming(name: str, fault: Faulted) -> Faulted:
    return Faulted(fault.kind, f"{name}: {fault.message}", fault.seconds)
