"""Python's import system, made to run a bot's kept modules under their own paths."""

import contextlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib import machinery
from pathlib import Path
from types import ModuleType

from arena.loading.reserved import RESERVED
from arena.model.specs import Copies


class Loader(machinery.SourceFileLoader):
    """Reads a module from its kept `copy`, if it has one.

    It caches no bytecode, which would miss a same-size edit within one second.
    """

    def __init__(self, name: str, path: str, copy: Path | None = None) -> None:
        super().__init__(name, path)
        self._copy = copy

    def path_stats(self, path: str) -> dict[str, float]:
        raise OSError

    def get_data(self, path: str) -> bytes:
        if self._copy and path == self.path:
            with contextlib.suppress(FileNotFoundError):  # the store has been deleted
                return self._copy.read_bytes()
        return super().get_data(path)


class FolderFinder(machinery.FileFinder):
    """Finds the modules of a bot's folder, but none with a reserved name."""

    def __init__(self, folder: str) -> None:
        super().__init__(
            folder,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (Loader, machinery.SOURCE_SUFFIXES),
        )

    def find_spec(self, name: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        return None if name in RESERVED else super().find_spec(name, target)


class _KeptFinder:
    """Finds modules as Python does. Those that are kept come from their copies, even if deleted."""

    def __init__(self) -> None:
        self.of_folder: Copies = {}  # the one that is entered
        self.of_plugins: dict[str, tuple[Path, Path]] = {}

    def install(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(machinery.PathFinder), self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        copies = {**self.of_plugins, **self.of_folder}
        if not copies or name in RESERVED:
            return None
        spec = machinery.PathFinder.find_spec(name, path, target)
        if spec and spec.origin:
            file = Path(spec.origin)
            if copy := dict(copies.values()).get(file):
                spec.loader = Loader(name, spec.origin, copy)
        elif name in copies:
            file, copy = copies[name]
            loader = Loader(name, str(file), copy)
            spec = importlib.util.spec_from_file_location(name, file, loader=loader)
        return spec


kept = _KeptFinder()
