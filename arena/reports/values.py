"""The standings of a league, as the terminal, the web page, gRPC and exports show."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, NamedTuple

from arena.results.times import iso_time
from arena.results.values import Entrant, Game, Progress

LATEST_GAMES = 5  # how many a live display shows


@dataclass(frozen=True)
class Split:
    """A bot's results on one board, or from one place in the starting order."""

    games: int
    win_rate: float
    mean_place: float


@dataclass(frozen=True)
class Times:
    """A bot's use of time, in seconds. A figure is None when nothing was measured."""

    decisions: int = 0
    mean_think: float | None = None  # for a decision
    longest_think: float | None = None
    think_per_game: float | None = None  # for one seat
    cpu_per_game: float | None = None


@dataclass(frozen=True)
class Row:
    """One bot. `low` and `high` bound the 95% interval, and a figure not yet known is None."""

    name: str
    elo: float | None = None
    low: float | None = None
    high: float | None = None
    games: int = 0
    win_rate: float | None = None
    mean_place: float | None = None
    faults: int = 0
    version: str = ""
    owner: str | None = None
    online: bool | None = None  # None where nobody keeps track
    provisional: bool = False
    # One-sided results say only that the rating is above `low`, or below `high`.
    bound: Literal["lower", "upper"] | None = None
    group: int | None = None  # from 1. Bots of different groups cannot be compared
    close_to_next: bool = False  # it cannot yet be told apart from the next row
    by_board: Mapping[str, Split] = field(default_factory=dict)
    by_start: Mapping[int, Split] = field(default_factory=dict)
    times: Times = Times()
    status: Literal["rated", "failed"] = "rated"
    reason: str | None = None  # why it could not be loaded


# Those that hold a single value.
ROW_FIELDS = [f.name for f in fields(Row) if f.name not in ("by_board", "by_start", "times")]


@dataclass(frozen=True)
class Matchup:
    """One bot against another. `gap` is in Elo, from all games, with its 95% interval."""

    bot: str
    other: str
    meetings: int  # pairs of seats, so copies meet more than once in a game
    score: float | None = None  # the share in which `bot` finished above; a tie is a half
    gap: float | None = None  # None, like what follows, when they cannot be compared
    low: float | None = None
    high: float | None = None
    stronger: float | None = None  # the chance that `bot` is the stronger


@dataclass(frozen=True)
class Moment:
    """The Elo of each current bot, by name, when `games` games had been played."""

    games: int
    elo: Mapping[str, float]


@dataclass(frozen=True)
class Standings:
    """`bots` is best first, group by group, then those with no rating, then failed ones."""

    games: int = 0
    bots: tuple[Row, ...] = ()
    name: str = ""
    anchor: str | None = None
    retired: tuple[Row, ...] = ()  # out of the table, though their games count
    copies: bool = False  # some bot has held several seats of one game

    @property
    def groups(self) -> int:
        return len({row.group for row in self.bots} - {None})

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `arena standings`."""
        data: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        return data


@dataclass(frozen=True)
class Version:
    """One version of a bot, with its row if it has been rated."""

    bot: Entrant
    row: Row | None

    def to_dict(self) -> dict[str, Any]:
        figures = ("elo", "low", "high", "games")
        return {
            "number": self.bot.number,
            "version": self.bot.version,
            "arrived": self.bot.arrived and iso_time(self.bot.arrived),
            "current": self.bot.in_table,
            **{name: getattr(self.row, name, None) for name in figures},
        }


class Snapshot(NamedTuple):
    """What a live display shows. Only the web page has `history` and `grid`."""

    standings: Standings
    progress: Progress
    games: Sequence[Game]  # the latest, newest first
    history: Sequence[Moment] = ()
    grid: Sequence[Sequence[Matchup]] = ()  # each of the best bots against the others of them
