"""Clocks, options and bundles are stored once, and games name them by number."""

import json
import sqlite3
from collections.abc import Sequence

from arena.model.record import SeatRecord
from arena.model.specs import Clocks
from arena.results.schema import SETUP

_MAX_CACHED = 4096  # tuning plays ever new options, and memory must not grow with them
_PLAIN = SETUP.pack(0)


class Setups:
    """Gives those numbers inside a writer's transaction. Call `forget` if that is rolled back."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute
        self._clocks: dict[Clocks, int] = {}
        self._seats: dict[object, bytes] = {}

    def forget(self) -> None:
        self._clocks.clear()
        self._seats.clear()

    def clock(self, clocks: Clocks | None) -> int | None:
        """The value of `games.clock`."""
        if clocks is None:
            return None
        if (id := self._clocks.get(clocks)) is None:
            id = self._clocks[clocks] = self._id("clocks", **vars(clocks))
        return id

    def pack(self, seats: Sequence[SeatRecord]) -> bytes | None:
        """The value of `games.setups`."""
        for seat in seats:
            if seat.bundle or seat.options:
                return b"".join(map(self._seat, seats))
        return None

    def _seat(self, seat: SeatRecord) -> bytes:
        key = (seat.bundle, repr(seat.options)) if seat.options else seat.bundle
        if not key:
            return _PLAIN
        if (packed := self._seats.get(key)) is None:
            if len(self._seats) >= _MAX_CACHED:
                self._seats.clear()
            options = json.dumps(dict(seat.options), sort_keys=True, separators=(",", ":"))
            id = self._id("setups", options=options, bundle=seat.bundle)
            packed = self._seats[key] = SETUP.pack(id)
        return packed

    def _id(self, table: str, **row: object) -> int:
        columns, marks = ", ".join(row), ", ".join(f":{name}" for name in row)
        self._execute(f"INSERT OR IGNORE INTO {table} ({columns}) VALUES ({marks})", row)
        found = self._execute(f"SELECT id FROM {table} WHERE ({columns}) = ({marks})", row)
        return int(found.fetchall()[0][0])
