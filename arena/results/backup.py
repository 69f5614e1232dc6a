"""`arena backup` and `arena restore`: a league's results, code and secrets in one zip file."""

import filecmp
import os
import shutil
import stat
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from arena.errors import ArenaError, InputError
from arena.model.leagues import LeagueFiles
from arena.programs import unzip
from arena.results.arrivals import WAITING, waiting, waiting_folder
from arena.results.database import Damaged, Database, Unusable
from arena.results.guard import OnProgress, backup_name, copy, locked, move_aside, overwrite
from arena.results.migrate import migrate
from arena.results.reader import Results
from arena.results.schema import TABLES
from arena.results.tokens import Tokens
from arena.results.wal import STAMP, sqlite_files

Steps = Callable[[str], OnProgress]  # It gives the callback for the step that has this name.

_RESULTS = "results.db"  # in a backup, whatever it was called
_COMMENT = b"Power Grid Arena backup 1"
_UNPACKED = "unpacked"  # the folder of a store that can be made again from the others
_MAX_FILES = 1_000_000
_TRIES = 3
_MAX_SECRETS = 64 * 2**20


class Contents(NamedTuple):
    """What was backed up or restored."""

    name: str
    games: int
    secrets: bool
    bundles: bool


def back_up(path: Path, target: Path, steps: Steps) -> Contents:
    """A run or a server may be writing. `target` appears only once it is whole."""
    parts = LeagueFiles.of(path)
    if target.exists() and not (target.is_file() and _is_backup(target)):
        raise InputError(f"{target} exists, and is not an earlier backup. Choose another name")
    taken = [*parts, *sqlite_files(path)]
    if any(target.resolve().is_relative_to(part.resolve()) for part in taken):
        raise InputError(f"{target} is among what is backed up. Choose another place")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}")
    with closing(Database(path, as_stored=True)) as database, _scratch(target) as folder:
        # The results come first, since a bundle or a token is there before any game that needs it.
        parts = parts._replace(results=folder / _RESULTS)
        waited = _copy_with_uploads(database, parts.results, steps("copying the results"))
        steps("checking the copy")
        contents = _inspect(parts, path)
        _pack(parts, waited, folder / "backup", steps("packing"))
        (folder / "backup").replace(target)
    return contents


def _copy_with_uploads(database: Database, target: Path, report: OnProgress) -> list[Path]:
    """Copy the results, and beside them the uploads that wait in the copy. Returns those files.

    A server deletes such a file at its verdict, so they are copied before the results as well as
    after. Only if one has both come and gone in between must the results be copied again.
    """
    source, kept = waiting_folder(database.path), waiting_folder(target)
    kept.mkdir(parents=True)

    def copy_new_files() -> None:
        for path in _kept_files(source):
            if not (kept / path.name).exists():
                with suppress(FileNotFoundError):
                    shutil.copyfile(path, kept / path.name)

    for _ in range(_TRIES):
        copy_new_files()
        copy(database, target, report)
        copy_new_files()
        if database.is_old:  # No upload waited in an earlier format.
            return []
        with _blaming(target, database.path), Results(target) as results:
            files = [upload.file(target) for upload in waiting(results)]
        if all(map(Path.exists, files)):
            break
    return files


def restore(path: Path, source: Path, steps: Steps) -> tuple[Contents, list[Path]]:
    """Put back an archive or a results file. Also returns where what it replaced is kept.

    Nothing changes before all of `source` has been checked. Bundles are added to those that are
    there, and the secrets stay as they are if `source` has none. No ended token works again.
    """
    if not source.is_file():
        raise InputError(f"there is no file {source}")
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a results file")
    with locked(path), _scratch(path.resolve()) as folder:
        new = _fetch(source, path, folder, steps("reading the backup"))
        steps("checking the backup")
        contents = _inspect(new, source)
        if contents.secrets:
            _check_secrets(new, source)
            with suppress(InputError):  # Today's secrets may be the damage that this mends.
                Tokens(new.results).keep_later_changes(Tokens(path))
        _prepare(new.results)
        old, kept = LeagueFiles.of(path), LeagueFiles.of(backup_name(path))
        if contents.bundles:
            shutil.rmtree(new.bundles / _UNPACKED, ignore_errors=True)
            _merge(new.bundles, old.bundles, kept.bundles)
        if contents.secrets and not _same(new.secrets, old.secrets):
            if old.secrets.exists():
                shutil.copy2(old.secrets, kept.secrets)
            shutil.move(new.secrets, old.secrets)
        _replace(path, new.results, kept.results, steps("putting the results back"))
    return contents, [part for part in kept if part.exists()]


