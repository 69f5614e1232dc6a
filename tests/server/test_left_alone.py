"""A server that runs as a service. The tests share one, and the last of them stops it."""

import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from shutil import which

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from arena.cli.main import load
from arena.league.file import load_league
from arena.seats.process import raise_file_limit
from support.cli import ROOT, require, wait_until
from support.contests import HOUSE, Served, greedy_bot, refused

resource = pytest.importorskip("resource")
UNIT = ROOT / "deploy/arena.service"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("service"), ("--web", "127.0.0.1:0", "--workers", 1)
    top = f"clock = {{ move = 1, bank = 0 }}\n{HOUSE}"
    table = "continuous = true\nuploads = true\nsandbox = false\n"
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, most))  # The server starts with this limit.
    with Served(folder, top, table, owners=["ann", "bo"], options=options) as served:
        raise_file_limit()
        served.file = folder / "league.toml"
        served.text = served.file.read_text()
        served.page = "127.0.0.1", int(served.server.says(r"page is at \S+:(\d+)/")[1])
        yield served


def get(served, path):
    with closing(HTTPConnection(*served.page, timeout=60)) as page:
        page.request("GET", path)
        response = page.getresponse()
        return response.status, response.read().decode()


def metrics(served):
    families = text_string_to_metric_families(get(served, "/metrics")[1])
    samples = (sample for family in families for sample in family.samples)
    return {" ".join([each.name, *each.labels.values()]): each.value for each in samples}


def test_a_ladder_promises_no_last_game(served):
    served.server.says("Play never stops, and a newcomer goes first for 4 games")


def test_a_thousand_silent_connections_keep_nobody_out(served):
    wait_until(lambda: get(served, "/healthz") == (200, "ok\n"))
    with ExitStack() as silent:
        for _ in range(1000):
            silent.enter_context(socket.create_connection(served.page, 60))
        assert get(served, "/")[0] == 200
        assert "Too many open files" not in served.server.output


def test_the_metrics_count_games_and_faults_and_name_nobody(served):
    bot = served.enter("quitter", "bo", holding=True)
    wait_until(lambda: bot.held)
    bot.close()
    wait_until(lambda: metrics(served).get("arena_faults_total unreachable"))
    found = metrics(served)
    assert 0 < found["arena_games_total"] <= len(served.games())
    assert (found["arena_workers"], found["arena_uploads_waiting"]) == (1, 0)
    assert (found["arena_faults_total illegal"], found["arena_healthy"]) == (0, 1)
    assert found["arena_disk_free_bytes"] > found["arena_disk_reserve_bytes"] > 0
    text = get(served, "/metrics")[1]
    assert not any(word in text for word in ("quitter", "greedy", str(served.folder)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_disk_that_takes_no_more_pauses_play_until_it_does(served):
    server, size = psutil.Process(served.server.process.pid), psutil.RLIMIT_FSIZE
    usual = server.rlimit(size)
    bot = served.enter("quitter", "bo", holding=True)
    wait_until(lambda: bot.held)
    server.rlimit(size, (2**15, usual[1]))  # Its output fits in this, and its results do not.
    try:
        bot.close()  # Its games end now. Any other write might fail first, between two games.
        wait_until(lambda: get(served, "/healthz") == (503, "the server's disk is short of room\n"))
        served.server.says("Play is paused")
        with refused("RESOURCE_EXHAUSTED", "disk is short of room"):
            served.upload("sent", {"bot.py": greedy_bot()}, "ann")
        paused = metrics(served)
    finally:
        server.rlimit(size, usual)
    served.server.says("has room again")
    assert paused["arena_games_under_way"] > 0  # These are finished, and held.
    wait_until(lambda: metrics(served)["arena_games_total"] > paused["arena_games_total"] + 10)
    assert (get(served, "/healthz")[0], metrics(served)["arena_void_games_total"]) == (200, 0)


def save(served, text, answer):
    """Write the league file, and wait for the server's answer to that."""
    seen = len(served.server.output)
    served.file.write_text(text)
    wait_until(lambda: answer in " ".join(served.server.output[seen:].split()))


def test_a_deadline_and_a_limit_change_without_a_restart(served):
    closed = f"{served.text}closes = 2020-01-01\nbots_per_owner = 2\n"
    save(served, f"seats = 3\n{closed}", "not in force until the server is restarted: seats.")
    assert "now in force: closes, bots_per_owner." in served.server.output
    save(served, "", "has lost all its [server] keys")
    save(served, closed[:-3], "settings stay as they were")
    contest = served.call("GetContest")
    assert (contest.bots_per_owner, contest.seats) == (2, 4)
    with refused("FAILED_PRECONDITION", "submissions closed"):
        served.enter("late", "ann")
    save(served, served.text, "now in force")
    served.enter("late", "ann")
    served.call("Withdraw", "ann", name="late")


def test_sigterm_is_a_clean_end(served):
    children = psutil.Process(served.server.process.pid).children(recursive=True)
    served.server.process.send_signal(signal.SIGTERM)
    assert served.server.process.wait(60) == 0
    assert "Traceback" not in served.server.output
    wait_until(lambda: not any(child.is_running() for child in children))


def test_systemd_finds_no_fault_in_the_unit():
    verify = require(which("systemd-analyze"), "systemd-analyze"), "verify"
    done = subprocess.run([*verify, UNIT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "arena.service" not in done.stderr  # An unknown key is only a warning.


def test_the_unit_serves_the_open_ladder():
    [command] = re.findall(r"^ExecStart=.* arena serve (.*)", UNIT.read_text(), re.MULTILINE)
    args = load("serve")[0].parse_args(command.split())
    server = load_league(ROOT / "tournaments" / args.league, served=True).server
    assert (server.continuous, server.uploads, server.dial_in) == (True, True, False)
    assert server.submissions_per_day
    assert server.about.is_file()
