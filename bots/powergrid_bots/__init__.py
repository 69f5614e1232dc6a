"""The built-in bots: a plugin like anyone's."""

import arena
from powergrid_bots.builder import Builder
from powergrid_bots.closer import Closer
from powergrid_bots.greedy import Greedy
from powergrid_bots.haggler import Haggler
from powergrid_bots.miser import Miser
from powergrid_bots.planner import Planner
from powergrid_bots.search import Search
from powergrid_bots.uniform import Random
from powergrid_bots.valuer import Valuer

__all__ = [
    "Builder",
    "Closer",
    "Greedy",
    "Haggler",
    "Miser",
    "Planner",
    "Random",
    "Search",
    "Valuer",
]


@arena.hookimpl
def arena_bots() -> dict[str, type[arena.Bot]]:
    return {
        "random": Random,
        "greedy": Greedy,
        "builder": Builder,
        "miser": Miser,
        "valuer": Valuer,
        "haggler": Haggler,
        "closer": Closer,
        "planner": Planner,
        "search": Search,
    }
