"""Many games side by side: the loop under `VectorEnv` and Gymnasium's vector environment."""

from collections.abc import Callable
from typing import Any, Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from powergrid.core.game import OVER
from powergrid.errors import SetupError
from powergrid.moves import Move, Offer, bounded
from powergrid.rl import actions
from powergrid.rl.actions import ACTIONS
from powergrid.rl.features import FEATURES, Sheet
from powergrid.rl.limits import board_ranks
from powergrid.rules import turns
from powergrid.state import State, View

Opponent = Callable[[View], Move]

_WHOLE: Final = slice(None)


@final
@mypyc_attr(acyclic=True)
class Table:
    """One game, which waits for a learner's choice unless it is over.

    `opponents` has, by seat, what chooses that seat's moves, or None for a learner.
    """

    def __init__(self, state: State, opponents: list[Opponent | None]) -> None:
        self.state = state
        self.seat: i64 = 0  # the learner who was asked last
        self.allowed = vec[i64]()  # the action of each of `_moves`
        self.sheets = vec[Sheet]([Sheet(state._game, seat) for seat in range(state.seats)])
        self._game = state._game
        self._ranks = board_ranks(state._game.layout.zone)
        self._moves: list[Move] = []
        self._opponents = opponents
        if not self._play_to_a_choice():
            raise SetupError(f"a game on {state.board.name} ended before a learner had a choice")

    def play(self, choice: i64) -> bool:
        """Play the action at this place in `allowed`. Returns whether the game goes on."""
        turns.play(self._game, self._moves[choice])
        return self._play_to_a_choice()

    def _play_to_a_choice(self) -> bool:
        game = self._game
        while game.asked != OVER:
            moves, opponent = turns.legal_moves(game), self._opponents[game.to_move]
            if opponent is None and len(moves) > 1:
                self.seat, self._moves = game.to_move, moves
                self.allowed = actions.numbered(game, moves, self._ranks)
                return True
            move = moves[0]
            # Unlike a learner, a bot may open above the minimum, so a lone offer is its choice.
            if opponent is not None and (len(moves) > 1 or isinstance(move, Offer)):
                move = opponent(View(game.without_secrets(), game.to_move))
            turns.play(game, move)
        self.allowed = vec[i64]()
        return False


@final
class Batch:
    """A row of tables, and the arrays that show them."""

    def __init__(self, size: int) -> None:
        self.tables: list[Table] = []
        self._masks = bytearray(size * ACTIONS)
        self._seats = bytearray(size)
        self.observations: Any = np.zeros((size, FEATURES), np.float32)
        self.masks: Any = np.frombuffer(self._masks, np.bool_).reshape(size, ACTIONS)
        self.seats: Any = np.zeros(size, np.int64)
        self._rows: list[Any] = [memoryview(row) for row in self.observations.view(np.int32)]

    def read(self, given: object) -> list[int]:
        """A caller's actions, checked to be a whole number for each table."""
        if not self.tables:
            raise RuntimeError("call reset() to start the games")
        array: Any = np.asarray(given)
        if array.shape != (len(self.tables),) or array.dtype.kind not in "iu":
            raise ValueError(
                f"give one whole number for each of the {len(self.tables)} games, "
                f"not an array of {array.dtype} with the shape {array.shape}"
            )
        chosen: list[int] = array.tolist()
        return chosen

    def refused(self, chosen: list[int]) -> list[int]:
        """The tables that do not allow their action."""
        return [n for n, table in enumerate(self.tables) if _place(table.allowed, chosen[n]) < 0]

    def start(self, tables: list[Table]) -> None:
        self.tables = tables
        for number, table in enumerate(tables):
            self.replace(number, table)

    def replace(self, number: int, table: Table) -> None:
        self.tables[number] = table
        self.masks[number] = False
        self.seats[number] = table.seat
        self._write(number, table)

    def play(self, chosen: list[int]) -> list[int]:
        """Play each action that is allowed. Returns the tables whose games that ended."""
        ended: list[int] = []
        self.masks.fill(False)
        for number, table in enumerate(self.tables):
            choice = _place(table.allowed, chosen[number])
            if choice >= 0 and not table.play(choice):
                ended.append(number)
            self._write(number, table)  # now, while the game is in the processor's cache
        self.seats[:] = np.frombuffer(self._seats, np.uint8)
        return ended

    def _write(self, number: i64, table: Table) -> None:
        self._rows[number][_WHOLE] = table.sheets[table.seat].update()
        self._seats[number] = table.seat
        masks, first = self._masks, number * ACTIONS
        for action in table.allowed:
            masks[first + action] = 1


def _place(allowed: vec[i64], action: int) -> i64:
    """-1 for an action that is not there."""
    wanted = bounded(action)
    for place in range(len(allowed)):
        if allowed[place] == wanted:
            return place
    return -1
