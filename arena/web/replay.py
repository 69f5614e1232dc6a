"""A finished game as the viewer needs it: every position, as the engine gives it, and the words."""

from collections.abc import Container
from typing import Any

from arena.errors import InputError
from arena.model.record import Record
from arena.narration import scenes, seat_names, verdict
from arena.results.reader import Results
from arena.web.bidi import isolate_names
from arena.web.game_lists import outcome
from arena.web.lineage import Lineage
from arena.web.positions import MoveLog, setting

_MAX_ROUNDS = 300  # a game takes about ten, and the rules stop one at 100 unless told otherwise


class TooLong(InputError):
    """The game is too long for the viewer. The message names no file, so anyone may see it."""


def stored_replay(results: Results, game: int) -> dict[str, Any]:
    record, lineage = results.record(game), Lineage(results)
    private = [number for number, seat in enumerate(record.seats) if lineage.is_private(seat)]
    shown = replay(record, game, results.settings.name, private)
    for entry, seat in zip(shown["seats"], record.seats, strict=True):
        entry["version"] = lineage.number(seat.bot, seat.version)
    return shown


def replay(
    record: Record, game: int, league: str = "", private: Container[int] = ()
) -> dict[str, Any]:
    """Each of `moves` holds only what it changed in the position, starting from `opening`."""
    if record.rounds > _MAX_ROUNDS:
        raise TooLong(
            f"Game {game} has {record.rounds:,} rounds, and the viewer takes {_MAX_ROUNDS} at "
            "most. 'arena replay' prints a game of any length."
        )
    opening = last = record.opening()
    log = MoveLog(opening, seat_names([seat.bot for seat in record.seats]))
    for scene in scenes(record):
        log.add(scene.turn, last := scene.after, scene.narration)
    return {
        "id": game,
        "name": league,
        **setting(opening),
        **ending(record, [player.city_count for player in last.players], private),
        "moves": log.moves,
    }


def ending(record: Record, networks: list[int], private: Container[int] = ()) -> dict[str, Any]:
    """How each seat did, and who won. The `private` seats' fault messages are left out."""
    names = seat_names([seat.bot for seat in record.seats])
    return {
        "seats": [
            outcome(seat, number in private) | {"name": names[number]}
            for number, seat in enumerate(record.seats)
        ],
        "verdict": isolate_names(verdict(record.seats, networks), names),
    }
