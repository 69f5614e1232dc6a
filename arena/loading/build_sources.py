"""Which files are the sources of a command that has a `build`. They make its version."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from arena.loading import paths
from arena.model.specs import Command

_OBJECTS = {".o", ".obj", ".class"}
_BUILD_TREES = ("CACHEDIR.TAG", "CMakeCache.txt")  # cargo's target/ has the first


def without_products(files: Iterable[Path], command: Command) -> set[Path]:
    """Leave out what a build by hand has made. In the copy, `make` would take it as up to date."""
    files = set(files)
    trees = {path.parent for path in files if path.name in _BUILD_TREES} - {command.folder}
    program = paths.tidy(command.folder / command.argv[0])
    files -= {
        path for path in (program, Path(f"{program}.exe")) if path in files and _is_binary(path)
    }
    return {
        path for path in files if path.suffix not in _OBJECTS and trees.isdisjoint(path.parents)
    }


def named_files(command: Command) -> set[Path]:
    """The files in its folder that the build or the command names."""
    words = [*re.split(r"""[\s"';&|<>()=]+""", command.build), *command.argv]
    inside = (word for word in words if word and not Path(word).anchor and ".." not in word)
    names = (name for word in inside for name in glob.glob(word, root_dir=command.folder))  # noqa: PTH207
    return set(filter(paths.is_file, (paths.tidy(command.folder / name) for name in names)))


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(1024)
