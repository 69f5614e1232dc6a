"""What the referee asks of a bot, wherever it runs."""

from typing import Protocol

from arena.driver import History, Seating
from powergrid import Move, Result, View


class Seat(Protocol):
    """One bot in one game. `start` and `decide` raise `Faulted` or, if we failed, `Voided`."""

    def start(self, seating: Seating) -> None:
        """Load or reach the bot, and tell it of the game."""

    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        """The bot's move, which may be illegal, and the seconds to charge it."""

    def finish(self, result: Result, history: History) -> None:
        """Tell the bot how the game ended. A `Faulted` from here does not change the result."""

    def close(self) -> None:
        """Release the bot, and stop it if it is hung. A second call does nothing."""

    def cpu_time(self, think_time: float) -> float | None:
        """After `close`, the CPU seconds that the bot used. None if that is unknown."""
