"""The seat of a bot that forfeits a game."""

from typing import NoReturn

from arena.model.faults import Faulted
from arena.model.record import FaultKind
from arena.model.specs import Broken
from arena.seats.seat import Seat


class BrokenSeat(Seat):
    """It faults at once, and no code of the bot is run."""

    def __init__(self, why: Broken) -> None:
        self._why = why

    def start(self, *_: object, **__: object) -> NoReturn:
        raise Faulted(FaultKind.TIMEOUT, str(self._why))

    decide = finish = start

    def cpu_time(self, think_time: float) -> float:
        return 0.0
