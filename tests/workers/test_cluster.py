"""`--ray`, on a real cluster of several nodes on loopback."""

import os
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from arena.league.backlog import Absences, Backlog
from arena.league.file import load_league
from arena.results.reader import Results
from arena.results.versions import keep_league
from arena.schedules.rounds import league_schedule
from arena.schedules.schedule import Stored
from arena.workers.executor import ONE_CORE
from arena.workers.ray.executors import Cluster
from arena.workers.ray.shipping import Shipper
from arena.workers.ray.start import loopback_cluster
from support import runs
from support.cli import ROOT, arena, wait_until
from support.leagues import load, write

PLUGIN = """
import arena, powergrid_bots

@arena.hookimpl
def arena_bots():
    return {"guest": powergrid_bots.arena_bots()["greedy"]}
"""


@pytest.fixture
def cluster():
    with loopback_cluster() as cluster:
        cluster.add_node(num_cpus=0)
        yield cluster


def add_node(cluster, pythonpath):
    """A node on which this folder comes first on Python's path."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(pythonpath), prepend=os.pathsep)
        return cluster.add_node()


def test_nodes_come_and_go(cluster, tmp_path):
    league = runs.league(tmp_path, runs.puppet(tmp_path) + "gpus = 1", games=80_000)
    assert "gpus = 1" in arena("run", league, "--ray", cluster.address, status=1).stderr
    first = cluster.add_node(num_gpus=1)
    # The puppet's code names this file, so it counts towards the version that the run will read.
    (tmp_path / "hold").touch()
    lost = next(league_schedule(load_league(league), Stored(1)).games())  # It will be held.
    with runs.Background(tmp_path, "run", league, "--ray", cluster.address) as run:
        bot, held = run.hold()
        assert bot.environ()["CUDA_VISIBLE_DEVICES"] == "0"
        cluster.add_node(num_gpus=1)
        run.says("has joined.")
        run.until(lambda: runs.stored(league))
        cluster.remove_node(first, allow_graceful=False)
        run.says("played again")
        held.unlink()
        with Results(league.with_suffix(".db")) as results:
            run.until(lambda: lost.key in results)
        run.press_ctrl_c()
        assert run.status() == 130
    assert runs.faults(league) == []
    assert "raylet" not in run.output
    log = (tmp_path / "league.logs/puppet.log").read_text()
    assert not Path(re.search("a game begins in (.*)", log)[1]).is_relative_to(tmp_path)


READER = """
from pathlib import Path
from powergrid_bots import Greedy

class Reader(Greedy):
    def load(self):
        print("it has", Path("w.txt").read_text())
