"""The gauntlet: each bot plays only against the baselines, and all meet the same ones."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from arena.errors import InputError
from arena.model.league import League
from arena.schedules.dealer import Lineup, Sitting
from arena.schedules.plan import Balance, Plan, Spread, check_size
from arena.schedules.round_robin import RoundRobin
from arena.schedules.schedule import Stored
from arena.schedules.sittings import SittingSchedule


class GauntletSchedule(SittingSchedule):
    """Every bot plays each lineup of baselines on each board, and from each seat."""

    def __init__(self, league: League, stored: Stored) -> None:
        super().__init__(league, stored)
        bots = self._dealer.bots
        self._baselines = [place for place, bot in enumerate(bots) if bot.baseline]
        self._teams = [place for place, bot in enumerate(bots) if not bot.baseline]
        if not self._baselines:
            raise InputError("a gauntlet needs a baseline, and none can be loaded")
        boards, seats = len(league.boards), league.seats
        self._one_round = RoundRobin(len(self._baselines), seats - 1, boards)
        # Counting the lineups takes long if there are far too many.
        check_size(league, (league.games_per_bot or self._one_round.games) * len(self._teams))
        lineups = meetings = 0
        for _, rivals in self._rivals():
            lineups += 1
            meetings += 0 in rivals
        each = lineups * boards * seats
        check_size(league, games := each * len(self._teams))
        self._count_all(games)
        counts = each, each // seats, each // boards, meetings * boards * seats
        plan = Plan.of(
            league, games, self.remaining, 0, 0, Balance(*(Spread(n, n) for n in counts))
        )
        self.plan = replace(plan, baselines=len(self._baselines))

    def sittings(self) -> Iterator[Sitting]:
        boards, every_rotation = range(len(self._dealer.boards)), self._dealer.every_rotation
        for repetition, rivals in self._rivals():
            baselines = [self._baselines[rival] for rival in rivals]
            for board, team in itertools.product(boards, self._teams):
                yield Sitting(tuple(sorted([team, *baselines])), board, repetition, every_rotation)

    def _rivals(self) -> Iterator[tuple[int, Lineup]]:
        """Lineups of baselines, until a bot has its games and has met each equally often."""
        league, count = self._dealer.league, len(self._baselines)
        if not self._teams:
            return
        games, seated = 0, Counter(dict.fromkeys(range(count), 0))
        for repetition in itertools.count() if league.games_per_bot else [0]:
            for lineup in self._one_round.lineups():
                yield repetition, lineup
                games += len(league.boards) * league.seats
                seated.update(lineup)
                enough = league.games_per_bot and games >= league.games_per_bot
                if enough and len(set(seated.values())) == 1:
                    return
