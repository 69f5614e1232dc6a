"""Whole turns, and whole games of them."""

from typing import Final

from mypy_extensions import i64

from powergrid import Bid, Build, Buy, Move, Offer, Pass, Run, Scrap, State
from powergrid_bots.planning import cities, fuel
from powergrid_bots.planning.plants import Buyer, Showroom
from powergrid_bots.planning.routes import route_of
from powergrid_bots.planning.survey import Firm, Survey

PASS: Final = Pass()
UNASKED: Final = -1  # a limit that is still to be worked out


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


def play_out(state: State, survey: Survey) -> None:
    """Finish a game, with a planner in every seat. `survey` is of this state."""
    while not state.is_over:
        play_turn(state, survey)


def play_turn(state: State, survey: Survey) -> None:
    """Play one player's turn, or all the bidding for one plant."""
    seat = state.to_move
    assert seat is not None
    firm, moves = survey.firms[seat], state.legal_moves()
    auction = state.auction
    if auction is not None:
        settle_auction(state, survey, auction.plant.number, [UNASKED] * len(survey.firms))
        return
    first = moves[0]
    if isinstance(first, Offer) or isinstance(first, Pass):  # noqa: SIM101 (quicker compiled)
        move = plan_turn(survey, firm, moves)[0]
        state.play(move)
        if isinstance(move, Offer) and state.auction is not None:
            settle_auction(state, survey, move.plant, [UNASKED] * len(survey.firms))
            return
    else:
        for move in plan_turn(survey, firm, moves):
            state.play(move)
    survey.update(firm)
    if isinstance(first, Buy) or survey.trust.burns:
        survey.read_tracks()


def settle_auction(state: State, survey: Survey, plant: i64, limits: list[int]) -> None:
    """Raise by one until a plant is sold, working out each bidder's limit only once."""
    auction = state.auction
    assert auction is not None
    showroom, leader, bidders = Showroom(survey), auction.leader, len(auction.bidders)
    while bidders > 1:
        seat = state.to_move
        assert seat is not None
        move = state.legal_moves()[0]
        if isinstance(move, Bid) and limits[seat] == UNASKED:
            limits[seat] = Buyer(survey, survey.firms[seat], showroom).limit(plant)
        if isinstance(move, Bid) and move.amount <= limits[seat]:
            leader = seat
            state.play(move)
        else:
            bidders -= 1
            state.play(PASS)
    survey.update(survey.firms[leader])
