"""What a results file holds, as plain values."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from arena.model.record import SeatRecord
from powergrid import Rules


@dataclass(frozen=True)
class Settings:
    """What a league says about itself. Games under other seats, rules or seed never mix."""

    name: str
    seats: int
    rules: Rules
    seed: int | None = None  # None: a random one, which is kept with the results
    anchor: str | None = None
    served: bool = False  # `arena serve`: no seed, and a replaced bot's games go on counting


@dataclass(frozen=True)
class Entrant:
    """One version of one bot."""

    id: int
    name: str
    version: str = ""
    owner: str | None = None
    submitted: bool = False  # to a server, and not listed in the league file
    current: bool = True  # it is in the table
    counts: bool = True  # its games go into the ratings
    online: bool | None = None  # None where nobody keeps track
    address: str | None = None  # for the server alone: never show it
    details: Mapping[str, Any] = field(default_factory=dict)  # likewise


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
    bots: tuple[tuple[str, str], ...]  # name and version
    places: tuple[int, ...]
    faulted: tuple[bool, ...]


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
    counts: bool = True  # false once one of its bots, or its board, has left the league

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `arena games`."""
        return {
            "id": self.id,
            "deal": self.deal,
            "board": self.board,
            "rounds": self.rounds,
            "truncated": self.truncated,
            "finished": f"{datetime.fromtimestamp(self.finished, UTC):%Y-%m-%dT%H:%M:%SZ}",
            "counts": self.counts,
            "seats": [_seat_to_dict(*pair) for pair in zip(self.seats, self.owners, strict=True)],
        }


def _seat_to_dict(seat: SeatRecord, owner: str | None) -> dict[str, Any]:
    fault = asdict(seat.fault) | {"kind": seat.fault.kind.value} if seat.fault else None
    return vars(seat) | {"fault": fault, "owner": owner}
