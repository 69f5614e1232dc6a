"""How long `arena web --export` takes for many games and for many bots, and what a game adds.

`python -m benchmarks.export CHECKOUT [GAMES [BOTS]]` also compares each time with that of 1232c6f.
It takes a checkout of that commit, after `make setup-base+rl`. That commit then plays the games,
and this one exports a copy of its results, which it has first brought up to its own format.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Figure, report

_SEATS = 4
_FEW_BOTS = 30  # They play the many games.
_FEW_GAMES = 20  # Each of the many bots plays this many.
_NOW = Path(sys.executable)


class _Times(NamedTuple):
    """The seconds that a command took. `cpu` includes the processes that it started."""

    wall: float
    cpu: float


def figures(release: Path | None = None, games: int = 3000, bots: int = 300) -> Iterator[Figure]:
    then = release and release / ".venv/bin/python"
    with tempfile.TemporaryDirectory() as name:
        long, wide = Path(name, "long"), Path(name, "wide")
        each, limit = games * _SEATS // _FEW_BOTS, 120 * games / 3000
        yield from _exports(f"{games:,} games", long, _FEW_BOTS, each, then, limit)
        yield from _exports(f"{bots:,} bots", wide, bots, _FEW_GAMES, then)
        data = long / "now/site/data"
        replays, maps = _sizes(data / "games"), _sizes(data / "maps")
        mean = sum(_sizes(data)) / len(replays)
    yield Figure("all data, for each game", mean / 1000, "KB", at_most=30)
    yield Figure(
        "the largest game, with a new map", (max(replays) + max(maps)) / 1000, "KB", at_most=30
    )


def _exports(
    name: str, folder: Path, bots: int, each: int, then: Path | None, limit: float | None = None
) -> Iterator[Figure]:
    """The figures of one league, in which `bots` bots play `each` games each."""
    old, new = folder / "then", folder / "now"
    entries = "".join(
        f'[[bots]]\nname = "bot{n}"\nplugin = "{("planner", "greedy")[n % 2]}"\n'
        for n in range(bots)
    )
    old.mkdir(parents=True)
    (old / "league.toml").write_text(f"seed = 1\ngames_per_bot = {each}\n{entries}", "utf-8")
    _arena(then or _NOW, old, "run", "--workers", "1")
    shutil.copytree(old, new)
    _arena(_NOW, new, "run", "--workers", "1")  # This upgrades the file, and plays no game.
    now = _arena(_NOW, new, "web", "--export", "site")
    yield Figure(f"exporting {name}", now.wall, "s", at_most=limit)
    if then:
        before = _arena(then, old, "web", "--export", "site")
        assert len(_sizes(old / "site/data/games")) == len(_sizes(new / "site/data/games"))
        size = sum(_sizes(new / "site/data")) / sum(_sizes(old / "site/data"))
        for kind, ours, theirs in zip(("wall", "CPU"), now, before, strict=True):
            yield Figure(f"  {kind} time, against 1232c6f", ours / theirs, "times", at_most=0.33)
        yield Figure("  size of the data, against 1232c6f", size, "times")


def _arena(python: Path, folder: Path, command: str, *flags: str) -> _Times:
    words = [str(python.absolute()), "-P", "-m", "arena", command, "league.toml", *flags]
    wall, cpu = time.perf_counter(), _children_seconds()
    subprocess.run(words, cwd=folder, check=True, capture_output=True)
    return _Times(time.perf_counter() - wall, _children_seconds() - cpu)


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _sizes(folder: Path) -> list[int]:
    return [file.stat().st_size for file in folder.rglob("*") if file.is_file()]


if __name__ == "__main__":
    checkout = Path(sys.argv[1]) if sys.argv[1:] else None
    sys.exit(not report(figures(checkout, *map(int, sys.argv[2:]))))
