"""`greedy` in a hurry: how to change a bot by overriding one or two of its choices.

It gets the cheap cities, and pays for them by leading the order all game.
"""

from mypy_extensions import mypyc_attr

from powergrid import Build, Move, Plant, View
from powergrid_bots.greedy import Greedy


@mypyc_attr(allow_interpreted_subclasses=True)
class Builder(Greedy):
    """Grabs land early and bids high for big plants."""

    def limit(self, view: View, plant: Plant) -> int:
        limit = super().limit(view, plant)
        return limit + plant.powers // 2 if limit else 0

    def build(self, view: View) -> Move:
        """Stay up to two cities ahead of the plants, and start where the map is densest."""
        me, costs = view.me, view.city_costs()
        if me.city_count == 0:
            starts = [city for city in costs if costs[city] <= me.money]
            return Build(min(starts, key=lambda city: _sprawl(view, city)))
        if me.city_count < min(me.capacity + 2, view.end_cities - 1):
            return Build(min(costs, key=lambda city: costs[city]))
        return super().build(view)


def _sprawl(view: View, city: str) -> int:
    """The paths to the five nearest empty cities."""
    paths = [view.distance(city, other) for other in view.cities if not view.slots(other)]
    return sum(sorted(paths)[:6])
