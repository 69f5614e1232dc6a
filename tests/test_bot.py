import math
import subprocess
import sys
import time

import arena
import powergrid
from arena.model.bots import Clocks
from arena.referee import play_game
from arena.seats.inprocess import InProcessSeat
from support.tables import RecordingPool, faulty, game


class Dicey(arena.Bot):
    def act(self, view):
        return self.rng.choice(view.legal_moves())


def test_a_bot_works_outside_a_game():
    bot, state = Dicey(), powergrid.new_game(seed=1)
    assert bot.act(state.view(state.to_move)) in state.legal_moves()
    assert bot.rng is bot.rng
    assert (bot.clock.move, bot.clock.bank) == (math.inf, math.inf)


def test_a_bot_inside_a_bot_shares_its_generator_and_clock():
    shared = []

    class Outer(arena.Bot):
        def act(self, view):
            inner = Dicey()
            shared.append(inner.rng is self.rng and inner.clock is self.clock)
            return inner.act(view)

    arena.play([Outer, Outer], seed=1, max_rounds=1)
    assert set(shared) == {True}


def test_the_clock_runs_down_and_the_bank_is_kept():
    seen = []

    class Slow(Dicey):
        def __init__(self):
            seen.append((self.clock.move, self.clock.bank))

        def act(self, view):
            if len(seen) == 1:
                time.sleep(0.15)
            seen.append((self.clock.move, self.clock.bank))
            return super().act(view)

    spec = game(seats=2, max_rounds=1, clocks=Clocks(0.05, 60))
    play_game(spec, [InProcessSeat(Slow), InProcessSeat(Dicey)])
    assert seen[0] == (0.05, 60)
    assert seen[1][0] == 0
    assert seen[2][1] <= seen[1][1] <= 59.9


def test_load_runs_once_and_every_game_gets_what_it_set():
    loads = []

    class Heavy(Dicey):
        def __init__(self):
            self.own = []

        def load(self):
            loads.append(self.rng.random())
            self.weights = "heavy"

        def game_over(self, result):
            self.own.append(self.weights)
            loads.append(self.own)

    first, second = (arena.play([Heavy, Dicey], seed=1, max_rounds=2) for _ in range(2))
    assert loads[1:] == [["heavy"], ["heavy"]]
    assert [turn.move for turn in first.moves] == [turn.move for turn in second.moves]


def test_load_may_be_a_classmethod():
    class Classy(Dicey):
        loads = 0

        @classmethod
        def load(cls):
            cls.loads += 1

        def __init__(self):
            assert self.loads

    record = arena.play([Classy, Classy], seed=1, max_rounds=1)
    assert (Classy.loads, record.seats[0].fault) == (1, None)


def test_a_misspelt_option_is_a_start_up_fault():
    with RecordingPool() as pool:
        fault = pool.preflight(faulty("Sensible", isolate=False, ruond=1))
    assert fault.kind == "startup"
    assert "no option 'ruond'. Did you mean 'round'" in fault.message


def test_built_in_bots_play_without_anything_heavy():
    code = (
        "import sys, arena; from arena.seats.pool import Pool; arena.play(['random'] * 2, 1);"
        "print(*{'grpc', 'numpy', 'psutil', 'pydantic', 'ray', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
