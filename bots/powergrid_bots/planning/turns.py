"""The planner's whole turn, in any phase."""

from typing import Final

from mypy_extensions import i64

from powergrid import Bid, Build, Buy, Move, Offer, Pass, Run, Scrap
from powergrid_bots.planning import cities, fuel
from powergrid_bots.planning.plants import Buyer, Showroom
from powergrid_bots.planning.routes import route_of
from powergrid_bots.planning.survey import Firm, Survey

PASS: Final = Pass()


def plan_turn(survey: Survey, firm: Firm, moves: list[Move]) -> list[Move]:
    """What the player to move does before anyone else moves. `moves` are the legal ones."""
    first = moves[0]
    if len(moves) == 1:
        return moves
    if isinstance(first, Buy):
        plan = fuel.as_moves(fuel.purchases(survey, firm))
        plan.append(PASS)
        return plan
    if isinstance(first, Build):
        plan = cities.as_moves(survey, route_of(survey, firm), cities.how_many(survey, firm))
        plan.append(PASS)
        return plan
    if isinstance(first, Run):
        return [fuel.run(survey, firm, moves)]
    if isinstance(first, Offer):
        return [Buyer(survey, firm, Showroom(survey)).offer(moves)]
    if isinstance(first, Scrap):
        return [Buyer(survey, firm, Showroom(survey)).scrap(moves)]
    if isinstance(first, Bid):
        return [first if first.amount <= bid_limit(survey, firm) else PASS]
    return [cities.for_the_trust(survey, moves)]


def bid_limit(survey: Survey, firm: Firm) -> i64:
    """How far this player would go in the auction under way."""
    auction = survey.position.auction
    assert auction is not None
    return Buyer(survey, firm, Showroom(survey)).limit(auction.plant.number)
