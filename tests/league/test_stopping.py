"""Signals and closed pipes, without Ray. test_on_ray.py has them with it."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time

import pytest

from arena.league.signals import Stop
from support import runs
from support.cli import arena


@pytest.fixture
def league(tmp_path):
    return runs.league(tmp_path, runs.puppet(tmp_path), games=8000)


def running(league, *flags, **options):
    return runs.Background(league.parent, "run", league.name, "--workers", 1, *flags, **options)


def test_one_ctrl_c_lets_the_game_under_way_end(league):
    with running(league, "--restart") as run:
        _, held = run.hold()
        before = runs.stored(league)
        run.press_ctrl_c()
        run.says("Ctrl-C again stops now")
        held.unlink()
        assert run.status() == 130
    assert (runs.stored(league), runs.faults(league)) == (before + 1, [])
    assert run.output.endswith("To go on: arena run league.toml --workers 1\n")


@pytest.mark.parametrize("how", ["twice", signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_stopping_now_leaves_no_process_and_blames_nobody(league, how):
    with running(league) as run:
        run.until(lambda: runs.stored(league))
        bot, _ = run.hold()
        run.until(bot.children)
        before = runs.stored(league)
        if how == "twice":
            run.press_ctrl_c()
            run.says("Ctrl-C again")
            run.press_ctrl_c()
        else:
            run.process.send_signal(how)
        assert run.status() == (-9 if how == signal.SIGKILL else 130)
    assert (runs.stored(league), runs.faults(league)) == (before, [])
    assert ("To go on" in run.output) == (how != signal.SIGKILL)


def test_a_reader_that_leaves_ends_the_run(league):
    reader, writer = map(open, os.pipe(), "rw")
    with writer, running(league, stdout=writer) as run:
        with reader:
            reader.readline()
        assert run.status() == 141
    assert run.output == ""


def test_a_stalled_run_says_why_and_keeps_a_second_one_out(league):
    with running(league) as run:
        run.hold()
        run.says("waiting for the game of ")
        assert "already writing" in arena("run", league, "--workers", 1, status=1).stderr
        assert run.process.poll() is None


def test_five_kills_change_nothing(tmp_path):
    league, rng = (
        runs.league(tmp_path, runs.puppet(tmp_path, seconds=0.02), games=8000),
        random.Random(1),
    )
    for _ in range(5):
        before = runs.stored(league)
        with running(league) as run:
            run.until(lambda: runs.stored(league) > before)  # noqa: B023
            time.sleep(rng.uniform(0, 0.1))
            run.process.kill()
            run.status()
    flags = "--workers", 1, "--json", "--games-per-bot", runs.stored(league) + 1
    resumed = json.loads(arena("run", league, *flags).stdout)
    elsewhere = "--results", tmp_path / "quiet.db"
    quiet = json.loads(arena("run", league, *flags, *elsewhere, fresh=True).stdout)
    assert runs.moves(league) == runs.moves(tmp_path / "quiet.db")
    assert runs.table(resumed) == runs.table(quiet)
    arena("verify", league)


_STUBBORN = """
import time
from pathlib import Path

import arena


class Stubborn(arena.Bot):
    def act(self, view):
        Path(FOLDER, "stuck").touch()
        while True:
            try:
                time.sleep(600)
            except BaseException:
                Path(FOLDER, "raised").touch()
"""


def test_no_signal_raises_in_a_bot_and_one_that_is_stuck_cannot_keep_the_run_alive(tmp_path):
    (tmp_path / "stubborn.py").write_text(_STUBBORN.replace("FOLDER", repr(str(tmp_path))))
    league = runs.league(tmp_path, '[[bots]]\nfile = "stubborn.py"\nisolate = false')
    with running(league, "--json") as run:
        run.until((tmp_path / "stuck").exists)
        run.process.terminate()
        assert run.status() == 130
    assert not (tmp_path / "raised").exists()
    assert '{"games": 0' in run.output
    assert run.output.endswith("To go on: arena run league.toml --workers 1\n")


def test_a_further_signal_ends_a_run_that_hangs_while_it_cleans_up():
    code = (
        "import os, time\n"
        "from arena.league.signals import Stop\n"
        "with Stop().listening() as stop:\n"
        "    stop.cleanup.callback(time.sleep, 600)\n"
        "    stop.cleanup.callback(print, 'closing', flush=True)\n"
        "    os.kill(os.getpid(), 15)\n"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"closing\n"
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM


def test_a_signal_that_reaches_another_thread_ends_a_blocking_read():
    def interrupt():
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)

    (never, writer), stop = os.pipe(), Stop(service=True)
    stop.on_now = lambda: os.write(writer, b"stopped")
    with stop.listening():
        threading.Timer(0.2, interrupt).start()
        assert os.read(never, 100) == b"stopped"
    os.close(never)
    os.close(writer)
