"""A version of a bot: its bundle, the digest that names it, and the store that keeps its files.

The version covers all that decides how a bot plays, and nothing else. It holds no path of the bot's
folder and no time stamp, so it survives moving the folder or cloning it.
"""

import atexit
import contextlib
import functools
import hashlib
import json
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple

from arena.errors import ArenaError, InputError
from arena.model.bots import (
    DIGEST,
    BotSpec,
    Bundle,
    Entry,
    Files,
    Installed,
    Program,
    parse_manifest,
)
from arena.model.leagues import LeagueFiles
from arena.programs import plugins
from arena.programs.collect import CODE, Collector
from arena.programs.paths import largest, written_size
from arena.programs.sources import SCRIPTS, module_files, reached_from

MAX_BYTES = 2**30  # of the files that are kept for one version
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


def bundled(bot: BotSpec, found: Collector, files: Files) -> BotSpec:
    """The bot with its version, and with `files` listing what was found and what they had before.

    Each file is read now, for its digest. `keep` or the bot's first process makes the copy.
    """
    home, before = found.home, files.bundle
    entries = {Path(os.path.normpath(home / before.relative(e))): e for e in before.files}
    new = [path for path in found.files - entries.keys() if path.drive == home.drive]
    if not files.in_place:
        _check_size(new)
    origins = dict(files.origins)
    for path in new:
        read = content(path, script=_is_script(path))
        entries[path], origins[read.digest] = Entry("", read.mode, read.size, read.digest), path
    linked = (Path(os.path.normpath(home / name)) for name in found.links)
    root = Path(os.path.commonpath([home, *(path.parent for path in (*entries, *linked))]))
    listed = (e._replace(path=path.relative_to(root).as_posix()) for path, e in entries.items())
    described = _described(bot)
    paths = {text: _from(home, path) for text, path in found.paths.items()}
    if paths or "paths" in before.bot:
        described["paths"] = paths | before.bot.get("paths", {})
    if bot.label:
        data = {_from(home, path) for path in found.data}
        described["data"] = sorted(data.union(before.bot.get("data", [])))
    bundle = Bundle(tuple(sorted(listed)), home.relative_to(root).as_posix(), described)
    links = {**files.links, **found.links}
    bot = replace(bot, files=replace(files, bundle=bundle, origins=origins, links=links))
    return replace(bot, version=version_of(bot))


def version_of(bot: BotSpec) -> str:
    """A digest of the bot's code, options, variables and data. A label stands for the code."""
    program = bot.program
    identity: object = None
    data = _digests(bot.files) if bot.files else {}
    if program and bot.files and bot.label:
        data = {name: data[name] for name in bot.files.bundle.bot["data"] if name in data}
    elif program:
        code = {name: data.pop(name) for name in list(data) if _is_code(name, program)}
        identity = _identity_of_program(program, code)
    elif isinstance(bot.source, Installed) and not bot.label:
        identity = _identity_of_installed(bot.source.name)
    parts = [identity, dict(bot.options), dict(program.env) if program else {}, _listed(data)]
    if not any(parts):
        return bot.label
    if isinstance(identity, str) and not any(parts[1:]):
        return identity
    return f"{bot.label}+{short_digest(parts)}" if bot.label else short_digest(parts)


def code_version(installed: Installed) -> str:
    """The version of an installed bot that has no options."""
    return version_of(BotSpec(installed.name, installed))


def _digests(files: Files) -> dict[str, str]:
    """Each file's digest, by its path from the bot's folder. A script's line ends do not count."""
    found = {}
    for entry in files.bundle.files:
        digest = entry.digest
        if _is_script(entry.path):
            read = content(files.origin(entry), script=True)
            digest = read.portable if read.digest == digest else digest
        if not is_description(name := files.bundle.relative(entry)):
            found[name] = digest
    return found


def is_description(name: str) -> bool:
    """Whether this path from a bot's folder is its `bot.toml`, of which only the meaning counts."""
    return name.replace("../", "") == "bot.toml"


def short_digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def _described(bot: BotSpec) -> dict[str, Any]:
    """What `restored` needs besides the files."""
    described: dict[str, Any] = {"options": dict(bot.options)}
    match bot.source:
        case Program(file, class_name, command, protocol, build, env):
            if file:
                described |= {"file": file, "class": class_name, "env": dict(env)}
            else:
                how = {"argv": command, "protocol": protocol, "build": build, "env": dict(env)}
                described["command"] = how
        case Installed(name):
            described |= {"plugin": name, "code": code_version(bot.source)}
    return described


def _is_code(name: str, program: Program) -> bool:
    if program.file:
        return name.lower().endswith((".py", ".so", ".pyd"))
    return PurePosixPath(name).suffix.lower() in CODE or f"./{name}" == program.command[0]


def _identity_of_program(program: Program, sources: Mapping[str, str]) -> object:
    if program.file:  # Its name does not count, so a copy of a bot is the same bot.
        modules = {name: digest for name, digest in sources.items() if name != program.file}
        return [program.class_name, sources.get(program.file), _listed(modules)]
    first, *words = program.command
    if Path(first).is_absolute() or Path(first).name.startswith("python"):
        first = Path(first).name.rstrip("0123456789.")  # Where it is installed does not count.
    how = [each for each in (program.protocol, program.build) if each not in ("grpc", "")]
    return [[first, *words], _listed(sources), *how]


