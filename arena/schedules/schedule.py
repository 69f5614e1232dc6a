"""What the loop asks of a schedule, and what a schedule comes to before any of it is played."""

import math
import secrets
import sys
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from arena.errors import ArenaError, InputError
from arena.model.bots import GameSpec
from arena.model.games import Record
from arena.model.leagues import MAX_GAMES, League
from arena.results.finals import Field
from arena.results.rows import Played

# The rules set no useful bound on a game's length, so `Plan.longest` assumes a long game
# between sensible players.
DECISIONS_PER_SEAT = 150


class Stored(NamedTuple):
    """What a results file holds when a schedule is made. Each part can be read once, lazily."""

    seed: int
    keys: Iterable[int] = ()
    games: Iterable[Played] = ()
    earlier: Iterable[Played] = ()  # the games from before the league's bots or boards last changed
    # It hides the deals of confined bots. Without results, this process has one of its own.
    secret: int = secrets.randbits(256)
    first_field: Field | None = None  # of a gauntlet that has begun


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
    """The source of a run's games. Most schedules only set `remaining` and write `games`."""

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


def check_size(league: League, games: int) -> None:
    if games > MAX_GAMES:
        wanted = league.games_per_bot
        cause = f"games_per_bot = {wanted}" if wanted else "this schedule"
        raise InputError(
            f"{cause} makes {games:,} games, and a league may have {MAX_GAMES:,}. Ask for fewer"
        )


class Spread(NamedTuple):
    """The least and the most of something that would ideally be equal."""

    least: int
    most: int

    def __str__(self) -> str:
        return f"{self.least:,}" if self.least == self.most else f"{self.least:,} to {self.most:,}"


class Balance(NamedTuple):
    """How evenly a schedule shares out its games."""

    per_bot: Spread
    per_seat: Spread  # of one bot in one seat
    per_board: Spread  # of one bot on one board
    per_pair: Spread

    @classmethod
    def even(cls, *counts: int) -> "Balance":
        return cls(*(Spread(count, count) for count in counts))


@dataclass(frozen=True)
class Plan:
    """What a league's schedule comes to, as `--dry-run` shows it."""

    league: League
    games: int  # in the whole schedule
    missing: int  # those of them that are not stored yet
    balance: Balance
    round_robins: int = 0  # 0 for a sample
    round_robin_games: int = 0  # in one whole round-robin
    baselines: int = 0  # of a gauntlet, whose `balance` is that of the other bots
    plugin: str = ""  # the name of a plugin's schedule, whose later rounds are not yet known

    @property
    def copies(self) -> Spread:
        """How many seats a bot holds in one of its games."""
        seats, bots = self.league.seats, len(self.league.bots)
        if self.baselines:
            seats, bots = seats - 1, self.baselines
        return Spread(max(1, seats // bots), math.ceil(seats / bots))

    def longest(self, workers: int = 1) -> float | None:
        """The seconds that the missing games take if every bot uses all its time, start-up aside.

        None when the clocks are off.
        """
        clocks = self.league.clocks
        game = self.league.seats * (DECISIONS_PER_SEAT * clocks.move + clocks.bank)
        return math.ceil(self.missing / workers) * game if math.isfinite(game) else None

    def to_dict(self, workers: int = 1) -> dict[str, Any]:
        spreads = {"copies": self.copies, **self.balance._asdict()}
        return {
            "games": self.games,
            "missing": self.missing,
            "bots": len(self.league.bots),
            "seats": self.league.seats,
            "round_robins": self.round_robins,
            "round_robin_games": self.round_robin_games,
            "baselines": self.baselines,
            **{key: spread._asdict() for key, spread in spreads.items()},
            "longest_seconds": self.longest(workers),
        }