@contextmanager
def _scratch(beside: Path) -> Iterator[Path]:
    """A private folder on the same disk, so that its files can be renamed into place."""
    with tempfile.TemporaryDirectory(prefix=f".{beside.name}.", dir=beside.parent) as name:
        yield Path(name)


def _is_backup(path: Path) -> bool:
    with suppress(zipfile.BadZipFile, ValueError, RuntimeError), zipfile.ZipFile(path) as archive:
        return archive.comment == _COMMENT
    return False


def _pack(parts: LeagueFiles, waited: list[Path], target: Path, report: OnProgress) -> None:
    """Write a zip that only its owner can read. Games are compressed already, so it is not."""
    inside = LeagueFiles.of(Path(_RESULTS))
    members = {inside.results: parts.results, inside.secrets: parts.secrets}
    for path in _kept_files(parts.bundles):
        if path.parent != parts.bundles / WAITING:
            members[inside.bundles / path.relative_to(parts.bundles)] = path
    members |= {waiting_folder(inside.results) / path.name: path for path in waited}
    target.touch(0o600)
    with target.open("wb") as file:
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            archive.comment = _COMMENT
            for done, (name, path) in enumerate(members.items(), 1):
                try:
                    archive.write(path, name)
                except FileNotFoundError:  # there are no secrets, or it was a temporary file
                    if name == inside.results:
                        raise
                except UnicodeEncodeError:
                    raise ArenaError(f"cannot back up {path}: its name is not text") from None
                report(done / len(members))
        file.flush()
        os.fsync(file.fileno())


def _kept_files(folder: Path) -> Iterator[Path]:
    """A store's plain files. Links are not followed."""
    with suppress(FileNotFoundError):
        for path in sorted(folder.iterdir()):
            if path.is_symlink() or path.name == _UNPACKED:
                continue
            if path.is_dir():
                yield from _kept_files(path)
            elif path.is_file():
                yield path


def _unpack(source: Path, folder: Path) -> LeagueFiles:
    """Anybody may have made the archive, so nothing in it is trusted."""
    size, room = source.stat().st_size, shutil.disk_usage(folder.parent).free
    if size > room:
        raise ArenaError(
            f"the backup needs {size / 1e6:,.0f} MB, and the disk has {room / 1e6:,.0f} MB free. "
            "Nothing was changed. Make room, or restore elsewhere with --results FILE"
        )
    parts = LeagueFiles.of(folder / _RESULTS)
    try:
        unzip.unpack(source, folder, unzip.Limits(size, room, _MAX_FILES), "it")
        if strays := set(folder.iterdir()) - {parts.results, parts.secrets, parts.bundles}:
            raise InputError(f"{min(strays).name[:100]!r} does not belong in one")
        if not parts.results.is_file():
            raise InputError(f"it has no {_RESULTS}")
    except InputError as error:
        raise InputError(
            f"{source} is not a whole backup ({error}). Nothing was changed. Give a file that "
            "'arena backup' wrote, or a results file such as league.backup-1.db"
        ) from error
    return parts


