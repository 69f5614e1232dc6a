"""What runs on a node of the user's cluster, to see that it can play a league and to set it up."""

import functools
import hashlib
import os
import socket
from collections.abc import Mapping
from contextlib import closing
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

import arena
import powergrid
from arena.errors import ArenaError
from arena.executors.game_host import GameHost, check_sandbox
from arena.executors.ray import shipping
from arena.executors.report import Report
from arena.executors.trial import play_alone
from arena.loading.bundles import Scratch, Store
from arena.loading.versions import code_version
from arena.model.bundle import Bundle
from arena.model.faults import Voided
from arena.model.league import League
from arena.model.record import Fault, FaultKind, Record, failed_to_answer
from arena.model.specs import GameSpec, Installed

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
        if isinstance(bot.source, Installed):
            try:
                versions[bot.name] = code_version(bot.source)
            except ArenaError:
                continue  # loading it gives the cause
    return versions


class NodeHost(GameHost):
    """A host on a node, whose bots' files come from that node's cache."""

    def __init__(
        self, league: League, tokens: Mapping[str, str], extended: Mapping[str, Bundle]
    ) -> None:
        os.environ.update(tokens)
        relocate = functools.partial(shipping.on_this_node, extended, shipping.cache())
        super().__init__(league, logs=None, relocate=relocate)

    def play(self, game: GameSpec) -> Record:
        record = super().play(game)
        remote = {bot.name for bot in game.bots if bot.address}
        if remote.intersection(failed_to_answer(record)) and not _reaches_the_head():
            raise Voided("its node was cut off from the network")
        return record


def _reaches_the_head() -> bool:
    import ray  # this is one of its workers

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
        return play_alone(
            league, game, relocate=functools.partial(shipping.on_this_node, {}, store)
        )


def inspect(
    league: League,
    tokens: Mapping[str, str],
    extended: Mapping[str, Bundle],
    plugins: Mapping[str, str],
    cpus: int,
) -> tuple[dict[str, Fault], dict[str, bytes]] | str:
    """Load every bot here. Returns their faults and what they printed, or why none can play."""
    try:
        check_sandbox(league)
    except ArenaError as error:
        return str(error)
    shipping.prune()
    with closing(NodeHost(league, tokens, extended)) as host:
        faults = host.load(at_once=cpus)
    for name, version in plugin_versions(league).items():
        if version != plugins.get(name):
            faults[name] = Fault(FaultKind.STARTUP, "another version of the plugin is installed")
    return faults, host.take_output()
