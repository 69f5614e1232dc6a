"""A board's plants, and the sets of them that players own. A plant is its rank among them."""

from functools import lru_cache
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid.components import FUELS, Plant
from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.stock import fuel_named, tokens
from powergrid.moves import Offer, Run, Scrap

MOST_OWNED: Final = 3


@final
class Portfolio:
    """A set of plants, with its totals worked out once. It is shared, and never changed."""

    def __init__(self, members: i64, plants: tuple[Plant, ...]) -> None:
        self.members = members
        self.plants = plants
        self.count: i64 = len(plants)
        self.capacity: i64 = 0
        self.need: i64 = 0  # the stock that one run of the single-fuel plants burns
        self.hybrid_need: i64 = 0
        for plant in plants:
            self.capacity += plant.powers
            if plant.fuel == "hybrid":
                self.hybrid_need += plant.burns
            elif plant.fuel in FUELS:
                self.need += tokens(fuel_named(plant.fuel), plant.burns)
        self.run = Run(plants)
        self.runs_by_gas = [
            Run(plants, gas) for gas in range(self.hybrid_need + 1) if self.hybrid_need
        ]
        self.parts = vec[Portfolio]()  # each non-empty subset, itself included


@final
class Catalogue:
    """Every plant of a board, with the moves that name one."""

    def __init__(self, plants: tuple[Plant, ...]) -> None:
        self.plants = plants
        self.numbers = vec[i64]([plant.number for plant in plants])
        self.offers = vec[Offer]([Offer(plant, plant) for plant in plants])
        self.discount_offers = vec[Offer]([Offer(plant, 1) for plant in plants])
        self.scraps = vec[Scrap]([Scrap(plant) for plant in plants])
        self.everything = bits.first(len(plants))
        self.dark: i64 = 0
        self._by_number = vec[i64]([NONE] * (plants[-1].number + 1))
        for rank, plant in enumerate(plants):
            self._by_number[plant.number] = rank
            if plant.dark:
                self.dark |= bits.only(rank)
        self._portfolios: dict[int, Portfolio] = {}

    def find(self, number: i64, among: i64) -> i64:
        """The plant with this number if it is in the set, or else NONE."""
        if not 0 <= number < len(self._by_number):
            return NONE
        plant = self._by_number[number]
        return plant if plant != NONE and bits.has(among, plant) else NONE

    def listed(self, members: i64) -> tuple[Plant, ...]:
        found: list[Plant] = []
        while members:
            found.append(self.plants[bits.lowest(members)])
            members = bits.without_lowest(members)
        return tuple(found)

    def spelt(self, members: i64) -> str:
        return ", ".join([str(plant) for plant in self.listed(members)]) or "none"

    def portfolio(self, members: i64) -> Portfolio:
        known = self._portfolios.get(members)
        if known is not None:
            return known
        made = Portfolio(members, self.listed(members))
        parts: list[Portfolio] = []
        part = members & -members
        while part:
            parts.append(made if part == members else self.portfolio(part))
            part = (part - members) & members  # the next subset, counting upwards
        made.parts = vec[Portfolio](parts)
        if made.count <= MOST_OWNED:  # sets of four last one move, and are too many to keep
            self._portfolios[members] = made
        return made


def catalogue_of(plants: tuple[Plant, ...]) -> Catalogue:
    # Plants compare by number alone, and two boards may give one number to different plants.
    return _shared(plants, tuple([(p.fuel, p.burns, p.powers, p.dark) for p in plants]))


@lru_cache(maxsize=8)
def _shared(plants: tuple[Plant, ...], details: object) -> Catalogue:
    return Catalogue(plants)
