"""Real bots that wait for a real core. Every bound here is a lower one."""

import os
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest

from arena.referee import Referee
from support.tables import BOTS, RecordingPool, game, stdio_bot

pytestmark = pytest.mark.skipif(
    not Path("/proc/self/schedstat").exists(), reason="queueing is not counted"
)


@pytest.fixture
def crowded_core():
    """Three other programs spin on the core that the bot keeps to."""
    with ExitStack() as cleanup:
        for _ in range(3):
            rival = cleanup.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            cleanup.callback(rival.kill)
            os.sched_setaffinity(rival.pid, [min(os.sched_getaffinity(0))])
        yield


def first_decision(folder, how, *, script=False):
    """The seconds that the bot's first decision took, and those that it was charged."""
    command = f"{shlex.quote(sys.executable)} queues.py {how}"
    files = {"queues.py": (BOTS / "queues.py").read_text(), "run.sh": f"{command}\nexit 0\n"}
    bot = stdio_bot(folder, files, "sh run.sh" if script else command)
    spec = game(bot, replace(bot, name="other"), seats=2)
    with RecordingPool() as pool:
        seats = [pool.seat(bot) for bot in spec.bots]
        with closing(Referee(spec, seats, strict=True)) as referee:
            referee.start()
            started = time.perf_counter()
            _, charged = referee.ask()
            return time.perf_counter() - started, charged


@pytest.mark.parametrize(
    ("how", "script"),
    [("main", False), ("main", True), ("lasting-thread", False), ("passing-thread", True)],
)
def test_queueing_for_a_core_is_not_charged(tmp_path, crowded_core, how, script):
    took, charged = first_decision(tmp_path, how, script=script)
    assert took - charged > 0.15


def test_many_busy_threads_pay_for_all_their_work(tmp_path):
    _, charged = first_decision(tmp_path, "crowd", script=True)
    assert charged > 0.29
