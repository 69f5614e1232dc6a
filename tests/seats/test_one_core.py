"""A game of quick bots is played on one core, and a bot that uses more loses none."""

import os
import re
from dataclasses import replace

import psutil
import pytest

from arena.model.bots import Limits
from arena.referee import play_game
from arena.seats import child
from arena.seats.cores import Cores
from support.cli import wait_until
from support.sandbox import needs_sandbox
from support.tables import RecordingPool, file_bot, game

# It reads /proc, as a library in C would, because asking `os` gives a bot its cores back.
BOT = """
import os, re, threading, time, powergrid_bots

def allowed(thread="thread-self"):
    mask = re.search(r"Cpus_allowed:(.*)", open(f"/proc/{thread}/status").read())[1]
    return int(mask.replace(",", ""), 16)

def outwait(found):
    deadline = time.monotonic() + 20
    while allowed().bit_count() == 1 and time.monotonic() < deadline:
        time.sleep(0.005)
    found.append(allowed())

class Looks(powergrid_bots.Greedy):
    def __init__(self, then=""):
        super().__init__()
        self.then = then

    def act(self, view):
        then, self.then, found = self.then, None, []
        if then == "thread":
            thread = threading.Thread(target=outwait, args=[found])
            thread.start()
            thread.join()
        elif then == "count":
            os.sched_getaffinity(0)
        elif then == "choose":
            os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        elif then == "fork" and not os.fork():
            os._exit(0)
        if then is not None:
            print("cores", *found or [allowed()], allowed(os.getppid()))
        return super().act(view)
"""


def mask(cores):
    return sum(1 << core for core in cores)


@pytest.fixture
def play(two_cores, tmp_path, monkeypatch):
    """Plays a game, and gives the cores that the bot and its parent had, each as a mask."""
    monkeypatch.setattr(child, "_QUICK", 1.0)  # A busy machine cannot make the bot a slow one.
    (tmp_path / "looks.py").write_text(BOT)
    seeds = iter(range(100))

    def play(then="", *others, **changes):
        bot = replace(file_bot(tmp_path / "looks.py", then=then), **changes)
        record = pool.play(bot, *others, seed=next(seeds), max_rounds=1)
        assert not any(seat.fault for seat in record.seats)
        assert os.sched_getaffinity(0) == two_cores
        return tuple(map(int, re.findall(r"cores (\d+) (\d+)", pool.log(bot))[-1]))

    with RecordingPool() as pool:
        yield play


def test_a_bot_that_was_quick_in_its_first_game_then_shares_the_referees_core(play, two_cores):
    assert play() == (mask(two_cores), mask(two_cores))
    own, referees = play()
    assert (own, own.bit_count()) == (referees, 1)


def test_a_slow_bot_keeps_its_cores(play, two_cores, monkeypatch):
    monkeypatch.setattr(child, "_QUICK", 0.0)
    assert play() == play() == (mask(two_cores), mask(two_cores))


def test_a_bot_with_cpus_keeps_its_cores(play, two_cores):
    assert [play(limits=Limits(cpus=2))[0] for _ in range(2)] == [mask(two_cores)] * 2


@pytest.mark.parametrize("then", ["thread", "count", "fork"])
def test_a_quick_bot_that_reaches_for_its_cores_gets_them(play, two_cores, then):
    play()
    assert play()[0].bit_count() == 1
    assert play(then)[0] == play()[0] == mask(two_cores)


def test_a_bot_that_chooses_its_core_stays_there(play, two_cores):
    play()
    assert {play("choose")[0], play()[0], play()[0]} == {1 << max(two_cores)}


def test_no_core_is_taken_from_a_bot_in_the_referees_process(play, two_cores):
    play()
    assert play()[0].bit_count() == 1
    assert play("", file_bot("steady.py", isolate=False)) == (mask(two_cores), mask(two_cores))


def test_a_game_keeps_off_claimed_cores_and_roams_if_all_are(play, two_cores):
    play()
    first, second = Cores(1), Cores(1)
    try:
        first.claim()
        assert play()[0] == mask(two_cores - set(first.held))
        second.claim()
        assert play() == (mask(two_cores), mask(two_cores))
    finally:
        first.release()
        second.release()


def test_a_system_without_affinity_plays_on(play, two_cores, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(os, "sched_setaffinity")
        assert play() == play() == (mask(two_cores), mask(two_cores))


@needs_sandbox
def test_a_confined_bot_never_has_more_than_the_shared_core(play):
    assert [play(sandbox=True)[0].bit_count() for _ in range(3)] == [1, 1, 1]


@needs_sandbox
def test_a_confined_bot_on_the_shared_core_is_paused_in_every_turn_of_a_rival(play):
    bot, looks = replace(file_bot("steady.py"), sandbox=True), []
    with RecordingPool() as pool:
        pool.play(bot, seats=2, max_rounds=1)
        spec = game(bot, seats=2, seed=2, max_rounds=1)
        confined, rival = map(pool.seat, spec.bots)
        decide = rival.decide

        def look_and_decide(*question):
            process = confined._child.process.tree.main
            wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
            looks.append((set(process.cpu_affinity()), os.sched_getaffinity(0)))
            return decide(*question)

        rival.decide = look_and_decide
        assert not any(seat.fault for seat in play_game(spec, [confined, rival]).seats)
    assert looks
    assert all(own == referees and len(own) == 1 for own, referees in looks)
