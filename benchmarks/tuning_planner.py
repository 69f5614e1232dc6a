"""`arena tune` on real games: it must mend a spoiled planner, and not harm a sound one.

Each result then plays the planner as it is, two seats against two, on other deals.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import arena
from arena.ratings.sequential import elo
from benchmarks.measure import Figure
from powergrid import BOARDS
from powergrid_bots import Planner

# For each option: its spoiled value, and its range.
OPTIONS = {
    "size_5": (5, "0.0..60.0"),
    "size_6": (10, "0.0..60.0"),
    "patience_late": (10, "0.0..80.0"),
    "boldness_early": (0.9, "0.0..1.2"),
    "land_early": (10, "0.0..50.0"),
    "order_late": (2, "0.0..30.0"),
    "remoteness": (0.1, "0.0..1.0"),
    "thrift_early": (2, "-2.0..4.0"),
}
SPOILED = {name: value for name, (value, _) in OPTIONS.items()}
SEEDS = (1, 2, 3)


def figures(long: bool = True) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield _behind("spoiled planner, untuned", [SPOILED], 300)
        found = [_tuned(SPOILED, 2000, seed, folder) for seed in SEEDS]
        yield _behind("spoiled, 2,000 games, mean of three seeds", found, 500, 35)
        found = [_tuned({}, 2000, seed, folder) for seed in SEEDS[:2]]
        yield _behind("unspoiled, 2,000 games, mean of two seeds", found, 1000, 15)
        if long:
            yield _behind("spoiled, 20,000 games", [_tuned(SPOILED, 20_000, 1, folder)], 2000, 15)


def _tuned(start: Mapping[str, float], games: int, seed: int, folder: str) -> dict[str, float]:
    values = ",".join(f"{name}={value}" for name, value in start.items())
    results = Path(folder, f"{len(start)}-{seed}.db")  # a longer tuning goes on from a shorter
    command = [sys.executable, "-P", "-m", "arena", "tune", f"planner:{values}".rstrip(":")]
    command += [f"--option={name}={written}" for name, (_, written) in OPTIONS.items()]
    command += [f"--games={games}", f"--seed={seed}", f"--results={results}", "--workers=1"]
    done = subprocess.run([*command, "--json"], check=True, capture_output=True)
    return dict(json.loads(done.stdout)["options"])


def _behind(
    name: str, found: list[dict[str, float]], deals: int, at_most: float | None = None
) -> Figure:
    """How far these options are below the planner's own, each on `deals` of its own."""
    scores = [
        _score(options, n * deals + deal)
        for n, options in enumerate(found)
        for deal in range(deals)
    ]
    mean, error = statistics.mean(scores), statistics.stdev(scores) / len(scores) ** 0.5
    margin = (elo(mean + 1.96 * error) - elo(mean - 1.96 * error)) / 2
    return Figure(name, -elo(mean), f"± {margin:.0f} Elo behind", at_most=at_most)


def _score(options: Mapping[str, float], deal: int) -> float:
    sides, score = (partial(Planner, **options), Planner), 0.0
    for swap in (0, 1):
        bots = [sides[(seat + swap) % 2] for seat in range(4)]
        places = [seat.place for seat in arena.play(bots, deal, board=BOARDS[deal % 2]).seats]
        for mine in places[swap::2]:
            score += sum((mine < other) + (mine == other) / 2 for other in places[1 - swap :: 2])
    return score / 8
