"""The schedule of `arena tune`, and its search. docs/improving.md explains the method."""

import hashlib
import itertools
import json
import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arena.model.bots import BotSpec, GameSpec, Range
from arena.model.leagues import League
from arena.programs.resolve import with_options
from arena.ratings.sequential import NO_VERDICT, Estimate
from arena.ratings.tally import Floats, Ints
from arena.results.rows import Played
from arena.schedules.dealer import Dealer
from arena.schedules.duel import Duel, duel_league
from arena.schedules.schedule import Schedule, Stored

Options = dict[str, Any]

BATCH = 10  # trials
_MIN_AHEAD, _MAX_AHEAD = 4, 100  # batches
_MIN_MATCH, _MAX_MATCH = 100, 5000  # games
_OPPONENT = 2  # in a seating, after the two sides of a trial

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
    """A search by simultaneous perturbation, of `ranges` whose starts are known.

    A trial nudges every number up or down at random, and compares that bot with its opposite on
    one deal. The numbers then move towards the side that did better. Choices are raced alongside,
    by Thompson sampling. The answer is meant for after `trials`, but nudges and steps depend only
    on the trials so far. So a longer tuning begins with the very games of a shorter one.
    """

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
    width = min(low, high - low) if option.log else high - low
    decimals = min(digits - math.floor(math.log10(width)), 300)
    rounded = np.where(shares >= 1, high, np.where(shares <= 0, low, values.round(decimals)))
    numbers: Floats = rounded.clip(low, high) + 0.0  # adding 0 turns -0.0 into 0.0
    return numbers


def tuning_league(
    settings: League, bot: BotSpec, ranges: Mapping[str, Range], against: BotSpec | None
) -> League:
    """A league of the bot with its starting options, and then any opponent."""
    start = {name: each.start for name, each in ranges.items()}
    bot = replace(with_options(bot, start, Path.cwd()), tune={})
    bots = duel_league(settings, bot, against, []).bots if against else (bot,)
    return replace(settings, name=f"Tuning {bot.name}", bots=bots, anchor=None)


