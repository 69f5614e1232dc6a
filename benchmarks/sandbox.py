"""What a second worker gains for quick bots in files, with the sandbox and without.

`python -m benchmarks.sandbox SECONDS PASSES` sets how long each run is watched, and how often.
"""

import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.children import IN_FILE, SANDBOXED, pace, write_bots
from benchmarks.measure import Figure, report


def figures(seconds: int = 60, passes: int = 1) -> Iterator[Figure]:
    """Real runs with every move stored."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_bots(folder)
        for kind, entry in (("in files", IN_FILE), ("sandboxed", SANDBOXED)):
            pairs = [
                [pace(folder, entry, seconds, workers=workers) for workers in (1, 2)]
                for _ in range(passes)
            ]
            one, two = map(statistics.median, zip(*pairs, strict=True))
            yield Figure(f"4 bots {kind}, one worker", one, "games/s")
            yield Figure(f"4 bots {kind}, two workers", two, "games/s")
            gain = statistics.median(b / a for a, b in pairs)
            yield Figure("two workers, against one", gain, "times", at_least=1.85)


if __name__ == "__main__":
    sys.exit(0 if report(figures(*map(int, sys.argv[1:]))) else 1)
