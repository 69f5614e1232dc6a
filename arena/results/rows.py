"""From stored rows to values. SQLite lets any cell hold anything, so each one is checked."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from arena.model.record import Fault, FaultKind
from arena.results.database import Database
from arena.results.schema import MAX_BOTS, unpack_seats
from arena.results.values import Entrant, Game, Settings

GAME_COLUMNS = "games.id, deal, board, rounds, truncated, finished, counts, seats"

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
        self._owners = {(bot.name, bot.version): bot.owner for bot in entrants}

    def games(self, rows: Sequence[Any]) -> list[Game]:
        """The games in rows of `GAME_COLUMNS`."""
        faults = self._faults([row[0] for row in rows])
        games = []
        for id, deal, board, rounds, truncated, finished, counts, packed in rows:
            with self._database.decoding(f"game {id}"):
                expect(int, id, deal, rounds, finished)
                seats = tuple(unpack_seats(packed, self._bots, faults.get(id, {})))
                if len(seats) != self.settings.seats or not 0 <= finished < _LAST_SECOND:
                    raise ValueError("its seats or its date are wrong")
                owners = tuple(self._owners[seat.bot, seat.version] for seat in seats)
                summary = id, deal, self._boards[board], rounds, bool(truncated)
                games.append(Game(*summary, seats, owners, finished, bool(counts)))
        return games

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


def read_entrant(id: int, name: str, version: str, owner: str | None, *state: Any) -> Entrant:
    submitted, current, counts, online, address, details = state
    expect(str, name, version, owner or "", address or "")
    if not 0 < id <= MAX_BOTS:
        raise ValueError(f"no bot can have the number {id}")
    flags = bool(submitted), bool(current), bool(counts), None if online is None else bool(online)
    return Entrant(id, name, version, owner, *flags, address, dict(json.loads(details)))


def expect(kind: type, *values: object) -> None:
    for value in values:
        if not isinstance(value, kind):
            raise TypeError(f"found {type(value).__name__} in place of {kind.__name__}")
