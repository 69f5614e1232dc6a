"""From stored rows to values. A file may be damaged or a stranger's, so cells are checked."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from arena.model.record import Fault, FaultKind, SeatRecord
from arena.model.specs import Clocks
from arena.results.database import Database
from arena.results.names import hidden_version
from arena.results.schema import SEAT, SETUP, unpack_seats
from arena.results.values import Cause, Entrant, Game, Settings

GAME_COLUMNS = "games.id, deal, board, rounds, truncated, finished, games.counts, seats, clock"
ENTRANTS = """
    SELECT versions.id, bots.first_name, bots.name, bots.hidden, version, owner, owners.name,
        submitted, current, counts, online, address, versions.details, arrived, bundle, private,
        sandboxed, baseline, failure
    FROM versions LEFT JOIN bots ON bots.id = bot LEFT JOIN owners ON owners.id = owner
    ORDER BY versions.id
"""

_LAST_SECOND = 2**35


class RowDecoder:
    """Turns rows into games, by looking up the bots and boards that their ids stand for."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        entrants: Sequence[Entrant],
        boards: Mapping[int, str],
    ) -> None:
        self.settings = settings
        self._database, self._boards = database, boards
        self._bots = {bot.id: (bot.name, bot.version) for bot in entrants}
        self._entrants = {bot.id: bot for bot in entrants}
        with database.decoding("the list of clocks"):
            self._clocks: dict[int | None, Clocks | None] = {None: None}
            for id, *limits in database.rows("SELECT id, move, bank, start FROM clocks"):
                self._clocks[id] = Clocks(*map(float, limits))

    def games(self, rows: Sequence[Any]) -> list[Game]:
        """The games in rows of `GAME_COLUMNS`."""
        faults = self._faults([row[0] for row in rows])
        games = []
        for id, deal, board, rounds, truncated, finished, counts, packed, clock in rows:
            with self._database.decoding(f"game {id}"):
                expect(int, id, deal, rounds, finished)
                seats = tuple(unpack_seats(packed, self._bots, faults.get(id, {})))
                if len(seats) != self.settings.seats or not 0 <= finished < _LAST_SECOND:
                    raise ValueError("its seats or its date are wrong")
                version_ids = tuple(fields[0] for fields in SEAT.iter_unpack(packed))
                entrants = [self._entrants[id] for id in version_ids]
                cause, reason = (None, "") if counts else self._exclusion(id, entrants)
                game = Game(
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
                games.append(game)
        return games

    def with_setups(
        self, seats: tuple[SeatRecord, ...], packed: bytes | None
    ) -> tuple[SeatRecord, ...]:
        """Seats with the options and bundles that `games.setups` names."""
        if packed is None:
            return seats
        pairs = zip(seats, SETUP.iter_unpack(packed), strict=True)
        return tuple(self._with_setup(seat, id) if id else seat for seat, (id,) in pairs)

    def _with_setup(self, seat: SeatRecord, id: int) -> SeatRecord:
        sql = "SELECT options, bundle FROM setups WHERE id = ?"
        [(options, bundle)] = self._database.rows(sql, [id])
        return replace(seat, options=dict(json.loads(options)), bundle=_digest(bundle))

    def _exclusion(self, game: int, entrants: Sequence[Entrant]) -> tuple[Cause, str]:
        sql = "SELECT cause, reason FROM exclusions WHERE game = ? ORDER BY cause != 'void'"
        for cause, reason in self._database.rows(sql, [game]):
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


def read_entrant(number: int, row: Sequence[Any]) -> Entrant:
    """The version in row `number` of `ENTRANTS`, counted from 1."""
    id, first_name, name, hidden, version, owner_id, owner, submitted, current, counts = row[:10]
    online, address, details, arrived, bundle, private, sandboxed, baseline, failure = row[10:]
    expect(str, first_name, name, version, owner or "", address or "", failure or "")
    if arrived is not None and not (isinstance(arrived, int) and 0 <= arrived < _LAST_SECOND):
        raise ValueError(f"the date of version {id} is wrong")
    if (owner_id is None) != (owner is None):
        raise ValueError(f"the owner of version {id} is missing")
    if id != number:
        raise ValueError(f"version {number} is missing")
    return Entrant(
        id,
        name,
        hidden_version(version) if hidden else version,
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
        failure=failure,
        owner_id=owner_id,
        key=(first_name, version),
    )


def _digest(value: str) -> str:
    """A bundle's digest becomes part of a path, and anybody may have written the file."""
    if not re.fullmatch(r"[\w-]*", value):
        raise ValueError("a bundle's digest is wrong")
    return value


def expect(kind: type, *values: object) -> None:
    for value in values:
        if not isinstance(value, kind):
            raise TypeError(f"found {type(value).__name__} in place of {kind.__name__}")
