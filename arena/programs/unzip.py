"""Unpacking a zip file that anybody may have made."""

import contextlib
import shutil
import stat
import struct
import unicodedata
import zipfile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from arena.errors import InputError
from arena.programs.paths import largest, written_size

_CHUNK = 2**20
_MAX_PATH, _MAX_DEPTH = 1000, 50
_LITTER = {"__MACOSX", ".DS_Store"}
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1  # flags of an entry
# Python puts no bound on what one read of bzip2 or LZMA data expands to.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_INDEX_BYTES_PER_ENTRY = 500


class Limits(NamedTuple):
    """The most that an archive may hold."""

    packed: int
    unpacked: int
    entries: int


def unpack(
    archive: Path, folder: Path, limits: Limits, name: str | None = None, *, tidy: bool = False
) -> None:
    """Make `folder` and fill it with an archive's files, or raise `InputError` and leave none.

    The error calls the archive `name`, and shows no other path of this machine. `tidy` is for an
    archive whose author cannot be asked for a better one.
    """
    folder.mkdir(parents=True)
    try:
        with archive.open("rb") as file:
            _check_packed(file, limits)
            with zipfile.ZipFile(file) as zipped:
                for path, entry in _files(zipped.infolist(), limits, tidy=tidy).items():
                    _extract(zipped, entry, folder / path)
    except Exception as error:  # zipfile raises all sorts for a damaged archive
        shutil.rmtree(folder, ignore_errors=True)
        raise InputError(f"{name or archive} cannot be unpacked: {_reason(error)}") from error


def _reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return "it is damaged, or not a zip file. Make it again"


def _check_packed(file: BinaryIO, limits: Limits) -> None:
    """Refuse before `ZipFile` reads the index, which takes far more memory than disk."""
    if (size := file.seek(0, 2)) > limits.packed:
        raise InputError(
            f"it has {written_size(size)}, and the limit is {written_size(limits.packed)}"
        )
    file.seek(max(0, size - 2**16 - 100))
    tail = file.read()
    end = tail.rindex(b"PK\5\6")
    entries, index = struct.unpack_from("<HI", tail, end + 10)
    if tail[max(0, end - 76) :].startswith(b"PK\6\6"):  # zip64
        entries, index = struct.unpack_from("<QQ", tail, end - 76 + 32)
    if entries > limits.entries or index > max(_CHUNK, limits.entries * _INDEX_BYTES_PER_ENTRY):
        raise _too_many(limits)


def _too_many(limits: Limits) -> InputError:
    return InputError(f"it has more than the limit of {limits.entries:,} files and folders")


def _tidied(entries: list[zipfile.ZipInfo]) -> list[zipfile.ZipInfo]:
    """The files, less `.git` and virtual environments, which are no part of a bot."""
    named = [(entry, "/" + entry.filename.replace("\\", "/")) for entry in entries]
    marks = (name for _, name in named if name.count("/") > 1 and name.endswith("/pyvenv.cfg"))
    environments = tuple(name.removesuffix("pyvenv.cfg") for name in marks)
    return [
        entry
        for entry, name in named
        if not (name.startswith(environments) or name.endswith("/") or "/.git/" in name)
    ]


def _files(
    entries: list[zipfile.ZipInfo], limits: Limits, *, tidy: bool
) -> dict[str, zipfile.ZipInfo]:
    """The files to write, by their paths. Every entry is checked before anything is written."""
    files = {}
    taken: dict[str, tuple[str, bool]] = {}  # as a Mac compares paths: its spelling; is it a file?
    for entry in _tidied(entries) if tidy else entries:
        parts = _parts(entry, tidy=tidy)
        if not parts or _LITTER.intersection(parts):
            continue
        _check_kind(entry, "/".join(parts))
        for depth in range(1, len(parts) + 1):
            path, is_file = "/".join(parts[:depth]), depth == len(parts) and not entry.is_dir()
            key = unicodedata.normalize("NFC", path).casefold()
            if key in taken and (is_file or taken[key] != (path, False)):
                raise InputError(f"it has both {taken[key][0]!r} and {path!r}. Keep one of them")
            taken[key] = path, is_file
        if len(taken) > limits.entries:
            raise _too_many(limits)
        if not entry.is_dir():
            files["/".join(parts)] = entry
    sizes = {path: entry.file_size for path, entry in files.items()}
    if (size := sum(sizes.values())) > limits.unpacked:
        raise InputError(
            f"it unpacks to {written_size(size)}, and the limit is "
            f"{written_size(limits.unpacked)}. {largest(sizes)}"
        )
    return files


def _parts(entry: zipfile.ZipInfo, *, tidy: bool) -> tuple[str, ...]:
    name = entry.orig_filename
    if not entry.flag_bits & _UTF8_NAME:
        with contextlib.suppress(UnicodeError):  # macOS and Linux write UTF-8 without saying so.
            name = name.encode("cp437").decode()
    if tidy:  # Windows PowerShell writes backslashes.
        name = name.replace("\\", "/")
    parts = tuple(part for part in name.split("/") if part not in ("", "."))
    shown = repr(name[:100])
    if "\\" in name:
        raise InputError(f"{shown} has a backslash. Zip it with another program, which writes /")
    if name.startswith("/") or ":" in name or any(not part.strip(". ") for part in parts):
        raise InputError(f"{shown} could lead out of its folder. Use plain relative paths")
    if len(name) > _MAX_PATH or len(parts) > _MAX_DEPTH:
        raise InputError(f"the path {shown} is too long")
    if any(unicodedata.category(character) == "Cc" for character in name.removesuffix("\r")):
        raise InputError(f"{shown} has a control character. Rename it")
    return parts


def _check_kind(entry: zipfile.ZipInfo, name: str) -> None:
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise InputError(f"{name!r} is a link or a special file. Put a plain file in its place")
    if entry.flag_bits & _ENCRYPTED:
        raise InputError("it has a password. Zip it without one")
    if entry.compress_type not in _METHODS:
        raise InputError("it is compressed in an unusual way. Zip it with the usual one, Deflate")


def _extract(zipped: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipped.open(entry) as source, path.open("xb") as target:
        shutil.copyfileobj(source, target, _CHUNK)  # zipfile stops at the size that was checked.
    path.chmod(0o755 if entry.external_attr >> 16 & 0o100 else 0o644)
