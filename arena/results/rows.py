"""What a results file holds, as plain values, and how stored rows become them.

A file may be damaged or a stranger's, so its cells are checked as they are read.
"""

import functools
import hashlib
import itertools
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from numbers import Real
from typing import Any, Literal, NamedTuple

from arena.model.bots import Clocks, name_key
from arena.model.games import Fault, FaultKind, SeatRecord
from arena.model.leagues import League
from arena.model.receipts import Receipt
from arena.results.database import Database
from arena.results.schema import SEAT, SETUP, unpack_seats
from powergrid import Rules

Role = Literal["bot", "owner"]  # Each has a table of names: `bots` and `owners`.

GAME_COLUMNS = "games.id, deal, board, rounds, truncated, finished, games.counts, seats, clock"
ENTRANTS = """
    SELECT versions.id, bots.first_name, bots.name, bots.hidden, version, owner, owners.name,
        submitted, current, counts AND banned IS NULL, online, address, versions.details,
        arrived, bundle, private, sandboxed, baseline, failure, status, owners.details, banned,
        number, archived
    FROM versions LEFT JOIN bots ON bots.id = bot LEFT JOIN owners ON owners.id = owner
"""
ARCHIVED_FIGURES = ("elo", "low", "high", "games", "win_rate", "mean_place", "faults")

_LAST_SECOND = 2**35


def iso_time(seconds: float) -> str:
    """For JSON and files."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def written_time(seconds: float) -> str:
    """For people."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"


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
    kind: Kind = Kind.LEAGUE
    clocks: Clocks | None = None

    @property
    def served(self) -> bool:
        """A contest has no seed, and a replaced bot's games go on counting."""
        return self.kind == Kind.CONTEST

    @staticmethod
    def of(league: League, kind: Kind) -> "Settings":
        seed = None if kind == Kind.CONTEST else league.seed
        rules, clocks = league.rules, league.clocks
        return Settings(league.name, league.seats, rules, seed, league.anchor, kind, clocks)

    @staticmethod
    def from_dict(stored: dict[str, Any]) -> "Settings":
        if stored.pop("served", False):  # Older files mark a contest with this key.
            stored["kind"] = Kind.CONTEST
        limits = (stored.get("clocks") or {}).items()
        seconds = {name: math.inf if limit is None else float(limit) for name, limit in limits}
        stored["clocks"] = Clocks(**seconds) if seconds else None
        stored["rules"], stored["kind"] = Rules(**stored["rules"]), Kind(stored["kind"])
        settings = Settings(**stored)
        expect(str, settings.name, settings.anchor or "")
        expect(int, settings.seats, settings.seed or 0)
        if settings.seats < 2:
            raise ValueError(f"{settings.seats} seats")
        return settings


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
    address: str | None = None  # It is for the server alone, as is `details`.
    details: Mapping[str, Any] = field(default_factory=dict)
    arrived: int | None = None  # Unix time
    bundle: str = ""  # the digest of its newest bundle, if its files are kept
    private: bool = False  # what it says is for its owner and the organiser alone
    sandboxed: bool = False  # it has run confined, so its kept code is not to be trusted
    baseline: bool = False
    banned: bool = False  # its owner is, so it does not count
    failure: str | None = None  # why it could not be loaded
    receipt: Receipt | None = None  # of a team in a final; it is for the organiser alone
    number: int = 1  # the N of NAME@N: a bot's versions count from 1, in the order of arrival
    owner_id: int | None = None
    archived: Mapping[str, Any] | None = None  # its last figures, once it is rated no more
    # Its first name and true version, as a `BotSpec` and a `Played` have them. Never show it.
    key: tuple[str, str] = field(default=("", ""), repr=False)

    @property
    def in_table(self) -> bool:
        return self.current and self.counts

    def is_earlier(self, now: str | None) -> bool:
        """`now` is the bot's version in the league file, if that is known."""
        return not self.current if now is None else self.key[1] != now

    @property
    def is_banned(self) -> bool:
        """Whether its owner is banned here, or in the contest that it comes from."""
        return self.banned or bool(self.receipt and self.receipt.status == "banned")


