"""Plays the policy that train.py or imitate.py saved. It needs NumPy, not PyTorch."""

import numpy as np

import arena
from powergrid import rl

# Where things are in an observation, and among the actions. docs/rl.md has the tables.
GENERAL, MARKET, CITIES = slice(404), slice(283, 373), slice(488, None)
OFFER, BUILD = slice(1, 10), slice(113, 162)


class Policy(arena.Bot):
    def __init__(self, weights: str = "policy.npz"):
        self.path = weights

    def load(self):
        with np.load(self.path) as saved:
            assert saved["version"] == rl.ENCODING_VERSION, "the encoding has changed: train again"
            self.weights = [saved[f"arr_{n}"] for n in range(6)]

    def act(self, view):
        w1, b1, w2, b2, w3, b3 = self.weights
        features = rl.encode(view)
        hidden = np.maximum(w1 @ features[GENERAL] + b1, 0)
        hidden = np.maximum(w2 @ hidden + b2, 0)
        scores, for_plants, for_cities = np.split(w3 @ hidden + b3, [-20, -10])
        scores[OFFER] += features[MARKET].reshape(-1, 10) @ for_plants
        scores[BUILD] += features[CITIES].reshape(-1, 10) @ for_cities
        return rl.decode(view, np.where(rl.action_mask(view), scores, -np.inf).argmax())
