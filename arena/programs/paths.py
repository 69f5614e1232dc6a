"""Paths as people type them. Each function that can refuse one raises `InputError` with the fix."""

import contextlib
import glob
import heapq
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from arena.errors import InputError, suggestion

ARCHIVES = (".zip", ".tar.gz", ".tgz", ".tar")

_SQLITE = b"SQLite format 3\0"
_INTERPRETERS = {".js": "node", ".mjs": "node", ".cjs": "node", ".py": "python", ".rb": "ruby"}
_ESCAPES = str.maketrans({"\b": r"\b", "\t": r"\t", "\n": r"\n", "\f": r"\f", "\r": r"\r"})

# These are safe for any text, such as a command's argument. `Path`'s methods raise on a long one.
is_file, is_folder, exists = os.path.isfile, os.path.isdir, os.path.exists


def is_archive(name: str) -> bool:
    return name.strip().lower().endswith(ARCHIVES)


def stem(path: Path) -> str:
    """A file's name less its suffix, which for a `.tar.gz` has two parts."""
    return path.stem[:-4] if path.stem.lower().endswith(".tar") else path.stem


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` is still in `folder` once links are followed."""
    return path.resolve().is_relative_to(folder.resolve())


def tidy(path: Path | str) -> Path:
    """Absolute, and without any `..`."""
    return Path(os.path.abspath(path))  # noqa: PTH100 - `resolve` would follow links


def shown(path: Path) -> Path:
    """For a message: relative to the working folder, if it lies in that."""
    with contextlib.suppress(ValueError, OSError):
        return path.relative_to(Path.cwd())
    return path


def typed_path(text: str) -> Path:
    """A path as it was typed, on whatever system."""
    if "\0" in text or not text.strip():
        raise InputError("this is not a path")
    if (meant := with_backslashes(text.strip())) != text.strip():
        raise InputError(backslash_advice(meant))
    return Path(os.path.expanduser(text.strip().replace("\\", "/")))  # noqa: PTH111


def with_backslashes(text: str) -> str:
    """Undo what TOML makes of a Windows path in double quotes, such as "bots\\new.py"."""
    return text.translate(_ESCAPES)


def backslash_advice(meant: str) -> str:
    return (
        f'in "{meant[:200]}", a backslash and the letter after it stand for a control character, '
        "such as a line break. Write the path with /, or put it in 'single quotes'"
    )


def locate(text: str, folder: Path) -> Path:
    """The absolute form of a path that was written in `folder`."""
    return tidy(folder / typed_path(text))


def existing_file(text: str, folder: Path) -> Path:
    path = locate(text, folder)
    try:
        if path.is_file():
            return path
        if path.exists():
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'not a plain file'}")
        names = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    hint = suggestion(path.name, names, "", spell=str, cutoff=0.8)
    raise InputError(f"there is no file {path}. {hint}" if hint else f"there is no file {path}")


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    """On the PATH, or else beside our own Python, whose programs a sandbox offers too."""
    ours = Path(sys.executable).parent
    return shutil.which(name, path=env.get("PATH")) or shutil.which(name, path=ours)


def interpreter_of(script: str) -> str | None:
    """The program that usually runs a file of this name, for a hint."""
    return _INTERPRETERS.get(Path(script).suffix.lower())


def league_file(path: Path) -> Path:
    """`path`, if there is such a file. Otherwise say where to find one, or how to make one."""
    if is_folder(path):
        message, folders = f"{path} is a folder.", [path]
    elif exists(path):
        return path
    else:
        message = f"there is no league file {path}."
        folders = [path.parent, path.parent / "tournaments"]
    near = [
        str(folder / name)
        for folder in folders
        for name in sorted(glob.glob("*.toml", root_dir=folder))  # noqa: PTH207
        if name not in ("pyproject.toml", "Cargo.toml")
    ]
    if close := sorted(near, key=lambda other: Path(other).stem.lower() != path.stem.lower())[:3]:
        message += f" Did you mean {' or '.join(close)}?"
    raise InputError(f"{message} 'arena new NAME' writes a starter bot and a league file for it.")


def results_file(path: Path) -> Path:
    """Where the results are, or will be, given a league file or the results file itself."""
    if holds_results(path):
        return path
    # The results may outlive their league file.
    if not (path.suffix and is_file(path.with_suffix(".db"))):
        league_file(path)
    return path.with_suffix(".db")


def holds_results(path: Path) -> bool:
    if path.suffix.lower() == ".db":
        return True
    if not is_file(path):
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def written_size(size: int) -> str:
    for unit, power in (("GB", 30), ("MB", 20), ("KB", 10)):
        if size >= 2**power:
            return f"{size / 2**power:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} bytes"


def largest(sizes: Mapping[str, int]) -> str:
    """A sentence that names the three largest of these files."""
    names = heapq.nlargest(3, sizes, key=sizes.__getitem__)
    listed = ", ".join(f"{name[:200]!r} ({written_size(sizes[name])})" for name in names)
    return f"The largest files are {listed}" if names[1:] else f"The file is {listed}"
