"""The clock of every bot that plays outside the referee's process, whatever carries its moves."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NoReturn, TypeVar

from arena.driver import History, Seating
from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.seats.stopwatch import Stopwatch
from powergrid import Move, Result, View

_ABSENCES = (FaultKind.TIMEOUT, FaultKind.UNREACHABLE)

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class TimedSeat(ABC):
    """A seat whose every wait has a deadline.

    `queued` gives all the seconds that a local bot has spent waiting for a core.
    """

    def __init__(self, queued: Callable[[], float] = float) -> None:
        self._queued = queued
        self._watch: Stopwatch | None = None

    def start(self, seating: Seating) -> None:
        self._seating = seating
        self._watch = Stopwatch(self._alarm, self._queued)
        limit = seating.clocks.start
        try:
            self._timed(self._get_ready, seating, limit)
        except Faulted as fault:
            if fault.kind in (FaultKind.UNREACHABLE, FaultKind.MEMORY):
                raise
            timed_out = fault.kind is FaultKind.TIMEOUT
            message = self._not_ready(limit) if timed_out else fault.message
            raise Faulted(FaultKind.STARTUP, message) from fault

    @abstractmethod
    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]: ...

    @abstractmethod
    def finish(self, result: Result, history: History) -> None: ...

    def close(self) -> None:
        if self._watch:
            self._watch.close()

    def cpu_time(self, think_time: float) -> float | None:
        return None

    @abstractmethod
    def _get_ready(self, seating: Seating) -> object | None:
        """Tell the bot of the game and wait for its answer. None if the alarm went off."""

    @abstractmethod
    def _alarm(self) -> None:
        """End the wait that is under way. Another thread calls this."""

    def _not_ready(self, limit: float) -> str:
        return f"it was not ready within the start-up time of {limit:g} s"

    def _timed(
        self, ask: Callable[[Request], Reply | None], request: Request, limit: float
    ) -> tuple[Reply, float]:
        """What `ask` gives within `limit`, and the seconds to charge. None from it is a timeout."""
        watch = self._watch
        assert watch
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
            free = self._seating.clocks.move
            bank = round(limit - free, 3)
            late = f"no answer within {free:g} s and the {bank:g} s left in its bank"
            self._blame(Faulted(FaultKind.TIMEOUT, late), seconds)
        return reply, seconds

    def _blame(self, fault: Faulted, seconds: float) -> NoReturn:
        assert self._watch
        if fault.kind in _ABSENCES and self._watch.paused:
            raise Voided("this machine or process was paused during the game") from fault
        fault.seconds = seconds
        raise fault
