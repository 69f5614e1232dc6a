"""A stored game as the viewer needs it: every position, as the engine gives it, and the words.

Only what all players could see goes in, so neither the seed nor the order of the deck.
"""

from typing import Any

from arena.errors import InputError
from arena.model.record import Record
from arena.narration import Scene, scenes, seat_names
from arena.results.reader import Results
from arena.terminal.text import duration
from arena.web.game_lists import outcome
from powergrid import Build, PlaceTrust, Position
from powergrid.drawing import LETTERS, board_svg

_MAX_ROUNDS = 300  # a game takes about ten, and the rules stop one at 100 unless told otherwise
_MIN_TIME_SHOWN = 0.001  # seconds of thought


class TooLong(InputError):
    """The game is too long for the viewer. The message names no file, so anyone may see it."""


def replay(results: Results, game: int) -> dict[str, Any]:
    """Each of `moves` holds only what it changed in the position, starting from `opening`."""
    record, settings = results.record(game), results.settings
    if record.rounds > _MAX_ROUNDS:
        raise TooLong(
            f"Game {game} has {record.rounds:,} rounds, and the viewer takes {_MAX_ROUNDS} at "
            "most. 'arena replay' prints a game of any length."
        )
    start, board = record.opening(), record.board
    opening = last = _frame(start, _slots(start))
    moves = []
    for scene in scenes(record):
        built = isinstance(scene.turn.move, Build | PlaceTrust)
        frame = _frame(scene.after, _slots(scene.after) if built else last["slots"])
        moves.append(_move(scene) | {"changes": _changes(last, frame)})
        last = frame
    return {
        "id": game,
        "name": settings.name,
        "board": board.name,
        "map": board_svg(board, start.areas),
        "letters": {str(owner): letter for owner, letter in LETTERS.items()},
        "slot_costs": board.slot_costs,
        "step2_cities": start.step2_cities,
        "end_cities": start.end_cities,
        "plants": {
            plant.number: {"fuel": plant.fuel, "burns": plant.burns, "powers": plant.powers}
            for plant in board.plants
        },
        "prices": dict(board.prices),
        "seats": _seats(record, settings.served),
        "truncated": record.truncated,
        "opening": opening,
        "moves": moves,
    }


def _seats(record: Record, served: bool) -> list[dict[str, Any]]:
    names = seat_names([seat.bot for seat in record.seats])
    return [
        outcome(seat, served) | {"name": name}
        for seat, name in zip(record.seats, names, strict=True)
    ]


def _move(scene: Scene) -> dict[str, Any]:
    seat, move, seconds = scene.turn
    return {
        "seat": seat,
        "action": scene.narration.action,
        "consequences": scene.narration.consequences,
        "time": duration(seconds) if seconds >= _MIN_TIME_SHOWN else "",
        "city": move.city if isinstance(move, Build | PlaceTrust) else None,
    }


def _slots(position: Position) -> dict[str, Any]:
    return {city: position.slots(city) for city in position.cities}


def _frame(position: Position, slots: dict[str, Any]) -> dict[str, Any]:
    auction, trust, deck = position.auction, position.trust, position.deck
    return {
        "round": position.round,
        "step": position.step,
        "phase": position.phase,
        "to_move": position.to_move,
        "order": position.order,
        "current": position.current_market,
        "future": position.future_market,
        "step3_in_market": position.step3_in_market,
        "discount": position.discount,
        "auction": auction and auction._asdict(),
        "deck": {"size": deck.size, "top": deck.top},
        "tracks": position.tracks,
        "refill": position.refill,
        "players": {
            player.seat: {
                "money": player.money,
                "plants": player.plants,
                "fuel": player.fuel,
                "cities": player.city_count,
                "capacity": player.capacity,
            }
            for player in position.players
        },
        "trust": trust
        and {"plants": trust.plants, "fuel": trust.fuel, "cities": len(trust.cities)},
        "slots": slots,
    }


def _changes(old: Any, new: Any) -> Any:
    """The parts of `new` that differ from `old`. Both always have the same keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _changes(old[key], value) for key, value in new.items() if value != old[key]}
    return new
