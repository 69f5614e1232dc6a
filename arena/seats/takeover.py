"""A seat that two bots share: one plays some phases, and the other plays the rest."""

import contextlib

from arena.driver import History, Seating
from arena.model.faults import Faulted
from arena.model.specs import Takeover
from arena.seats.seat import Seat
from powergrid import Move, Result, View


class TakeoverSeat:
    """Both bots hear of every move and share one clock. A fault's message says whose it is."""

    def __init__(self, takeover: Takeover, own: Seat, other: Seat) -> None:
        self._phases = takeover.phases
        self._own, self._other = (takeover.bot.name, own), (takeover.other.name, other)

    def start(self, seating: Seating) -> None:
        for name, seat in (self._own, self._other):
            try:
                seat.start(seating)
            except Faulted as fault:
                raise _naming(name, fault) from fault.__cause__

    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        name, seat = self._other if view.phase in self._phases else self._own
        try:
            return seat.decide(view, history, bank)
        except Faulted as fault:
            raise _naming(name, fault) from fault.__cause__

    def finish(self, result: Result, history: History) -> None:
        for _, seat in (self._own, self._other):
            with contextlib.suppress(Faulted):  # too late to matter, and the other must still hear
                seat.finish(result, history)

    def close(self) -> None:
        with contextlib.closing(self._other[1]):
            self._own[1].close()

    def cpu_time(self, think_time: float) -> float | None:
        """Unknown, since the referee does not time the two bots apart."""
        return None


def _naming(name: str, fault: Faulted) -> Faulted:
    return Faulted(fault.kind, f"{name}: {fault.message}", fault.seconds)
