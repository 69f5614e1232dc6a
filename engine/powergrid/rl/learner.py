"""Gymnasium's side of one learner against bots: the spaces, the deal, and many games at once.

`arena.rl` has the single environment, and supplies the bots.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from powergrid import Board, fields, load_board, new_game, rl
from powergrid.rl import environments
from powergrid.rl.actions import refusal
from powergrid.rl.batch import Batch, Opponent, Table
from powergrid.rl.vector import MOST_GAMES, Flags, Floats

# Makes an opponent for one game, from a seed of its own.
Maker = Callable[[int], Opponent]
Info = dict[str, Any]


class Actions(gymnasium.spaces.Discrete[np.int64]):
    """The action space. Gymnasium's own refuses the boolean masks that `action_masks` gives."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        return super().sample(None if mask is None else np.asarray(mask, np.int8), probability)


def spaces() -> tuple[gymnasium.Space[Any], gymnasium.Space[Any]]:
    """Of observations, and of actions."""
    return gymnasium.spaces.Box(0, rl.LARGEST_FEATURE, (rl.FEATURES,)), Actions(rl.ACTIONS)


def draw(rng: np.random.Generator, seats: int) -> tuple[int, list[int], list[int]]:
    """A game's seed; the learner's seat and then each opponent's; and each opponent's seed."""
    deal, order = int(rng.integers(2**63)), rng.permutation(seats).tolist()
    return deal, order, rng.integers(2**63, size=seats - 1).tolist()


class LearnerVectorEnv(gymnasium.vector.VectorEnv[Floats, Any, Any]):
    """The games and results of Gymnasium's `SyncVectorEnv` over `LearnerEnv`, from one batch.

    `makers` turns a list of opponents, given here or to `reset`, into a `Maker` for each.
    """

    metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int,
        makers: Callable[[Any], list[Maker]],
        opponents: Sequence[object],
        board: str | os.PathLike[str] | Board = "europe",
        **options: Any,
    ) -> None:
        self.num_envs = fields.whole(num_envs, "num_envs", 1, MOST_GAMES)
        self.single_observation_space, self.single_action_space = spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._makers, self._opponents = makers, makers(opponents)
        setup = {"board": load_board(board), **options}
        self._setup = environments.changed_setup(setup, len(opponents) + 1, {})
        self._rngs = [seeding.np_random()[0] for _ in range(num_envs)]
        self._batch = Batch(num_envs)
        self._ended: set[int] = set()  # the games that the next step replaces

    def action_masks(self) -> Flags:
        """The legal actions of each game. One that is over allows a pass, so no mask is empty."""
        masks: Flags = self._batch.masks.copy()
        for game in self._ended:
            masks[game, 0] |= not masks[game].any()
        return masks

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        """Game i gets `seed + i`, or a list's entry. `options` are those of `LearnerEnv.reset`."""
        if isinstance(seed, Sequence):
            seeds = fields.items(seed, "seed", self.num_envs, self.num_envs)
        else:
            seeds = [None if seed is None else seed + game for game in range(self.num_envs)]
        if options and "reset_mask" in options:
            raise ValueError('reset_mask needs make_vec(..., vectorization_mode="sync")')
        changes = environments.changes(options, ("opponents", "board", "areas"))
        rivals = self._opponents
        if "opponents" in changes:
            rivals = self._makers(changes.pop("opponents"))
        self._setup = environments.changed_setup(self._setup, len(rivals) + 1, changes)
        self._opponents = rivals
        for game, each in enumerate(seeds):
            if each is not None:
                self._rngs[game], _ = seeding.np_random(each)
        self._batch.start([self._new_table(game) for game in range(self.num_envs)])
        self._ended = set()
        return self._observe()

    def step(self, actions: Any) -> tuple[Floats, NDArray[np.float64], Flags, Flags, Info]:
        batch, tables = self._batch, self._batch.tables
        if not tables:
            raise gymnasium.error.ResetNeeded("call reset() to start the games")
        chosen = batch.read(actions)
        replaced = self._ended
        for game in replaced:
            chosen[game] = -1  # no table allows this, so the game waits to be replaced
        illegal = [game for game in batch.refused(chosen) if game not in replaced]
        finished = batch.play(chosen)
        for game in replaced:
            batch.replace(game, self._new_table(game))
        self._ended = {*illegal, *finished}

        observations, info = self._observe()
        rewards = np.zeros(self.num_envs)
        terminated, truncated = np.zeros((2, self.num_envs), np.bool_)
        for game in finished:
            result, seat = tables[game].state.result(), tables[game].seat
            rewards[game], terminated[game] = rl.rewards(result)[seat], True
            self._add_info(info, {"place": result.places[seat]}, game)
        for game in illegal:
            rewards[game], terminated[game] = -1.0, True
            reason = refusal(chosen[game], tables[game].allowed)
            self._add_info(info, {"place": tables[game].state.seats, "illegal": reason}, game)
        return observations, rewards, terminated, truncated, info

    def _new_table(self, game: int) -> Table:
        seats = len(self._opponents) + 1
        deal, order, seeds = draw(self._rngs[game], seats)
        opponents: list[Opponent | None] = [None] * seats
        for seat, make, seed in zip(order[1:], self._opponents, seeds, strict=True):
            opponents[seat] = make(seed)
        return Table(new_game(seats, seed=deal, **self._setup), opponents)

    def _observe(self) -> tuple[Floats, Info]:
        masks, everywhere = self.action_masks().view(np.int8), np.ones(self.num_envs, np.bool_)
        return self._batch.observations.copy(), {"action_mask": masks, "_action_mask": everywhere}
