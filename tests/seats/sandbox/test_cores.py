"""A sandbox has cores of its own, and keeps off those on which another is running."""

import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from arena.model.bots import Limits
from arena.seats import cores
from arena.seats.sandbox import mounts
from arena.seats.sandbox.confined import SandboxProcess
from support.cli import wait_until
from support.sandbox import needs_sandbox
from support.tables import RecordingPool, stdio_bot

pytestmark = needs_sandbox

COUNT = """
import os, sys
os.sched_setaffinity(0, range(1024))
print("cores", len(os.sched_getaffinity(0)), os.cpu_count(), file=sys.stderr)
"""
CLAIM = """
import sys
from arena.seats import cores
cores._FOLDER = sys.argv[1]
mine = cores.Cores(1)
mine.claim()
print(*mine.numbers, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def start():
    """Starts a sandbox with a shell and its child, and gives a look at where they may run."""
    with ExitStack() as cleanup:

        def start():
            argv = "sh", "-c", "sleep 600 & wait"
            process = SandboxProcess(argv, Path("/"), {}, mounts.MEMORY, print, None)
            cleanup.callback(process.release)
            cleanup.callback(process.stop)
            wait_until(lambda: len(process.tree.threads()) == 3)
            return process

        yield start


def where(process):
    return set().union(*map(os.sched_getaffinity, process.tree.threads()))


@pytest.mark.parametrize(("cpus", "seen"), [(None, 1), (0.5, 1), (2, 2), (64, 2)])
def test_a_bot_sees_its_cpus_and_cannot_have_more(two_cores, tmp_path, monkeypatch, cpus, seen):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    bot = stdio_bot(
        tmp_path / "bot", {"bot.py": COUNT}, "python bot.py", build="env -u OMP_NUM_THREADS nproc"
    )
    with RecordingPool() as pool:
        pool.preflight(replace(bot, sandbox=True, limits=Limits(cpus=cpus)))
    assert pool.log(bot).splitlines()[-2:] == ["2", f"cores {seen} {seen}"]


def test_bots_that_run_at_once_keep_apart_and_those_that_take_turns_need_not(two_cores, start):
    first, second = start(), start()
    assert (where(first) | where(second), len(where(first))) == (two_cores, 1)
    second.pause()
    third = start()
    assert where(third) == where(second)
    first.pause()
    second.resume()  # Its core is taken, so all its processes move to the one that is free.
    assert where(second) == where(first)
    first.resume()  # Every core is taken now, and it still has only one.
    assert len(where(first)) == 1


def test_a_bot_keeps_off_the_core_of_another_run_until_that_is_killed(two_cores, start, tmp_path):
    argv = [sys.executable, "-P", "-c", CLAIM, tmp_path]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        taken = int(other.stdout.readline())
        ours = start()
        for _ in range(3):
            ours.pause()
            cores._home.core = taken
            ours.resume()
            assert where(ours) == two_cores - {taken}
        other.kill()
    assert where(start()) == {taken}
