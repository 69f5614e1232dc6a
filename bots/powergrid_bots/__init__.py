"""The built-in bots: a plugin like anyone's."""

import arena
from powergrid_bots.greedy import Greedy
from powergrid_bots.uniform import Random

__all__ = ["Greedy", "Random"]


@arena.hookimpl
def arena_bots() -> dict[str, type[arena.Bot]]:
    return {"random": Random, "greedy": Greedy}
