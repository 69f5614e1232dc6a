"""Where each card goes: near its true place, but with room around it."""

import bisect
import cmath
import itertools
import math
import random
import statistics
import tomllib
from pathlib import Path

from powergrid.board import BOARDS, Board, load_board
from powergrid.drawing.shapes import Box, Point, bounds
from powergrid.drawing.sites import Link, Site

_SPACING = 150  # between neighbours, on average
_GAP = 16  # between any two cards
_LINKED_GAP = 40  # between two that have a cost to show
_GOLDEN_ANGLE = 2.4


def place(board: Board, sites: list[Site], links: list[Link]) -> list[Box]:
    """A box for each site. The same board always gets the same ones."""
    chosen = _chosen_places(board)
    if all(site.id in chosen for site in sites):
        return [Box(Point(*chosen[site.id]), *site.size) for site in sites]
    points = _from_coordinates(sites, links) or _from_links(sites, links)
    # A nudge in a different direction for each, so that cities in one place come apart.
    points = [p + cmath.rect(1, _GOLDEN_ANGLE * n) for n, p in enumerate(points)]
    return _spread([Box(p, *site.size) for p, site in zip(points, sites, strict=True)], links)


def _chosen_places(board: Board) -> dict[str, list[int]]:
    """The places of a built-in map, for any board that has left that map as it is."""

    def outline(board: Board) -> object:
        return board.cities, [(a, b) for a, b, _ in board.connections]

    for known in map(load_board, BOARDS):
        if outline(board) == outline(known):
            hints = Path(__file__).with_name("places.toml").read_text("utf-8")
            return dict(tomllib.loads(hints)[known.id])
    return {}


def _in_one_piece(known: dict[int, Point], links: list[Link]) -> dict[int, Point]:
    """Count longitudes from 0 or from -180, if either makes the connections shorter."""

    def starting_at(west: int) -> dict[int, Point]:
        return {n: Point((at.real - west) % 360 + west, at.imag) for n, at in known.items()}

    def length(points: dict[int, Point]) -> int:
        pairs = ((a, b) for a, b, _ in links if a in points and b in points)
        return round(sum(abs(points[a] - points[b]) for a, b in pairs))

    return min(known, starting_at(0), starting_at(-180), key=length)


def _from_coordinates(sites: list[Site], links: list[Link]) -> list[Point] | None:
    """None unless most cities have coordinates. The rest go among their neighbours."""
    known = {
        number: Point(city.lon, -city.lat)
        for number, city in enumerate(site.cities[0] for site in sites)
        if city.lat is not None and city.lon is not None
    }
    if 2 * len(set(known.values())) <= len(sites):
        return None
    if on_earth := all(abs(point.imag) <= 90 for point in known.values()):
        known = _in_one_piece(known, links)
    middle = bounds(known.values()).centre
    squeeze = max(math.cos(math.radians(middle.imag)), 0.3) if on_earth else 1
    points = [known.get(number, middle) for number in range(len(sites))]
    for number in [n for n in range(len(sites)) if n not in known] * 3:
        if near := [points[a + b - number] for a, b, _ in links if number in (a, b)]:
            points[number] = sum(near) / len(near)
    xs = _evened([point.real * squeeze for point in points])
    ys = _evened([point.imag for point in points])
    return _scaled(list(map(Point, xs, ys)))


def _evened(values: list[float]) -> list[float]:
    """Part of the way to even spacing, in the same order: crowds open up, and oceans shrink."""
    ranked = sorted(set(values))
    pitch = (ranked[-1] - ranked[0]) / max(len(ranked) - 1, 1)
    return [0.6 * value + 0.4 * pitch * bisect.bisect(ranked, value) for value in values]


def _from_links(sites: list[Site], links: list[Link]) -> list[Point]:
    """Make distances on paper match the number of links between cities (stress layout)."""
    hops = _hops(sites, links)
    pairs = list(itertools.combinations(range(len(sites)), 2))
    chance = random.Random(0)
    points = [Point(chance.random(), chance.random()) for _ in sites]
    boldness = max(map(max, hops)) ** 2
    while boldness > 0.05:
        chance.shuffle(pairs)
        for a, b in pairs:
            apart, wanted = points[a] - points[b] or 0.01, hops[a][b]
            pull = apart * (1 - wanted / abs(apart)) * min(boldness / wanted**2, 1) / 2
            points[a] -= pull
            points[b] += pull
        boldness *= 0.7
    # Screens are wide, so the longest direction is turned to lie across.
    middle = sum(points) / len(points)
    turn = cmath.rect(1, -cmath.phase(sum((point - middle) ** 2 for point in points)) / 2)
    return _scaled([point * turn for point in points])


def _hops(sites: list[Site], links: list[Link]) -> list[list[float]]:
    """Links between each pair. A border counts a little more, which keeps areas together."""
    neighbours: list[list[int]] = [[] for _ in sites]
    for a, b, _ in links:
        neighbours[a].append(b)
        neighbours[b].append(a)
    table = []
    for start, site in enumerate(sites):
        found, queue = {start: 0}, [start]
        for here in queue:
            fresh = [there for there in neighbours[here] if there not in found]
            found |= dict.fromkeys(fresh, found[here] + 1)
            queue += fresh
        far = math.sqrt(len(sites)) + 1
        table.append([found.get(n, far) + 0.6 * (s.area != site.area) for n, s in enumerate(sites)])
    return table


def _scaled(points: list[Point]) -> list[Point]:
    box = bounds(points)
    longest = max(box.width, box.height)
    if not longest:
        return points
    # Along a line, the spacing that the area would give is far too wide.
    by_area = math.sqrt(box.width * box.height / len(points))
    nearest = statistics.median(min(abs(p - q) for q in points if q != p) for p in points)
    scale = _SPACING / max(by_area, nearest, longest / len(points))
    return [point * scale for point in points]


def _spread(cards: list[Box], links: list[Link]) -> list[Box]:
    """Push cards apart until each has its room."""
    linked = {(a, b) for a, b, _ in links}
    points = [card.centre for card in cards]
    needs = [
        (a, b, (one.width + other.width) / 2 + gap, (one.height + other.height) / 2 + gap)
        for (a, one), (b, other) in itertools.combinations(enumerate(cards), 2)
        for gap in [_LINKED_GAP if (a, b) in linked else _GAP]
    ]
    for attempt in itertools.count():
        settled = True
        for a, b, across, down in needs:
            apart = points[a] - points[b] or 1
            if abs(apart.real) < across and abs(apart.imag) < down:
                share = max(abs(apart.real) / across, abs(apart.imag) / down)
                push = apart * (1.04 / share - 1) / 2
                points[a] += push
                points[b] -= push
                settled = False
        if settled:
            break
        if attempt > 20:  # a jam: more paper always ends it
            points = [point * 1.02 for point in points]
    return [card._replace(centre=point) for card, point in zip(cards, points, strict=True)]
