"""A package that adds a bot to the arena."""

import arena
from powergrid import Plant, View
from powergrid_bots import Greedy


class Cautious(Greedy):
    """Greedy, but keeps some money back at auctions."""

    def __init__(self, reserve: int = 20) -> None:
        self.reserve = reserve

    def limit(self, view: View, plant: Plant) -> int:
        return min(super().limit(view, plant), view.me.money - self.reserve)


@arena.hookimpl
def arena_bots() -> dict[str, type[arena.Bot]]:
    return {"cautious": Cautious}
