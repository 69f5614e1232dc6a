"""The menu of the building phase: how far to go along the planner's route."""

from librt.vecs import vec
from mypy_extensions import i64

from powergrid_bots.planning import cities
from powergrid_bots.planning.outlook import Outlook
from powergrid_bots.planning.routes import route_of
from powergrid_bots.planning.survey import Firm, Survey
from powergrid_bots.planning.turns import PASS
from powergrid_bots.searching.menu import Menu, situation
from powergrid_bots.searching.network import flag, within


def build_menu(survey: Survey, firm: Firm) -> Menu:
    """A city or two more or fewer than the planner's, or enough to end the game."""
    outlook, route = Outlook(survey, firm), route_of(survey, firm)
    planned = cities.how_many(survey, firm)
    settled = outlook.largest >= survey.end or survey.round >= min(
        survey.last_round, cities.STALEMATE
    )

    # The best that a rival can do if this round is the last, and whether one can make it the last.
    best: i64 = -1
    money: i64 = 0
    ender: i64 = -1
    for rival in survey.firms:
        if rival is not firm:
            theirs = route_of(survey, rival)
            most = theirs.affordable(rival.money) if rival.turn < firm.turn else 0
            count = min(most, max(i64(0), rival.fuelled - rival.size))
            powered, left = (
                min(rival.size + count, rival.fuelled),
                rival.money - theirs.costs[count],
            )
            if powered > best or (powered == best and left > money):
                best, money = powered, left
            if rival.size + most >= survey.end:
                ender = max(ender, powered)
    shared = situation(
        outlook,
        flag(ender >= 0),
        flag(ender == best),
        within(float(survey.end - best), -2, 8),
        within(float(firm.fleet.capacity - firm.fuelled), 0, 8),
    )
    menu = Menu("build", shared)
    for count in range(route.affordable(firm.money) + 1):
        near = planned - 2 <= count <= planned + 2 or firm.size + count >= survey.end
        if count == planned or (near and not settled):
            turn = cities.as_moves(survey, route, count)
            turn.append(PASS)
            menu.add(turn, _item(outlook, count, planned, best, money), count == planned)
    return menu


def _item(outlook: Outlook, count: i64, planned: i64, best: i64, best_money: i64) -> vec[float]:
    survey, firm = outlook.survey, outlook.firm
    route, size = route_of(survey, firm), firm.size + count
    powered, money = min(size, firm.fuelled), firm.money - route.costs[count]
    wins = powered > best or (powered == best and money > best_money)
    step2: i64 = survey.position.step2_cities
    ahead = beaten = 0.0  # rivals whom the player would lead: in order, and if the game ended
    largest: i64 = 0
    for rival in survey.firms:
        if rival is not firm:
            expected, theirs = rival.size, route_of(survey, rival)
            if rival.turn < firm.turn:
                expected += min(
                    max(i64(0), rival.fuelled - rival.size), theirs.affordable(rival.money)
                )
            higher = firm.fleet.highest > rival.fleet.highest
            ahead += flag(size > expected or (size == expected and higher))
            score, left = (
                min(expected, rival.fuelled),
                rival.money - theirs.costs[expected - rival.size],
            )
            beaten += flag(powered > score or (powered == score and money > left))
            largest = max(largest, expected)
    rivals, ends = float(len(survey.firms) - 1), size >= survey.end
    return vec[float](
        [
            flag(count == planned),
            within(float(count - planned), -3, 3),
            float(count),
            min(float(route.costs[count]), 250.0),
            min(float(route.costs[count] - route.costs[count - 1]), 50.0) if count else 0.0,
            min(float(route.costs[count + 1] - route.costs[count]), 50.0)
            if count < route.length
            else 50.0,
            within(float(size - firm.fuelled), 0, 5),
            within(float(size - firm.fleet.capacity), -6, 5),
            within(survey.box.income(powered) - survey.box.income(firm.size), -40, 60),
            min(float(money) + survey.box.income(powered), 300.0),
            ahead / rivals,
            flag(ahead == rivals),
            flag(ahead == 0),
            within(float(size - largest), -4, 4),
            flag(survey.step == 1 and size >= step2 > largest),
            within(float(survey.end - size), 0, 7),
            flag(ends),
            flag(ends and wins),
            flag(ends) * beaten / rivals,
            beaten / rivals,
            within(float(powered - best), -4, 4),
        ]
    )