@dataclass(frozen=True)
class Progress:
    """How a run is getting on. `done` counts the games of earlier runs too."""

    done: int = 0
    total: int | None = None
    rate: float | None = None  # games a second
    waiting: str = ""  # what holds the run up, such as "starting Ray"
    running: bool = True
    postponed: tuple[str, ...] = ()  # the bots whose games wait until they answer again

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

    @property
    def annulment(self) -> str:
        """Why its result does not stand, if the organiser has voided it or set it aside."""
        if self.cause == Cause.VOID:
            reason = f": {self.reason.rstrip('.')}" if self.reason else ""
            return f"This game is void{reason}. Nobody won it, and it counts for nothing."
        if self.cause == Cause.REPLAYED:
            return (
                "This game was set aside after a fault, to be played again. It counts for nothing."
            )
        return ""

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `arena games`."""
        seats = []
        for seat, owner in zip(self.seats, self.owners, strict=True):
            fault = vars(seat.fault) | {"kind": seat.fault.kind.value} if seat.fault else None
            seats.append(vars(seat) | {"fault": fault, "owner": owner})
            del seats[-1]["options"], seats[-1]["bundle"]
        return {
            **{key: getattr(self, key) for key in ("id", "deal", "board", "rounds", "truncated")},
            "finished": iso_time(self.finished),
            "counts": self.counts,
            "excluded": self.cause and {"cause": self.cause.value, "reason": self.reason},
            "clock": self.clocks and clocks_to_dict(self.clocks),
            "seats": seats,
        }


def clocks_to_dict(clocks: Clocks) -> dict[str, float | None]:
    """For JSON, which has no infinity: a limit that is off is None."""
    return {name: None if math.isinf(limit) else limit for name, limit in vars(clocks).items()}


class Named(NamedTuple):
    """A row of `bots` or of `owners`."""

    id: int
    first_name: str
    name: str
    hidden: bool


class Names:
    """The names of all bots or of all owners, which an organiser may change or hide.

    What is read from the results has today's names. A first name is only a handle for what lies
    outside the file and cannot be renamed: a league's line, a token, a log, and the keys of games.
    """

    def __init__(self, rows: Iterable[Named] = ()) -> None:
        self.by_id = {row.id: row for row in rows}
        renamed = (row for row in self.by_id.values() if row.name != row.first_name)
        self._renamed = {row.first_name: row.name for row in renamed}

    @staticmethod
    def read(database: Database, role: Role) -> "Names":
        rows = database.rows(f"SELECT id, first_name, name, hidden FROM {role}s")
        return Names(Named(id, str(first), str(now), bool(hide)) for id, first, now, hide in rows)

    def now(self, first_name: str) -> str:
        """What it is called today."""
        return self._renamed.get(first_name, first_name)

    def first(self, name: str) -> str:
        """The reverse of `now`. A name that nothing was renamed to is returned as it is."""
        key = name_key(name)
        return next((first for first, now in self._renamed.items() if name_key(now) == key), name)

    def find(self, name: str) -> Named | None:
        """The row that has this name, or had it at first."""
        key = name_key(self.first(name))
        return next((row for row in self.by_id.values() if name_key(row.first_name) == key), None)

    def hides(self, name: str) -> bool:
        """Whether this is a hidden name, or one with other spacing or punctuation."""
        hidden = (row.first_name for row in self.by_id.values() if row.hidden)
        return _letters(name) in map(_letters, hidden)


def row_id(database: Database, role: Role, first_name: str) -> int:
    """The id of a bot or an owner, whose row is made if there is none."""
    sql = f"INSERT OR IGNORE INTO {role}s (first_name, name) VALUES (?, ?)"
    database.rows(sql, [first_name, first_name])
    return database.number(f"SELECT id FROM {role}s WHERE first_name = ?", [first_name])


def matching(cells: Mapping[str, object]) -> tuple[str, list[object]]:
    """A condition in SQL, and its values, for the rows that have these cells. None matches any."""
    given = {column: value for column, value in cells.items() if value is not None}
    return " AND ".join(f"{column} = ?" for column in given) or "1", list(given.values())


def is_digest(version: str) -> bool:
    """Whether a version was worked out from a bot's code, and is not its author's label."""
    return bool(re.fullmatch("[0-9a-f]{12}", version))


def _letters(name: str) -> str:
    key = name_key(name)
    return "".join(filter(str.isalnum, key)) or key


class RowDecoder:
    """Turns rows into games, by looking up the bots and boards that their ids stand for."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        entrant: Callable[[int], Entrant],
        boards: Mapping[int, str],
    ) -> None:
        self.settings = settings
        self._database, self._boards = database, boards
        self._entrant = functools.cache(entrant)
        with database.decoding("the list of clocks"):
            self._clocks: dict[int | None, Clocks | None] = {None: None}
            for id, *limits in database.rows("SELECT id, move, bank, start FROM clocks"):
                self._clocks[id] = Clocks(*map(float, limits))

    def games(self, rows: Sequence[Any]) -> list[Game]:
        """The games in rows of `GAME_COLUMNS`."""
        faults = self._faults([row[0] for row in rows])
        return [self._game(row, faults.get(row[0], {})) for row in rows]

    def with_setups(self, game: Game, packed: bytes | None) -> tuple[SeatRecord, ...]:
        """A game's seats, with the options and bundles that `games.setups` names."""
        if packed is None:
            return game.seats
        seats = []
        for seat, (id,) in zip(game.seats, SETUP.iter_unpack(packed), strict=True):
            if id:
                sql = "SELECT options, bundle FROM setups WHERE id = ?"
                [(options, bundle)] = self._database.rows(sql, [id])
                seat = replace(seat, options=dict(json.loads(options)), bundle=_digest(bundle))
            seats.append(seat)
        return tuple(seats)

    def _game(self, row: Sequence[Any], faults: Mapping[int, Fault]) -> Game:
        id, deal, board, rounds, truncated, finished, counts, packed, clock = row
        with self._database.decoding(f"game {id}"):
            expect(int, id, deal, rounds, finished)
            version_ids = tuple(fields[0] for fields in SEAT.iter_unpack(packed))
            entrants = list(map(self._entrant, version_ids))
            names = [(bot.name, bot.version) for bot in entrants]
            seats = tuple(unpack_seats(packed, names, faults))
            if len(seats) != self.settings.seats or not 0 <= finished < _LAST_SECOND:
                raise ValueError("its seats or its date are wrong")
            cause, reason = (None, "") if counts else self._exclusion(id, entrants)
            return Game(
                id=id,
                deal=deal,
                board=self._boards[board],
                rounds=rounds,
                truncated=bool(truncated),
                seats=seats,
                owners=tuple(bot.owner for bot in entrants),
                finished=finished,
                counts=bool(counts),
                clocks=self._clocks[clock],
                cause=cause,
                reason=reason,
                version_ids=version_ids,
                owner_ids=tuple(bot.owner_id for bot in entrants),
            )

    def _exclusion(self, game: int, entrants: Sequence[Entrant]) -> tuple[Cause, str]:
        sql = "SELECT cause, reason FROM exclusions WHERE game = ? ORDER BY cause != 'void'"
        if rows := self._database.rows(sql, [game]):
            cause, reason = rows[0]
            return Cause(cause), str(reason)
        return Cause.BOARD if all(bot.counts for bot in entrants) else Cause.BOT, ""

    def _faults(self, games: list[int]) -> dict[int, dict[int, Fault]]:
        found: dict[int, dict[int, Fault]] = defaultdict(dict)
        for game, seat, kind, message, move, round, phase in self._database.rows(
            "SELECT game, seat, kind, message, move, round, phase FROM faults "
            "WHERE game IN (SELECT value FROM json_each(?))",
            [json.dumps(games)],
        ):
            with self._database.decoding(f"a fault of game {game}"):
                expect(str, message, phase)
                expect(int, move, round)
                found[game][seat] = Fault(FaultKind(kind), message, move, round, phase)
        return found


