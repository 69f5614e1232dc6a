"""What the tournament loop asks of an executor, and what an executor may ask of the loop."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Protocol, TypeVar

from arena.executors.report import Report
from arena.executors.resources import Resources
from arena.executors.trial import play_alone
from arena.model.league import League
from arena.model.record import Fault
from arena.model.specs import GameSpec

REPORT_EVERY = 0.2  # seconds; a call through Ray costs about as much CPU as one fast game

T = TypeVar("T")
Fits = Callable[[Resources], bool]


class Games(Protocol):
    """The games that are waiting to be played."""

    closed: bool  # no more games may begin
    under_way: dict[int, GameSpec]

    @property
    def remaining(self) -> int: ...

    @property
    def drawing(self) -> bool:
        """Whether another `take` may find games without waiting for anything."""

    def take(
        self, most: int, held: Collection[int] = (), fits: Fits = ..., warm: Sequence[str] = ()
    ) -> list[GameSpec]:
        """Games for a worker that already has those in `held`, and can play those that fit.

        With the `warm` of its last report, games of those bots come first.
        """


class Executor(ABC):
    """Plays games. Every game that it takes comes back in one report."""

    @abstractmethod
    def load(self, league: League) -> dict[str, Fault]:
        """Load every bot where it will play, and return the faults of those that failed."""

    def start(self, league: League, games: int) -> None:  # noqa: B027
        """Get ready for about this many games. `load` has been called."""

    @abstractmethod
    def play(self, games: Games, wait: float = REPORT_EVERY) -> list[Report]:
        """Take as many games as there is room for, and wait up to `wait` seconds for news."""

    @abstractmethod
    def abort(self) -> None:
        """Make a call that is waiting for a bot return soon. Any thread may call this."""

    def trial(self, league: League, game: GameSpec, stop: threading.Event) -> Report:
        """Play an upload's trial game on a machine that plays games. See `play_alone`.

        Any thread may call this, and `call`, once the executor has started.
        """
        return play_alone(league, game, stop)

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Run a function of ours on a machine that plays games."""
        return function(*arguments)

    def close(self) -> None:
        """Stop every worker and every bot."""
        self.abort()

    @property
    def waiting(self) -> str:
        """Why no game can be played now, if that is so."""
        return ""
