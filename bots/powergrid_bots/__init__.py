"""The built-in bots: a plugin like anyone's."""

import arena
from powergrid_bots.builder import Builder
from powergrid_bots.chances import win_chances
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
    "win_chances",
]

# Raise a bot's number when its play changes. Leagues then play its games again, and only then.
VERSIONS = {
    "random": 0x19C06677D98D,
    "greedy": 0x63E00C3305EF,
    "builder": 0x8511ECEF9437,
    "miser": 0x9443081FB6E4,
    "valuer": 0x9E662896CEF8,
    "haggler": 0xC959C8434946,
    "closer": 0x8638CACEF262,
    "planner": 0xA1AF241A1F5C,
    "search": 0xC4FAC180C9AD,
}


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
