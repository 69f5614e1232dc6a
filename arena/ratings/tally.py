"""Who finished above whom, kept in the few bytes a game that ratings need."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

_BLOCK_PAIRS = 2**18  # games are handled in blocks of about this size, to limit memory use


class Block(NamedTuple):
    """Games with one number of seats: a row for each game, a column for each seat."""

    deals: Ints
    bots: Ints
    leads: Ints  # how many seats finished below this one, less how many finished above

    def add_to(self, points: Floats) -> None:
        """`[a, b]` counts how often bot `a` finished above bot `b`, a tie being a half."""
        bots, leads = self.bots.T.astype(np.intp), self.leads.T
        one, other = np.triu_indices(len(bots), 1)
        scores = (np.sign(leads[one] - leads[other]).ravel() + 1) / 2
        cells = points.reshape(-1)
        np.add.at(cells, (bots[one] * len(points) + bots[other]).ravel(), scores)
        np.add.at(cells, (bots[other] * len(points) + bots[one]).ravel(), 1 - scores)
        np.fill_diagonal(points, 0)  # copies of one bot say nothing about its strength


class Tally:
    """Finishing orders so far. Bots and deals are numbered from 0 up, with few gaps."""

    def __init__(self) -> None:
        self.points: Floats = np.zeros((0, 0))
        self.blocks: list[Block] = []
        self.games = 0
        self.finishers: Flags = np.zeros(0, bool)  # who has ever played a game without a fault

    def add(
        self, deals: Ints, bots: Ints, places: Ints | Floats, faulted: Flags | None = None
    ) -> None:
        """Count games of one size. `bots` and `places` are by game and seat; low places win."""
        seats = bots.shape[1]
        step = max(1, _BLOCK_PAIRS // seats**2)
        for first in range(0, len(deals), step):
            rows = slice(first, first + step)
            by_seat = places[rows].T.copy()  # NumPy is slow along a short last axis
            above = by_seat[:, None] < by_seat
            leads = (above.sum(axis=1, dtype=np.int16) - above.sum(axis=0, dtype=np.int16)).T
            block = Block(
                deals[rows].astype(np.int32), bots[rows].astype(np.uint16), leads.astype(np.int16)
            )
            if (new := int(block.bots.max()) + 1 - len(self.points)) > 0:
                self.points = np.pad(self.points, (0, new))
            block.add_to(self.points)
            self._keep(block, step)
        self.games += len(deals)
        self.finishers = np.pad(self.finishers, (0, len(self.points) - len(self.finishers)))
        self.finishers[bots if faulted is None else bots[~faulted]] = True

    def between(self, first: int, last: int) -> Iterator[Block]:
        """The games from number `first` up to `last`, in the order in which they were added."""
        for block in self.blocks:
            if first < len(block.deals) and last > 0:
                yield Block(*(column[max(first, 0) : last] for column in block))
            first, last = first - len(block.deals), last - len(block.deals)

    def _keep(self, block: Block, room: int) -> None:
        if self.blocks:
            last = self.blocks[-1]
            if last.bots.shape[1] == block.bots.shape[1] and len(last.deals) < room:
                block = Block(*map(np.concatenate, zip(self.blocks.pop(), block, strict=True)))
        self.blocks.append(block)
