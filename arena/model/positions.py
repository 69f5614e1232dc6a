"""Positions as lines of JSON: writing those of a game, and reading one back."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from arena.errors import InputError
from arena.model.games import Record, SeenRecord
from powergrid import SetupError, State, View
from powergrid.textfile import read_text

_MAX_FILE = 8 * 2**20


def position_records(record: Record) -> Iterator[dict[str, Any]]:
    """One for each move. A game that a server has told of has views, so nothing shows its deck."""
    for number, (state, turn) in enumerate(record.positions(), 1):
        position = state.view(turn.seat) if isinstance(record, SeenRecord) else state
        yield {
            "number": number,
            "position": position.to_dict(),
            "legal_moves": list(map(str, state.legal_moves())),
            "move": str(turn.move),
        }


def playable(position: object, seed: int = 0) -> State:
    """A state of the caller's own, from a position, a written one, or a line that holds one.

    A view is given a deck that is made up from `seed`.
    """
    if isinstance(position, Mapping):
        written = position.get("position", position)
        is_view = isinstance(written, Mapping) and "seat" in written
        data = dict(written) if isinstance(written, Mapping) else written
        position = View.from_dict(data) if is_view else State.from_dict(data)
    if isinstance(position, View):
        position = position.sample(seed)
    if not isinstance(position, State):
        kind = type(position).__name__
        raise InputError(f"a position is a State, a View or a dict, not a {kind}")
    if position.is_over:
        raise InputError("the game is over in this position, so nobody has a move")
    return position.copy()


def read_position(path: Path, seed: int) -> State:
    """The position that a file of JSON holds."""
    text, _ = read_text(path, _MAX_FILE)
    fix = "'arena replay LEAGUE GAME --positions --at N' prints one"
    try:
        return playable(json.loads(text), seed)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            raise InputError(f"{path} holds more than one position. {fix}") from error
        raise InputError(f"{path}, line {error.lineno}: this is not a position. {fix}") from error
    except (InputError, SetupError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
