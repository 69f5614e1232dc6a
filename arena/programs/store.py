"""The store that keeps bundles' files by digest: putting a bot in, and copying its files out."""

import contextlib
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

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
from arena.programs.bundles import content, is_script

_CHUNK = 2**20


class Mismatch(ArenaError):
    """A file does not have the digest that it should."""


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
            # In the bundles of an earlier release, a null character stands for the bot's folder.
            words = tuple(word.replace("\0", ".") for word in how["argv"])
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
    origin, script = files.origin(entry), is_script(entry.path)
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
