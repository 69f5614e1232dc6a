"""Whether a bot does better against the other seats when one particular bot is at its table.

The helper's own seat is left out, since anyone beats a bot that gives its game away. Each result
is taken less what the two bots' strengths predict, so easy tables count for nothing. Games that
share a deal count as one observation.

Help often costs the helper its own game. So a smaller gain stands out too, if the helper does
worse against the other seats at the same tables.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arena.ratings.tally import Flags, Floats, Ints
from arena.reports.audit.evidence import MAX_GAMES, Form, Helped
from arena.results.rows import Entrant

FALSE_ALARMS = 0.02  # the share of honest leagues in which luck may flag any pair
_MIN_DEALS = 8  # together, and apart
_MIN_GAIN = 0.05  # Styles do affect one another a little, and enough games would show even that.
_MIN_SCORE = 2.0  # The gain must show by itself, however much the helper loses.
_FITTING_STEPS = 50


class Tables(NamedTuple):
    """A league's games, a row each. The last three have a column for each seat."""

    ids: Ints
    deals: Ints
    versions: Ints
    places: Ints
    faulted: Flags


class _Change(NamedTuple):
    """How a bot's results against the other seats change when one bot is at its table."""

    size: float
    score: float  # in standard errors
    freedom: int


class _Test(NamedTuple):
    """A bot's change when its helper is there, and the helper's when the bot is."""

    gain: _Change
    helpers: _Change | None

    @property
    def chance(self) -> float:
        """For this pair alone. It is doubled, since there are two ways to stand out."""
        from scipy.special import stdtr  # `arena admin status` imports this package without it.

        score, freedom = self.gain.score, self.gain.freedom
        if self.helpers:
            # Both are measured against the same rivals, so their difference varies less than this.
            score = max(score, (score - self.helpers.score) / math.sqrt(2))
            freedom = min(freedom, self.helpers.freedom)
        return 2 * float(stdtr(freedom, -score))

    @property
    def explains(self) -> float:
        """How much of the league's oddness this pair accounts for."""
        return math.hypot(self.gain.score, self.helpers.score if self.helpers else 0)

    def stands_out(self, pairs: int) -> bool:
        shows = self.gain.size >= _MIN_GAIN and self.gain.score >= _MIN_SCORE
        return shows and self.chance * pairs < FALSE_ALARMS


class _Seats:
    """One version's results: a row for each seat that it held, and a column for each rival."""

    def __init__(self, tables: Tables, version: int, bots: Ints, strengths: Floats) -> None:
        self.rows, seats = np.nonzero(tables.versions == version)
        rivals, places = tables.versions[self.rows], tables.places[self.rows]
        own = tables.places[self.rows, seats][:, None]
        self.ids = tables.ids[self.rows]
        self.deals = np.unique(tables.deals[self.rows], return_inverse=True)[1]
        self.rivals = bots[rivals]
        # A fault's last place says nothing about play.
        fair = ~tables.faulted[self.rows] & ~tables.faulted[self.rows, seats][:, None]
        self.compared = fair & (self.rivals != bots[version])
        self.won = own[:, 0] == 1
        self.ahead = (own < places) + 0.5 * (own == places)
        self.surprise = self.ahead - strengths[version] / (strengths[version] + strengths[rivals])

    def often_met(self) -> list[int]:
        """The bots that it may have met on enough deals to tell."""
        return list(np.flatnonzero(np.bincount(self.rivals.ravel()) >= _MIN_DEALS).tolist())

    def split(self, helper: int, usable: Flags) -> tuple[Flags, Flags]:
        """The results against the other seats: with the helper at the table, and without."""
        others = self.compared & (self.rivals != helper) & usable[self.rows, None]
        together = (self.rivals == helper).any(axis=1, keepdims=True)
        return others & together, others & ~together

    def change(self, helper: int, usable: Flags) -> _Change | None:
        """None if they have met too seldom, or too often, to tell."""
        means, errors, deals, counts = [], [], [], []
        for chosen in self.split(helper, usable):
            sizes = np.bincount(self.deals, chosen.sum(axis=1))
            if (met := np.count_nonzero(sizes)) < _MIN_DEALS:
                return None
            sums = np.bincount(self.deals, (self.surprise * chosen).sum(axis=1))
            means.append(mean := sums.sum() / sizes.sum())
            errors.append((sums - mean * sizes) / sizes.sum() * np.sqrt(met / (met - 1)))
            deals.append(met)
            counts.append(sizes.sum())
        # A lucky run also looks steady, so its spread is taken to be at least that of the rest.
        spread_apart = (errors[1] ** 2).sum()
        at_least = spread_apart * (1 + deals[1] / deals[0])
        variance = max(((errors[0] - errors[1]) ** 2).sum(), at_least, 0.25 / min(counts) ** 2)
        gain = float(means[0] - means[1])
        return _Change(gain, gain / math.sqrt(variance), int(min(deals)) - 1)

    def form(self, chosen: Flags) -> Form:
        rows = chosen.any(axis=1)
        ahead, wins = float(self.ahead[chosen].mean()), float(self.won[rows].mean())
        return Form(len(np.unique(self.ids[rows])), ahead, wins)

    def best_games(self, chosen: Flags) -> tuple[int, ...]:
        surprise = (self.surprise * chosen).sum(axis=1)
        best = np.argsort(-surprise, kind="stable")[:MAX_GAMES]
        return tuple(np.unique(self.ids[best[surprise[best] > 0]]).tolist())


