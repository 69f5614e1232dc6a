"""`arena tune` beside `arena duel` on the same bot, and its memory as the trials go on."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.measure import Figure

ARENA = [sys.executable, "-P", "-m", "arena"]
# A quick bot in a process of its own, which is where the tuner's own work would show most.
BOT = """\
from powergrid_bots import Greedy

class Keen(Greedy):
    def __init__(self, margin=0):
        self.margin = margin

    def limit(self, view, plant):
        limit = super().limit(view, plant)
        return limit and min(limit + self.margin, view.me.money)
"""


def figures(games: int = 2000) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "keen.py").write_text(BOT)
        for bot, option in (("planner", "size_5=0.0..60.0"), ("keen.py", "margin=0..10")):
            tune = ["tune", bot, "--option", option, "--games", str(games)]
            duel = ["duel", bot, bot, "--filler", bot, "--elo1", "0.001"]  # never decided
            tuned = _speed(tune, folder)
            duelled = _speed([*duel, "--max-games", str(games * 5 // 4)], folder)
            yield Figure(f"tune, {bot}", tuned, "games a second")
            yield Figure("  as a share of duel's speed", 100 * tuned / duelled, "%", at_least=90)
        early, late = _memory(5 * games, folder)
        yield Figure(f"memory in the second fifth of {5 * games:,} games", early, "MB")
        yield Figure("  growth by the fourth fifth", 100 * (late / early - 1), "%", at_most=10)


def _speed(arguments: list[str], folder: str) -> float:
    """On the default workers, from the command's start to its end."""
    began = time.perf_counter()
    command = [*ARENA, *arguments, "--seed", "1", "--json"]
    found = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)
    return float(found["games"] + found.get("match_games", 0)) / (time.perf_counter() - began)


def _memory(games: int, folder: str) -> tuple[float, float]:
    """Of the one process that schedules, plays and stores. Games are short, to have many."""
    Path(folder, "short.toml").write_text("rules.max_rounds = 1")
    command = [*ARENA, "tune", "planner", "--option", "size_5=0.0..60.0", "--league", "short.toml"]
    command += ["--games", str(games), "--workers", "1", "--results", "memory.db"]
    sizes = []
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            sizes.append(process.memory_info().rss / 2**20)
            time.sleep(0.05)
    fifth = len(sizes) // 5
    return statistics.mean(sizes[fifth : 2 * fifth]), statistics.mean(sizes[3 * fifth : 4 * fifth])
