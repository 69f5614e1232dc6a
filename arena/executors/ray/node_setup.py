"""What runs on a node of the user's cluster, to see that it can play a league and to set it up."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import closing
from importlib import metadata
from pathlib import Path

import arena
import powergrid
from arena.errors import ArenaError
from arena.executors.game_host import GameHost
from arena.executors.ray.shipping import unpacked
from arena.loading.versions import versioned
from arena.model.league import League
from arena.model.record import Fault, FaultKind
from arena.model.specs import BotSpec, Plugin
from arena.seats.seat import Seat

_NOT_ON_NODES = {"cli", "client", "ratings", "results", "server", "standings", "terminal", "web"}


def release() -> str:
    """Our version, and a digest of the code that plays, which tells two commits apart."""
    digest = hashlib.sha256()
    for package in (arena, powergrid):
        root = Path(package.__path__[0])
        for path in sorted(root.rglob("*.py")):
            if path.relative_to(root).parts[0] not in _NOT_ON_NODES:
                digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{metadata.version('powergrid-arena')} ({digest.hexdigest()[:8]})"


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
    """Finds the bots' files in the uploaded folder, where Ray starts a worker."""

    def __init__(self, league: League, tokens: Mapping[str, str]) -> None:
        os.environ.update(tokens)
        super().__init__(league, logs=None)
        self._upload = Path.cwd()

    def seat(self, bot: BotSpec) -> Seat:
        return super().seat(unpacked(bot, self._upload))


def inspect(
    league: League, tokens: Mapping[str, str], plugins: Mapping[str, str], cpus: int
) -> tuple[dict[str, Fault], dict[str, bytes]]:
    """Load every bot here. Returns their faults and what they printed."""
    with closing(NodeHost(league, tokens)) as host:
        faults = host.load(at_once=cpus)
    for name, version in plugin_versions(league).items():
        if version != plugins.get(name):
            faults[name] = Fault(FaultKind.STARTUP, "another version of the plugin is installed")
    return faults, host.take_output()
