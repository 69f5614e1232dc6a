"""Finding the local files that a bot's code imports, by reading it and never by running it."""

import ast
import functools
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from arena.errors import InputError
from arena.loading import paths
from arena.loading.reserved import RESERVED

MAX_FILES = 10_000

_MAX_SOURCE = 4 * 2**20  # a larger file counts, but is not searched for imports
_SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts")
_SCRIPT_IMPORT = re.compile(
    rb"""\b(?:from|import|require)[\s(]{0,20}["'](\.\.?/[^"'\0\n]{1,200})"""
)


class Imports:
    """The modules under `root`: all of them, or those of one installed `package`."""

    def __init__(self, root: Path, package: str | None = None) -> None:
        self._root = root
        self._package = package

    def reached_from(self, files: Iterable[Path]) -> set[Path]:
        """These files and all that they import, directly or not."""
        found: set[Path] = set()
        waiting = list(files)
        while waiting:
            path = waiting.pop()
            if path not in found:
                found.add(path)
                if len(found) > MAX_FILES:
                    raise InputError(f"the bot imports over {MAX_FILES:,} local files")
                waiting += self._imported_by(path)
        return found

    def module(self, name: str) -> list[Path]:
        """The local files that `import name` runs."""
        parts = name.split(".")
        local = parts[0] == self._package if self._package else parts[0] not in RESERVED
        if not local or not all(part.isidentifier() for part in parts):
            return []
        if parts[0] in sys.stdlib_module_names and not _files_of(self._root / parts[0]):
            return []  # a plain folder does not hide a standard module
        # A plugin's `__init__` lists all its bots, and an edit to one must not change the others.
        lengths = [len(parts)] if self._package else range(1, len(parts) + 1)
        return [file for n in lengths for file in _files_of(self._root.joinpath(*parts[:n]))]

    def _imported_by(self, path: Path) -> Iterable[Path]:
        if path.stat().st_size > _MAX_SOURCE:
            return []
        if path.suffix.lower() == ".py":
            return self._python(path)
        return _javascript(path) if path.suffix in _SCRIPT_SUFFIXES else []

    def _python(self, path: Path) -> Iterator[Path]:
        for node in statements(path):
            match node:
                case ast.Import(names=names):
                    for alias in names:
                        yield from self.module(alias.name)
                case ast.ImportFrom(module=module, names=names, level=level):
                    base = ".".join(filter(None, [self._above(path, level), module]))
                    for alias in names:
                        inner = self.module(f"{base}.{alias.name}".lstrip("."))
                        yield from inner or self.module(base)
                case ast.Call(
                    func=ast.Name(id=function) | ast.Attribute(attr=function),
                    args=[ast.Constant(value=str(name)), *_],
                ) if function in ("import_module", "__import__"):
                    above = self._above(path, len(name) - len(name.lstrip(".")))
                    yield from self.module(f"{above}.{name.lstrip('.')}".strip("."))

    def _above(self, path: Path, level: int) -> str:
        """The package that so many leading dots mean in this file."""
        if not level or not path.is_relative_to(self._root):
            return ""
        return ".".join(path.relative_to(self._root).parts[:-level])


def statements(path: Path) -> list[ast.AST]:
    """A Python file's imports and classes, and its calls that may be imports."""
    return _statements(path.read_bytes()) if path.stat().st_size <= _MAX_SOURCE else []


@functools.lru_cache(maxsize=64)  # finding a version goes over each file more than once
def _statements(source: bytes) -> list[ast.AST]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []  # loading the bot will say what is wrong, and the others can still play
    kinds = ast.Import, ast.ImportFrom, ast.ClassDef, ast.Call
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def _files_of(stem: Path) -> list[Path]:
    for source in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
        if paths.is_file(source):
            return [source]
    patterns = (f"{stem.name}{tag}.{suffix}" for tag in ("", ".*") for suffix in ("so", "pyd"))
    return [
        path for pattern in patterns for path in stem.parent.glob(pattern) if paths.is_file(path)
    ]


def _javascript(path: Path) -> Iterator[Path]:
    for written in _SCRIPT_IMPORT.findall(path.read_bytes()):
        stem = os.path.normpath(path.parent / os.fsdecode(written))
        guesses = (Path(stem + ending) for ending in ("", *_SCRIPT_SUFFIXES, ".json", "/index.js"))
        if found := next(filter(paths.is_file, guesses), None):
            yield found
