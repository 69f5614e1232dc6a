"""`greedy` with a tight purse.

It runs cheaply, and loses the plants that others fight for.
"""

from typing import Final

from mypy_extensions import mypyc_attr

from powergrid import FUELS, Buy, Move, Pass, Plant, View
from powergrid_bots.greedy import Greedy

BARGAIN: Final = 2  # Elektro for a token


@mypyc_attr(allow_interpreted_subclasses=True)
class Miser(Greedy):
    """Likes thrifty plants, hoards cheap fuel and shuns bidding wars."""

    def limit(self, view: View, plant: Plant) -> int:
        """Little over the printed price, and only for a plant that burns little."""
        if not super().limit(view, plant):
            return 0
        return plant.number + plant.powers - plant.burns

    def buy(self, view: View) -> Move:
        """Buy what the round needs, then any bargain that there is room for."""
        move = super().buy(view)
        if isinstance(move, Pass) and view.round > 1:
            for fuel in FUELS:
                cost = view.fuel_cost(fuel)
                if cost is not None and cost <= min(BARGAIN, view.me.money) and view.me.room(fuel):
                    return Buy(fuel, 1)
        return move
