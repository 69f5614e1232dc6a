"""Looking ahead: a few promising turns race each other on sampled decks."""

import gc
import math
from typing import Final

from mypy_extensions import mypyc_attr

import arena
from powergrid import Bid, Move, Phase, View
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.weights import Weights
from powergrid_bots.searching.choices import choices
from powergrid_bots.searching.deadline import Deadline
from powergrid_bots.searching.deliberation import Deliberation
from powergrid_bots.searching.network import trained
from powergrid_bots.searching.playouts import Playouts
from powergrid_bots.searching.policy import Policy
from powergrid_bots.searching.rivals import Rivals

UNTIMED_PLAYOUTS: Final = 100
MOST_PLAYOUTS: Final = 1_000_000

_MAX_JITTER: Final = 3  # Elektro by which chance moves a limit, so that no rival can work it out


@mypyc_attr(allow_interpreted_subclasses=True)
class Search(arena.Bot):
    """Plays its best ideas out on sampled decks. Stronger with more time.

    With `playouts`, it makes at most that many for a turn and never reads the clock, so its
    games can be repeated. Without, it spends each decision's free time, and some of the bank when
    the decision is close.
    """

    def __init__(self, playouts: object = None) -> None:
        self._playouts = None if playouts is None else _checked(playouts)
        self._policy = Policy(trained())
        self._trials = Playouts(trained()["prospects"], self._policy)
        self._rivals = Rivals(self._policy)
        # A search decides a whole turn, or a limit for one plant. This is the latest.
        self._decided: tuple[int, int, Phase, int] | None = None
        self._turn: Deliberation | None = None
        self._follow_to = 0
        self._jitter = 0

    def observe(self, seat: int, move: Move) -> None:
        self._rivals.hear(move)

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
        self._rivals.look(view)
        moves, auction = view.legal_moves(), view.auction
        first = moves[0]
        question = (view.seat, view.round, view.phase, auction.plant.number if auction else 0)
        if question == self._decided:
            if isinstance(first, Bid) and first.amount <= self._follow_to:
                return first
            if self._turn is not None and self._turn.can_go_on(moves):
                return self._move(self._turn)
        elif auction:
            self._jitter = self.rng.randint(-_MAX_JITTER, _MAX_JITTER)
        survey = Survey(view, [Weights()] * view.seats)
        options = choices(survey, survey.firms[view.seat], moves, self._policy, self._jitter)
        if self._is_timed():
            self._turn = Deliberation(view, options, MOST_PLAYOUTS, self.clock.move)
        else:
            self._turn = Deliberation(view, options, self._playouts or UNTIMED_PLAYOUTS, 0.0)
        self._decided = question
        move = self._move(self._turn)
        # Halfway to its limit it thinks again, since the rivals' bids have told it something.
        limit = self._turn.best.limit
        self._follow_to = (first.amount + limit) // 2 if isinstance(first, Bid) else 0
        return move

    def _move(self, turn: Deliberation) -> Move:
        # About one close decision is to come for two cities, and they share the bank evenly.
        deadline = Deadline(self, 1 / (3 + turn.to_build / 2)) if self._is_timed() else None
        turn.think(self._trials, self._rivals, self.rng, deadline)
        return turn.next_move()

    def _is_timed(self) -> bool:
        return self._playouts is None and self.clock.move < math.inf


def _checked(playouts: object) -> int:
    if type(playouts) is int and 1 <= playouts <= MOST_PLAYOUTS:
        return playouts
    raise ValueError(f"playouts must be a whole number from 1 to {MOST_PLAYOUTS}, not {playouts!r}")
