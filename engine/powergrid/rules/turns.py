"""Which moves answer which question, and which phase follows which."""

from typing import Final

from mypy_extensions import i64

from powergrid import fields
from powergrid.components import Phase
from powergrid.core.bits import NONE
from powergrid.core.game import (
    BIDDING,
    BUILDING,
    BUYING,
    OFFERING,
    OVER,
    PLACING,
    RUNNING,
    SCRAPPING,
    Company,
    Game,
)
from powergrid.errors import IllegalMove
from powergrid.moves import Bid, Build, Buy, Move, Offer, Pass, PlaceTrust, Run, Scrap, bounded
from powergrid.rules import (
    auction,
    building,
    bureaucracy,
    network,
    order,
    resources,
    scoring,
    steps,
    trust,
)

# By what is asked: its phase, and the words for it.
_QUESTIONS: Final = {
    PLACING: (Phase.SETUP, "place a city for the Trust"),
    OFFERING: (Phase.AUCTION, "offer a plant or pass"),
    BIDDING: (Phase.AUCTION, "bid or pass"),
    SCRAPPING: (Phase.AUCTION, "scrap a plant"),
    BUYING: (Phase.RESOURCES, "buy fuel or pass"),
    BUILDING: (Phase.BUILDING, "build or pass"),
    RUNNING: (Phase.BUREAUCRACY, "run plants or pass"),
    OVER: (Phase.OVER, ""),
}
PHASES: Final = [_QUESTIONS[asked][0] for asked in range(len(_QUESTIONS))]


def legal_moves(game: Game) -> list[Move]:
    asked = game.asked
    if asked == BUYING:
        return resources.purchases(game)
    if asked == BUILDING:
        return building.builds(game)
    if asked == BIDDING:
        return auction.bids(game)
    if asked == OFFERING:
        return auction.offers(game)
    if asked == RUNNING:
        return bureaucracy.runs(game)
    if asked == SCRAPPING:
        return auction.scraps(game)
    if asked == PLACING and game.trust is not None:
        return trust.placements(game, game.trust)
    return []


def play(game: Game, move: object) -> None:
    asked = game.asked
    if isinstance(move, Pass):
        _pass(game, move)
    elif asked == BUYING and isinstance(move, Buy):
        resources.buy(game, move)
    elif asked == BUILDING and isinstance(move, Build):
        building.build(game, move)
    elif asked == BIDDING and isinstance(move, Bid):
        auction.bid(game, move)
    elif asked == OFFERING and isinstance(move, Offer):
        auction.offer(game, move)
    elif asked == RUNNING and isinstance(move, Run):
        bureaucracy.run(game, move)
    elif asked == SCRAPPING and isinstance(move, Scrap):
        auction.scrap(game, move)
    elif asked == PLACING and isinstance(move, PlaceTrust) and game.trust is not None:
        trust.place(game, game.trust, move)
    else:
        raise _out_of_place(game, move)
    if game.to_move == NONE:
        _next_phase(game)


def cost(game: Game, player: Company, move: object) -> i64:
    """What the player pays for a move; for a bid, if it wins."""
    if isinstance(move, Build):
        return network.price(game, player, building.site(game, player, move))
    if isinstance(move, Buy):
        return resources.cost(game, move)
    if isinstance(move, Bid):
        return bounded(move.amount)
    if isinstance(move, Offer):
        return auction.opening_price(game, move)
    if not isinstance(move, Move):
        raise _out_of_place(game, move)
    return 0


def _pass(game: Game, move: Pass) -> None:
    asked = game.asked
    if asked == BUYING:
        resources.end_turn(game)
    elif asked == BUILDING:
        building.end_turn(game)
    elif asked == BIDDING:
        auction.drop_out(game)
    elif asked == OFFERING:
        auction.opt_out(game)
    elif asked == RUNNING:
        bureaucracy.collect(game, 0)
    else:
        raise _out_of_place(game, move)


def _next_phase(game: Game) -> None:
    ended = game.asked
    if ended == PLACING:
        auction.start(game)
    elif ended == OFFERING:
        auction.finish(game)
        steps.begin_step3_if_due(game)
        resources.start(game)
    elif ended == BUYING:
        building.start(game)
    elif ended == BUILDING and scoring.is_last_round(game):
        game.asked = OVER
    elif ended == BUILDING:
        steps.begin_step3_if_due(game)
        bureaucracy.start(game)
    else:
        bureaucracy.finish(game)
        game.round += 1
        steps.begin_step3_if_due(game)
        order.rank_players(game)
        auction.start(game)


def _out_of_place(game: Game, move: object) -> IllegalMove:
    if not isinstance(move, Move):
        hint = ". parse_move turns text into one" if isinstance(move, str) else ""
        return IllegalMove(f"{fields.shown(move)} is not a move{hint}")
    if game.asked == OVER:
        return IllegalMove("the game is over")
    task = _QUESTIONS[game.asked][1]
    return IllegalMove(
        f"{fields.shown(str(move))} is out of place: seat {game.to_move} must {task}"
    )
