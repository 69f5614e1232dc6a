"""How much of the possible gain `arena tune` finds, on simulated landscapes."""

import itertools
import statistics
from collections.abc import Iterator

from benchmarks.measure import Figure
from tests.support.landscapes import Landscape


def figures(seeds: int = 10) -> Iterator[Figure]:
    for games, target in ((2000, 70), (20_000, 82)):
        gains = []
        for options, lopsided in itertools.product((3, 8, 30), (False, True)):
            found = (Landscape(options, lopsided, seed).tune(games) for seed in range(seeds))
            gains.append(100 * statistics.mean(found))
            shape = "lopsided" if lopsided else "quadratic"
            yield Figure(f"{games:,} games, {options} options, {shape}", gains[-1], "% of the gain")
        mean = statistics.mean(gains)
        yield Figure(f"{games:,} games, mean", mean, "% of the gain", at_least=target)
