"""How a game will end for a player, judged at the start of a round, so a playout can stop early.

A network gives each player a strength, from the features here. The gap between two strengths says
how far one of them is expected to finish ahead of the other.
"""

import math
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid import Plant
from powergrid_bots.planning import shopping
from powergrid_bots.planning.fleets import COAL, GAS, HYBRID, OIL, TRACKS, URANIUM, Box, Card
from powergrid_bots.planning.outlook import Outlook
from powergrid_bots.planning.plants import Buyer, Showroom
from powergrid_bots.planning.routes import route_of
from powergrid_bots.planning.survey import FAR, Firm, Survey
from powergrid_bots.searching import ground
from powergrid_bots.searching.network import Network, flag, within

_MAX_BILL: Final = 70
_MAX_TOKEN: Final = 11
_GOOD_PLANT: Final = (
    6  # the cities that a late plant powers, and about what it costs to buy and run
)
_GOOD_PRICE: Final = 45.0
_GOOD_FUEL: Final = 12.0
_MAX_ROUNDS: Final = 10
_TREND_ROUNDS: Final = 2.5  # of supply and demand, in the price that a fuel is heading for


def final_lead(firm: Firm, rival: Firm) -> float:
    """From -1 to 1: half for finishing above a rival, and half for the margin."""
    cities = float(min(firm.size, firm.fuelled) - min(rival.size, rival.fuelled))
    money = float(firm.money - rival.money)
    ahead = cities if cities != 0 else money
    margin = within((cities + money / 60) / 2.5, -1, 1)
    return (margin + (1.0 if ahead > 0 else -1.0 if ahead < 0 else 0.0)) / 2


def prospects(
    survey: Survey, firm: Firm, network: Network, planners: i64, edges: list[float]
) -> float:
    """The player's mean `final_lead`: known if the game is over, and otherwise expected.

    `planners` is as for `player_features`. `edges` has, by seat, the strength that the player
    expects to gain on it by playing better than the policy.
    """
    total = 0.0
    if survey.position.is_over:
        for rival in survey.firms:
            total += final_lead(firm, rival)
    else:
        strengths = network.scores(table_features(survey), player_features(survey, planners))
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
            _mean_powers(box, deck.buried),
            _mean_powers(box, deck.unseen),
        ]
    )


def player_features(survey: Survey, planners: i64) -> list[vec[float]]:
    """By seat. `planners` has a bit for each seat that plays like the planner."""
    showroom, growth = Showroom(survey), ground.growth_prices(survey)
    buyers = [Buyer(survey, firm, showroom) for firm in survey.firms]
    for buyer in buyers:
        buyer.appraise()
    shares = _shares(buyers)
    rounds = vec[float]([_rounds_to_finish(b.outlook, growth[n]) for n, b in enumerate(buyers)])
    return [
        _player(buyer, showroom, shares[seat], growth[seat], rounds, planners >> seat & 1 != 0)
        for seat, buyer in enumerate(buyers)
    ]


def _shares(buyers: list[Buyer]) -> vec[i64]:
    """By seat: the place of the plant that it gets, or -1, if each goes to who gains most."""
    shares = vec[i64]([-1] * len(buyers))
    sold: i64 = 0
    while True:
        most, winner, lot = 0.0, i64(-1), i64(-1)
        for seat in range(len(shares)):
            if shares[seat] < 0:
                gains, patience = buyers[seat].gains, buyers[seat].patience()
                for place in range(i64(len(gains))):
                    if gains[place] - patience > most and not sold >> place & 1:
                        most, winner, lot = gains[place] - patience, seat, place
        if winner < 0:
            return shares
        shares[winner] = lot
        sold |= i64(1) << lot


