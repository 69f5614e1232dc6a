"""Unpacking a zip or tar file that anybody may have made."""

import contextlib
import errno
import functools
import gzip
import os
import re
import shutil
import stat
import struct
import tarfile
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from arena.errors import ArenaError, InputError
from arena.programs.collect import needs_listing
from arena.programs.description import BOT_TOML
from arena.programs.paths import largest, written_size

_CHUNK = 2**20
_MAX_PATH, _MAX_DEPTH = 1000, 50
_LITTER = {"__MACOSX", ".DS_Store", "__pycache__", ".git", ".mypy_cache", ".ruff_cache"}
_OF_AN_ENVIRONMENT = {"bin", "include", "lib", "lib64", "scripts", "share", "pyvenv.cfg"}
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1  # flags of an entry
_UNICODE_PATH = 0x7075  # an extra field of an entry
# Python puts no bound on what one read of bzip2 or LZMA data expands to.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_INDEX_BYTES_PER_ENTRY = 500
_TAR_BYTES_PER_ENTRY = 2048  # for its headers and its padding
_LISTED_PER_ENTRY = 10  # An archive may list more than its limit, since litter is not unpacked.
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe")  # a script, and Linux's and macOS's


class Limits(NamedTuple):
    """The most that an archive may hold."""

    packed: int
    unpacked: int
    entries: int


class _Member(NamedTuple):
    """One entry of either kind of archive."""

    name: str  # with / between its parts, and at the end of a folder's
    size: int
    mode: int
    open: Callable[[], IO[bytes] | None] | None  # None for a link or a special file

    @property
    def parts(self) -> list[str]:
        return [part for part in self.name.split("/") if part not in ("", ".")]


def unpack(archive: Path, folder: Path, limits: Limits, name: str | None = None) -> None:
    """Make `folder` and fill it with an archive's files, or raise `InputError` and leave none.

    The error calls the archive `name`, and shows no other path of this machine. A full disk is not
    the archive's fault, so that is an `ArenaError`.
    """
    folder.mkdir(parents=True)
    try:
        with archive.open("rb") as file, _members(file, limits, folder) as members:
            for path, member in _files(members, limits).items():
                _extract(member, folder / path)
    except Exception as error:  # zipfile and tarfile raise all sorts for a damaged archive
        shutil.rmtree(folder, ignore_errors=True)
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        kind = ArenaError if is_full else InputError
        raise kind(f"{name or archive} cannot be unpacked: {_reason(error)}") from error


def mend_programs(folder: Path) -> None:
    """Windows and course sites drop a program's mode, and Windows spoils a script's line ends."""
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    if not any(path.name == BOT_TOML for path in files):  # Only a command runs a program.
        return
    for path in files:
        with path.open("rb") as file:
            start = file.read(_CHUNK)
        if start.startswith(_PROGRAM_STARTS) or path.suffix == ".sh":
            path.chmod(0o755)
            is_script = len(start) < _CHUNK and b"\0" not in start
            if is_script and start.partition(b"\n")[0].endswith(b"\r"):
                path.write_bytes(start.replace(b"\r\n", b"\n"))


def _reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return "it is damaged, or not a zip file or a .tar.gz. Make it again"


@contextlib.contextmanager
def _members(file: IO[bytes], limits: Limits, scratch: Path) -> Iterator[list[_Member]]:
    """The content says which kind it is, since people rename one to the other."""
    start = file.read(512)
    if (size := file.seek(0, 2)) > limits.packed:
        raise InputError(
            f"it has {written_size(size)}, and the limit is {written_size(limits.packed)}"
        )
    file.seek(0)
    with contextlib.ExitStack() as stack:
        if start.startswith(b"\x1f\x8b"):
            plain = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
            _decompress(file, plain, limits)
            yield _in_tar(stack.enter_context(tarfile.open(fileobj=plain, mode="r:")), limits)
        elif start[257:262] == b"ustar" and not start.startswith(b"PK\3\4"):
            yield _in_tar(stack.enter_context(tarfile.open(fileobj=file, mode="r:")), limits)
        else:
            _check_index(file, size, limits)
            yield _in_zip(stack.enter_context(zipfile.ZipFile(file)))


def _decompress(file: IO[bytes], plain: IO[bytes], limits: Limits) -> None:
    """`tarfile` would hold a header of any size in memory, so the whole is bounded first."""
    most = 2 * limits.unpacked + _TAR_BYTES_PER_ENTRY * _LISTED_PER_ENTRY * limits.entries
    with gzip.GzipFile(fileobj=file, mode="rb") as packed:
        while chunk := packed.read(_CHUNK):
            plain.write(chunk)
            if plain.tell() > most:
                raise InputError(f"it unpacks to over the limit of {written_size(limits.unpacked)}")
    plain.seek(0)


def _in_tar(archive: tarfile.TarFile, limits: Limits) -> list[_Member]:
    members: list[_Member] = []
    plain: dict[str, tarfile.TarInfo] = {}
    for entry in archive:
        if len(members) == _LISTED_PER_ENTRY * limits.entries:
            raise _too_many(limits)
        if entry.size < 0:
            raise tarfile.ReadError("a negative size")
        if entry.isreg():
            plain[entry.name] = entry
        # A hard link is only how tar stores a file for the second time.
        content = plain.get(entry.linkname, entry) if entry.islnk() else entry
        opener = functools.partial(archive.extractfile, content) if content.isreg() else None
        name = f"{entry.name}/" if entry.isdir() else entry.name
        members.append(_Member(name, content.size, entry.mode, opener))
    return members


