"""Which files a bot's next process runs from, now that its own may have been edited.

A bot runs in its own folder for as long as the files of its bundle are unchanged there. After
that, and always for an earlier version, it runs in a mirror of that folder. Each process that
plays games sees to this for itself, at the start and the end of every game. A sandboxed bot has
only its bundle, so no edit reaches it.
"""

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

from arena.errors import ArenaError
from arena.loading import paths
from arena.loading.bundles import Entry, Store
from arena.loading.digests import SCRIPTS, content
from arena.loading.mirror import below, mirror
from arena.model.faults import Voided
from arena.model.specs import BotSpec, Command, Copies, File, Kept, Plugin, Takeover

EDITED = "a bot's files changed during it"  # why a game is void
_MAX_SEARCHED = 2**20

_lock = threading.Lock()
_watches: dict[tuple[str, Kept, bool], "_Watch"] = {}


class Place(Enum):
    """Where a bot plays from."""

    HOME = auto()
    MIRROR = auto()
    # Its data has changed, and it may name that data relative to our working folder. So it gets a
    # process of its own, whose working folder is in the mirror too.
    OWN_PROCESS = auto()
    NOWHERE = auto()  # the files of its version are lost


def runnable(bot: BotSpec) -> BotSpec:
    """The bot as its next game must start it. Raises `Voided` if its code is lost.

    If this is the same after a game as before it, the bot's own version played that game.
    """
    if isinstance(shared := bot.source, Takeover):
        own, other = runnable(shared.bot), runnable(shared.other)
        return replace(bot, source=replace(shared, bot=own, other=other))
    return _watch(bot).runnable(bot) if bot.kept and not bot.sandbox else bot


def has_lost_its_folder(bot: BotSpec) -> bool:
    if bot.sandbox or not bot.kept:
        return False
    return _watch(bot).had_home and not paths.is_folder(bot.kept.home)


def lost_code(bot: BotSpec) -> str:
    """Why a bot at `Place.NOWHERE` cannot play."""
    why = "reads them by a fixed path" if bot.keep_files else "has bundle = false"
    return f"the files of {bot.name} are not those of this version, and it {why}"


class Edits:
    """Reports each of these bots once, when it has been edited."""

    def __init__(self, bots: Iterable[BotSpec]) -> None:
        self._bots = [bot for bot in bots if bot.kept and not bot.kept.earlier]
        self._told: dict[str, bool] = {}
        for bot in self._bots:
            _watch(bot).look(bot)

    def new(self) -> Iterator[tuple[BotSpec, bool]]:
        """The bots that have changed since the last call, and whether each can still play."""
        for bot in self._bots:
            plays = _watch(bot).look(bot) is not Place.NOWHERE or bot.sandbox
            if _watch(bot).changed and self._told.get(bot.name) != plays:
                self._told[bot.name] = plays
                yield bot, plays


def _watch(bot: BotSpec) -> "_Watch":
    assert bot.kept
    key = bot.bundle, bot.kept, bot.keep_files
    with _lock:
        if key not in _watches:
            _watches[key] = _Watch(bot, bot.kept)
        return _watches[key]


