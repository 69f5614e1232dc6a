"""Readying a cluster's node: seeing that it can play a league, and sending it the bots' files."""

import contextlib
import functools
import hashlib
import os
import posixpath
import secrets
import socket
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import arena
import powergrid
from arena.errors import ArenaError, InputError
from arena.model.bots import BotSpec, Bundle, Entry, Files, GameSpec, Installed, token_names
from arena.model.games import Fault, FaultKind, Record, Voided, failed_to_answer
from arena.model.leagues import League
from arena.programs import bundles, scratch
from arena.programs.bundles import code_version
from arena.programs.scratch import Scratch
from arena.programs.store import Store, chunks
from arena.workers.executor import GameHost, Report, check_sandbox, play_alone
from arena.workers.ray.sweeper import MARK

_BYTES_PER_CALL = 16 * 2**20
_DAY = 24 * 3600  # seconds
_HEAD_TIMEOUT = 0.9  # seconds; less than TCP takes to try again, by when a link may be back
# No node runs these packages, so they may differ there.
_NOT_ON_NODES = {"cli", "client", "ratings", "reports", "results", "server", "terminal", "web"}
_NOT_ON_NODES |= {"examples"}  # A wheel has them here, and a checkout has them elsewhere.

Piece = tuple[str, bytes | None]  # a file's digest, and its next bytes; None ends it
# Starts a function on a node, with arguments, and returns Ray's reference to the result.
Call = Callable[..., Any]
# Yields such references, and must be sent each one's result.
Transfer = Generator[Any, Any, Any]


class Shipper:
    """The sender of the bots' files. It knows what each node has been sent."""

    def __init__(self, bots: Iterable[BotSpec]) -> None:
        self._origins: dict[str, Path] = {}  # where to read each file, by its digest
        self._sent: dict[object, set[str]] = defaultdict(set)
        self._forget_at = time.time() + _DAY
        try:
            linking = (bot.files for bot in bots if bot.files and bot.files.links)
            # A node cannot link to this machine's libraries, so it gets them with the bundle.
            self.extended = {files.bundle.digest: self._with_libraries(files) for files in linking}
        except OSError as error:
            raise InputError(f"cannot send {error.filename}: {error.strerror}") from error

    def host_maker(self, league: League) -> Callable[[], GameHost]:
        """What a node calls to get a host for this league. It takes the bots' tokens along."""
        tokens = {name: os.environ[name] for name in token_names(league.bots) if name in os.environ}
        return functools.partial(NodeHost, league, tokens, self.extended)

    def forget(self, node: object) -> None:
        """Ask this node again what it lacks, before its next games."""
        self._sent[node].clear()

    def send(self, node: object, bots: Iterable[BotSpec], call: Call) -> Transfer:
        """Give a node these bots' files."""
        unsent = self.unsent(node, bots)
        for files in unsent.values():
            self._origins |= {entry.digest: files.origin(entry) for entry in files.bundle.files}
        whole = [self.extended.get(digest, files.bundle) for digest, files in unsent.items()]
        lacking = yield call(announce, whole)
        transfer = secrets.token_hex(8)
        for message in self._messages(digest for digest in lacking if digest in self._origins):
            yield call(receive, transfer, message)
        self._sent[node].update(unsent)

    def unsent(self, node: object, bots: Iterable[BotSpec]) -> dict[str, Files]:
        """The files of these bots that the node has not been sent, by bundle."""
        if time.time() > self._forget_at:  # A node keeps only the files that it is asked about.
            self._forget_at = time.time() + _DAY
            self._sent.clear()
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
    """A node's store of files. It lies beside Ray's own temporary files, and outlasts the run."""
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
    _prune(store)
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


def _prune(store: Store) -> None:
    """Once a day, delete what no run has asked for in a month."""
    last_time = store.path / "pruned"
    with contextlib.suppress(OSError):
        if last_time.exists() and last_time.stat().st_mtime > time.time() - _DAY:
            return
        last_time.touch()
    for path in store.path.glob("*/*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < time.time() - scratch.UNUSED:
                if path.is_dir():
                    scratch.remove(path)
                else:
                    path.unlink()


def on_this_node(extended: Mapping[str, Bundle], store: Store, files: Files) -> Files:
    """A bot's files as they are found in a node's `store`."""
    bundle = extended.get(files.bundle.digest, files.bundle)
    return Files(bundle, files.home, store=store.path, written_in=files.written_in)


@functools.cache
def release() -> str:
    """Our version, and a digest of the code that plays, which tells two commits apart."""
    digest = hashlib.sha256()
    for package in (arena, powergrid):
        root = Path(package.__path__[0])
        for path in sorted(root.rglob("*.py")):
            if path.relative_to(root).parts[0] not in _NOT_ON_NODES:
                digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{metadata.version('powergrid-arena')} ({digest.hexdigest()[:8]})"


def regain_working_folder() -> None:
    """Nodes on one machine share the run's folder, and Ray deletes and remakes it for each."""
    try:
        Path.cwd()
    except FileNotFoundError:
        os.chdir(os.environ["PWD"])  # set by the shell with which Ray starts a worker


def plugin_versions(league: League) -> dict[str, str]:
    """The version of each plugin that the league uses, among those that are installed here."""
    versions = {}
    for bot in league.bots:
        if isinstance(bot.source, Installed):
            try:
                versions[bot.name] = code_version(bot.source)
            except ArenaError:
                continue  # Loading it gives the cause.
    return versions


class NodeHost(GameHost):
    """A host on a node, whose bots' files come from that node's cache."""

    def __init__(
        self, league: League, tokens: Mapping[str, str], extended: Mapping[str, Bundle]
    ) -> None:
        os.environ.update(tokens)
        relocate = functools.partial(on_this_node, extended, cache())
        super().__init__(league, logs=None, relocate=relocate)

    def play(self, game: GameSpec) -> Record:
        record = super().play(game)
        remote = {bot.name for bot in game.bots if bot.address}
        if remote.intersection(failed_to_answer(record)) and not _reaches_the_head():
            raise Voided("its node was cut off from the network")
        return record


def _reaches_the_head() -> bool:
    import ray  # This process is one of Ray's workers, so Ray has started.

    head = urlsplit(f"//{ray.get_runtime_context().gcs_address}")
    try:
        socket.create_connection((head.hostname, head.port or 0), _HEAD_TIMEOUT).close()
    except OSError:
        return False
    return True


def play_trial(league: League, game: GameSpec, files: dict[str, bytes]) -> Report:
    """The newcomer's files come with it, and stay out of the cache, since it may be refused."""
    with closing(Scratch()) as scratch:
        store = Store(scratch.path)
        for digest, data in files.items():
            store.add_file(digest, [data], durable=False)
        return play_alone(league, game, relocate=functools.partial(on_this_node, {}, store))


def inspect(
    league: League, make_host: Callable[[], GameHost], plugins: Mapping[str, str], cpus: int
) -> tuple[dict[str, Fault], dict[str, bytes]] | str:
    """Load every bot here. Returns their faults and what they printed, or why none can play."""
    try:
        check_sandbox(league)
    except ArenaError as error:
        return str(error)
    with closing(make_host()) as host:
        faults = host.load(at_once=cpus)
    for name, version in plugin_versions(league).items():
        if version != plugins.get(name):
            faults[name] = Fault(FaultKind.STARTUP, "another version of the plugin is installed")
    return faults, host.take_output()
