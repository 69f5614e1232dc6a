"""A game that is played on quickly, a whole turn at a time, by planners and the learnt policy."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from powergrid import Bid, Buy, Move, State
from powergrid_bots.planning.plants import Buyer, Showroom
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.turns import PASS, plan_turn
from powergrid_bots.planning.weights import Weights
from powergrid_bots.searching.policy import Policy

UNASKED: Final = -1  # a limit that is still to be worked out


@final
@mypyc_attr(acyclic=True)
class Simulation:
    """Each seat has weights, and a policy unless it is to play as the planner."""

    def __init__(
        self, state: State, weights: list[Weights], policies: list[Policy | None] | None = None
    ) -> None:
        self.state = state
        self.survey = Survey(state, weights)
        self._policies: list[Policy | None] = policies or [None] * len(weights)
        self.planners: i64 = 0  # a bit for each seat without a policy
        for seat, policy in enumerate(self._policies):
            if policy is None:
                self.planners |= i64(1) << seat

    def copy(self) -> "Simulation":
        """With the same deck."""
        weights = [firm.weights for firm in self.survey.firms]
        return Simulation(self.state.copy(), weights, self._policies)

    def play_out(self) -> None:
        while not self.state.is_over:
            self.play_turn()

    def play_round(self) -> None:
        """To the start of the next round, or the end of the game."""
        state, current = self.state, self.state.round
        while not state.is_over and state.round == current:
            self.play_turn()

    def play_turn(self) -> None:
        """Play one player's turn, or all the bidding for one plant."""
        state, survey = self.state, self.survey
        if state.auction is not None:
            self.settle_auction([UNASKED] * len(survey.firms))
            return
        seat = state.to_move
        assert seat is not None
        firm, moves, policy = survey.firms[seat], state.legal_moves(), self._policies[seat]
        self.play(
            plan_turn(survey, firm, moves) if policy is None else policy.turn(survey, firm, moves)
        )

    def play(self, turn: list[Move]) -> None:
        """Make these moves for the player to move, and bring the survey up to date."""
        state, survey = self.state, self.survey
        seat, auction = state.to_move, state.auction
        assert seat is not None
        for move in turn:
            state.play(move)
        if auction is not None:
            survey.update(survey.firms[auction.leader])  # who has bought, if all others are out
        survey.update(survey.firms[seat])
        if isinstance(turn[0], Buy) or survey.trust.burns:
            survey.read_tracks()

    def settle_auction(self, limits: list[int]) -> None:
        """Raise by one until the plant is sold, working out each bidder's limit only once."""
        state, survey = self.state, self.survey
        auction = state.auction
        assert auction is not None
        showroom, leader, bidders = Showroom(survey), auction.leader, len(auction.bidders)
        while bidders > 1:
            seat = state.to_move
            assert seat is not None
            move = state.legal_moves()[0]
            if isinstance(move, Bid) and limits[seat] == UNASKED:
                limits[seat] = self.limit(seat, showroom, auction.plant.number, move.amount)
            if isinstance(move, Bid) and move.amount <= limits[seat]:
                leader = seat
                state.play(move)
            else:
                bidders -= 1
                state.play(PASS)
        survey.update(survey.firms[leader])

    def limit(self, seat: i64, showroom: Showroom, plant: i64, bid: i64) -> i64:
        """How far a seat would go for a plant, if it can pay the next bid."""
        survey, policy = self.survey, self._policies[seat]
        if policy is None:
            return Buyer(survey, survey.firms[seat], showroom).limit(plant)
        return policy.limit(survey, survey.firms[seat], showroom, survey.box.card(plant), bid)
