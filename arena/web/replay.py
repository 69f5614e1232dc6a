"""A finished game as the viewer needs it: every position, as the engine gives it, and the words."""

from typing import Any

from arena.errors import InputError
from arena.model.record import Record
from arena.narration import scenes, seat_names, verdict
from arena.results.reader import Results
from arena.web.bidi import isolate_names
from arena.web.game_lists import outcome
from arena.web.positions import MoveLog, setting

_MAX_ROUNDS = 300  # a game takes about ten, and the rules stop one at 100 unless told otherwise


class TooLong(InputError):
    """The game is too long for the viewer. The message names no file, so anyone may see it."""


def stored_replay(results: Results, game: int) -> dict[str, Any]:
    settings = results.settings
    return replay(results.record(game), game, settings.name, settings.served)


def replay(record: Record, game: int, league: str = "", served: bool = False) -> dict[str, Any]:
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
        **ending(record, [player.city_count for player in last.players], served),
        "moves": log.moves,
    }


def ending(record: Record, networks: list[int], served: bool) -> dict[str, Any]:
    """How each seat did, and who won. `networks` are the seats' numbers of cities."""
    names = seat_names([seat.bot for seat in record.seats])
    return {
        "seats": [
            outcome(seat, served) | {"name": name}
            for seat, name in zip(record.seats, names, strict=True)
        ],
        "verdict": isolate_names(verdict(record.seats, networks), names),
    }
