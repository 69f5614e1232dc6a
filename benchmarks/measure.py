"""What every benchmark shares: a figure with its target, and a yardstick for noisy machines."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )

    def __str__(self) -> str:
        bounds = [("at least", self.at_least), ("at most", self.at_most)]
        target = ", ".join(f"{word} {bound:,g}" for word, bound in bounds if bound is not None)
        verdict = f"{target}: {'met' if self.met else 'MISSED'}" if target else ""
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"{self.name:<52}{value:>10} {self.unit:<16} {verdict}".rstrip()


def report(figures: Iterable[Figure]) -> bool:
    """Print each figure as it is measured. Returns whether every target was met."""
    met = True
    for figure in figures:
        print(figure, flush=True)
        met &= figure.met
    return met


def loop_seconds() -> float:
    """The CPU time of one "loop": the unit that cancels a machine's speed out of a figure."""
    start = time.process_time()
    s = 0
    for i in range(10_000_000):
        s += i & 7
    return time.process_time() - start


def per_loop(work: Callable[[], float], passes: int = 3) -> float:
    """How much `work` gets done in one loop's time. It returns the amount that it did."""
    loops, rates = [loop_seconds()], []
    for _ in range(passes):
        start = time.process_time()
        amount = work()
        rates.append(amount / (time.process_time() - start))
        loops.append(loop_seconds())
    return statistics.median(rates) * statistics.mean(loops)
