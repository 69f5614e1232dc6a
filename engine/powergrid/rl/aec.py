"""The game as a PettingZoo environment, with one agent for each seat."""

import operator
import os
import random
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray
from pettingzoo import AECEnv

from powergrid import Board, View, load_board, new_game, rl
from powergrid.rl import environments
from powergrid.rl.limits import PLANTS


class PowerGridEnv(AECEnv):  # type: ignore[misc]
    """`game` is the true `State`. An action that the mask forbids raises `IllegalMove`."""

    metadata: ClassVar = {
        "name": f"powergrid_v{rl.ENCODING_VERSION}",
        "render_modes": environments.RENDER_MODES,
    }

    def __init__(
        self,
        seats: int,
        board: "str | os.PathLike[str] | Board",
        areas: Sequence[str] | None,
        render_mode: str | None = None,
        **options: object,
    ) -> None:
        super().__init__()
        self._setup: dict[str, Any] = {"board": load_board(board), "areas": areas, **options}
        self._seeds = random.Random()
        self.game = new_game(seats, **self._setup)
        rl.encode(self.game.view())  # refuses a board that does not fit
        self.render_mode = environments.checked_mode(render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(seats)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.Discrete(rl.ACTIONS) for agent in self._seats}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(0, rl.LARGEST_FEATURE, (rl.FEATURES,), np.float32),
                action_mask=spaces.Box(0, 1, (rl.ACTIONS,), np.int8),
            )
            for agent in self._seats
        }
        self.state_space = spaces.Box(0, rl.LARGEST_FEATURE, (rl.FEATURES + PLANTS,), np.float32)

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """With a seed, deal `new_game`'s game of that seed. Later resets follow from it.

        `options` may set the `board` and the `areas`, for this game and later ones.
        """
        if changes := environments.changes(options, ("board", "areas")):
            self._setup = environments.changed_setup(self._setup, len(self._seats), changes)
        if seed is not None:
            self._seeds.seed(operator.index(seed))
        deal = self._seeds.getrandbits(128) if seed is None else seed
        self.game = new_game(len(self._seats), seed=deal, **self._setup)
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, int]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        self.agent_selection = self.possible_agents[self.game.to_move or 0]
        if self.render_mode == "human":
            self.render()

    def view(self, agent: str) -> View:
        """What a bot in this agent's seat would be given."""
        return self.game.view(self._seats[agent])

    def observe(self, agent: str) -> dict[str, Any]:
        view = self.view(agent)
        return {"observation": rl.encode(view), "action_mask": rl.action_mask(view)}

    def state(self) -> NDArray[np.float32]:
        """For a central critic: seat 0's observation, then each plant's place in the deck."""
        game, places = self.game._game, np.zeros(PLANTS, np.float32)
        for place in range(1, game.pile_size + 1):
            places[game.pile[game.pile_size - place]] = place / 35
        return np.concatenate([rl.encode(self.game.view(0)), places])

    def render(self) -> str | None:
        return environments.render(self.game, self.possible_agents, self.render_mode)

    def close(self) -> None:
        """There is nothing to release. PettingZoo asks for this wherever there is a `render`."""

    def step(self, action: int | None) -> None:
        game = self.game
        if not hasattr(self, "agents"):
            raise ResetNeeded("call reset() to start a game")
        if game.is_over:
            self._was_dead_step(action)
            return
        if action is None:
            raise ValueError("None is the action only of an agent whose game is over")
        game.play(rl.decode(game.view(), action))
        seat = game.to_move
        if seat is None:
            self._score()
        else:
            self.agent_selection = self.possible_agents[seat]
        if self.render_mode == "human":
            self.render()

    def _score(self) -> None:
        result = self.game.result()
        self.rewards = dict(zip(self.agents, rl.rewards(result), strict=True))
        self._accumulate_rewards()
        # Also at max_rounds: after a truncation, a learner would add a value to the reward.
        self.terminations = dict.fromkeys(self.agents, True)
        self.infos = {agent: {"place": result.places[seat]} for agent, seat in self._seats.items()}
        self.agent_selection = self.agents[0]
