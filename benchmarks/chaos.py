"""Kill a league's coordinator, workers, nodes and bots at seeded random moments, and audit it.

    python -m benchmarks.chaos [KILLS] [SEED] [TEAMS]

Each run is on a Ray of its own or on a cluster of two nodes, by lot. Bots are killed with SIGUSR1
and everything else with SIGKILL or SIGTERM, so a fault that names no SIGUSR1 is a wrong blame.
Between kills, a bot's files and the results file are edited, renamed and deleted.
Last comes a deadline's rush, from `benchmarks.rush`.
"""

import contextlib
import json
import random
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from arena.league.file import load_league
from arena.results.reader import Results
from arena.schedules.rounds import round_robins_or_sample
from arena.schedules.schedule import Stored
from arena.workers.ray.start import loopback_cluster
from benchmarks import tampering
from benchmarks.measure import Figure, report
from benchmarks.running import Run, arena, descendants, living
from benchmarks.rush import rush

_LEAGUE = """
seed = 1
games_per_bot = 1_000_000
clock = { move = "60s", start = "120s" }
bots = [{ name = "greedy" }, { name = "random" }, { name = "twin", plugin = "greedy" },
        { name = "child", file = "child/bot.py" }]
"""
_ROUND_OF_KILLS = ["coordinator", "node", "worker", "worker", "bot", "bot"]
_BOT_FILE = "child/bot.py"
_WORKER, _BOT = "ray::Worker", "arena.wire.compact"
_SECONDS_TO_GO = 20


class _Chaos:
    def __init__(self, league: Path, cluster: Any, seed: int) -> None:
        self.kills: Counter[str] = Counter()
        self.mishaps: Counter[str] = Counter()
        self.left_behind = self.lost_games = 0
        self.slowest_stop = 0.0
        self._league, self._cluster, self._rng = league, cluster, random.Random(seed)
        cluster.add_node(num_cpus=0)
        self._nodes = [cluster.add_node(), cluster.add_node()]
        self._start(on_cluster=True)

    def wreak(self, kills: int) -> None:
        victims: list[str] = []
        try:
            while self.kills.total() < kills:
                victims = victims or self._rng.sample(_ROUND_OF_KILLS, len(_ROUND_OF_KILLS))
                self._kill(victims.pop())
                if not victims:
                    self._spoil_results()
            self._run.reach(self._run.stored() + 1)
        finally:
            self._end(signal.SIGKILL)

    def _start(self, *, on_cluster: bool) -> None:
        tampering.write_bot(self._league.parent / _BOT_FILE)
        self._on_cluster = on_cluster
        flags = ["--ray", self._cluster.address] if on_cluster else ["--workers", 2]
        self._run = Run(self._league, *flags)
        self._fresh = True

    def _kill(self, victim: str) -> None:
        if victim == "coordinator" and self._fresh:
            time.sleep(self._rng.uniform(0, 6))  # while it is starting
        else:
            self._run.reach(self._run.stored() + 1)  # which shows that it got over the last one
            mishap = self._rng.choice(tampering.BOT_MISHAPS)
            tampering.spoil_bot(self._league.parent / _BOT_FILE, mishap)
            self.mishaps[f"a bot's file, {mishap}"] += 1
            time.sleep(self._rng.uniform(0, 0.5))
        self._fresh = False
        if victim == "coordinator":
            self._end(self._rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
            self._start(on_cluster=self._rng.random() < 0.6)
        elif victim == "node":
            if not self._on_cluster:
                return
            node = self._nodes.pop(self._rng.randrange(len(self._nodes)))
            self._cluster.remove_node(node, allow_graceful=False)
            self._nodes.append(self._cluster.add_node())
        elif not self._kill_one(_WORKER if victim == "worker" else _BOT):
            return
        self.kills[victim] += 1

    def _spoil_results(self) -> None:
        """The run must stop by itself, and name a backup that has every game."""
        stored = self._run.reach(self._run.stored() + 1)
        results, mishap = (
            self._league.with_suffix(".db"),
            self._rng.choice(tampering.RESULTS_MISHAPS),
        )
        tampering.spoil_results(results, mishap)
        self.mishaps[f"the results file, {mishap}"] += 1
        began = time.monotonic()
        status = self._run.process.wait(180)
        self.slowest_stop = max(self.slowest_stop, time.monotonic() - began)
        output = self._league.with_suffix(".out").read_text()
        saved = re.search(r"saved\s+in\s+(\S+\.db)", output)
        if status != 1 or not saved:
            raise RuntimeError(f"after the {mishap} of its results, the run said:\n{output}")
        arena("restore", self._league, results.with_name(saved[1]))
        self.lost_games += max(0, stored - self._run.stored())
        self._start(on_cluster=self._rng.random() < 0.6)

    def _kill_one(self, word: str) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess, IndexError):
            process = self._rng.choice(living(descendants(word)))
            process.send_signal(signal.SIGKILL if word == _WORKER else signal.SIGUSR1)
            return True
        return False

    def _end(self, number: signal.Signals) -> None:
        coordinator = self._run.process
        doomed = [*descendants(_WORKER), *descendants(_BOT)]
        with contextlib.suppress(psutil.NoSuchProcess):
            doomed += coordinator.children(recursive=True)
            coordinator.send_signal(number)
        coordinator.wait()
        deadline = time.monotonic() + _SECONDS_TO_GO
        while (doomed := living(doomed)) and time.monotonic() < deadline:
            time.sleep(0.1)
        self.left_behind += len(set(doomed))
        for process in doomed:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def figures(kills: int = 100, seed: int = 1, teams: int = 200) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        league, quiet = Path(folder, "chaos.toml"), Path(folder, "quiet.db")
        league.write_text(_LEAGUE)
        with loopback_cluster() as cluster:
            chaos = _Chaos(league, cluster, seed)
            chaos.wreak(kills)
        for victim, count in sorted(chaos.kills.items()):
            yield Figure(f"chaos: kills of a {victim}", count, "")
        for mishap, count in sorted(chaos.mishaps.items()):
            yield Figure(f"chaos: {mishap}", count, "")
        yield Figure("chaos: games lost with the results file", chaos.lost_games, "", at_most=0)
        yield Figure("chaos: slowest stop after losing that file", chaos.slowest_stop, "s")
        tampering.write_bot(league.parent / _BOT_FILE)
        yield Figure("chaos: processes left behind", chaos.left_behind, "", at_most=0)
        yield from _audit(league, quiet)
    if teams:
        yield from rush(teams, seed)


