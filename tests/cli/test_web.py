import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from arena.web import serving
from support import records
from support.cli import ARENA, arena, wait_until
from support.pages import data, store
from support.tables import is_running

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def results(tmp_path):
    return store(tmp_path / "league.db", records.games(3, "a b"))


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def test_it_serves_on_loopback_until_ctrl_c_and_changes_nothing(results):
    before = results.read_bytes()
    with subprocess.Popen([*ARENA, "web", results], **PIPES) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            assert data(url, "league")["facts"] == ["3 games", "2 bots"]
            sockets = psutil.Process(server.pid).net_connections()
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=60) == ("", "")
        finally:
            server.kill()
    assert server.returncode == 130
    assert results.read_bytes() == before


def test_at_a_terminal_a_runs_page_stays_until_ctrl_c(tmp_path):
    (tmp_path / "l.toml").write_text('seats = 2\ngames_per_bot = 2\nbots = ["greedy", "miser"]')
    keyboard, terminal = os.openpty()
    command = [*ARENA, "run", "l.toml", "--workers", "1", "--web", "127.0.0.1:0"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    with subprocess.Popen(command, cwd=tmp_path, **streams) as run, os.fdopen(keyboard) as screen:
        os.close(terminal)
        try:
            line = next(line for line in screen if "The page stays at" in line)
            url = re.search(r"http://\S+", line)[0]
            wait_until(lambda: data(url, "league").get("ended") == "Finished")
            assert data(url, "replay?game=1")["moves"]
            assert run.poll() is None
            children = psutil.Process(run.pid).children()
            run.send_signal(signal.SIGINT)
            assert run.wait(60) == 0
        finally:
            run.kill()
    wait_until(lambda: not any(is_running(child.pid) for child in children))


def test_without_an_address_a_second_page_finds_a_free_port():
    with closing(serving.listen(None)) as first, closing(serving.listen(None)) as second:
        assert first.getsockname() != second.getsockname()


def test_a_page_for_everyone_is_announced_by_the_machines_name():
    assert serving.url("0.0.0.0", 80) == f"http://{socket.gethostname()}:80/"
    assert serving.url("::1", 80) == "http://[::1]:80/"


def test_a_taken_port_is_refused(results, taken):
    assert (
        f"cannot serve the page on {taken}"
        in arena("web", results, "--listen", taken, status=1).stderr
    )


def test_a_run_stops_before_it_plays_when_its_port_is_taken(tmp_path, taken):
    (tmp_path / "l.toml").write_text('bots = [{ name = "greedy" }, { name = "random" }]')
    done = arena("run", "l.toml", "--workers", 1, "--web", taken, cwd=tmp_path, status=1)
    assert f"page on {taken}" in done.stderr
    assert not (tmp_path / "l.db").exists()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["web", "league.db", "--listen", "8050"], "Write HOST:PORT"),
        (["web", "league.db", "--listen", "grpc://127.0.0.1:1"], "Write HOST:PORT"),
        (["run", "--web", "league.toml"], "put the league before this option"),
        (["web", "notes.db"], "not a results"),
    ],
)
def test_bad_input_is_refused_with_the_fix(tmp_path, args, words):
    (tmp_path / "notes.db").write_text("not a database " * 100)
    assert words in arena(*args, cwd=tmp_path, status=2).stderr


def test_the_background_page_ends_when_its_parent_is_killed(results):
    script = (
        "import pathlib, sys; from arena.web.serving import serving\n"
        "with serving(pathlib.Path(sys.argv[1]), None) as (url, _): print(url, flush=True); input()"
    )
    command = [sys.executable, "-P", "-c", script, results]
    with subprocess.Popen(command, stdin=subprocess.PIPE, **PIPES) as parent:
        try:
            assert data(parent.stdout.readline().strip(), "games")["games"]
            [page] = psutil.Process(parent.pid).children()
        finally:
            parent.kill()
    wait_until(lambda: not is_running(page.pid))
