"""The engine on one core: four players, both boards, set-up included."""

import random
import time
from collections.abc import Callable, Iterator
from itertools import count

import powergrid
from benchmarks.measure import Figure, per_loop
from powergrid import BOARDS, State

_seeds = count()


def figures() -> Iterator[Figure]:
    playouts()  # fills the tables that games share
    yield Figure("playout", per_loop(playouts), "rounds per loop", at_least=33_000)
    yield Figure("Python loop", per_loop(python_loop), "moves per loop", at_least=400_000)
    state = mid_game()
    view = state.view(0)
    yield Figure("copy", per_loop(lambda: copies(state)), "per loop", at_least=400_000)
    yield Figure("view", in_copies(state, state.view, 0), "copies' time", at_most=2)
    yield Figure("sample", in_copies(state, view.sample, 12345), "copies' time", at_most=5)


def playouts() -> int:
    rounds = 0
    for _ in range(3000):
        seed = next(_seeds)
        state = powergrid.new_game(4, BOARDS[seed % 2], seed)
        powergrid.playout(state, seed)
        rounds += state.round
    return rounds


def python_loop() -> int:
    choice = random.Random(1).choice
    moves = 0
    for _ in range(1000):
        seed = next(_seeds)
        state = powergrid.new_game(4, BOARDS[seed % 2], seed)
        while not state.is_over:
            state.play(choice(state.legal_moves()))
            moves += 1
    return moves


def mid_game() -> State:
    """Round 5, when networks have grown and half of the deck is still to come."""
    state, rng = powergrid.new_game(4, seed=1), random.Random(1)
    while state.round < 5:
        state.play(rng.choice(state.legal_moves()))
    return state


def copies(state: State, times: int = 1_000_000) -> int:
    for _ in range(times):
        state.copy()
    return times


def in_copies(state: State, call: Callable[[int], object], argument: int) -> float:
    """Short bursts of the two take turns, so that both meet the same noise."""
    copying = calling = 0.0
    for _ in range(50):
        start = time.process_time()
        copies(state, 10_000)
        middle = time.process_time()
        for _ in range(10_000):
            call(argument)
        copying += middle - start
        calling += time.process_time() - middle
    return calling / copying