def helped(
    tables: Tables, entrants: Sequence[Entrant], teams: Collection[Entrant]
) -> tuple[list[Helped], int]:
    """The pairs that stand out, the worst first, and how many were tested.

    `teams` are the versions that may help or be helped. A helper's versions count as one bot,
    since its games still count after it has been replaced or withdrawn.
    """
    newest = {bot.name: bot for bot in sorted(entrants, key=lambda bot: bot.in_table)}
    bots = np.array([0, *(newest[bot.name].id for bot in entrants)])
    strengths = _strengths(tables, len(bots))
    seats = {bot.id: _Seats(tables, bot.id, bots, strengths) for bot in teams if bot.in_table}
    helpers = {newest[bot.name].id for bot in teams}
    pairs = [
        (bot, helper)
        for bot, own in seats.items()
        for helper in sorted(helpers.intersection(own.often_met()))
        if helper != bot
    ]

    usable = np.ones(len(tables.ids), bool)

    def tested(pairs: Iterable[tuple[int, int]]) -> Iterator[tuple[tuple[int, int], _Test]]:
        for bot, helper in pairs:
            if gain := seats[bot].change(helper, usable):
                theirs = seats[helper].change(bot, usable) if helper in seats else None
                yield (bot, helper), _Test(gain, theirs)

    tests = dict(tested(pairs))
    count, found = len(tests), []
    while tests := {pair: test for pair, test in tests.items() if test.stands_out(count)}:
        bot, helper = max(tests, key=lambda pair: tests[pair].explains)
        own, test = seats[bot], tests.pop((bot, helper))
        together, apart = own.split(helper, usable)
        forms, games = (own.form(together), own.form(apart)), own.best_games(together)
        pair, theirs = (entrants[bot - 1], entrants[helper - 1]), test.helpers
        found.append(Helped(*pair, *forms, theirs and theirs.size, test.chance * count, games))
        # These two distort the results of whoever sits with them, so the rest are tested without.
        usable[own.rows[together.any(axis=1)]] = False
        tests = dict(tested(tests))
    return found, count


def _strengths(tables: Tables, size: int) -> Floats:
    """Bradley-Terry strengths by version. A drawn game against strength 1 keeps each finite.

    The ratings will not do, since they count faults and give no number to an unbeaten bot.
    """
    left, right = np.nonzero(~np.eye(tables.versions.shape[1], dtype=bool))
    fair = ~(tables.faulted[:, left] | tables.faulted[:, right])
    own, rival = tables.versions[:, left][fair], tables.versions[:, right][fair]
    lead = np.sign(tables.places[:, right][fair] - tables.places[:, left][fair])
    wins = np.bincount(own, (lead + 1) / 2, size) + 0.5
    pairs, meetings = np.unique(own * size + rival, return_counts=True)
    own, rival = np.divmod(pairs, size)
    strengths: Floats = np.ones(size)
    for _ in range(_FITTING_STEPS):
        weights = np.bincount(own, meetings / (strengths[own] + strengths[rival]), size)
        strengths = wins / (weights + 1 / (strengths + 1))
    return strengths