def _audit(league: Path, quiet: Path) -> Iterator[Figure]:
    results = league.with_suffix(".db")
    with Results(results) as stored:
        faults = [s.fault for game in stored.games(faults=True) for s in game.seats if s.fault]
        size = _size_that_holds(league, set(stored.keys()))
    wrong = [fault for fault in faults if "SIGUSR1" not in fault.message]
    for fault in wrong:
        print(fault, file=sys.stderr)
    yield Figure("chaos: faults of bots that were killed", len(faults) - len(wrong), "")
    yield Figure("chaos: bots blamed for our failures", len(wrong), "", at_most=0)
    arena("verify", league)
    flags = "--games-per-bot", size, "--workers", 1, "--json"
    table = json.loads(arena("run", league, *flags, "--replay-faults", "child"))
    expected = json.loads(arena("run", league, *flags, "--results", quiet))
    games, quiet_games = _games(results), _games(quiet)
    yield Figure("chaos: games", games.total(), "")
    differing = (games - quiet_games).total() + (quiet_games - games).total()
    yield Figure("chaos: games missing, doubled or changed", differing, "", at_most=0)
    rows = sum(_row(a) != _row(b) for a, b in zip(table["bots"], expected["bots"], strict=True))
    yield Figure("chaos: rows that differ from a quiet run's", rows, "", at_most=0)


def _size_that_holds(path: Path, keys: set[int]) -> int:
    """The league is endless while it is being killed, and then cut off after its last game."""
    league = load_league(path)
    for size, game in enumerate(
        round_robins_or_sample(league, Stored(league.seed or 0)).games(), 1
    ):
        keys.discard(game.key)
        if not keys:
            return size
    raise RuntimeError(f"{len(keys)} stored games are not in the schedule")


def _games(path: Path) -> Counter[object]:
    with Results(path) as results:
        records = (results.record(game.id) for game in results.games())
        return Counter(
            (record.key, hash(tuple(turn.move for turn in record.moves))) for record in records
        )


def _row(bot: dict[str, Any]) -> list[object]:
    keys = "name", "elo", "low", "high", "games", "win_rate", "mean_place", "faults"
    return [round(bot[key], 4) if isinstance(bot[key], float) else bot[key] for key in keys]


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
