"""Looking ahead: the planner's choice and a few others race each other on sampled decks."""

import gc
import math
from typing import Final

from mypy_extensions import mypyc_attr

import arena
from powergrid import Bid, Move, Phase, View
from powergrid_bots.planning.choices import Choice, choices
from powergrid_bots.planning.deadline import Deadline, OutOfTime
from powergrid_bots.planning.playouts import Playouts
from powergrid_bots.planning.race import Race
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.weights import Weights

UNTIMED_PLAYOUTS: Final = 100
MOST_PLAYOUTS: Final = 1_000_000


@mypyc_attr(allow_interpreted_subclasses=True)
class Search(arena.Bot):
    """Plays its best ideas out on sampled decks. Stronger with more time.

    With `playouts`, it makes at most that many for a decision and never reads the clock, so its
    games can be repeated. Without, it spends each decision's free time and leaves the bank alone.
    """

    def __init__(self, playouts: object = None) -> None:
        self._playouts = None if playouts is None else _checked(playouts)
        self._trials = Playouts()
        # A search decides a whole turn, or a limit for one plant. This is what is left of it.
        self._decided: tuple[int, int, Phase, int] | None = None
        self._choice = Choice([])

    def act(self, view: View) -> Move:
        # A full garbage collection can take longer than a short clock allows, so it must wait.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return self._decide(view)
        finally:
            if collecting:
                gc.enable()

    def _decide(self, view: View) -> Move:
        moves, auction = view.legal_moves(), view.auction
        question = (view.seat, view.round, view.phase, auction.plant.number if auction else 0)
        if question == self._decided:
            first, rest = moves[0], self._choice.moves
            if isinstance(first, Bid) and first.amount <= self._choice.limit:
                return first
            if rest and rest[0] in moves:
                return rest.pop(0)
        survey = Survey(view, [Weights()] * view.seats)
        self._choice = self._best(view, choices(survey, survey.firms[view.seat], moves))
        self._decided = question
        return self._choice.moves.pop(0)

    def _best(self, view: View, options: list[Choice]) -> Choice:
        timed = self._playouts is None and self.clock.move < math.inf
        deadline = Deadline(self) if timed else None
        left = MOST_PLAYOUTS if timed else self._playouts or UNTIMED_PLAYOUTS
        race = Race(len(options))
        try:
            while 1 < len(race.runners) <= left:
                left -= len(race.runners)
                seed = self.rng.getrandbits(48)
                runners = [options[runner] for runner in race.runners]
                race.add([self._trials.score(view, each, seed, deadline) for each in runners])
        except OutOfTime:
            pass  # an unfinished deal counts for nobody
        return options[race.leader()]


def _checked(playouts: object) -> int:
    if type(playouts) is int and 1 <= playouts <= MOST_PLAYOUTS:
        return playouts
    raise ValueError(f"playouts must be a whole number from 1 to {MOST_PLAYOUTS}, not {playouts!r}")
