"""A league's schedule: choosing it, and playing the rounds that a plugin names."""

import hashlib
import itertools
import json
import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from arena.errors import ArenaError, InputError, suggestion
from arena.model.bots import GameSpec
from arena.model.games import describe
from arena.model.leagues import MAX_GAMES, League
from arena.programs import plugins
from arena.programs.plugins import Offer
from arena.reports.standings import Standings
from arena.results.rows import Entrant, Played
from arena.schedules.dealer import Dealer, Lineup, Sitting
from arena.schedules.round_robin import RoundRobin, RoundRobinSchedule, SittingSchedule
from arena.schedules.sample import GameCounts, SampleSchedule
from arena.schedules.schedule import Plan, Schedule, Stored, check_size

if TYPE_CHECKING:
    from arena.reports.rater import Rater


_MAX_DEFAULT_GAMES = 100_000  # in a round-robin, when the league does not say how many


def league_schedule(league: League, stored: Stored) -> "SittingSchedule | RoundsSchedule":
    """The schedule that the league names."""
    if not league.bots:
        raise InputError("the league has no bots to play")
    offer = plugins.find(league.schedule, "schedule")
    return offer.make(league, stored) if offer.built_in else RoundsSchedule(league, stored, offer)


def round_robins_or_sample(league: League, stored: Stored) -> SittingSchedule:
    """Refuses a league that has far more games than anyone meant."""
    one, wanted = RoundRobin.of(league), league.games_per_bot
    if wanted is None:
        if one.games > _MAX_DEFAULT_GAMES:
            raise InputError(
                f"{one.bots} bots at {one.seats} seats make {math.comb(one.bots, one.seats):,} "
                f"tables, so one round-robin is {one.games:,} games. Above {_MAX_DEFAULT_GAMES:,}, "
                "say how many you want. For a balanced sample, add this line at the top of the "
                "league file:\n\n    games_per_bot = 200\n"
            )
        return RoundRobinSchedule(league, stored, 1)
    if one.games_per_bot > 2 * wanted:
        check_size(league, wanted * one.bots // min(one.seats, one.bots))
        return SampleSchedule(league, stored, wanted)
    repetitions = math.ceil(wanted / one.games_per_bot)
    check_size(league, one.games * repetitions)
    return RoundRobinSchedule(league, stored, repetitions)


def field_digest(league: League) -> str:
    """A digest of all that a sample is drawn from."""
    bots = sorted((bot.name, bot.version) for bot in league.bots)
    boards = sorted(board.digest for board in league.boards)
    return hashlib.sha256(json.dumps([bots, boards, league.shared_deals]).encode()).hexdigest()


class LeagueSoFar:
    """What a plugin's schedule is given. docs/python.md lists its attributes."""

    def __init__(self, league: League, seed: int, rater: "Rater") -> None:
        self.bots = tuple(sorted(bot.name for bot in league.bots))
        self.seats = league.seats
        self.games_per_bot = league.games_per_bot
        self.rng = random.Random(f"schedule {seed}")
        self._entrants = [Entrant(number, name) for number, name in enumerate(self.bots)]
        self._anchor, self._rater = league.anchor, rater

    @property
    def standings(self) -> Standings:
        """The table of the rounds so far."""
        return self._rater.standings(self._entrants, self._anchor)


class RoundsSchedule(Schedule):
    """The rounds that a plugin yields. Each lineup plays on every board, from every seat.

    A round is named only when the last is wholly stored, and games are rated in the order of the
    schedule. So the rounds depend neither on the workers nor on where a run was stopped.
    """

    def __init__(self, league: League, stored: Stored, offer: Offer) -> None:
        from arena.reports.rater import Rater  # A duel or a server starts without SciPy.

        self._league, self._offer = league, offer
        self._dealer = Dealer(league, stored.seed, stored.secret)
        self._numbers = {bot.name: number for number, bot in enumerate(self._dealer.bots)}
        self._rater = Rater()
        self._counts = GameCounts(len(league.bots), league.seats, len(league.boards))
        self._repetitions: Counter[Lineup] = Counter()
        self._round: dict[int, Sitting] = {}  # by the key of each one's first game
        self._missing: set[int] = set()  # the keys of the round's games that are not stored
        self._unrated: dict[int, tuple[int, ...]] = {}  # by key: bots, then places, then faults
        self._rounds = self._ask(LeagueSoFar(league, stored.seed, self._rater))
        self.observe(stored.games)

    @property
    def plan(self) -> Plan:
        """The rounds that are known so far."""
        games, balance = self._counts.total, self._counts.balance()
        return Plan(self._league, games, self.remaining, balance, plugin=self._offer.name)

    @property
    def most_games(self) -> int:
        return MAX_GAMES

    def games(self) -> Iterator[GameSpec | None]:
        while self._missing:
            current = self._round
            for sitting in current.values():
                yield from (g for g in self._dealer.games(sitting) if g.key in self._missing)
            while self._round is current:
                yield None

    def observe(self, games: Iterable[Played]) -> None:
        for game in games:
            bots = (self._numbers.get(name, -1) for name, _ in game.bots)
            self._unrated[game.key] = (*bots, *game.places, *game.faulted)
            self._missing.discard(game.key)
        while not self._missing:
            self._rate_round()
            self._round = self._sittings(next(self._rounds, []))
            if not self._round:
                break
            self._missing = {key for key in self._keys() if key not in self._unrated}
        self.remaining = len(self._missing)
        self.done = self._counts.total - self.remaining

    def _keys(self) -> list[int]:
        return [first + turn for first in self._round for turn in range(self._league.seats)]

    def _rate_round(self) -> None:
        if not (keys := self._keys()):
            return
        bots, places, faulted = np.hsplit(np.array([self._unrated.pop(key) for key in keys]), 3)
        deals = np.arange(self._counts.total - len(keys), self._counts.total)
        if self._league.shared_deals:
            deals //= self._league.seats
        self._rater.add(deals + 1, bots, places, faulted > 0)

    def _sittings(self, lineups: list[Lineup]) -> dict[int, Sitting]:
        boards, sittings = range(len(self._dealer.boards)), {}
        for lineup in lineups:
            for board in boards:
                what = lineup, board, self._repetitions[lineup]
                sittings[self._dealer.key(*what)] = Sitting(*what, self._dealer.every_rotation)
            self._repetitions[lineup] += 1
            self._counts.add_sittings(lineup, boards)
        return sittings

    def _ask(self, league: LeagueSoFar) -> Iterator[list[Lineup]]:
        """The plugin's rounds, checked. Whatever goes wrong in them is an `ArenaError`."""
        room = MAX_GAMES // (league.seats * len(self._dealer.boards))  # in lineups
        try:
            for named in self._offer.make(league):
                lineups = list(map(self._lineup, itertools.islice(named, room + 1)))
                room -= len(lineups)
                if not lineups:
                    raise ValueError("it named a round without a lineup. To end, it should return")
                if room < 0:
                    raise ValueError(f"a league may have {MAX_GAMES:,} games")
                yield lineups
        except (Exception, SystemExit) as error:
            raise ArenaError(
                f"the schedule {self._offer.name} of {self._offer.package} failed: "
                f"{describe(error)}. Every finished game is kept"
            ) from error

    def _lineup(self, names: Sequence[str]) -> Lineup:
        if isinstance(names, str) or len(names) != self._league.seats:
            raise ValueError(
                f"a round is a list of lineups, each of {self._league.seats} names, not {names!r}"
            )
        for name in names:
            if not isinstance(name, str):
                raise ValueError(
                    f"a lineup holds names, such as row.name, not a {type(name).__name__}"
                )
            if name not in self._numbers:
                raise ValueError(f"no bot is named {name!r}. {suggestion(name, self._numbers)}")
        return tuple(sorted(self._numbers[name] for name in names))
