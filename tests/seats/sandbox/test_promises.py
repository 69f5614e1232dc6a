"""Each promise of docs/running.md. As root, `test_users.py` runs them as an ordinary user too."""

import json
import os
import secrets
import shutil
import socket
import sys
import threading
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from arena.model.bots import BotSpec, Clocks, Program
from arena.programs.store import Store, keep
from arena.referee import Referee, play_game
from arena.seats import usage
from arena.seats.sandbox import mounts
from powergrid_bots import Greedy
from support import cli
from support.cli import ROOT, wait_until
from support.sandbox import needs_sandbox
from support.tables import (
    BOTS,
    RecordingPool,
    described,
    file_bot,
    game,
    is_running,
    moves,
    stdio_bot,
)

pytestmark = needs_sandbox

FIRST_MOVE = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if "start" in request:
        print("ready")
    elif "decision" in request:
        print(request["decision"]["legal_moves"][0]["text"])
"""


@pytest.fixture
def pool(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with RecordingPool() as pool:
        yield pool


def probe(class_name, **settings):
    return replace(file_bot("probes.py", class_name, **settings), sandbox=True)


def built(folder, build):
    bot = stdio_bot(folder, {"source.txt": FIRST_MOVE}, "python bot.py", build)
    return replace(bot, sandbox=True)


def sandboxed(parent=None):
    """The processes in the sandboxes below this one, less each sandbox's first."""
    below = psutil.Process(parent).children(recursive=True)
    outer = [process for process in below if process.name() == "bwrap"]
    return [p for bwrap in outer for init in bwrap.children() for p in init.children(True)]


