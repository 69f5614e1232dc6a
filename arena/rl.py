"""A Gymnasium environment that seats one learner against bots. It needs the extra `rl`."""

import functools
import os
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, TypeVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

import powergrid
from arena.bot import Bot
from arena.errors import ArenaError, InputError
from arena.model.bots import NO_CLOCKS, BotSpec, GameSpec
from arena.programs import plugins
from arena.programs.parse import Player, parse_player
from arena.referee import BotFailed, Referee
from arena.seats.logs import pass_on
from arena.seats.pool import Pool
from arena.seats.seat import Seat
from powergrid import Board, IllegalMove, Move, View, rl
from powergrid.rl import environments, learner

__all__ = ["LearnerEnv"]

_Observation = NDArray[np.float32]
_T = TypeVar("_T")
_OPPONENTS = ("greedy", "greedy", "greedy")
_NOT_BATCHED = {"render_mode", "max_episode_steps", "disable_env_checker"}  # keywords of `make`


class LearnerEnv(gymnasium.Env[_Observation, int]):
    """One seat, drawn anew for each game, in the encoding of `powergrid.rl`.

    `opponents` are what `arena.play` takes, one for each other seat. As in a league, the learner
    is asked only when it has a choice, and an illegal action ends its game in last place.
    """

    metadata = {"render_modes": environments.RENDER_MODES, "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        opponents: Sequence[Player] = _OPPONENTS,
        board: str | os.PathLike[str] | Board = "europe",
        *,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = environments.checked_mode(render_mode)
        self._bots = _opponents(opponents)
        self._setup = {"board": plugins.load_board(board), **options}
        self._state = powergrid.new_game(len(self._bots) + 1, **self._setup)
        self._names = [""] * self._state.seats
        self._seat = 0
        self._referee: Referee | None = None  # while a game is under way
        self._pool: Pool | None = None  # likewise
        self.observation_space, self.action_space = learner.spaces()

    def __getstate__(self) -> dict[str, Any]:
        """Bots in mid-game cannot be copied, so a copy starts with `reset`."""
        return vars(self) | {"_referee": None, "_pool": None, "_observed": None}

    @property
    def view(self) -> View:
        """What the learner sees, for shaping rewards or making other features."""
        return self._state.view(self._seat)

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, under the name that Stable-Baselines3 looks for."""
        return _mask(self.view).astype(np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Observation, dict[str, Any]]:
        """`options` may set the `opponents`, `board` and `areas`, for this game and later ones."""
        if changes := environments.changes(_with_board(options), ("opponents", "board", "areas")):
            rivals = _opponents(changes.pop("opponents")) if "opponents" in changes else self._bots
            self._setup = environments.changed_setup(self._setup, len(rivals) + 1, changes)
            self._bots = rivals
        super().reset(seed=seed)
        self.close()
        deal, (self._seat, *others), drawn = learner.draw(self.np_random, len(self._bots) + 1)
        state = self._state = powergrid.new_game(len(self._bots) + 1, seed=deal, **self._setup)
        bots = [BotSpec("learner")] * state.seats
        seats: list[Seat | None] = [None] * state.seats
        seeds = [0] * state.seats
        pool = self._pool = Pool(pass_on, foreground=True)
        for seat, bot, own_seed in zip(others, self._bots, drawn, strict=True):
            bots[seat], seats[seat] = bot, pool.seat(bot)
            seeds[seat] = own_seed
        self._names = [bot.name for bot in bots]
        game = GameSpec(deal, state.board, state.rules, NO_CLOCKS, tuple(bots))
        referee = self._referee = Referee(game, seats, strict=True, opening=state, seeds=seeds)
        _blaming_opponents(referee.start)
        _blaming_opponents(referee.run)
        return self._observe()

    def step(self, action: int) -> tuple[_Observation, float, bool, bool, dict[str, Any]]:
        if not (referee := self._referee):
            raise gymnasium.error.ResetNeeded("call reset() to start a game")
        try:
            referee.play(rl.decode(self._observed, action))
        except IllegalMove as error:
            self.close()
            observation, info = self._observe()
            info |= {"place": self._state.seats, "illegal": str(error)}
            return observation, -1.0, True, False, info
        _blaming_opponents(referee.run)
        observation, info = self._observe()
        if not self._state.is_over:
            return observation, 0.0, False, False, info
        result = _blaming_opponents(referee.finish)
        self.close()
        info["place"] = result.places[self._seat]
        # Even max_rounds terminates: after a truncation, a learner would add a value to the reward.
        return observation, rl.rewards(result)[self._seat], True, False, info

    def render(self) -> Any:
        return environments.render(self._state, self._names, self.render_mode)

    def close(self) -> None:
        if self._referee:
            self._referee.close()
        if self._pool:
            self._pool.close()
        self._referee = self._pool = None

    def _observe(self) -> tuple[_Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        view = self._observed = self.view  # kept, with its legal moves, to decode the next action
        return rl.encode(view), {"action_mask": _mask(view)}


class _BatchedEnv(learner.LearnerVectorEnv):
    """The engine's batch, which also knows the boards of plugins."""

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[_Observation, dict[str, Any]]:
        return super().reset(seed=seed, options=_with_board(options))


def _with_board(options: dict[str, Any] | None) -> dict[str, Any]:
    """The options with their board loaded, since the engine knows nothing of plugins."""
    if options and "board" in options:
        return options | {"board": plugins.load_board(options["board"])}
    return options or {}


def _mask(view: View) -> NDArray[np.int8]:
    """A game that is over allows a pass, since an empty mask gives NaN in a softmax."""
    mask = rl.action_mask(view)
    if view.is_over:
        mask[0] = 1
    return mask


def _opponents(opponents: Sequence[Player]) -> list[BotSpec]:
    if isinstance(opponents, str):
        raise InputError(f"give a list with a bot for each other seat: {[opponents] * 3}")
    if not 1 <= len(opponents) <= 5:
        raise InputError(f"give 1 to 5 opponents, not {len(opponents)}")
    return [parse_player(bot) for bot in opponents]


def _blaming_opponents(call: Callable[[], _T]) -> _T:
    try:
        return call()
    except BotFailed as error:
        raise ArenaError(f"the opponent in seat {error.seat} failed: {error}") from error


def _make_vec(num_envs: int, opponents: Sequence[Player] = _OPPONENTS, **options: Any) -> Any:
    """One batch if the opponents can play inside it, and otherwise a `LearnerEnv` for each game."""
    if all(map(_batched_bot, opponents)) and not options.keys() & _NOT_BATCHED:
        return _BatchedEnv(num_envs, _makers, opponents, **_with_board(options))
    return gymnasium.make_vec("PowerGrid-v0", num_envs, "sync", opponents=opponents, **options)


def _batched_bot(name: Player) -> Callable[[], Bot] | None:
    """A batch calls nothing but `act`, so it takes the built-in bots that need no more."""
    make = plugins.built_in().get(name) if isinstance(name, str) else None
    return make if getattr(make, "observe", None) is Bot.observe else None


def _makers(opponents: Sequence[Player]) -> list[learner.Maker]:
    def new_bot(make: Callable[[], Bot], seed: int) -> Callable[[View], Move]:
        bot = make()
        bot.rng = Random(seed)
        return bot.act

    _opponents(opponents)  # refuses what `LearnerEnv` would
    makers: list[learner.Maker] = []
    for name in opponents:
        if not (make := _batched_bot(name)):
            raise InputError(f'{name} needs make_vec(..., vectorization_mode="sync")')
        makers.append(functools.partial(new_bot, make))
    return makers


gymnasium.register(
    "PowerGrid-v0", entry_point="arena.rl:LearnerEnv", vector_entry_point="arena.rl:_make_vec"
)
