"""Trying a turn: every seat plays on from it, with a deck that is made up."""

from contextlib import suppress
from functools import cache
from random import Random
from typing import Final, final

from powergrid import View
from powergrid_bots.planning.weights import NAMES, Weights, weights_with
from powergrid_bots.searching.choices import Choice
from powergrid_bots.searching.deadline import Deadline, OutOfTime
from powergrid_bots.searching.network import Network
from powergrid_bots.searching.policy import Policy
from powergrid_bots.searching.prospects import prospects
from powergrid_bots.searching.rivals import Rivals
from powergrid_bots.searching.simulation import UNASKED, Simulation

_STYLES: Final = 32
_QUIRK: Final = 0.1  # the most that a style's weight differs from the tuned one, as a share

_FINISH_WITHIN: Final = 4  # once a network is this close to the end, the game is played out
_MAX_ROUNDS: Final = 6  # unless it drags on
_SURPRISES: Final = 4  # in one deal of so many, rivals who are not planners stop bidding at once
_EDGE: Final = 0.5  # the strength that search gains on a planner in a whole game


@final
class Playouts:
    """The searching seat plays by the policy. Without one, every seat is a planner."""

    def __init__(self, prospects: Network, policy: Policy | None) -> None:
        self._tuned = Weights()
        self._styles = styles()
        self._network = prospects
        self._policy = policy

    def scores(
        self,
        view: View,
        choices: list[Choice],
        seed: int,
        rivals: Rivals,
        deep: bool,
        deadline: Deadline | None = None,
    ) -> list[tuple[float, float]]:
        """How well each choice turns out, from -1 to 1: after this round, and when playouts stop.

        Deep ones go on for another round. A seed fixes the deck and the rivals' ways. When the
        deadline passes, the remaining choices are left out.
        """
        scores: list[tuple[float, float]] = []
        sales: dict[tuple[int, ...], tuple[float, float]] = {}
        with suppress(OutOfTime):
            for choice in choices:
                if deadline is not None:
                    deadline.check()
                game = self._start(view, choice, seed, rivals)
                if choice.limit == UNASKED:
                    scores.append(self._play_on(game, view, rivals, deep, deadline))
                    continue
                # Different limits often lead to the same sale, which shows in the players' money.
                sale = tuple([int(firm.money) for firm in game.survey.firms])
                if sale not in sales:
                    sales[sale] = self._play_on(game, view, rivals, deep, deadline)
                scores.append(sales[sale])
        return scores

    def _play_on(
        self, game: Simulation, view: View, rivals: Rivals, deep: bool, deadline: Deadline | None
    ) -> tuple[float, float]:
        if game.state.round == view.round:
            game.play_round()
        near = far = self._judge(game, view.seat, rivals)
        last = view.round + (1 if deep else 0)
        while not game.state.is_over and (
            game.state.round <= last
            or (_is_ending(game) and game.state.round < view.round + _MAX_ROUNDS)
        ):
            if deadline is not None:
                deadline.check()
            game.play_round()
        if game.state.is_over or game.state.round > view.round + 1:
            far = self._judge(game, view.seat, rivals)
        return near, far

    def _start(self, view: View, choice: Choice, seed: int, rivals: Rivals) -> Simulation:
        state = view.sample(seed)
        weights: list[Weights] = []
        policies: list[Policy | None] = []
        for seat in range(view.seats):
            lot = seed >> (7 * seat)
            if seat == view.seat or rivals.is_planner(seat):
                weights.append(self._tuned)
                policies.append(self._policy if seat == view.seat else None)
            else:
                weights.append(self._styles[lot % _STYLES])
                plans = lot // _STYLES % 4 < 4 * rivals.likeness(seat) - 0.5
                policies.append(None if plans else self._policy)
        for move in choice.moves:
            state.play(move)
        game = Simulation(state, weights, policies)
        if state.auction is not None and choice.limit != UNASKED:
            limits = [UNASKED] * view.seats
            for seat in range(view.seats):
                if not rivals.is_planner(seat) and (seed >> 42) % _SURPRISES == 0:
                    limits[seat] = 0
            limits[view.seat] = choice.limit
            game.settle_auction(limits)
        return game

    def _judge(self, game: Simulation, seat: int, rivals: Rivals) -> float:
        survey = game.survey
        own = survey.firms[seat]
        edge = _EDGE * max(0.0, 1 - float(own.size) / float(survey.end))
        edges = [edge if rivals.is_planner(each) else 0.0 for each in range(len(survey.firms))]
        return prospects(survey, own, self._network, game.planners, edges)


def _is_ending(game: Simulation) -> bool:
    return max([firm.size for firm in game.survey.firms]) + _FINISH_WITHIN >= game.survey.end


@cache
def styles() -> list[Weights]:
    """Planners that each judge a little differently: no real rival is just what one expects."""
    rng, tuned = Random(0), Weights()
    return [
        weights_with({n: getattr(tuned, n) * (1 + rng.uniform(-_QUIRK, _QUIRK)) for n in NAMES})
        for _ in range(_STYLES)
    ]
