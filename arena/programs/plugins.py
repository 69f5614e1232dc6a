"""The hooks, and the plugins that installed packages name in their entry points."""

import ast
import contextlib
import functools
import importlib
import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any, Literal

import pluggy

import powergrid
from arena.bot import Bot
from arena.errors import InputError, suggestion
from arena.model.bots import Installed
from arena.model.games import describe
from powergrid import Board
from powergrid.textfile import identifier

Kind = Literal["bot", "board", "schedule"]

_GROUP = "arena"
_OUR_BOTS = "powergrid_bots"
_OUR_BOARDS_AND_SCHEDULES = "arena.builtin"
_OUR_PACKAGE = "powergrid-arena"
_VALUES = {"bot": "Bot classes", "board": "board files or Boards", "schedule": "functions"}
_lock = threading.RLock()

hookimpl = pluggy.HookimplMarker(_GROUP)
_hookspec = pluggy.HookspecMarker(_GROUP)


class _Specs:
    """What a plugin may implement. docs/python.md explains each hook."""

    @_hookspec
    def arena_bots(self) -> None:
        """Return a dict of names to `arena.Bot` subclasses."""

    @_hookspec
    def arena_boards(self) -> None:
        """Return a dict of names to board files or `Board`s."""

    @_hookspec
    def arena_schedules(self) -> None:
        """Return a dict of names to functions that yield rounds of lineups."""

    @_hookspec
    def arena_games_stored(self, records: object) -> None:
        """Take note of a league's games that have just been stored."""

    @_hookspec
    def arena_run_finished(self, standings: object) -> None:
        """Take note of a league's table, once all its games are stored."""


@dataclass(frozen=True)
class Offer:
    """A bot, board or schedule that a plugin offers. `package` is what was installed."""

    name: str
    make: Any  # what the hook gave for this name
    module: str
    package: str

    @property
    def built_in(self) -> bool:
        return self.module in (_OUR_BOTS, _OUR_BOARDS_AND_SCHEDULES)


@dataclass(frozen=True)
class Hooks:
    """The hooks of one plugin. Plugins are called one by one, so one that fails hides no other."""

    module: str
    package: str
    hooks: Mapping[str, pluggy.HookImpl]

    def __str__(self) -> str:
        if identifier(self.module) == identifier(self.package):
            return f"the plugin {self.package}"
        return f"the plugin {self.package} ({self.module})"

    def call(self, hook: str, **arguments: object) -> object:
        """A hook gets only the arguments that it names."""
        implementation = self.hooks[hook]
        return implementation.function(*(arguments[name] for name in implementation.argnames))


class Catalogue:
    """Every installed plugin, and what it offers. A hook is not called until it is needed.

    `broken` and `clashes` have a line for each problem that has been met so far.
    """

    def __init__(self) -> None:
        # This is slow to import, and a bot's own process seldom needs it.
        from importlib.metadata import EntryPoint, entry_points

        self.plugins: list[Hooks] = []
        self.broken: list[str] = []
        self.clashes: dict[tuple[Kind, str], str] = {}
        self._offers: dict[Kind, dict[str, Offer]] = {}
        self._manager = pluggy.PluginManager(_GROUP)
        self._manager.add_hookspecs(_Specs)
        ours = EntryPoint("builtin", _OUR_BOARDS_AND_SCHEDULES, _GROUP)
        # pluggy's own loader stops at the first plugin that fails to import, and silently skips
        # one whose entry point has the name of an earlier one.
        for entry in (ours, *entry_points(group=_GROUP)):
            package = entry.dist.name if entry.dist else _OUR_PACKAGE
            with self._guarded(Hooks(entry.module, package, {})):
                if not self._manager.is_registered(module := entry.load()):
                    self.plugins.append(Hooks(entry.module, package, self._register(module)))

    @property
    def bots(self) -> dict[str, Offer]:
        return self.offers("bot")

    def offers(self, kind: Kind) -> dict[str, Offer]:
        """All of one kind by name, less any name that two plugins claim."""
        if kind not in self._offers:
            claims: dict[str, list[Offer]] = {}
            for plugin in self.plugins:
                with self._guarded(plugin):
                    for offer in _offers_of(plugin, kind):
                        claims.setdefault(offer.name, []).append(offer)
            for name, offers in claims.items():
                if len(offers) > 1:
                    owners = " and ".join(f"{each.package} ({each.module})" for each in offers)
                    self.clashes[kind, name] = (
                        f"{owners} each install a {kind} named {name!r}. Rename or uninstall one"
                    )
            self._offers[kind] = {name: one for name, (one, *more) in claims.items() if not more}
        return self._offers[kind]

    def names(self, kind: Kind) -> list[str]:
        """Every name of one kind that is claimed, even if twice."""
        return [*self.offers(kind), *(name for each, name in self.clashes if each == kind)]

    def _register(self, module: object) -> dict[str, pluggy.HookImpl]:
        known = [name for name in vars(_Specs) if name.startswith("arena_")]
        try:
            self._manager.register(module, f"plugin {id(module)}")
        except pluggy.PluginValidationError as error:
            raise TypeError(_wrong_parameter(module, known) or str(error)) from error
        hooks = {}
        for caller in self._manager.get_hookcallers(module) or ():
            [own] = (each for each in caller.get_hookimpls() if each.plugin is module)
            if inspect.iscoroutinefunction(own.function) or inspect.isasyncgenfunction(
                own.function
            ):
                raise TypeError(f"a hook cannot be async. Write a plain def {caller.name}")
            if caller.has_spec():
                hooks[caller.name] = own
            elif not own.optionalhook:
                raise TypeError(f"unknown hook {caller.name!r}. {suggestion(caller.name, known)}")
        if unmarked := [name for name in known if hasattr(module, name) and name not in hooks]:
            raise TypeError(f"put @arena.hookimpl above {unmarked[0]}()")
        if not hooks:
            raise TypeError(
                "it needs a function arena_bots(), or another hook, under @arena.hookimpl"
            )
        return hooks

    @contextlib.contextmanager
    def _guarded(self, plugin: Hooks) -> Iterator[None]:
        try:
            # Standard output may be kept for JSON. Two threads must not swap it at once.
            with _lock, contextlib.redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            self.broken.append(f"{plugin} is broken: {describe(error)}")


