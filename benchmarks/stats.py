"""`arena stats` on 10,000 games of four seats, and on a file ten times as large."""

import itertools
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import arena
from arena.model.bots import BotSpec, Installed
from arena.results.rows import Settings
from arena.results.writer import Writer
from benchmarks.measure import Figure
from powergrid import BOARDS

NAMES = ["planner", "greedy", "builder", "miser"]


def figures() -> Iterator[Figure]:
    # Copies will do: nothing is remembered from one game to the next but the parsed moves.
    models = [arena.play(NAMES, seed, board=BOARDS[seed % 2]) for seed in range(200)]
    records = (replace(game, key=key) for key, game in enumerate(itertools.cycle(models)))
    bots = [BotSpec(name, Installed(name)) for name in NAMES]
    settings, boards = Settings("Benchmark", 4, models[0].rules), [m.board for m in models[:2]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "league.db")
        for size in (10_000, 100_000):
            with Writer.open(path, settings, bots, boards) as writer:
                writer.store(itertools.islice(records, size - writer.last_id()))
            yield Figure(f"arena stats, {size:,} games", _seconds(path), "s of CPU", at_most=10)


def _seconds(path: Path) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    command = [sys.executable, "-P", "-m", "arena", "stats", str(path)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return used() - before
