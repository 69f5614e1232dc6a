"""The connection to a results file, with SQLite's errors put into plain words.

Never `open()` the file itself: on POSIX, closing it would drop SQLite's locks in this process.
"""

import json
import logging
import os
import re
import secrets
import shlex
import sqlite3
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from arena.errors import ArenaError, InputError
from arena.programs.paths import shown
from arena.results.migrate import migrate
from arena.results.schema import APPLICATION_ID, FORMAT
from arena.results.wal import Stamp, is_stale, last_write, log_of, sqlite_files, uri

_TIMEOUT = 30  # seconds to wait for another process's lock
_SLOW_TO_COPY = 200 * 2**20  # bytes
_PAGE_SIZE = 8192  # a game's moves take about half of a 4 KB page, and would waste the rest
# What SQLite says, with no code of its own, when stored text or the list of tables is spoiled.
_SPOILED = re.compile(
    r"no such (table|column): (?!json_each)|no column named|columns but \d+ values|"
    r"unsupported file format|already exists|duplicate column|malformed JSON|Could not decode"
)


class NoResults(InputError):
    """The results file does not exist yet."""


class NoRoom(ArenaError):
    """The disk is full or a quota is reached, so the same write may succeed later."""


class Unusable(InputError):
    """The file is damaged, or is not a results file that this version can read."""


class Damaged(Unusable):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). Put back a backup with 'arena restore', or start "
            "again with 'arena run --restart'. Both keep this file. If you moved it here by "
            f"hand, '{restore_command(path, path)}' may be enough"
        )
        self.cause = cause


class StaleLog(Unusable):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path}-wal was left by another file of this name, and would spoil {path}. Nothing "
            f"was changed. '{restore_command(path, path)}' sets that log aside"
        )


