"""What the tournament loop asks of a schedule."""

import secrets
import sys
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from arena.errors import ArenaError
from arena.model.record import Record
from arena.model.specs import GameSpec
from arena.results.values import Played


class Stored(NamedTuple):
    """What a results file holds when a schedule is made. Each part can be read once, lazily."""

    seed: int
    keys: Iterable[int] = ()
    games: Iterable[Played] = ()
    earlier: Iterable[Played] = ()  # the games from before the league's bots or boards last changed
    # It hides the deals of confined bots. Without results, this process has one of its own.
    secret: int = secrets.randbits(256)


def to_played(record: Record) -> Played:
    """A game that has just ended, as a results file will give it back."""
    seats = record.seats
    return Played(
        record.key,
        record.board.digest,
        tuple([(seat.bot, seat.version) for seat in seats]),
        tuple([seat.place for seat in seats]),
        tuple([seat.fault is not None for seat in seats]),
    )


class Schedule(ABC):
    """Says which game comes next. Most schedules only set `remaining` and write `games`."""

    done = 0  # games that are stored
    remaining = 0  # games still to be stored, at most. The loop ends when there are none
    endless = False  # if true, only a signal ends the loop
    absent: Container[str] = ()  # set by the loop, which postpones the games of these bots
    queued = 0  # set by the loop: the games that it has drawn, and that no worker has taken yet

    @abstractmethod
    def games(self) -> Iterator[GameSpec | None]:
        """The games to play, in order. Yield None to wait for results.

        The loop calls it again when an absent bot is back, and skips the games that are stored.
        """

    def observe(self, games: Sequence[Played]) -> None:
        """These games are stored, by this run or an earlier one. They come in no fixed order."""
        self.done += len(games)
        self.remaining -= len(games)

    def again(self, game: GameSpec) -> GameSpec | None:
        """What to play, under the same key, in place of a game that was void or postponed."""
        return game

    def postpone(self, game: GameSpec) -> None:  # noqa: B027
        """This game will not be played for now, because one of its bots is absent."""

    def give_up(self, game: GameSpec, reason: str) -> None:
        """This game has been void too often. Unless a schedule can do without it, the run ends."""
        raise ArenaError(reason)

    @property
    def most_games(self) -> int:
        """How many games it may come to. No more workers than that are started."""
        return sys.maxsize if self.endless else self.done + self.remaining

    @property
    def ahead(self) -> int:
        """How many games the workers should share among them now. Fewer, if it needs results."""
        return self.remaining

    @property
    def waiting(self) -> str:
        """Why it has no game to give, if that is worth telling the user."""
        return ""
