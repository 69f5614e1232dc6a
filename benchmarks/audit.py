"""`arena admin audit`: its time, what it finds, and how seldom it flags the honest.

For a smaller size: `python -m benchmarks.audit GAMES LEAGUES`.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure, report
from tests.support.classmates import disguised, simulated_help, variant, wrapper

ARENA = [sys.executable, "-P", "-m", "arena"]
TEAMS = 30
PLANTED = [{"copier", "team0"}, {"wrapper", "planner"}, {"retuned", "planner"}, {"deep", "search"}]


def figures(games: int = 12_000, leagues: int = 100) -> Iterator[Figure]:
    for size in (3_000, 12_000):
        clean = sum(not simulated_help(seed, TEAMS, size) for seed in range(leagues))
        name = f"Honest leagues of {size:,} games with no flag"
        yield Figure(name, 100 * clean / leagues, "%", at_least=95)
    # A lift like this takes a bot among equals from a quarter of the wins to just over half.
    flags = (simulated_help(seed, 6, 600, repeats=1, lift=170, cost=250) for seed in range(leagues))
    first = sum(found[:1] == [("1", "2")] for found in flags)
    yield Figure("A helped pair comes first in 600 games", 100 * first / leagues, "%", at_least=95)

    with tempfile.TemporaryDirectory() as folder:
        league = _played(Path(folder), games)
        yield from _audited(league, f"{games:,} games")
        shutil.rmtree(league.with_suffix(".bundles"))  # as if every team had dialled in
        yield from _audited(league, "without the code")


def _played(folder: Path, games: int) -> Path:
    bots = {
        "copier": disguised(variant(0)),
        "wrapper": wrapper("Planner"),
        "retuned": wrapper("Planner", output=3.5, land_early=18, stock=0.3, reserve_late=60),
        "deep": wrapper("Search", playouts=8),
    }
    honest = list(dict.fromkeys(map(variant, range(2 * TEAMS))))  # Two lots may give one bot.
    bots |= {f"team{number}": code for number, code in enumerate(honest[: TEAMS - len(bots)])}
    text = f"seed = 1\ngames_per_bot = {4 * games // TEAMS}\n"
    for name, code in bots.items():
        (folder / f"{name}.py").write_text(code)
        text += f'[[bots]]\nname = "{name}"\nfile = "{name}.py"\nisolate = false\n'
    (league := folder / "league.toml").write_text(text)
    subprocess.run([*ARENA, "run", league], check=True, capture_output=True)
    return league


def _audited(league: Path, case: str) -> Iterator[Figure]:
    start = time.perf_counter()
    output = subprocess.check_output([*ARENA, "admin", "audit", league, "--json"])
    yield Figure(f"Audit of {TEAMS} teams, {case}", time.perf_counter() - start, "s", at_most=60)
    found = json.loads(output)
    pairs = [set(each["bots"]) for each in found["alike"] + found["helped"]]
    missed = sum(pair not in pairs for pair in PLANTED)
    yield Figure(f"  Planted bots missed, of {len(PLANTED)}", missed, "bots", at_most=0)
    honest = sum(all(name.startswith("team") for name in pair) for pair in pairs)
    yield Figure("  Honest variants of the starter flagged", honest, "pairs", at_most=0)


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
