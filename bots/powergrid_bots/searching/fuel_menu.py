"""The menu of the resources phase: a few baskets of fuel."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid_bots.planning import fuel, shopping
from powergrid_bots.planning.fleets import TRACKS, Fleet
from powergrid_bots.planning.outlook import Outlook
from powergrid_bots.planning.routes import route_of
from powergrid_bots.planning.survey import FAR, Firm, Survey
from powergrid_bots.planning.turns import PASS
from powergrid_bots.searching.menu import Menu, situation
from powergrid_bots.searching.network import flag, within

_MAX_BILL: Final = 70  # what a run is said to cost when the tracks hold too little


def fuel_menu(survey: Survey, firm: Firm) -> Menu:
    outlook = Outlook(survey, firm)
    outlook.foresee_the_end(0)
    refills = survey.refill
    spare = [
        float(refills[kind] - firm.fleet.need[kind]) - outlook.demand[kind] for kind in range(4)
    ]
    menu = Menu("fuel", situation(outlook, spare[0], spare[1], spare[2], spare[3]))
    for place, tokens in enumerate(_baskets(survey, firm)):
        turn = fuel.as_moves(tokens)
        turn.append(PASS)
        menu.add(turn, _item(outlook, tokens, place == 0), place == 0)
    return menu


def _baskets(survey: Survey, firm: Firm) -> list[vec[i64]]:
    """The planner's, those for one run of most of the plants, and those that hoard one fuel."""
    planned = fuel.purchases(survey, firm)
    baskets = [planned]
    for part in firm.fleet.parts:
        if part.capacity >= min(firm.size - 1, firm.fleet.capacity):
            _consider(survey, firm, fuel.for_one_run(survey, firm, part), baskets)
    stock = _stock_with(firm, planned)
    for kind in range(i64(TRACKS)):
        most = min(shopping.room(firm.fleet, stock, kind), survey.tracks[kind] - planned[kind])
        if most > 0:
            hoard = planned[:]
            hoard[kind] += most
            _consider(survey, firm, hoard, baskets)
    return baskets


def _consider(survey: Survey, firm: Firm, tokens: vec[i64], baskets: list[vec[i64]]) -> None:
    if _price(survey, tokens) > firm.money:
        return
    for other in baskets:
        differences: i64 = 0
        for kind in range(i64(TRACKS)):
            differences |= other[kind] ^ tokens[kind]
        if not differences:
            return
    baskets.append(tokens)


def _item(outlook: Outlook, tokens: vec[i64], planned: bool) -> vec[float]:
    survey, firm = outlook.survey, outlook.firm
    box, route = survey.box, route_of(survey, firm)
    price, stock, tracks = _price(survey, tokens), _stock_with(firm, tokens), survey.tracks[:]
    shopping.take(_as_basket(tokens), tracks)
    running = _best_run(survey, firm.fleet, stock)
    affordable = route.affordable(firm.money - price)
    count = min(affordable, max(i64(0), running.capacity - firm.size))
    powered = min(firm.size + count, running.capacity)

    rivals_bills = starved = 0.0  # of those who buy later
    for rival in survey.firms:
        if rival.turn < firm.turn:
            wanted = shopping.basket(box, rival.fleet, rival.stock, tracks)
            bill = shopping.bill(box, wanted, tracks)
            rivals_bills += float(min(bill, i64(_MAX_BILL)))
            starved += flag(bill == FAR)
            shopping.take(wanted, tracks)
    later = expected = bought = 0.0  # what the tokens would cost next round, and in the long run
    for kind in range(i64(TRACKS)):
        level = float(tracks[kind] + survey.refill[kind])
        later += float(tokens[kind]) * outlook.price_at(kind, level)
        expected += float(tokens[kind]) * outlook.prices[kind]
        bought += float(tokens[kind])
    return vec[float](
        [
            flag(planned),
            min(float(price), 100.0),
            min(bought, 14.0),
            within(later - float(price), -30, 30),
            within(expected - float(price), -30, 30),
            min(outlook.running_cost(running), 60.0),
            min(float(firm.fleet.capacity - running.capacity), 8.0),
            within(float(running.capacity - firm.size - affordable), -6, 6),
            float(affordable),
            within(float(powered - firm.size), -5, 8),
            within(box.income(powered) - box.income(firm.size), -40, 60),
            min(float(firm.money - price - route.costs[count]), 120.0),
            within(float(survey.end - firm.size - affordable), -2, 5),
            rivals_bills,
            starved,
        ]
    )


def _best_run(survey: Survey, fleet: Fleet, stock: vec[i64]) -> Fleet:
    """The strongest choice of plants that this stock can run."""
    for part in fleet.parts:
        coal, gas, oil, uranium = shopping.basket(survey.box, part, stock, survey.tracks)
        if coal + gas + oil + uranium == 0:
            return part
    return survey.box.fleet(0)


def _stock_with(firm: Firm, tokens: vec[i64]) -> vec[i64]:
    stock = tokens[:]
    for kind in range(i64(TRACKS)):
        stock[kind] += firm.stock[kind]
    return stock


def _price(survey: Survey, tokens: vec[i64]) -> i64:
    return shopping.bill(survey.box, _as_basket(tokens), survey.tracks)


def _as_basket(tokens: vec[i64]) -> shopping.Basket:
    return tokens[0], tokens[1], tokens[2], tokens[3]
