"""How many cities to build: for income, for player order, for Step 2 and to end the game."""

from typing import Final

from mypy_extensions import i64

from powergrid import Move, PlaceTrust
from powergrid_bots.planning.budget import WORTHLESS, Budget
from powergrid_bots.planning.outlook import Outlook
from powergrid_bots.planning.routes import route_of
from powergrid_bots.planning.survey import Firm, Route, Survey

STALEMATE: Final = 25  # from this round on it ends the game, win or lose
_DEAR: Final = 40  # what a next city is said to cost a player who has none to go to
_PURSES: Final = 1 << 20  # a score counts cities in this unit, and then money


def how_many(survey: Survey, firm: Firm) -> i64:
    """How far to go along the player's route."""
    route, outlook = route_of(survey, firm), Outlook(survey, firm)
    most = route.affordable(firm.money)
    useful = min(most, max(i64(0), firm.fuelled - firm.size))
    if outlook.largest >= survey.end or survey.round >= survey.last_round:
        return useful
    if firm.size + most >= survey.end:
        finish = max(useful, survey.end - firm.size)
        if survey.round >= STALEMATE or _wins(survey, firm, _score(firm, route, finish)):
            return finish
        most = survey.end - firm.size - 1
    outlook.ending = _chance_of_being_cut_off(survey, firm)
    if outlook.ending == 1:
        return useful
    budget = Budget(outlook, survey.tracks)
    best: i64 = 0
    greatest = WORTHLESS
    for count in range(most + 1):
        worth = budget.network_worth(count, firm.fleet.capacity, firm.fuelled)
        worth -= _drawbacks(outlook, route, count) * (1 - outlook.ending)
        if worth > greatest:
            best, greatest = count, worth
    # Money that lies idle buys the next city at any price, or some games would never end.
    return most if survey.round >= STALEMATE else best


def as_moves(survey: Survey, route: Route, count: i64) -> list[Move]:
    moves: list[Move] = []
    for place in range(count):
        moves.append(survey.chart.builds[route.cities[place]])
    return moves


def for_the_trust(survey: Survey, moves: list[Move]) -> Move:
    """The most remote city, which leaves the good ones to the players."""
    best, furthest = moves[0], -1.0
    for move in moves:
        if isinstance(move, PlaceTrust):
            remoteness = survey.chart.remoteness[survey.chart.ranks[move.city]]
            if remoteness > furthest:
                best, furthest = move, remoteness
    return best


def _score(firm: Firm, route: Route, count: i64) -> i64:
    return min(firm.size + count, firm.fuelled) * _PURSES + firm.money - route.costs[count]


def _wins(survey: Survey, firm: Firm, score: i64, still_to_build: i64 = -1) -> bool:
    """Whether a score beats the best that each rival can do once the game is ending."""
    turn = firm.turn if still_to_build < 0 else still_to_build
    for rival in survey.firms:
        if rival is not firm:
            route = route_of(survey, rival)
            count = route.affordable(rival.money) if rival.turn <= turn else 0
            if _score(rival, route, min(count, max(i64(0), rival.fuelled - rival.size))) > score:
                return False
    return True


def _chance_of_being_cut_off(survey: Survey, firm: Firm) -> float:
    """Whether a rival who builds later will end the game."""
    chance = 0.0
    for rival in survey.firms:
        if rival.turn < firm.turn:
            route = route_of(survey, rival)
            most = route.affordable(rival.money)
            if rival.size + most >= survey.end:
                finish = max(survey.end - rival.size, min(most, rival.fuelled - rival.size))
                if _wins(survey, rival, _score(rival, route, finish), firm.turn):
                    return 1.0
                chance = min(0.99, max(0.0, firm.weights.end_behind))
    return chance


def _drawbacks(outlook: Outlook, route: Route, count: i64) -> float:
    """What else `count` cities cost: money for the next auction, player order, an early Step 2."""
    survey, firm, weights = outlook.survey, outlook.firm, outlook.weights
    size = firm.size + count
    purse = float(firm.money - route.costs[count]) + survey.box.income(min(size, firm.fuelled))
    reserve = outlook.staged(weights.reserve_early, weights.reserve_late)
    cost = weights.liquidity * max(0.0, reserve - purse)

    lead = outlook.staged(weights.order_early, weights.order_late)
    step2: i64 = survey.position.step2_cities
    starts_step2 = survey.step == 1 and size >= step2
    squeeze = 0.0
    for rival in survey.firms:
        if rival is not firm:
            theirs, expected = route_of(survey, rival), rival.size
            if rival.turn < firm.turn:
                wanted = max(i64(0), rival.fuelled - rival.size)
                expected += min(wanted, theirs.affordable(rival.money))
            if size > expected or (size == expected and firm.fleet.highest > rival.fleet.highest):
                cost += lead
            starts_step2 = starts_step2 and rival.size < step2
            squeeze += _next_city(route, count) - _next_city(theirs, 0)
    if starts_step2:
        cost += weights.step2 - weights.step2_relief * squeeze / float(len(survey.firms) - 1)
    return cost


def _next_city(route: Route, count: i64) -> float:
    if count >= route.length:
        return float(_DEAR)
    return float(min(i64(_DEAR), route.costs[count + 1] - route.costs[count]))
