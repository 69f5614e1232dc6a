"""Points, boxes and polygons. The y axis points down, as in SVG."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Point = complex  # x + yj, which gives sums, distances and quarter turns for free

_CELL = 64


class Box(NamedTuple):
    centre: Point
    width: float
    height: float

    @property
    def corner(self) -> Point:
        """The top left one."""
        return self.centre - Point(self.width, self.height) / 2

    def grown(self, margin: float) -> "Box":
        return Box(self.centre, self.width + 2 * margin, self.height + 2 * margin)

    def overlaps(self, other: "Box") -> bool:
        apart = self.centre - other.centre
        return (
            2 * abs(apart.real) < self.width + other.width
            and 2 * abs(apart.imag) < self.height + other.height
        )

    def corners(self) -> list[Point]:
        across, down = (0, self.width), (0, self.height)
        return [self.corner + Point(x, y) for x in across for y in down]


class Crowd:
    """Boxes, each with a number, filed so that those near a place are quick to find."""

    def __init__(self, boxes: Iterable[Box] = ()) -> None:
        self._cells: dict[tuple[int, int], list[tuple[int, Box]]] = defaultdict(list)
        for number, box in enumerate(boxes):
            self.add(number, box)

    def add(self, number: int, box: Box) -> None:
        for cell in _cells(box):
            self._cells[cell].append((number, box))

    def touching(self, box: Box) -> set[int]:
        near = (entry for cell in _cells(box) for entry in self._cells.get(cell, ()))
        return {number for number, other in near if box.overlaps(other)}


def bounds(points: Iterable[Point]) -> Box:
    xs, ys = zip(*((point.real, point.imag) for point in points), strict=True)
    centre = Point(min(xs) + max(xs), min(ys) + max(ys)) / 2
    return Box(centre, max(xs) - min(xs), max(ys) - min(ys))


def rounded_hull(points: list[Point], margin: float) -> list[Point]:
    """A convex polygon around the points, `margin` away from them."""
    directions = [cmath.rect(1, math.tau * (turn + 0.5) / 48) for turn in range(48)]
    return [max(points, key=lambda p: _along(p, way)) + margin * way for way in directions]


def clipped(polygon: list[Point], through: Point, outwards: Point) -> list[Point]:
    """What is left of a convex polygon after a straight cut takes off one side."""
    heights = [_along(point - through, outwards) for point in polygon]
    kept = []
    for at, (point, height) in enumerate(zip(polygon, heights, strict=True)):
        last, before = polygon[at - 1], heights[at - 1]
        if (height > 0) != (before > 0):
            kept.append(last + (point - last) * before / (before - height))
        if height <= 0:
            kept.append(point)
    return kept


def _along(point: Point, direction: Point) -> float:
    return point.real * direction.real + point.imag * direction.imag


def _cells(box: Box) -> Iterator[tuple[int, int]]:
    left, top = box.corner.real, box.corner.imag
    for x in range(int(left // _CELL), int((left + box.width) // _CELL) + 1):
        for y in range(int(top // _CELL), int((top + box.height) // _CELL) + 1):
            yield x, y
