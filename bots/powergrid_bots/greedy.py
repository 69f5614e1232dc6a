"""The bot to copy, and the anchor of ratings: its play never changes.

It remembers nothing and draws no lots, so it can take over any seat at any move.
"""

from mypy_extensions import mypyc_attr

import arena
from powergrid import Bid, Build, Buy, Move, Offer, Pass, Plant, Run, Scrap, View

PASS = Pass()


@mypyc_attr(allow_interpreted_subclasses=True)  # a copy of this bot does not need this line
class Greedy(arena.Bot):
    """Takes the best deal of the moment. The bot to copy."""

    def act(self, view: View) -> Move:
        moves = view.legal_moves()
        first = moves[0]
        if isinstance(first, Offer):
            return self.offer(view)
        if isinstance(first, Bid) and (auction := view.auction):
            return first if first.amount <= self.limit(view, auction.plant) else PASS
        if isinstance(first, Scrap):
            return self.scrap(view)
        if isinstance(first, Buy):
            return self.buy(view)
        if isinstance(first, Build):
            return self.build(view)
        if isinstance(first, Run):
            return self.run(view)
        return first  # a city for the Trust, or a pass that is the only move

    def limit(self, view: View, plant: Plant) -> int:
        """The most to pay for a plant: nothing, unless the network will soon need it."""
        me = view.me
        weakest = min([owned.powers for owned in me.plants]) if len(me.plants) == 3 else 0
        gain = plant.powers - weakest
        if gain <= 0 or me.capacity > min(me.city_count + 2, view.end_cities):
            return 0
        return plant.number + 2 * gain - plant.burns

    def offer(self, view: View) -> Move:
        """Offer the plant whose limit is furthest above its price."""
        moves = view.legal_moves()
        best, most = moves[-1], -1  # a pass, except in round 1
        for move in moves:
            if isinstance(move, Offer):
                margin = self.limit(view, view.plant(move.plant)) - move.bid
                if margin > most:
                    best, most = move, margin
        return best

    def scrap(self, view: View) -> Move:
        """Give up the plant that powers least."""
        scraps = [move for move in view.legal_moves() if isinstance(move, Scrap)]
        return min(scraps, key=lambda move: view.plant(move.plant).powers)

    def buy(self, view: View) -> Move:
        """Fuel each plant for one run, best first, until the next few cities are covered."""
        me = view.me
        spare, covered = me.fuel, 0
        for plant in reversed(me.plants):
            if covered >= me.city_count + 3:
                break
            covered += plant.powers
            if plant.fuel == "green":
                continue
            fuels = ["gas", "oil"] if plant.fuel == "hybrid" else [plant.fuel]
            missing = plant.burns
            for fuel in fuels:
                used = min(spare[fuel], missing)
                spare[fuel] -= used
                missing -= used
            if missing and (move := self.cheapest(view, fuels, missing)):
                return move
        return PASS

    def cheapest(self, view: View, fuels: list[str], count: int) -> Buy | None:
        """The cheapest way to buy this many tokens of one of these fuels, if there is any."""
        best, least = None, view.me.money + 1
        for fuel in fuels:
            cost = view.fuel_cost(fuel, count)
            if cost is not None and cost < least and count <= view.me.room(fuel):
                best, least = Buy(fuel, count), cost
        return best

    def build(self, view: View) -> Move:
        """Add the cheapest city, if the plants can power it or there is money to spare."""
        me, costs = view.me, view.city_costs()
        city = min(costs, key=lambda city: costs[city])
        if me.city_count < me.capacity or me.money - costs[city] >= 100:
            return Build(city)
        return PASS

    def run(self, view: View) -> Move:
        """Power the most cities on the fewest tokens."""
        cities = view.me.city_count
        best: Move = PASS
        most = 0
        for move in view.legal_moves():
            if isinstance(move, Run):
                plants = [view.plant(number) for number in move.plants]
                powered = min(cities, sum([plant.powers for plant in plants]))
                worth = 100 * powered - sum([plant.burns for plant in plants])
                if worth > most:
                    best, most = move, worth
        return best
