"""Expanding wildcards, and the paths of `include`."""

import glob
import itertools
import re
from pathlib import Path

from arena.errors import InputError
from arena.loading import paths
from arena.loading.bundles import SUFFIX
from arena.loading.imports import MAX_FILES
from arena.loading.private import LITTER

WILDCARD = re.compile(r"[*?[]")


def included(text: str, folder: Path, league: Path | None = None) -> list[Path]:
    """The files that a path, a folder or a pattern stands for.

    The league's own files never match, or every run would make the bot a new version.
    """
    stem = re.escape(league.with_suffix("").as_posix()) if league else "(?!)"
    own = re.compile(rf"{stem}([.-][^/]*)?\.(toml|db|db-wal|db-shm|secrets|logs/.*)")
    path = paths.locate(text, folder)
    if path.is_dir():
        found = matches(("**", "*"), path, MAX_FILES)
    elif WILDCARD.search(text) and not path.exists():
        found = matches(paths.typed_path(text).parts, folder, MAX_FILES)
    else:
        return [paths.existing_file(text, folder)]
    if files := [
        match for match in found if match.is_file() and not own.fullmatch(match.as_posix())
    ]:
        return files
    raise InputError(f"there are no files at {path}")


def matches(parts: tuple[str, ...], folder: Path, limit: int) -> list[Path]:
    """Hidden files, kept bundles, and what Python and macOS leave behind, do not match."""
    pattern = str(Path(*parts))
    names = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    wanted = (name for name in names if not any(map(_is_ignored, Path(name).parts)))
    found = list(itertools.islice(wanted, limit + 1))
    if len(found) > limit:
        raise InputError(f"{folder / pattern} matches more than the limit of {limit:,} files")
    return sorted(paths.tidy(folder / name) for name in found)


def _is_ignored(name: str) -> bool:
    return name in LITTER or name.endswith(SUFFIX)
