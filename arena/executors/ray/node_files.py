"""The node's end of `shipping`: its cache of bundles, and the bots' folders there."""

import contextlib
import os
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from arena.errors import ArenaError
from arena.executors.ray.sweeper import MARK
from arena.loading import paths
from arena.loading.bundles import Bundle, Store, chunks
from arena.loading.mirror import below
from arena.model.specs import Address, BotSpec, Command, File, Plugin, Takeover

Piece = tuple[str, bytes | None]  # a file's digest, and its next bytes; None ends it

_MAX_UNUSED = 30 * 24 * 3600  # seconds


def cache() -> Store:
    """It lies beside Ray's own temporary files, and outlasts the run."""
    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(os.environ.get(MARK) or tempfile.gettempdir()) / f"arena-bundles-{user}"
    folder.mkdir(0o700, exist_ok=True)
    if user is not None and folder.lstat().st_uid != user:
        raise ArenaError(f"{folder} belongs to another user. Remove it")
    return Store(folder)


def announce(manifests: list[bytes]) -> list[str]:
    """Take note of some bundles, and return the digests of the files that are not here."""
    store, lacking = cache(), set()
    for bundle in map(Bundle.parse, manifests):
        store.add(bundle, None)
        store.touch(bundle)
        lacking |= {entry.digest for entry in store.lacks(bundle)}
    return sorted(lacking)


def receive(transfer: str, pieces: list[Piece]) -> None:
    store = cache()
    (part := store.path / "incoming" / transfer).parent.mkdir(exist_ok=True)
    for digest, data in pieces:
        with part.open("ab") as file:
            file.write(data or b"")
        if data is None:
            store.add_file(digest, chunks(part), durable=False)
            part.unlink()


def prune() -> None:
    """Delete what no run has asked for in a month."""
    for path in cache().path.glob("*/*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < time.time() - _MAX_UNUSED:
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def lay_out(surroundings: str, root: Path) -> Store:
    """Make the bots' folders under `root`, unless another worker has. Returns the cache."""
    store = cache()
    store.unpack(surroundings, root, writable=True)
    for folder in store.bundle(surroundings).bot["folders"]:
        (root / folder).mkdir(parents=True, exist_ok=True)
    return store


def on_this_node(bot: BotSpec, root: Path, store: Store) -> BotSpec:
    """The bot as it is found under `root`."""
    source, kept = bot.source, bot.kept
    if isinstance(source, Takeover):
        own, other = (on_this_node(each, root, store) for each in (source.bot, source.other))
        return replace(bot, source=replace(source, bot=own, other=other))
    if not kept and isinstance(source, Plugin):
        return bot
    if kept and bot.sandbox:  # it has no folder, only its bundle
        return replace(bot, kept=replace(kept, store=store.path), include=())
    match source:
        case File(path):
            source = replace(source, path=below(root, path))
        case Command(argv, folder):
            words = tuple(_moved_word(word, root) for word in argv)
            source = replace(source, argv=words, folder=below(root, folder))
        case Address(ca=Path() as ca):
            source = replace(source, ca=below(root, ca))
    if isinstance(source, Plugin):  # the node plays the one that is installed on it
        kept = kept if kept and kept.earlier else None
    if kept:
        newer = tuple(below(root, path) for path in kept.newer)
        kept = replace(kept, store=store.path, home=below(root, kept.home), newer=newer)
        moved = {k: below(root, Path(v)) for k, v in bot.options.items() if _is_full_path(v)}
        options = {
            key: str(path)
            for key, path in moved.items()
            if paths.is_file(path) and Path(bot.options[key]) in bot.include
        }
        bot = replace(bot, options={**bot.options, **options})
    return replace(bot, source=source, kept=kept, include=())


def _is_full_path(value: object) -> bool:
    return isinstance(value, str) and Path(value).is_absolute()


def _moved_word(word: str, root: Path) -> str:
    sent = _is_full_path(word) and paths.is_file(below(root, Path(word)))
    return str(below(root, Path(word))) if sent else word
