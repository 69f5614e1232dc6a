"""Print each figure beside its target: `python -m benchmarks [NAME...]`, or `make bench`."""

import importlib
import sys
from pathlib import Path

import powergrid
from benchmarks.measure import loop_seconds, report


def main(asked: list[str]) -> int:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    names = [path.stem for path in modules if "\ndef figures(" in path.read_text("utf-8")]
    if unknown := [name for name in asked if name not in names]:
        print(f"There is no benchmark {unknown[0]!r}. Use: {', '.join(names)}", file=sys.stderr)
        return 2
    if not powergrid.COMPILED:
        print("The engine is plain Python here, and the targets are for the compiled one.")
    print(f"One loop takes {loop_seconds():.2f} s.")
    met = True
    for name in asked or names:
        print(f"\n{name}", flush=True)
        met &= report(importlib.import_module(f"benchmarks.{name}").figures())
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
