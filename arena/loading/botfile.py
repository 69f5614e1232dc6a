"""Importing a bot from a file, as `python bot.py` would: the modules beside it can be imported.

Two bots may each have a `utils.py`, and Python has only one `sys.modules`. So one folder at a time
is *entered*: its modules are in `sys.modules` and the other folders' are put aside.
"""

import importlib.util
import inspect
import pkgutil
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from arena.bot import Bot
from arena.errors import InputError
from arena.loading.finders import FolderFinder, Loader, kept
from arena.loading.reserved import RESERVED
from arena.model.specs import Copies, File

_lock = threading.RLock()
_folders: dict[tuple[object, ...], "Folder"] = {}
_entered: "Folder | None" = None


class Folder:
    """The modules beside a bot's file."""

    def __init__(self, path: Path, copies: Copies) -> None:
        self._path = str(path)
        self._copies = copies
        self._names: set[str] = set()
        self._scripts: set[str] = set()  # the modules that are bots' files
        self._own: dict[str, ModuleType] = {}
        self._hidden: dict[str, ModuleType] = {}
        self._imported: dict[Path, tuple[bytes, ModuleType]] = {}

    @staticmethod
    def of(file: File) -> "Folder":
        path = file.path.absolute().parent
        return _folders.setdefault((path, *file.copies.values()), Folder(path, file.copies))

    def enter(self) -> None:
        """Make this folder's modules the importable ones, until another is entered."""
        global _entered
        if _entered is self:
            return
        with _lock:
            leave()
            self._hidden = _take(self._names)
            sys.modules.update(self._own)
            sys.path.insert(0, self._path)
            kept.of_folder = self._copies
            _entered = self

    def _leave(self) -> None:
        kept.of_folder = {}
        self._own = _take(self._names)
        sys.modules.update(self._hidden)
        if self._path in sys.path:
            sys.path.remove(self._path)

    def _scan(self) -> None:
        """Note the folder's module names. Those that the calling program imported stay shared."""
        leave()
        folder = Path(self._path)
        modules = {found.name for found in pkgutil.iter_modules([self._path])}
        modules |= {name for name in self._copies if name.isidentifier()}
        namespaces = {entry.name for entry in folder.iterdir() if entry.is_dir()}
        for name in (
            modules | namespaces.difference(sys.modules, sys.stdlib_module_names)
        ) - RESERVED:
            origin = Path(getattr(sys.modules.get(name), "__file__", None) or "")
            if origin.parent not in (folder, folder / name):
                self._names.add(name)
        sys.path_importer_cache[self._path] = FolderFinder(self._path)
        if self._copies:
            kept.install()

    def module(self, path: Path) -> ModuleType:
        """Import a file of this folder: once, or again if it has been edited."""
        with _lock:
            copy = dict(self._copies.values()).get(path)
            source = b"" if copy else path.read_bytes()
            if path not in self._imported or self._imported[path][0] != source:
                self._scan()
                name = path.stem if path.stem in self._names else f"_bot_{path.stem}"
                name = name.replace(".", "_")  # or pickle would look for it in a package
                self._names.add(name)
                self._scripts.add(name)
                vars(sys.modules["__main__"]).setdefault("__getattr__", _class_of_a_script)
                self.enter()
                self._imported[path] = source, _execute(name, path, copy)
            self.enter()
            return self._imported[path][1]


def leave() -> None:
    """Put `sys.modules` and `sys.path` back as they were before any folder was entered."""
    global _entered
    with _lock:
        if _entered:
            _entered._leave()
        _entered = None


def _class_of_a_script(name: str) -> type:
    """What `python bot.py` has pickled names its classes as those of `__main__`."""
    for script in _entered._scripts if _entered else ():
        if isinstance(found := getattr(sys.modules.get(script), name, None), type):
            return found
    raise AttributeError(f"module '__main__' has no attribute {name!r}")


def split_class(text: str) -> tuple[str, str | None]:
    """Take "bot.py:ClassName" apart."""
    path, _, name = text.strip().rpartition(":")
    return (path, name) if path.lower().endswith(".py") and name.isidentifier() else (text, None)


def bot_class(file: File) -> type[Bot]:
    """The bot in a file. Raises `InputError` if there is not exactly one, or what the file does."""
    path = file.path.absolute()
    if not (file.copies or path.is_file()):
        raise InputError(f"there is no file {path}")
    module = Folder.of(file).module(path)
    bots: dict[str, type[Bot]] = {n: value for n, value in vars(module).items() if _is_bot(value)}
    if file.class_name is None:
        return _only(module, set(bots.values()), path)
    if file.class_name not in bots:
        others = f". It has {', '.join(bots)}" if bots else ""
        raise InputError(f"{path} has no subclass of arena.Bot named {file.class_name}{others}")
    return bots[file.class_name]


def _is_bot(value: object) -> bool:
    return inspect.isclass(value) and issubclass(value, Bot) and value is not Bot


def _only(module: ModuleType, bots: set[type[Bot]], path: Path) -> type[Bot]:
    """Prefer the file's own classes to those that it imports, and pass over their bases."""
    own = {bot for bot in bots if bot.__module__ == module.__name__} or bots
    leaves = own.difference(*(bot.__mro__[1:] for bot in own))
    if not leaves:
        raise InputError(f"{path} has no bot. Write a subclass of arena.Bot with a method act")
    if len(leaves) > 1:
        names = sorted(bot.__name__ for bot in leaves)
        raise InputError(
            f"{path} has several bots: {', '.join(names)}. Name one, as in {path.name}:{names[0]}"
        )
    return leaves.pop()


def _execute(name: str, path: Path, copy: Path | None) -> ModuleType:
    loader = Loader(name, str(path), copy)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module


def _take(names: Iterable[str]) -> dict[str, ModuleType]:
    """Remove these top-level modules, and their submodules, from `sys.modules`."""
    taken = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    packages = tuple(f"{name}." for name, module in taken.items() if hasattr(module, "__path__"))
    if packages:
        inner = [name for name in list(sys.modules) if name.startswith(packages)]
        taken |= {name: sys.modules.pop(name) for name in inner}
    return taken
