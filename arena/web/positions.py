"""A game's board and positions as the page draws them, for a replay or a game in progress.

Only what all players can see goes in, so neither the seed nor the order of the deck.
"""

import functools
from collections.abc import Sequence
from typing import Any

from arena.model.record import Turn
from arena.narration import Narration
from arena.terminal.text import duration
from arena.web.bidi import isolate_names
from powergrid import Build, PlaceTrust, Position
from powergrid.drawing import LETTERS, board_svg

_MIN_TIME_SHOWN = 0.001  # seconds of thought

_map = functools.lru_cache(256)(board_svg)  # many games have the same areas


def setting(opening: Position) -> dict[str, Any]:
    """All that stays the same during a game, and its first position."""
    board = opening.board
    return {
        "board": board.name,
        "map": _map(board, tuple(opening.areas)),
        "letters": {str(owner): letter for owner, letter in LETTERS.items()},
        "slot_costs": board.slot_costs,
        "step2_cities": opening.step2_cities,
        "end_cities": opening.end_cities,
        "plants": {
            plant.number: {"fuel": plant.fuel, "burns": plant.burns, "powers": plant.powers}
            for plant in board.plants
        },
        "prices": dict(board.prices),
        "opening": _frame(opening, _slots(opening)),
    }


class MoveLog:
    """The moves from a position on, each with its words and what it changed."""

    def __init__(self, start: Position, names: Sequence[str]) -> None:
        self.moves: list[dict[str, Any]] = []
        self._names = names
        self._last = _frame(start, _slots(start))

    def add(
        self, turn: Turn, after: Position, narration: Narration, note: str | None = None
    ) -> None:
        city = turn.move.city if isinstance(turn.move, Build | PlaceTrust) else None
        frame = _frame(after, _slots(after) if city else self._last["slots"])
        self.moves.append(
            {
                "seat": turn.seat,
                "action": isolate_names(narration.action, self._names),
                "consequences": [isolate_names(s, self._names) for s in narration.consequences],
                "time": duration(turn.seconds) if turn.seconds >= _MIN_TIME_SHOWN else "",
                "city": city,
                "changes": _changes(self._last, frame),
            }
        )
        if note:
            self.moves[-1]["note"] = note
        self._last = frame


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
