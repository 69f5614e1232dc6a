"""The search of `arena tune`: simultaneous perturbation (SPSA). docs/tuning.md explains it.

A trial nudges every number up or down at random, and compares that bot with its opposite on one
deal. The numbers then move towards the side that did better. Choices are raced alongside, by
Thompson sampling. Nudges and steps depend on the trials so far and not on how many are planned, so
a longer tuning begins with the very games of a shorter one.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from arena.model.ranges import Range
from arena.ratings.tally import Floats, Ints

Options = dict[str, Any]

# Positions, nudges and steps are in shares of an option's range. The constants were chosen on the
# landscapes of benchmarks/tuning.py, with other seeds than it reports.
_FIRST_NUDGE = 0.25
_NUDGE_DECAY = 0.3
_STEP = 2.5
_STEP_DECAY = 0.6
# How far a batch may take the position from where it was drawn: at first, and later in nudges.
_FIRST_REACH, _REACH = 0.3, 0.4
_WARM_UP = 250  # trials before any of these has decayed much
_OVERSHOOT = 0.5  # of a nudge: how far past a bound a position may go, so that it can rest there
_AT_BOUND = 0.02
_TRIAL_DIGITS, _ANSWER_DIGITS = 4, 2  # after the first digit of a range's width


class Batch(NamedTuple):
    """Trials that are drawn together, and learnt from together."""

    sides: list[tuple[Options, Options]]
    origin: Floats  # the position that they were drawn around
    directions: Floats  # by trial and number: 1 where the first side has the higher value, or -1
    picks: list[Ints]  # for each option with choices: by trial and side, which one


class Spsa:
    """Searches `ranges`, whose starts are known. The answer is meant for after `trials`."""

    def __init__(self, ranges: Mapping[str, Range], trials: int, seed: int) -> None:
        self.learnt = 0  # trials
        self._ranges, self._trials = ranges, trials
        self._numbers = {name: each for name, each in sorted(ranges.items()) if not each.choices}
        self._races = {name: _Race(each) for name, each in sorted(ranges.items()) if each.choices}
        self._bits = np.random.PCG64(seed)  # NumPy promises that its raw stream never changes
        self._position = np.array([share(each, each.start) for each in self._numbers.values()])
        self._sum, self._summed = np.zeros(len(self._numbers)), 0
        self._squares = 0.0  # of the scores

    def draw(self, count: int) -> Batch:
        """The next trials. Several batches may be out at once."""
        directions = np.where(self._uniform(count, len(self._numbers)) < 0.5, 1.0, -1.0)
        shares = self._position + self._nudge * np.stack([directions, -directions], axis=1)
        rounding = self._uniform(count, 1, len(self._numbers))  # one for both sides
        columns = {
            name: _values(each, shares[..., n], rounding[..., n], _TRIAL_DIGITS).tolist()
            for n, (name, each) in enumerate(self._numbers.items())
        }
        picks = []
        for name, race in self._races.items():
            picks.append(race.pick(self._uniform(count, 2, len(race.choices))))
            columns[name] = [[race.choices[n] for n in pair] for pair in picks[-1]]
        sides = [
            (
                {name: column[trial][0] for name, column in columns.items()},
                {name: column[trial][1] for name, column in columns.items()},
            )
            for trial in range(count)
        ]
        return Batch(sides, self._position, directions, picks)

    def learn(self, batch: Batch, scores: Sequence[float]) -> None:
        """A score, from -1 to 1, is how much better a trial's first side did than its second."""
        scores = scores[: self._trials - self.learnt]
        self.learnt += len(scores)
        self._squares += sum(score * score for score in scores)
        # In units of their own spread, scores suit one step size whatever the bot and the seats.
        leads = np.array(scores) / math.sqrt((self._squares + 2) / (self.learnt + 4))
        step = _STEP / math.sqrt(_WARM_UP * len(self._ranges)) * self._decay(_STEP_DECAY)
        pull = (leads[:, None] * batch.directions[: len(leads)]).sum(axis=0)
        moved = self._position + step * _FIRST_NUDGE * pull
        # Results come late, and a strong pull would carry it far past where they were measured.
        reach = max(_FIRST_REACH * self._decay(1), _REACH * self._nudge)
        slack = _OVERSHOOT * self._nudge
        moved = moved.clip(batch.origin - reach, batch.origin + reach)
        self._position = moved.clip(-slack, 1 + slack)
        for race, picks in zip(self._races.values(), batch.picks, strict=True):
            race.learn(picks, leads)
        if 2 * self.learnt > self._trials:
            self._sum += self._position
            self._summed += 1

    def answer(self) -> Options:
        """The best guess so far. In the end it is the mean of the second half of the search."""
        if not self.learnt:
            return {name: each.start for name, each in self._ranges.items()}
        position = self._sum / self._summed if self._summed else self._position
        position = np.where(np.abs(position - 0.5) > 0.5 - _AT_BOUND, position > 0.5, position)
        found = {name: race.leader for name, race in self._races.items()}
        for (name, each), place in zip(self._numbers.items(), position, strict=True):
            found[name] = _values(each, place, 0.5, _ANSWER_DIGITS).item()
        return {name: found[name] for name in self._ranges}

    @property
    def _nudge(self) -> float:
        return _FIRST_NUDGE * self._decay(_NUDGE_DECAY)

    def _decay(self, power: float) -> float:
        return math.pow(1 + self.learnt / _WARM_UP, -power)

    def _uniform(self, *shape: int) -> Floats:
        """Random numbers between 0 and 1, and never either."""
        numbers: Floats = ((self._bits.random_raw(shape) >> 12) + 0.5) / 2**52
        return numbers