class Database:
    """One connection, which threads may share. Only a `writable` one creates or changes a file.

    A file of an old format is read from a temporary copy in today's, unless it is wanted
    `as_stored`. Whoever writes to one that `is_old` must first call `guard.upgrading`.
    """

    connection: sqlite3.Connection
    _copied: bool
    _connected_to: tuple[object, ...] | None
    _written: ClassVar[set[Path]] = set()  # the files that a run in this process is writing
    # The temporary copy that was closed last. A command opens its results several times.
    _spare_copy: ClassVar[dict[object, sqlite3.Connection]] = {}

    def __init__(self, path: Path, *, writable: bool = False, as_stored: bool = False) -> None:
        self.path = path
        self._absolute = path.absolute()  # a bot in this process may change the working folder
        self._stamp: Stamp | None = None
        self.lock = threading.RLock()
        self._writable = writable
        self._as_stored = as_stored or writable
        self._connect()

    def close(self) -> None:
        with self.lock:
            if self._copied:
                self._drop_spare_copy()
                self._spare_copy[self.place, self._connected_to] = self.connection
                self._copied = False
                # The copy stays open, so an empty connection is closed in its place.
                self.connection = sqlite3.connect(":memory:", check_same_thread=False)
            self.connection.close()
            if self._stamp:
                self._written.discard(self.place)

    def stamp(self) -> None:
        """Begin a run's writing: from now on, the log says which file it belongs to."""
        with self.lock, self.explaining():
            self.rows("PRAGMA wal_autocheckpoint = 4000")
            self.rows("PRAGMA busy_timeout = 2000")
            self._stamp = Stamp(self.connection)
            self.rows(f"PRAGMA busy_timeout = {_TIMEOUT * 1000}")
        self._written.add(self.place)
        self._drop_spare_copy()

    def empty_log(self) -> None:
        """People copy the one file, so leave nothing in the log, even if a watcher stays."""
        self.rows("PRAGMA busy_timeout = 2000")
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        """Fetch a whole answer, so that no reader keeps the write-ahead log from shrinking."""
        with self.lock, self.explaining():
            return self.connection.execute(sql, values).fetchall()

    def number(self, sql: str, values: Sequence[object] = ()) -> int:
        """The first cell of an answer, or 0 if there is none."""
        rows = self.rows(sql, values)
        return int(rows[0][0] or 0) if rows else 0

    def get(self, key: str) -> Any:
        """A value of the `league` table, or None."""
        found = self.rows("SELECT value FROM league WHERE key = ?", [key])
        with self.decoding(f"the league's {key}"):
            return json.loads(found[0][0]) if found else None

    def put(self, key: str, value: object) -> None:
        self.rows("INSERT OR REPLACE INTO league VALUES (?, ?)", [key, json.dumps(value)])

    def revise(self) -> None:
        """Tell readers that names, or games which they have counted, may have changed."""
        self.put("revision", secrets.token_hex(8))

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """An atomic change for a writer, and a consistent view for a reader. They may nest."""
        with self.lock, self.explaining():
            if self.connection.in_transaction:
                yield self.connection
                return
            try:
                self.connection.execute("BEGIN IMMEDIATE" if self._writable else "BEGIN")
                yield self.connection
                if self._stamp:
                    self._stamp.repeat()
                self.connection.commit()
            except BaseException:
                self.connection.rollback()
                raise

    @contextmanager
    def durable(self) -> Iterator[sqlite3.Connection]:
        """A transaction that not even a power cut can undo. It cannot be inside another."""
        with self.lock:
            self.rows("PRAGMA synchronous = FULL")
            try:
                with self.transaction() as connection:
                    yield connection
            finally:
                self.rows("PRAGMA synchronous = NORMAL")

    def edition(self) -> object:
        """A value that changes whenever anyone changes the file."""
        return self.connection, self.connection.total_changes, self.rows("PRAGMA data_version")

    def is_blank(self) -> bool:
        return not self.rows("SELECT 1 FROM sqlite_master LIMIT 1")

    @property
    def is_old(self) -> bool:
        return 0 < self.number("PRAGMA user_version") < FORMAT

    def follow(self) -> bool:
        """Reconnect if the file has been replaced. Returns whether it did."""
        with self.lock:
            # A new connection would reset the -shm file under a writer in this process.
            if self._fingerprint() in (self._connected_to, None) or self.place in self._written:
                return False
            old, copied = self.connection, self._copied
            try:
                self._connect()
            except BaseException as error:
                self.connection, self._copied = old, copied
                if isinstance(error, NoResults | StaleLog):  # the new file is not ready yet
                    return False
                raise
            old.close()
            return True

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error
        except UnicodeDecodeError as error:  # SQLite's own message quoted a damaged schema
            raise self.damaged("its list of tables cannot be read") from error

    @contextmanager
    def decoding(self, what: str) -> Iterator[None]:
        """SQLite keeps no checksums, so any stored value may turn out to be invalid."""
        wrong_value = ValueError, ArithmeticError, RecursionError, struct.error
        wrong_shape = TypeError, LookupError, AttributeError
        try:
            yield
        except (*wrong_value, *wrong_shape) as error:
            raise self.damaged(f"{what} cannot be read: {error}") from error

    def damaged(self, cause: str) -> Damaged:
        return Damaged(self.path, cause)

    def locked(self) -> ArenaError:
        return ArenaError(f"another program has locked {self.path}. Close it, then retry")

    def _connect(self) -> None:
        self.place = place = self._absolute.resolve()
        if place.is_dir():
            raise InputError(f"{self.path} is a folder, not a results file")
        if not place.exists():
            if not self._writable:
                raise self._no_results()
            # A reader of a deleted file leaves these behind, and SQLite would trust them.
            for left_behind in sqlite_files(place)[1:]:
                left_behind.unlink(missing_ok=True)
        # Without permission to make the -wal and -shm files, SQLite reads only an "immutable" file.
        self._frozen = not (self._writable or can_write(place) or log_of(place).exists())
        # A reader asks for "rw" so that, if it closes last, it can checkpoint and remove the log.
        access = "mode=rwc" if self._writable else "mode=rw"
        with self.explaining():
            if is_stale(place):
                raise StaleLog(self.path)
            self.connection = sqlite3.connect(
                uri(place, "immutable=1" if self._frozen else access),
                uri=True,
                timeout=_TIMEOUT,
                isolation_level=None,
                check_same_thread=False,
            )
            self.connection.execute("PRAGMA temp_store = MEMORY")
        try:
            self._check_format()
            self._copied = not self._as_stored and self.is_old
            connected_to = self._fingerprint()
            if self._copied:
                self._read_a_copy(connected_to)
            self._configure()
            self.mode = place.stat().st_mode & 0o666  # a copy is no more public than the file
        except BaseException:
            self.connection.close()
            raise
        self._connected_to = connected_to

    def _read_a_copy(self, fingerprint: object) -> None:
        """SQLite makes a file for a database without a name, and it goes even after a kill."""
        if spare := self._spare_copy.pop((self.place, fingerprint), None):
            self.connection.close()
            self.connection = spare
            return
        if self.place.stat().st_size > _SLOW_TO_COPY:
            logging.getLogger(__name__).warning(
                "Copying %r to read it, since its format is an earlier one. A run upgrades it.",
                self.path.name,
            )
        page_size = self.number("PRAGMA page_size")
        with self.explaining(), closing(self.connection) as stored:
            self.connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            self.connection.execute(f"PRAGMA page_size = {page_size}")
            self.connection.execute("PRAGMA journal_mode = OFF")
            try:
                stored.backup(self.connection)
                self.connection.execute("BEGIN")
                with self.decoding("its old format"):
                    migrate(self.connection, lambda share: None)
                self.connection.commit()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_FULL:
                    raise
                raise ArenaError(
                    f"{self.path} has an earlier format, which is read from a temporary copy, and "
                    "there is no room for one. Set TMPDIR to a folder on a disk with room"
                ) from error

    def _drop_spare_copy(self) -> None:
        with suppress(KeyError):
            self._spare_copy.popitem()[1].close()

    def _check_format(self) -> None:
        if self.is_blank():
            if not self._writable:
                raise self._no_results()
            return
        if self.number("PRAGMA application_id") != APPLICATION_ID:
            raise self._foreign()
        found = self.number("PRAGMA user_version")
        if found > FORMAT:
            raise Unusable(
                f"{self.path} was written by a newer Power Grid Arena, in format {found}; "
                f"this one reads format {FORMAT}. Upgrade to use it"
            )
        if found < 1:
            raise self.damaged(f"no version of Power Grid Arena writes format {found}")

    def _configure(self) -> None:
        if not self._writable:
            self.rows("PRAGMA query_only = ON")
            return
        self.rows(f"PRAGMA page_size = {_PAGE_SIZE}")
        self.rows("PRAGMA journal_mode = WAL")
        # A killed process loses nothing. A power cut may lose the last games, but never the file.
        self.rows("PRAGMA synchronous = NORMAL")
        # Only a run checkpoints: before SQLite 3.51.3, two connections that do so can race.
        self.rows("PRAGMA wal_autocheckpoint = 0")
        self.rows(f"PRAGMA journal_size_limit = {64 * 2**20}")

    def _fingerprint(self) -> tuple[object, ...] | None:
        try:
            stat = self._absolute.stat()
        except OSError:
            return None
        if self._frozen or self._copied:  # the connection does not see others' changes
            return stat.st_ino, stat.st_mtime_ns, last_write(self.place)
        return (stat.st_ino,)

    def _no_results(self) -> NoResults:
        return NoResults(
            f"there are no results in {self.path} yet. 'arena run' plays a league's games, and "
            "'arena serve' a contest's"
        )

    def _foreign(self) -> Unusable:
        return Unusable(
            f"{self.path} is not a results file of Power Grid Arena, or its start is damaged. "
            "Name another with --results"
        )

    def _explain(self, error: sqlite3.DatabaseError) -> ArenaError:
        kept = "The games stored so far are whole, and running again plays the rest"
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return self._foreign()
            case sqlite3.SQLITE_FULL:
                return NoRoom(f"the disk that holds {self.path} is full. Make room. {kept}")
            case sqlite3.SQLITE_IOERR:
                return NoRoom(
                    f"cannot use {self.path}: {error}. Is the disk full, or a quota reached? {kept}"
                )
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
                return self.locked()
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                if self._writable:
                    return read_only(self.path)
                return ArenaError(
                    f"cannot read {self.path}: {error}. Check its permissions, or copy it, with "
                    "any -wal file beside it, to a folder of your own"
                )
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_CONSTRAINT | sqlite3.SQLITE_MISMATCH:
                return self.damaged(str(error))
        if _SPOILED.search(str(error)):
            return self.damaged(str(error))
        return ArenaError(f"cannot use {self.path}: SQLite {sqlite3.sqlite_version} says: {error}")


def restore_command(path: Path, source: Path) -> str:
    return shlex.join(["arena", "restore", str(shown(path)), str(shown(source))])


def read_only(path: Path) -> ArenaError:
    return ArenaError(
        f"cannot write {path}: the file or its folder is read-only. "
        "Change the permissions, or put the results elsewhere with --results FILE"
    )


def can_write(place: Path) -> bool:
    """Whether the folder can be written, and so can the file if it exists."""
    return all(os.access(part, os.W_OK) for part in (place.parent, place) if part.exists())
