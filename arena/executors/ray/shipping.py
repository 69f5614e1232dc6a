"""Sending bots' files to a cluster's nodes, by digest, and only those that a node lacks."""

import contextlib
import os
import posixpath
import secrets
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena.errors import ArenaError, InputError
from arena.executors.ray.sweeper import MARK
from arena.loading import bundles
from arena.loading.bundles import Store, chunks
from arena.model.bundle import Bundle, Entry, Files
from arena.model.specs import BotSpec

_BYTES_PER_CALL = 16 * 2**20

Piece = tuple[str, bytes | None]  # a file's digest, and its next bytes; None ends it
# Starts a function on a node, with arguments, and returns Ray's reference to the result.
Call = Callable[..., Any]
# Yields such references, and must be sent each one's result.
Transfer = Generator[Any, Any, Any]


class Shipper:
    """The run's end. It knows what each node has been sent."""

    def __init__(self, bots: Iterable[BotSpec]) -> None:
        self._origins: dict[str, Path] = {}  # where to read each file, by its digest
        self._sent: dict[object, set[str]] = defaultdict(set)
        try:
            linking = (bot.files for bot in bots if bot.files and bot.files.links)
            # A node cannot link to this machine's libraries, so it gets them with the bundle.
            self.extended = {files.bundle.digest: self._with_libraries(files) for files in linking}
        except OSError as error:
            raise InputError(f"cannot send {error.filename}: {error.strerror}") from error

    def has_sent(self, node: object, bots: Iterable[BotSpec]) -> bool:
        return not self._unsent(node, bots)

    def forget(self, node: object) -> None:
        """Ask this node again what it lacks, before its next games."""
        self._sent[node].clear()

    def send(self, node: object, bots: Iterable[BotSpec], call: Call) -> Transfer:
        """Give a node these bots' files."""
        unsent = self._unsent(node, bots)
        for files in unsent.values():
            self._origins |= {entry.digest: files.origin(entry) for entry in files.bundle.files}
        whole = [self.extended.get(digest, files.bundle) for digest, files in unsent.items()]
        lacking = yield call(announce, whole)
        transfer = secrets.token_hex(8)
        for message in self._messages(digest for digest in lacking if digest in self._origins):
            yield call(receive, transfer, message)
        self._sent[node].update(unsent)

    def _unsent(self, node: object, bots: Iterable[BotSpec]) -> dict[str, Files]:
        sent, playing = self._sent[node], list(bots)
        playing += [each for bot in playing if bot.takeover for each in bot.takeover[:2]]
        return {bot.bundle: bot.files for bot in playing if bot.files and bot.bundle not in sent}

    def _with_libraries(self, files: Files) -> Bundle:
        """The other links, which are single files, are secrets. They are never sent."""
        bundle, entries = files.bundle, []
        for name, library in files.links.items():
            for path in filter(Path.is_file, library.rglob("*")):
                read, inner = bundles.content(path), path.relative_to(library).as_posix()
                place = posixpath.normpath(f"{bundle.folder}/{name}/{inner}")
                entries.append(Entry(place, read.mode, read.size, read.digest))
                self._origins[read.digest] = path
        return replace(bundle, files=(*bundle.files, *entries))

    def _messages(self, wanted: Iterable[str]) -> Iterator[list[Piece]]:
        message: list[Piece] = []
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


# What follows runs on a node.


def cache() -> Store:
    """It lies beside Ray's own temporary files, and outlasts the run."""
    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(os.environ.get(MARK) or tempfile.gettempdir()) / f"arena-bundles-{user}"
    folder.mkdir(0o700, exist_ok=True)
    if user is not None and folder.lstat().st_uid != user:
        raise ArenaError(f"{folder} belongs to another user. Remove it")
    return Store(folder)


def announce(wanted: list[Bundle]) -> list[str]:
    """Mark these bundles' files as used, and return the digests of those that are not here."""
    store = cache()
    for entry in (entry for bundle in wanted for entry in bundle.files):
        with contextlib.suppress(FileNotFoundError):
            os.utime(store.file(entry.digest))
    return sorted({entry.digest for bundle in wanted for entry in store.lacks(bundle)})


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
            if path.stat().st_mtime < time.time() - bundles.UNUSED:
                (bundles.remove if path.is_dir() else Path.unlink)(path)


def on_this_node(extended: Mapping[str, Bundle], store: Store, files: Files) -> Files:
    """A bot's files as they are found in a node's `store`."""
    bundle = extended.get(files.bundle.digest, files.bundle)
    return Files(bundle, files.home, store=store.path, written_in=files.written_in)
