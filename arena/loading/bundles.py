"""Where bundles' files are: in a store, by their SHA-256, and in the copies that bots play from.

    league.bundles/files/DIGEST        a file, once, however many bundles have it
    league.bundles/manifests/DIGEST    a bundle

Everything in a store is written under a temporary name and then renamed, and never changes
afterwards. So processes may share a store, and a copy of it can be taken at any time.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

from arena.errors import ArenaError
from arena.loading.code import SCRIPTS
from arena.model.bundle import DIGEST, Bundle, Entry, Files, parse_manifest
from arena.model.files import LeagueFiles

UNUSED = 30 * 24 * 3600  # seconds, after which a cache deletes what nobody has asked for

_CHUNK = 2**20
_MAX_SCRIPT = 64 * 2**20
_TICK = 50_000_000  # nanoseconds; two writes this close may get the same time stamp


class Mismatch(ArenaError):
    """A file does not have the digest that it should."""


class Content(NamedTuple):
    """What a file held when it was read."""

    stamp: tuple[int, ...]  # changes with every write
    digest: str
    portable: str  # the digest, but alike for a script with either kind of line ends
    size: int
    mode: int


_contents: dict[tuple[Path, bool], Content] = {}


def is_script(name: str) -> bool:
    return PurePath(name).suffix.lower() in SCRIPTS


def content(path: Path, *, script: bool = False) -> Content:
    """A process reads a file again only after it has been written."""
    status = path.stat()
    stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    if (known := _contents.get((path, script))) and known.stamp == stamp:
        return known
    settled = abs(time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)) > _TICK
    with path.open("rb") as file:
        if script and status.st_size <= _MAX_SCRIPT:
            data = file.read()
            digest = hashlib.sha256(data).hexdigest()
            portable = hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()  # Git changes them
        else:
            digest = portable = hashlib.file_digest(file, "sha256").hexdigest()
        mode = 0o755 if status.st_mode & 0o100 else 0o644
        found = Content(stamp, digest, portable, file.tell(), mode)
    if settled:
        _contents[path, script] = found
    return found


class Store:
    """A folder of bundles, which is made when the first is added."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @staticmethod
    def beside(results: Path) -> "Store":
        return Store(LeagueFiles.of(results).bundles)

    def file(self, digest: str) -> Path:
        return self.path / "files" / digest

    def lacks(self, bundle: Bundle) -> list[Entry]:
        """The bundle's files that are not here, or have been cut short."""
        return [entry for entry in bundle.files if _size(self.file(entry.digest)) != entry.size]

    def add(self, files: Files) -> Files:
        """Keep a bundle, and return it as it is found here.

        Raises `Mismatch` if one of its files has changed since the bundle was made.
        """
        bundle = files.bundle
        if files.in_place:
            self.add_manifest(bundle)
            return files
        for entry in {entry.digest: entry for entry in self.lacks(bundle)}.values():
            with _renamed_to(self.file(entry.digest)) as draft:
                _copy(files, entry, draft)
        self.add_manifest(bundle)
        return replace(files, store=self.path, origins={})

    def add_manifest(self, bundle: Bundle) -> None:
        if _size(manifest := self._manifest(bundle.digest)) != len(bundle.manifest):
            with _renamed_to(manifest) as draft:
                draft.write_bytes(bundle.manifest)

    def add_file(self, digest: str, data: Iterable[bytes], *, durable: bool = True) -> None:
        """Raises `Mismatch`, and keeps nothing, unless the data has this digest."""
        with _renamed_to(self.file(digest), durable=durable) as draft:
            if _write_new(draft, data) != digest:
                raise Mismatch("a file changed while it was being copied")

    def bundle(self, digest: str) -> Bundle:
        path = self._manifest(digest)
        try:
            bundle = parse_manifest(path.read_bytes())
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise ArenaError(f"cannot read the bundle {path}: {reason}") from error
        if bundle.digest != digest:
            raise Mismatch(f"{path} is damaged")
        return bundle

    def _manifest(self, digest: str) -> Path:
        if not DIGEST.fullmatch(digest):  # it may come from a results file that was shared
            raise ArenaError(f"{digest[:80]!r} is not the digest of a bundle")
        return self.path / "manifests" / digest


