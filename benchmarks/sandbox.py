"""What the sandbox costs: the pace of a league of quick bots, with it and without."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from arena.workers.executor import cores
from benchmarks.children import BOT, pace
from benchmarks.measure import Figure


def figures(passes: int = 3) -> Iterator[Figure]:
    """Real runs with every move stored, in turns, so that a noisy machine slows both kinds."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(4):
            (folder / f"bot{number}.py").write_text(BOT)
        for workers in sorted({1, cores()}):
            pairs = [
                [pace(folder, 4, workers=workers, sandbox=sandbox) for sandbox in (False, True)]
                for _ in range(passes)
            ]
            free, confined = map(statistics.median, zip(*pairs, strict=True))
            share = 100 * statistics.median(b / a for a, b in pairs)
            yield Figure(f"4 bots in files, --workers {workers}", free, "games/s")
            yield Figure("the same, sandboxed", confined, "games/s")
            yield Figure("sandboxed, against unconfined", share, "%", at_least=70)