def _fetch(source: Path, path: Path, folder: Path, report: OnProgress) -> LeagueFiles:
    if not _is_sqlite(source):
        return _unpack(source, folder / "backup")
    old, new = LeagueFiles.of(source), LeagueFiles.of(folder / _RESULTS)
    if path.exists() and source.samefile(path):
        with suppress(Unusable):
            _inspect(old, source)
            raise InputError(f"{source} is the results file itself, and is in order")
        # It was moved here by hand, and what lies beside it is another file's.
        shutil.copy(source, new.results)
        return new
    with _blaming(source, source), closing(Database(source, as_stored=True)) as database:
        copy(database, new.results, report)
    if old.secrets.is_file() and old.secrets != source:
        shutil.copyfile(old.secrets, new.secrets)
    if old.bundles.is_dir():
        shutil.copytree(old.bundles, new.bundles, ignore=_links)
    return new


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_symlink()]


@contextmanager
def _blaming(opened: Path, called: Path) -> Iterator[None]:
    """Word the errors of a copy for the file that the user named."""
    try:
        yield
    except Damaged as error:
        raise Unusable(f"{called} is damaged ({error.cause}). Nothing was changed") from error
    except InputError as error:
        raise Unusable(str(error).replace(str(opened), str(called))) from error


def _inspect(parts: LeagueFiles, called: Path) -> Contents:
    """Refuse results that are damaged, or that hold SQL which would run when they are written."""
    with _blaming(parts.results, called), Results(parts.results) as results:
        database = results.database
        schema = database.rows("SELECT type, lower(name) FROM sqlite_master")
        if any(kind == "trigger" for kind, _ in schema):
            raise database.damaged("it has a trigger, which no results file has")
        for table in TABLES:
            if ("table", table) not in schema:
                raise database.damaged(f"it has no table {table}")
        [(verdict,), *_] = database.rows("PRAGMA main.quick_check(1)")
        if verdict != "ok":
            raise database.damaged(" ".join(str(verdict).split()))
        results.entrants()
        name, games = results.settings.name, results.count(everything=True)
    return Contents(name, games, parts.secrets.is_file(), parts.bundles.is_dir())


def _check_secrets(parts: LeagueFiles, called: Path) -> None:
    damaged = InputError(f"the secrets in {called} are damaged. Nothing was changed")
    if parts.secrets.stat().st_size > _MAX_SECRETS:
        raise damaged
    try:
        Tokens(parts.results)
    except InputError as error:
        raise damaged from error
    parts.secrets.chmod(0o600)


def _prepare(results: Path) -> None:
    """Upgrade a copy, and mark it so that whoever has the results open counts them again."""
    results.chmod(results.stat().st_mode | stat.S_IRUSR | stat.S_IWUSR)
    with (
        closing(Database(results, writable=True)) as database,
        database.transaction() as connection,
    ):
        if database.is_old:
            migrate(connection, lambda share: None)
        database.revise()
        database.rows("DELETE FROM league WHERE key IN (?, 'progress')", [STAMP])


def _merge(new: Path, old: Path, kept: Path) -> None:
    """Move in what is missing, a whole folder at a time. What differs goes to `kept`."""
    if new.is_dir() and old.is_dir():
        for entry in list(new.iterdir()):
            _merge(entry, old / entry.name, kept / entry.name)
    elif not _same(new, old):
        if old.exists() or old.is_symlink():
            kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.move(old, kept)
        shutil.move(new, old)


def _same(new: Path, old: Path) -> bool:
    return new.is_file() and old.is_file() and filecmp.cmp(new, old, shallow=False)


def _replace(path: Path, new: Path, kept: Path, report: OnProgress) -> None:
    """Where it can, this writes through SQLite, so that readers who have the file open follow."""
    if path.exists():
        with (
            suppress(Unusable),
            closing(Database(path, writable=True)) as database,
            closing(Database(new)) as source,
        ):
            if database.rows("PRAGMA page_size") == source.rows("PRAGMA page_size"):
                if not database.is_blank():
                    copy(database, kept, report)
                overwrite(database, source.connection)
                return
    move_aside(path, kept)
    with new.open("r+b") as file:
        os.fsync(file.fileno())
    new.replace(path.resolve())
