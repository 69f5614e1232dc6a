"""The class that every Python bot extends, and what it is given for a game."""

import itertools
import math
from collections.abc import Callable
from contextvars import ContextVar
from random import Random
from time import perf_counter
from typing import Generic, TypeVar

from powergrid import Move, Result, View

_T = TypeVar("_T")


class Clock:
    """The seconds that a bot has left. They run down while it decides."""

    __slots__ = ("_bank", "_move", "_started")

    def __init__(self, move: float = math.inf, bank: float = math.inf) -> None:
        self._move = move
        self._bank = bank
        self._started: float | None = None

    @property
    def move(self) -> float:
        """What is left of this decision's free time. Infinite when there is no limit."""
        return max(0.0, self._move - self._elapsed())

    @property
    def bank(self) -> float:
        """What is left of this game's reserve, which pays for time beyond `move`."""
        return max(0.0, self._bank - max(0.0, self._elapsed() - self._move))

    def __repr__(self) -> str:
        return f"Clock(move={self.move:g}, bank={self.bank:g})"

    def _elapsed(self) -> float:
        return 0.0 if self._started is None else perf_counter() - self._started


# Set for whatever code runs on behalf of a seat, so they reach any bot that its bot makes.
seat_rng: ContextVar[Random] = ContextVar("seat_rng")
seat_clock: ContextVar[Clock] = ContextVar("seat_clock")
seat_note: ContextVar[Callable[[str], None]] = ContextVar("seat_note")
_spare_seeds = itertools.count()


class _Given(Generic[_T]):
    """An attribute that is the current seat's, or a spare of the bot's own outside a game.

    It is looked up on use because there is no earlier moment: `__init__` need not call ours, and
    compiled subclasses skip `__new__`. A bot may assign its own value over it.
    """

    def __init__(self, current: ContextVar[_T], make_spare: Callable[[], _T]) -> None:
        self._current = current
        self._make_spare = make_spare

    def __get__(self, bot: "Bot | None", owner: type) -> "_T | _Given[_T]":
        if bot is None:
            return self
        value = self._current.get(None)
        if value is not None:
            return value
        name = f"_spare_{self._current.name}"
        if not hasattr(bot, name):
            setattr(bot, name, self._make_spare())
        spare: _T = getattr(bot, name)
        return spare


class Bot:
    """A player. Subclass it and write `act`.

    Each game gets a new instance, made with the league's `options` as keyword arguments.

    `self.rng` is a seeded `random.Random`: draw from it alone and your games can be repeated.
    `self.clock.move` and `self.clock.bank` are the seconds left. Both work anywhere, with or
    without `super().__init__()`. A bot that another bot makes or calls shares the caller's.
    """

    rng: Random = _Given(seat_rng, lambda: Random(next(_spare_seeds)))  # type: ignore[assignment]
    clock: Clock = _Given(seat_clock, Clock)  # type: ignore[assignment]

    def act(self, view: View) -> Move:
        """Choose a move: one of `view.legal_moves()`, or a higher bid that you can pay.

        It is not called when there is no choice.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method act(self, view)")

    def note(self, text: str) -> None:
        """Attach your reasoning to the move that you are choosing. Replays show it.

        A move's notes are joined into one line, of which 500 characters are kept. Outside `act`
        and `observe`, or on another thread, this does nothing.
        """
        if keep := seat_note.get(None):
            keep(str(text))

    def load(self) -> None:
        """Do slow preparation, such as reading weights, on the start-up allowance.

        It runs once a process, on an instance of its own. The attributes that it sets on `self`
        are handed to every game's instance. A `classmethod` works too, and precedes `__init__`.
        """

    def observe(self, seat: int, move: Move) -> None:
        """Hear of a move. All come in order, your own too, before your next `act`, on its clock."""

    def game_over(self, result: Result) -> None:
        """Hear how the game ended."""
