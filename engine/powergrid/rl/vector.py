"""Self-play in many games at once. It needs only NumPy."""

import operator
import os
import random
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from powergrid import Board, IllegalMove, View, fields, load_board, new_game, rl
from powergrid.rl.actions import refusal
from powergrid.rl.batch import Batch, Opponent, Table

MOST_GAMES = 1_000_000
_ALL_LEARN: list[Opponent | None] = [None] * 6

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Seats = NDArray[np.int64]


class VectorEnv:
    """`num_envs` games in which every seat learns. It takes `new_game`'s areas and rule options.

    Forced moves are skipped, and a finished game is replaced at once. Game i has the deals that
    `rl.env` has after `reset(seed=seed + i)`. Every call returns the same arrays, overwritten, so
    copy what you keep.
    """

    def __init__(
        self,
        num_envs: SupportsIndex,
        seats: int = 4,
        board: str | os.PathLike[str] | Board = "europe",
        seed: SupportsIndex | None = None,
        **rules: Any,
    ) -> None:
        self.num_envs = fields.whole(num_envs, "num_envs", 1, MOST_GAMES)
        self._setup = {"seats": seats, "board": load_board(board), **rules}
        self._table(seed)  # refuses a setup or a seed that cannot be used
        first = random.Random().getrandbits(128) if seed is None else operator.index(seed)
        self._first_deals = range(first, first + self.num_envs)
        self._later_deals = [random.Random(deal) for deal in self._first_deals]
        self._batch = Batch(self.num_envs)
        self._rewards = np.zeros((self.num_envs, seats), np.float32)
        self._done = np.zeros(self.num_envs, np.bool_)

    def reset(self) -> tuple[Floats, Flags, Seats]:
        """Start a new game everywhere. Returns each one's observation, mask and seat to move."""
        batch = self._batch
        if batch.tables:
            batch.start([self._next_table(game) for game in range(self.num_envs)])
        else:
            batch.start([self._table(deal) for deal in self._first_deals])
        return batch.observations, batch.masks, batch.seats

    def step(self, actions: ArrayLike) -> tuple[Floats, Flags, Seats, Floats, Flags]:
        """Play one action in each game. Returns what `reset` does, then `rewards` and `done`.

        Where `done` is set, `rewards` has each seat's reward for the game that ended, and the rest
        is of the next game. After an `IllegalMove`, no game has changed.
        """
        batch = self._batch
        chosen = batch.read(actions)
        if refused := batch.refused(chosen):
            game = refused[0]
            raise IllegalMove(f"game {game}: {refusal(chosen[game], batch.tables[game].allowed)}")
        self._rewards.fill(0)
        self._done.fill(False)
        for game in batch.play(chosen):
            self._rewards[game] = rl.rewards(batch.tables[game].state.result())
            self._done[game] = True
            batch.replace(game, self._next_table(game))
        return batch.observations, batch.masks, batch.seats, self._rewards, self._done

    def view(self, game: int) -> View:
        """What the seat to move sees in one game, for shaping rewards or asking a bot."""
        if not self._batch.tables:
            raise RuntimeError("call reset() to start the games")
        return self._batch.tables[game].state.view()

    def _next_table(self, game: int) -> Table:
        return self._table(self._later_deals[game].getrandbits(128))

    def _table(self, deal: SupportsIndex | None) -> Table:
        return Table(new_game(seed=deal, **self._setup), _ALL_LEARN)