def _rounds_to_finish(outlook: Outlook, growth: vec[float]) -> float:
    """How soon a player could own and power enough cities, if good plants were always on sale."""
    survey, firm = outlook.survey, outlook.firm
    plants, money = _by_power(firm.fleet.cards), float(firm.money)
    capacity, fuel = float(firm.fleet.capacity), outlook.running_cost(firm.fleet)
    upgrades: i64 = 0
    built: i64 = 0
    last: i64 = len(growth) - 1
    for done in range(i64(_MAX_ROUNDS)):
        short = capacity < float(min(survey.end, firm.size + built + 3))
        if short and upgrades < 3 and money >= _GOOD_PRICE:
            capacity += max(0.0, _GOOD_PLANT - _powers(plants[upgrades]))
            fuel += _GOOD_FUEL - _running_cost(plants[upgrades], outlook.prices)
            money -= _GOOD_PRICE
            upgrades += 1
        money -= min(fuel, float(_MAX_BILL))
        finishing = upgrades == 3 or capacity >= float(survey.end)
        if finishing and money >= growth[last] - growth[built]:
            spare = money - growth[last] + growth[built]
            return float(done) - min(1.0, spare / survey.box.income(survey.end))
        while (
            built < last
            and float(firm.size + built) < capacity
            and money >= growth[built + 1] - growth[built]
        ):
            money -= growth[built + 1] - growth[built]
            built += 1
        money += survey.box.income(min(firm.size + built, i64(capacity)))
    return float(_MAX_ROUNDS)


def _player(
    buyer: Buyer,
    showroom: Showroom,
    share: i64,
    growth: vec[float],
    rounds: vec[float],
    planner: bool,
) -> vec[float]:
    outlook, budget = buyer.outlook, buyer.budget
    survey, firm = outlook.survey, outlook.firm
    box, fleet, route = survey.box, firm.fleet, route_of(survey, firm)
    end, rivals = float(survey.end), float(len(survey.firms) - 1)
    size, capacity, money = float(firm.size), float(fleet.capacity), float(firm.money)
    largest = strongest = mean_size = mean_capacity = mean_money = 0.0
    soonest = float(_MAX_ROUNDS)
    for rival in survey.firms:
        if rival is not firm:
            soonest = min(soonest, rounds[rival.seat])
            largest = max(largest, float(rival.size))
            strongest = max(strongest, float(rival.fleet.capacity))
            mean_size += float(rival.size) / rivals
            mean_capacity += float(rival.fleet.capacity) / rivals
            mean_money += float(rival.money) / rivals

    # The round to come, as the planner sees it: without a new plant, and with the best on sale.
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

    expected = fleet if share < 0 else box.joined(buyer.kept, showroom.current[share])

    stored = heading = 0.0
    trends = vec[float]([0.0] * TRACKS)
    for fuel in range(i64(TRACKS)):
        trend = float(survey.refill[fuel] - fleet.need[fuel]) - outlook.demand[fuel]
        trends[fuel] = outlook.price_at(fuel, float(survey.tracks[fuel]) + _TREND_ROUNDS * trend)
        heading += float(fleet.need[fuel]) * trends[fuel]
        stored += float(min(firm.stock[fuel], i64(12))) * _token_price(survey, fuel)
    heading += float(fleet.need[HYBRID]) * min(trends[GAS], trends[OIL])
    last = len(growth) - 1
    plants = _by_power(fleet.cards)
    weak, middle, strong = plants[0], plants[1], plants[2]
    now, later = (
        ground.next_cities(survey, firm, survey.step),
        ground.next_cities(survey, firm, min(survey.step + 1, i64(3))),
    )
    room, own_room = ground.room(survey, firm)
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
            ground.overlap(survey, firm),
            growth[min(last, i64(2))],
            growth[min(last, i64(4))],
            growth[min(last, i64(7))],
            growth[last],
            growth[last] / float(max(missing, i64(1))),
            within(float(left) - growth[last], -400, 80),
            0.0 if share < 0 else min(buyer.gains[share] - buyer.patience(), 150.0),
            within(float(expected.capacity) - capacity, 0, 7),
            within(end - float(expected.capacity), -2, 6),
            min(heading, 90.0),
            box.income(min(reach, fleet.capacity)) - min(outlook.running_cost(fleet), 60.0),
            rounds[firm.seat],
            within(rounds[firm.seat] - soonest, -2, 2),
            flag(planner),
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


def _mean_powers(box: Box, plants: tuple[Plant, ...]) -> float:
    total = 0.0
    for plant in plants:
        total += _powers(box.card(plant))
    return total / float(max(len(plants), 1))


def _running_cost(card: Card | None, prices: vec[float]) -> float:
    return 0.0 if card is None else min(float(card.burns) * prices[card.kind], 35.0)
