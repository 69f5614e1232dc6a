"""Which files of a folder may be a bot's: never results, logs, leagues, secrets or litter.

Whatever is collected for a bot is copied to backups, nodes and servers, and shown to the bot.
"""

import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from arena.errors import InputError
from arena.loading import code, paths

MAX_FILES = 10_000  # of one bot
WILDCARD = re.compile(r"[*?[]")
LIBRARIES = "node_modules"

_LITTER = ("__pycache__", "__MACOSX")
_OF_A_LEAGUE = (".db-wal", ".db-shm", ".logs", ".bundles", ".botdata")
_UNLESS_NAMED = (".db", ".bak", ".key")
_SECRET_SUFFIXES = (".secrets", ".p12", ".pfx")
_BUILD_SETTINGS = (".cargo", ".mvn")  # the hidden folders that a build needs
_VENDORED = ".cargo-checksum.json"  # Cargo refuses a copied crate that lacks any of its files
_OBJECTS = (".o", ".obj", ".class")
_BUILD_TREES = ("CACHEDIR.TAG", "CMakeCache.txt")  # Cargo's target/ has the first
_SEARCHED = 2**16  # bytes at the start of a file
_RESULTS = re.compile(rb"SQLite format 3\0.{52}PGAr|PK.{0,190}results\.db", re.DOTALL)
_SECRET = re.compile(
    rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(\s+|\\n)[\w+/-]{8}|pga_[0-9a-f]{48}"
)
_LEAGUE = re.compile(
    rb"^\s*(\[\[\s*bots\s*]]|\[\s*server\s*]|bots\s*=)", re.MULTILINE | re.IGNORECASE
)


def is_secret(path: Path) -> bool:
    """Whether this is a server's secrets, a private key, a `.env`, or has an entrant's token."""
    real = path.resolve()
    if real.suffix.lower() in _SECRET_SUFFIXES or real.name.split(".")[:2] == ["", "env"]:
        return True
    return bool(_SECRET.search(_start(path)))


def is_the_arenas(path: Path) -> bool:
    """Whether this is a league file, or something that a run writes."""
    if path.suffix == ".log" or any(part.endswith(_OF_A_LEAGUE) for part in path.parts[-3:]):
        return True
    if path.suffix == ".db" and paths.is_file(path.with_suffix(".toml")):
        return True
    start = _start(path) if paths.is_file(path) else b""
    return bool(_RESULTS.match(start) or (path.suffix.lower() == ".toml" and _LEAGUE.search(start)))


def needs_listing(name: str) -> bool:
    """Whether a file of this relative path belongs to a folder only if its `include` says so."""
    parts = name.split("/")
    return any(part.startswith(".") or part.endswith((*_UNLESS_NAMED, ".log")) for part in parts)


def files_in(folder: Path, *, without: Iterable[str] = ()) -> set[Path]:
    """What belongs to a bot that brings this folder. A link counts only if it stays inside."""
    files = set(itertools.islice(_walk(folder, {*without, *_LITTER}), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(
            f"{folder} has more than the limit of {MAX_FILES:,} files. "
            "Give the bot a folder of its own"
        )
    return files


def without_products(files: set[Path], folder: Path, program: str) -> set[Path]:
    """Leave out what a build by hand has made. In the copy, `make` would take it as up to date."""
    made = paths.tidy(folder / program)
    programs = {p for p in (made, Path(f"{made}.exe")) if p in files and code.is_binary(p)}
    return {p for p in without_build_trees(files, folder) - programs if p.suffix not in _OBJECTS}


def without_build_trees(files: set[Path], folder: Path) -> set[Path]:
    trees = {path.parent for path in files if path.name in _BUILD_TREES} - {folder}
    return {path for path in files if trees.isdisjoint(path.parents)}


def included(text: str, folder: Path) -> list[Path]:
    """The files that a path, a folder or a pattern of `include` stands for.

    A league's own files never match, or every run would make the bot a new version.
    """
    path = paths.locate(text, folder)
    if path.is_dir():
        found = matches(("**", "*"), path, MAX_FILES)
    elif WILDCARD.search(text) and not path.exists():
        found = matches(paths.typed_path(text).parts, folder, MAX_FILES)
    else:
        return [paths.existing_file(text, folder)]
    if files := [match for match in found if match.is_file() and not is_the_arenas(match)]:
        return files
    raise InputError(f"there are no files at {path}")


def matches(parts: tuple[str, ...], folder: Path, limit: int) -> list[Path]:
    """Hidden files, what runs write, and what Python and macOS leave behind, do not match."""

    def is_wanted(name: str) -> bool:
        return not any(part in _LITTER or part.endswith(_OF_A_LEAGUE) for part in Path(name).parts)

    pattern = str(Path(*parts))
    names = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    found = list(itertools.islice(filter(is_wanted, names), limit + 1))
    if len(found) > limit:
        raise InputError(f"{folder / pattern} matches more than the limit of {limit:,} files")
    return sorted(paths.tidy(folder / name) for name in found)


def _walk(folder: Path, left_out: set[str]) -> Iterator[Path]:
    def stays_inside(path: Path) -> bool:
        return not path.is_symlink() or (path.exists() and paths.is_inside(path, folder))

    def is_wanted(path: Path) -> bool:
        hidden = path.name.startswith(".") and path.name not in _BUILD_SETTINGS
        if hidden or path.name in left_out or path.name.endswith(_UNLESS_NAMED):
            return False
        if path.parent.name == ".cargo" and path.stem == "credentials":
            return False
        if not stays_inside(path) or is_the_arenas(path):
            return False
        if path.is_file():
            return not is_secret(path)
        loops = path.is_symlink() and any(map(path.samefile, path.parents))
        return path.is_dir() and not (loops or (path / "pyvenv.cfg").exists())

    for root, inner, names in os.walk(folder, followlinks=True):
        here = Path(root)
        if _VENDORED in names:
            inner.clear()
            yield from (p for p in here.rglob("*") if p.is_file() and paths.is_inside(p, here))
        else:
            inner[:] = [name for name in inner if is_wanted(here / name)]
            yield from (here / name for name in names if is_wanted(here / name))


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_SEARCHED)
    # PowerShell's `>` writes UTF-16.
    return start.replace(b"\0", b"") if start.startswith((b"\xff\xfe", b"\xfe\xff")) else start
