"""A sandboxed bot's files: its bundle on the way in, and what its build made on the way out."""

import functools
import itertools
import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

from arena.errors import ArenaError
from arena.loading import paths
from arena.loading.bundles import Bundle, Store
from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.model.specs import BotSpec, Command, File
from arena.seats.sandbox import limits
from arena.seats.sandbox.availability import require_sandbox
from arena.seats.sandbox.mounts import BOT

_MAX_DEPTH = 50


def placed(bot: BotSpec) -> BotSpec:
    """A kept bot with the paths that it has in its sandbox, and its bundle ready to `mount`."""
    source = bot.source
    assert bot.kept
    bundle = bundle_of(bot)
    try:
        mount = Store(bot.kept.store).unpacked(bot.bundle)
    except ArenaError as error:
        raise Voided(f"the kept files of {bot.name} cannot be used: {error}") from error
    home = BOT / bundle.folder
    if isinstance(source, File):
        source = replace(source, path=home / source.path.name)
    elif isinstance(source, Command):
        own = {str(path): str(BOT / e.path) for path, e in bundle.places(bot.kept.home).items()}
        words = (own.get(word) or _moved(word, source.folder, home) for word in source.argv)
        source = replace(source, argv=tuple(words), folder=home)
    return replace(bot, source=source, mount=mount, cwd=home, include=())


def bundle_of(bot: BotSpec) -> Bundle:
    assert bot.kept
    return _bundle(bot.kept.store, bot.bundle)


@functools.lru_cache(maxsize=256)
def _bundle(store: Path, digest: str) -> Bundle:
    require_sandbox(store)
    return Store(store).bundle(digest)


def _moved(word: str, folder: Path, home: Path) -> str:
    """A full path in the bot's folder may be that of a program which its build is yet to make."""
    inside = word.startswith(f"{paths.tidy(folder)}/") and not paths.exists(word)
    return str(home / Path(word).relative_to(paths.tidy(folder))) if inside else word


def copy_products(made: Path, copy: Path) -> None:
    """Copy a folder that a build has filled. No link in it is followed. Raises `Faulted`."""
    count = size = 0
    folders = [Path()]
    for folder in folders:
        (copy / folder).mkdir(parents=True)
        (copy / folder).chmod(0o755)
        try:
            with os.scandir(made / folder) as entries:
                listed = itertools.islice(entries, limits.BUILD_FILES + 1)
                found = {folder / each.name: each.stat(follow_symlinks=False) for each in listed}
        except OSError as error:
            raise _refusal(f"a folder that cannot be read: {error.strerror}") from error
        count += len(found)
        size += sum(status.st_size for status in found.values())  # holes and hard links too
        if count > limits.BUILD_FILES or size > limits.BUILD_DISK:
            most = f"{limits.BUILD_FILES:,} files or {limits.BUILD_DISK // 2**20} MB"
            raise _refusal(f"more than the cap of {most}")
        if len(folder.parts) > _MAX_DEPTH or any(len(bytes(path)) > 2000 for path in found):
            raise _refusal("a path that is too long")
        for path, status in found.items():
            if stat.S_ISDIR(status.st_mode):
                folders.append(path)
            elif stat.S_ISLNK(status.st_mode):
                (copy / path).symlink_to((made / path).readlink())
            elif stat.S_ISREG(status.st_mode):
                if not os.access(made / path, os.R_OK):
                    raise _refusal(f"a file that cannot be read: {path}")
                shutil.copyfile(made / path, copy / path)
                (copy / path).chmod(0o755 if status.st_mode & 0o100 else 0o644)


def _refusal(what: str) -> Faulted:
    return Faulted(FaultKind.STARTUP, f"its build left {what}")
