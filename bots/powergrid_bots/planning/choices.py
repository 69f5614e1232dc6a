"""The few turns that are worth a search, out of the thousands that are legal."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid import Bid, Build, Buy, Move, Offer, Scrap
from powergrid_bots.planning import cities, fuel, shopping
from powergrid_bots.planning.fleets import TRACKS
from powergrid_bots.planning.routes import first_choices, lay_out, route_of
from powergrid_bots.planning.survey import Firm, Route, Survey
from powergrid_bots.planning.turns import PASS, UNASKED, bid_limit, plan_turn

_OTHER_STARTS: Final = 5
_OTHER_ROUTES: Final = 3
_HIGHER_LIMITS: Final = (4, 12)


@final
class Choice:
    """A turn's moves. With a bid goes a `limit`: how far to follow it up."""

    def __init__(self, moves: list[Move], limit: int = UNASKED) -> None:
        self.moves = moves
        self.limit = limit


def choices(survey: Survey, firm: Firm, moves: list[Move]) -> list[Choice]:
    """The planner's own choice comes first."""
    first = moves[0]
    if isinstance(first, Bid):
        return _bids(survey, firm, first)
    turns = [plan_turn(survey, firm, moves)]
    if isinstance(first, Offer | Scrap):
        turns += [[move] for move in moves]
    elif isinstance(first, Buy):
        turns += [[*fuel.as_moves(tokens), PASS] for tokens in _baskets(survey, firm)]
    elif isinstance(first, Build):
        turns += [[*builds, PASS] for builds in _builds(survey, firm, len(turns[0]) - 1)]
    distinct: dict[frozenset[Move], Choice] = {}
    for turn in turns:
        distinct.setdefault(frozenset(turn), Choice(turn))
    return list(distinct.values())


def _bids(survey: Survey, firm: Firm, bid: Bid) -> list[Choice]:
    own = int(bid_limit(survey, firm))
    least = max(own, bid.amount)
    limits = [least, (least + bid.amount) // 2, *[least + more for more in _HIGHER_LIMITS]]
    limits = [min(limit, int(firm.money)) for limit in limits]
    raises = [Choice([bid], limit) for limit in dict.fromkeys(limits)]
    return [*raises, Choice([PASS])] if own >= bid.amount else [Choice([PASS]), *raises]


def _baskets(survey: Survey, firm: Firm) -> list[vec[i64]]:
    """Fuel for just one run of most of the plants; or the plan, with more of one fuel."""
    baskets: list[vec[i64]] = []
    for part in firm.fleet.parts:
        if part.capacity >= min(firm.size - 1, firm.fleet.capacity):
            baskets.append(fuel.for_one_run(survey, firm, part))
    planned = fuel.purchases(survey, firm)
    stock = planned[:]
    for kind in range(i64(TRACKS)):
        stock[kind] += firm.stock[kind]
    for kind in range(i64(TRACKS)):
        most = min(shopping.room(firm.fleet, stock, kind), survey.tracks[kind] - planned[kind])
        if most > 0:
            hoard = planned[:]
            hoard[kind] += most
            baskets.append(hoard)
    return [tokens for tokens in baskets if _price(survey, tokens) <= firm.money]


def _price(survey: Survey, tokens: vec[i64]) -> i64:
    return shopping.bill(survey.box, (tokens[0], tokens[1], tokens[2], tokens[3]), survey.tracks)


def _builds(survey: Survey, firm: Firm, planned: i64) -> list[list[Move]]:
    """A city or two more or fewer than planned, enough to end the game, or other cities."""
    route = route_of(survey, firm)
    most = route.affordable(firm.money)
    turns: list[list[Move]] = []
    for count in range(most + 1):
        if planned - 2 <= count <= planned + 2 or firm.size + count >= survey.end:
            turns.append(cities.as_moves(survey, route, count))
    others = _OTHER_ROUTES if firm.size else _OTHER_STARTS
    for first in first_choices(survey, firm)[: others + 1] if planned else []:
        other = Route()
        lay_out(survey, firm, other, first)
        turns.append(cities.as_moves(survey, other, min(planned, other.affordable(firm.money))))
    return turns
