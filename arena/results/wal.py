"""SQLite's write-ahead log, and telling whether one belongs to the results file beside it."""

import json
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path, PurePath

STAMP = "stamp"  # its key in the table `league`


def uri(place: PurePath, query: str) -> str:
    """SQLite takes no host in a URI, so that of a Windows network drive goes into the path."""
    text = place.as_uri().removeprefix("file:")
    return f"file:{'' if text.startswith('///') else '//'}{text}?{query}"


def sqlite_files(place: Path) -> list[Path]:
    """A results file, and SQLite's two beside it."""
    return [place, log_of(place), Path(f"{place}-shm")]


def log_of(place: Path) -> Path:
    return Path(f"{place}-wal")


def last_write(place: Path) -> int | None:
    """When the log was last written to, or None if it holds nothing."""
    try:
        facts = log_of(place).stat()
    except OSError:
        return None
    return facts.st_mtime_ns if facts.st_size else None


class Stamp:
    """A writer's random id, which tells whether a write-ahead log belongs to the file beside it.

    SQLite applies any `-wal` that it finds, so one that a killed run has left would destroy a
    backup that is then copied into the file's place. Making a stamp puts its id into the file, and
    each transaction repeats it: a log whose id the file lacks is another file's.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._writes = connection, 0
        # Until a checkpoint has put the new id into the file itself, that has an older one.
        ids = [secrets.token_hex(8), *_ids(connection)]
        self._ids = json.dumps(ids)
        self.repeat()
        [(busy, *_)] = connection.execute("PRAGMA wal_checkpoint(FULL)").fetchall()
        if not busy:
            self._ids = json.dumps(ids[:1])
            self.repeat()

    def repeat(self) -> None:
        self._writes += 1  # SQLite does not log a page that stays the same
        value = f'{{"ids": {self._ids}, "writes": {self._writes}}}'
        self._connection.execute("INSERT OR REPLACE INTO league VALUES (?, ?)", [STAMP, value])


def is_stale(place: Path) -> bool:
    """Whether the log is another file's. Neither is changed."""
    if last_write(place) is None:
        return False
    with closing(sqlite3.connect(uri(place, "mode=ro"), uri=True)) as logged:
        logged.execute("BEGIN")  # so that no new writer changes the file's id meanwhile
        try:
            allowed = _ids(logged)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_CORRUPT and _alone(place):
                return True
            raise
        if allowed == [None]:
            return False
        own = _alone(place)
        return bool(own) and own[0] not in allowed


def _alone(place: Path) -> list[str | None]:
    """The ids in the file without its log. Empty if it cannot be read so."""
    try:
        with closing(sqlite3.connect(uri(place, "immutable=1"), uri=True)) as alone:
            return _ids(alone)
    except sqlite3.DatabaseError:  # as in the middle of a checkpoint
        return []


def _ids(connection: sqlite3.Connection) -> list[str | None]:
    """The stamp's ids, newest first. None stands for no stamp."""
    execute = connection.execute
    if not execute("SELECT 1 FROM sqlite_master WHERE name = 'league'").fetchall():
        return [None]
    try:
        [(value,)] = execute("SELECT value FROM league WHERE key = ?", [STAMP]).fetchall()
        return list(json.loads(value)["ids"]) or [None]
    except (ValueError, TypeError, KeyError, RecursionError):
        return [None]
