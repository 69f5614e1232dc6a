"""Small charts of two series by round, set side by side."""

import math
from collections.abc import Mapping, Sequence

from rich.cells import cell_len
from rich.text import Text

OWN, OTHER = ("●", "cyan"), ("○", "yellow")  # each series' mark and its colour

_HEIGHT = 9  # rows, so that the axis has eight steps
_GAP = 1
_MIN_WIDTH = 22  # columns


def charts(series: Mapping[str, tuple[Sequence[float], Sequence[float]]], width: int) -> list[Text]:
    """A chart for each title, as many to a row as fit. Where the series meet, the first shows."""
    across = max(1, min(len(series), (width + _GAP) // (_MIN_WIDTH + _GAP)))
    each = (width + _GAP) // across - _GAP
    drawn = [_chart(title, *pair, each) for title, pair in series.items()]
    lines = []
    for first in range(0, len(drawn), across):
        for parts in zip(*drawn[first : first + across], strict=True):
            line = Text()
            for part in parts:
                line.append_text(part).append(" " * (each + _GAP - cell_len(part.plain)))
            line.rstrip()
            lines.append(line)
        lines.append(Text())
    return lines[:-1]


def _chart(title: str, own: Sequence[float], other: Sequence[float], width: int) -> list[Text]:
    step = _step(max([*own, *other]))
    axis = len(f"{(_HEIGHT - 1) * step:g}") + 1
    room = max(width - axis, 2)
    stride = math.ceil(len(own) / room)  # a long game shows only some of its rounds
    rounds = range(0, len(own), stride)
    pitch = max(1, min(3, (room - 1) // max(len(rounds) - 1, 1)))
    cells = [[(" ", "")] * (len(rounds) * pitch - pitch + 1) for _ in range(_HEIGHT)]
    for values, mark in ((other, OTHER), (own, OWN)):
        for column, value in enumerate(values[::stride]):
            cells[round(value / step)][column * pitch] = mark
    lines = [Text(" " * axis + title, "bold")]
    for row in reversed(range(_HEIGHT)):
        label = "" if row % 2 else f"{row * step:g}"
        lines.append(Text.assemble((f"{label:>{axis - 1}}┊", "dim"), *cells[row]))
    numbers = ""
    for column, index in enumerate(rounds):
        if (not numbers or column * pitch > len(numbers)) and column * pitch + 2 <= room:
            numbers = numbers.ljust(column * pitch) + str(index + 1)
    return [*lines, Text(" " * axis + numbers, "dim")]


def _step(largest: float) -> float:
    """The least round size of a row with which the chart holds this value."""
    sizes = (digit * 10.0**power for power in range(12) for digit in (0.5, 1, 1.5, 2, 2.5, 4))
    return next(size for size in sizes if round(largest / size) < _HEIGHT)