def test_a_bot_sees_nothing_of_ours(pool, tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY", "yellow")
    (canary := tmp_path / "canary").write_text("yellow")
    store = Store(tmp_path / "league.bundles")
    paths = [
        canary,
        store.path,
        BOTS,
        ROOT / "pyproject.toml",
        "/etc/shadow",
        "/sys/class",
        "/usr/bin",
    ]
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        local.bind(address := f"\0{secrets.token_hex()}")
        local.listen()
        port = server.getsockname()[1]
        bot = keep(probe("Looks", paths=list(map(str, paths)), port=port, address=address), store)
        assert pool.preflight(bot) is None
    found = json.loads(pool.log(bot))
    variables = found.pop("variables")
    assert found == {
        "visible": ["/usr/bin"],
        "own files": ["probes.py"],
        "writable": ["/tmp"],
        "own code": "Read-only file system",
        "port": "Connection refused",
        "socket": "Connection refused",
        "interfaces": ["lo"],
        "processes": 2,
        "first process": "Permission denied",
        "memfd": "Function not implemented",
        "sigcont": "Operation not permitted",
        "stderr": "done",
    }
    ours = {text.partition("=")[0] for text in variables if not text.startswith("PYTHON")}
    assert ours - set(usage.with_heap_size({}, 1)) == {
        "PATH",
        "HOME",
        "LANG",
        "USER",
        "PWD",
        "OMP_NUM_THREADS",
    }
    [process] = sandboxed()
    assert 0 not in (*process.uids(), *process.gids())


def test_it_plays_as_it_would_unconfined_whatever_else_its_spec_says(pool):
    bot = probe("UsesAPool", isolate=False)
    record = pool.play(bot, bot)
    assert [seat.fault for seat in record.seats] == [None] * 3
    assert len(sandboxed()) == 2
    assert moves(record) == moves(pool.play(*[file_bot("probes.py", "UsesAPool")] * 2))


@pytest.mark.parametrize(
    ("bot", "kind", "cause"),
    [
        (probe("Hoards", megabytes=90, memory=80 * 2**20), "memory", "its cap is 80 MB"),
        (probe("HoardsInAChild", megabytes=90, memory=80 * 2**20), "memory", "its cap is 80 MB"),
        (probe("WritesBitByBit", megabytes=55, memory=60 * 2**20), "memory", "its cap is 60 MB"),
        (probe("Writes", megabytes=65), "crash", "No space left on device"),
        (probe("Prints", megabytes=17), "crash", "printed more than its cap of 16 MB"),
        (probe("StartsThreads"), "crash", "can't start new thread"),
        (probe("Segfaults"), "crash", "killed by SIGSEGV"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_passing_a_cap_is_that_bots_fault_alone(pool, bot, kind, cause):
    first, *others = pool.play(bot, probe("UsesAPool")).seats
    assert first.fault.kind == kind
    assert cause in first.fault.message
    assert [seat.fault for seat in others] == [None, None]
    assert len(pool.log(bot)) <= mounts.OUTPUT


def test_memory_is_capped_by_default(pool, monkeypatch):
    monkeypatch.setattr(mounts, "MEMORY", 80 * 2**20)
    assert pool.play(probe("Hoards", megabytes=90)).seats[0].fault.kind == "memory"


def test_the_cap_on_output_is_for_each_game_and_no_terminal_obeys_it(pool):
    bot = probe("Prints", megabytes=9)
    assert [pool.play(bot, seed=seed).seats[0].fault for seed in (1, 2)] == [None, None]
    assert pool.log(bot).startswith("?]0;title?\n")


@pytest.mark.parametrize("in_a_league", [True, False])
def test_it_does_not_run_during_a_rivals_turn_or_between_games(pool, in_a_league):
    looks = []

    def is_paused():
        return {process.status() for process in sandboxed()} == {psutil.STATUS_STOPPED}

    class Watchful(Greedy):
        def act(self, view):
            looks.append(wait_until(is_paused))
            return super().act(view)

    spec = game(probe("LeavesADaemon"), BotSpec.of(Watchful), seats=2, max_rounds=1)
    seats = [pool.seat(bot) for bot in spec.bots]
    if in_a_league:
        assert play_game(spec, seats).seats[1].fault is None
    else:
        with closing(Referee(spec, seats, strict=True)) as referee:
            referee.start()
            referee.run()
    assert looks
    assert wait_until(is_paused)
    assert len(sandboxed()) == 2


def test_nothing_outlives_it(pool):
    bot = probe("LeavesADaemon")
    starter = threading.Thread(target=pool.play, args=[bot])
    starter.start()
    starter.join()
    processes = sandboxed()
    assert pool.preflight(bot) is None
    assert sandboxed() == processes  # it has not died with the thread that asked for it
    assert len(processes) == 2
    pool.close()
    wait_until(lambda: not any(is_running(process.pid) for process in processes))


def test_a_hung_bot_times_out(pool):
    assert pool.play(probe("Hangs"), clocks=Clocks(0.3, 0, 120)).seats[0].fault.kind == "timeout"
    assert sandboxed() == []


def test_nothing_outlives_an_arena_that_is_killed(tmp_path):
    (tmp_path / "league.toml").write_text("sandbox = true\nbots = ['greedy']\n[clock]\nmove = 60")
    words = "play", f"{BOTS / 'probes.py'}:Hangs", "--league", "league.toml"
    with closing(cli.Command(tmp_path, *words)) as play:
        play.says("hanging")
        assert len(sandboxed(play.process.pid)) == 2
        processes = psutil.Process(play.process.pid).children(recursive=True)
    wait_until(lambda: not any(is_running(process.pid) for process in processes))


def test_a_command_that_serves_grpc_plays_and_is_paused(pool):
    folder = ROOT / "examples" / "standalone"
    bot = described("standalone", folder, command="python bot.py", confined=True)
    for seed in (1, 2):
        assert [seat.fault for seat in pool.play(bot, bot, seed=seed).seats] == [None] * 3
    wait_until(lambda: [p.status() for p in sandboxed()] == [psutil.STATUS_STOPPED] * 2)


def test_a_bots_variables_reach_only_its_own_process(pool, tmp_path):
    env = {"LD_PRELOAD": "missing.so", "bot.level": "3"}
    shows = "import os; raise SystemExit('level ' + os.environ['bot.level'])"
    bot = BotSpec("bot", Program(command=(sys.executable, "-c", shows), env=env), sandbox=True)
    assert pool.preflight(bot).kind == "startup"
    assert "level 3" in pool.log(bot)
    assert pool.log(bot).count("missing.so") == 1


def test_a_program_that_the_sandbox_lacks_is_named(pool, tmp_path):
    bot = BotSpec("bot", Program(command=("nonesuch",), protocol="stdio"), sandbox=True)
    assert "nonesuch: No such file or directory. The sandbox has" in pool.preflight(bot).message


def test_a_build_runs_once_in_the_sandbox(pool, tmp_path):
    (canary := tmp_path / "canary").write_text("yellow")
    build = f"! cat {canary} && ln -s {canary} link && mkdir lib && cp source.txt bot.py"
    bot = keep(built(tmp_path / "team", build), Store(tmp_path / "league.bundles"))
    shutil.rmtree(tmp_path / "team")  # it needs only its bundle
    assert pool.play(bot).seats[0].fault is None
    made = pool.prepare(bot).folder
    assert (made / "link").is_symlink()
    with RecordingPool() as later:
        assert later.play(bot).seats[0].fault is None
        assert later.log(bot) == ""


@pytest.mark.parametrize(
    ("build", "limit", "cause"),
    [
        ("sleep 60", {"BUILD_SECONDS": 0.2}, "its build took over 0.2 s"),
        ("truncate -s 600M hole", {}, "more than the cap of 50,000 files or 512 MB"),
        ("touch a b c d e", {"BUILD_FILES": 4}, "more than the cap of 4 files"),
        ("head -c 17M /dev/zero", {}, "printed more"),
        ("echo 'error: no luck'; exit 3", {}, "exited with status 3: error: no luck"),
    ],
)
def test_a_build_has_caps_too(pool, tmp_path, monkeypatch, build, limit, cause):
    for name, value in limit.items():
        monkeypatch.setattr(mounts, name, value)
    fault = pool.preflight(built(tmp_path / "team", build))
    assert fault.kind == "startup"
    assert cause in fault.message
    assert sandboxed() == []


def test_a_strict_umask_does_not_hide_its_own_files(pool, tmp_path):
    before = os.umask(0o077)
    try:
        assert pool.preflight(built(tmp_path / "team", "cp source.txt bot.py")) is None
    finally:
        os.umask(before)
