import math
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from arena.model.bots import Clocks
from arena.model.games import Voided
from arena.seats import usage
from arena.seats.logs import LOG_BYTES, LogFolder
from support.cli import ROOT, arena, wait_until
from support.clock import hold_the_clocks
from support.tables import (
    BOTS,
    PATIENT,
    RecordingPool,
    described,
    faulty,
    file_bot,
    is_running,
    pids_in,
)

NO_CLOCKS = Clocks(math.inf, math.inf, math.inf)


@pytest.fixture
def pool():
    with RecordingPool(hidden=["FAR_AWAY"], idle=2) as pool:
        yield pool


def test_a_slow_start_is_not_on_the_move_clock(pool):
    bot = file_bot("slow_to_load.py")
    started = time.perf_counter()
    seats = [pool.play(bot).seats[0] for _ in range(2)]
    assert [seat.fault for seat in seats] == [None, None]
    assert time.perf_counter() - started - sum(seat.think_time for seat in seats) > 1.5
    assert pool.log(bot) == "loaded\n"


def test_a_bot_that_never_loads_is_stopped(pool):
    before = set(psutil.Process().children())
    fault = pool.preflight(file_bot("never_loads.py"), Clocks(start=1))
    assert fault.kind == "startup"
    assert "start-up time" in fault.message
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("name", ["Spins", "HangsWithChildren"])
def test_a_hung_bot_is_stopped_with_its_children(pool, name, monkeypatch):
    bot, clock = faulty(name, round=3), hold_the_clocks(monkeypatch)
    processes = 1 if name == "Spins" else 3
    with ThreadPoolExecutor() as threads, closing(pool):
        playing = threads.submit(pool.play, bot, clocks=Clocks(0.5, 0.5, 120), max_rounds=4)
        wait_until(lambda: len(pool.pids(bot)) == processes)
        clock.advance(0.95)
        assert all(map(is_running, pool.pids(bot)))
        clock.advance(1)
        wait_until(lambda: not any(map(is_running, pool.pids(bot))))
        record = playing.result()
    seat = record.seats[0]
    assert (seat.fault.kind, seat.fault.round, seat.place) == ("timeout", 3, 3)
    assert 1 < record.moves[seat.fault.move].seconds < 2


def test_the_bank_pays_for_overruns_until_it_is_empty(pool):
    once = pool.play(faulty("Dawdles"), clocks=Clocks(0.005, 60, 120)).seats[0]
    assert once.fault is None
    assert once.longest_think > 0.005
    record = pool.play(
        faulty("Dawdles", seconds=0.3, times=999), clocks=Clocks(0.1, 1, 120), max_rounds=100
    )
    fault = record.seats[0].fault
    assert fault.kind == "timeout"
    own = [turn.seconds for turn in record.moves[: fault.move + 1] if turn.seat == 0]
    *paid, unpaid = (max(0, seconds - 0.1) for seconds in own)
    rounding = 0.001
    assert sum(paid) - rounding <= 1 <= sum(paid) + unpaid + rounding


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("Dies", "crash", "its process exited with status 1"),
        ("DiesLeavingAFork", "crash", "its process exited with status 1"),
        ("Segfaults", "crash", "was killed by SIGSEGV. It printed: Fatal Python error"),
        ("Interrupts", "crash", "KeyboardInterrupt"),
        ("BidsTheMoon", "illegal", f"bid {2**40}: "),
    ],
)
def test_a_failure_is_noticed_without_a_clock(pool, name, kind, cause):
    record = pool.play(faulty(name), clocks=NO_CLOCKS)
    fault = record.seats[0].fault
    assert (fault.kind, fault.round) == (kind, 2)
    assert cause in fault.message


def test_a_bot_may_fork(pool):
    bot = faulty("Forks", round=1)
    assert pool.play(bot, clocks=PATIENT).seats[0].fault is None
    pool.close()
    assert set(re.findall(r"threads (\d+)", pool.log(bot))) == {"1"}


def test_only_the_bot_over_its_memory_cap_fails(pool):
    cap = 256 * 2**20
    record = pool.play(faulty("Hoards", memory=cap), faulty("UsesSignals", memory=cap))
    hoarder, other, _ = record.seats
    assert (hoarder.fault.kind, hoarder.fault.round, other.fault) == ("memory", 2, None)
    assert "its cap is 256 MB" in hoarder.fault.message


