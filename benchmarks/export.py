"""How long `arena web --export` takes for 30 bots and 3,000 games, and what a game adds."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure

_BOTS, _SEATS = 30, 4


def figures(games: int = 3000) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        league, site = Path(folder, "league.toml"), Path(folder, "site")
        bots = "".join(
            f'[[bots]]\nname = "bot{n}"\nplugin = "{("planner", "greedy")[n % 2]}"\n'
            for n in range(_BOTS)
        )
        league.write_text(f"seed = 1\ngames_per_bot = {games * _SEATS // _BOTS}\n{bots}", "utf-8")
        _arena("run", league, "--workers", "1")
        start = time.perf_counter()
        _arena("web", league, "--export", site)
        seconds = time.perf_counter() - start
        replays, maps = _sizes(site / "data/games"), _sizes(site / "data/maps")
        mean = sum(_sizes(site / "data")) / len(replays)
    yield Figure(f"exporting {len(replays):,} games", seconds, "s", at_most=120 * games / 3000)
    yield Figure("all data, for each game", mean / 1000, "KB", at_most=30)
    yield Figure(
        "the largest game, with a new map", (max(replays) + max(maps)) / 1000, "KB", at_most=30
    )


def _arena(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-P", "-m", "arena", *words], check=True, capture_output=True)


def _sizes(folder: Path) -> list[int]:
    return [file.stat().st_size for file in folder.rglob("*") if file.is_file()]
