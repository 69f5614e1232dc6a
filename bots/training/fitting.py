"""Fitting a `Network` with NumPy, so that the gaps between its scores match leads or wins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from powergrid_bots.searching.network import Layers

BATCH = 512
RATE = 0.004
DECAY = 0.03  # pulls every weight towards 0, as a share of the rate
FORGIVEN = 0.85  # the share of a pair's common error that is left out
STORED = np.dtype("<f2")  # the weights' type in the file

Array = NDArray[np.float32]
Rows = NDArray[np.int64]
# As in `Network`: shared, item, mean, second and score. A layer's first column is its bias.
Model = list[Array]


@dataclass
class Examples:
    """Examples with the same number of items."""

    shared: Array  # by example and feature
    items: Array  # by example, item and feature
    leads: Array  # by example, item and other item


@dataclass
class Targets:
    """The leads that some rows of a set should have, singly or in pairs that share their luck."""

    rows: Rows
    leads: Array
    pairs: Rows = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    pair_leads: Array = field(default_factory=lambda: np.zeros(0, np.float32))


def joined(parts: list[Examples]) -> Examples:
    return Examples(
        np.concatenate([each.shared for each in parts]),
        np.concatenate([each.items for each in parts]),
        np.concatenate([each.leads for each in parts]),
    )


def new_model(shared: int, item: int, units: int, rng: np.random.Generator) -> Model:
    """For standardised features. The second hidden layer has half the units of the first."""
    half = units // 2
    shapes = [(units, shared), (units, item), (half, units), (half, units), (1, half)]
    scales = [0.6, 1.0, 0.5, 1.0, 0.1]
    return [
        rng.normal(0, scale / np.sqrt(inputs), (rows, inputs + 1)).astype(np.float32)
        for (rows, inputs), scale in zip(shapes, scales, strict=True)
    ]


def expected_leads(model: Model, shared: Array, items: Array) -> Array:
    """Each item's lead over each other one, as `prospects.prospects` has it."""
    parts = [slice(n, n + 8 * BATCH) for n in range(0, len(items), 8 * BATCH)]
    scores = [_forward(model, shared[part], items[part])[2] for part in parts]
    return _leads(np.concatenate(scores))


def gradient(model: Model, shared: Array, items: Array, leads: Array, pairs: int = 0) -> Model:
    """Of the squared error, up to a constant factor.

    The examples may begin with `pairs` pairs, whose common error counts only a little.
    """
    first, second, scores = _forward(model, shared, items)
    expected = _leads(scores)
    errors = expected - leads
    paired = errors[: 2 * pairs].reshape(pairs, 2, *errors.shape[1:])
    paired -= FORGIVEN * paired.mean(axis=1, keepdims=True)
    examples, count = items.shape[:2]
    rest = 1 - expected * expected
    by_score = (errors * rest * np.sqrt(rest)).mean(axis=2, keepdims=True)
    return _backward(model, shared, items, first, second, by_score / (examples * count))


def winners_gradient(model: Model, shared: Array, items: Array, won: Array, pairs: int) -> Model:
    """Of the cross-entropy between the scores' softmax and each item's share of the win."""
    first, second, scores = _forward(model, shared, items)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    by_score = odds / odds.sum(axis=1, keepdims=True) - won[..., None]
    return _backward(model, shared, items, first, second, by_score / len(items))


def _backward(
    model: Model, shared: Array, items: Array, first: Array, second: Array, by_score: Array
) -> Model:
    count = items.shape[1]
    by_second = by_score * model[4][0, 1:] * (second > 0)
    by_mean = by_second.sum(axis=1)
    by_first = (_flat(by_second) @ model[3][:, 1:]).reshape(first.shape)
    by_first += (by_mean @ model[2][:, 1:] / count)[:, None]
    by_first *= first > 0
    return [
        _slope(by_first.sum(axis=1), shared),
        _slope(by_first, items),
        _slope(by_mean, first.mean(axis=1)),
        _slope(by_second, first),
        _slope(by_score, second),
    ]


