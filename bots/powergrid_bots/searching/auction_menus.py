"""The menus of the auction: which plant to offer, and whether to pay a price."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from powergrid import Bid, Move, Offer
from powergrid_bots.planning.budget import WORTHLESS
from powergrid_bots.planning.fleets import MOST_PLANTS, Card, Fleet
from powergrid_bots.planning.plants import Buyer, Showroom
from powergrid_bots.planning.survey import Firm, Survey
from powergrid_bots.planning.turns import PASS
from powergrid_bots.searching.menu import Menu, situation
from powergrid_bots.searching.network import flag, within

_HOPELESS: Final = -60.0  # a plant that the planner thinks loses more Elektro is left off the menu


@final
@mypyc_attr(acyclic=True)
class AuctionMenus:
    """For one player, until the next sale or pass."""

    def __init__(self, survey: Survey, firm: Firm, showroom: Showroom) -> None:
        self._survey = survey
        self._firm = firm
        self._showroom = showroom
        self.buyer = buyer = Buyer(survey, firm, showroom)
        buyer.appraise()
        shoppers = 0.0
        for rival in survey.firms:
            shoppers += flag(self._competes(rival))
        coming = showroom.coming
        self._shared = situation(
            buyer.outlook,
            shoppers,
            flag(shoppers == 0),
            within(buyer.coming_gain, -30, 150),
            0.0 if coming is None else min(float(coming.powers), 8.0),
        )

    def offers(self, moves: list[Move]) -> Menu:
        buyer, showroom = self.buyer, self._showroom
        menu, planned = Menu("offer", self._shared), buyer.offer(moves)
        for move in moves:
            chosen = move is planned
            if isinstance(move, Offer):
                card = self._survey.box.card(move.plant)
                if chosen or buyer.gains[showroom.current.index(card)] > _HOPELESS:
                    menu.add([move], self._item(card, move.bid, True, flag(chosen)), chosen)
            else:
                menu.add([move], self._nothing(flag(chosen)), chosen)
        return menu

    def bids(self, card: Card, price: i64, planners_limit: i64) -> Menu:
        """Dropping out, and then winning at this price."""
        menu, slack = Menu("bid", self._shared), within(float(planners_limit - price), -30, 30)
        menu.add([PASS], self._item(card, price, False, slack), slack < 0)
        menu.add([_bid(price)], self._item(card, price, True, slack), slack >= 0)
        return menu

    def wants(self, card: Card) -> bool:
        """Whether a plant is worth a thought."""
        gain = self.buyer.gains[self._showroom.current.index(card)]
        return gain > (WORTHLESS if self._survey.round == 1 else _HOPELESS)

    def _nothing(self, advice: float) -> vec[float]:
        return self._item(None, 0, False, advice)

    def _item(self, card: Card | None, price: i64, bought: bool, advice: float) -> vec[float]:
        """What comes of buying a plant, or of leaving it. `advice` is the planner's opinion."""
        survey, firm, buyer = self._survey, self._firm, self.buyer
        outlook, budget = buyer.outlook, buyer.budget
        fleet, money, gain = firm.fleet, firm.money, 0.0
        if bought and card is not None:
            fleet, money = survey.box.joined(buyer.kept, card), money - price
            gain = buyer.gain(card, price)
        if not bought or gain == WORTHLESS:
            budget.plan(fleet, money)
        size = firm.size + budget.cities
        powered = min(size, budget.running.capacity)

        other = -60.0  # the gain of the best other plant
        for place, each in enumerate(self._showroom.current):
            if each is not card:
                other = max(other, buyer.gains[place])
        contenders = need = purse = 0.0
        for rival in survey.firms:
            if card is not None and self._competes(rival) and rival.money >= price:
                upgrade = float(card.powers - _weakest(rival.fleet))
                contenders += flag(upgrade >= 2)
                need = max(need, min(upgrade, float(survey.end + 1 - rival.fleet.capacity)))
                purse = max(purse, float(rival.money - price))
        return vec[float](
            [
                flag(bought),
                advice,
                within(gain, -60, 200),
                within(gain - buyer.patience(), -40, 40),
                within(gain - other, -60, 60),
                min(float(price), 120.0),
                0.0 if card is None else within(float(price - card.number), -10, 60),
                0.0 if card is None else min(float(card.powers), 8.0),
                0.0 if card is None else flag(card.powers >= 5),
                0.0 if card is None else min(float(card.burns), 4.0),
                0.0 if card is None else min(float(card.burns) * outlook.prices[card.kind], 35.0),
                within(float(fleet.capacity - firm.fleet.capacity), -2, 8),
                within(outlook.running_cost(fleet) - outlook.running_cost(firm.fleet), -25, 30),
                min(float(_weakest(fleet)), 8.0),
                within(float(fleet.capacity - survey.end), -6, 3),
                within(float(fleet.capacity - size), -4, 8),
                within(float(fleet.capacity - budget.running.capacity), 0, 8),
                float(budget.cities),
                within(float(powered - firm.size), -5, 8),
                within(float(survey.end - size), -2, 6),
                min(float(budget.spare), 80.0),
                contenders,
                min(need, 8.0),
                min(purse, 100.0),
            ]
        )

    def _competes(self, rival: Firm) -> bool:
        return rival is not self._firm and self._showroom.shoppers >> rival.seat & 1 != 0


_BIDS: Final[dict[int, Bid]] = {}  # a move takes longer to make than to play


def _bid(amount: i64) -> Bid:
    move = _BIDS.get(amount)
    if move is None:
        move = _BIDS[amount] = Bid(int(amount))
    return move


def _weakest(fleet: Fleet) -> i64:
    """The capacity that a new plant would replace."""
    if len(fleet.cards) < MOST_PLANTS:
        return 0
    least = fleet.cards[0].powers
    for card in fleet.cards:
        least = min(least, card.powers)
    return least
