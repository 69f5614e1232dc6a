"""Ratings drawn along a scale, each with its interval as a bar."""

import itertools
from collections.abc import Sequence

from rich.text import Text

from arena.reports.values import Row

_MIN_SPAN = 20  # Elo


class Scale:
    """An Elo axis that spans the settled ratings. A provisional interval may run off its ends."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.width = width
        left, right = extent(rows)
        self._span = max(right - left, _MIN_SPAN)
        self._left = (left + right - self._span) / 2
        self._ticks = self._choose_ticks()

    def labels(self) -> Text:
        line = [" "] * self.width
        for cell, label in self._ticks.items():
            start = cell - len(label) // 2
            line[start : start + len(label)] = label
        return Text("".join(line), "dim")

    def bar(self, row: Row) -> Text:
        cells = ["┊" if cell in self._ticks else " " for cell in range(self.width)]
        if row.elo is None or row.low is None or row.high is None:
            return Text("".join(cells), "dim")
        # In half cells, so that a narrow interval still shows which way it leans.
        halves = 2 * self.width
        low = -1 if row.bound == "upper" else self._half(row.low)
        high = halves if row.bound == "lower" else self._half(row.high)
        first, last = (min(max(half, 0), halves - 1) // 2 for half in (low, high))
        cells[first : last + 1] = ("─" if row.provisional else "━") * (last + 1 - first)
        if not row.provisional:
            cells[first] = "╺" if low % 2 else cells[first]
            cells[last] = cells[last] if high % 2 else "╸"
        cells[first] = "◀" if low < 0 else cells[first]
        cells[last] = "▶" if high >= halves else cells[last]
        if not row.bound:
            cells[self._half(row.elo) // 2] = "●"
        return Text.assemble(
            ("".join(cells[:first]), "dim"),
            ("".join(cells[first : last + 1]), "yellow" if row.provisional else "cyan"),
            ("".join(cells[last + 1 :]), "dim"),
        )

    def _half(self, elo: float) -> int:
        return round((elo - self._left) / self._span * (2 * self.width - 1))

    def _choose_ticks(self) -> dict[int, str]:
        """Round numbers, as many as have room for their labels, by cell."""
        steps = (digit * 10**power for power in itertools.count(1) for digit in (1, 2, 3, 4, 5))
        step = next(step for step in steps if step / self._span * self.width >= 6)
        first = int(self._left - 1500) // step * step + 1500
        ticks = range(first, int(self._left + self._span) + 1, step)
        cells = {self._half(elo) // 2: str(elo) for elo in ticks}
        return {cell: label for cell, label in cells.items() if 2 <= cell <= self.width - 2}


def shown_elo(row: Row) -> float | None:
    """A perfect score's rating comes from the prior, so only its bound is worth showing."""
    return {"lower": row.low, "upper": row.high, None: row.elo}[row.bound]


def extent(rows: Sequence[Row]) -> tuple[float, float]:
    """The lowest and the highest Elo that a drawing of these rows needs."""
    estimated = [row for row in rows if not row.bound]
    settled = [row for row in estimated if not row.provisional] or estimated
    marks = [row.elo for row in estimated] + [end for r in settled for end in (r.low, r.high)]
    known = [mark for mark in marks if mark is not None] or [1400, 1600]
    # A bound gets room only on its own side: "below 3000" says nothing worth drawing.
    below = [row.high or 0 for row in rows if row.bound == "upper"]
    above = [row.low or 0 for row in rows if row.bound == "lower"]
    left, right = min(known + below), max(known + above)
    room = (right - left) / 12  # for the arrow
    return (left - room if below else left), (right + room if above else right)
