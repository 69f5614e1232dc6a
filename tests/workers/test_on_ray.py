"""Runs on a Ray of their own. Starting one is slow, so each test follows a run a long way."""

import contextlib
import json
import signal
import sys
from pathlib import Path

import psutil
import pytest

from support import runs
from support.cli import arena


def running(league, workers=2):
    return runs.Background(league.parent, "run", league.name, "--workers", workers)


def test_one_seed_gives_the_same_games_on_any_number_of_workers(tmp_path):
    league = runs.league(tmp_path, runs.puppet(tmp_path), games=48)
    # A worker must not import this from the working folder.
    (tmp_path / "pluggy.py").write_text("raise SystemExit")
    flags = "run", league, "--json", "--workers"
    four = arena(*flags, 4, cwd=tmp_path)
    one = arena(*flags, 1, "--results", tmp_path / "one.db", fresh=True)
    assert runs.moves(league) == runs.moves(tmp_path / "one.db")
    assert runs.table(json.loads(four.stdout)) == runs.table(json.loads(one.stdout))
    assert "starting Ray" in four.stderr
    assert "played again" not in four.stderr


def test_a_run_stays_on_loopback_blames_exactly_and_stops_gently(tmp_path):
    league = runs.league(tmp_path, runs.puppet(tmp_path), games=80_000)
    with running(league) as run:
        bot, held = run.hold()
        runs.assert_private(run.processes())
        folder = Path(bot.parent().environ()["RAY_TMPDIR"])
        bot.kill()
        run.says("puppet: crash")
        held.unlink()

        bot, held = run.hold()
        bot.parent().kill()
        run.says("played again, and no bot is blamed: its worker died")
        held.unlink()

        _, held = run.hold()
        run.press_ctrl_c()
        run.says("Ctrl-C again stops now")
        before = runs.stored(league)
        held.unlink()
        assert run.status() == 130
    assert runs.stored(league) > before
    assert runs.faults(league) == [("puppet", "crash")]
    assert "Traceback" not in run.output
    assert "raylet" not in run.output
    assert not folder.exists()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_games_that_pass_a_slow_one_are_kept_when_the_run_is_killed(tmp_path, how):
    league = runs.league(tmp_path, runs.puppet(tmp_path), games=16)
    with running(league) as run:
        run.hold()
        run.until(lambda: runs.stored(league) == 15)
        run.process.send_signal(how)
        assert run.status() == (130 if how == signal.SIGTERM else -9)
    assert "Playing 1 game " in arena("run", league, "--workers", 1).stdout
    assert (runs.stored(league), runs.faults(league)) == (16, [])


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_while_ray_starts_leaves_no_process(tmp_path, how):
    with running(runs.league(tmp_path, games=80_000)) as run:

        def agent_started():
            with contextlib.suppress(psutil.Error):
                return any(p.parent().name() == "raylet" for p in run.processes())

        run.until(agent_started)
        run.process.send_signal(how)
        assert run.status() == (130 if how == signal.SIGINT else -9)
    assert "Traceback" not in run.output


def test_a_game_that_kills_three_workers_stops_the_run(tmp_path):
    league = runs.league(tmp_path, runs.puppet(tmp_path) + "isolate = false")
    (tmp_path / "exit").touch()
    error = arena("run", league, "--workers", 2, status=1).stderr
    assert "puppet" in error
    assert "was lost 3 times, last because its worker died" in error
    assert runs.stored(league) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only there does Ray watch the memory")
def test_a_machine_that_is_short_of_memory_is_named_as_the_cause(tmp_path):
    full = {"RAY_memory_usage_threshold": "0.0001", "RAY_min_memory_free_bytes": "-1"}
    league = runs.league(tmp_path, games=80_000)
    error = arena("run", league, "--workers", 2, env=full, status=1).stderr
    assert "short of memory" in error.splitlines()[-1]
    assert "--workers 1" in error.splitlines()[-1]
