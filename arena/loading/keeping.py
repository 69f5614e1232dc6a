"""Keeping a bot's files in a store, and making the bot of that version again from them."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from arena.errors import ArenaError, InputError
from arena.loading import paths, private, sources, versions
from arena.loading.bundles import Bundle, Entry, Mismatch, Store, chunks
from arena.loading.digests import SCRIPTS, Content
from arena.model.league import League
from arena.model.specs import BotSpec, Command, File, Kept, Plugin

_MAX_TRIES = 5
_HOME = "\0"  # in a kept command, this stands for the bot's folder; no argument can hold it


def keep(bot: BotSpec, store: Store) -> BotSpec:
    """The bot with its bundle, which is then in `store`. Nothing of the bot is run.

    Its version is read again from the very bytes that are kept, so an edit since it was first
    read gives a new one.
    """
    if not isinstance(bot.source, File | Command | Plugin):
        return bot
    try:
        if bot.kept:
            return _copied(bot, bot.kept, store)
        for _ in range(_MAX_TRIES):
            with contextlib.suppress(Mismatch):
                return _kept(bot, store)
    except InputError as error:
        raise InputError(f"{bot.name}: {error}") from error
    except OSError as error:
        raise ArenaError(
            f"cannot keep the files of {bot.name} in {store.path}: {error.strerror}"
        ) from error
    raise InputError(f"the files of {bot.name} keep changing. Try again when they are saved")


def keep_league(league: League, results: Path) -> League:
    """The league, once its bots' files are in the store beside its results."""
    store = Store.beside(results)
    if not store.path.parent.is_dir():
        folder = store.path.parent
        raise InputError(f"cannot write {paths.shown(results)}: there is no folder {folder}")
    return replace(league, bots=tuple(keep(bot, store) for bot in league.bots))


def restore(bot: BotSpec, store: Store, digest: str, version: str) -> BotSpec:
    """An earlier version of `bot`, with the settings that it has now, such as its memory cap."""
    bundle = store.bundle(digest)
    if store.lacks(bundle):
        raise InputError(
            f"{store.path} does not have its files: it had bundle = false, or they were deleted"
        )
    described, home = bundle.bot, home_of(bot)
    source: File | Command | Plugin
    if "plugin" in described:
        source, home = Plugin(described["plugin"]), _root_folder()
        if _plugin_version(source) != described["code"]:
            raise InputError(f"the installed code of {source.name} has changed, and is not kept")
    elif "file" in described:
        source = File(home / described["file"], described["class"], described["env"])
    else:
        words = tuple(word.replace(_HOME, str(home)) for word in described["command"]["argv"])
        source = Command(**described["command"] | {"argv": words, "folder": home})
    places = bundle.places(home)
    # A bot that loads whatever it finds in a folder must not find a later version's data.
    kinds = {(path.parent, path.suffix) for path in places if path.suffix not in SCRIPTS}
    newer = [path for path in bot.include if bot.folder or (path.parent, path.suffix) in kinds]
    return replace(
        bot,
        source=source,
        version=version,
        options=described["options"],
        isolate=bot.isolate or type(source) is not type(bot.source),
        include=(),
        label=None,
        folder=None,
        keep_files=True,
        keep_versions=0,
        bundle=digest,
        kept=Kept(store.path, home, True, tuple(path for path in newer if path not in places)),
    )


def home_of(bot: BotSpec) -> Path:
    """The folder that a bot's files are found from. A plugin's may be anywhere."""
    match bot.source:
        case File(path):
            return paths.tidy(path).parent
        case Command(folder=folder):
            return paths.tidy(folder)
    return _root_folder()


def _root_folder() -> Path:
    return Path(Path.cwd().anchor)


def _kept(bot: BotSpec, store: Store) -> BotSpec:
    if sources.isolated(bot.source):
        read, contents = versions.read(bot)
        bot = bot if bot.label is None else read
    elif bot.include:  # a built-in bot, whose own code needs no copy
        read, contents = versions.read(bot)
        bot, contents = read, {path: contents[path] for path in bot.include}
    elif bot.options:
        contents = {}
    else:
        return bot
    secrets = {p for p in bot.include if p.suffix.lower() not in SCRIPTS and private.is_secret(p)}
    home = home_of(bot)
    bundle = _bundle(bot, home, {p: c for p, c in contents.items() if p not in secrets})
    store.add(bundle, home if bot.keep_files else None)
    return replace(bot, bundle=bundle.digest, kept=Kept(store.path, home))


def _bundle(bot: BotSpec, home: Path, contents: Mapping[Path, Content]) -> Bundle:
    files = {paths.tidy(path): content for path, content in contents.items()}
    files = {path: files[path] for path in files if path.drive == home.drive}
    root = _common([home, *(path.parent for path in files)])
    entries = (Entry.of(path.relative_to(root).as_posix(), files[path]) for path in files)
    return Bundle(tuple(sorted(entries)), home.relative_to(root).as_posix(), _described(bot, home))


def _common(folders: Iterable[Path]) -> Path:
    return Path(os.path.commonpath(list(folders)))


def _described(bot: BotSpec, home: Path) -> dict[str, Any]:
    """What `restore` needs besides the files. It holds no path of the bot's folder."""
    described: dict[str, Any] = {"options": dict(bot.options)}
    match source := bot.source:
        case File(path, class_name, env):
            described |= {"file": path.name, "class": class_name, "env": dict(env)}
        case Command(argv):
            command = {
                f.name: getattr(source, f.name) for f in fields(source) if f.name != "folder"
            }
            words = [word.replace(f"{home}{os.sep}", _HOME + os.sep) for word in argv]
            described["command"] = command | {"argv": words, "env": dict(source.env)}
        case Plugin(name):
            described |= {"plugin": name, "code": _plugin_version(source)}
    return described


def _plugin_version(plugin: Plugin) -> str:
    return versions.versioned(BotSpec(plugin.name, plugin)).version


def _copied(bot: BotSpec, kept: Kept, store: Store) -> BotSpec:
    """A league's earlier version that plays in a duel is kept with the duel's results too."""
    if kept.store != store.path:
        origin = Store(kept.store)
        bundle = origin.bundle(bot.bundle)
        for entry in store.lacks(bundle) if bot.keep_files else ():
            store.add_file(entry.digest, chunks(origin.file(entry.digest)))
        store.add(bundle, None)
    return replace(bot, kept=replace(kept, store=store.path))
