"""How a game will end for a player, judged at the start of a round, so a playout can stop early.

A network gives each player a strength, from the features here. The gap between two strengths says
how far one of them is expected to finish ahead of the other.
"""

import math
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid_bots.planning import shopping
from powergrid_bots.planning.fleets import COAL, GAS, HYBRID, OIL, TRACKS, URANIUM, Card
from powergrid_bots.planning.plants import Buyer, Showroom
from powergrid_bots.planning.routes import route_of
from powergrid_bots.planning.survey import FAR, Firm, Survey
from powergrid_bots.searching.network import Network, flag, within

_MAX_BILL: Final = 70
_MAX_TOKEN: Final = 11
_MAX_CITY: Final = 50
_NEXT_CITIES: Final = 6


def final_lead(firm: Firm, rival: Firm) -> float:
    """From -1 to 1: half for finishing above a rival, and half for the margin."""
    cities = float(min(firm.size, firm.fuelled) - min(rival.size, rival.fuelled))
    money = float(firm.money - rival.money)
    ahead = cities if cities != 0 else money
    margin = within((cities + money / 60) / 2.5, -1, 1)
    return (margin + (1.0 if ahead > 0 else -1.0 if ahead < 0 else 0.0)) / 2


def prospects(survey: Survey, firm: Firm, network: Network, edges: list[float]) -> float:
    """The player's mean `final_lead`: known if the game is over, and otherwise expected.

    `edges` has, by seat, the strength that the player expects to gain on it by better play.
    """
    total = 0.0
    if survey.position.is_over:
        for rival in survey.firms:
            total += final_lead(firm, rival)
    else:
        strengths = network.scores(table_features(survey), player_features(survey))
        for rival in survey.firms:
            gap = strengths[firm.seat] - strengths[rival.seat] + edges[rival.seat]
            total += gap / math.sqrt(1 + gap * gap)
    return total / float(len(survey.firms) - 1)


def table_features(survey: Survey) -> vec[float]:
    position, box, seats = survey.position, survey.box, float(len(survey.firms))
    deck, end = position.deck, float(survey.end)
    largest = size = capacity = money = 0.0
    for firm in survey.firms:
        largest = max(largest, float(firm.size))
        size += float(firm.size) / seats
        capacity += float(firm.fleet.capacity) / seats
        money += float(firm.money) / seats
    market = [_powers(box.card(plant)) for plant in position.market] + [0.0] * 7
    return vec[float](
        [
            seats,
            flag(seats == 2),
            flag(survey.step == 1),
            flag(survey.step == 3),
            min(float(survey.round), 13.0),
            within(end - largest, 0, 18),
            within(end - largest, 0, 6),
            within(end - size, 0, 18),
            within(end - capacity, -3, 18),
            min(money, 300.0),
            within(float(position.step2_cities) - largest, 0, 4),
            min(float(deck.size - len(deck.buried)), 14.0) if deck.step3 else 0.0,
            flag(deck.top == "dark"),
            market[0],
            market[1],
            market[2],
            market[3],
            market[4],
            market[5],
            market[6],
            _token_price(survey, COAL),
            _token_price(survey, GAS),
            _token_price(survey, OIL),
            _token_price(survey, URANIUM),
        ]
    )


def player_features(survey: Survey) -> list[vec[float]]:
    """By seat."""
    showroom = Showroom(survey)
    return [_player(survey, firm, showroom) for firm in survey.firms]


