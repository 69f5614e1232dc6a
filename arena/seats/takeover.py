"""A seat that two bots share: one plays some phases, and the other plays the rest."""

import contextlib

from arena.driver import History, Seating
from arena.model.faults import Faulted
from arena.model.specs import Takeover
from arena.seats.seat import Seat
from powergrid import Move, Result, View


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
