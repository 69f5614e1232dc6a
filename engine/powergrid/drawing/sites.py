"""What there is to draw: a card for each city or metropolis, and the links between them."""

import unicodedata
from typing import NamedTuple

from powergrid.board import Board, City

NAME_SIZE = 15
NAME_HEIGHT = 21
SLOT = 20  # a square's side
SLOT_PITCH = 22
PADDING = 4

_LONGEST_NAME = 24
_EMS = {**dict.fromkeys("ijlI .,'", 0.28), **dict.fromkeys("frt-", 0.35)}
_EMS |= dict.fromkeys("mwMW…", 0.88)


class Site(NamedTuple):
    """A card with a name, and under it a row of slots for each of its cities."""

    id: str
    name: str
    cities: tuple[City, ...]

    @property
    def area(self) -> str:
        return self.cities[0].area

    @property
    def label(self) -> str:
        too_long = len(self.name) > _LONGEST_NAME
        return f"{self.name[: _LONGEST_NAME - 1]}…" if too_long else self.name

    @property
    def size(self) -> tuple[float, float]:
        width = max(text_width(self.label, NAME_SIZE) + PADDING, 3 * SLOT_PITCH - 2)
        return width + 2 * PADDING, NAME_HEIGHT + SLOT_PITCH * len(self.cities) + 2


class Link(NamedTuple):
    a: int  # an index into the sites
    b: int
    cost: int


def sites_and_links(board: Board) -> tuple[list[Site], list[Link]]:
    cities = {city.id: city for city in board.cities}
    site_of = {city.id: Site(city.id, city.name, (city,)) for city in board.cities}
    for id, name, halves in board.metropolises:
        if _are_twins(board, *(cities[half] for half in halves)):
            site = Site(id, name, tuple(cities[half] for half in halves))
            site_of |= dict.fromkeys(halves, site)
    numbers = {site: number for number, site in enumerate(dict.fromkeys(site_of.values()))}
    links = []
    for a, b, cost in board.connections:
        first, second = sorted((numbers[site_of[a]], numbers[site_of[b]]))
        if first != second:
            links.append(Link(first, second, cost))
    return list(numbers), list(dict.fromkeys(links))


def text_width(text: str, size: float) -> float:
    """Close to the width in bold Helvetica. The SVG makes any other font fit it."""
    letters = [c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c)]
    return size * sum(map(_ems, letters))


def _ems(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 1
    return _EMS.get(letter, 0.7 if letter.isupper() else 0.58)


def _are_twins(board: Board, first: City, second: City) -> bool:
    """One card would hide any difference between a metropolis's halves, or a cost between them."""

    def reach(city: str) -> dict[str, int]:
        ends = (link for link in board.connections if city in (link.a, link.b))
        return {city: 0} | {b if a == city else a: cost for a, b, cost in ends}

    return first.area == second.area and reach(first.id) == reach(second.id)
