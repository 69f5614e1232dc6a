"""Sending bots' files to a cluster's nodes, by digest, and only those that a node lacks.

A node gets each bot's bundle. It also gets the surroundings: all else in the folders of the
league's bots, as one more bundle. Unpacked on the node, that gives each bot its folder.
"""

import secrets
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

from arena.errors import ArenaError, InputError
from arena.executors.ray import node_files
from arena.loading import digests, paths, private
from arena.loading.bundles import Bundle, Entry, Mismatch, Store, chunks
from arena.loading.keeping import home_of
from arena.loading.mirror import below
from arena.loading.sizes import largest
from arena.model.specs import Address, BotSpec, Command, File

MAX_BYTES = 450 * 2**20  # of the surroundings, less what the bundles have
MAX_FILES = 50_000
_BYTES_PER_CALL = 16 * 2**20

# Starts a function on a node, with arguments, and returns Ray's reference to the result.
Call = Callable[..., Any]
# Yields such references, and must be sent each one's result.
Transfer = Generator[Any, Any, Any]


class Shipper:
    """Knows what each node has been sent. It copies the surroundings into `folder` at once."""

    def __init__(self, bots: Iterable[BotSpec], folder: Path) -> None:
        self._snapshot = Store(folder)
        self._origins: dict[str, Path] = {}  # where to read each file, by its digest
        self._sent: dict[object, set[str]] = defaultdict(set)
        try:
            self.surroundings = self._surroundings([bot for bot in bots if not bot.sandbox])
        except OSError as error:
            raise InputError(f"cannot send {error.filename}: {error.strerror}") from error

    def has_sent(self, node: object, bots: Iterable[BotSpec]) -> bool:
        sent = self._sent[node]
        return all(bot.bundle in sent for bot in bots if bot.kept)

    def forget(self, node: object) -> None:
        """Ask this node again what it lacks, before its next games."""
        self._sent[node].clear()

    def send(self, node: object, bots: Iterable[BotSpec], call: Call) -> Transfer:
        """Give a node these bots' bundles, and the surroundings."""
        sent = self._sent[node]
        kept = {bot.bundle: bot for bot in bots if bot.kept and bot.bundle not in sent}
        bundles = [self._bundle(bot) for bot in kept.values()]
        bundles += [self.surroundings] * (self.surroundings.digest not in sent)
        lacking = yield call(node_files.announce, [bundle.manifest for bundle in bundles])
        transfer = secrets.token_hex(8)
        for message in self._messages(digest for digest in lacking if digest in self._origins):
            yield call(node_files.receive, transfer, message)
        sent.update(bundle.digest for bundle in bundles)

    def _bundle(self, bot: BotSpec) -> Bundle:
        assert bot.kept
        store = Store(bot.kept.store)
        bundle = store.bundle(bot.bundle)
        if bot.keep_files:
            self._origins |= {entry.digest: store.file(entry.digest) for entry in bundle.files}
        return bundle

    def _messages(self, wanted: Iterable[str]) -> Iterator[list[node_files.Piece]]:
        message: list[node_files.Piece] = []
        size = 0
        for digest in wanted:
            try:
                for data in chunks(self._origins[digest], _BYTES_PER_CALL):
                    if size + len(data) > _BYTES_PER_CALL:
                        yield message
                        message, size = [], 0
                    message.append((digest, data))
                    size += len(data)
            except OSError as error:
                raise ArenaError(f"cannot send {error.filename}: {error.strerror}") from error
            message.append((digest, None))
        if message:
            yield message

    def _surroundings(self, bots: list[BotSpec]) -> Bundle:
        entries: dict[Path, Entry] = {}
        for bot in bots:
            if bot.kept and bot.keep_files and not bot.kept.earlier:
                entries |= self._bundle(bot).places(bot.kept.home)
        for path in _others(bots, set(entries)):
            entries[path] = self._copy(path)
        files = (entry._replace(path=_name(path)) for path, entry in entries.items())
        folders = sorted({_name(home_of(bot)) for bot in bots})
        return Bundle(tuple(sorted(files)), bot={"folders": folders})

    def _copy(self, path: Path) -> Entry:
        """As the file is now, so that a node that joins later gets the same."""
        try:
            entry = Entry.of("", digests.content(path))
            if entry.digest not in self._origins:
                self._snapshot.add_file(entry.digest, chunks(path), durable=False)
        except Mismatch:  # something is writing to it
            data = path.read_bytes()
            entry = entry._replace(size=len(data), digest=digests.of_bytes(data))
            self._snapshot.add_file(entry.digest, [data], durable=False)
        self._origins.setdefault(entry.digest, self._snapshot.file(entry.digest))
        return entry


def _others(bots: list[BotSpec], kept: set[Path]) -> list[Path]:
    """The files that the bots may need and that no bundle has, less secrets."""
    sizes: dict[Path, int] = {}
    folders: set[Path] = set()
    total = 0
    for bot in bots:
        for path in map(paths.tidy, _files(bot, folders)):
            if path in kept or path in sizes or private.is_secret(path):
                continue
            sizes[path] = path.stat().st_size
            total += sizes[path]
            if total > MAX_BYTES or len(sizes) > MAX_FILES:
                raise InputError(
                    f"with those of {bot.name} in {home_of(bot)}, the bots' files pass the "
                    f"{MAX_BYTES // 2**20} MB and {MAX_FILES:,} files that can be sent to a "
                    f"cluster. {largest({str(path): size for path, size in sizes.items()})}. "
                    "Give each bot a folder of its own, or install it on the nodes."
                )
    return list(sizes)


def _files(bot: BotSpec, folders: set[Path]) -> Iterator[Path]:
    """The files that a bot names, and those of its folder if that is not among `folders` yet."""
    if not (bot.kept and bot.keep_files):
        yield from bot.include
        if isinstance(bot.source, File):
            yield bot.source.path
    if isinstance(bot.source, Address) and bot.source.ca:
        yield bot.source.ca
    if isinstance(bot.source, File | Command):
        folder = bot.folder or home_of(bot)
        if folder not in folders:
            folders.add(folder)
            yield from private.files_below(folder)


def _name(path: Path) -> str:
    return below(Path(), path).as_posix()
