"""From places to standings, whether they come from a results file or from a CSV."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from arena.ratings.elo import Ratings
from arena.ratings.history import History
from arena.ratings.shares import Share, shares_above
from arena.ratings.tally import Flags, Floats, Ints, Tally
from arena.reports.values import Matchup, Moment, Row, Split, Standings
from arena.results.values import Entrant

_MIN_MARGIN = 0.01  # Elo is given to two decimals
_BOUNDS: dict[int, Literal["lower", "upper"] | None] = {1: "lower", -1: "upper", 0: None}


class Sums:
    """Running totals of a few figures, by bot and by some label such as the board."""

    def __init__(self) -> None:
        self.by_bot: dict[int, dict[int, Floats]] = defaultdict(dict)

    def add(self, bots: Ints, labels: Ints | int, *figures: Ints | Floats | Flags) -> None:
        width = int(np.max(labels)) + 1
        keys = (bots.astype(np.intp) * width + labels).ravel()
        totals = np.stack([np.bincount(keys, figure.ravel()) for figure in figures], axis=1)
        for key in np.flatnonzero(np.bincount(keys)).tolist():
            bot, label = divmod(key, width)
            self.by_bot[bot][label] = self.by_bot[bot].get(label, 0) + totals[key]


class Placings(Sums):
    """Games, wins and places, by bot and label."""

    def count(self, bots: Ints, labels: Ints | int, places: Ints | Floats, faulted: Flags) -> None:
        # Seats that tie for first share the win, and copies count once towards `games`.
        # Arrays are turned to be by seat and game, since NumPy is slow along a short last axis.
        bots, places, faulted = bots.T.copy(), places.T.copy(), faulted.T.copy()
        labels = np.transpose(labels).copy()
        first = (places == places.min(axis=0)) & ~faulted
        wins = first / np.maximum(first.sum(axis=0), 1)
        keys = bots.astype(np.intp) * (int(labels.max()) + 1) + labels
        once = np.ones(bots.shape, bool)
        for seat in range(1, len(bots)):
            once[seat:] &= keys[seat:] != keys[seat - 1]
        self.add(bots, labels, once, wins, places, np.ones(bots.shape), faulted)

    def splits(self, bot: int) -> Iterator[tuple[int, Split]]:
        for label, totals in sorted(self.by_bot[bot].items()):
            # Thirds add up differently in another order, which must not show in the last digit.
            games, wins, places, seats, _ = (round(total, 5) for total in totals.tolist())
            yield label, Split(int(games), round(wins / games, 4), round(places / seats, 4))

    def had_copies(self, bot: int) -> bool:
        """Whether it has held more seats than it has played games."""
        return any(seats > games for games, _, _, seats, _ in self.by_bot[bot].values())

    def faults(self, bot: int) -> int:
        return int(sum(totals[-1] for totals in self.by_bot[bot].values()))


class Rater:
    """What turns the places of a growing set of games into standings, in any order of games."""

    def __init__(self) -> None:
        self._tally = Tally()
        self._placings = Placings()
        self._history = History(self._tally, None)
        self._ratings = Ratings(self._tally)
        self._rated: tuple[int, int | None] = (0, None)  # the games and the anchor of `_ratings`
        self._ranked: list[Entrant] = []
        self._close: list[tuple[Entrant, Entrant]] = []  # neighbours that cannot be told apart

    def add(self, deals: Ints, bots: Ints, places: Ints | Floats, faulted: Flags) -> None:
        """Count games of one size. All but `deals` are by game and seat; `bots` holds ids."""
        self._tally.add(deals, bots, places, faulted)
        self._placings.count(bots, 0, places, faulted)

    def standings(
        self,
        entrants: Sequence[Entrant],
        anchor: str | None = None,
        detail: Callable[[int, Row], Row] = lambda id, row: row,
    ) -> Standings:
        """Rate the games so far. `detail` may add to the row of the bot with a given id."""
        anchor_id = next((bot.id for bot in entrants if bot.current and bot.name == anchor), None)
        if self._rated != (self._tally.games, anchor_id):
            self._ratings = Ratings(self._tally, anchor_id)
            self._rated = (self._tally.games, anchor_id)
        groups = self._number_groups(entrants)
        rows = {bot.id: detail(bot.id, self._row(bot, groups)) for bot in entrants}
        ranked = sorted(entrants, key=lambda bot: _rank(rows[bot.id]))
        self._ranked = [bot for bot in ranked if bot.current]
        self._close = []
        for bot, below in itertools.pairwise(self._ranked):
            if (gap := self._ratings.gap(bot.id, below.id)) and not gap.certain:
                rows[bot.id] = replace(rows[bot.id], close_to_next=True)
                self._close.append((bot, below))
        return Standings(
            games=self._tally.games,
            bots=tuple(rows[bot.id] for bot in self._ranked),
            copies=any(self._placings.had_copies(bot.id) for bot in self._ranked),
            anchor=anchor if anchor_id in groups else None,
            retired=tuple(rows[bot.id] for bot in ranked if not bot.current and rows[bot.id].games),
        )

    def matchups(self, name: str | None = None) -> list[Matchup]:
        """Each bot of the last standings, or the named one, against each other bot."""
        return [
            self._matchup(bot, other)
            for bot in self._ranked
            if name in (None, bot.name)
            for other in self._ranked
            if other is not bot
        ]

    def close_matchups(self, name: str | None) -> list[Matchup]:
        return [self._matchup(a, b) for a, b in self._close if name in (None, a.name, b.name)]

    def shares_above(self, name: str) -> dict[str, Share]:
        """How often each bot of the last standings has finished above this one."""
        rival = next((bot.id for bot in self._ranked if bot.name == name), None)
        shares = {} if rival is None else shares_above(self._tally, rival)
        return {bot.name: shares[bot.id] for bot in self._ranked if bot.id in shares}

    def history(self) -> list[Moment]:
        """The ratings at up to 40 evenly spaced game counts, ending with the last standings."""
        games, anchor = self._rated
        if self._history.anchor != anchor:
            self._history = History(self._tally, anchor)
        rated = np.flatnonzero(self._ratings.field.rated).tolist()
        fits = self._history.fits() | {games: {id: float(self._ratings.elo[id]) for id in rated}}
        return [
            Moment(
                count, {bot.name: round(elo[bot.id], 2) for bot in self._ranked if bot.id in elo}
            )
            for count, elo in fits.items()
            if elo
        ]

    def _number_groups(self, entrants: Sequence[Entrant]) -> dict[int, int]:
        """The group of each rated bot, the largest being 1."""
        field = self._ratings.field
        members = defaultdict(list)
        for bot in sorted(entrants, key=lambda bot: (bot.name, bot.version)):
            if bot.id < len(field.rated) and field.rated[bot.id]:
                members[field.groups[bot.id]].append(bot.id)
        groups = sorted(members.values(), key=len, reverse=True)
        return {id: number for number, group in enumerate(groups, 1) for id in group}

    def _row(self, bot: Entrant, groups: dict[int, int]) -> Row:
        row = Row(bot.name, version=bot.version, owner=bot.owner, online=bot.online)
        for _, split in self._placings.splits(bot.id):
            row = replace(row, **vars(split), faults=self._placings.faults(bot.id))
        if bot.id not in groups:
            return row
        ratings, field = self._ratings, self._ratings.field
        elo, low, high = _interval(float(ratings.elo[bot.id]), float(ratings.margin[bot.id]))
        return replace(
            row,
            elo=elo,
            low=low,
            high=high,
            provisional=bool(ratings.provisional[bot.id]),
            bound=_BOUNDS[field.open_side[bot.id]],
            group=groups[bot.id],
        )

    def _matchup(self, bot: Entrant, other: Entrant) -> Matchup:
        gap = self._ratings.gap(bot.id, other.id)
        if gap is None:
            return Matchup(bot.name, other.name, 0)
        won = float(self._ratings.points[bot.id, other.id])
        meetings = round(won + float(self._ratings.points[other.id, bot.id]))
        score = round(won / meetings, 4) if meetings else None
        interval = _interval(gap.elo, gap.margin)
        return Matchup(bot.name, other.name, meetings, score, *interval, round(gap.stronger, 4))


def _interval(elo: float, margin: float) -> tuple[float, float, float]:
    elo, margin = round(elo, 2) + 0.0, max(round(margin, 2), _MIN_MARGIN)  # never -0.0
    return elo, round(elo - margin, 2), round(elo + margin, 2)


def _rank(row: Row) -> tuple[bool, int, float, str, str]:
    return row.elo is None, row.group or 0, -(row.elo or 0), row.name, row.version