def _player(survey: Survey, firm: Firm, showroom: Showroom) -> vec[float]:
    box, fleet, route = survey.box, firm.fleet, route_of(survey, firm)
    end, rivals = float(survey.end), float(len(survey.firms) - 1)
    size, capacity, money = float(firm.size), float(fleet.capacity), float(firm.money)
    largest = strongest = mean_size = mean_capacity = mean_money = 0.0
    for rival in survey.firms:
        if rival is not firm:
            largest = max(largest, float(rival.size))
            strongest = max(strongest, float(rival.fleet.capacity))
            mean_size += float(rival.size) / rivals
            mean_capacity += float(rival.fleet.capacity) / rivals
            mean_money += float(rival.money) / rivals

    # The round to come, as the planner sees it: without a new plant, and with the best on sale.
    buyer = Buyer(survey, firm, showroom)
    outlook, budget = buyer.outlook, buyer.budget
    buyer.appraise()
    best, second, choice = -30.0, -30.0, i64(-1)
    for place in range(i64(len(buyer.gains))):
        second = max(second, min(best, buyer.gains[place]))
        if buyer.gains[place] > best:
            best, choice = buyer.gains[place], place
    bill = shopping.bill(box, shopping.basket(box, fleet, firm.stock, budget.tracks), budget.tracks)
    left = firm.money - min(bill, i64(_MAX_BILL))
    reach = firm.size + route.affordable(left)
    upgraded, upgraded_reach = fleet.capacity, reach
    if choice >= 0:
        upgraded = box.joined(buyer.kept, showroom.current[choice]).capacity
        upgraded_reach = firm.size + route.affordable(left - showroom.prices[choice])
    missing = survey.end - firm.size
    slack = float(left - route.costs[missing]) if 0 <= missing <= route.length else -60.0

    stored = 0.0
    for fuel in range(i64(TRACKS)):
        stored += float(min(firm.stock[fuel], i64(12))) * _token_price(survey, fuel)
    plants = _by_power(fleet.cards)
    weak, middle, strong = plants[0], plants[1], plants[2]
    now, later = (
        _next_cities(survey, firm, survey.step),
        _next_cities(survey, firm, min(survey.step + 1, i64(3))),
    )
    room, own_room = _room(survey, firm)
    return vec[float](
        [
            within(end - size, 0, 18),
            within(size - largest, -6, 6),
            within(size - mean_size, -6, 6),
            within(end - capacity, -4, 18),
            within(end - capacity, -1, 3),
            within(capacity - strongest, -8, 8),
            within(capacity - mean_capacity, -8, 8),
            within(capacity - size, 0, 9),
            within(size - capacity, 0, 6),
            min(money, 350.0),
            within(money - mean_money, -150, 150),
            float(firm.turn) / rivals,
            flag(firm.turn == 0),
            flag(float(firm.turn) == rivals),
            min(float(fleet.highest), 50.0),
            _powers(weak),
            _powers(middle),
            _powers(strong),
            flag(_powers(weak) >= 5) + flag(_powers(middle) >= 5) + flag(_powers(strong) >= 5),
            _running_cost(weak, outlook.prices),
            _running_cost(middle, outlook.prices),
            _running_cost(strong, outlook.prices),
            min(float(fleet.burns), 10.0),
            min(float(fleet.need[COAL]), 9.0),
            min(float(fleet.need[GAS]), 9.0),
            min(float(fleet.need[OIL]), 9.0),
            min(float(fleet.need[URANIUM]), 9.0),
            min(float(fleet.need[HYBRID]), 9.0),
            stored,
            float(min(bill, i64(_MAX_BILL))),
            flag(bill == FAR),
            within(capacity - float(firm.fuelled), 0, 20),
            outlook.ending,
            min(best, 200.0),
            min(second, 200.0),
            within(buyer.coming_gain, -30, 200),
            within(float(upgraded) - capacity, 0, 7),
            float(reach) - size,
            within(end - float(reach), -2, 5),
            within(float(min(reach, fleet.capacity)) - largest, -6, 6),
            within(float(min(upgraded_reach, upgraded)) - largest, -6, 6),
            within(float(left - route.costs[reach - firm.size]), 0, 40),
            within(slack, -60, 80),
            min(float(route.costs[route.length]) / float(route.length), 50.0)
            if route.length
            else 50.0,
            now[0],
            now[1] + now[2],
            now[3] + now[4] + now[5],
            later[0] + later[1] + later[2],
            later[3] + later[4] + later[5],
            room,
            own_room,
            _overlap(survey, firm),
        ]
    )


def _token_price(survey: Survey, fuel: i64) -> float:
    price = shopping.next_price(survey.box, fuel, survey.tracks[fuel])
    return float(min(price, i64(_MAX_TOKEN)))


def _by_power(cards: list[Card]) -> list[Card | None]:
    """Three places for plants, the weakest first. An empty place is the weakest of all."""
    places: list[Card | None] = [None, None, None]
    for card in cards:
        places[0] = card
        for at in range(2):
            if _powers(places[at]) > _powers(places[at + 1]):
                places[at], places[at + 1] = places[at + 1], places[at]
    return places


def _powers(card: Card | None) -> float:
    return 0.0 if card is None else min(float(card.powers), 8.0)


def _running_cost(card: Card | None, prices: vec[float]) -> float:
    return 0.0 if card is None else min(float(card.burns) * prices[card.kind], 35.0)


def _next_cities(survey: Survey, firm: Firm, step: i64) -> vec[float]:
    """The lowest prices of the cities that would be open to the player in this Step."""
    lowest = vec[float]([float(_MAX_CITY)] * _NEXT_CITIES)
    for city in range(survey.chart.size):
        if survey.taken[city] < step and not firm.cities >> city & 1:
            price = float(firm.links[city] + survey.box.slot_costs[survey.taken[city]])
            at: i64 = _NEXT_CITIES - 1
            if price < lowest[at]:
                while at > 0 and price < lowest[at - 1]:
                    lowest[at] = lowest[at - 1]
                    at -= 1
                lowest[at] = price
    return lowest


def _room(survey: Survey, firm: Firm) -> tuple[float, float]:
    """How cheap the cities are that the player lacks: all, and the open ones nearest to them."""
    room: i64 = 0
    own: i64 = 0
    for city in range(survey.chart.size):
        if not firm.cities >> city & 1 and survey.taken[city] < 3:
            saving = _MAX_CITY - firm.links[city] - survey.box.slot_costs[survey.taken[city]]
            if saving > 0:
                room += saving
                nearer = survey.taken[city]
                for rival in survey.firms:
                    if 0 < rival.links[city] < firm.links[city]:
                        nearer += 1
                if nearer < survey.step:
                    own += saving
    return float(room), float(own)


def _overlap(survey: Survey, firm: Firm) -> float:
    """How near the rivals are: the sum of the ways in which each city borders their networks."""
    nearness: i64 = 0
    for city in range(survey.chart.size):
        if firm.cities >> city & 1:
            for rival in survey.firms:
                if rival is not firm:
                    nearness += max(i64(0), 20 - rival.links[city])
    return float(nearness) / float(max(firm.size, i64(1)))
