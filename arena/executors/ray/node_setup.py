"""What runs on a node of the user's cluster, to see that it can play a league and to set it up."""

import functools
import hashlib
import os
import shutil
import socket
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

import arena
import powergrid
from arena.errors import ArenaError
from arena.executors.game_host import GameHost, check_sandbox
from arena.executors.ray import node_files
from arena.executors.report import Report
from arena.executors.trial import play_alone
from arena.loading import scratch
from arena.loading.bundles import Bundle, Store
from arena.loading.versions import versioned
from arena.model.faults import Voided
from arena.model.league import League
from arena.model.record import Fault, FaultKind, Record, failed_to_answer
from arena.model.specs import Address, BotSpec, GameSpec, Plugin

_HEAD_TIMEOUT = 0.9  # seconds; less than TCP takes to try again, by when a link may be back
_NOT_ON_NODES = {"cli", "client", "ratings", "reports", "results", "server", "terminal", "web"}
_NOT_ON_NODES |= {"examples"}  # a wheel has them here, and a checkout elsewhere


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
        if isinstance(bot.source, Plugin):
            try:
                versions[bot.name] = versioned(BotSpec(bot.name, bot.source)).version
            except ArenaError:
                continue  # loading it gives the cause
    return versions


class NodeHost(GameHost):
    """A host on a node. It lays the bots' folders out in the run's working folder there."""

    def __init__(
        self, league: League, tokens: Mapping[str, str], surroundings: str, *, last: bool = True
    ) -> None:
        """Unless it is the `last` of the run, it leaves those folders for the next."""
        os.environ.update(tokens)
        super().__init__(league, logs=None)
        self._root, self._last = Path.cwd() / "files", last
        self._cache = node_files.lay_out(surroundings, self._root)

    def play(self, game: GameSpec) -> Record:
        here = tuple(map(self._here, game.bots))
        record = super().play(replace(game, bots=here))
        remote = {bot.name for bot in game.bots if isinstance(bot.source, Address)}
        if remote.intersection(failed_to_answer(record)) and not _reaches_the_head():
            raise Voided("its node was cut off from the network")
        if all(moved.options == bot.options for moved, bot in zip(here, game.bots, strict=True)):
            return record
        seats = zip(record.seats, game.bots, strict=True)  # the record has no path of this node
        return replace(record, seats=tuple(replace(s, options=bot.options) for s, bot in seats))

    def check(self, bot: BotSpec) -> Fault | None:
        return super().check(self._here(bot))

    def close(self) -> None:
        super().close()
        if self._last:
            shutil.rmtree(self._root, ignore_errors=True)

    def _here(self, bot: BotSpec) -> BotSpec:
        return node_files.on_this_node(bot, self._root, self._cache)


def _reaches_the_head() -> bool:
    import ray  # this is one of its workers

    head = urlsplit(f"//{ray.get_runtime_context().gcs_address}")
    try:
        socket.create_connection((head.hostname, head.port or 0), _HEAD_TIMEOUT).close()
    except OSError:
        return False
    return True


def play_trial(league: League, game: GameSpec, manifest: bytes, files: dict[str, bytes]) -> Report:
    """The newcomer's files come with it, and stay out of the cache, since it may be refused."""
    root, store = scratch.folder(), Store(scratch.folder())
    try:
        for digest, data in files.items():
            store.add_file(digest, [data], durable=False)
        store.add(Bundle.parse(manifest), None)
        bots = tuple(node_files.on_this_node(bot, root, store) for bot in game.bots)
        return play_alone(league, replace(game, bots=bots))
    finally:
        scratch.clear()


def inspect(
    league: League,
    tokens: Mapping[str, str],
    surroundings: str,
    plugins: Mapping[str, str],
    cpus: int,
) -> tuple[dict[str, Fault], dict[str, bytes]] | str:
    """Load every bot here. Returns their faults and what they printed, or why none can play."""
    try:
        check_sandbox(league)
    except ArenaError as error:
        return str(error)
    node_files.prune()
    with closing(NodeHost(league, tokens, surroundings, last=False)) as host:
        faults = host.load(at_once=cpus)
    scratch.clear()
    for name, version in plugin_versions(league).items():
        if version != plugins.get(name):
            faults[name] = Fault(FaultKind.STARTUP, "another version of the plugin is installed")
    return faults, host.take_output()