def _check_index(file: IO[bytes], size: int, limits: Limits) -> None:
    """Refuse before `ZipFile` reads the index, which takes far more memory than disk."""
    file.seek(max(0, size - 2**16 - 100))
    tail = file.read()
    end = tail.rindex(b"PK\5\6")
    entries, index = struct.unpack_from("<HI", tail, end + 10)
    if tail[max(0, end - 76) :].startswith(b"PK\6\6"):  # zip64
        entries, index = struct.unpack_from("<QQ", tail, end - 76 + 32)
    most = _LISTED_PER_ENTRY * limits.entries
    if entries > most or index > max(_CHUNK, 3 * limits.entries * _INDEX_BYTES_PER_ENTRY):
        raise _too_many(limits)


def _in_zip(archive: zipfile.ZipFile) -> list[_Member]:
    members = []
    for entry in archive.infolist():
        if entry.flag_bits & _ENCRYPTED:
            raise InputError("it has a password. Zip it without one")
        if entry.compress_type not in _METHODS:
            fix = "Zip it with the usual one, Deflate"
            raise InputError(f"it is compressed in an unusual way. {fix}")
        mode = entry.external_attr >> 16
        is_plain = stat.S_IFMT(mode) in (0, stat.S_IFREG, stat.S_IFDIR)
        opener = functools.partial(archive.open, entry) if is_plain else None
        # Windows PowerShell writes backslashes.
        members.append(_Member(_name(entry).replace("\\", "/"), entry.file_size, mode, opener))
    return members


def _name(entry: zipfile.ZipInfo) -> str:
    if entry.flag_bits & _UTF8_NAME:
        return entry.orig_filename
    written, at = entry.orig_filename.encode("cp437"), 0
    while at + 4 <= len(entry.extra):  # Python reads this field only from 3.12 on.
        kind, size = struct.unpack_from("<HH", entry.extra, at)
        field, at = entry.extra[at + 4 : at + 4 + size], at + 4 + size
        if kind == _UNICODE_PATH and field[:5] == struct.pack("<BI", 1, zlib.crc32(written)):
            written = field[5:] or written
    try:
        return written.decode()  # macOS and Linux write UTF-8 without saying so.
    except UnicodeError:
        return entry.orig_filename


def _too_many(limits: Limits) -> InputError:
    return InputError(f"it has more than the limit of {limits.entries:,} files and folders")


def _wanted(members: list[_Member]) -> Iterator[_Member]:
    """The files, less litter and virtual environments, which are no part of a bot."""
    files = [(each, each.parts) for each in members if each.parts and not each.name.endswith("/")]
    environments = {tuple(parts[:-1]) for _, parts in files if parts[-1] == "pyvenv.cfg"}
    # `python -m venv .` makes one in the bot's own folder.
    homes = {tuple(parts[:-1]) for _, parts in files if parts[-1].endswith((".py", BOT_TOML))}
    for member, parts in files:
        in_environment = any(
            (above := tuple(parts[:depth])) in environments
            and (part.lower() in _OF_AN_ENVIRONMENT or (above and above not in homes))
            for depth, part in enumerate(parts[:_MAX_DEPTH])
        )
        # Windows marks a download with such a file, and can have no other name with a colon.
        marks = member.name.endswith(":Zone.Identifier") or (os.name == "nt" and ":" in member.name)
        if not (in_environment or marks or _LITTER.intersection(parts)):
            yield member


def _files(members: list[_Member], limits: Limits) -> dict[str, _Member]:
    """The files to write, by their paths. Every entry is checked before anything is written."""
    files = {}
    taken: dict[str, tuple[str, bool]] = {}  # as a Mac compares paths: its spelling; is it a file?
    for member in _wanted(members):
        _check_name(member)
        path = "/".join(member.parts)
        try:
            if member.open is None:
                fix = "Put a plain file in its place"
                raise InputError(f"{path!r} is a link or a special file. {fix}")
            _take(member.parts, taken)
        except InputError:
            if not needs_listing(path):  # The bot would be without a hidden file anyway.
                raise
        else:
            files[path] = member
        if len(taken) > limits.entries:
            raise _too_many(limits)
    sizes = {path: member.size for path, member in files.items()}
    if (size := sum(sizes.values())) > limits.unpacked:
        raise InputError(
            f"it unpacks to {written_size(size)}, and the limit is "
            f"{written_size(limits.unpacked)}. {largest(sizes)}"
        )
    return files


def _check_name(member: _Member) -> None:
    name, shown = member.name, repr(member.name[:100])
    if re.match("/|[A-Za-z]:/", name) or any(not part.strip(". ") for part in member.parts):
        raise InputError(f"{shown} could lead out of its folder. Use plain relative paths")
    if "\\" in name:
        raise InputError(f"{shown} has a backslash. Rename it")
    if len(name) > _MAX_PATH or len(member.parts) > _MAX_DEPTH:
        raise InputError(f"the path {shown} is too long")
    if any(unicodedata.category(character) == "Cc" for character in name.removesuffix("\r")):
        raise InputError(f"{shown} has a control character. Rename it")


def _take(parts: list[str], taken: dict[str, tuple[str, bool]]) -> None:
    for depth in range(1, len(parts) + 1):
        path, is_file = "/".join(parts[:depth]), depth == len(parts)
        key = unicodedata.normalize("NFC", path).casefold()
        if key in taken and (is_file or taken[key] != (path, False)):
            raise InputError(f"it has both {taken[key][0]!r} and {path!r}. Keep one of them")
        taken[key] = path, is_file


def _extract(member: _Member, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    source = member.open() if member.open else None
    assert source
    with source, path.open("xb") as target:
        shutil.copyfileobj(source, target, _CHUNK)  # Both libraries stop at the checked size.
    path.chmod(0o755 if member.mode & 0o100 else 0o644)
