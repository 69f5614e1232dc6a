"""Pausing a sandboxed bot only when another is about to be asked.

A third of all decisions follow one by the same bot, and a pause costs a quarter of a quick one.
"""

from collections.abc import Sequence

from arena.driver import History, Seating
from arena.seats.child import ChildSeat
from arena.seats.seat import Seat
from powergrid import Move, Result, View


def taking_turns(seats: Sequence[Seat]) -> list[Seat]:
    """These seats, which must be all of one game's."""
    running: list[ChildSeat] = []
    return [_Turn(seat, running) for seat in seats]


class _Turn:
    """A seat that first pauses the bot that is `running`, if that is another."""

    def __init__(self, seat: Seat, running: list[ChildSeat]) -> None:
        self._seat, self._running = seat, running
        self._own = [seat] if isinstance(seat, ChildSeat) else []
        for child in self._own:
            child.pauses_itself = False

    def start(self, seating: Seating) -> None:
        self._seat.start(seating)

    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        self._take_turn()
        return self._seat.decide(view, history, bank)

    def finish(self, result: Result, history: History) -> None:
        self._take_turn()
        self._seat.finish(result, history)

    def close(self) -> None:
        self._seat.close()

    def cpu_time(self, think_time: float) -> float | None:
        return self._seat.cpu_time(think_time)

    def _take_turn(self) -> None:
        if self._running != self._own:
            for child in self._running:
                child.pause()
            self._running[:] = self._own