class _Race:
    """How good each choice of one option looks, and on how many trials."""

    def __init__(self, option: Range) -> None:
        self.choices = option.choices
        # The starting choice leads by a hair, so that it wins a tie.
        self._worth = np.array([1e-9 if each == option.start else 0.0 for each in self.choices])
        self._trials = np.full(len(self.choices), 4.0)

    @property
    def leader(self) -> Any:
        return self.choices[self._worth.argmax()]

    def pick(self, uniform: Floats) -> Ints:
        """Each choice is picked about as often as it is likely to be the best."""
        doubt = np.log(uniform / (1 - uniform)) / np.sqrt(self._trials)
        picks: Ints = (self._worth + doubt).argmax(axis=-1)
        return picks

    def learn(self, picks: Ints, leads: Floats) -> None:
        for (one, other), lead in zip(picks.tolist(), leads.tolist(), strict=False):
            if one != other:
                surprise = (lead - self._worth[one] + self._worth[other]) / 2
                for choice, change in ((one, surprise), (other, -surprise)):
                    self._trials[choice] += 1
                    self._worth[choice] += change / self._trials[choice]


def share(option: Range, value: float) -> float:
    """How far along its range a number lies, from 0 to 1."""
    value = min(max(value, option.low), option.high)
    if option.log:
        return math.log(value / option.low) / math.log(option.high / option.low)
    return (value - option.low) / (option.high - option.low)


def middle(option: Range) -> Any:
    """Where an option starts if nothing else is known."""
    if option.choices:
        return option.choices[0]
    return _values(option, np.array(0.5), 0.5, _ANSWER_DIGITS).item()


def ends(ranges: Mapping[str, Range]) -> list[Options]:
    """A few sets of options which, between them, have both ends of each range and every choice."""
    values = {
        name: each.choices or _values(each, np.array([0.0, 1.0]), 0.5, _TRIAL_DIGITS).tolist()
        for name, each in ranges.items()
    }
    sets = range(max(map(len, values.values())))
    return [{name: each[n % len(each)] for name, each in values.items()} for n in sets]


def _values(option: Range, shares: Floats, rounding: Floats | float, digits: int) -> Floats | Ints:
    """The numbers at these shares of a range. A whole one is rounded down after `rounding`."""
    low, high = option.low, option.high
    values = low * (high / low) ** shares if option.log else low + (high - low) * shares
    if option.whole:
        whole: Ints = np.floor(values + rounding).clip(low, high).astype(np.int64)
        return whole
    decimals = min(
        digits - math.floor(math.log10(min(low, high - low) if option.log else high - low)), 300
    )
    rounded = np.where(shares >= 1, high, np.where(shares <= 0, low, values.round(decimals)))
    numbers: Floats = rounded.clip(low, high) + 0.0  # adding 0 turns -0.0 into 0.0
    return numbers
