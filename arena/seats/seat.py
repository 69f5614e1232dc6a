"""What the referee asks of a bot wherever it runs, whose turn it is, and a seat for two bots."""

import contextlib
import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from arena.model.bots import Takeover
from arena.model.games import Faulted
from arena.programs.driver import History, Seating
from powergrid import Move, Result, View

if TYPE_CHECKING:
    from arena.wire.streams import Stream


Decide = Callable[[View, History, float], tuple[Move, float]]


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

    def fits_one_core(self, deal: int) -> bool:
        """Before `start`, whether the bot is known to be content with the referee's core."""
        return False

    def keep_to(self, core: int) -> None:  # noqa: B027
        """Before `start`, have a bot that fits one core play this game on that one."""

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


@contextlib.contextmanager
def on_one_core(seats: Sequence[Seat], deal: int) -> Iterator[None]:
    """Keep this thread and a game's processes on one core, if every bot is content with that."""
    if not (any(s.own_process for s in seats) and all(s.fits_one_core(deal) for s in seats)):
        yield
        return
    from arena.seats.cores import one_core  # Built-in bots can do without it.

    with one_core() as core:
        if core is not None:
            for seat in seats:
                seat.keep_to(core)
        yield


class Turns:
    """The turns of one game's seats. Bots are asked inside its `with`, whose end pauses the last.

    A confined bot is paused only when another is about to be asked: a third of all decisions follow
    one by the same bot, and a pause costs a fifth of a quick one. Where many games share `cores`,
    a bot in a process of its own waits for one before its clock starts.
    """

    def __init__(self, seats: Iterable[Seat], cores: threading.Semaphore | None) -> None:
        self._any_confined = any(seat.confined for seat in seats)
        self._cores = cores
        self._running: Seat | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        if self._running:
            self._running.pause()
        self._running = None

    def decider(self, seat: Seat) -> Decide:
        """What to call for this seat's moves. Most games need nothing around `decide`."""
        if self._any_confined or (self._cores and seat.own_process):
            return functools.partial(self._decide, seat)
        return seat.decide

    def _decide(self, seat: Seat, view: View, history: History, bank: float) -> tuple[Move, float]:
        if seat is not (running := self._running):
            if running:
                running.pause()
            self._running = seat
        if self._cores and seat.own_process:
            with self._cores:
                return seat.decide(view, history, bank)
        return seat.decide(view, history, bank)


class TakeoverSeat(Seat):
    """A seat that two bots share. Both hear of every move, and a fault says whose it is.

    They have one clock, and the referee does not time them apart, so their CPU time is unknown.
    """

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
            with contextlib.suppress(Faulted):  # It is too late to matter, and the other must hear.
                seat.finish(result, history)

    def pause(self) -> None:
        if self._running:
            self._running.pause()
        self._running = None

    def close(self) -> None:
        with contextlib.closing(self._other[1]):
            self._own[1].close()


def _naming(name: str, fault: Faulted) -> Faulted:
    return Faulted(fault.kind, f"{name}: {fault.message}", fault.seconds)
