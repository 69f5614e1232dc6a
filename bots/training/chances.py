"""Fit the network of `win_chances` to the winners of games among equal built-in bots.

Run it on a compiled install whenever the prospects network changes, and then install again.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import arena
import powergrid_bots as bots
from powergrid import State, View
from powergrid_bots import chances
from powergrid_bots.searching.network import Layers

from .deals import deal
from .fitting import Examples, fit, winners_gradient
from .learn import save

SHIPPED = Path(__file__).parents[1] / "powergrid_bots" / chances.FILE
UNITS, PASSES = 64, 8
# In these proportions. The count shares no factor with the numbers of boards and of table sizes.
PLAYERS: tuple[Callable[[], arena.Bot], ...] = (
    *[bots.Planner] * 4,
    *[bots.Builder] * 5,
    *[bots.Greedy] * 3,
    *[bots.Closer, bots.Haggler, bots.Valuer, bots.Miser, bots.Random],
)
STARTS, OTHERS = 4, 5  # the positions that are taken from each game


def views_of(state: State, bot: arena.Bot) -> Iterator[View]:
    """Play a game to its end with one bot in every seat. Yields the view before each move."""
    while not state.is_over:
        yield (view := state.view())
        moves = view.legal_moves()
        state.play(moves[0] if len(moves) == 1 else bot.act(view))


def one_for_each_phase(views: list[View], rng: random.Random) -> list[View]:
    """A view from each phase of each round. A plain sample would be mostly of bids."""
    phases = defaultdict(list)
    for view in views:
        phases[view.round, view.phase].append(view)
    return [rng.choice(phase) for phase in phases.values()]


def play_games(numbers: range) -> list[Examples]:
    """One set for each number of seats. In place of leads, it has each seat's share of the win."""
    rows = defaultdict(list)
    for number in numbers:
        state, rng = deal(2 + number % 5, number), random.Random(number)
        bot = PLAYERS[number % len(PLAYERS)]()
        bot.rng = rng
        views = list(views_of(state, bot))
        starts = [view for view in views if chances.starts_a_round(view)]
        others = rng.sample(one_for_each_phase(views, rng), OTHERS)
        won = np.array(state.result().places) == 1
        for view in rng.sample(starts, STARTS) + others:
            table, seats = chances.features(view)
            row = (table, seats, won / won.sum())
            rows[state.seats].append([np.array(part, np.float32) for part in row])
    return [Examples(*map(np.array, zip(*each, strict=True))) for each in rows.values()]


def fit_chances(sets: list[Examples], passes: int = PASSES) -> Layers:
    return fit(sets, UNITS, passes, seed=1, gradient=winners_gradient)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m bots.training.chances", description=__doc__)
    parser.add_argument("--games", type=int, default=34_000, help="(default: %(default)s)")
    parser.add_argument("--out", type=Path, default=SHIPPED, help="(default: the checkout's file)")
    args = parser.parse_args(argv)
    if args.games < 1:
        parser.error("--games must be 1 or more")
    with threadpool_limits(1):
        save({"chances": fit_chances(play_games(range(args.games)))}, args.out)


if __name__ == "__main__":
    main()
