"""Whole copies of a results file: `<stem>.backup-N.db`, made before anything replaces it."""

import itertools
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from arena.results.database import Database, Unusable

Share = Callable[[float], None]  # is told how much of a copy is done, from 0 to 1

_STEP = 2048  # pages between reports


def backup_name(path: Path) -> Path:
    names = (path.with_name(f"{path.stem}.backup-{n}{path.suffix}") for n in itertools.count(1))
    return next(name for name in names if not name.exists())


def copy(database: Database, target: Path, report: Share = lambda share: None) -> None:
    """Copy the file as it is at one moment. `target` appears only once it is whole."""
    partial = database.path.with_name(f".{database.path.name}.partial")
    partial.unlink(missing_ok=True)  # left by a kill
    try:
        with database.lock, database.explaining(), closing(sqlite3.connect(partial)) as file:
            file.execute("PRAGMA journal_mode = OFF")
            database.connection.backup(
                file, pages=_STEP, progress=lambda _, left, total: report(1 - left / total)
            )
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def set_aside(path: Path) -> Path | None:
    """Move the results to a backup, and return its path if there were any."""
    if not path.exists():
        return None
    backup = backup_name(path)
    try:
        with closing(Database(path, writable=True)) as database:
            if database.is_blank():
                return None
            # Renaming a file that a watcher has open would leave two sharing one -shm file.
            copy(database, backup)
            _clear(database)
    except Unusable:
        for ending in ("", "-wal", "-shm"):
            if (part := Path(f"{path}{ending}")).exists():
                part.replace(f"{backup}{ending}")
    return backup


def _clear(database: Database) -> None:
    [(page_size,)] = database.rows("PRAGMA page_size")
    with database.explaining(), closing(sqlite3.connect(":memory:")) as blank:
        blank.execute(f"PRAGMA page_size = {page_size}")
        blank.backup(database.connection)
