"""Plays the policy that train.py saved. It needs NumPy, not PyTorch."""

from pathlib import Path

import numpy as np

import arena
from powergrid import rl


class Policy(arena.Bot):
    def load(self):
        with np.load(Path(__file__).with_name("policy.npz")) as saved:
            assert saved["version"] == rl.ENCODING_VERSION, "the encoding has changed: train again"
            self.weights = [saved[f"arr_{n}"] for n in range(6)]

    def act(self, view):
        w1, b1, w2, b2, w3, b3 = self.weights
        scores = w3 @ np.tanh(w2 @ np.tanh(w1 @ rl.encode(view) + b1) + b2) + b3
        return rl.decode(view, np.where(rl.action_mask(view), scores, -np.inf).argmax())
