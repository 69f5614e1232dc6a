"""The `search` of an earlier commit, as an opponent. It runs in a process with its own install.

Run as a script, this file is that process: it reads a view a line, and writes a move a line.
"""

import io
import json
import math
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

import arena
import powergrid
from arena.bot import Clock
from powergrid import Move, View
from powergrid_bots import Search

COMMIT = "ee56aba"


class CpuClock(Clock):
    """Runs only while this thread does, so that a busy machine does not weaken the bot."""

    def __init__(self, move: float, bank: float = math.inf) -> None:
        super().__init__(move, bank)
        self._started = time.thread_time()

    def _elapsed(self) -> float:
        return time.thread_time() - (self._started or 0.0)


class Champion(arena.Bot):
    """Has so many milliseconds of CPU time a decision. One plays at a time in each process."""

    def __init__(self, process: "subprocess.Popen[str]", milliseconds: int) -> None:
        self._process = process
        self._seconds = milliseconds / 1000
        self._seed: int | None = self.rng.getrandbits(64)

    def act(self, view: View) -> Move:
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        print(
            json.dumps([self._seed, self._seconds, view.to_dict()]),
            file=self._process.stdin,
            flush=True,
        )
        self._seed = None
        return powergrid.parse_move(self._process.stdout.readline().strip())


@contextmanager
def champions_process() -> Iterator["subprocess.Popen[str]"]:
    """Compiles that commit, unless CHAMPION_PYTHON names a Python that has it installed."""
    with tempfile.TemporaryDirectory() as folder:
        python = os.environ.get("CHAMPION_PYTHON")
        path = "" if python else str(_install(Path(folder)))
        with subprocess.Popen(
            [python or sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONPATH": path},
        ) as process:
            yield process


def _install(folder: Path) -> Path:
    source, target = folder / "source", folder / "installed"
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(source, filter="data")
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--no-deps", "--target", str(target), str(source)], check=True)
    return target


def _serve() -> None:
    if not powergrid.COMPILED:
        sys.exit("The champion is not compiled, so a match with it would not be fair.")
    bot = Search()
    for line in sys.stdin:
        seed, seconds, written = json.loads(line)
        if seed is not None:
            bot = Search()
            bot.rng = Random(seed)
        view = View.from_dict(written)
        bot.clock = CpuClock(seconds)
        print(bot.act(view), flush=True)


if __name__ == "__main__":
    _serve()
