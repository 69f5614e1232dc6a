"""How many games shared deals save over independent ones, for intervals of the same width.

Games needed go by the variance of a bot's score over one deal's games. With independent deals that
would be the sum of those games' own variances, so one run of shared deals measures both.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from arena.league.duel import Duel, duel_league
from arena.league.schedule import Schedule
from arena.league.values import League
from arena.referee.game import play_game
from arena.seats.pool import Pool
from arena.specs import BotSpec, GameSpec, Plugin
from benchmarks.measure import Figure

GAMES = 4000  # for each figure

_BOTS = {
    name: BotSpec(name, Plugin(name), isolate=False)
    for name in ("greedy", "builder", "miser", "planner")
}


def figures() -> Iterator[Figure]:
    for seats in (2, 4):
        league = League(bots=tuple(_BOTS.values()), seats=seats, shared_deals=True)
        games = Schedule(replace(league, games_per_bot=GAMES * seats // 4), seed=1).games()
        yield Figure(f"shared deals save, league at {seats} seats", saving(games), "% of games")
    for seats in (2, 4, 6):
        league = duel_league(
            League(seats=seats), _BOTS["builder"], _BOTS["miser"], [_BOTS["greedy"]]
        )
        games = Duel(league, 1, GAMES).games()
        saved = saving(games, ("builder", "miser"))
        yield Figure(f"shared deals save, duel at {seats} seats", saved, "% of games")


def saving(games: Iterable[GameSpec], rated: Iterable[str] = _BOTS) -> float:
    """The percentage saved in comparing the `rated` bots."""
    # For each bot at each table and board, a row for each deal: its score in each of the games.
    scores: dict[object, list[list[float]]] = defaultdict(list)
    with Pool() as pool:
        for _, deal in itertools.groupby(games, key=lambda game: game.deal):
            records = [play_game(game, list(map(pool.seat, game.bots))) for game in deal]
            places = [{s.bot: s.place for s in r.seats if s.bot in rated} for r in records]
            for bot in places[0]:
                row = [
                    sum(np.sign(other - game[bot]) for other in game.values()) for game in places
                ]
                scores[bot, frozenset(places[0]), records[0].board.id].append(row)
    shared = sum(np.sum(rows, axis=1).var(ddof=1) for rows in scores.values())
    independent = sum(np.var(rows, axis=0, ddof=1).sum() for rows in scores.values())
    return float(100 * (1 - shared / independent))