"""


def reports(executor, backlog):
    """Play until every game of the backlog is stored or one is lost."""
    found = []

    def done():
        for report in executor.play(backlog):
            found.append(report)
            for record in report.records:
                backlog.finish(record)
        return any(report.lost for report in found) or not (backlog.drawing or backlog.under_way)

    wait_until(done, 120)
    return found


SPREAD = """
from arena.workers.ray.tasks import spread
print(spread(pow, [(2, n) for n in range(5)], None, {address!r}, lambda done: None))
spread(divmod, [(1, 0)], None, {address!r}, print)
"""


class TestOnOneNodeOfTwoCores:
    """These tests leave the nodes as they are, so they share a cluster."""

    @pytest.fixture(scope="class")
    @staticmethod
    def cluster():
        with loopback_cluster() as cluster:
            cluster.add_node(num_cpus=0)
            cluster.add_node(num_cpus=2)
            yield cluster

    def test_a_function_is_spread_over_the_nodes_and_its_failure_is_a_message(self, cluster):
        code = SPREAD.format(address=cluster.address)
        done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
        assert done.stdout == "[1, 2, 4, 8, 16]\n"
        assert "ArenaError: integer division or modulo by zero" in done.stderr

    def test_every_file_arrives_and_so_does_a_bot_that_comes_late(
        self, cluster, tmp_path, monkeypatch
    ):
        messages, sent = Shipper._messages, []

        def noted(shipper, wanted):
            for message in messages(shipper, wanted):
                sent.extend(data for _, data in message)
                yield message

        monkeypatch.setattr(Shipper, "_messages", noted)
        folder = tmp_path / "venv"  # Ray's own upload would drop this, and what .gitignore lists
        for name in ("early", "late"):
            write(
                folder / name, {"bot.py": READER, "w.txt": f"{name} weights", ".gitignore": "*.txt"}
            )
        bots = "bots = [{ file = 'early/bot.py' }, { file = 'late' }]"
        text = f"seats = 2\nrules.max_rounds = 1\nclock.move = 60\n{bots}"
        whole = keep_league(load(folder, text), folder / "league.db")
        backlog = Backlog(league_schedule(whole, Stored(1)), lambda key: False, Absences(60))
        with closing(Cluster(cluster.address, print, 2, tmp_path / "logs")) as executor:
            assert executor.load(whole.without(["late"])) == {}
            executor.start(whole.without(["late"]), 2)
            shutil.rmtree(folder / "late")
            assert b"late weights" not in sent
            played = reports(executor, backlog)
        assert not any(report.lost for report in played)
        assert {s.fault for report in played for game in report.records for s in game.seats} == {
            None
        }
        assert sent.count(b"late weights") == 1  # for both of the node's workers
        for name in ("early", "late"):
            assert f"it has {name} weights" in (tmp_path / f"logs/{name}.log").read_text()

    def test_a_node_goes_on_when_ray_remakes_its_working_folder(self, cluster, tmp_path):
        with closing(Cluster(cluster.address, print, 1, tmp_path / "logs")) as executor:
            assert executor.load(load(tmp_path, "bots = ['greedy', 'miser']")) == {}
            [node] = executor._check.findings
            folder = executor._check.run(node, threading.Event(), os.getcwd)
            shutil.rmtree(folder)
            Path(folder).mkdir()
            assert executor._check.run(node, threading.Event(), os.getcwd) == folder


def test_a_busy_node_is_passed_over_and_a_lost_bundle_blames_nobody(cluster, tmp_path):
    cluster.add_node()
    cluster.add_node()
    write(tmp_path / "late", {"bot.py": READER, "w.txt": "weights"})
    text = "seats = 2\nrules.max_rounds = 1\nbots = ['greedy', { file = 'late' }]"
    whole = keep_league(load(tmp_path, text), tmp_path / "league.db")
    shutil.rmtree(tmp_path / "league.bundles/files")
    backlog = Backlog(league_schedule(whole, Stored(1)), lambda key: False, Absences(60))
    with closing(Cluster(cluster.address, print, 1, tmp_path / "logs")) as executor:
        assert executor.load(whole.without(["late"])) == {}
        import ray

        from arena.workers.ray.nodes import free_room

        executor.start(whole.without(["late"]), 1)
        first = executor._in_use[0]
        ray.remote(lambda: time.sleep(600)).options(**first.placement(ONE_CORE)).remote()
        wait_until(lambda: not free_room([first])[first].cpus)
        [cause] = reports(executor, backlog)[-1].lost.values()
    assert "a bot's files did not reach node" in cause
    assert first.name not in cause


def test_what_a_node_lacks_is_named(cluster, tmp_path):
    cluster.add_node()
    here = tmp_path / "only_here"
    (info := here / "guest-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: guest\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[arena]\nguest = guest\n")
    (here / "guest.py").write_text(PLUGIN)
    (here / "rare-program").touch(0o755)
    (tmp_path / "league").mkdir()
    bots = '[[bots]]\nname = "guest"\n[[bots]]\nname = "rare"\ncommand = "rare-program"'
    league = runs.league(tmp_path / "league", bots)
    env = {
        "PYTHONPATH": os.pathsep.join([str(here), os.environ.get("PYTHONPATH", str(here))]),
        "PATH": os.pathsep.join([str(here), os.environ["PATH"]]),
    }
    run = "run", league, "--ray", cluster.address
    error = arena(*run, env=env, status=1).stderr
    assert re.search(r"guest: startup: on node 127\.0\.0\.1 .*guest", error)
    assert re.search(r"rare: startup: on node 127\.0\.0\.1 .*rare-program", error)

    (info := tmp_path / "old/powergrid_arena-0.0.1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: powergrid-arena\nVersion: 0.0.1\n")
    add_node(cluster, tmp_path / "old")
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/arena.py").write_text("raise ImportError('No module named arena')")
    add_node(cluster, tmp_path / "bare")
    error = arena(*run, env=env, status=1).stderr
    assert "it has powergrid-arena 0.0.1" in error
    assert "it lacks powergrid-arena" in error
    assert not league.with_suffix(".db").exists()


def test_a_short_chaos_run():
    # The checkout goes last on the path, so that `arena` is the installed one here too.
    script = f"""import runpy, sys
sys.path.append({str(ROOT)!r})
runpy.run_module("benchmarks.chaos", run_name="__main__")"""
    command = [sys.executable, "-P", "-c", script, "6", "1", "0"]  # The rush has its own test.
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(
        f"kills of a {victim}" in done.stdout for victim in ["coordinator", "node", "worker", "bot"]
    )