@pytest.mark.parametrize(("private", "kind"), [(False, None), (True, "memory")])
def test_pages_that_a_bots_processes_share_count_once(pool, private, kind):
    fault = pool.play(faulty("SharesATable", memory=300 * 2**20, private=private)).seats[0].fault
    assert (fault and fault.kind) == kind


def test_idle_children_are_kept_until_memory_is_short(monkeypatch):
    bots = [replace(faulty("Reports"), name=f"bot {number}") for number in range(3)]
    with RecordingPool() as pool:
        for bot in bots[:2]:
            pool.play(bot, max_rounds=1)
        assert pool.warm == ()
        monkeypatch.setattr(usage, "shortfall", lambda: 1)
        monkeypatch.setattr("arena.seats.pool._ALWAYS_KEPT", 0)
        monkeypatch.setattr("arena.seats.pool._MEMORY_INTERVAL", 600)
        pool.play(bots[2], max_rounds=1)
        assert [is_running(pool.pids(bot)[0]) for bot in bots] == [False, True, True]
        assert pool.warm == ("bot 1", "bot 2")


def test_a_containers_limit_counts_as_the_machines_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(usage, "_CGROUP", tmp_path)
    total = 10**15
    for name, text in {"max": total, "current": total, "stat": "inactive_file 0"}.items():
        (tmp_path / f"memory.{name}").write_text(f"{text}\n")
    assert usage.shortfall() == pytest.approx(0.15 * total)
    (tmp_path / "memory.stat").write_text(f"anon 1\ninactive_file {total // 10}\n")
    assert usage.shortfall() == pytest.approx(0.05 * total)


def test_a_thread_that_an_in_process_bot_leaves_does_not_keep_the_command_from_ending():
    bot = f"{BOTS / 'faulty.py'}:LeavesAThread"
    assert "Result after" in arena("play", bot, "greedy", "--quiet", timeout=120).stdout


def test_cpu_time_shows_who_takes_the_machine(pool):
    def used():
        return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(True))

    for _ in range(2):
        before = used()
        record = pool.play(faulty("BurnsInTheBackground"), faulty("Dawdles"), max_rounds=1)
        burner, sleeper, _ = record.seats
        assert sleeper.cpu_time < 0.25 < burner.cpu_time  # These are CPU seconds, not wall time.
        assert burner.cpu_time + sleeper.cpu_time < used() - before + 0.1  # of this game alone


def test_a_process_outlives_a_game_and_copies_get_one_each(pool):
    bot = faulty("Reports")
    for _ in range(2):
        pool.play(bot, bot, max_rounds=1)
    wait_until(lambda: pool.log(bot).count("games 2") == 2)
    assert len(set(pool.pids(bot))) == 2
    pool.close()
    assert not any(map(is_running, pool.pids(bot)))


def test_idle_children_are_capped_and_a_dead_one_is_replaced(pool):
    bots = [replace(faulty("Reports"), name=name) for name in "abc"]
    pool.play(*bots, max_rounds=1)
    pids = [wait_until(lambda bot=bot: pool.pids(bot))[0] for bot in bots]
    assert list(map(is_running, pids)) == [False, True, True]
    os.kill(pids[1], signal.SIGKILL)
    wait_until(lambda: not psutil.pid_exists(pids[1]))
    assert pool.play(bots[1], max_rounds=1).seats[0].fault is None


def test_a_child_inherits_no_tokens(pool, monkeypatch):
    secrets = {"ARENA_TOKEN", "RAY_AUTH_TOKEN", "RAY_ADDRESS", "FAR_AWAY", "Far_Away"}
    for name in [*secrets, "HARMLESS"]:
        monkeypatch.setenv(name, "1")
    bot = faulty("Reports")
    pool.play(bot, max_rounds=1)
    pool.close()
    inherited = set(pool.log(bot).split())
    assert "HARMLESS" in inherited
    assert not secrets & inherited


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["no-such-program"], "there is no executable program 'no-such-program' on the PATH"),
        (["./steady.py"], "there is no executable program ./steady.py"),
        ([sys.executable, "missing_import.py"], "status 1. It printed: ModuleNotFoundError"),
        ([sys.executable, "-c", "import os; print(os.environ['MOOD'])"], "It printed: glum"),
        ([sys.executable, "-c", "import os; print(os.environ['bot.level'])"], "It printed: 3"),
        ([sys.executable, "never_loads.py"], "before it listened on $ARENA_LISTEN"),
    ],
)
def test_a_command_that_does_not_serve_says_why(pool, argv, cause):
    bot = described("command", BOTS, command=[sys.executable, "steady.py"], include=["*.py"])
    env = {"MOOD": "glum", "bot.level": "3"}
    bot = replace(bot, source=replace(bot.source, command=tuple(argv), env=env))
    fault = pool.preflight(bot, Clocks(start=0.3) if "never_loads.py" in argv else PATIENT)
    assert fault.kind == "startup"
    assert cause in fault.message


