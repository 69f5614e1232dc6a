"""The strength of `search`. It takes about half an hour of one core.

Its clock counts CPU time, and in matches there is no bank to spend. The seeds count from 0,
and the bots were trained on seeds from 2**32.
"""

import functools
import itertools
import json
import math
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import arena
import powergrid
from arena.bot import Clock
from arena.model.bots import Clocks
from arena.ratings.elo import Gap, Ratings
from arena.ratings.tally import Tally
from benchmarks.ladder import OTHER_SEATS, Maker
from benchmarks.measure import Figure
from powergrid import Move, View
from powergrid_bots import Builder, Planner, Search

RANGES = Path(__file__).parents[1] / "bots/training/planner.toml"
TUNED = (
    *("boldness_early", "boldness_late", "patience_early", "patience_late", "fallback", "coming"),
    *("size_5", "size_6", "size_7", "land_late", "thrift_late", "end_level"),
)
CURVE = {2: 200, 5: 160, 20: 96}  # games, by milliseconds a decision


class CpuClock(Clock):
    """A clock that runs only while this thread does, so a busy machine does not weaken the bot."""

    def __init__(self, move: float, bank: float = math.inf) -> None:
        super().__init__(move, bank)
        self._started = time.thread_time()

    def _elapsed(self) -> float:
        return time.thread_time() - (self._started or 0.0)


class Timed(Search):
    def __init__(self, milliseconds: float, bank: float = math.inf) -> None:
        super().__init__()
        self.seconds, self.bank = milliseconds / 1000, bank

    def act(self, view: View) -> Move:
        self.clock = CpuClock(self.seconds, self.bank)
        move = super().act(view)
        self.bank = self.clock.bank
        return move


def figures() -> Iterator[Figure]:
    yield from against_planner()
    yield from against_a_tuned_planner()
    yield from time_curve()
    yield from on_the_default_clock()


def against_planner() -> Iterator[Figure]:
    def lead(milliseconds: int, filler: Maker, seats: int, games: int) -> Gap:
        search = functools.partial(Timed, milliseconds)
        return gap([search, Planner, filler], [0, 1] + [2] * (seats - 2), games)

    yield figure("over planner at 20 ms, 4 seats", lead(20, Planner, 4, 600), at_least=350)
    for seats in OTHER_SEATS:
        found = lead(10, Planner, seats, 120)
        yield figure(f"over planner at 10 ms, {seats} seats", found, at_least=150)
    yield figure("over planner at 10 ms, among builders", lead(10, Builder, 4, 120), at_least=150)


def against_a_tuned_planner() -> Iterator[Figure]:
    """Tuning needs thousands of games, so it meets only the policy. The match has playouts."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-P", "-m", "arena", "tune", "planner", "--seed=1"]
        ranges = tomllib.loads(RANGES.read_text("utf-8"))["bots"][0]["tune"]
        command += [f"--option={name}={ranges[name][0]}..{ranges[name][1]}" for name in TUNED]
        command += ["--against=search:playouts=1", "--games=2400", "--workers=1", "--json"]
        command += [f"--results={Path(folder, 'tuning.db')}"]
        weights = json.loads(subprocess.check_output(command))["options"]
    tuned, search = functools.partial(Planner, **weights), functools.partial(Search, playouts=20)
    found = gap([tuned, Planner, search], [0, 1, 2, 2], 600)
    yield figure("a planner tuned against it gains", found, at_most=50)


def time_curve() -> Iterator[Figure]:
    for milliseconds, games in CURVE.items():
        found = gap([functools.partial(Timed, milliseconds), Planner], [0, 1, 1, 1], games)
        yield figure(f"over three planners at {milliseconds} ms", found, at_least=150)


def on_the_default_clock() -> Iterator[Figure]:
    """One game. It must spend some of its bank, and never all."""
    clocks = Clocks()
    bot = Timed(1000 * clocks.move, clocks.bank)
    play([lambda: bot, Planner], [0, 1, 1, 1], 0)
    yield Figure("its bank after a game on the default clock", bot.bank, "s", 1, clocks.bank - 1)


def play(bots: list[Maker], lineup: list[int], number: int) -> tuple[list[int], list[int]]:
    """By seat: the bot and its place. The games take every order of the lineup on both boards."""
    orders = sorted(set(itertools.permutations(lineup)))
    order, board = orders[number // 2 % len(orders)], powergrid.BOARDS[number % 2]
    record = arena.play([bots[bot] for bot in order], seed=number, board=board)
    if any(seat.fault for seat in record.seats):
        raise AssertionError(f"a bot faulted with seed {number}: {record.seats}")
    return list(order), [seat.place for seat in record.seats]


def gap(bots: list[Maker], lineup: list[int], games: int) -> Gap:
    return rated([play(bots, lineup, number) for number in range(games)])


def rated(games: list[tuple[list[int], list[int]]]) -> Gap:
    """Bot 0's lead over bot 1, as a league would rate it."""
    tally, table = Tally(), np.array(games)
    tally.add(np.arange(len(games)), table[:, 0], table[:, 1])
    found = Ratings(tally).gap(0, 1)
    assert found is not None
    return found


def figure(
    name: str, found: Gap, at_least: float | None = None, at_most: float | None = None
) -> Figure:
    return Figure(name, found.elo, f"± {found.margin:.0f} Elo", at_least, at_most)
