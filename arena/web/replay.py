"""A finished game as the viewer needs it: every position, as the engine gives it, and the words."""

from collections.abc import Sequence
from typing import Any

from arena.errors import InputError
from arena.model.record import Record
from arena.narration import scenes, seat_names, verdict
from arena.web.bidi import isolate_names
from arena.web.game_lists import outcome
from arena.web.lineage import Lineage
from arena.web.masking import Access
from arena.web.positions import MoveLog, setting

_MAX_ROUNDS = 300  # a game takes about ten, and the rules stop one at 100 unless told otherwise


class TooLong(InputError):
    """The game is too long for the viewer. The message names no file, so anyone may see it."""


def stored_replay(record: Record, league: str, lineage: Lineage) -> dict[str, Any]:
    shown = replay(record, record.id or 0, list(map(lineage.access, record.seats)), league)
    for entry, seat in zip(shown["seats"], record.seats, strict=True):
        entry["version"] = lineage.number(seat.bot, seat.version)
    return shown


def replay(record: Record, game: int, access: Sequence[Access], league: str = "") -> dict[str, Any]:
    """Each of `moves` holds only what it changed in the position, starting from `opening`.

    `access` is by seat.
    """
    if record.rounds > _MAX_ROUNDS:
        raise TooLong(
            f"Game {game} has {record.rounds:,} rounds, and the viewer takes {_MAX_ROUNDS} at "
            "most. 'arena replay' prints a game of any length."
        )
    opening = last = record.opening()
    log = MoveLog(opening, seat_names([seat.bot for seat in record.seats]))
    for scene in scenes(record):
        note = None if access[scene.turn.seat] is Access.NONE else scene.turn.note
        log.add(scene.turn, last := scene.after, scene.narration, note)
    return {
        "id": game,
        "name": league,
        **setting(opening),
        **ending(record, [player.city_count for player in last.players], access),
        "moves": log.moves,
    }


def ending(record: Record, networks: list[int], access: Sequence[Access]) -> dict[str, Any]:
    """How each seat did, and who won."""
    names = seat_names([seat.bot for seat in record.seats])
    return {
        "seats": [
            outcome(seat, access[number]) | {"name": names[number]}
            for number, seat in enumerate(record.seats)
        ],
        "verdict": isolate_names(verdict(record.seats, networks), names),
    }
