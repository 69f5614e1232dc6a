"""Whether a review finds a blunder that was planted in a game of `planner`, and how long it takes.

It takes about five minutes of one core. `python -m benchmarks.review GAMES FIRST_SEED` sets the
size. The judge's settings were chosen on seeds below 11,000.
"""

import itertools
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import arena
import powergrid
from arena.model.games import Record
from arena.reports.reviews import Mistake, mistakes
from benchmarks.measure import Figure, report
from powergrid import Bid, Build, Buy, Move, Offer, Pass, Phase, State, View
from powergrid_bots import Planner, win_chances

SEATS = 4
OVERBID = 30

# A blunder is given the position at the start of a turn, and what `planner` did there. It gives
# the turn to play in its place, or None if it cannot be made there.
Blunder = Callable[[State, Move], list[Move] | None]


def no_fuel(state: State, planned: Move) -> list[Move] | None:
    """Buy nothing, though the fuel in hand powers at most half of the network."""
    me = state.player()
    is_short = me.city_count > 0 and 2 * me.fuelled_capacity <= me.city_count
    return [Pass()] if isinstance(planned, Buy) and is_short else None


def overbid(state: State, planned: Move) -> list[Move] | None:
    """Bid 30 more than was meant, and so pay at least 20 more than the plant went for."""
    if isinstance(planned, Offer) and len(state.active) > 1:
        move: Move = Offer(planned.plant, planned.bid + OVERBID)
    elif isinstance(planned, Bid):
        move = Bid(planned.amount + OVERBID)
    else:
        return None
    if state.cost(move) > state.player().money:
        return None
    after, price = state.copy(), 0
    after.play(planned)
    while after.auction:
        price = after.auction.bid
        after.play(Planner().act(after.view()))
    return [move] if state.cost(move) >= price + 20 else None


def lost_ending(state: State, planned: Move) -> list[Move] | None:
    """Build the cheapest cities until the game ends, and lose it, where it would have gone on."""
    if state.phase != Phase.BUILDING or _to_the_rounds_end(state.copy()).is_over:
        return None
    seat, after, turn = state.player().seat, state.copy(), list[Move]()
    while after.player(seat).city_count < state.end_cities:
        builds = [move for move in after.legal_moves() if isinstance(move, Build)]
        if not builds:
            return None
        turn.append(min(builds, key=after.cost))
        after.play(turn[-1])
    after.play(Pass())
    return [*turn, Pass()] if _to_the_rounds_end(after).result().places[seat] > 1 else None


BLUNDERS = (no_fuel, overbid, lost_ending)


class Planted(NamedTuple):
    """A game as `planner` plays it, and the same with a blunder at move number `move`."""

    clean: Record
    spoilt: Record
    seat: int
    move: int


class Scripted(Planner):
    """A planner that makes a given turn, from a given view."""

    def __init__(self, view: View, turn: list[Move]) -> None:
        super().__init__()
        self._view, self._turn = view, turn
        self._left: list[Move] = []

    def act(self, view: View) -> Move:
        if view == self._view:
            self._left = self._turn[:]
        if self._left and (view.round, view.phase) == (self._view.round, self._view.phase):
            return self._left.pop(0)
        return super().act(view)


def plant(blunder: Blunder, seed: int) -> Planted | None:
    """Spoil a random turn of the winner's, at which it had an even share or more, so that it loses.

    A loser's game is no control: `planner` has often thrown it away with a real blunder of its own.
    """
    board = powergrid.BOARDS[seed % 2]
    clean = arena.play([Planner] * SEATS, seed=seed, board=board)
    winner = [seat.place for seat in clean.seats].index(1)
    starts, last = [], None
    for number, (state, turn) in enumerate(clean.positions(), 1):
        if turn.seat == winner and (winner, state.phase) != last:
            starts.append((number, state, turn.move))
        last = turn.seat, state.phase
    random.Random(seed).shuffle(starts)
    for number, state, planned in starts:
        if (moves := blunder(state, planned)) and win_chances(state)[winner] >= 1 / SEATS:
            bots = [Planner() for _ in range(SEATS)]
            bots[winner] = Scripted(state.view(), moves)
            spoilt = arena.play(bots, seed=seed, board=board)
            if spoilt.seats[winner].place > 1:
                return Planted(clean, spoilt, winner, number)
    return None


def figures(games: int = 100, first_seed: int = 20_000) -> Iterator[Figure]:
    seeds, seconds = itertools.count(first_seed), []
    found, matched = dict.fromkeys(BLUNDERS, 0), dict.fromkeys(BLUNDERS, 0)

    def timed(record: Record, seat: int) -> tuple[Mistake, ...]:
        start = time.process_time()
        result = mistakes(record, seat)
        seconds.append(time.process_time() - start)
        return result

    for blunder in itertools.islice(itertools.cycle(BLUNDERS), games):
        game = next(planted for seed in seeds if (planted := plant(blunder, seed)))
        spoilt, clean = timed(game.spoilt, game.seat), timed(game.clean, game.seat)
        found[blunder] += any(mistake.move == game.move for mistake in spoilt[:3])
        # A blunder that was missed has no size, so any mistake in the clean game counts against us.
        size = next((mistake.cost for mistake in spoilt if mistake.move == game.move), 0.0)
        matched[blunder] += any(mistake.cost >= size for mistake in clean)
    for blunder in BLUNDERS:
        yield Figure(f"{blunder.__name__}: among the worst three", found[blunder], "games")
        yield Figure(f"{blunder.__name__}: as large without it", matched[blunder], "games")
    yield Figure("among the seat's worst three", 100 * sum(found.values()) / games, "%", 90)
    share = 100 * sum(matched.values()) / games
    yield Figure("a mistake as large without it", share, "%", at_most=9.9)
    yield Figure("one seat, the median", statistics.median(seconds), "s of CPU")
    yield Figure("one seat, the longest", max(seconds), "s of CPU", at_most=3)


def _to_the_rounds_end(state: State) -> State:
    current = state.round
    while not state.is_over and state.round == current:
        state.play(Planner().act(state.view()))
    return state


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
