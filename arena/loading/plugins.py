"""Finding the bots that installed packages offer through the entry-point group "arena"."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pluggy

from arena.bot import Bot
from arena.errors import InputError, suggestion
from powergrid.textfile import identifier

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_GROUP = "arena"
_BUILT_IN = "powergrid_bots"
# Built-in bots that came after the first release, when other packages may have had these names.
_REPLACEABLE = ("valuer", "haggler", "closer")

hookimpl = pluggy.HookimplMarker(_GROUP)
_hookspec = pluggy.HookspecMarker(_GROUP)


class _Hooks:
    @_hookspec
    def arena_bots(self) -> None:
        """Return a dict of this package's bots: names to `arena.Bot` subclasses."""


@dataclass(frozen=True)
class Installed:
    """A bot on offer. `module` holds its plugin's hook, and `package` is what was installed."""

    name: str
    make: Callable[..., Bot]
    module: str
    package: str

    @property
    def built_in(self) -> bool:
        return self.module == _BUILT_IN


@dataclass(frozen=True)
class Catalogue:
    """Every usable bot, and a line for each broken plugin and each name that is taken twice."""

    bots: dict[str, Installed] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)
    clashes: dict[str, str] = field(default_factory=dict)


@functools.cache
def catalogue() -> Catalogue:
    """Import every plugin. One that fails hides no other."""
    # Slow to import, and a bot's own process seldom needs it.
    from importlib.metadata import entry_points

    found = Catalogue()
    offers: dict[str, list[Installed]] = {}
    for entry in entry_points(group=_GROUP):
        try:
            for bot in _bots_of(entry):
                offers.setdefault(bot.name, []).append(bot)
        except (Exception, SystemExit) as error:
            found.broken.append(
                f"the plugin {entry.value} of {_package(entry)} is broken: "
                f"{type(error).__name__}: {error}"
            )
    for name, bots in offers.items():
        if name in _REPLACEABLE and len(bots) > 1:
            bots[:] = [bot for bot in bots if not bot.built_in]
        if len(bots) == 1:
            found.bots[name] = bots[0]
        else:
            owners = " and ".join(f"{bot.package} ({bot.module})" for bot in bots)
            found.clashes[name] = (
                f"{owners} each install a bot named {name!r}. Rename or uninstall one"
            )
    return found


def is_installed(name: str) -> bool:
    """Whether any package offers a bot of this name, in whatever letter case."""
    found = catalogue()
    return identifier(name) in map(identifier, [*found.bots, *found.clashes])


def find(name: str) -> Installed:
    """The installed bot of this name. Raises `InputError` unless there is exactly one."""
    found = catalogue()
    if name in found.bots:
        return found.bots[name]
    if name in found.clashes:
        raise InputError(found.clashes[name])
    hint = suggestion(name, found.bots, "'arena bots' lists those that are.")
    notes = "".join(f" Note that {line}." for line in found.broken)
    raise InputError(f"no bot named {name!r} is installed. {hint}{notes}")


@functools.cache
def built_in() -> Mapping[str, Callable[..., Bot]]:
    """The built-in bots that no package can replace, found without importing other plugins."""
    bots = _offered(importlib.import_module(_BUILT_IN))
    return {name: make for name, make in bots.items() if name not in _REPLACEABLE}


def _bots_of(entry: "EntryPoint") -> list[Installed]:
    with contextlib.redirect_stdout(sys.stderr):  # which may be reserved for JSON
        bots = _offered(entry.load())
    return [Installed(name, make, entry.module, _package(entry)) for name, make in bots.items()]


def _offered(plugin: object) -> Mapping[str, Callable[..., Bot]]:
    # A manager for each plugin: pluggy's own loader stops at the first that fails to import, and
    # silently skips one whose entry point has the name of an earlier one.
    manager = pluggy.PluginManager(_GROUP)
    manager.add_hookspecs(_Hooks)
    manager.register(plugin)
    manager.check_pending()
    answers = manager.hook.arena_bots()
    if not answers or not isinstance(answers[0], Mapping):
        raise TypeError("it needs a function arena_bots(), under @arena.hookimpl, returning a dict")
    for name, make in answers[0].items():
        if not isinstance(name, str) or not callable(make):
            raise TypeError(f"arena_bots() must map names to Bot classes, not {name!r} to {make!r}")
    return answers[0]


def _package(entry: "EntryPoint") -> str:
    return entry.dist.name if entry.dist else entry.module
