"""A Gymnasium environment that seats one learner against bots. It needs the extra `rl`."""

import math
import os
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

import powergrid
from arena.driver import Driver, Seating
from arena.errors import ArenaError, InputError
from arena.model.faults import Faulted
from arena.model.specs import NO_CLOCKS
from arena.referee.game import is_forced
from arena.referee.play import Player, resolve
from powergrid import Board, IllegalMove, Move, View, rl

__all__ = ["LearnerEnv"]

_Observation = NDArray[np.float32]


class LearnerEnv(gymnasium.Env[_Observation, int]):
    """One seat, drawn anew for each game, in the encoding of `powergrid.rl`.

    `opponents` are what `arena.play` takes, one for each other seat. As in a league, the learner
    is asked only when it has a choice, and an illegal action ends its game in last place.
    """

    def __init__(
        self,
        opponents: Sequence[Player] = ("greedy", "greedy", "greedy"),
        board: str | os.PathLike[str] | Board = "europe",
        **options: Any,
    ) -> None:
        if isinstance(opponents, str):
            raise InputError(f"give a list with a bot for each other seat: {[opponents] * 3}")
        if not 1 <= len(opponents) <= 5:
            raise InputError(f"give 1 to 5 opponents, not {len(opponents)}")
        self._bots = [resolve(bot) for bot in opponents]
        self._setup = {"seats": len(opponents) + 1, "board": powergrid.load_board(board), **options}
        self._state = powergrid.new_game(**self._setup)
        self._seat = 0
        self._drivers: dict[int, Driver] = {}
        self._history: list[tuple[int, Move]] = []
        self._playing = False
        self.observation_space = gymnasium.spaces.Box(0, rl.LARGEST_FEATURE, (rl.FEATURES,))
        self.action_space = gymnasium.spaces.Discrete(rl.ACTIONS)  # type: ignore[assignment]

    def __getstate__(self) -> dict[str, Any]:
        """Bots in mid-game cannot be copied, so a copy starts with `reset`."""
        return vars(self) | {"_drivers": {}, "_playing": False}

    @property
    def view(self) -> View:
        """What the learner sees, for shaping rewards or making other features."""
        return self._state.view(self._seat)

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, under the name that Stable-Baselines3 looks for."""
        return rl.action_mask(self.view).astype(np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Observation, dict[str, Any]]:
        super().reset(seed=seed)
        state = self._state = powergrid.new_game(seed=self._new_seed(), **self._setup)
        self._seat, *others = map(int, self.np_random.permutation(state.seats))
        self._drivers = {seat: Driver(bot) for seat, bot in zip(others, self._bots, strict=True)}
        self._history = []
        self._playing = True
        for seat, driver in self._drivers.items():
            seed = self._new_seed()
            driver.start(Seating(state.board, state.rules, state.seats, seat, seed, NO_CLOCKS))
        self._play_until_asked()
        return self._observe()

    def step(self, action: int) -> tuple[_Observation, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("call reset() to start a game")
        try:
            self._play(self._seat, rl.decode(self.view, action))
        except IllegalMove as error:
            self._playing = False
            observation, info = self._observe()
            return observation, -1.0, True, False, info | {"illegal": str(error)}
        self._play_until_asked()
        observation, info = self._observe()
        if not self._state.is_over:
            return observation, 0.0, False, False, info
        self._playing = False
        result = self._state.result()
        for driver in self._drivers.values():
            driver.finish(result, self._history)
        info["place"] = result.places[self._seat]
        reward = rl.rewards(result)[self._seat]
        return observation, reward, not result.truncated, result.truncated, info

    def _play_until_asked(self) -> None:
        state = self._state
        while (seat := state.to_move) is not None:
            legal = state.legal_moves()
            if is_forced(state, legal):
                self._play(seat, legal[0])
            elif seat == self._seat:
                return
            else:
                try:
                    move, _ = self._drivers[seat].decide(state.view(seat), self._history, math.inf)
                    self._play(seat, move)
                except (Faulted, IllegalMove) as error:
                    raise ArenaError(f"the opponent in seat {seat} failed: {error}") from error

    def _play(self, seat: int, move: Move) -> None:
        self._state.play(move)
        self._history.append((seat, move))

    def _observe(self) -> tuple[_Observation, dict[str, Any]]:
        view = self.view
        return rl.encode(view), {"action_mask": rl.action_mask(view)}

    def _new_seed(self) -> int:
        return int(self.np_random.integers(2**63))
