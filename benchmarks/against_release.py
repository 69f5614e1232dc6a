"""Run one benchmark on this tree and on the last release, in turns, and compare each figure.

    python -m benchmarks.against_release league

Each side runs its own copy of the benchmark, at a size that takes about a minute.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.measure import Figure
from benchmarks.release import RELEASE, ROOT, clone

# The arguments of each benchmark's `figures`.
SIZES = {"league": [50_000, 6], "server": [40], "chaos": [10], "engine": [], "rl": []}
_RUN = """
import importlib, json, sys
figures = importlib.import_module(f"benchmarks.{sys.argv[1]}").figures
print(json.dumps([vars(figure) for figure in figures(*map(int, sys.argv[2:]))]))
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("name", choices=SIZES)
    add("--rounds", type=int, default=2, help="how often each side runs (default: 2)")
    add("--size", type=int, nargs="+", help="other arguments for the benchmark's figures()")
    add("--release", type=Path, help=f"a checkout of {RELEASE} after `make install`")
    args = parser.parse_args()
    release = args.release.resolve() if args.release else _installed_release()
    sides = [(release, release / ".venv/bin/python"), (ROOT, Path(sys.executable))]
    measured: dict[str, tuple[list[Figure], list[Figure]]] = defaultdict(lambda: ([], []))
    for number in range(args.rounds):
        for side in (1, 0) if number % 2 else (0, 1):  # so that a drift in speed hits both alike
            print(f"Round {number + 1}: {sides[side][0]}", file=sys.stderr)
            for figure in _run(*sides[side], args.name, args.size or SIZES[args.name]):
                measured[figure.name][side].append(figure)
    print(f"{'Medians':<52}{RELEASE:>10}{'this tree':>10}{'ratio':>7}")
    for name, (then, now) in measured.items():
        print(_line(name, then, now))
    return 0


def _installed_release() -> Path:
    folder = ROOT / ".venv" / f"release-{RELEASE}"
    if not folder.exists():
        clone(RELEASE, folder)
    subprocess.run(["make", "setup-base+rl"], cwd=folder, stdout=sys.stderr, check=True)
    return folder


def _run(tree: Path, python: Path, name: str, size: list[int]) -> list[Figure]:
    began = time.monotonic()
    output = subprocess.check_output([python, "-c", _RUN, name, *map(str, size)], cwd=tree)
    figures = [Figure(**fields) for fields in json.loads(output.splitlines()[-1])]
    return [*figures, Figure("the whole benchmark", time.monotonic() - began, "s")]


def _line(name: str, then: list[Figure], now: list[Figure]) -> str:
    """A figure that only one side has is shown without a ratio."""
    old, new = (statistics.median(f.value for f in side) if side else None for side in (then, now))
    values = "".join(f"{'-' if v is None else format(v, ',.5g'):>10}" for v in (old, new))
    ratio = f"{new / old:.2f}" if old and new is not None else "-"
    missed = "" if all(figure.met for figure in now) else " (this tree MISSED its target)"
    return f"{name:<52}{values}{ratio:>7}  {(now or then)[0].unit}{missed}"


if __name__ == "__main__":
    sys.exit(main())
