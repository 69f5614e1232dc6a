"""The second rung: a plant is worth only its lead over what could be had in its place.

That may be another plant on sale, or a larger one next round that will last to the end.
"""

import math
from typing import Final

from powergrid import Plant, View
from powergrid_bots.valuer import Valuer

# Each counts in full at the end of the game, and for less before.
FINAL_CITY: Final = 9  # capacity that the last round can use, for each city
KEEPER: Final = 25  # a plant for five cities or more, which needs no successor
WAITING: Final = 33  # what next round's market is expected to offer

LAST_CHANCE: Final = 13  # for any plant, when there may be no next round
COMING: Final = 0.7  # the chance of getting the plant that this sale brings down
SHARE: Final = 0.6  # of a plant's lead, the most to bid away


class Haggler(Valuer):
    """Bids only a plant's lead over the next best, and collects plants for the last round."""

    def limit(self, view: View, plant: Plant) -> int:
        """Losing an auction costs only the difference, since another plant can still be had."""
        next_best = 0.0
        for other in [*view.current_market, *view.future_market[:1]]:
            if other != plant and other <= view.me.money:
                chance = 1.0 if other in view.current_market else COMING
                next_best = max(next_best, chance * self.profit(view, other))
        lead = self.profit(view, plant) - next_best
        return view.min_bid(plant) + int(SHARE * lead) if lead >= 0 else 0

    def profit(self, view: View, plant: Plant) -> float:
        """Late in the game, only a large step towards the last round's capacity beats waiting."""
        me, end = view.me, view.end_cities
        gain = FINAL_CITY * (min(self.capacity_with(view, plant), end) - min(me.capacity, end))
        gain += LAST_CHANCE if self.may_end(view) else -WAITING
        return super().profit(view, plant) + self.progress(view) * gain - self.crowding(view, plant)

    def earnings(self, view: View, plant: Plant) -> float:
        """A plant that is kept to the end saves buying another, but its fuel will get dearer."""
        progress = self.progress(view)
        keeper = KEEPER * (0.3 + progress) * math.sqrt(max(0, plant.powers - 4))
        dearer = 2 * (1 - progress) * self.running_cost(view, plant)
        return super().earnings(view, plant) + keeper - dearer

    def crowding(self, view: View, plant: Plant) -> float:
        """The cost of a fuel that the table burns faster than it comes back."""
        if plant.fuel not in view.refill:
            return 0.0
        owned = [each for player in view.players for each in player.plants]
        demand = sum([each.burns for each in [*owned, plant] if each.fuel == plant.fuel])
        return float(plant.burns * max(0, demand - view.refill[plant.fuel]))

    def may_end(self, view: View) -> bool:
        """Whether this round could well be the last."""
        return max([player.city_count for player in view.players]) + 3 >= view.end_cities
