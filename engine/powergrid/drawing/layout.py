"""A board laid out on paper: its cards, the roads between them, their costs, and its areas."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from powergrid.board import Board
from powergrid.drawing.placing import place
from powergrid.drawing.shapes import Box, Crowd, Point, bounds, clipped, rounded_hull
from powergrid.drawing.sites import Link, Site, sites_and_links, text_width

COST_SIZE = 14
SHORE = 9  # how far an area's outline is drawn beyond its polygons, which rounds their corners

_COST_HEIGHT = 20
_BENDS = (0, 24, -24, 48, -48, 80, -80, 120, -120)
_SPOTS = sorted((n / 40 for n in range(3, 38)), key=lambda spot: abs(spot - 0.5))
_MOST_TIDIED = 400  # links; beyond it no drawing is clear, and tidying would take many seconds
_GROWTH = (1, 1.1, 1.25, 1.5, 2, 3)


class Road(NamedTuple):
    """A link as a quadratic curve."""

    start: Point
    control: Point
    end: Point

    def at(self, share: float) -> Point:
        rest = 1 - share
        return rest**2 * self.start + 2 * rest * share * self.control + share**2 * self.end

    def dots(self) -> list[Box]:
        count = min(int(abs(self.end - self.start) / 10) + 2, 80)
        return [Box(self.at(n / count), 8, 8) for n in range(1, count)]


class Layout(NamedTuple):
    sites: list[Site]
    cards: list[Box]  # by site
    links: list[Link]
    roads: list[Road]  # by link
    costs: list[Box]  # by link
    lands: dict[str, list[list[Point]]]  # the polygons of each area

    def frame(self, areas: Collection[str]) -> Box:
        """A box around these areas, with their cities and the roads between those."""
        inside = {number for number, site in enumerate(self.sites) if site.area in areas}
        points = [corner for number in inside for corner in self.cards[number].corners()]
        points += [p for area in areas for polygon in self.lands.get(area, ()) for p in polygon]
        for link, road, cost in zip(self.links, self.roads, self.costs, strict=True):
            if {link.a, link.b} <= inside:
                points += [road.at(0.5), *cost.corners()]
        return bounds(points).grown(SHORE + 6)


@lru_cache(maxsize=16)
def lay_out(board: Board) -> Layout:
    """Text never shrinks: where the costs do not fit, the cities move further apart."""
    sites, links = sites_and_links(board)
    placed = place(board, sites, links)
    tidy = len(links) <= _MOST_TIDIED
    for growth in _GROWTH if tidy else _GROWTH[-1:]:
        cards = [card._replace(centre=card.centre * growth) for card in placed]
        crowd = Crowd(cards)
        roads = [_road(link, cards, crowd, _BENDS if tidy else (0,)) for link in links]
        costs, fitted = _costs(links, roads, cards, tidy)
        if fitted:
            break
    return Layout(sites, cards, links, roads, costs, _lands(sites, cards))


def _road(link: Link, cards: list[Box], crowd: Crowd, bends: tuple[int, ...]) -> Road:
    """The straightest road that passes under the fewest other cities."""
    start, end = cards[link.a].centre, cards[link.b].centre
    sideways = (end - start) * 1j / abs(end - start)
    tried = []
    for bend in bends:
        road = Road(start, (start + end) / 2 + bend * sideways, end)
        if len(bends) == 1:
            return road
        hit = {card for dot in road.dots() for card in crowd.touching(dot)} - {link.a, link.b}
        if not hit:
            return road
        tried.append((len(hit), road))
    return min(tried, key=lambda each: each[0])[1]


def _costs(
    links: list[Link], roads: list[Road], cards: list[Box], tidy: bool
) -> tuple[list[Box], bool]:
    """A box on each road, off other roads where it can be, and whether all found room."""
    taken, traffic = Crowd(cards), Crowd()
    for number, road in enumerate(roads if tidy else ()):
        for dot in road.dots():
            traffic.add(number, dot)
    boxes, fitted = {}, True
    # Short roads have the least choice, so they choose first.
    for number in sorted(range(len(roads)), key=lambda n: abs(roads[n].end - roads[n].start)):
        width = max(text_width(str(links[number].cost), COST_SIZE) + 8, _COST_HEIGHT)
        spots = [Box(roads[number].at(spot), width, _COST_HEIGHT) for spot in _SPOTS]
        free = (spot for spot in spots if not taken.touching(spot.grown(2)))
        first = next(free, None)
        fitted &= first is not None
        box = first or spots[0]
        if traffic.touching(box) - {number}:
            box = next((spot for spot in free if traffic.touching(spot) <= {number}), box)
        taken.add(number, box)
        boxes[number] = box
    return [boxes[number] for number in range(len(roads))], fitted


def _lands(sites: list[Site], cards: list[Box]) -> dict[str, list[list[Point]]]:
    """Each city has the land that is nearest to it, within an outline around its area."""
    lands: dict[str, list[list[Point]]] = {}
    both = list(zip(sites, cards, strict=True))
    for area in dict.fromkeys(site.area for site in sites):
        own = [card for site, card in both if site.area == area]
        outline = rounded_hull([p for card in own for p in card.grown(-14).corners()], 26)
        lands[area] = []
        for card in own:
            polygon = outline
            for site, other in sorted(both, key=lambda pair: abs(pair[1].centre - card.centre))[1:]:
                away = (other.centre - card.centre) / abs(other.centre - card.centre)
                strait = 0 if site.area == area else SHORE + 2
                polygon = clipped(polygon, (card.centre + other.centre) / 2 - strait * away, away)
            lands[area].append(polygon)
    return lands
