"""The auction: what a plant is worth to a player, which to offer, and how far to bid."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from powergrid import Move, Offer, Scrap
from powergrid_bots.planning import shopping
from powergrid_bots.planning.budget import WORTHLESS, Budget
from powergrid_bots.planning.fleets import MOST_PLANTS, TRACKS, Card, Fleet
from powergrid_bots.planning.outlook import Outlook
from powergrid_bots.planning.survey import Firm, Survey

_NEXT: Final = 1  # cities of headroom
_FAR_NEXT: Final = 4


@final
@mypyc_attr(acyclic=True)
class Showroom:
    """The plant market, and who is still shopping. It holds until the next sale or pass."""

    def __init__(self, survey: Survey) -> None:
        position, box = survey.position, survey.box
        self.current = [box.card(plant) for plant in position.current_market]
        self.prices = vec[i64]([position.min_bid(card.number) for card in self.current])
        future = position.future_market
        self.coming = box.card(future[0]) if future else None
        self.shoppers: i64 = 0
        for seat in position.active:
            self.shoppers |= i64(1) << seat


@final
@mypyc_attr(acyclic=True)
class Buyer:
    """One player's view of a showroom. A plant's gain is its worth to them, less its price."""

    def __init__(self, survey: Survey, firm: Firm, showroom: Showroom) -> None:
        self._survey = survey
        self._firm = firm
        self._showroom = showroom
        self.outlook = outlook = Outlook(survey, firm)
        outlook.foresee_the_end(showroom.shoppers)
        self.budget = Budget(outlook, _tracks_left_for(survey, firm))
        self.reach = firm.size + self.budget.route.affordable(firm.money // 2)
        self.kept = firm.fleet
        if len(firm.fleet.cards) == MOST_PLANTS:
            self.kept = survey.box.fleet(firm.fleet.members & ~self._weakest().bit)
        self._as_is = self._worth(firm.fleet, firm.money)
        self.gains = vec[float]([0.0] * len(showroom.current))
        self.coming_gain = 0.0
        self._appraised = False

    def offer(self, moves: list[Move]) -> Move:
        """The plant that gains most, or the pass if waiting is better."""
        self.appraise()
        best = moves[-1]
        most = WORTHLESS if isinstance(best, Offer) else self.patience()
        for move in moves:
            if isinstance(move, Offer):
                gain = self.gains[self._place(move.plant)]
                if gain > most:
                    best, most = move, gain
        return best

    def limit(self, number: i64) -> i64:
        """The highest bid that beats dropping out and taking what is left."""
        showroom, firm, weights = self._showroom, self._firm, self._firm.weights
        lot = self._place(number)
        card, price = showroom.current[lot], showroom.prices[lot]
        if self._survey.round > 1 and self.gain(card, price) <= 0:
            return 0
        self.appraise()
        otherwise = WORTHLESS if self._survey.round == 1 else self.patience()
        for place, other in enumerate(showroom.current):
            if place != lot:
                gain = self.gains[place]
                otherwise = max(otherwise, gain * self._share(other) if gain > 0 else gain)
        if showroom.coming is not None and self.coming_gain > 0:
            share = weights.coming * self._share(showroom.coming)
            otherwise = max(otherwise, share * self.coming_gain)
        otherwise += weights.turnover * self._rivals(0)
        fleet = self._survey.box.joined(self.kept, card)
        target = self._as_is + otherwise - self._lasting_worth(fleet)
        self.budget.plan(fleet, firm.money, target)
        boldness = self.outlook.staged(weights.boldness_early, weights.boldness_late)
        boldness += (1 - boldness) * self.outlook.ending
        most = float(price) + boldness * (self.budget.most_to_pay - float(price))
        return i64(max(0.0, min(most, float(firm.money))))

    def scrap(self, moves: list[Move]) -> Move:
        box, firm = self._survey.box, self._firm
        best, most = moves[0], WORTHLESS
        for move in moves:
            if isinstance(move, Scrap):
                kept = box.fleet(firm.fleet.members & ~box.card(move.plant).bit)
                worth = self._worth(kept, firm.money)
                if worth > most:
                    best, most = move, worth
        return best

    def appraise(self) -> None:
        """Fill in `gains`, for the plants on sale, and `coming_gain`, for the next one."""
        if not self._appraised:
            showroom = self._showroom
            for place, card in enumerate(showroom.current):
                self.gains[place] = self.gain(card, showroom.prices[place])
            if showroom.coming is not None:
                self.coming_gain = self.gain(showroom.coming, showroom.coming.number)
            self._appraised = True

    def gain(self, card: Card, price: i64) -> float:
        """WORTHLESS for a plant that is out of the question. For any other, `budget` is planned."""
        if price > self._firm.money:
            return WORTHLESS
        fleet = self._survey.box.joined(self.kept, card)
        if fleet.capacity < self._firm.fleet.capacity and self.outlook.ending == 0:
            return WORTHLESS
        return self._worth(fleet, self._firm.money - price) - float(price) - self._as_is

    def patience(self) -> float:
        """The gain of buying nothing, and choosing from next round's market."""
        outlook, weights = self.outlook, self._firm.weights
        patience = outlook.staged(weights.patience_early, weights.patience_late)
        return (patience + weights.hope * max(0.0, self.coming_gain)) * (1 - outlook.ending)

    def _share(self, card: Card) -> float:
        """How much of a plant's gain is left by the rivals who can pay for it."""
        weights = self._firm.weights
        return max(0.0, weights.fallback - weights.contest * self._rivals(card.number))

    def _rivals(self, price: i64) -> float:
        """How many who can pay this will still be shopping, after one has won the auction."""
        rivals = -1.0
        for rival in self._survey.firms:
            active = self._showroom.shoppers >> rival.seat & 1 != 0
            if active and rival is not self._firm and rival.money > price:
                rivals += 1
        return max(0.0, rivals)

    def _worth(self, fleet: Fleet, money: i64) -> float:
        return self.budget.plan(fleet, money) + self._lasting_worth(fleet)

    def _lasting_worth(self, fleet: Fleet) -> float:
        """What these plants are worth after this round."""
        outlook, weights, firm = self.outlook, self._firm.weights, self._firm
        worth = 0.0
        for card in fleet.cards:
            worth += self._plant_worth(card)
        for fuel in range(i64(TRACKS)):
            need = float(fleet.need[fuel])
            worth -= weights.same_fuel * need * need * outlook.rounds_left / 4
            lost = max(i64(0), -shopping.room(fleet, firm.stock, fuel))
            worth -= weights.stock * float(min(lost, firm.stock[fuel])) * outlook.prices[fuel]
        capacity = min(float(fleet.capacity), float(self._survey.end) + weights.surplus_capacity)
        near = min(capacity, float(self.reach + _NEXT))
        far = min(capacity, float(self.reach + _FAR_NEXT))
        worth += near * outlook.staged(weights.headroom_early, weights.headroom_late)
        worth += far * outlook.staged(weights.far_headroom_early, weights.far_headroom_late)
        worth += capacity * outlook.staged(weights.capacity_early, weights.capacity_late)
        if self._survey.round == 1:
            worth -= weights.opening_number * float(fleet.highest)
        return worth * (1 - outlook.ending)

    def _plant_worth(self, card: Card) -> float:
        """Its earnings for as long as it will be kept, and a premium if it needs no successor."""
        outlook, weights, powers = self.outlook, self._firm.weights, float(card.powers)
        life = min(outlook.rounds_left, weights.life + weights.life_per_city * powers)
        earnings = weights.output * powers - float(card.burns) * outlook.prices[card.kind]
        if card.powers < 3:
            premium = 0.0
        elif card.powers < 5:
            premium = weights.size_3 if card.powers == 3 else weights.size_4
        elif card.powers < 7:
            premium = weights.size_5 if card.powers == 5 else weights.size_6
        else:
            premium = weights.size_7
        return life * earnings + premium * outlook.staged(weights.size_early, 1.0)

    def _weakest(self) -> Card:
        cards = self._firm.fleet.cards
        weakest, least = cards[0], -WORTHLESS
        ending = self.outlook.ending
        for card in cards:
            at_the_end = self._firm.weights.final_city * float(card.powers) - float(card.burns)
            worth = self._plant_worth(card) * (1 - ending) + at_the_end * (0.1 + ending)
            if worth < least:
                weakest, least = card, worth
        return weakest

    def _place(self, number: i64) -> i64:
        for place, card in enumerate(self._showroom.current):
            if card.number == number:
                return place
        raise ValueError(f"plant {number} is not on sale")


def _tracks_left_for(survey: Survey, firm: Firm) -> vec[i64]:
    """The tracks once those who buy first have fuel for a run."""
    tracks = survey.tracks[:]
    for rival in survey.firms:
        if rival.turn > firm.turn:
            shopping.take(shopping.basket(survey.box, rival.fleet, rival.stock, tracks), tracks)
    if firm.turn == 0 and survey.trust.burns:
        nothing = vec[i64]([0] * TRACKS)
        shopping.take(shopping.basket(survey.box, survey.trust, nothing, tracks), tracks)
    return tracks
