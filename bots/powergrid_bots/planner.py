"""The strongest player that does not search."""

from mypy_extensions import mypyc_attr

from powergrid import Plant, View
from powergrid_bots.builder import Builder


@mypyc_attr(allow_interpreted_subclasses=True)
class Planner(Builder):
    """Builds ahead of its plants, and pays for a plant what it adds."""

    def limit(self, view: View, plant: Plant) -> int:
        return plant.number + plant.powers - plant.burns if super().limit(view, plant) else 0
