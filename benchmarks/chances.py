"""`win_chances`: its calibration, its speed, and what it adds to the manual's look-ahead bot.

It takes about seven minutes of one core. The seeds count from 0, and it was fitted to seeds from
2**32. `python -m benchmarks.chances GAMES MATCH` sets the sizes.
"""

import importlib
import random
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import arena
import powergrid
from arena.ratings.elo import Ratings
from arena.ratings.tally import Tally
from benchmarks.ladder import Maker
from benchmarks.measure import Figure, report
from powergrid_bots import Builder, Closer, Greedy, Planner, Valuer, win_chances
from powergrid_bots.chances import starts_a_round

GUIDE = Path(__file__).parents[1] / "docs/bots.md"
BOTS = (Planner, Closer, Valuer, Builder, Greedy)
FEWEST = 100  # chances in a tenth that is counted: the setup phase seldom leaves the middle


def figures(games: int = 2500, match: int = 300) -> Iterator[Figure]:
    yield from speed()
    if games:
        yield from calibration(games)
    if match:
        yield from look_ahead(match)


def speed() -> Iterator[Figure]:
    for seats in (2, 4, 6):
        views = [view for seed in range(6) for view in _game(Planner, seats, seed)[0]]
        starts = [view for view in views if starts_a_round(view)]
        name = f"{seats} seats"
        yield Figure(f"at a round's start, {name}", _microseconds(starts), "µs", at_most=300)
        yield Figure(f"at any move, {name}", _microseconds(views[::50]), "µs")


def calibration(games: int) -> Iterator[Figure]:
    """Each bot plays copies of itself, at two to six seats on both boards."""
    groups: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for bot in BOTS:
        for seed in range(games):
            views, won = _game(bot, 2 + seed % 5, seed)
            rng = random.Random(seed)
            rng.shuffle(views)
            one_for_each_phase = {(view.round, view.phase): view for view in views}
            starts = [view for view in views if starts_a_round(view)]
            for view in starts + rng.sample(list(one_for_each_phase.values()), 8):
                moment = "a round's start" if starts_a_round(view) else f"{view.phase} phase"
                pairs = list(zip(win_chances(view), won, strict=True))
                for group in ("all", bot.__name__.lower(), f"{view.seats} seats", moment):
                    groups[group] += pairs
    for group, pairs in sorted(groups.items()):
        yield Figure(f"the worst tenth: {group}", worst_tenth(pairs), "points", at_most=5)


def worst_tenth(pairs: list[tuple[float, float]]) -> float:
    """The largest gap between the mean chance and the share of wins, in any tenth of the range."""
    chances, wins = np.array(pairs).T
    tenths = np.minimum(10 * chances, 9).astype(int)
    gaps = [(wins - chances)[tenths == n] for n in range(10)]
    return 100 * max(abs(float(each.mean())) for each in gaps if len(each) >= FEWEST)


def look_ahead(games: int) -> Iterator[Figure]:
    """The manual's two bots meet beside two `greedy`, in every order of seats."""
    bots, places, seated, seconds = [*_manuals_bots(), Greedy, Greedy], [], [], np.zeros(3)
    for seed in range(games):
        order = random.Random(seed).sample(range(4), 4)
        record = arena.play([bots[n] for n in order], seed=seed, board=powergrid.BOARDS[seed % 2])
        if any(seat.fault for seat in record.seats):
            raise AssertionError(f"a bot faulted with seed {seed}: {record.seats}")
        places.append([seat.place for seat in record.seats])
        seated.append([min(n, 2) for n in order])
        seconds[seated[-1]] += [seat.think_time for seat in record.seats]
    tally = Tally()
    tally.add(np.arange(games), np.array(seated), np.array(places))
    gap = Ratings(tally).gap(0, 1)
    assert gap is not None
    name = f"judge.py over lookahead.py: {gap.elo:+.0f} ± {gap.margin:.0f}"
    yield Figure(name, gap.elo - gap.margin, "Elo or more")
    yield Figure("judge.py's time, against lookahead.py's", seconds[0] / seconds[1], "times")


def _game(bot: Maker, seats: int, seed: int) -> tuple[list[powergrid.View], list[float]]:
    """The view before each move, and each seat's share of the win."""
    record = arena.play([bot] * seats, seed=seed, board=powergrid.BOARDS[seed % 2])
    places = [seat.place for seat in record.seats]
    shares = [1 / places.count(1) if place == 1 else 0.0 for place in places]
    return [state.view() for state, _ in record.positions()], shares


def _manuals_bots() -> tuple[Maker, Maker]:
    files = re.findall(r"```python\n# (\w+\.py)\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    with tempfile.TemporaryDirectory() as folder:
        for name, code in files:
            Path(folder, name).write_text(code, "utf-8")
        sys.path.append(folder)
        judge = importlib.import_module("judge")
        sys.path.remove(folder)
    return judge.Judge, judge.Lookahead


def _microseconds(views: list[powergrid.View]) -> float:
    passes = []
    for _ in range(5):
        start = time.process_time()
        for view in views:
            win_chances(view)
        passes.append((time.process_time() - start) / len(views))
    return 1e6 * statistics.median(passes)


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
