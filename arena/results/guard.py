"""Guarding a results file: one writer at a time, and a numbered copy before any is replaced."""

import itertools
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import filelock

from arena.errors import ArenaError, InputError
from arena.model.leagues import LeagueFiles
from arena.results.database import Database, Unusable, can_write, read_only
from arena.results.migrate import migrate
from arena.results.rows import Progress
from arena.results.schema import FORMAT
from arena.results.wal import sqlite_files

OnProgress = Callable[[float], None]  # It is told how much is done, from 0 to 1.

_STEP = 2048  # pages between reports


class InUse(ArenaError):
    """Another process is writing the results file."""


def backup_name(path: Path) -> Path:
    """The first number that no backup has, nor anything that is left of one."""
    for number in itertools.count(1):
        backup = path.with_name(f"{path.stem}.backup-{number}{path.suffix or '.db'}")
        if not any(part.exists() for part in (*LeagueFiles.of(backup), *sqlite_files(backup))):
            break
    return backup


def copy(database: Database, target: Path, report: OnProgress = lambda share: None) -> None:
    """Copy the file as it is at one moment. `target` appears only once it is whole."""
    partial = target.with_name(f".{target.name}.partial")
    partial.unlink(missing_ok=True)  # left by a kill
    source = database.connection
    try:
        partial.touch(database.mode | 0o600)
        with database.lock, database.explaining(), closing(sqlite3.connect(partial)) as file:
            file.execute("PRAGMA journal_mode = OFF")
            source.execute("BEGIN")  # or the copy would start again whenever a run stores a game
            try:
                source.execute("SELECT count(*) FROM sqlite_master").fetchall()
                source.backup(
                    file,
                    pages=_STEP,
                    progress=lambda _, left, total: report(1 - left / max(total, 1)),
                )
            finally:
                source.rollback()
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def upgrading(database: Database, report: Callable[[Progress], None]) -> Iterator[str]:
    """Back up an old file, and migrate it. Gives a sentence that says so.

    The caller holds the file's lock. If its block raises, the file stays as it was.
    """
    name, backup = database.path.name, backup_name(database.path)
    games = database.number("SELECT count(*) FROM games")

    def report_share(share: float) -> None:
        report(Progress(int(share * games), games, waiting=f"upgrading {name}"))

    copy(database, backup, lambda share: report_share(share / 2))
    with database.transaction() as connection:
        try:
            with database.decoding("its old format"):
                migrate(connection, lambda share: report_share((1 + share) / 2))
            yield (
                f"{name} is upgraded to format {FORMAT}, which earlier releases cannot read. "
                f"The file as it was is kept in {backup.name}."
            )
        except BaseException:
            backup.unlink()
            raise
    database.empty_log()


def overwrite(database: Database, source: sqlite3.Connection) -> None:
    """Give the file other contents, of the same page size, in one transaction."""

    def give_up_if_locked(status: int, *_: int) -> None:  # Python would try again for ever
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise database.locked()

    with database.explaining():
        source.backup(database.connection, progress=give_up_if_locked)
    database.empty_log()


def move_aside(path: Path, backup: Path) -> None:
    """For a file that SQLite cannot be trusted to copy."""
    for part, target in zip(sqlite_files(path.resolve()), sqlite_files(backup), strict=True):
        if part.exists():
            part.replace(target)


def set_aside(path: Path) -> Path | None:
    """Move the results to a backup, and return its path if there were any."""
    if not path.exists():
        return None
    backup = backup_name(path)
    try:
        with closing(Database(path, writable=True)) as database:
            if database.is_blank():
                return None
            # Windows cannot rename a file that a watcher has open.
            copy(database, backup)
            with closing(sqlite3.connect(":memory:")) as blank:
                blank.execute(f"PRAGMA page_size = {database.number('PRAGMA page_size')}")
                overwrite(database, blank)
    except Unusable:
        move_aside(path, backup)
    return backup


@contextmanager
def locked(path: Path, advice: str = "Stop it first") -> Iterator[None]:
    """The system drops this lock when its process dies, so a killed run never blocks the next."""
    place = path.resolve()
    if not place.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {place.parent}")
    if not can_write(place):
        raise read_only(path)
    lock = filelock.FileLock(place.with_name(f".{place.name}.lock"), thread_local=False)
    try:
        lock.acquire(timeout=1)
    except filelock.Timeout:
        raise InUse(f"another run or server is already writing {path}. {advice}") from None
    except OSError as error:
        raise ArenaError(f"cannot write beside {path}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


class Presence:
    """Watches that an open file and its log stay in their folder, which may itself be moved.

    On Windows it does nothing, since an open file cannot be deleted there.
    """

    def __init__(self, place: Path) -> None:
        self._folder: int | None = None
        self._inodes: dict[str, int] = {}
        if os.stat in os.supports_dir_fd:
            self._folder = os.open(place.parent, getattr(os, "O_PATH", os.O_RDONLY))
            parts = filter(Path.exists, sqlite_files(place))
            self._inodes = {part.name: part.stat().st_ino for part in parts}

    def missing(self) -> str | None:
        """The name of a part that has been deleted, renamed or replaced."""
        for name, inode in self._inodes.items():
            try:
                if os.stat(name, dir_fd=self._folder).st_ino != inode:
                    return name
            except FileNotFoundError:
                return name
            except OSError:  # a network drive may be back in a moment
                continue
        return None

    def close(self) -> None:
        self._inodes = {}
        if self._folder is not None:
            os.close(self._folder)
