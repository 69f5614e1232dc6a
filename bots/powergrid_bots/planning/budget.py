"""The best use of a player's money this round: which plants to fuel, and how many cities."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from powergrid_bots.planning import shopping
from powergrid_bots.planning.fleets import COAL, GAS, OIL, URANIUM, Fleet
from powergrid_bots.planning.outlook import Outlook
from powergrid_bots.planning.routes import route_of

WORTHLESS: Final = -1e9


@final
@mypyc_attr(acyclic=True)
class Budget:
    """`tracks` are the fuel tracks as the player expects to find them."""

    def __init__(self, outlook: Outlook, tracks: vec[i64]) -> None:
        weights = outlook.weights
        self.outlook = outlook
        self.tracks = tracks
        self.route = route_of(outlook.survey, outlook.firm)
        self._land = outlook.staged(weights.land_early, weights.land_late)
        self._growth = outlook.staged(weights.growth_early, weights.growth_late)
        # What `plan` found.
        self.running: Fleet = outlook.firm.fleet
        self.cities: i64 = 0
        self.spare: i64 = 0
        self.most_to_pay = 0.0

    def plan(self, fleet: Fleet, money: i64, target: float = 0.0) -> float:
        """What the round can gain, net of spending, with these plants and this money.

        It also finds `most_to_pay`: the most that could be given up first, to still gain `target`.
        """
        outlook, route = self.outlook, self.route
        box, firm, prices = outlook.survey.box, outlook.firm, outlook.prices
        stored = outlook.weights.stock * (1 - outlook.ending)
        best = self.most_to_pay = WORTHLESS
        for part in fleet.parts:
            if best > WORTHLESS and part.capacity + 1 < min(firm.size, fleet.capacity):
                break  # no saving on fuel pays for leaving two cities dark
            tokens = shopping.basket(box, part, firm.stock, self.tracks)
            bill = shopping.bill(box, tokens, self.tracks)
            if bill > money:
                continue
            coal, gas, oil, uranium = tokens
            bought = float(coal) * prices[COAL] + float(gas) * prices[GAS]
            bought += float(oil) * prices[OIL] + float(uranium) * prices[URANIUM]
            fuel = float(bill) + stored * (outlook.running_cost(part) - bought)
            for count in range(route.affordable(money - bill) + 1):
                gain = self.network_worth(count, fleet.capacity, part.capacity) - fuel
                spare = money - bill - route.costs[count]
                self.most_to_pay = max(self.most_to_pay, min(float(spare), gain - target))
                if gain > best:
                    best, self.running, self.cities, self.spare = gain, part, count, spare
        return best

    def network_worth(self, count: i64, capacity: i64, output: i64) -> float:
        """Of adding `count` cities, less their price, where `output` of `capacity` has fuel."""
        outlook = self.outlook
        size = outlook.firm.size + count
        powered = min(size, output)
        beyond = float(max(i64(0), size - max(capacity, outlook.firm.size)))
        excess = float(max(i64(0), outlook.firm.size - capacity))
        going_on = outlook.survey.box.income(powered) + self._land * float(count)
        going_on += self._growth * float(min(size, capacity))
        going_on -= outlook.weights.overbuilding * beyond * (beyond + 2 * excess)
        at_the_end = outlook.weights.final_city * float(powered)
        return going_on + (at_the_end - going_on) * outlook.ending - float(self.route.costs[count])
