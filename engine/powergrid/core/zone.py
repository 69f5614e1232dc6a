"""The part of the map that is in play. A city is its rank among the zone's cities."""

from functools import lru_cache
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid import fields
from powergrid.board import Board
from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.moves import Build, PlaceTrust

_NO_PATH: Final = 1 << 30


@final
class Zone:
    def __init__(self, board: Board, areas: tuple[str, ...]) -> None:
        self.board = board
        self.areas = areas
        self.cities = tuple([city.id for city in board.cities if city.area in areas])
        self.ranks = {city: rank for rank, city in enumerate(self.cities)}
        self.size: i64 = len(self.cities)
        self.everywhere = bits.first(self.size)
        self.builds = vec[Build]([Build(city) for city in self.cities])
        self.placements = vec[PlaceTrust]([PlaceTrust(city) for city in self.cities])
        self.free_links = vec[i64]([0] * self.size)  # a first city needs no connection
        self.neighbours = vec[i64]([0] * self.size)
        self.distances = vec[vec[i64]]([vec[i64]([_NO_PATH] * self.size) for _ in self.cities])
        for link in board.connections:
            a, b = self.find(link.a), self.find(link.b)
            if a != NONE and b != NONE:
                self.neighbours[a] |= bits.only(b)
                self.neighbours[b] |= bits.only(a)
                self.distances[a][b] = self.distances[b][a] = link.cost
        self._find_cheapest_paths()

    def find(self, city: str) -> i64:
        """NONE if the city is not in play."""
        return self.ranks.get(city, NONE)

    def why_absent(self, city: str) -> str:
        for known in self.board.cities:
            if known.id == city:
                return (
                    f"{city} is in {known.area}, and the areas in play are {', '.join(self.areas)}"
                )
        return f"there is no city {fields.shown(city)}. {fields.suggestion(city, self.cities)}"

    def listed(self, members: i64) -> tuple[str, ...]:
        found: list[str] = []
        while members:
            found.append(self.cities[bits.lowest(members)])
            members = bits.without_lowest(members)
        return tuple(found)

    def _find_cheapest_paths(self) -> None:
        for city in range(self.size):
            self.distances[city][city] = 0
        for via in range(self.size):
            onward = self.distances[via]
            for row in self.distances:
                for city in range(self.size):
                    if row[via] + onward[city] < row[city]:
                        row[city] = row[via] + onward[city]


@lru_cache(maxsize=512)
def zone_of(board: Board, areas: tuple[str, ...]) -> Zone:
    return Zone(board, areas)
