"""Looking ahead: a few promising turns race each other on sampled decks."""

import gc
import math
from typing import Final

from mypy_extensions import mypyc_attr

import arena
from powergrid import Bid, Move, Phase, View
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.weights import Weights
from powergrid_bots.searching.choices import Choice, choices
from powergrid_bots.searching.deadline import Deadline, OutOfTime
from powergrid_bots.searching.network import trained
from powergrid_bots.searching.playouts import Playouts
from powergrid_bots.searching.policy import Policy
from powergrid_bots.searching.race import Race, Spread
from powergrid_bots.searching.rivals import Rivals

UNTIMED_PLAYOUTS: Final = 100
MOST_PLAYOUTS: Final = 1_000_000

# For a `Race`: the spreads of a lead after this round and of its later change, and how many
# shallow playouts a deep one costs. Near the end every playout is deep.
_AUCTION: Final = (Spread(0.06, 0.12), Spread(0.025, 0.15), 2.2)
_OTHER: Final = (Spread(0.06, 0.05), Spread(0.03, 0.15), 3.5)
_ENDING: Final = (Spread(0.1, 0.15), Spread(0.1, 0.2), 0.0)
_MAX_JITTER: Final = 3  # Elektro by which chance moves a limit, so that no rival can work it out
_NEAR_THE_END: Final = 6  # cities that the largest network lacks


@mypyc_attr(allow_interpreted_subclasses=True)
class Search(arena.Bot):
    """Plays its best ideas out on sampled decks. Stronger with more time.

    With `playouts`, it makes at most that many for a decision and never reads the clock, so its
    games can be repeated. Without, it spends each decision's free time, and some of the bank when
    the decision is close.
    """

    def __init__(self, playouts: object = None) -> None:
        self._playouts = None if playouts is None else _checked(playouts)
        self._policy = Policy(trained())
        self._trials = Playouts(trained()["prospects"], self._policy)
        self._rivals = Rivals()
        # A search decides a whole turn, or a limit for one plant. This is what is left of it.
        self._decided: tuple[int, int, Phase, int] | None = None
        self._rest: list[Move] = []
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
            if self._rest and self._rest[0] in moves:
                return self._rest.pop(0)
        elif auction:
            self._jitter = self.rng.randint(-_MAX_JITTER, _MAX_JITTER)
        survey = Survey(view, [Weights()] * view.seats)
        options = choices(survey, survey.firms[view.seat], moves, self._policy, self._jitter)
        best = options[0] if len(options) == 1 else self._best(view, options)
        self._decided, self._rest = question, best.moves[1:]
        # Halfway to its limit it thinks again, since the rivals' bids have told it something.
        self._follow_to = (first.amount + best.limit) // 2 if isinstance(first, Bid) else 0
        return best.moves[0]

    def _best(self, view: View, options: list[Choice]) -> Choice:
        to_build = max(0, view.end_cities - max([player.city_count for player in view.players]))
        timed = self._playouts is None and self.clock.move < math.inf
        # About one close decision is to come for each city, and each gets a like share of the bank.
        deadline = Deadline(self, 1 / (3 + to_build)) if timed else None
        left = MOST_PLAYOUTS if timed else self._playouts or UNTIMED_PLAYOUTS
        usual = _AUCTION if view.phase == Phase.AUCTION else _OTHER
        now, later, cost = _ENDING if to_build <= _NEAR_THE_END else usual
        race = Race([option.expected for option in options], now, later)
        try:
            while len(race.runners) <= left and not race.is_over():
                left -= len(race.runners)
                if deadline is not None:
                    deadline.overtime = race.is_close()
                runners, deep = [options[runner] for runner in race.runners], race.wants_depth(cost)
                seed = self.rng.getrandbits(48)
                race.add(
                    self._trials.scores(view, runners, seed, self._rivals, deep, deadline), deep
                )
        except OutOfTime:
            pass  # an unfinished deal counts for nobody
        return options[race.leader]


def _checked(playouts: object) -> int:
    if type(playouts) is int and 1 <= playouts <= MOST_PLAYOUTS:
        return playouts
    raise ValueError(f"playouts must be a whole number from 1 to {MOST_PLAYOUTS}, not {playouts!r}")
