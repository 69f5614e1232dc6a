"""A sandboxed bot never meets one deal twice in one process, so it cannot know the deck."""

from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from arena.model.bots import Takeover
from arena.referee import Referee, play_game
from arena.seats import pool as pool_module
from arena.seats.seat import TakeoverSeat
from powergrid import Phase
from support.sandbox import needs_sandbox
from support.tables import GREEDY, RecordingPool, file_bot, game

pytestmark = needs_sandbox

TRUSTED = file_bot("remembers.py")
CONFINED = replace(TRUSTED, sandbox=True)


@pytest.fixture
def pool():
    with RecordingPool() as pool:
        yield pool


def play(pool, *bots, seed):
    record = pool.play(*bots, seed=seed, max_rounds=1)
    assert not any(seat.fault for seat in record.seats)


def said(pool):
    """How many deals were new to the bot, how many it knew, and how often it was started."""
    log = pool.log(TRUSTED)  # Two copies share it, so one may print inside the other's line.
    return log.count("new"), log.count("known"), log.count("started")


@pytest.mark.parametrize(("bot", "expected"), [(TRUSTED, (6, 6, 1)), (CONFINED, (12, 0, 2))])
def test_two_processes_take_turns_at_the_deals_of_a_duel(pool, bot, expected):
    for seed in range(6):
        play(pool, bot, GREEDY, seed=seed)
        play(pool, GREEDY, bot, seed=seed)
    assert said(pool) == expected


def test_two_copies_at_a_table_do_not_swap_processes(pool):
    for seed in (1, 1, 2, 2):
        play(pool, CONFINED, CONFINED, seed=seed)
    assert said(pool) == (8, 0, 4)


def test_a_process_that_took_over_some_phases_has_met_the_deal(pool):
    spec, takeover = game(seed=1, max_rounds=1), Takeover(GREEDY, CONFINED, (Phase.AUCTION,))
    shared = TakeoverSeat(takeover, pool.seat(GREEDY), pool.seat(CONFINED))
    play_game(spec, [shared, pool.seat(GREEDY), pool.seat(GREEDY)])
    play(pool, CONFINED, seed=1)
    assert said(pool) == (2, 0, 2)


def test_other_options_do_not_hide_that_it_is_the_same_process(pool):
    for margin in (1, 2):
        play(pool, replace(CONFINED, options={"margin": margin}), seed=1)
    assert said(pool) == (2, 0, 2)


def test_a_game_that_was_not_finished_is_played_again_by_another_process(pool):
    spec = game(CONFINED, seed=1)
    with closing(Referee(spec, list(map(pool.seat, spec.bots)))) as referee:
        referee.start()
        referee.run(10)
    play(pool, CONFINED, seed=1)
    assert said(pool) == (2, 0, 2)


def test_a_process_is_replaced_before_its_deals_are_forgotten(pool, monkeypatch):
    monkeypatch.setattr(pool_module, "_MAX_DEALS", 2)
    for seed in (1, 2, 1, 2):
        play(pool, CONFINED, seed=seed)
    assert said(pool) == (4, 0, 2)


def test_one_deal_played_again_and_again_leaves_few_processes(pool, monkeypatch):
    monkeypatch.setattr(pool_module, "_MAX_TAKING_TURNS", 1)
    before = set(psutil.Process().children())
    for _ in range(4):
        play(pool, CONFINED, seed=1)
    assert said(pool) == (4, 0, 4)
    started = set(psutil.Process().children()) - before
    assert sum("bwrap" in " ".join(process.cmdline()) for process in started) == 2
