"""The few turns that are worth a search, out of the thousands that are legal."""

from typing import Final, final

from mypy_extensions import i64

from powergrid import Bid, Move, Scrap
from powergrid_bots.planning import cities
from powergrid_bots.planning.plants import Showroom
from powergrid_bots.planning.routes import first_choices, lay_out, route_of
from powergrid_bots.planning.survey import Firm, Route, Survey
from powergrid_bots.planning.turns import PASS, plan_turn
from powergrid_bots.searching.cheapest import cheapest_cities
from powergrid_bots.searching.policy import Policy, menu_for
from powergrid_bots.searching.simulation import UNASKED

_DOUBT: Final = 0.015  # how much worse a turn is expected to be if the policy did not propose it
_ELEKTRO: Final = 0.003  # about what one adds to a score
_OTHER_STARTS: Final = 7
_OTHER_ROUTES: Final = 3
_HIGHER_LIMITS: Final = (3, 7, 14)


@final
class Choice:
    """A turn's moves. With a bid goes a `limit`: how far to follow it up.

    `expected` is its score before any playout, apart from a constant.
    """

    def __init__(self, moves: list[Move], expected: float = 0.0, limit: int = UNASKED) -> None:
        self.moves = moves
        self.expected = expected
        self.limit = limit


def choices(
    survey: Survey, firm: Firm, moves: list[Move], policy: Policy, jitter: int
) -> list[Choice]:
    """The most promising comes first. `jitter` is added to the policy's limit for a plant."""
    first = moves[0]
    if isinstance(first, Bid):
        found = _bids(survey, firm, first, policy, jitter)
    elif (menu := menu_for(survey, firm, moves)) is not None:
        scores = policy.scores(menu)
        found = [Choice(turn, scores[place]) for place, turn in enumerate(menu.turns)]
        if menu.kind == "build":
            found += _other_cities(survey, firm, found)
    else:
        found = [Choice(plan_turn(survey, firm, moves)[:])]
        found += [Choice([move], -3 * _DOUBT) for move in moves if isinstance(move, Scrap)]
    found.sort(key=_unpromising)
    distinct: dict[tuple[frozenset[Move], int], Choice] = {}
    for choice in found:
        distinct.setdefault((frozenset(choice.moves), choice.limit), choice)
    return list(distinct.values())


def _unpromising(choice: Choice) -> float:
    return -choice.expected


def _bids(survey: Survey, firm: Firm, bid: Bid, policy: Policy, jitter: int) -> list[Choice]:
    """Dropping out, and limits around the policy's."""
    auction = survey.position.auction
    assert auction is not None
    card = survey.box.card(auction.plant)
    own = int(policy.limit(survey, firm, Showroom(survey), card, max(1, bid.amount - jitter)))
    own += jitter if own else 0
    least, money = max(own, bid.amount), int(firm.money)
    limits = [(least + bid.amount) // 2, bid.amount, *[least + more for more in _HIGHER_LIMITS]]
    found = [Choice([PASS], -_ELEKTRO * max(0, own + 1 - bid.amount), 0)]
    for limit in [least, *limits]:
        distance = abs(limit - max(own, bid.amount - 3))
        found.append(Choice([bid], -_ELEKTRO * distance / 2, min(limit, money)))
    return found


def _other_cities(survey: Survey, firm: Firm, menu: list[Choice]) -> list[Choice]:
    """The cheapest cities in place of the route's, one more than the route allows, other routes."""
    route, best = route_of(survey, firm), min(menu, key=_unpromising)
    wanted: i64 = len(best.moves) - 1
    found: list[Choice] = []
    for choice in menu:
        count: i64 = len(choice.moves) - 1
        if choice is best or firm.size + count >= min(survey.end, firm.fuelled):
            builds, price = cheapest_cities(survey, firm, count)
            if builds and price < route.costs[count]:
                saving = _ELEKTRO * float(route.costs[count] - price)
                found.append(Choice([*builds, PASS], choice.expected + min(saving, _DOUBT)))
    most = route.affordable(firm.money)
    builds, _ = cheapest_cities(survey, firm, most + 1)
    if builds:
        gain = _DOUBT if wanted == most < firm.fuelled - firm.size else -_DOUBT
        found.append(Choice([*builds, PASS], best.expected + 2 * gain))
    others = _OTHER_ROUTES if firm.size else _OTHER_STARTS
    for first in first_choices(survey, firm)[: others + 1] if wanted else []:
        other = Route()
        lay_out(survey, firm, other, first)
        builds = cities.as_moves(survey, other, min(wanted, other.affordable(firm.money)))
        found.append(Choice([*builds, PASS], best.expected - _DOUBT))
    return found
