"""Expanding the wildcards of `files` and `include`."""

import glob
import itertools
import re
from pathlib import Path

from arena.errors import InputError
from arena.loading import paths, sources
from arena.loading.botfile import split_class
from arena.loading.imports import MAX_FILES
from arena.model.league import MAX_BOTS
from arena.model.specs import File

_WILDCARD = re.compile(r"[*?[]")
_IGNORED = {"__pycache__", "__MACOSX"}


def submissions(text: str, folder: Path) -> tuple[list[tuple[str, File]], list[Path]]:
    """The bots that match, with their names, and the folders that match but hold no bot.

    A bot is named after the last folder that a wildcard matched, or else after its file.
    """
    written, class_name = split_class(text)
    parts = _parts(written)
    files = [path for path in _matches(parts, folder, MAX_BOTS) if path.suffix.lower() == ".py"]
    if not files:
        raise InputError(
            f"no .py file matches {paths.locate(written, folder)}. "
            'Write a pattern such as "submissions/*/bot.py"'
        )
    wild = [place for place, part in enumerate(parts[:-1]) if _WILDCARD.search(part)]
    if not wild:
        return [(sources.name_of(File(path)), File(path, class_name)) for path in files], []
    homes = [path.parents[len(parts) - wild[-1] - 2] for path in files]
    bots = [(home.name, File(path, class_name)) for home, path in zip(homes, files, strict=True)]
    if "**" in parts:
        return bots, []
    candidates = _matches(parts[: wild[-1] + 1], folder, MAX_FILES)
    return bots, [path for path in candidates if path.is_dir() and path not in homes]


def included(text: str, league: Path) -> list[Path]:
    """The files that a path, a folder or a pattern in a league file stands for.

    The league's own files never match, or every run would make the bot a new version.
    """
    folder = league.parent
    stem = re.escape(league.with_suffix("").as_posix())
    own = re.compile(rf"{stem}([.-][^/]*)?\.(toml|db|db-wal|db-shm|secrets|logs/.*)")
    path = paths.locate(text, folder)
    if path.is_dir():
        found = _matches(("**", "*"), path, MAX_FILES)
    elif _WILDCARD.search(text) and not path.exists():
        found = _matches(_parts(text), folder, MAX_FILES)
    else:
        return [paths.existing_file(text, folder)]
    if files := [
        match for match in found if match.is_file() and not own.fullmatch(match.as_posix())
    ]:
        return files
    raise InputError(f"there are no files at {path}")


def _parts(text: str) -> tuple[str, ...]:
    return paths.typed_path(text).parts


def _matches(parts: tuple[str, ...], folder: Path, limit: int) -> list[Path]:
    """Hidden files, and what Python and macOS leave behind, do not match."""
    pattern = str(Path(*parts))
    names = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    wanted = (name for name in names if _IGNORED.isdisjoint(Path(name).parts))
    found = list(itertools.islice(wanted, limit + 1))
    if len(found) > limit:
        raise InputError(f"{folder / pattern} matches more than the limit of {limit:,} files")
    return sorted(paths.tidy(folder / name) for name in found)
