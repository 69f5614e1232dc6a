"""The first rung above `builder`: a plant is worth what it will earn before the game ends."""

from typing import Final

from powergrid import Move, Offer, Plant, View
from powergrid_bots.builder import Builder

OUTPUT: Final = 2  # what a plant earns in a round, for each city that it can power
NEEDED: Final = 8  # and once, for each city that would soon be dark without it
NEEDED_LATE: Final = 44  # that much more by the end of the game
SMALL: Final = 8  # a smaller gain is not worth the round's one purchase
NO_FUEL: Final = 12  # a token's price when the track is empty


class Valuer(Builder):
    """Prices a plant by what it will earn, and skips small upgrades."""

    def offer(self, view: View) -> Move:
        """Offer the most profitable plant."""
        moves = view.legal_moves()
        offers = [move for move in moves if isinstance(move, Offer)]
        best = max(offers, key=lambda move: self.profit(view, view.plant(move.plant)))
        must_buy = view.round == 1
        return best if must_buy or self.profit(view, view.plant(best.plant)) > 0 else moves[-1]

    def limit(self, view: View, plant: Plant) -> int:
        """Bid away a third of the profit."""
        profit = self.profit(view, plant)
        return view.min_bid(plant) + int(profit / 3) if profit > 0 else 0

    def profit(self, view: View, plant: Plant) -> float:
        """What a plant adds, less its price, and less the chance of a better one next round."""
        me = view.me
        gain = self.earnings(view, plant)
        if len(me.plants) == 3:
            gain -= self.earnings(view, min(me.plants, key=lambda owned: owned.powers))
        soon = me.city_count + 2
        needed = min(self.capacity_with(view, plant), soon) - min(me.capacity, soon)
        gain += needed * (NEEDED + NEEDED_LATE * self.progress(view))
        return gain - view.min_bid(plant) - (SMALL if view.round > 1 else 0)

    def earnings(self, view: View, plant: Plant) -> float:
        """For as long as it will be kept. A network gains about two cities a round."""
        rounds_left = max(1.0, (1 - self.progress(view)) * view.end_cities / 2)
        rounds = min(rounds_left, 1 + 0.7 * plant.powers)  # a small plant is soon scrapped
        return rounds * (OUTPUT * plant.powers - self.running_cost(view, plant))

    def capacity_with(self, view: View, plant: Plant) -> int:
        """After buying this plant, and scrapping the weakest of three."""
        return sum(sorted([owned.powers for owned in view.me.plants])[-2:]) + plant.powers

    def running_cost(self, view: View, plant: Plant) -> int:
        """Of one run, at today's prices."""
        if plant.fuel == "green":
            return 0
        fuels = ["gas", "oil"] if plant.fuel == "hybrid" else [plant.fuel]
        costs = [view.fuel_cost(fuel, plant.burns) for fuel in fuels]
        return min([NO_FUEL * plant.burns if cost is None else cost for cost in costs])

    def progress(self, view: View) -> float:
        """From 0 at the start of the game to 1 at its end."""
        return min(1.0, max([player.city_count for player in view.players]) / view.end_cities)
