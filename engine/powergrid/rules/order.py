"""Phase 1: the player order."""

from mypy_extensions import i64

from powergrid.core.bits import NONE
from powergrid.core.game import Company, Game


def rank_players(game: Game) -> None:
    """The most cities go first. Among equals, the highest plant does."""
    order = game.order[:]
    for place in range(1, len(order)):
        seat = order[place]
        free: i64 = place
        while free > 0 and _is_ahead(game.players[seat], game.players[order[free - 1]]):
            order[free] = order[free - 1]
            free -= 1
        order[free] = seat
    game.order = order


def last(game: Game) -> i64:
    return game.order[len(game.order) - 1]


def after(game: Game, seat: i64) -> i64:
    """The next seat in player order, or NONE."""
    previous: i64 = NONE
    for other in game.order:
        if previous == seat:
            return other
        previous = other
    return NONE


def before(game: Game, seat: i64) -> i64:
    """The next seat in reverse player order, or NONE."""
    previous: i64 = NONE
    for other in game.order:
        if other == seat:
            break
        previous = other
    return previous


def _is_ahead(one: Company, other: Company) -> bool:
    if one.size != other.size:
        return one.size > other.size
    # Of two sets with no member in common, the one with the highest member is the larger number.
    return one.portfolio.members > other.portfolio.members
