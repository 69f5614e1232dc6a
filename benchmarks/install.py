"""A first install of the last commit.

    python -m benchmarks.install [ROUNDS]

Each starts from a fresh clone, with no compiled module and no download kept from an earlier one.
So this benchmark needs the package index, and its times include the downloads.
"""

import contextlib
import os
import pty
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import Figure, report

_ROOT = Path(__file__).parents[1]
_TABLE = b"Elo"  # in its heading


def figures(rounds: int = 1) -> Iterator[Figure]:
    for name, install in (("make league, to its first table", _league), ("a git URL", _git_url)):
        times = [_measure(install) for _ in range(rounds)]
        seconds, cpu = map(statistics.median, zip(*times, strict=True))
        yield Figure(name, seconds, "s")
        yield Figure("  CPU time, to the command's end", cpu, "s")


def _measure(install: Callable[[Path], float]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        checkout = Path(folder, "checkout")
        subprocess.run(["git", "clone", "--quiet", _ROOT, checkout], check=True)
        before = os.times()
        seconds = install(checkout)
        after = os.times()
        version = subprocess.check_output([checkout / ".venv/bin/arena", "--version"], text=True)
    if "compiled" not in version:
        raise RuntimeError(f"it was installed without a C compiler: {version}")
    return seconds, sum(after[2:4]) - sum(before[2:4])


def _environment() -> dict[str, str]:
    """A new user's, as if `make bench` had not started us."""
    ours = ("MAKE", "MFLAGS", "POWERGRID_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"PIP_NO_CACHE_DIR": "1", "TERM": "xterm", "COLUMNS": "100", "LINES": "40"}


def _league(checkout: Path) -> float:
    """It runs in a terminal, since only there is the table live."""
    screen, terminal = pty.openpty()
    began, shown, output = time.monotonic(), None, b""
    command = ["make", "league", f"PYTHON={sys.executable}"]
    with subprocess.Popen(
        command, cwd=checkout, env=_environment(), stdin=terminal, stdout=terminal, stderr=terminal
    ) as make:
        os.close(terminal)
        with contextlib.suppress(OSError):  # which is how Linux says that the terminal has closed
            while more := os.read(screen, 65536):
                output += more
                if shown is None and _TABLE in output:
                    shown = time.monotonic() - began
        os.close(screen)
    if make.returncode or shown is None:
        raise RuntimeError(f"make league failed:\n{output.decode(errors='replace')}")
    return shown


def _git_url(checkout: Path) -> float:
    """Only pip is timed, since a user has the environment already."""
    subprocess.run([sys.executable, "-m", "venv", checkout / ".venv"], check=True)
    began = time.monotonic()
    command = [f"{checkout}/.venv/bin/pip", "install", f"git+{checkout.as_uri()}"]
    done = subprocess.run(command, env=_environment(), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"pip failed:\n{done.stdout}{done.stderr}")
    return time.monotonic() - began


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
