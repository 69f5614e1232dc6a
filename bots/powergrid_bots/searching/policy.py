"""A quick player that has learnt from the search: it takes the best-scored turn of each menu."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid import Build, Buy, Move, Offer
from powergrid_bots.planning.fleets import Card
from powergrid_bots.planning.plants import Showroom
from powergrid_bots.planning.survey import Firm, Survey
from powergrid_bots.planning.turns import plan_turn
from powergrid_bots.searching.auction_menus import AuctionMenus
from powergrid_bots.searching.build_menu import build_menu
from powergrid_bots.searching.fuel_menu import fuel_menu
from powergrid_bots.searching.menu import Menu
from powergrid_bots.searching.network import Network

_STEP: Final = 6  # Elektro between the prices at which a plant is judged
_MAX_STEPS: Final = 16


@final
class Policy:
    def __init__(self, networks: dict[str, Network]) -> None:
        self._networks = networks

    def scores(self, menu: Menu) -> vec[float]:
        """What it expects the search to make of each turn, apart from a constant."""
        return self._networks[menu.kind].scores(menu.shared, menu.items)

    def turn(self, survey: Survey, firm: Firm, moves: list[Move]) -> list[Move]:
        """Like `plan_turn`. For bids, ask `limit`."""
        menu = menu_for(survey, firm, moves)
        if menu is None:
            return plan_turn(survey, firm, moves)
        if len(menu.turns) == 1:
            return menu.turns[0]
        scores, best = self.scores(menu), menu.planned
        for place in range(i64(len(scores))):
            if scores[place] > scores[best]:
                best = place
        return menu.turns[best]

    def limit(self, survey: Survey, firm: Firm, showroom: Showroom, card: Card, bid: i64) -> i64:
        """The price, from `bid` upwards, at which winning stops being better than dropping out."""
        menus = AuctionMenus(survey, firm, showroom)
        if not menus.wants(card):
            return 0
        planners = menus.buyer.limit(card.number)
        price, lead = bid, self._lead(menus.bids(card, bid, planners))
        if lead <= 0:
            return 0
        for _ in range(_MAX_STEPS):
            higher = min(price + _STEP, firm.money)
            if higher == price:
                break
            next_lead = self._lead(menus.bids(card, higher, planners))
            if next_lead <= 0:
                return price + i64(float(higher - price) * lead / (lead - next_lead))
            price, lead = higher, next_lead
        return price

    def _lead(self, bids: Menu) -> float:
        scores = self.scores(bids)
        return scores[1] - scores[0]


def menu_for(survey: Survey, firm: Firm, moves: list[Move]) -> Menu | None:
    """For an offer, fuel or cities. There is none for other decisions, or for a single move."""
    first = moves[0]
    if len(moves) == 1:
        return None
    if isinstance(first, Offer):
        return AuctionMenus(survey, firm, Showroom(survey)).offers(moves)
    if isinstance(first, Buy):
        return fuel_menu(survey, firm)
    if isinstance(first, Build):
        return build_menu(survey, firm)
    return None
