"""The names of bots and owners, which an organiser may change or hide.

What is read from the results has today's names. A first name is only a handle for what lies
outside the file and cannot be renamed: a league's line, a token, a log, and the keys of games.
"""

import hashlib
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from arena.model.names import name_key
from arena.results.database import Database

Table = Literal["bots", "owners"]


class Named(NamedTuple):
    """A row of `bots` or of `owners`."""

    id: int
    first_name: str
    name: str
    hidden: bool


class Names:
    """All the rows of one of those tables, as they were at one moment."""

    def __init__(self, rows: Iterable[Named] = ()) -> None:
        self.by_id = {row.id: row for row in rows}
        self._renamed = {
            r.first_name: r.name for r in self.by_id.values() if r.name != r.first_name
        }

    @staticmethod
    def read(database: Database, table: Table) -> "Names":
        rows = database.rows(f"SELECT id, first_name, name, hidden FROM {table}")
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


def row_id(database: Database, table: Table, first_name: str) -> int:
    """The id of a bot or an owner, whose row is made if there is none."""
    database.rows(
        f"INSERT OR IGNORE INTO {table} (first_name, name) VALUES (?, ?)", [first_name] * 2
    )
    return int(database.rows(f"SELECT id FROM {table} WHERE first_name = ?", [first_name])[0][0])


def hidden_version(version: str) -> str:
    """A hidden bot's label is hidden too, since its author chose that as well."""
    if re.fullmatch("([0-9a-f]{12})?", version):
        return version
    return hashlib.sha256(version.encode(errors="replace")).hexdigest()[:12]


def _letters(name: str) -> str:
    key = name_key(name)
    return "".join(filter(str.isalnum, key)) or key
