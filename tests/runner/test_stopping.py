"""Signals and closed pipes, without Ray. test_on_ray.py has them with it."""

import json
import random
import signal
import subprocess
import time

import pytest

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
    with running(league, stdout=subprocess.PIPE) as run:
        run.process.stdout.readline()
        run.process.stdout.close()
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
    quiet = json.loads(arena("run", league, *flags, "--results", tmp_path / "quiet.db").stdout)
    assert runs.moves(league) == runs.moves(tmp_path / "quiet.db")
    assert runs.table(resumed) == runs.table(quiet)
    arena("verify", league)