def _wrong_parameter(module: object, hooks: Iterable[str]) -> str | None:
    """What to say of the first parameter that its hook is not given."""
    for hook in hooks:
        if callable(function := getattr(module, hook, None)):
            given = inspect.signature(getattr(_Specs(), hook)).parameters
            for name, parameter in inspect.signature(function).parameters.items():
                if name not in given and parameter.default is parameter.empty:
                    return f"{hook} is not given {name!r}. Write def {hook}({', '.join(given)})"
    return None


@functools.cache
def catalogue() -> Catalogue:
    """Import every plugin, once."""
    return Catalogue()


def is_installed(name: str, kind: Kind = "bot") -> bool:
    """Whether any package offers this name, in whatever letter case."""
    return identifier(name) in map(identifier, catalogue().names(kind))


def find(name: str, kind: Kind = "bot") -> Offer:
    """What is installed under this name, in whatever letter case. There must be exactly one."""
    found = catalogue()
    names = found.names(kind)
    alike = [other for other in names if identifier(other) == identifier(name)]
    if len(alike) == 1:
        [name] = alike
    if name in found.offers(kind):
        return found.offers(kind)[name]
    if name in names:
        raise InputError(found.clashes[kind, name])
    hint = suggestion(name, names, "'arena bots' lists those that are." if kind == "bot" else None)
    notes = "".join(f"\nNote that {line}" for line in found.broken)
    if kind == "board":
        raise InputError(f"there is no board {name[:80]!r}, built in or as a file. {hint}{notes}")
    raise InputError(f"no {kind} named {name[:200]!r} is installed. {hint}{notes}")


@functools.cache
def built_in() -> Mapping[str, Callable[..., Bot]]:
    """The built-in bots, found without importing other packages' plugins."""
    bots: Mapping[str, Callable[..., Bot]] = importlib.import_module(_OUR_BOTS).arena_bots()
    return bots


def is_built_in(source: object) -> bool:
    return isinstance(source, Installed) and source.name in built_in()


def built_in_version(name: str) -> int:
    number: int = importlib.import_module(_OUR_BOTS).VERSIONS[name]
    return number


def judging() -> Any:
    """The module that judges a game's turns. It comes with the built-in bots."""
    return importlib.import_module(f"{_OUR_BOTS}.judging")


def load_board(board: str | os.PathLike[str] | Board) -> Board:
    """As `powergrid.load_board`, but a name may be that of a plugin's board too."""
    if isinstance(board, str) and board not in powergrid.BOARDS and is_installed(board, "board"):
        board = find(board, "board").make
    return powergrid.load_board(board)


def _offers_of(plugin: Hooks, kind: Kind) -> list[Offer]:
    hook = f"arena_{kind}s"
    offered = plugin.call(hook) if hook in plugin.hooks else {}
    if not isinstance(offered, Mapping):
        raise TypeError(f"{hook}() must return a dict")
    for name, value in offered.items():
        is_board = isinstance(value, str | os.PathLike | Board)
        if not (isinstance(name, str) and (is_board if kind == "board" else callable(value))):
            wanted = f"{hook}() must map names to {_VALUES[kind]}"
            raise TypeError(f"{wanted}, not {name!r} to {value!r}")
    return [Offer(name, value, plugin.module, plugin.package) for name, value in offered.items()]


def description_of(make: Callable[..., object]) -> str:
    """The first line of a bot's docstring."""
    while isinstance(make, functools.partial):
        make = make.func
    docstring = make.__doc__ or _from_source(make)
    return inspect.cleandoc(docstring).partition("\n")[0] if isinstance(docstring, str) else ""


def _from_source(make: Callable[..., object]) -> str | None:
    """A compiled class has lost its docstring, but its source is installed beside it."""
    # By its package, since mypyc can get a module's own `__file__` wrong.
    package, _, module = str(getattr(make, "__module__", "")).rpartition(".")
    try:
        tree = ast.parse((resources.files(package) / f"{module}.py").read_bytes())
    except (ImportError, OSError, SyntaxError, ValueError):
        return None
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    found = classes.get(getattr(make, "__name__", ""))
    return ast.get_docstring(found) if found else None
