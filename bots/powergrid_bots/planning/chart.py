"""The map in play. A city is its place in `position.cities`."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid import Board, Build, Position
from powergrid_bots.planning.fleets import Box, box_of

_NEIGHBOURS: Final = 4
_MOST_KEPT: Final = 256


@final
class Chart:
    def __init__(self, position: Position) -> None:
        cities = position.cities
        self.box: Box = box_of(position.board)
        self.size: i64 = len(cities)
        self.ranks = {city: rank for rank, city in enumerate(cities)}
        self.builds = [Build(city) for city in cities]
        paths = [[position.distance(a, b) for b in cities] for a in cities]
        self.distances = vec[vec[i64]]([vec[i64](row) for row in paths])
        # For each city: all cities, nearest first, and the mean path to the closest few.
        self.nearest = vec[vec[i64]]([_by_distance(row) for row in paths])
        self.remoteness = vec[float](
            [sum(sorted(row)[: _NEIGHBOURS + 1]) / _NEIGHBOURS for row in paths]
        )


_CHARTS: Final[dict[tuple[Board, tuple[str, ...]], Chart]] = {}


def chart_of(position: Position) -> Chart:
    key = (position.board, position.areas)
    chart = _CHARTS.get(key)
    if chart is None:
        if len(_CHARTS) >= _MOST_KEPT:
            _CHARTS.clear()
        chart = _CHARTS[key] = Chart(position)
    return chart


def _by_distance(paths: list[int]) -> vec[i64]:
    return vec[i64](sorted(range(len(paths)), key=lambda city: paths[city]))
