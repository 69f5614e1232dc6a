"""Trying a choice: a planner in every seat plays on from it, with a deck that is made up."""

from functools import cache
from random import Random
from typing import Final, final

from powergrid import State, View
from powergrid_bots.planning.choices import Choice
from powergrid_bots.planning.deadline import Deadline
from powergrid_bots.planning.prospects import prospects, trained
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.turns import UNASKED, play_turn, settle_auction
from powergrid_bots.planning.weights import NAMES, Weights, weights_with

_STYLES: Final = 32
_QUIRK: Final = 0.1  # the most that a style's weight differs from the tuned one, as a share

# A whole game is mostly luck, so it is judged after this round and after the next.
_FIRST_SHARE: Final = 0.4
_FINISH_WITHIN: Final = 4  # if a network is then this close to the end, the game is played out
_MOST_ROUNDS: Final = 10  # unless it drags on


@final
class Playouts:
    def __init__(self) -> None:
        self._own = Weights()
        self._styles = _styles()
        self._network = trained()

    def score(self, view: View, choice: Choice, seed: int, deadline: Deadline | None) -> float:
        """How well a choice turns out, from -1 to 1. A seed fixes the deck and the rivals."""
        if deadline is not None:
            deadline.check()
        state = view.sample(seed)
        table = [self._styles[seed // _STYLES**seat % _STYLES] for seat in range(view.seats)]
        table[view.seat] = self._own
        for move in choice.moves:
            state.play(move)
        survey, auction = Survey(state, table), state.auction
        if auction is not None and choice.limit != UNASKED:
            limits = [UNASKED] * view.seats
            limits[view.seat] = choice.limit
            settle_auction(state, survey, auction.plant.number, limits)

        own = survey.firms[view.seat]
        _play_until(state, survey, view.round + 1, deadline)
        first = prospects(survey, own, self._network)
        _play_until(state, survey, view.round + 2, deadline)
        if max([firm.size for firm in survey.firms]) + _FINISH_WITHIN >= survey.end:
            _play_until(state, survey, view.round + _MOST_ROUNDS, deadline)
        return _FIRST_SHARE * first + (1 - _FIRST_SHARE) * prospects(survey, own, self._network)


def _play_until(state: State, survey: Survey, stop: int, deadline: Deadline | None) -> None:
    while not state.is_over and (current := state.round) < stop:
        if deadline is not None:
            deadline.check()
        while not state.is_over and state.round == current:
            play_turn(state, survey)


@cache
def _styles() -> list[Weights]:
    """Planners that each judge a little differently: no real rival is just what one expects."""
    rng, tuned = Random(0), Weights()
    return [
        weights_with({n: getattr(tuned, n) * (1 + rng.uniform(-_QUIRK, _QUIRK)) for n in NAMES})
        for _ in range(_STYLES)
    ]