class _Watch:
    """The files of one bundle, where its bot has them. A file that has changed stays changed."""

    def __init__(self, bot: BotSpec, kept: Kept) -> None:
        self._kept, self._store = kept, Store(kept.store)
        self._files = self._store.bundle(bot.bundle).places(kept.home)
        self._paths = self._mirrored_paths = tuple(self._files)  # a build makes a copy of these
        self._lock = threading.Lock()
        self._stamps: dict[Path, tuple[int, ...]] = {}
        self._inode = _inode(kept.home)
        self._mirror: Path | None = None
        self._cwd = Path.cwd()
        self._out_of_reach = False
        self._last: tuple[BotSpec, Place, BotSpec] | None = None  # a cache for `runnable`
        self._copies = self._modules(bot) if bot.keep_files else {}
        self._imported = {path for path, _ in self._copies.values()}
        self.had_home = self._inode is not None
        self.changed: set[Path] = set()

    def look(self, bot: BotSpec) -> Place:
        with self._lock:
            for path, entry in self._files.items():
                if path not in self.changed and self._differs(path, entry, bot):
                    self.changed.add(path)
                    self._out_of_reach |= not bot.keep_files or self._is_fixed(path, bot)
            if bot.keep_files and _inode(self._kept.home) != self._inode:
                self.changed.add(self._kept.home)
            if not (self.changed or self._kept.earlier):
                return Place.HOME
            data = not self.changed <= self._imported
        if self._out_of_reach:
            return Place.NOWHERE
        if isinstance(bot.source, Plugin):
            return Place.OWN_PROCESS if data else Place.HOME
        in_process = isinstance(bot.source, File) and not bot.isolate
        return Place.OWN_PROCESS if data and in_process else Place.MIRROR

    def runnable(self, bot: BotSpec) -> BotSpec:
        where, last = self.look(bot), self._last
        if not (last and last[0] is bot and last[1] is where):
            self._last = last = bot, where, self._placed(bot, where)
        return last[2]

    def _placed(self, bot: BotSpec, where: Place) -> BotSpec:
        source = bot.source
        if where is Place.NOWHERE:
            raise Voided(lost_code(bot))
        if isinstance(source, Plugin) or (where is Place.HOME and isinstance(source, File)):
            source = replace(source, copies=self._copies)
        if where is Place.HOME:
            return replace(bot, source=source, include=self._paths, kept=None)
        root = self._mirrored(bot)
        if isinstance(source, File):
            source = replace(source, path=below(root, source.path))
        elif isinstance(source, Command):
            argv = tuple(self._moved(word, root) for word in source.argv)
            source = replace(source, argv=argv, folder=below(root, source.folder))
        if isinstance(source, File | Command):
            source = replace(source, env=self._moved(dict(source.env), root))
        bot = replace(bot, source=source, options=self._moved(dict(bot.options), root))
        bot = replace(bot, include=self._mirrored_paths, kept=None)
        return (
            replace(bot, isolate=True, cwd=below(root, self._cwd))
            if where is Place.OWN_PROCESS
            else bot
        )

    def _differs(self, path: Path, entry: Entry, bot: BotSpec) -> bool:
        try:
            now = content(path)
        except OSError:
            return True
        if now.digest != entry.digest:
            return True
        # A file that was written and put back may have been read in between. A module was not.
        rewritten = self._stamps.setdefault(path, now.stamp) != now.stamp
        return rewritten and bot.keep_files and path not in self._imported

    def _is_fixed(self, path: Path, bot: BotSpec) -> bool:
        """Whether the bot would find this file, and not the mirror's, as far as can be seen."""
        if path in self._imported:
            return False
        if isinstance(bot.source, Plugin) and any(
            path.is_relative_to(module.parent) for module in self._imported
        ):
            return True
        written = [os.fsencode(path), *(os.fsencode(path.parent) + q for q in (b'"', b"'"))]
        for script, entry in self._files.items():
            if script.suffix.lower() in SCRIPTS and entry.size <= _MAX_SEARCHED:
                with contextlib.suppress(OSError):
                    code = self._store.file(entry.digest).read_bytes()
                    if any(q + text in code for text in written for q in (b'"', b"'", b" ")):
                        return True
        return False

    def _modules(self, bot: BotSpec) -> Copies:
        """A Python bot imports the kept copies, so that an edit cannot reach a late import."""
        if isinstance(bot.source, Command):
            return {}
        home, copies = self._kept.home, {}
        for path, entry in self._files.items():
            if path.suffix.lower() == ".py":
                stem = path.parent if path.stem == "__init__" else path.with_suffix("")
                inside = isinstance(bot.source, File) and home in stem.parents
                name = ".".join(stem.relative_to(home).parts) if inside else str(path)
                copies[name] = path, self._store.file(entry.digest)
        return copies

    def _mirrored(self, bot: BotSpec) -> Path:
        with self._lock:
            if self._mirror is None:
                folders = {self._kept.home, self._cwd}
                try:
                    self._mirror = mirror(self._store, self._files, folders, self._kept.newer)
                except (OSError, ArenaError) as error:
                    raise Voided(f"the kept files of {bot.name} cannot be used: {error}") from error
                self._mirrored_paths = tuple(below(self._mirror, path) for path in self._files)
            return self._mirror

    def _moved(self, value: Any, root: Path) -> Any:
        """An argument or an option, in which the full path of a kept file leads to the mirror."""
        if isinstance(value, dict):
            return {key: self._moved(item, root) for key, item in value.items()}
        if isinstance(value, list):
            return [self._moved(item, root) for item in value]
        if not isinstance(value, str):
            return value
        flag, equals, text = value.partition("=") if value.startswith("-") else ("", "", value)
        if not (path := Path(text)).is_absolute():
            return value
        data = (file for file in self._files if file.suffix.lower() not in SCRIPTS)
        if (path := paths.tidy(path)) in self._files or any(file.parent == path for file in data):
            return f"{flag}{equals}{below(root, path)}"
        return value


def _inode(folder: Path) -> int | None:
    try:
        return folder.stat().st_ino
    except OSError:
        return None