def fit(
    sets: list[Examples],
    start: Layers | int,
    passes: int,
    seed: int,
    retarget: Callable[[int, Array | None], Targets] | None = None,
    gradient: Callable[[Model, Array, Array, Array, int], Model] = gradient,
) -> Layers:
    """By Adam, at a rate that falls to nothing, from a network or from a number of units.

    Before each pass, `retarget` may turn a set's number and its expected leads into its targets.
    A network that is still untrained expects nothing.
    """
    rng = np.random.default_rng(seed)
    scales = [_scale([s.shared for s in sets]), _scale([_flat(s.items) for s in sets])]
    inputs = [(_standard(s.shared, scales[0]), _standard(s.items, scales[1])) for s in sets]
    if isinstance(start, int):
        model = new_model(sets[0].shared.shape[-1], sets[0].items.shape[-1], start, rng)
    else:
        model = [np.array(rows, np.float32) for rows in start]
        for layer, (mean, spread) in zip(model, scales, strict=False):
            layer[:, 0] += layer[:, 1:] @ mean
            layer[:, 1:] *= spread
    means = [np.zeros_like(layer) for layer in model]
    squares = [np.zeros_like(layer) for layer in model]
    step = 0
    for done in range(passes):
        batches = []
        for n, each in enumerate(sets):
            if retarget is None:
                targets = Targets(np.arange(len(each.leads)), each.leads)
            else:
                trained = done or not isinstance(start, int)
                targets = retarget(n, expected_leads(model, *inputs[n]) if trained else None)
            batches += [(n, *batch) for batch in _batches(targets, rng)]
        for turn, batch in enumerate(rng.permutation(len(batches))):
            n, part, leads, pairs = batches[batch]
            slopes = gradient(model, inputs[n][0][part], inputs[n][1][part], leads, pairs)
            step += 1
            rate = RATE * (1 - (done + turn / len(batches)) / passes) * min(1, step / 50)
            for layer, slope, mean, square in zip(model, slopes, means, squares, strict=True):
                slope *= min(1, 2 * len(part) / BATCH)  # a rare number of items has small batches
                mean += 0.1 * (slope - mean)
                square += max(0.005, 1 / step) * (slope * slope - square)
                layer -= rate * (mean / (np.sqrt(square) + 1e-9) + DECAY * layer)
                layer[np.abs(layer) < 1e-12] = 0  # subnormal numbers are very slow
                mean[np.abs(mean) < 1e-20] = square[square < 1e-30] = 0
    for layer, (mean, spread) in zip(model, scales, strict=False):
        layer[:, 1:] /= spread
        layer[:, 0] -= layer[:, 1:] @ mean
    return [layer.astype(STORED).tolist() for layer in model]


def _batches(targets: Targets, rng: np.random.Generator) -> Iterator[tuple[Rows, Array, int]]:
    """Each has its rows, their leads, and the number of pairs with which it begins."""
    count = (len(targets.rows) + targets.pairs.size) // BATCH + 1
    for singles, pairs in zip(
        np.array_split(rng.permutation(len(targets.rows)), count),
        np.array_split(rng.permutation(len(targets.pairs)), count),
        strict=True,
    ):
        rows, leads = targets.rows[singles], targets.leads[singles]
        if len(pairs):
            rows = np.concatenate([targets.pairs[pairs].ravel(), rows])
            leads = np.concatenate([targets.pair_leads[pairs].reshape(-1, *leads.shape[1:]), leads])
        yield rows, leads, len(pairs)


def _forward(model: Model, shared: Array, items: Array) -> tuple[Array, Array, Array]:
    first = _sums(model[1], items)
    first += _sums(model[0], shared)[:, None]
    np.maximum(first, 0, out=first)
    second = _sums(model[3], first)
    second += _sums(model[2], first.mean(axis=1))[:, None]
    np.maximum(second, 0, out=second)
    return first, second, _sums(model[4], second)


def _leads(scores: Array) -> Array:
    gaps = scores - scores.transpose(0, 2, 1)
    leads: Array = gaps / np.sqrt(1 + gaps * gaps)
    return leads


def _sums(layer: Array, inputs: Array) -> Array:
    sums: Array = _flat(inputs) @ np.ascontiguousarray(layer[:, 1:].T)
    sums += layer[:, 0]
    return sums.reshape(*inputs.shape[:-1], len(layer))


def _slope(by_sums: Array, inputs: Array) -> Array:
    flat = _flat(by_sums)
    return np.hstack([flat.sum(axis=0)[:, None], flat.T @ _flat(inputs)])


def _flat(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])


def _scale(tables: list[Array]) -> tuple[Array, Array]:
    """Each feature's mean and spread."""
    sample = np.concatenate([table[::7] for table in tables]).astype(np.float64)
    spread = np.maximum(sample.std(axis=0), 0.2)
    return sample.mean(axis=0).astype(np.float32), spread.astype(np.float32)


def _standard(features: Array, scale: tuple[Array, Array]) -> Array:
    standard: Array = (features - scale[0]) / scale[1]
    return standard
