"""How long the page takes to answer with 200 bots and a million games, at rest and during a run."""

import itertools
import json
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import arena
from arena.results.rows import Settings
from arena.results.writer import Writer
from arena.web.serving import serving
from benchmarks.measure import Figure
from benchmarks.results import BOTS, GAMES, invented_games

_VISITS = 10
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def figures(games: int = GAMES) -> Iterator[Figure]:
    models = [arena.play(["greedy"] * 4, seed=seed, board="europe") for seed in range(20)]
    records = invented_games(models)
    real, middle = models[0], games // 2
    pages = {
        "the standings": "league",
        "the last page of the standings": "league?page=4",
        "a bot's page": "bot?name=bot7",
        "the newest games": "games",
        "games from the middle": f"games?before={middle}",
        "a bot's games from the middle": f"games?bot=bot7&after={middle}",
        "faults from the middle": f"games?faults&before={middle}",
        "a bot's faults": "games?faults&bot=bot7",
        "a replay": "replay?game=1",
    }
    with tempfile.TemporaryDirectory() as folder:
        path, settings = Path(folder, "league.db"), Settings("Benchmark", 4, real.rules)
        with Writer.open(path, settings, BOTS, [real.board]) as writer:
            # The moves of the others do not fit their invented seeds.
            writer.store([replace(next(records), seed=real.seed, transcript=real.transcript)])
            while missing := min(games - writer.last_id(), 20_000):
                writer.store(itertools.islice(records, missing))
            start = time.perf_counter()
            with serving(path, None) as (url, _):
                _seconds(url, "league")
                yield Figure(f"starting, with {games:,} games", time.perf_counter() - start, "s")
                for name, page in pages.items():
                    times = [_seconds(url, page)]
                    for _ in range(_VISITS):
                        writer.store(itertools.islice(records, 100))
                        time.sleep(0.2)
                        times.append(_seconds(url, page))
                    yield Figure(f"{name}, slowest", max(times), "s", at_most=1)


def _seconds(url: str, page: str) -> float:
    start = time.perf_counter()
    with _direct.open(f"{url}data/{page}") as answer:
        if message := json.load(answer).get("message"):
            raise RuntimeError(f"{page} was not shown: {message}")
    return time.perf_counter() - start
