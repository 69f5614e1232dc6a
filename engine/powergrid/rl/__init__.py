"""Power Grid for reinforcement learning: one encoding, for training and for playing.

Only `env` needs the extra `rl`. A trained bot uses the rest, which needs just NumPy.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from powergrid import Board, Result, View
from powergrid.rl import actions, features
from powergrid.rl.actions import ACTIONS, action, decode
from powergrid.rl.features import FEATURES, LARGEST_FEATURE
from powergrid.rl.vector import VectorEnv

if TYPE_CHECKING:
    from powergrid.rl.aec import PowerGridEnv

# Store it with a policy. Any change to what an action or a feature means gets a new number.
ENCODING_VERSION = 1

__all__ = [
    "ACTIONS",
    "ENCODING_VERSION",
    "FEATURES",
    "LARGEST_FEATURE",
    "VectorEnv",
    "action",
    "action_mask",
    "decode",
    "encode",
    "env",
    "rewards",
]


def encode(view: View) -> NDArray[np.float32]:
    """The view as `FEATURES` numbers from 0 to `LARGEST_FEATURE`."""
    values: Any = features.describe(view)
    return np.frombuffer(values, np.float32).copy()


def action_mask(view: View) -> NDArray[np.int8]:
    """For each of the `ACTIONS` actions, 1 if it is one of `view.legal_moves()`."""
    return np.frombuffer(actions.mask(view), np.int8)


def rewards(result: Result) -> list[float]:
    """By seat: the share of rivals beaten, less the share lost to. From -1 to 1, and zero-sum."""
    places = result.places
    return [
        sum((own < other) - (own > other) for other in places) / (len(places) - 1) for own in places
    ]


def env(
    seats: int = 4,
    board: "str | os.PathLike[str] | Board" = "europe",
    areas: Sequence[str] | None = None,
    *,
    render_mode: str | None = None,
    **options: object,
) -> "PowerGridEnv":
    """A PettingZoo AEC environment. It takes what `new_game` does, and `reset` takes the seed."""
    try:
        from powergrid.rl.aec import PowerGridEnv
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error}. Install the extra: pip install '.[rl]' in a checkout", name=error.name
        ) from error
    return PowerGridEnv(seats, board, areas, render_mode, **options)
