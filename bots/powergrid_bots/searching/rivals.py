"""How each rival plays, as far as its moves have shown: like the planner, or like the policy."""

from contextlib import suppress
from typing import Final, final

from powergrid import Bid, IllegalMove, Move, State, View
from powergrid_bots.planning.plants import Showroom
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.turns import PASS, plan_turn
from powergrid_bots.planning.weights import Weights
from powergrid_bots.searching.policy import Policy

_MAX_SEATS: Final = 6
_CONVINCING: Final = 8  # moves like the planner's, and none unlike it
_ENOUGH: Final = 24  # telling moves, after which a rival who is no planner is not watched


@final
class Rivals:
    """Tell it every move with `hear`, and each of your own views with `look`.

    A move is telling if the planner would have made it and the policy not, or the reverse.
    """

    def __init__(self, policy: Policy | None = None) -> None:
        self._policy = policy
        self._telling = [0] * _MAX_SEATS
        self._for_planner = [0] * _MAX_SEATS
        self._alike = [0] * _MAX_SEATS
        self._unlike = [False] * _MAX_SEATS
        self._view: View | None = None
        self._since: list[Move] = []

    def is_planner(self, seat: int) -> bool:
        return self._alike[seat] >= _CONVINCING and not self._unlike[seat]

    def likeness(self, seat: int) -> float:
        """The share of its telling moves that were the planner's. It starts at a quarter."""
        return (self._for_planner[seat] + 0.5) / (self._telling[seat] + 2)

    def hear(self, move: Move) -> None:
        if self._view is not None:
            self._since.append(move)

    def look(self, view: View) -> None:
        """Compare the moves since the last view with the planner's and the policy's."""
        before, moves = self._view, self._since
        self._view, self._since = view, []
        if before is not None and len(moves) > 1:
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
            watched = not self._unlike[seat] or self._telling[seat] < _ENOUGH
            if seat != view.seat and watched and len(state.legal_moves()) > 1:
                self._compare(state, Survey(state, weights), seat, move)
            state.play(move)

    def _compare(self, state: State, survey: Survey, seat: int, move: Move) -> None:
        firm, legal, auction = survey.firms[seat], state.legal_moves(), state.auction
        planned = move == plan_turn(survey, firm, legal)[0]
        self._alike[seat] += planned
        self._unlike[seat] |= not planned
        if self._policy is None or self.is_planner(seat):
            return
        if auction is not None and isinstance(bid := legal[0], Bid):
            card = survey.box.card(auction.plant)
            limit = self._policy.limit(survey, firm, Showroom(survey), card, bid.amount)
            learnt: Move = bid if limit else PASS
        else:
            learnt = self._policy.turn(survey, firm, legal)[0]
        if planned != (move == learnt):
            self._telling[seat] += 1
            self._for_planner[seat] += planned
