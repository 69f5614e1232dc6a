"""Which games a league plays, and which of them are still missing."""

import bisect
import hashlib
import itertools
import json
import math
from collections.abc import Iterable, Iterator

import numpy as np

from arena.errors import InputError
from arena.model.league import MAX_GAMES, League
from arena.model.specs import GameSpec
from arena.schedules.dealer import ROTATION_BITS, Dealer, Sitting
from arena.schedules.plan import Plan
from arena.schedules.round_robin import RoundRobin
from arena.schedules.sample import Played, Sample

LARGEST_UNASKED = 100_000  # games in a round-robin, when the league does not say how many


class Schedule:
    """A league's games, made as they are needed.

    `stored` holds the key of every stored game. `earlier` holds the games that were stored when
    the league's `lineup` last changed; only a sample reads it. A sample that extended *all*
    stored games would depend on where a run happened to be interrupted.
    """

    def __init__(
        self, league: League, seed: int, stored: Iterable[int] = (), earlier: Iterable[Played] = ()
    ) -> None:
        check_size(league)
        self._dealer = Dealer(league, seed)
        self._round_robin = _round_robin(league)
        self._repetitions = _repetitions(league)
        self._sample = None if self._repetitions else Sample(self._dealer, earlier)
        keys = np.fromiter(stored, np.int64)
        keys.sort()
        self._stored = keys.data
        self._done = 0  # sittings at the start that need no second look
        self.plan = self._plan(league)

    def games(self) -> Iterator[GameSpec]:
        """The missing games, in the order to play them."""
        if not self.plan.missing:
            return
        sittings = self._sittings(self._sample and self._sample.copy())
        for sitting in itertools.islice(sittings, self._done, None):
            if missing := self._missing(sitting):
                yield from self._dealer.games(Sitting(*sitting[:3], missing))

    def _plan(self, league: League) -> Plan:
        sample = self._sample and self._sample.copy()
        games = missing = self._round_robin.games * self._repetitions
        if sample or self._stored:
            missing = 0
            for sitting in self._sittings(sample):
                missing += self._missing(sitting).bit_count()
                self._done += not missing
        return Plan(
            games=sample.tally.total if sample else games,
            missing=missing,
            bots=len(league.bots),
            seats=league.seats,
            round_robins=self._repetitions,
            round_robin_games=self._round_robin.games,
            balance=(
                sample.tally.balance() if sample else self._round_robin.balance(self._repetitions)
            ),
            clocks=league.clocks,
        )

    def _sittings(self, sample: Sample | None) -> Iterator[Sitting]:
        if sample:
            return sample.sittings(self._dealer.league.games_per_bot or 0)
        return self._round_robin.sittings(self._repetitions)

    def _missing(self, sitting: Sitting) -> int:
        """The rotations of a sitting that are not stored."""
        table, board, repetition, rotations = sitting
        if self._stored:
            first = self._dealer.key(table, board, repetition)
            start = bisect.bisect_left(self._stored, first)
            for key in self._stored[start : start + len(table)]:
                if key & ~ROTATION_BITS == first:
                    rotations &= ~(1 << (key & ROTATION_BITS))
        return rotations


def lineup(league: League) -> str:
    """A digest of all that a sample is drawn from."""
    bots = sorted((bot.name, bot.version) for bot in league.bots)
    boards = sorted(board.digest for board in league.boards)
    return hashlib.sha256(json.dumps([bots, boards, league.shared_deals]).encode()).hexdigest()


def check_size(league: League) -> None:
    """Refuse a league that has no games, or far more than anyone meant."""
    if not league.bots:
        raise InputError("the league has no bots to play")
    one = _round_robin(league)
    if league.games_per_bot is None:
        if one.games > LARGEST_UNASKED:
            raise InputError(
                f"{one.bots} bots at {one.seats} seats make {math.comb(one.bots, one.seats):,} "
                f"tables, so one round-robin is {one.games:,} games. Above {LARGEST_UNASKED:,}, "
                "say how many you want. For a balanced sample, add this line at the top of the "
                "league file:\n\n    games_per_bot = 200\n"
            )
        return
    per_game = min(one.seats, one.bots)
    games = one.games * _repetitions(league) or league.games_per_bot * one.bots // per_game
    if games > MAX_GAMES:
        raise InputError(
            f"games_per_bot = {league.games_per_bot} makes {games:,} games, and a league may "
            f"have {MAX_GAMES:,}. Ask for fewer"
        )


def _round_robin(league: League) -> RoundRobin:
    return RoundRobin(len(league.bots), league.seats, len(league.boards))


def _repetitions(league: League) -> int:
    """How many whole round-robins the league plays: none if it plays a sample."""
    wanted, each = league.games_per_bot, _round_robin(league).games_per_bot
    if wanted is None:
        return 1
    return 0 if each > 2 * wanted else -(-wanted // each)