@pytest.mark.parametrize(
    ("script", "cause"),
    [("echo no first line", "It printed: no first line"), ("#!/no/such\n", "on its #! line")],
)
def test_a_script_is_run_as_a_shell_would(pool, tmp_path, script, cause):
    (tmp_path / "bot").write_text(script)
    (tmp_path / "bot").chmod(0o755)
    assert cause in pool.preflight(described("script", tmp_path, command="./bot")).message


def test_closing_the_pool_voids_the_game(pool):
    bot = faulty("Spins")
    with ThreadPoolExecutor() as threads:
        playing = threads.submit(pool.play, bot, clocks=NO_CLOCKS)
        [pid] = wait_until(lambda: pool.pids(bot))
        pool.close()
        with pytest.raises(Voided):
            playing.result()
    assert not is_running(pid)


def referee(code):
    """Run a referee in a process of its own, with its bots' output on its standard output."""
    prelude = (
        "import os; from support.tables import *\n"
        "pool = RecordingPool(); pool._logs = lambda name, data: os.write(1, data)\n"
    )
    argv = [sys.executable, "-c", prelude + code]
    return subprocess.Popen(argv, cwd=ROOT / "tests", stdout=subprocess.PIPE, text=True)


def test_children_go_when_the_referee_is_killed():
    with referee("pool.play(faulty('HangsWithChildren'))") as process:
        pids = pids_in("".join(process.stdout.readline() for _ in range(3)))
        process.kill()
    assert len(pids) == 3
    wait_until(lambda: not any(map(is_running, pids)))


def test_a_pause_of_ours_is_not_charged():
    play = """
import time
started = time.perf_counter()
seat = pool.play(faulty("StopsItsReferee")).seats[0]
print(seat.fault, time.perf_counter() - started - seat.think_time)
"""
    with referee(play) as process:
        wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
        time.sleep(2.2)
        process.send_signal(signal.SIGCONT)
        fault, uncharged = process.stdout.read().split()
    assert fault == "None"
    assert float(uncharged) > 2.1


def test_a_timeout_after_a_pause_of_ours_voids_the_game(pool, monkeypatch):
    bot, clock = faulty("Spins"), hold_the_clocks(monkeypatch)
    with ThreadPoolExecutor() as threads, closing(pool):
        playing = threads.submit(pool.play, bot, clocks=Clocks(0.5, 1, 120))
        wait_until(lambda: pool.pids(bot))
        clock.step(2.2)
        clock.advance(2.1)
        with pytest.raises(Voided, match="was paused"):
            playing.result(60)


def test_a_log_is_capped_and_keeps_the_latest(tmp_path):
    logs = LogFolder(tmp_path / "league.logs")
    for _ in range(50):
        logs.append("noisy", b"x" * 100_000)
    logs.append("noisy", b"y" * 3 * LOG_BYTES)
    logs.append("noisy", b"last words")
    assert logs.path("noisy").read_bytes().endswith(b"last words")
    assert sum(path.stat().st_size for path in logs.folder.iterdir()) <= 2 * LOG_BYTES


def test_no_log_is_named_like_a_device_of_windows(tmp_path):
    for name in ["con", "NUL", "aux.v2", "com1", "Lpt9"]:
        assert not re.match(r"(?i)(con|nul|aux|com1|lpt9)\.", LogFolder(tmp_path).path(name).name)
    assert LogFolder(tmp_path).path("connie").name == "connie.log"


def test_any_name_gets_a_log_of_its_own_in_the_folder(tmp_path):
    names = ["../up", ".._up", "a/b", "a b", "a_b", "..", "名前", "😀" * 64, "名" * 64, "名" * 63]
    logs = LogFolder(tmp_path)
    for name in names:
        logs.append(name, name.encode())
    assert sorted(path.read_text("utf-8") for path in tmp_path.iterdir()) == sorted(names)
