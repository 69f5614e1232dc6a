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
from importlib import machinery
from pathlib import Path
from types import ModuleType

from arena.bot import Bot
from arena.errors import InputError

_USED_BY_THE_ARENA = """
abc array ast asyncio atexit base64 binascii bisect builtins bz2 calendar codecs collections
concurrent contextlib contextvars copy copyreg dataclasses datetime difflib dis encodings enum errno
faulthandler fcntl fnmatch functools gc genericpath hashlib heapq hmac importlib inspect io
ipaddress itertools json keyword linecache locale logging lzma marshal math ntpath numbers opcode
operator os pathlib pickle pkgutil posix posixpath queue random re reprlib secrets select selectors
shutil signal site socket ssl stat string struct subprocess sys tempfile textwrap threading time
token tokenize tomllib traceback types typing unicodedata urllib warnings weakref zipimport zlib
"""
# A file beside a bot never replaces these modules. It comes before any other of the standard
# library's. The list is fixed, so what a bot imports does not depend on what its process has.
RESERVED = frozenset(
    ["__main__", "arena", "powergrid", "powergrid_bots", *_USED_BY_THE_ARENA.split()]
    + [name for name in sys.stdlib_module_names if name.startswith("_")]
)

_lock = threading.RLock()
_folders: dict[Path, "Folder"] = {}
_entered: "Folder | None" = None


class _Loader(machinery.SourceFileLoader):
    """A loader that caches no bytecode, which would miss a same-size edit within one second."""

    def path_stats(self, path: str) -> dict[str, float]:
        raise OSError


class _Finder(machinery.FileFinder):
    """The finder of a bot's folder, which has no module with a reserved name."""

    def find_spec(self, name: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        return None if name in RESERVED else super().find_spec(name, target)


class Folder:
    """The modules beside a bot's file."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self._names: set[str] = set()
        self._scripts: set[str] = set()  # the modules that are bots' files
        self._own: dict[str, ModuleType] = {}
        self._hidden: dict[str, ModuleType] = {}
        self._imported: dict[Path, tuple[bytes, ModuleType]] = {}

    @staticmethod
    def of(path: Path) -> "Folder":
        return _folders.get(path) or _folders.setdefault(path, Folder(path))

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
            _entered = self

    def _leave(self) -> None:
        self._own = _take(self._names)
        sys.modules.update(self._hidden)
        if self._path in sys.path:
            sys.path.remove(self._path)

    def _scan(self) -> None:
        """Note the folder's module names. Those that the calling program imported stay shared."""
        leave()
        folder = Path(self._path)
        modules = {found.name for found in pkgutil.iter_modules([self._path])}
        namespaces = {entry.name for entry in folder.iterdir() if entry.is_dir()}
        namespaces = namespaces.difference(sys.modules, sys.stdlib_module_names)
        for name in (modules | namespaces) - RESERVED:
            origin = Path(getattr(sys.modules.get(name), "__file__", None) or "")
            if origin.parent not in (folder, folder / name):
                self._names.add(name)
        compiled = machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES
        written = _Loader, machinery.SOURCE_SUFFIXES
        sys.path_importer_cache[self._path] = _Finder(self._path, compiled, written)

    def module(self, path: Path) -> ModuleType:
        """Import a file of this folder: once, or again if it has been edited."""
        with _lock:
            source = path.read_bytes()
            if path not in self._imported or self._imported[path][0] != source:
                self._scan()
                name = path.stem if path.stem in self._names else f"_bot_{path.stem}"
                name = name.replace(".", "_")  # or pickle would look for it in a package
                self._names.add(name)
                self._scripts.add(name)
                vars(sys.modules["__main__"]).setdefault("__getattr__", _class_of_a_script)
                self.enter()
                self._imported[path] = source, _execute(name, path)
            self.enter()
            return self._imported[path][1]


def leave() -> None:
    """Put `sys.modules` and `sys.path` back as they were before any folder was entered."""
    global _entered
    with _lock:
        if _entered:
            _entered._leave()
        _entered = None


def forget(root: Path) -> None:
    """Free the modules of the folders under `root`, which is about to be deleted."""
    with _lock:
        for path in [path for path in _folders if path.is_relative_to(root)]:
            if _folders.pop(path) is _entered:
                leave()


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


def bot_class(path: Path, class_name: str | None) -> type[Bot]:
    """The bot in a file. Raises `InputError` if there is not exactly one, or what the file does."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    module = Folder.of(path.parent).module(path)
    bots: dict[str, type[Bot]] = {n: value for n, value in vars(module).items() if _is_bot(value)}
    if class_name is None:
        return _only(module, set(bots.values()), path)
    if class_name not in bots:
        others = f". It has {', '.join(bots)}" if bots else ""
        raise InputError(f"{path} has no subclass of arena.Bot named {class_name}{others}")
    return bots[class_name]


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


def _execute(name: str, path: Path) -> ModuleType:
    loader = _Loader(name, str(path))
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
