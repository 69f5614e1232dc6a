"""Whether two bots that cannot be asked have the same habits, judging by their stored games alone.

A habit is how a bot departs from its base in one sort of situation. Two bots are alike if a
chi-squared test cannot tell their habits apart, though it easily tells each from the base.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from arena.reports.audit.decisions import STARTER, Hand
from arena.reports.audit.evidence import Sign, first_games
from arena.reports.audit.resemblance import Resemblance
from powergrid import Bid, Build, Buy, Move, Offer, View

_MIN_GAMES, _GAMES = 20, 100
_SAME, _DISTINCT = 3.0, 12.0  # in standard deviations of the test

Counts = dict[Hashable, Counter[Hashable]]  # by situation, the games with each departure or None


class _Table(NamedTuple):
    counts: Counts
    decisions: int
    departures: int
    games: list[int]  # with a departure

    def of_base(self) -> Counts:
        """What the base would have counted in the same situations."""
        return {situation: Counter({None: seen.total()}) for situation, seen in self.counts.items()}


class Habits:
    """Compares pairs of bots, and reads each bot's games only once for each base."""

    def __init__(self) -> None:
        self._tables: dict[tuple[Resemblance, str], _Table] = {}

    def are_enough(self, one: Resemblance, other: Resemblance) -> bool:
        return min(len(one.sample.seats), len(other.sample.seats)) >= _MIN_GAMES

    def compare(self, one: Resemblance, other: Resemblance) -> Sign | None:
        own, theirs = self._table(one, one.base), self._table(other, one.base)
        apart = _difference(own.counts, theirs.counts)
        if apart > _SAME:
            return None
        from_base = min(
            _difference(own.counts, theirs.of_base()), _difference(own.of_base(), theirs.counts)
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
            counts: Counts = defaultdict(Counter)
            decisions, departures, games = 0, 0, []
            for hand in bot.sample.hands(_GAMES):
                seen = list(_choices(hand, base))
                # A situation that comes up again in one game is no new evidence.
                for situation, departure in dict(reversed(seen)).items():
                    counts[situation][departure] += 1
                decisions += len(seen)
                if departed := sum(departure is not None for _, departure in seen):
                    departures += departed
                    games.append(hand.game)
            self._tables[bot, base] = _Table(dict(counts), decisions, departures, sorted(games))
        return self._tables[bot, base]


def _choices(hand: Hand, base: str) -> Iterator[tuple[Hashable, Hashable]]:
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


def _difference(one: Counts, other: Counts) -> float:
    """By how many standard deviations Pearson's statistic exceeds what equal bots would give."""
    excess, freedom = 0.0, 0
    for situation in one.keys() & other.keys():
        own, theirs = one[situation], other[situation]
        both = own + theirs
        if len(both) > 1:
            n, m = own.total(), theirs.total()
            squares = sum((own[x] * m - theirs[x] * n) ** 2 / count for x, count in both.items())
            excess += squares / (n * m) * (n + m - 1) / (n + m) - (len(both) - 1)
            freedom += len(both) - 1
    return excess / math.sqrt(2 * freedom) if freedom else 0.0
