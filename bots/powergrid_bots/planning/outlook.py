"""What one player expects: how long the game will last, and what fuel will cost."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from powergrid_bots.planning import shopping
from powergrid_bots.planning.fleets import COAL, GAS, HYBRID, OIL, TRACKS, URANIUM, Fleet
from powergrid_bots.planning.routes import route_of
from powergrid_bots.planning.survey import Firm, Survey

_FINISHING_RUN: Final = 8  # nobody is expected to add more cities than this in one turn
_UPGRADE: Final = 2  # the capacity that a player who can still buy a plant is expected to gain


@final
@mypyc_attr(acyclic=True)
class Outlook:
    def __init__(self, survey: Survey, firm: Firm) -> None:
        self.survey = survey
        self.firm = firm
        self.weights = weights = firm.weights
        largest: i64 = 0
        total: i64 = 0
        self.demand = vec[float]([0.0] * TRACKS)  # rivals' in a round, and the Trust's
        self._add_demand(survey.trust)
        for each in survey.firms:
            largest, total = max(largest, each.size), total + each.size
            if each is not firm:
                self._add_demand(each.fleet)
        size = (float(largest) + float(total) / float(len(survey.firms))) / 2
        self.largest = largest
        self.progress = min(1.0, size / float(survey.end))
        # After this one, if it is not the last.
        self.rounds_left = max(1.0, (float(survey.end) - size) / max(0.1, weights.pace) - 1)
        self.ending = 0.0  # the chance that it is the last

        self.prices = prices = vec[float]([0.0] * (TRACKS + 2))  # of a token, by kind of plant
        prices[COAL] = self._expected_price(COAL) + weights.coal
        prices[GAS] = self._expected_price(GAS) + weights.gas
        prices[OIL] = self._expected_price(OIL) + weights.oil
        prices[URANIUM] = self._expected_price(URANIUM) + weights.uranium
        prices[HYBRID] = min(prices[GAS], prices[OIL])

    def staged(self, early: float, late: float) -> float:
        return early + (late - early) * self.progress

    def price_at(self, fuel: i64, level: float) -> float:
        """A token's price on a track that is expected to hold `level`."""
        box = self.survey.box
        level = min(level, float(box.spaces(fuel)))
        if level <= 0:
            return self.weights.shortage
        whole = i64(level)
        below = float(box.price(fuel, whole, 1)) if whole else self.weights.shortage
        above = float(box.price(fuel, min(whole + 1, box.spaces(fuel)), 1))
        return below + (above - below) * (level - float(whole))

    def running_cost(self, fleet: Fleet) -> float:
        cost = 0.0
        for kind in range(i64(HYBRID + 1)):
            cost += float(fleet.need[kind]) * self.prices[kind]
        return cost

    def foresee_the_end(self, shoppers: i64) -> None:
        """Set `ending`, before the building phase. `shoppers` has a bit for each active seat."""
        survey, weights = self.survey, self.weights
        if survey.round >= survey.last_round:
            self.ending = 1.0
        if self.largest + _FINISHING_RUN < survey.end:
            return
        scores = vec[i64]([0] * len(survey.firms))
        chances = vec[float]([0.0] * len(survey.firms))
        for firm in survey.firms:
            route, capacity = route_of(survey, firm), firm.fleet.capacity
            tokens = shopping.basket(survey.box, firm.fleet, firm.stock, survey.tracks)
            money = firm.money - min(shopping.bill(survey.box, tokens, survey.tracks), i64(50))
            if shoppers >> firm.seat & 1 and capacity < survey.end:
                money, capacity = money - i64(weights.end_plant), capacity + _UPGRADE
            scores[firm.seat] = min(capacity, firm.size + route.affordable(money))
            if 0 < survey.end - firm.size <= route.length:
                slack = float(money - route.costs[survey.end - firm.size])
                chances[firm.seat] = 0.5 + slack / max(1.0, weights.end_blur)
                if chances[firm.seat] > 0:
                    scores[firm.seat] = max(scores[firm.seat], min(capacity, survey.end))
        for seat in range(len(scores)):
            will = 1.0
            for rival in range(len(scores)):
                if rival != seat and scores[rival] >= scores[seat]:
                    level = scores[rival] == scores[seat]
                    will = min(will, weights.end_level if level else weights.end_behind)
            self.ending = max(self.ending, min(1.0, max(0.0, chances[seat])) * will)

    def _add_demand(self, fleet: Fleet) -> None:
        for fuel in range(i64(TRACKS)):
            self.demand[fuel] += float(fleet.need[fuel])
        self.demand[GAS] += float(fleet.need[HYBRID]) / 2
        self.demand[OIL] += float(fleet.need[HYBRID]) / 2

    def _expected_price(self, fuel: i64) -> float:
        survey, demand = self.survey, self.demand[fuel]
        trend = float(survey.refill[fuel] - self.firm.fleet.need[fuel]) - demand
        return self.price_at(fuel, float(survey.tracks[fuel]) + self.weights.drift * trend)
