"""Choosing a league's schedule: whole round-robins, a sample of one, a gauntlet or a plugin's."""

import hashlib
import json
import math

from arena.errors import InputError
from arena.loading import plugins
from arena.model.league import League
from arena.schedules.plan import check_size
from arena.schedules.round_robin import RoundRobin, RoundRobinSchedule
from arena.schedules.rounds import RoundsSchedule
from arena.schedules.sample import SampleSchedule
from arena.schedules.schedule import Stored
from arena.schedules.sittings import SittingSchedule

MAX_DEFAULT_GAMES = 100_000  # in a round-robin, when the league does not say how many


def league_schedule(league: League, stored: Stored) -> SittingSchedule | RoundsSchedule:
    """The schedule that the league names."""
    if not league.bots:
        raise InputError("the league has no bots to play")
    offer = plugins.find(league.schedule, "schedule")
    return offer.make(league, stored) if offer.built_in else RoundsSchedule(league, stored, offer)


def round_robins_or_sample(league: League, stored: Stored) -> SittingSchedule:
    """Refuses a league that has far more games than anyone meant."""
    one, wanted = RoundRobin.of(league), league.games_per_bot
    if wanted is None:
        if one.games > MAX_DEFAULT_GAMES:
            raise InputError(
                f"{one.bots} bots at {one.seats} seats make {math.comb(one.bots, one.seats):,} "
                f"tables, so one round-robin is {one.games:,} games. Above {MAX_DEFAULT_GAMES:,}, "
                "say how many you want. For a balanced sample, add this line at the top of the "
                "league file:\n\n    games_per_bot = 200\n"
            )
        return RoundRobinSchedule(league, stored, 1)
    repetitions = 0 if one.games_per_bot > 2 * wanted else -(-wanted // one.games_per_bot)
    games = one.games * repetitions or wanted * one.bots // min(one.seats, one.bots)
    check_size(league, games)
    if repetitions:
        return RoundRobinSchedule(league, stored, repetitions)
    return SampleSchedule(league, stored, wanted)


def field_digest(league: League) -> str:
    """A digest of all that a sample is drawn from."""
    bots = sorted((bot.name, bot.version) for bot in league.bots)
    boards = sorted(board.digest for board in league.boards)
    return hashlib.sha256(json.dumps([bots, boards, league.shared_deals]).encode()).hexdigest()
