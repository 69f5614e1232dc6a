"""The file of `arena backup`: a zip of the results, the secrets and the bundles."""

import os
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from arena.errors import ArenaError, InputError
from arena.results.backup import OnProgress

_RESULTS, _SECRETS, _BUNDLES = "results.db", "results.secrets", "results.bundles"
_COMMENT = b"Power Grid Arena backup 1"
_MAX_FILES = 1_000_000
_MAX_DEPTH = 100
_MAX_SECRETS = 64 * 2**20
_CHUNK = 2**22
_UNSAFE = re.compile(r"[\\:]" if os.name == "nt" else r"\0")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError)


class Parts(NamedTuple):
    """Where a results file is, and what belongs to it. Only `results` must exist."""

    results: Path
    secrets: Path
    bundles: Path

    @classmethod
    def of(cls, results: Path) -> Self:
        return cls(results, results.with_suffix(".secrets"), results.with_suffix(".bundles"))

    @classmethod
    def inside(cls, folder: Path) -> Self:
        return cls.of(folder / _RESULTS)


def is_archive(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _COMMENT
    except _ZIP_ERRORS:
        return False


def pack(parts: Parts, target: Path, report: OnProgress) -> None:
    """Write a new file that only its owner can read. Games are compressed already, so it is not."""
    members = [(_RESULTS, parts.results), (_SECRETS, parts.secrets), *_tree(parts.bundles)]
    descriptor = os.open(
        target, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o600
    )
    with os.fdopen(descriptor, "wb") as file:
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            archive.comment = _COMMENT
            for done, (name, path) in enumerate(members, 1):
                try:
                    archive.write(path, name)
                except FileNotFoundError:  # no secrets, or a bundle's temporary file
                    if name == _RESULTS:
                        raise
                except UnicodeEncodeError:
                    raise ArenaError(f"cannot back up {path}: its name is not text") from None
                report(done / len(members))
        file.flush()
        os.fsync(descriptor)


def unpack(source: Path, folder: Path, report: OnProgress) -> Parts:
    """Unpack into an empty folder. Anybody may have made the archive, so nothing is trusted."""
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            total, done = _check(members, shutil.disk_usage(folder).free), 0
            for member in members:
                path = folder / member.filename
                (path if member.is_dir() else path.parent).mkdir(parents=True, exist_ok=True)
                if member.is_dir():
                    continue
                with archive.open(member) as packed, path.open("xb") as file:
                    while chunk := packed.read(_CHUNK):
                        done += file.write(chunk)
                        report(done / total)
                    file.flush()
                    os.fsync(file.fileno())
                mode = member.external_attr >> 16 & 0o755 | 0o400
                path.chmod(0o600 if member.filename == _SECRETS else mode)
    except (*_ZIP_ERRORS, FileExistsError, NotADirectoryError) as error:
        raise InputError(
            f"{source} is not a whole backup ({error}). Nothing was changed. Give a file that "
            "'arena backup' wrote, or a results file such as league.backup-1.db"
        ) from error
    return Parts.inside(folder)


def _tree(bundles: Path) -> Iterator[tuple[str, Path]]:
    """Folders and plain files. Links are not followed."""

    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    for folder, folders, files in os.walk(bundles, onerror=fail):
        for path in (Path(folder, name) for name in sorted(folders + files)):
            if not path.is_symlink() and (path.is_file() or path.is_dir()):
                yield f"{_BUNDLES}/{path.relative_to(bundles).as_posix()}", path


def _check(members: list[zipfile.ZipInfo], room: int) -> int:
    """Returns their size. `zipfile` never unpacks more of a member than it declares."""
    if len(members) > _MAX_FILES:
        raise ValueError(f"it has over {_MAX_FILES:,} files")
    for member in members:
        name, steps = member.filename, PurePosixPath(member.filename).parts
        bundled = name.startswith(f"{_BUNDLES}/") and ".." not in steps and len(steps) < _MAX_DEPTH
        if not (name in (_RESULTS, _SECRETS) or bundled) or _UNSAFE.search(name):
            raise ValueError(f"{name[:100]!r} does not belong in one")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise ValueError(f"{name[:100]!r} is a link or a device")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name[:100]!r} is compressed in an unusual way")
        if name == _SECRETS and member.file_size > _MAX_SECRETS:
            raise ValueError("its secrets are too large")
    if all(member.filename != _RESULTS for member in members):
        raise ValueError(f"it has no {_RESULTS}")
    if (size := sum(member.file_size for member in members)) > room:
        raise ArenaError(
            f"the backup needs {size / 1e6:,.0f} MB, and the disk has {room / 1e6:,.0f} MB free. "
            "Nothing was changed. Make room, or restore elsewhere with --results FILE"
        )
    return size
