"""The end of the game."""

from mypy_extensions import i64

from powergrid.components import Result
from powergrid.core.game import Company, Game
from powergrid.rules import storage


def is_last_round(game: Game) -> bool:
    """Asked when everyone has built."""
    return _has_end_size(game) or game.round >= game.layout.max_rounds


def result(game: Game) -> Result:
    """The most cities powered wins, then the most money. Players equal in both share a place."""
    scores = [(int(_powered(player)), int(player.money)) for player in game.players]
    return Result(
        places=tuple([1 + len([other for other in scores if other > own]) for own in scores]),
        powered=tuple([powered for powered, _ in scores]),
        money=tuple([money for _, money in scores]),
        truncated=not _has_end_size(game),
    )


def _powered(player: Company) -> i64:
    return min(storage.best_output(player.portfolio, player.stock), player.size)


def _has_end_size(game: Game) -> bool:
    return game.largest_network() >= game.layout.end_cities