def unpack(files: Files, root: Path) -> None:
    """Make the folder `root` with a bundle's files. Raises `Mismatch` if one is not as it was."""
    bundle = files.bundle
    (root / bundle.folder).mkdir(parents=True)
    for entry in bundle.files:
        (target := root / entry.path).parent.mkdir(parents=True, exist_ok=True)
        _copy(files, entry, target)
        # A write to a file from outside its folder should fail, since it would be lost.
        outside = bundle.relative(entry).startswith("../")
        target.chmod(entry.mode & (0o555 if outside else 0o755))
    for inner, _, _ in os.walk(root):
        Path(inner).chmod(0o755)  # whatever the umask: a sandbox may run as another user


def link(path: Path, target: Path) -> None:
    """Show a library or a secret in a bot's copy of its files."""
    if os.path.lexists(path):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.symlink_to(target, target.is_dir())
    except OSError:  # On Windows, a link takes a privilege.
        (shutil.copytree if target.is_dir() else shutil.copy)(target, path)


def _copy(files: Files, entry: Entry, target: Path) -> None:
    origin = files.origin(entry)
    try:
        if entry.digest in files.origins:  # it is hashed already, unless it has been written since
            script = is_script(entry.path)
            before = content(origin, script=script)
            shutil.copyfile(origin, target)
            same = before.digest == entry.digest and content(origin, script=script) == before
        else:
            same = _write_new(target, chunks(origin)) == entry.digest
    except FileNotFoundError:
        raise Mismatch(f"{origin}, its {entry.path}, is missing") from None
    if not same and entry.digest in files.origins:
        raise Mismatch(f"{origin} changed while it was being read. Try again when it is saved")
    if not same:
        # Its size is right, so nothing else would tell the next run that it must be copied again.
        with contextlib.suppress(OSError):
            origin.replace(origin.with_suffix(".damaged"))
        raise Mismatch(f"{origin}, the copy of its {entry.path}, is damaged")


def chunks(path: Path, size: int = _CHUNK) -> Iterator[bytes]:
    with path.open("rb") as file:
        while data := file.read(size):
            yield data


def cache(name: str) -> Path:
    """A folder in the user's own cache, or else in a temporary one."""
    with contextlib.suppress(OSError, RuntimeError):
        given = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
        folder = Path(given or Path.home() / ".cache", "powergrid-arena", name).absolute()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder.resolve()
    return _temporary(name)


@functools.cache
def _temporary(name: str) -> Path:
    folder = Path(tempfile.mkdtemp(prefix=f"arena-{name}-")).resolve()
    atexit.register(remove, folder)
    return folder


class Scratch:
    """A private folder that lasts until `close`, or until this process ends.

    It lies in the cache, since the system's temporary folder may be in memory. Its owner holds a
    lock, so the folder of a process that was killed is recognised, and goes when the next is made.
    """

    def __init__(self) -> None:
        import filelock  # It is slow to import, and reading a bot seldom needs it.

        parent = cache("running")
        for other in filter(Path.is_dir, parent.iterdir()):
            with contextlib.suppress(OSError), filelock.FileLock(f"{other}.lock", timeout=0):
                remove(other)
                Path(f"{other}.lock").unlink()
        self.path = parent / secrets.token_hex(8)
        self._lock = filelock.FileLock(f"{self.path}.lock", thread_local=False)
        self._lock.acquire()
        self.path.mkdir(0o700)
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        remove(self.path)
        self._lock.release(force=True)
        with contextlib.suppress(OSError):
            Path(self._lock.lock_file).unlink()


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def _renamed_to(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """A temporary name to write a file under. It gets its real one unless there is an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        yield draft
        if durable:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write_new(path: Path, data: Iterable[bytes]) -> str:
    """Returns the digest of what it wrote."""
    digest = hashlib.sha256()
    with path.open("xb") as file:
        for chunk in data:
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


def _size(path: Path) -> int | None:
    with contextlib.suppress(OSError):
        return path.stat().st_size
    return None
