"""The default workers: play begins in the command's process, and Ray joins when it is up."""

import contextlib
import signal
from pathlib import Path

import psutil
import pytest

from arena.workers.executor import cores
from arena.workers.head_start import is_worth_ray
from support import runs
from support.cli import arena

several_cores = pytest.mark.skipif(cores() < 2, reason="with one core there is no Ray")


@contextlib.contextmanager
def held_from_the_start(folder, games=16):
    """A run whose first game stands still until the file that comes with it is deleted."""
    league = runs.league(folder, runs.puppet(folder), games=games)
    (folder / "hold").touch()
    with runs.Background(folder, "run", league.name) as run:
        yield run, league, run.until(lambda: next(folder.glob("held-*"), None))


def rays_folder(run):
    """It is known once Ray has a process of its own."""
    for process in run.processes():
        with contextlib.suppress(psutil.Error):
            if process.name() == "gcs_server":
                return Path(process.environ()["RAY_TMPDIR"])
    return None


@several_cores
def test_ray_joins_during_a_slow_game_and_the_seed_gives_the_same_games(tmp_path):
    with held_from_the_start(tmp_path) as (run, league, held):
        assert psutil.Process(int(held.name.removeprefix("held-"))).ppid() == run.process.pid
        run.until(lambda: runs.stored(league) == 15)
        runs.assert_private(run.processes())
        assert not any(
            "ray" in Path(it.path).parts for it in psutil.Process(run.process.pid).memory_maps()
        )
        held.unlink()
        assert run.status() == 0
    assert "Ray has joined" in run.output
    assert "played again" not in run.output
    arena("run", league, "--workers", 1, "--results", tmp_path / "one.db")
    assert runs.moves(league) == runs.moves(tmp_path / "one.db")


@several_cores
@pytest.mark.parametrize(("how", "status"), [(None, 0), (signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_run_that_ends_while_ray_starts_leaves_nothing(tmp_path, how, status):
    with held_from_the_start(tmp_path) as (run, league, held):
        folder = run.until(lambda: rays_folder(run))
        if how:
            run.process.send_signal(how)
        if how == signal.SIGINT:
            run.says("Ctrl-C again")
        held.unlink()
        run.process.wait()
        assert how == signal.SIGKILL or not folder.exists()
        assert run.status() == status
    assert not folder.exists()
    assert runs.stored(league) == {0: 16, 130: 1, -9: 0}[status]
    assert "Traceback" not in run.output


@several_cores
def test_play_goes_on_if_ray_cannot_start(tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    (site / "ray.py").write_text("raise ImportError('a library is missing')")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=":")
    with held_from_the_start(tmp_path) as (run, league, held):
        run.says("play goes on with one worker")
        held.unlink()
        assert run.status() == 0
    assert "a library is missing" in run.output
    assert (runs.stored(league), runs.faults(league)) == (16, [])


@several_cores
def test_a_bot_that_asks_for_more_than_the_machine_has_gets_no_game(tmp_path):
    league = runs.league(tmp_path, f"{runs.puppet(tmp_path)}cpus = {cores() + 1}", games=8)
    league.write_text(f"seats = 3\n{league.read_text()}")
    assert "more than this machine has" in arena("run", league, status=1).stderr
    assert runs.stored(league) == 0


@pytest.mark.parametrize(
    ("seconds", "played", "games", "worth"),
    [
        (0.01, 1, 1_000_000, False),  # The pace is not known yet.
        (0.6, 100, 1_000_000, True),
        (0.6, 100, 400, False),
        (3, 0, 2, True),
        (600, 1, 2, False),  # The last game is under way.
    ],
)
def test_ray_is_started_only_if_it_would_find_games_left(seconds, played, games, worth):
    assert is_worth_ray(seconds, played, games) == worth