@functools.lru_cache(4096)  # A live table asks after every game, and decoding is slow.
def read_entrant(row: tuple[Any, ...]) -> Entrant:
    """The version in a row of `ENTRANTS`."""
    id, first_name, name, hidden, version, owner_id, owner, submitted, current, counts = row[:10]
    online, address, details, arrived, bundle, private, sandboxed, baseline, failure = row[10:19]
    status, owner_details, banned, number, archived = row[19:]
    expect(str, first_name, name, version, owner or "", address or "", failure or "")
    if arrived is not None and not (isinstance(arrived, int) and 0 <= arrived < _LAST_SECOND):
        raise ValueError(f"the date of version {id} is wrong")
    if (owner_id is None) != (owner is None):
        raise ValueError(f"the owner of version {id} is missing")
    key = first_name, version
    if hidden and version and not is_digest(version):  # Its author chose that label as well.
        version = hashlib.sha256(version.encode(errors="replace")).hexdigest()[:12]
    return Entrant(
        id,
        name,
        version,
        owner,
        submitted=bool(submitted),
        current=bool(current),
        counts=bool(counts),
        online=None if online is None else bool(online),
        address=address,
        details=dict(json.loads(details)),
        arrived=arrived,
        bundle=_digest(bundle),
        private=bool(private),
        sandboxed=bool(sandboxed),
        baseline=bool(baseline),
        banned=banned is not None,
        failure=failure,
        receipt=_receipt(details, status, owner_details),
        number=int(number),
        archived=None if archived is None else _figures(json.loads(archived)),
        owner_id=owner_id,
        key=key,
    )


def _figures(stored: Mapping[str, Any]) -> dict[str, Any]:
    figures = {name: stored[name] for name in ARCHIVED_FIGURES}
    expect(Real, *(value or 0 for value in figures.values()))
    return figures


def _receipt(details: str, status: str | None, of_owner: str | None) -> Receipt | None:
    stored = json.loads(details).get("receipt")
    if stored is None:
        return None
    receipt = Receipt.from_dict(stored, json.loads(of_owner or "{}").get("members", []), status)
    # A damaged attempt fails here, and not later when it is shown.
    expect(str, status or "", *map(str, (receipt.attempt, *receipt.others)))
    return receipt


def _digest(value: str) -> str:
    """A bundle's digest becomes part of a path, and anybody may have written the file."""
    if not re.fullmatch(r"[\w-]*", value):
        raise ValueError("a bundle's digest is wrong")
    return value


def expect(kind: type, *values: object) -> None:
    for value in values:
        if not isinstance(value, kind):
            raise TypeError(f"found {type(value).__name__} in place of {kind.__name__}")
