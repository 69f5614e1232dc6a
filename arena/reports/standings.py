"""A league's standings, as the terminal, the page, gRPC and exports give them."""

import csv
import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TextIO

from arena.model.receipts import NO_BOT
from arena.results.rows import Entrant, Game, Progress, iso_time

if TYPE_CHECKING:
    from arena.reports.marks import MarkSheet

LATEST_GAMES = 5  # how many a live display shows

Rows = Iterator[Sequence[object]]  # the header first

# A spreadsheet set to semicolons starts a new cell at each one, whatever the quotes say.
_FORMULA = r"""'*[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20]"""
_DANGER = re.compile(rf"(^|;)(?={_FORMULA})")
_DEFUSED = re.compile(rf"(^|;)'(?={_FORMULA})")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")

_GAME = ("deal", "board", "rounds", "truncated", "finished", "counts")
_SEAT = ("bot", "version", "owner", "place", "powered", "money", "start")
_STATUS = ("status", "reason")
_SEAT_TIMES = ("decisions", "think_time", "longest_think", "cpu_time")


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
    status: Literal["rated", "unfinished", "failed"] = "rated"
    reason: str | None = None  # why it is not rated

    @property
    def shown_as_provisional(self) -> bool:
        """A rating that is only a bound has a mark of its own."""
        return self.provisional and not self.bound

    @property
    def shown_status(self) -> str:
        """For people. A team that has no bot has not failed, though JSON and CSV say so."""
        cause = (self.reason or "").partition(":")[0]
        return "no bot" if cause in NO_BOT else self.status


# These fields hold a single value each.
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
    """The current bots, by name, when `games` games had been played.

    The Elo is on today's scale. A bot of which only a bound was known is left out.
    """

    games: int
    elo: Mapping[str, float]
    played: Mapping[str, int]  # each bot's own games


@dataclass(frozen=True)
class Standings:
    """`bots` is best first, group by group, then those with no rating, then the rest."""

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
        return dict(json.loads(json.dumps(asdict(self))))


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
    """What a live display shows. Only the web page has `history`, `grid` and `marks`."""

    standings: Standings
    progress: Progress
    games: Sequence[Game]  # the latest, newest first
    history: Sequence[Moment] = ()
    grid: Sequence[Sequence[Matchup]] = ()  # each of the best bots against the others of them
    marks: "MarkSheet | None" = None  # if the league has a baseline


def write_csv(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(_cell, row) for row in rows)


@functools.lru_cache(4096)
def defuse(text: str) -> str:
    """Spell out control characters, and put an apostrophe before what could run as a formula."""
    return _DANGER.sub(r"\1'", _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text))


def restore(text: str) -> str:
    """Take away the apostrophes that `defuse` added."""
    return _DEFUSED.sub(r"\1", text)


def game_rows(games: Iterable[Game]) -> Rows:
    """A row for each seat."""
    yield "game", *_GAME, "seat", *_SEAT, *_SEAT_TIMES, "fault", "fault_message"
    for game in games:
        data = game.to_dict()
        shared = _pick(data, _GAME)
        for number, seat in enumerate(data["seats"]):
            fault = _pick(seat["fault"], ("kind", "message")) if seat["fault"] else [None, None]
            yield game.id, *shared, number, *_pick(seat, _SEAT + _SEAT_TIMES), *fault


def standings_rows(rows: Iterable[Row]) -> Rows:
    figures = [name for name in ROW_FIELDS if name not in _STATUS]
    columns = *figures, *_names(Times), *_STATUS  # The status comes last, as the manual says.
    yield columns
    yield from (_pick(vars(row) | vars(row.times), columns) for row in rows)


def split_rows(label: str, splits: Mapping[str, Mapping[Any, Split]]) -> Rows:
    """`splits` is by bot, and then by what `label` names."""
    yield "bot", label, *_names(Split)
    for bot, by_label in splits.items():
        yield from ((bot, key, *vars(split).values()) for key, split in by_label.items())


def matchup_rows(matchups: Iterable[Matchup]) -> Rows:
    yield _names(Matchup)
    yield from (list(vars(matchup).values()) for matchup in matchups)


def _names(kind: type) -> list[str]:
    return [field.name for field in fields(kind)]


def _pick(data: Mapping[str, Any], keys: Sequence[str]) -> list[Any]:
    return [data[key] for key in keys]


def _cell(value: object) -> object:
    if isinstance(value, str):
        return defuse(value)
    return str(value).lower() if isinstance(value, bool) else value
