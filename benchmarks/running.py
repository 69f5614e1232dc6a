"""An `arena` command in the background, as the league and chaos benchmarks watch it."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from arena.errors import ArenaError
from arena.results.reader import Results

ARENA = [sys.executable, "-P", "-m", "arena"]


def arena(*args: object) -> str:
    """Run a command that must succeed, and return what it prints."""
    done = subprocess.run([*ARENA, *map(str, args)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"arena {args[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


class Run:
    """`arena run`, with its output in a file beside the league."""

    def __init__(self, league: Path, *flags: object, program: list[str] = ARENA) -> None:
        self.league = league
        self.began = time.monotonic()
        with league.with_suffix(".out").open("w") as output:
            self.process = psutil.Popen(
                [*program, "run", str(league), *map(str, flags)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def stored(self) -> int:
        try:
            with Results(self.league.with_suffix(".db")) as results:
                return results.last_id()
        except ArenaError:  # it is not there yet
            return 0

    def reach(self, games: int, seconds: float = 180, every: float = 0.05) -> int:
        """Wait until this many games are stored, and return how many are."""
        deadline = time.monotonic() + seconds
        while True:
            ended = self.process.poll() is not None
            if (stored := self.stored()) >= games:
                return stored
            if ended or time.monotonic() > deadline:
                output = self.league.with_suffix(".out").read_text()
                raise RuntimeError(f"the run stopped at {stored} games:\n{output}")
            time.sleep(every)

    def stop(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            self.process.terminate()
        self.process.wait()


def living(processes: list[psutil.Process]) -> list[psutil.Process]:
    return list(_those(processes, lambda p: p.is_running() and p.status() != psutil.STATUS_ZOMBIE))


def descendants(word: str) -> list[psutil.Process]:
    """The processes that we started, at any remove, with this in their command line."""
    ours = psutil.Process(os.getpid()).children(recursive=True)
    return list(_those(ours, lambda process: word in " ".join(process.cmdline())))


def _those(
    processes: list[psutil.Process], test: Callable[[psutil.Process], bool]
) -> Iterator[psutil.Process]:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if test(process):
                yield process
