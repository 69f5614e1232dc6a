"""The schedule of `arena tune`: a deal for each trial, and then a match against the start.

Every trial is the league's one version of the bot, with other options in its games.
"""

import hashlib
import itertools
import json
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from arena.loading.reader import with_options
from arena.model.league import League
from arena.model.ranges import Range
from arena.model.specs import BotSpec, GameSpec
from arena.ratings.sequential import NO_VERDICT, Estimate
from arena.results.values import Played
from arena.schedules.dealer import Dealer
from arena.schedules.duel import Duel, duel_league
from arena.schedules.schedule import Schedule, Stored
from arena.schedules.spsa import Batch, Options, Spsa

BATCH = 10  # trials
_MIN_AHEAD, _MAX_AHEAD = 4, 100  # batches
_MIN_MATCH, _MAX_MATCH = 100, 5000  # games
_OPPONENT = 2  # in a seating, after the two sides of a trial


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
    """Plays `games` of trials in a `tuning_league`, and the closing match.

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
        lead = 0
        for sign, key in zip((1, -1), pending.keys[2 * number : 2 * number + 2], strict=True):
            places = pending.places[key]
            for (a, mine), (b, theirs) in itertools.permutations(
                zip(seating, places, strict=True), 2
            ):
                # The opponent is the last side, so `a` is the trial's first side or its second.
                if a < b and mine != theirs:
                    favours_first = mine < theirs if a == 0 else mine > theirs
                    lead += sign if favours_first else -sign
        pairs = sum(a < b for a, b in itertools.permutations(seating, 2))
        return lead / (2 * pairs)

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
    elif seats == 2:  # no room for both, so each side meets the opponent in one game
        sides = [0, _OPPONENT]
    else:
        sides = [0, 1, *[_OPPONENT] * (seats - 2)]
    return sorted(set(itertools.permutations(sides)))


def _seed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).digest())
