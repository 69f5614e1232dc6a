"""Whole copies of a results file: `<stem>.backup-N.db`, made before anything replaces it."""

import itertools
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from arena.model.files import LeagueFiles
from arena.results.database import PARTS, Database, Unusable
from arena.results.migrate import migrate
from arena.results.schema import FORMAT
from arena.results.values import Progress

OnProgress = Callable[[float], None]  # is told how much of a copy is done, from 0 to 1

_STEP = 2048  # pages between reports


def backup_name(path: Path) -> Path:
    """The first number that no backup has, nor anything that is left of one."""
    for number in itertools.count(1):
        backup = path.with_name(f"{path.stem}.backup-{number}{path.suffix or '.db'}")
        parts = [*LeagueFiles.of(backup), *(Path(f"{backup}{ending}") for ending in PARTS)]
        if not any(part.exists() for part in parts):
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
    [(games,)] = database.rows("SELECT count(*) FROM games")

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