def _listed(digests: Mapping[str, str]) -> list[tuple[str, str]]:
    """Where a file outside the bot's folder is does not count."""
    return sorted(
        (PurePosixPath(name).name if name.startswith("../") else name, digest)
        for name, digest in digests.items()
    )


def _identity_of_installed(name: str) -> object:
    """A built-in bot has a number. Any other has its module, its package's release, and what the
    module imports from that package. The release stands for data, which cannot be found."""
    if (bot := plugins.find(name)).built_in:
        return f"{plugins.built_in_version(name):012x}"
    from importlib import metadata  # slow to import

    make, arguments = bot.make, []
    while isinstance(make, functools.partial):
        arguments.append(json.dumps([make.args, make.keywords], default=lambda _: None))
        make = make.func
    module = getattr(make, "__module__", None) or bot.module
    package = module.partition(".")[0]
    sources = []
    if location := getattr(sys.modules.get(package), "__file__", None):
        root = Path(location).parents[hasattr(sys.modules[package], "__path__")]
        for path in reached_from(module_files(module, root, package), root, package):
            read = content(path, script=_is_script(path))
            sources.append((path.relative_to(root).as_posix(), read.portable))
    try:
        release = metadata.version(bot.package)
    except metadata.PackageNotFoundError:
        release = None
    return [bot.name, getattr(make, "__name__", None), arguments, sorted(sources), release]


def _from(home: Path, path: Path) -> str:
    """On Windows, a file on another drive is left where it is."""
    return Path(os.path.relpath(path, home) if path.drive == home.drive else path).as_posix()


def _check_size(files: list[Path]) -> None:
    sizes = {str(path): path.stat().st_size for path in files}
    if (size := sum(sizes.values())) > MAX_BYTES:
        raise InputError(
            f"the bot has {written_size(size)} of files, and at most {written_size(MAX_BYTES)} can "
            f"be kept for a version. {largest(sizes)}. To play it without keeping a copy, write "
            "bundle = false in its entry of a league file"
        )


def _is_script(name: str | Path) -> bool:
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
    """A folder of bundles, which is made when the first is added.

    `files/DIGEST` is a file, kept once however many bundles have it, and `manifests/DIGEST` is a
    bundle. Each is written under a temporary name and then renamed, and never changes afterwards.
    So processes may share a store, and a copy of it can be taken at any time.
    """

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
        if not files.in_place:
            for entry in {entry.digest: entry for entry in self.lacks(bundle)}.values():
                with _renamed_to(self.file(entry.digest)) as draft:
                    _copy(files, entry, draft)
            files = replace(files, store=self.path, origins={})
        self.add_manifest(bundle)
        return files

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


def keep(bot: BotSpec, store: Store) -> BotSpec:
    """The bot, once its files are in `store`. Nothing of the bot is run."""
    try:
        return replace(bot, files=store.add(bot.files)) if bot.files else bot
    except Mismatch as error:
        raise Mismatch(f"cannot keep the files of {bot.name}: {error}") from error
    except OSError as error:
        raise ArenaError(
            f"cannot keep the files of {bot.name} in {store.path}: {error.strerror}"
        ) from error


def restored(name: str, version: str, store: Store, digest: str) -> BotSpec:
    """The bot that a kept bundle describes: an earlier version, or an upload. It is confined."""
    bundle = store.bundle(digest)
    if lacking := store.lacks(bundle):
        raise InputError(
            f"{store.path} does not have its file {lacking[0].path}: it was deleted or damaged, or "
            "the bot had bundle = false"
        )
    described = bundle.bot
    source: Installed | Program
    try:
        if "plugin" in described:
            source = Installed(described["plugin"])
        elif "file" in described:
            source = Program(described["file"], described["class"], env=described["env"])
        else:
            how = described["command"]
            words = tuple(word.replace("\0", ".") for word in how["argv"])  # \0 is its folder
            source = Program("", None, words, how["protocol"], how["build"], how["env"])
        options = dict(described["options"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"the bundle {digest} does not describe a bot") from error
    return BotSpec(name, source, version, options, Files(bundle, store=store.path), sandbox=True)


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
    origin, script = files.origin(entry), _is_script(entry.path)
    try:
        if entry.digest in files.origins:  # It is hashed already, unless it has been written since.
            before = content(origin, script=script)
            shutil.copyfile(origin, target)
            if before.digest != entry.digest or content(origin, script=script) != before:
                fix = "Try again when it is saved"
                raise Mismatch(f"{origin} changed while it was being read. {fix}")
        elif _write_new(target, chunks(origin)) != entry.digest:
            # Its size is right, so nothing else would tell the next run to copy it again.
            with contextlib.suppress(OSError):
                origin.replace(origin.with_suffix(".damaged"))
            raise Mismatch(f"{origin}, the copy of its {entry.path}, is damaged")
    except FileNotFoundError:
        raise Mismatch(f"{origin}, its {entry.path}, is missing") from None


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
