"""How a game will end for a player, judged at the start of a round, so a playout can stop early.

A small neural network gives each player a strength. Its numbers are in prospects.json, which
bots/training/fit_prospects.py learns from planners' games.
"""

import json
import math
from functools import cache
from importlib import resources
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid_bots.planning import shopping
from powergrid_bots.planning.fleets import MOST_PLANTS, TRACKS, Card
from powergrid_bots.planning.routes import route_of
from powergrid_bots.planning.survey import Firm, Survey

FILE: Final = "prospects.json"
_DEAREST_BILL: Final = 60
_DEAREST_TOKEN: Final = 10
_DEAREST_CITY: Final = 45.0


@final
class Network:
    """One hidden layer. A unit's row has a weight for each feature, then its own in the sum."""

    def __init__(self, rows: list[list[float]]) -> None:
        self._rows = vec[vec[float]]([vec[float](row) for row in rows])

    def strength(self, features: vec[float]) -> float:
        total, count = 0.0, len(features)
        for row in self._rows:
            unit = 0.0
            for place in range(count):
                unit += row[place] * features[place]
            if unit > 0:
                total += unit * row[count]
        return total


@cache
def trained() -> Network:
    return Network(
        json.loads(resources.files("powergrid_bots.planning").joinpath(FILE).read_bytes())
    )


def final_lead(firm: Firm, rival: Firm) -> float:
    """From -1 to 1: half for finishing above a rival, and half for the margin."""
    cities = float(min(firm.size, firm.fuelled) - min(rival.size, rival.fuelled))
    money = float(firm.money - rival.money)
    ahead = cities if cities != 0 else money
    margin = max(-1.0, min(1.0, (cities + money / 60) / 2.5))
    return (margin + (1.0 if ahead > 0 else -1.0 if ahead < 0 else 0.0)) / 2


def prospects(survey: Survey, firm: Firm, network: Network) -> float:
    """The player's mean `final_lead`: known if the game is over, and otherwise expected."""
    over, total = survey.position.is_over, 0.0
    strengths = [] if over else [network.strength(each) for each in features(survey)]
    for rival in survey.firms:
        if over:
            total += final_lead(firm, rival)
        else:
            gap = strengths[firm.seat] - strengths[rival.seat]
            total += gap / math.sqrt(1 + gap * gap)
    return total / float(len(survey.firms) - 1)


def features(survey: Survey) -> list[vec[float]]:
    """For each player, all scaled to about -1 to 1."""
    offered = sorted([survey.box.card(plant).powers for plant in survey.position.current_market])
    best = float(offered[-1]) if offered else 0.0
    second = float(offered[-2]) if len(offered) > 1 else 0.0
    return [_features(survey, firm, best, second) for firm in survey.firms]


def _features(survey: Survey, firm: Firm, best_plant: float, second_plant: float) -> vec[float]:
    box, fleet, route = survey.box, firm.fleet, route_of(survey, firm)
    end, seats = float(survey.end), float(len(survey.firms))
    size, capacity, money = float(firm.size), float(fleet.capacity), float(firm.money)
    rivals_size = rivals_capacity = rivals_money = 0.0
    for rival in survey.firms:
        if rival is not firm:
            rivals_size = max(rivals_size, float(rival.size))
            rivals_capacity = max(rivals_capacity, float(rival.fleet.capacity))
            rivals_money = max(rivals_money, float(rival.money))
    run = shopping.basket(box, fleet, vec[i64]([0, 0, 0, 0]), survey.tracks)
    running_cost = min(shopping.bill(box, run, survey.tracks), i64(_DEAREST_BILL))
    stored: i64 = 0
    for fuel in range(i64(TRACKS)):
        price = shopping.next_price(box, fuel, survey.tracks[fuel])
        stored += min(firm.stock[fuel], 2 * fleet.burns) * min(price, i64(_DEAREST_TOKEN))
    weakest, strongest = _weakest_and_strongest(fleet.cards)
    affordable = route.affordable(firm.money)
    city = float(route.costs[route.length]) / float(route.length) if route.length else _DEAREST_CITY
    return vec[float](
        [
            1.0,
            (seats - 4) / 2,
            1.0 if survey.step == 1 else 0.0,
            1.0 if survey.step == 3 else 0.0,
            min(float(survey.round), 12.0) / 5 - 1,
            max(size, rivals_size) / end * 2 - 1,
            best_plant / 3 - 1,
            second_plant / 3 - 1,
            size / end * 2 - 1,
            (size - rivals_size) / 2,
            capacity / end * 2 - 1,
            (capacity - rivals_capacity) / 3,
            (capacity - size) / 3,
            max(0.0, size - capacity) / 2,
            max(0.0, capacity - end) / 2,
            min(money, 400.0) / 60 - 1.5,
            max(-3.0, min(3.0, (money - rivals_money) / 50)),
            float(firm.turn) / (seats - 1) * 2 - 1,
            1.0 if firm.turn == 0 else 0.0,
            1.0 if firm.turn == len(survey.firms) - 1 else 0.0,
            float(running_cost) / 12 - 1,
            float(fleet.burns) / 3 - 1,
            float(stored) / 12,
            weakest / 2 - 1,
            strongest / 2 - 2,
            (capacity - weakest - strongest) / 2 - 1,
            max(0.0, best_plant - weakest) / 2 - 1,
            float(fleet.highest) / 20 - 1,
            min(city, _DEAREST_CITY) / 8 - 3,
            float(affordable) / 2 - 1.5,
            max(-2.0, (size + float(affordable) - end) / 2),
            _room(survey, firm),
        ]
    )


def _weakest_and_strongest(cards: list[Card]) -> tuple[float, float]:
    """In cities. An empty place for a plant counts as the weakest."""
    weakest, strongest = (float(cards[0].powers) if len(cards) == MOST_PLANTS else 0.0), 0.0
    for card in cards:
        weakest, strongest = min(weakest, float(card.powers)), max(strongest, float(card.powers))
    return weakest, strongest


def _room(survey: Survey, firm: Firm) -> float:
    """How near the cities are that the player lacks, less so if others are in them."""
    room = 0.0
    for city in range(survey.chart.size):
        if not firm.cities >> city & 1 and survey.taken[city] < 3:
            price = firm.links[city] + survey.box.slot_costs[survey.taken[city]]
            room += max(0.0, _DEAREST_CITY - float(price))
    return room / 100 - 2
