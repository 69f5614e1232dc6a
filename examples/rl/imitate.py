"""Learn to choose a bot's stored moves, and save the weights beside this file for bot.py.

arena run teachers.toml && python imitate.py teachers.toml greedy && arena run league.toml
"""

import itertools
import sys
from pathlib import Path

import numpy as np
from bot import BUILD, CITIES, GENERAL, MARKET, OFFER

import arena
from powergrid import rl

SIZES = [GENERAL.stop, 64, 64, rl.ACTIONS + 20]
SCALE = 3


def examples(league, teacher):
    """What the teacher saw, could do and did, wherever it had a choice."""
    for record in arena.games(league, bot=teacher):
        for state, turn in record.positions():
            seat = record.seats[turn.seat]
            if seat.bot == teacher and not seat.fault and len(state.legal_moves()) > 1:
                view = state.view()
                yield rl.encode(view), rl.action_mask(view), rl.action(view, turn.move)


def gradients(weights, general, features, masks, actions):
    """Of the cross-entropy of the legal actions, by backpropagation through bot.py's network."""
    w1, b1, w2, b2, w3, b3 = weights
    first = np.maximum(general @ w1.T + b1, 0)
    second = np.maximum(first @ w2.T + b2, 0)
    scores, for_plants, for_cities = np.split(second @ w3.T + b3, [-20, -10], axis=1)
    plants, cities = (features[:, part].reshape(len(actions), -1, 10) for part in (MARKET, CITIES))
    scores[:, OFFER] += np.einsum("nij,nj->ni", plants, for_plants)
    scores[:, BUILD] += np.einsum("nij,nj->ni", cities, for_cities)
    scores[masks == 0] = -np.inf
    error = np.exp(scores - scores.max(axis=1, keepdims=True))
    error /= error.sum(axis=1, keepdims=True)
    error[np.arange(len(actions)), actions] -= 1
    of_plants = np.einsum("nij,ni->nj", plants, error[:, OFFER])
    of_cities = np.einsum("nij,ni->nj", cities, error[:, BUILD])
    error, found = np.hstack([error, of_plants, of_cities]), []
    for inputs, layer in ((second, w3), (first, w2)):
        found = [error.T @ inputs, error.sum(axis=0), *found]
        error = error @ layer * (inputs > 0)
    return [error.T @ general, error.sum(axis=0), *found]


def train(general, features, masks, actions, epochs=8):
    """RMSprop, with a rate that falls to zero."""
    rng, weights = np.random.default_rng(1), []
    for inputs, outputs in itertools.pairwise(SIZES):
        layer = rng.standard_normal((outputs, inputs), np.float32) / inputs**0.5
        weights += [layer, np.zeros(outputs, np.float32)]
    squares = [np.ones_like(each) for each in weights]
    order = np.concatenate([rng.permutation(len(actions)) for _ in range(epochs)])
    batches = np.array_split(order, len(order) // 64)
    for done, rows in enumerate(batches):
        slopes = gradients(weights, general[rows], features[rows], masks[rows], actions[rows])
        for weight, slope, square in zip(weights, slopes, squares, strict=True):
            square += 0.01 * (slope**2 + 1e-8 - square)
            weight -= 0.003 * (1 - done / len(batches)) * slope / np.sqrt(square)
    return weights


def main(league, teacher):
    features, masks, actions = map(np.array, zip(*examples(league, teacher), strict=True))
    print(f"Learning from {len(actions):,} of {teacher}'s moves.")
    # It learns far better from centred features. The first layer then takes over the centring.
    mean = features[:, GENERAL].mean(axis=0)
    weights = train(SCALE * (features[:, GENERAL] - mean), features, masks, actions)
    weights[0] *= SCALE
    weights[1] -= weights[0] @ mean
    np.savez(Path(__file__).with_name("policy.npz"), *weights, version=rl.ENCODING_VERSION)


if __name__ == "__main__":
    main(*sys.argv[1:])
