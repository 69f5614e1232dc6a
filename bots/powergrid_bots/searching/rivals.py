"""Which rivals play exactly like the planner, as far as their moves have shown."""

from contextlib import suppress
from typing import Final, final

from powergrid import IllegalMove, Move, View
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.turns import plan_turn
from powergrid_bots.planning.weights import Weights

_MAX_SEATS: Final = 6
_CONVINCING: Final = 8  # moves like the planner's, and none unlike it


@final
class Rivals:
    """Tell it every move with `hear`, and each of your own views with `look`."""

    def __init__(self) -> None:
        self._alike = [0] * _MAX_SEATS
        self._unlike = [False] * _MAX_SEATS
        self._view: View | None = None
        self._since: list[Move] = []

    def is_planner(self, seat: int) -> bool:
        return self._alike[seat] >= _CONVINCING and not self._unlike[seat]

    def hear(self, move: Move) -> None:
        if self._view is not None:
            self._since.append(move)

    def look(self, view: View) -> None:
        """Compare the moves since the last view with those that the planner would have made."""
        before, moves = self._view, self._since
        self._view, self._since = view, []
        if before is not None and len(moves) > 1 and self._unlike.count(True) < view.seats - 1:
            with suppress(IllegalMove):  # the moves were of another game, or some went unheard
                self._replay(before, moves)

    def _replay(self, view: View, moves: list[Move]) -> None:
        """Only until a plant is drawn, because the sample's deck is not the real one."""
        state, weights = view.sample(0), [Weights()] * view.seats
        market = state.market
        for move in moves:
            seat = state.to_move
            if seat is None or state.market != market:
                return
            legal = state.legal_moves()
            if seat != view.seat and not self._unlike[seat] and len(legal) > 1:
                survey = Survey(state, weights)
                self._unlike[seat] = move != plan_turn(survey, survey.firms[seat], legal)[0]
                self._alike[seat] += 1
            state.play(move)
