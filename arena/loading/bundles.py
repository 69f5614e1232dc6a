"""A bundle lists the files of one version of a bot. A store keeps both, by their SHA-256.

    league.bundles/files/DIGEST        a file, once, however many bundles have it
    league.bundles/manifests/DIGEST    a bundle
    league.bundles/unpacked/DIGEST/    a bundle as a folder; it can be made again

Everything is written under a temporary name and then renamed, and never changes afterwards. So
processes may share a store, and a copy of it can be taken at any time.
"""

import contextlib
import functools
import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from arena.errors import ArenaError
from arena.loading import digests

SUFFIX = ".bundles"
_CHUNK = 2**20
_DIGEST = re.compile("[0-9a-f]{64}")


class Mismatch(ArenaError):
    """A file does not have the digest that it should."""


class Entry(NamedTuple):
    """One file of a bundle. Its path is relative, with `/` between its parts and no `..`."""

    path: str
    mode: int  # 0o644 or 0o755
    size: int
    digest: str

    @staticmethod
    def of(path: str, content: digests.Content) -> "Entry":
        return Entry(path, 0o755 if content.executable else 0o644, content.size, content.digest)


@dataclass(frozen=True)
class Bundle:
    """A list of files, and how to start the bot that they make."""

    files: tuple[Entry, ...]
    folder: str = "."  # the bot's own, among the files' paths: some may lie beside or above it
    bot: Mapping[str, Any] = field(default_factory=dict)  # as `keeping` describes it

    @functools.cached_property
    def manifest(self) -> bytes:
        parts = {"files": sorted(self.files), "folder": self.folder, "bot": self.bot}
        return json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()

    @functools.cached_property
    def digest(self) -> str:
        return digests.of_bytes(self.manifest)

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.files)

    def places(self, home: Path) -> dict[Path, Entry]:
        """Where each file belongs, if the bot's folder is `home`."""
        up = [os.pardir] * len(Path(self.folder).parts)
        inside = f"{self.folder}/"  # the folder may have been renamed
        return {
            home / entry.path.removeprefix(inside)
            if entry.path.startswith(inside)
            else Path(os.path.normpath(home.joinpath(*up, entry.path))): entry
            for entry in self.files
        }

    @staticmethod
    def parse(manifest: bytes) -> "Bundle":
        """Raises `ValueError` for a manifest that names anything outside its folder."""
        try:
            parts = json.loads(manifest)
            bundle = Bundle(
                tuple(Entry(*row) for row in parts["files"]), parts["folder"], parts["bot"]
            )
            paths = [Path(bundle.folder), *(Path(entry.path) for entry in bundle.files)]
            valid = all(_DIGEST.fullmatch(entry.digest) for entry in bundle.files)
        except (KeyError, TypeError) as error:
            raise ValueError("it is not a manifest") from error
        if not valid or any(path.anchor or os.pardir in path.parts for path in paths):
            raise ValueError("it names a file outside its folder")
        return bundle


