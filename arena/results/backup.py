"""Starting a league again without losing its results."""

import itertools
import sqlite3
from contextlib import closing
from pathlib import Path

from arena.results.database import Database, Unusable


def set_aside(path: Path) -> Path | None:
    """Move the results to `<stem>.backup-N.db`, and return that path if there were any."""
    if not path.exists():
        return None
    names = (path.with_name(f"{path.stem}.backup-{n}{path.suffix}") for n in itertools.count(1))
    backup = next(name for name in names if not name.exists())
    try:
        with closing(Database(path, writable=True)) as database:
            if database.is_blank():
                return None
            _copy_and_clear(database, backup)
    except Unusable:
        for ending in ("", "-wal", "-shm"):
            if (part := Path(f"{path}{ending}")).exists():
                part.replace(f"{backup}{ending}")
    return backup


def _copy_and_clear(database: Database, backup: Path) -> None:
    # Renaming a file that a watcher has open would leave two databases sharing one -shm file.
    [(page_size,)] = database.rows("PRAGMA page_size")
    try:
        with database.explaining(), closing(sqlite3.connect(backup)) as copy:
            database.connection.backup(copy)
    except BaseException:
        backup.unlink(missing_ok=True)
        raise
    with database.explaining(), closing(sqlite3.connect(":memory:")) as blank:
        blank.execute(f"PRAGMA page_size = {page_size}")
        blank.backup(database.connection)