def batches_ahead(learnt: int) -> int:
    """How many batches may be pending after so many trials, so that no worker waits for another.

    Later steps are smaller, so it matters less that a trial was drawn some steps ago.
    """
    return min(max(learnt // BATCH // 6, _MIN_AHEAD), _MAX_AHEAD)


@dataclass
class _Pending:
    """A batch that has been drawn and not yet learnt from."""

    first: int  # the number of its first trial
    batch: Batch
    keys: list[int]  # two for each trial
    places: dict[int, Sequence[int]] = field(default_factory=dict)  # by key


class Tuning(Schedule):
    """The `games` of trials in a `tuning_league`, and then a closing match against the start.

    Every trial is one deal, played by the league's one version of the bot with other options.
    Batches are learnt from in order, and each is drawn at a fixed point of that order. So the
    games depend neither on the number of workers nor on where a run was stopped.
    """

    def __init__(
        self, league: League, stored: Stored, ranges: Mapping[str, Range], games: int
    ) -> None:
        self.trials = games // 2
        self.match_games = min(max(games // 4, min(games, _MIN_MATCH)), _MAX_MATCH) // 2 * 2
        self.faults = 0  # the games of trials in which the tuned bot faulted
        self._league, (self._bot, *self._others) = league, league.bots
        described = sorted((name, astuple(each)) for name, each in ranges.items())
        self._seed = _seed(stored.seed, described, dict(self._bot.options))
        self._secret = stored.secret
        self._dealer = Dealer(league, self._seed, self._secret)
        self._search = Spsa(ranges, self.trials, self._seed)
        self._seatings = _seatings(league.seats, against=bool(self._others))
        self._pending: deque[_Pending] = deque()
        self._unplayed: dict[int, _Pending] = {}  # by key
        self._drawn = self._played = 0  # trials, and games of them
        self._match: Duel | None = None
        self._draw()
        # A game was stored after those that it was drawn from, so one pass finds them all.
        played = iter(stored.games)
        while self._pending and (game := next(played, None)):
            self._add(game)
        self._count(played)

    @property
    def options(self) -> Options:
        """The best values so far. They no longer change once the closing match has begun."""
        return self._search.answer()

    def lead(self) -> tuple[int, Estimate | None]:
        """The games of the closing match so far, and what they say of the tuned options."""
        if self._match is None:
            return 0, None
        return 2 * self._match.evidence.deals, self._match.evidence.estimate()

    @property
    def ahead(self) -> int:
        # Half, so that a worker that is done early finds games while another holds the oldest.
        half = BATCH * batches_ahead(self._search.learnt)
        return self.remaining if self._match else min(half, 2 * self.trials - self._played)

    def games(self) -> Iterator[GameSpec | None]:
        trial = 0
        while self._pending:
            trial = max(trial, self._pending[0].first)
            if trial >= self._drawn:
                yield None
                continue
            yield from self._deal(self._pending[(trial - self._pending[0].first) // BATCH], trial)
            trial += 1
        assert self._match
        yield from self._match.games()

    def observe(self, games: Sequence[Played]) -> None:
        if self._match:
            self._match.observe(games)
        for game in games:
            self._add(game)
        self._count(())

    def _add(self, game: Played) -> None:
        if (pending := self._unplayed.pop(game.key, None)) is None:
            return
        pending.places[game.key] = game.places
        self._played += 1
        if self._bot.name in game.faulty_bots:
            self.faults += 1
        while self._pending and len(self._pending[0].places) == len(self._pending[0].keys):
            pending = self._pending.popleft()
            scores = [
                self._score(pending, pending.first + n) for n in range(len(pending.keys) // 2)
            ]
            self._search.learn(pending.batch, scores)
            self._draw()

    def _draw(self) -> None:
        lineup = tuple(range(len(self._league.bots)))
        while self._drawn < self.trials and len(self._pending) < batches_ahead(self._search.learnt):
            trials = range(self._drawn, min(self._drawn + BATCH, self.trials))
            firsts = (self._dealer.key(lineup, self._board(trial), trial) for trial in trials)
            keys = [first + swap for first in firsts for swap in (0, 1)]
            self._pending.append(pending := _Pending(self._drawn, self._search.draw(BATCH), keys))
            self._unplayed.update(dict.fromkeys(keys, pending))
            self._drawn = trials.stop

    def _count(self, stored: Iterable[Played]) -> None:
        if not (self._pending or self._match):
            self._match = self._closing_match(stored)
        self.done = self._played + (self._match.done if self._match else 0)
        self.remaining = 2 * self.trials + self.match_games - self.done

    def _closing_match(self, stored: Iterable[Played]) -> Duel:
        """Its deals have a seed of their own, so no trial and no earlier match has had them."""
        bots = self._with(self.options), self._bot, *(self._others or [self._bot])
        league, seed = replace(self._league, bots=bots), _seed(self._seed, self.trials)
        keys = set(Duel(league, Stored(seed), self.match_games).keys())
        games = [game for game in stored if game.key in keys]
        played = Stored(seed, [game.key for game in games], games, secret=self._secret)
        return Duel(league, played, self.match_games, NO_VERDICT)

    def _deal(self, pending: _Pending, trial: int) -> Iterator[GameSpec]:
        number = trial - pending.first
        one, other = map(self._with, pending.batch.sides[number])
        for swap, sides in enumerate([(one, other), (other, one)]):
            if (key := pending.keys[2 * number + swap]) not in pending.places:
                bots = tuple((*sides, *self._others)[side] for side in self._seating(trial))
                yield self._dealer.deal(key, b"trial %d" % trial, self._board(trial), bots)

    def _score(self, pending: _Pending, trial: int) -> float:
        """The places that the first side gained on the second, over both games, from -1 to 1."""
        seating, number = self._seating(trial), trial - pending.first
        # The opponent is the last side, so a pair's first seat holds one of the trial's two sides.
        every = itertools.permutations(range(len(seating)), 2)
        pairs = [(seat, other) for seat, other in every if seating[seat] < seating[other]]
        lead = 0
        for sign, key in zip((1, -1), pending.keys[2 * number : 2 * number + 2], strict=True):
            places = pending.places[key]
            for seat, other in pairs:
                if places[seat] != places[other]:
                    favours_first = (places[seat] < places[other]) == (seating[seat] == 0)
                    lead += sign if favours_first else -sign
        return lead / (2 * len(pairs))

    def _with(self, options: Options) -> BotSpec:
        return replace(self._bot, options={**self._bot.options, **options})

    def _board(self, trial: int) -> int:
        return trial % len(self._dealer.boards)

    def _seating(self, trial: int) -> tuple[int, ...]:
        return self._seatings[trial // len(self._dealer.boards) % len(self._seatings)]


def _seatings(seats: int, *, against: bool) -> list[tuple[int, ...]]:
    """Every way to seat a trial's first game. In its second, the sides 0 and 1 change places."""
    if not against:
        sides = [seat % 2 for seat in range(seats)]
    elif seats == 2:  # There is no room for both, so each side meets the opponent in one game.
        sides = [0, _OPPONENT]
    else:
        sides = [0, 1, *[_OPPONENT] * (seats - 2)]
    return sorted(set(itertools.permutations(sides)))


def _seed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).digest())
