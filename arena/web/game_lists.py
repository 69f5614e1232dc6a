"""Lists of games, as the page shows them."""

from typing import Any, NamedTuple

from arena.model.record import Fault, SeatRecord
from arena.results.reader import Results
from arena.results.values import Entrant, Game
from arena.web.lineage import Lineage
from arena.web.masking import Access, shown_message

PAGE = 25


class Filter(NamedTuple):
    """Which games to list."""

    bot: str | None = None
    version: Entrant | None = None  # This keeps the list to one version of that bot.
    faults: bool = False


_ALL = Filter()


def game_list(
    results: Results,
    lineage: Lineage,
    kept: Filter = _ALL,
    before: int | None = None,
    after: int | None = None,
    size: int = PAGE,
) -> dict[str, Any]:
    """Newest first. Pages are named by game numbers, so that a deep one costs no more."""
    bot, only, faults = kept
    version, everything = (only.version, not only.counts) if only else (None, False)

    def find(**bounds: Any) -> list[Game]:
        return list(
            results.games(bot=bot, version=version, faults=faults, everything=everything, **bounds)
        )

    games = [] if after is None else find(limit=size, after=after)[::-1]
    if len(games) < size:
        games = find(limit=size, before=before, newest_first=True)
    return {
        "games": [game_line(game, lineage) for game in games],
        "newer": games[0].id if games and find(limit=1, after=games[0].id) else None,
        "older": games[-1].id
        if games and find(limit=1, before=games[-1].id, newest_first=True)
        else None,
    }


def outcome(seat: SeatRecord, access: Access) -> dict[str, Any]:
    """How a seat did. Each field is named here, so that a new one is not public by accident."""
    return {
        "bot": seat.bot,
        "place": seat.place,
        "powered": seat.powered,
        "fault": seat.fault and shown_fault(seat.fault, access),
    }


def shown_fault(fault: Fault, access: Access) -> dict[str, Any]:
    return {
        "kind": fault.kind,
        "message": shown_message(fault, access),
        "move": fault.move,
        "round": fault.round,
        "phase": fault.phase,
    }


def game_line(game: Game, lineage: Lineage) -> dict[str, Any]:
    return {
        "id": game.id,
        "board": game.board,
        "rounds": game.rounds,
        "truncated": game.truncated,
        "seats": [
            outcome(seat, lineage.access(seat))
            | {"version": lineage.number(seat.bot, seat.version)}
            for seat in sorted(game.seats, key=lambda s: s.place)
        ],
    }
