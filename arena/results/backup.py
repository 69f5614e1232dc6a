"""Whole copies of a results file: `<stem>.backup-N.db`, made before anything replaces it."""

import itertools
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from arena.results.database import PARTS, Database, Unusable

OnProgress = Callable[[float], None]  # is told how much of a copy is done, from 0 to 1

_STEP = 2048  # pages between reports


def backup_name(path: Path) -> Path:
    """The first number that no backup has, nor anything that is left of one."""
    suffix = path.suffix or ".db"
    endings = [*(suffix + part for part in PARTS), ".secrets", ".bundles"]
    stems = (f"{path.stem}.backup-{number}" for number in itertools.count(1))
    free = (stem for stem in stems if not any(path.with_name(stem + e).exists() for e in endings))
    return path.with_name(next(free) + suffix)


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
    for ending in PARTS:
        if (part := Path(f"{path.resolve()}{ending}")).exists():
            part.replace(f"{backup}{ending}")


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
            [(page_size,)] = database.rows("PRAGMA page_size")
            with closing(sqlite3.connect(":memory:")) as blank:
                blank.execute(f"PRAGMA page_size = {page_size}")
                overwrite(database, blank)
    except Unusable:
        move_aside(path, backup)
    return backup
