"""What a results file holds, as plain values."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from arena.model.league import League
from arena.model.record import SeatRecord
from arena.model.specs import Clocks
from arena.results.times import iso_time
from powergrid import Rules


class Kind(StrEnum):
    """What a results file is for. Each kind chooses its games in its own way."""

    LEAGUE = "league"
    DUEL = "duel"
    TUNING = "tuning"
    CONTEST = "contest"


class Cause(StrEnum):
    """Why a game does not count. Where several hold, the first is given."""

    VOID = "void"  # by the organiser
    REPLAYED = "replayed"  # after a fault
    BOT = "bot"  # one of its bots has changed or left
    BOARD = "board"  # its board has changed or left


@dataclass(frozen=True)
class Settings:
    """What a league says about itself. Games under other seats, rules or seed never mix."""

    name: str
    seats: int
    rules: Rules
    seed: int | None = None  # None: a random one, which is kept with the results
    anchor: str | None = None
    served: bool = False  # `arena serve`: no seed, and a replaced bot's games go on counting
    kind: Kind = Kind.LEAGUE  # a contest if it is `served`
    clocks: Clocks | None = None

    def __post_init__(self) -> None:
        if self.served:
            object.__setattr__(self, "kind", Kind.CONTEST)

    @staticmethod
    def of(league: League, kind: Kind) -> "Settings":
        served = kind == Kind.CONTEST
        seed = None if served else league.seed
        basics = league.name, league.seats, league.rules, seed, league.anchor
        return Settings(*basics, served, kind, league.clocks)


@dataclass(frozen=True)
class Entrant:
    """One version of one bot, under the names that it and its owner have today."""

    id: int
    name: str
    version: str = ""
    owner: str | None = None
    submitted: bool = False  # to a server, and not listed in the league file
    current: bool = True  # it has been neither replaced nor taken out
    counts: bool = True  # its games go into the ratings
    online: bool | None = None  # None where nobody keeps track
    address: str | None = None  # for the server alone: never show it
    details: Mapping[str, Any] = field(default_factory=dict)  # likewise
    arrived: int | None = None  # Unix time
    bundle: str = ""  # the digest of its newest bundle, if its files are kept
    private: bool = False  # what it says is for its owner and the organiser alone
    sandboxed: bool = False  # it has run confined, so its kept code is not to be trusted
    baseline: bool = False
    failure: str | None = None  # why it could not be loaded
    number: int = 1  # the N of NAME@N: a bot's versions count from 1, in the order of arrival
    owner_id: int | None = None
    # Its first name and true version, as a `BotSpec` and a `Played` have them. Never show it.
    key: tuple[str, str] = field(default=("", ""), repr=False)

    @property
    def in_table(self) -> bool:
        return self.current and self.counts


@dataclass(frozen=True)
class Progress:
    """How a run is getting on. `done` counts the games of earlier runs too."""

    done: int = 0
    total: int | None = None
    rate: float | None = None  # games a second
    waiting: str = ""  # what holds the run up, such as "starting Ray"
    running: bool = True

    @property
    def seconds_left(self) -> float | None:
        if not (self.running and self.rate and self.total and self.done < self.total):
            return None
        return (self.total - self.done) / self.rate


class Played(NamedTuple):
    """What a schedule needs to know of a stored game. All but the first two are by seat."""

    key: int
    board_digest: str
    bots: tuple[tuple[str, str], ...]  # first name and version
    places: tuple[int, ...]
    faulted: tuple[bool, ...]

    @property
    def faulty_bots(self) -> list[str]:
        """The name in each seat that faulted."""
        return [name for name, _ in itertools.compress(self.bots, self.faulted)]


@dataclass(frozen=True)
class Game:
    """A stored game without its seed and moves. Games and deals are numbered from 1."""

    id: int
    deal: int
    board: str
    rounds: int
    truncated: bool
    seats: tuple[SeatRecord, ...]
    owners: tuple[str | None, ...]  # by seat
    finished: int = 0  # Unix time
    counts: bool = True
    clocks: Clocks | None = None  # None if it was not stored
    cause: Cause | None = None  # why it does not count
    reason: str = ""  # the organiser's, for a void game
    # By seat: the ids of the versions, and those of their owners, which say who may see what.
    version_ids: tuple[int, ...] = field(default=(), compare=False, repr=False)
    owner_ids: tuple[int | None, ...] = field(default=(), compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `arena games`."""
        return {
            "id": self.id,
            "deal": self.deal,
            "board": self.board,
            "rounds": self.rounds,
            "truncated": self.truncated,
            "finished": iso_time(self.finished),
            "counts": self.counts,
            "excluded": self.cause and {"cause": self.cause.value, "reason": self.reason},
            "clock": self.clocks and clocks_to_dict(self.clocks),
            "seats": [_seat_to_dict(*pair) for pair in zip(self.seats, self.owners, strict=True)],
        }


def clocks_to_dict(clocks: Clocks) -> dict[str, float | None]:
    """For JSON, which has no infinity: a limit that is off is None."""
    return {name: None if math.isinf(limit) else limit for name, limit in vars(clocks).items()}


def clocks_from_dict(data: Mapping[str, float | None]) -> Clocks:
    return Clocks(
        **{name: math.inf if limit is None else float(limit) for name, limit in data.items()}
    )


def _seat_to_dict(seat: SeatRecord, owner: str | None) -> dict[str, Any]:
    fault = asdict(seat.fault) | {"kind": seat.fault.kind.value} if seat.fault else None
    data = vars(seat) | {"fault": fault, "owner": owner}
    del data["options"], data["bundle"]
    return data
