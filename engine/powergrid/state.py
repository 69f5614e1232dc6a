"""A game in progress, and what one seat sees of it."""

import os
from collections.abc import Collection
from typing import Any, SupportsIndex, final

from mypy_extensions import i64, mypyc_attr

from powergrid import fields
from powergrid.board import Board, load_board
from powergrid.components import Result
from powergrid.core.chance import Chance
from powergrid.core.game import OVER, Game
from powergrid.errors import SetupError
from powergrid.moves import Move
from powergrid.options import read_rules
from powergrid.parts import Player
from powergrid.position import Position
from powergrid.rules import deck, scoring, setup, turns
from powergrid.written import reader, writer


@final
@mypyc_attr(acyclic=True)
class State(Position):
    """A whole game, secrets included. Get one from `new_game`, `from_dict` or `View.sample`."""

    __slots__ = ()

    def play(self, move: Move | object) -> None:
        """Make a move for the seat to move. After an `IllegalMove`, nothing has changed."""
        turns.play(self._game, move)

    def view(self, seat: SupportsIndex | None = None) -> "View":
        """A copy with the secrets taken out, for this seat. It does not follow later moves."""
        return View(self._game.without_secrets(), self._seat_or_own(seat))

    def copy(self) -> "State":
        return State(self._game.copy())

    def result(self) -> Result:
        """How the game ended. Raises `ValueError` until it has."""
        if not self.is_over:
            raise ValueError("the game is not over: check is_over first")
        return scoring.result(self._game)

    def to_dict(self) -> dict[str, Any]:
        """The position as plain JSON, with the order of the deck."""
        return writer.write_state(self._game)

    @staticmethod
    def from_dict(data: object) -> "State":
        """Read a position. Raises `SetupError` if it is not one that can be played on."""
        return State(reader.read_state(data))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self.to_dict() == other.to_dict()

    def __copy__(self) -> "State":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "State":
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _state_from, (self.to_dict(),)

    def _repr_svg_(self) -> str:
        return _drawn(self)


@final
@mypyc_attr(acyclic=True)
class View(Position):
    """What one seat can see: everything but the order of the deck and what was removed unseen."""

    __slots__ = ("_seat",)

    def __init__(self, game: Game, seat: i64) -> None:
        self._game = game
        self._seat = seat

    @property
    def seat(self) -> int:
        return self._seat

    @property
    def me(self) -> Player:
        return self._player(self._seat)

    def legal_moves(self) -> list[Move]:
        """Your moves, in a fixed order with `Pass` last, or none when it is not your turn.

        Each offer and bid is listed at its minimum. Any higher one that you can pay is legal too.
        """
        return turns.legal_moves(self._game) if self._game.to_move == self._seat else []

    def sample(self, seed: SupportsIndex | None = None) -> State:
        """A state that fits all that this view shows. Every secret is made up anew from `seed`."""
        game = self._game.without_secrets()
        deck.redeal(game, Chance(seed))
        return State(game)

    def to_dict(self) -> dict[str, Any]:
        """The view as plain JSON."""
        return writer.write_view(self._game, self._seat)

    @staticmethod
    def from_dict(data: object) -> "View":
        """Read what `to_dict` gave, or a `stdio` bot's view. Anything else raises `SetupError`."""
        game, seat = reader.read_view(data)
        return View(game, seat)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self.to_dict() == other.to_dict()

    def __copy__(self) -> "View":
        return self

    def __deepcopy__(self, memo: object) -> "View":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _view_from, (self.to_dict(),)

    def _repr_svg_(self) -> str:
        return _drawn(self)

    def _own_seat(self) -> i64:
        return self._seat


def new_game(
    seats: SupportsIndex = 4,
    board: str | os.PathLike[str] | Board | object = "europe",
    seed: SupportsIndex | None = None,
    areas: Collection[str] | None = None,
    **options: object,
) -> State:
    """Deal a game. The same arguments give the same game; without a seed it is a random one.

    `board` is "europe", "north_america", a board file's path or a `Board`. Without `areas`, they
    are drawn. The options are those of `Rules`. Raises `SetupError` for anything unusable.
    """
    if seed is not None and not hasattr(seed, "__index__"):
        raise SetupError(f"a seed is a whole number, not {fields.shown(seed)}")
    count = fields.whole(seats, "seats", 2, 6)
    named: Any = board
    return State(setup.deal(load_board(named), count, areas, read_rules(options), Chance(seed)))


def playout(state: State, seed: SupportsIndex | None = None) -> int:
    """Play this state to its end with uniformly random listed moves. Returns how many."""
    game, chance = state._game, Chance(seed)
    played: i64 = 0
    while game.asked != OVER:
        moves = turns.legal_moves(game)
        turns.play(game, moves[chance.below(len(moves))])
        played += 1
    return played


def _drawn(position: Position) -> str:
    """The map, for notebooks. Nobody else should wait for its import."""
    from powergrid.drawing import svg

    return svg(position)


# Pickle cannot name a compiled class's static methods.
def _state_from(data: object) -> State:
    return State.from_dict(data)


def _view_from(data: object) -> View:
    return View.from_dict(data)
