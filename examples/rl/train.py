"""Train a small policy with maskable PPO, and save its weights beside this file for bot.py.

pip install sb3-contrib && python train.py && arena run league.toml
"""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from arena.rl import LearnerEnv
from powergrid import BOARDS, rl


class Progress(gymnasium.Wrapper):
    """A place comes only after a hundred moves, so also reward each step towards powered cities."""

    def standing(self):
        me = self.unwrapped.view.me
        return 0.1 * me.can_power + 0.03 * (min(me.capacity, 18) + min(me.city_count, 18))

    def step(self, action):
        before = self.standing()
        observation, reward, *rest = self.env.step(action)
        return observation, reward + self.standing() - before, *rest


def main(steps=150_000):
    torch.set_num_threads(1)
    envs = DummyVecEnv(
        [lambda board=board: Progress(LearnerEnv(["random"] * 3, board)) for board in BOARDS * 8]
    )
    model = MaskablePPO(
        "MlpPolicy", envs, learning_rate=1e-3, n_steps=128, batch_size=256, n_epochs=4, seed=1
    )
    model.learn(steps)
    layers = [*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net]
    arrays = [array.detach().numpy() for layer in layers for array in (layer.weight, layer.bias)]
    np.savez(Path(__file__).with_name("policy.npz"), *arrays, version=rl.ENCODING_VERSION)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