class Store:
    """A folder of bundles, which is made when the first is added."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @staticmethod
    def beside(results: Path) -> "Store":
        return Store(results.with_suffix(SUFFIX))

    def file(self, digest: str) -> Path:
        return self.path / "files" / digest

    def lacks(self, bundle: Bundle) -> list[Entry]:
        """The bundle's files that are not here, or have been cut short."""
        return [entry for entry in bundle.files if _size(self.file(entry.digest)) != entry.size]

    def add(self, bundle: Bundle, home: Path | None) -> None:
        """Keep a bundle, with the files of the bot at `home`, or with none.

        Raises `Mismatch` if one of them has changed since the bundle was made.
        """
        if home:
            places = {entry: path for path, entry in bundle.places(home).items()}
            for entry in {entry.digest: entry for entry in self.lacks(bundle)}.values():
                self._add_copy(entry.digest, places[entry])
        if _size(manifest := self._manifest(bundle.digest)) != len(bundle.manifest):
            self._write(manifest, [bundle.manifest])

    def add_file(self, digest: str, data: Iterable[bytes], *, durable: bool = True) -> None:
        """Raises `Mismatch`, and keeps nothing, unless the data has this digest."""
        self._write(self.file(digest), data, durable=durable)

    def touch(self, bundle: Bundle) -> None:
        """Mark a bundle and its files as used just now."""
        whole = self._manifest(bundle.digest), self.path / "unpacked" / bundle.digest
        for path in (*whole, *(self.file(entry.digest) for entry in bundle.files)):
            with contextlib.suppress(FileNotFoundError):
                os.utime(path)

    def bundle(self, digest: str) -> Bundle:
        path = self._manifest(digest)
        try:
            bundle = Bundle.parse(path.read_bytes())
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise ArenaError(f"cannot read the bundle {path}: {reason}") from error
        if bundle.digest != digest:
            raise Mismatch(f"{path} is damaged")
        return bundle

    def copy(self, entry: Entry, target: Path, mode: int | None = None) -> None:
        """Write one file of a bundle out. Raises `Mismatch` if the kept one is damaged."""
        target.parent.mkdir(parents=True, exist_ok=True)
        if _write_new(target, chunks(self.file(entry.digest))) != entry.digest:
            raise Mismatch(f"{self.file(entry.digest)}, the copy of {entry.path}, is damaged")
        target.chmod(mode or entry.mode & 0o755)

    def unpacked(self, digest: str) -> Path:
        """A folder of a bundle's files and nothing else. They are shared, so they are read-only."""
        self.unpack(digest, folder := self.path / "unpacked" / digest)
        return folder

    def unpack(self, digest: str, folder: Path, *, writable: bool = False) -> None:
        """Make `folder` from a bundle, all at once, unless it is there."""
        if folder.is_dir():
            return
        bundle, draft = self.bundle(digest), _draft(folder)
        try:
            (draft / bundle.folder).mkdir(parents=True)
            for entry in bundle.files:
                self.copy(entry, draft / entry.path, entry.mode & (0o755 if writable else 0o555))
            for inner, _, _ in () if writable else os.walk(draft):
                Path(inner).chmod(0o755)  # whatever the umask: a sandbox may run as another user
            draft.rename(folder)
        except OSError as error:
            if not folder.is_dir():  # or else another process was quicker
                raise ArenaError(f"cannot unpack a bundle in {folder.parent}: {error}") from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _manifest(self, digest: str) -> Path:
        if not _DIGEST.fullmatch(digest):  # it may come from a results file that was shared
            raise ArenaError(f"{digest[:80]!r} is not the digest of a bundle")
        return self.path / "manifests" / digest

    def _add_copy(self, digest: str, source: Path) -> None:
        """A file that was not written to meanwhile is not hashed again, which takes longest."""
        with _renamed_to(self.file(digest)) as draft:
            before = digests.content(source)
            shutil.copyfile(source, draft)
            if before.digest != digest or digests.content(source) != before:
                raise Mismatch(f"{source} changed while it was being copied")

    def _write(self, path: Path, data: Iterable[bytes], *, durable: bool = True) -> None:
        with _renamed_to(path, durable=durable) as draft:
            if _write_new(draft, data) != path.name:
                raise Mismatch("a file changed while it was being copied")


@contextlib.contextmanager
def _renamed_to(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """A temporary name to write a file under. It gets its real one unless there is an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft(path)
    try:
        yield draft
        if durable:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def chunks(path: Path, size: int = _CHUNK) -> Iterator[bytes]:
    with path.open("rb") as file:
        while data := file.read(size):
            yield data


def _write_new(path: Path, data: Iterable[bytes]) -> str:
    """Returns the digest of what it wrote."""
    digest = hashlib.sha256()
    with path.open("xb") as file:
        for chunk in data:
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


def _draft(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(8)}.tmp")


def _size(path: Path) -> int | None:
    with contextlib.suppress(OSError):
        return path.stat().st_size
    return None
