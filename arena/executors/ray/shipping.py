"""Bots' files, packed for a cluster's nodes. Ray uploads the folder, caches it and removes it."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from arena.errors import InputError
from arena.model.specs import Address, BotSpec, Command, File

MAX_BYTES = 450 * 2**20  # Ray takes 512 MB
MAX_FILES = 50_000
_NEVER = (".db", ".db-wal", ".db-shm", ".bak", ".logs", ".secrets", ".key", "__pycache__")


def pack(bots: Iterable[BotSpec], upload: Path) -> None:
    """Copy what the bots need under `upload`, each file at the same place relative to the rest."""
    (upload / "files").mkdir()
    seen: set[Path] = set()
    folders: set[Path] = set()
    size = 0
    for bot in bots:
        paths = list(_named_files(bot))
        if (folder := _folder(bot)) and folder not in folders:
            folders.add(folder)
            _moved(folder, upload).mkdir(parents=True, exist_ok=True)
            (_moved(folder, upload) / ".here").touch()  # Ray would drop an empty folder
        else:
            folder = None
        for path in _files(paths, folder):
            if path in seen:
                continue
            seen.add(path)
            size += path.stat().st_size
            if size > MAX_BYTES or len(seen) > MAX_FILES:
                raise InputError(
                    f"with those of {bot.name} in {folder or path.parent}, the bots' files pass "
                    f"the {MAX_BYTES // 2**20} MB and {MAX_FILES:,} files that can be sent to a "
                    "cluster. Give each bot a folder of its own, or install it on the nodes."
                )
            _moved(path, upload).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, _moved(path, upload))


def unpacked(bot: BotSpec, upload: Path) -> BotSpec:
    """The bot as a node sees it, with `upload` in place."""
    source = bot.source
    match source:
        case File(path):
            source = replace(source, path=_moved(path, upload))
        case Command(argv, folder):
            words = tuple(_moved_word(word, upload) for word in argv)
            source = replace(source, argv=words, folder=_moved(folder, upload))
        case Address(ca=Path() as ca):
            source = replace(source, ca=_moved(ca, upload))
    return replace(bot, source=source, include=tuple(_moved(p, upload) for p in bot.include))


def _folder(bot: BotSpec) -> Path | None:
    match bot.source:
        case File(path):
            return path.parent
        case Command(folder=folder):
            return folder
    return None


def _named_files(bot: BotSpec) -> Iterator[Path]:
    yield from bot.include
    match bot.source:
        case File(path) | Address(ca=Path() as path):
            yield path


def _files(named: list[Path], folder: Path | None) -> Iterator[Path]:
    """The named files, and the folder less results, secrets, hidden files and environments."""
    yield from named
    for root, folders, names in os.walk(folder, followlinks=True) if folder else ():
        here = Path(root)
        folders[:] = [name for name in folders if _wanted(name) and _worth_entering(here / name)]
        yield from (here / name for name in names if _wanted(name) and (here / name).is_file())


def _wanted(name: str) -> bool:
    return not (name.startswith(".") or name.endswith(_NEVER))


def _worth_entering(folder: Path) -> bool:
    loops = folder.is_symlink() and any(map(folder.samefile, folder.parents))
    return not (loops or (folder / "pyvenv.cfg").exists())


def _moved(path: Path, upload: Path) -> Path:
    return upload.joinpath("files", *Path(os.path.normpath(path.absolute())).parts[1:])


def _moved_word(word: str, upload: Path) -> str:
    sent = Path(word).is_absolute() and os.path.isfile(_moved(Path(word), upload))  # noqa: PTH113
    return str(_moved(Path(word), upload)) if sent else word
