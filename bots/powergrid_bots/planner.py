"""The strongest player that does not search. Its thinking is in `planning`."""

from mypy_extensions import mypyc_attr

import arena
from powergrid import Move, View
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.turns import plan_turn
from powergrid_bots.planning.weights import weights_with


@mypyc_attr(allow_interpreted_subclasses=True)
class Planner(arena.Bot):
    """Plans each round's money, and weighs the market, player order and the end.

    Each field of `Weights` is an option. It remembers nothing and draws no lots.
    """

    def __init__(self, **weights: object) -> None:
        self.weights = weights_with(weights)

    def act(self, view: View) -> Move:
        survey = Survey(view, [self.weights] * view.seats)
        return plan_turn(survey, survey.firms[view.seat], view.legal_moves())[0]
