"""How many games shared deals need, for each 100 independent ones, to be as precise.

Games needed go by the variance of a bot's score over one deal's games. With independent deals that
would be the sum of those games' own variances, so one run of shared deals measures both.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from arena.model.bots import BotSpec, GameSpec, Installed
from arena.model.leagues import League
from arena.referee import play_game
from arena.schedules.duel import Duel, duel_league
from arena.schedules.rounds import round_robins_or_sample
from arena.schedules.schedule import Stored
from arena.seats.inprocess import InProcessSeat
from benchmarks.measure import Figure
from powergrid import Plant, View
from powergrid_bots.greedy import Greedy

GAMES = 4800  # for each figure

_FIELD = ("greedy", "builder", "miser", "planner")
_UNIT = "games per 100"


class Keener(Greedy):
    """A small change, of the kind that duels are for: it pays a little more for large plants."""

    def limit(self, view: View, plant: Plant) -> int:
        limit = super().limit(view, plant)
        return limit + 2 if limit and plant.powers >= 5 else limit


def figures() -> Iterator[Figure]:
    # Independent deals are the control, and should come to about 100.
    for seats, deals in ((4, "independent"), (2, "shared"), (4, "shared")):
        league = League(
            bots=tuple(map(_bot, _FIELD)),
            seats=seats,
            games_per_bot=GAMES * seats // len(_FIELD),
            shared_deals=deals == "shared",
        )
        needed = _needed(round_robins_or_sample(league, Stored(seed=1)).games(), seats, _FIELD)
        yield Figure(f"{deals} deals, league at {seats} seats", needed, _UNIT)
    for kind, rivals in (
        ("small change", ("keener", "greedy")),
        ("unlike bots", ("builder", "miser")),
    ):
        for seats in (2, 4, 6):
            new, old = map(_bot, rivals)
            league = duel_league(League(seats=seats), new, old, [_bot("greedy")])
            needed = _needed(Duel(league, Stored(1), GAMES).games(), 2, rivals)
            yield Figure(f"shared deals, duel at {seats} seats, {kind}", needed, _UNIT)


def _bot(name: str) -> BotSpec:
    return BotSpec(name, Installed(name))


def _needed(games: Iterator[GameSpec], per_deal: int, rated: Collection[str]) -> float:
    # For each bot at each table and board, a row for each deal: its score in each of the games.
    scores: dict[object, list[list[float]]] = defaultdict(list)
    for deal in zip(*[games] * per_deal, strict=True):
        places = [_places(game, rated) for game in deal]
        for bot in places[0]:
            row = [sum(np.sign(other - game[bot]) for other in game.values()) for game in places]
            scores[bot, frozenset(places[0]), deal[0].board.id].append(row)
    shared = sum(np.sum(rows, axis=1).var(ddof=1) for rows in scores.values())
    independent = sum(np.var(rows, axis=0, ddof=1).sum() for rows in scores.values())
    return float(100 * shared / independent)


def _places(game: GameSpec, rated: Collection[str]) -> dict[str, int]:
    seats = [InProcessSeat(Keener if bot.name == "keener" else bot) for bot in game.bots]
    return {seat.bot: seat.place for seat in play_game(game, seats).seats if seat.bot in rated}
