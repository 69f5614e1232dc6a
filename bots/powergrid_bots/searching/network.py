"""A small neural network that scores several items against each other: players, or turns.

It is written out in loops, and not with NumPy, whose sums differ from one machine to the next.
"""

import base64
import json
import struct
from functools import cache
from importlib import resources
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

FILE: Final = "networks.json"

# A layer has a row for each unit: its bias, and then a weight for each input.
Rows = list[list[float]]
Layers = list[Rows]


@final
class Layer:
    """Weighted sums. Eight units are summed side by side, which compiled code does much faster."""

    def __init__(self, rows: Rows) -> None:
        self._inputs: i64 = len(rows[0]) - 1
        padded = rows + [[0.0] * len(rows[0])] * (-len(rows) % 8)
        self.zeros = vec[float]([0.0] * len(padded))
        blocks = [padded[first : first + 8] for first in range(0, len(padded), 8)]
        self._weights = vec[float](
            [row[place] for block in blocks for place in range(len(rows[0])) for row in block]
        )

    def add(self, inputs: vec[float], start: vec[float]) -> vec[float]:
        """Each unit's sum, added to its entry in `start`."""
        weights, sums, count = self._weights, start[:], self._inputs
        if len(inputs) != count:
            raise ValueError(f"the network was trained on {count} features, not {len(inputs)}")
        at: i64 = 0
        for unit in range(0, i64(len(sums)), 8):
            a, b, c, d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
            e, f, g, h = weights[at + 4], weights[at + 5], weights[at + 6], weights[at + 7]
            at += 8
            for value in inputs:
                if value != 0:
                    a += value * weights[at]
                    b += value * weights[at + 1]
                    c += value * weights[at + 2]
                    d += value * weights[at + 3]
                    e += value * weights[at + 4]
                    f += value * weights[at + 5]
                    g += value * weights[at + 6]
                    h += value * weights[at + 7]
                at += 8
            sums[unit] += a
            sums[unit + 1] += b
            sums[unit + 2] += c
            sums[unit + 3] += d
            sums[unit + 4] += e
            sums[unit + 5] += f
            sums[unit + 6] += g
            sums[unit + 7] += h
        return sums


@final
class Network:
    """Two hidden layers, each with a multiple of eight units.

    An item's first layer reads its own features and the shared ones. Its second reads that first
    layer, and the mean of every item's. Only the differences between scores have a meaning.
    """

    def __init__(self, layers: Layers) -> None:
        self._shared = Layer(layers[0])
        self._item = Layer(layers[1])
        self._mean = Layer(layers[2])
        self._second = Layer(layers[3])
        self._score = Layer(layers[4])

    def scores(self, shared: vec[float], items: list[vec[float]]) -> vec[float]:
        start = self._shared.add(shared, self._shared.zeros)
        firsts = [_rectified(self._item.add(item, start)) for item in items]
        mean, share = self._shared.zeros[:], 1 / float(len(items))
        for first in firsts:
            for unit in range(i64(len(mean))):
                mean[unit] += share * first[unit]
        start = self._mean.add(mean, self._mean.zeros)
        seconds = [_rectified(self._second.add(first, start)) for first in firsts]
        return vec[float]([self._score.add(second, self._score.zeros)[0] for second in seconds])


@cache
def trained() -> dict[str, Network]:
    """The networks that come with the bot: "prospects", and one for each kind of menu."""
    text = resources.files("powergrid_bots.searching").joinpath(FILE).read_bytes()
    return {name: Network(layers) for name, layers in decode(text).items()}


def decode(text: bytes) -> dict[str, Layers]:
    """The file is JSON in which each row is a string: its 16-bit floats, in Base64."""
    return {
        name: [[_numbers(row) for row in rows] for rows in layers]
        for name, layers in json.loads(text).items()
    }


def _numbers(row: str) -> list[float]:
    packed = base64.b64decode(row)
    return list(struct.unpack(f"<{len(packed) // 2}e", packed))


def flag(condition: bool) -> float:
    return 1.0 if condition else 0.0


def within(value: float, least: float, most: float) -> float:
    """Features are bounded, so that an odd position cannot give an absurd score."""
    return least if value < least else most if value > most else value


def _rectified(sums: vec[float]) -> vec[float]:
    for unit in range(i64(len(sums))):
        if sums[unit] < 0:
            sums[unit] = 0.0
    return sums
