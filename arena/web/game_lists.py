"""Lists of games, as the page shows them."""

from typing import Any

from arena.model.record import Fault, SeatRecord
from arena.results.reader import Results
from arena.results.values import Game
from arena.web.masking import public_message

PAGE = 25


def game_list(
    results: Results,
    bot: str | None = None,
    faults: bool = False,
    before: int | None = None,
    after: int | None = None,
    size: int = PAGE,
) -> dict[str, Any]:
    """Newest first. Pages are named by game numbers, so that a deep one costs no more."""

    def find(limit: int, **bounds: Any) -> list[Game]:
        return list(results.games(bot=bot, faults=faults, limit=limit, **bounds))

    games = [] if after is None else find(size, after=after)[::-1]
    if len(games) < size:
        games = find(size, before=before, newest_first=True)
    served = results.settings.served
    return {
        "games": [_game(game, served) for game in games],
        "newer": games[0].id if games and find(1, after=games[0].id) else None,
        "older": games[-1].id
        if games and find(1, before=games[-1].id, newest_first=True)
        else None,
    }


def outcome(seat: SeatRecord, served: bool) -> dict[str, Any]:
    """How a seat did. Each field is named here, so that a new one is not public by accident."""
    return {
        "bot": seat.bot,
        "place": seat.place,
        "powered": seat.powered,
        "fault": seat.fault and public_fault(seat.fault, served),
    }


def public_fault(fault: Fault, served: bool) -> dict[str, Any]:
    return {
        "kind": fault.kind,
        "message": public_message(fault, served),
        "move": fault.move,
        "round": fault.round,
        "phase": fault.phase,
    }


def _game(game: Game, served: bool) -> dict[str, Any]:
    return {
        "id": game.id,
        "board": game.board,
        "rounds": game.rounds,
        "truncated": game.truncated,
        "seats": [outcome(seat, served) for seat in sorted(game.seats, key=lambda s: s.place)],
    }
