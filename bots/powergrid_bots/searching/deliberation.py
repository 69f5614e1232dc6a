"""The search for one turn. It goes on at each of the turn's moves, while a choice is left."""

import math
from bisect import bisect_left
from random import Random
from typing import Final, final

from powergrid import Buy, Move, Phase, View
from powergrid_bots.searching.choices import Choice
from powergrid_bots.searching.deadline import Deadline
from powergrid_bots.searching.playouts import Playouts
from powergrid_bots.searching.race import SETTLED, Race, Spread
from powergrid_bots.searching.rivals import Rivals

# For a `Race`: the spreads of a lead after this round and of its later change, and how many
# shallow playouts a deep one costs. Near the end every playout is deep. The spreads were measured
# on the policy's best turn against another, six deals each, in 400 games at four seats.
# There is an entry for each stage of the game, from the last to the first.
_AUCTION: Final = (
    (Spread(0.3, 0.12), Spread(0.06, 0.1), 0.0),
    (Spread(0.19, 0.11), Spread(0.09, 0.23), 0.0),
    (Spread(0.12, 0.065), Spread(0.07, 0.19), 2.2),
    (Spread(0.09, 0.075), Spread(0.04, 0.1), 2.2),
)
_OTHER: Final = (
    (Spread(0.13, 0.02), Spread(0.1, 0.08), 0.0),
    (Spread(0.11, 0.03), Spread(0.1, 0.21), 0.0),
    (Spread(0.06, 0.015), Spread(0.065, 0.155), 3.4),
    (Spread(0.07, 0.025), Spread(0.05, 0.08), 3.2),
)
_STAGES: Final = (3, 6, 12)  # the most cities that the largest network lacks in each but the first
_SHORT_CLOCK: Final = 0.02  # seconds; with more for a decision, smaller gains are worth a search


@final
class Deliberation:
    """`view` is the start of the turn, and `most` limits the playouts for all of it.

    `seconds` is a decision's free time, or 0 if the clock is not to be read.
    """

    def __init__(self, view: View, options: list[Choice], most: int, seconds: float) -> None:
        self._view = view
        self._options = options
        self._left = most
        self._rests = [option.moves[:] for option in options]  # the moves still to be made
        self.to_build = max(0, view.end_cities - max([p.city_count for p in view.players]))
        stage = bisect_left(_STAGES, self.to_build)
        now, later, self._cost = (_AUCTION if view.phase == Phase.AUCTION else _OTHER)[stage]
        settled = SETTLED * math.sqrt(_SHORT_CLOCK / max(seconds, _SHORT_CLOCK))
        self._race = Race([option.expected for option in options], now, later, settled)

    @property
    def best(self) -> Choice:
        return self._options[self._race.leader]

    def can_go_on(self, legal: list[Move]) -> bool:
        rest = self._rests[self._race.leader]
        return bool(rest) and rest[0] in legal

    def think(
        self, playouts: Playouts, rivals: Rivals, rng: Random, deadline: Deadline | None
    ) -> None:
        race = self._race
        while self._left > 1 and not race.is_over():
            runners = [self._options[runner] for runner in race.runners[: self._left]]
            self._left -= len(runners)
            if deadline is not None:
                deadline.overtime = race.is_close()
            seed, deep = rng.getrandbits(48), race.wants_depth(self._cost)
            scores = playouts.scores(self._view, runners, seed, rivals, deep, deadline)
            race.add(scores, deep)
            if len(scores) < len(runners):
                return

    def next_move(self) -> Move:
        """One of the best turn's: that which leaves most choices open. The others are given up."""
        race, rests = self._race, self._rests
        moves = _may_come_next(rests[race.leader])
        shared = [sum([move in _may_come_next(rests[n]) for n in race.runners]) for move in moves]
        move = moves[shared.index(max(shared))]
        race.narrow([n for n in race.entrants if move in _may_come_next(rests[n])])
        for entrant in race.entrants:
            rests[entrant].remove(move)
        return move


def _may_come_next(rest: list[Move]) -> list[Move]:
    """Fuel costs the same in any order, and cities do not."""
    buys: list[Move] = [move for move in rest if isinstance(move, Buy)]
    return buys or rest[:1]
