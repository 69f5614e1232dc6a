"""Whether two bots that cannot be asked have the same habits, judging by their stored games alone.

A habit is how a bot departs from its base in one sort of situation. Two bots are alike if a
chi-squared test cannot tell their habits apart, though it easily tells each from the base.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from arena.ratings.tally import Floats
from arena.reports.audit.decisions import STARTER, Hand
from arena.reports.audit.evidence import Sign, first_games
from arena.reports.audit.resemblance import Resemblance
from powergrid import Bid, Build, Buy, Move, Offer, View

_MIN_GAMES, _GAMES = 20, 100
_SAME, _DISTINCT = 3.0, 12.0  # in standard deviations of the test

_Cell = tuple[Hashable, Hashable]  # a situation, and a departure or None


class _Table(NamedTuple):
    counts: Floats  # the games with each cell, of those that were known when it was made
    decisions: int
    departures: int
    games: list[int]  # with a departure


class _Cells:
    """A number for each cell that any bot has had, so that a pair is compared in a few sums."""

    def __init__(self) -> None:
        self._numbers: dict[_Cell, int] = {}
        self._usual = np.zeros(0, int)  # for each cell, that of its situation with no departure

    def counts(self, seen: Counter[_Cell]) -> Floats:
        numbers = self._numbers
        for cell in seen:
            numbers.setdefault((cell[0], None), len(numbers))
            numbers.setdefault(cell, len(numbers))
        added = [numbers[cell[0], None] for cell in islice(numbers, len(self._usual), None)]
        self._usual = np.append(self._usual, np.array(added, int))
        counts = np.zeros(len(numbers))
        counts[[numbers[cell] for cell in seen]] = list(seen.values())
        return counts

    def of_base(self, counts: Floats) -> Floats:
        """What the base would have counted in the same situations."""
        return np.bincount(self._usual[: len(counts)], counts, len(self._usual)).astype(float)

    def difference(self, one: Floats, other: Floats) -> float:
        """By how many standard deviations Pearson's statistic exceeds that of equal bots."""
        own, theirs = np.zeros((2, len(self._usual)))
        own[: len(one)], theirs[: len(other)] = one, other
        own_totals, their_totals = self.of_base(own), self.of_base(theirs)
        shared, both = own_totals * their_totals > 0, own + theirs
        cells = np.flatnonzero(shared[self._usual] & (both > 0))
        if not (freedom := len(cells) - int(shared.sum())):
            return 0.0
        n, m = own_totals[self._usual[cells]], their_totals[self._usual[cells]]
        squares = (own[cells] * m - theirs[cells] * n) ** 2 / both[cells]
        statistic = float((squares / (n * m) * (n + m - 1) / (n + m)).sum())
        return (statistic - freedom) / math.sqrt(2 * freedom)


class Habits:
    """Compares pairs of bots, and reads each bot's games only once for each base."""

    def __init__(self) -> None:
        self._tables: dict[tuple[Resemblance, str], _Table] = {}
        self._cells = _Cells()

    def are_enough(self, one: Resemblance, other: Resemblance) -> bool:
        return min(len(one.sample.seats), len(other.sample.seats)) >= _MIN_GAMES

    def compare(self, one: Resemblance, other: Resemblance) -> Sign | None:
        own, theirs = self._table(one, one.base), self._table(other, one.base)
        difference, of_base = self._cells.difference, self._cells.of_base
        apart = difference(own.counts, theirs.counts)
        if apart > _SAME:
            return None
        from_base = min(
            difference(own.counts, of_base(theirs.counts)),
            difference(of_base(own.counts), theirs.counts),
        )
        if from_base < _DISTINCT:
            return None
        decisions = own.decisions + theirs.decisions
        shares = [table.departures / table.decisions for table in (own, theirs)]
        base = "the starter" if one.base == STARTER else one.base
        words = (
            f"In {decisions:,} decisions, they depart from {base} in {shares[0]:.1%} and "
            f"{shares[1]:.1%}, in the same situations and the same ways. Their habits differ from "
            f"each other by {max(0, apart):.1f} standard deviations, and from {base} by "
            f"{from_base:.0f}."
        )
        games = first_games(own.games[:5] + theirs.games[:5])
        return Sign("habits", 1 - _SAME / from_base, words, decisions, games)

    def _table(self, bot: Resemblance, base: str) -> _Table:
        if (bot, base) not in self._tables:
            cells = Counter[_Cell]()
            decisions, departures, games = 0, 0, []
            for hand in bot.sample.hands(_GAMES):
                seen = list(_choices(hand, base))
                # A situation that comes up again in one game is no new evidence.
                cells.update(dict(reversed(seen)).items())
                decisions += len(seen)
                if departed := sum(departure is not None for _, departure in seen):
                    departures += departed
                    games.append(hand.game)
            counts = self._cells.counts(cells)
            self._tables[bot, base] = _Table(counts, decisions, departures, sorted(games))
        return self._tables[bot, base]


def _choices(hand: Hand, base: str) -> Iterator[_Cell]:
    """The sort of situation at each decision, and how the bot departed from the base."""
    columns = hand.views(), hand.kinds, hand.chosen, hand.answers(base)
    for view, kind, move, usual in zip(*columns, strict=True):
        situation = kind.__name__, type(usual).__name__, _situation(view, kind, usual)
        yield situation, None if move == usual else _departure(view, move, usual)


def _situation(view: View, kind: type[Move], usual: Move) -> Hashable:
    me = view.me
    spare = max(-2, min(4, me.capacity - me.city_count))
    if auction := view.auction:
        return spare, auction.plant.powers // 2, min(5, (auction.bid - auction.plant.number) // 3)
    if kind is Build:
        return spare, min(8, me.money // 20)
    if isinstance(usual, Buy):
        return usual.fuel, usual.count, view.step
    return spare, view.round // 3


def _departure(view: View, move: Move, usual: Move) -> Hashable:
    match move:
        case Offer(plant, bid):
            larger = isinstance(usual, Offer) and (plant > usual.plant) - (plant < usual.plant)
            return "offer", larger, min(3, bid - view.min_bid(plant))
        case Bid(amount) if view.auction:
            return "bid", min(4, amount - view.auction.bid)
        case Buy():
            return move
        case Build() if isinstance(usual, Build):
            return "build", max(-1, min(3, (view.cost(move) - view.cost(usual) + 2) // 3))
    return type(move).__name__
