"""Judging the turns of a finished game, for `arena review`.

A turn is compared with those that `search` would have considered. Each is played on from the
player's view, on the same made-up decks, and `win_chances` says where it led. A first look picks
the best other turn. Fresh decks then measure its lead, since the best of several is flattered by
the decks that picked it. Work is counted and never timed, so a verdict repeats exactly.
"""

import math
import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from random import Random
from typing import NamedTuple

from powergrid import Build, Move, Offer, Pass, Position, Run, State, View
from powergrid_bots.chances import win_chances
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.weights import Weights
from powergrid_bots.searching.choices import Choice, choices
from powergrid_bots.searching.network import trained
from powergrid_bots.searching.playouts import styles
from powergrid_bots.searching.policy import Policy
from powergrid_bots.searching.simulation import UNASKED, Simulation

# Work is counted in turns of the table: a round that is simulated costs one for each seat.
_WORK_TO_PICK = 7000
_WORK_TO_MEASURE = 7000
_HEATS = ((12, 1), (6, 1), (3, 2), (2, 4))  # how many other turns are still in, and the decks added
_BATCH = 8  # decks between two looks at a lead
_MIN_DECKS, _MAX_DECKS = 16, 96
_SMALLEST = 0.02  # The network that ends a playout is not surer than this.
_ERRORS = 2.5  # standard errors by which a lead must be above zero
_PRECISION = 0.1  # A lead is measured until its standard error is this share of it.
_OTHER_RUNS = 3


class Decision(NamedTuple):
    """A turn that was played from `view`. The seats that are `out` have faulted and cannot win."""

    view: View
    moves: Sequence[Move]
    out: Collection[int]


class Finding(NamedTuple):
    """A turn that beats a decision. The chances are those after each, from 0 to 1."""

    decision: Decision
    better: Sequence[Move]
    limit: int | None  # how far to follow up a bid
    chance: float
    better_chance: float
    error: float  # the standard error of their difference


def chances(position: Position, out: Collection[int]) -> list[float]:
    """`win_chances`, in a game that the seats that are `out` cannot win."""
    if not out:
        return win_chances(position)
    left = [seat for seat in range(position.seats) if seat not in out]
    if isinstance(position, State) and position.is_over:
        places = position.result().places
        best = min((places[seat] for seat in left), default=0)
        weights = [float(place == best) for place in places]
    else:
        weights = win_chances(position)
    total = math.fsum(weights[seat] for seat in left)
    return [weights[seat] / total if seat in left else 0.0 for seat in range(position.seats)]


def judge(decisions: Sequence[Decision]) -> list[Finding]:
    """Those of one seat's decisions that another turn beats by more than the noise."""
    simulator = _Simulator()
    cases = [_Case(each, simulator, Random(number)) for number, each in enumerate(decisions)]
    cases = [case for case in cases if case.others]
    for heat, (kept, decks) in enumerate(_HEATS):
        for case in cases:
            if heat == 0 or simulator.work < _WORK_TO_PICK:
                case.narrow(kept, decks)
        cases.sort(key=lambda case: -case.lead)
    most = simulator.work + _WORK_TO_MEASURE
    suspects = [case for case in cases if case.lead >= _SMALLEST / 2]
    while simulator.work < most and (unsettled := [c for c in suspects if not c.is_settled]):
        max(unsettled, key=lambda case: case.urgency).measure()
    return [case.finding() for case in suspects if case.is_mistake]


class _Simulator:
    """A player of games from a turn onwards, which counts its work."""

    def __init__(self) -> None:
        self.policy = Policy(trained())
        self.tuned = Weights()
        self.work = 0

    def chance(self, decision: Decision, choice: Choice, seed: int, rounds: int) -> float:
        """The player's mean chance at the ends of so many rounds, of which this is the first."""
        view = decision.view
        game, found = self._start(view, choice, seed), []
        state = game.state
        for ended in range(view.round, view.round + rounds):
            if state.round == ended:
                game.play_round()
            self.work += view.seats
            found.append(chances(state, decision.out)[view.seat])
            if state.is_over:
                return statistics.fmean(found + found[-1:] * (rounds - len(found)))
        return statistics.fmean(found)

    def _start(self, view: View, choice: Choice, seed: int) -> Simulation:
        """Rivals differ from deck to deck, so no turn wins by knowing just what they will do."""
        state, rng = view.sample(seed), Random(seed)
        weights = [rng.choice(styles()) for _ in range(view.seats)]
        policies = [rng.choice([self.policy, None]) for _ in range(view.seats)]
        weights[view.seat], policies[view.seat] = self.tuned, self.policy
        for move in choice.moves:
            state.play(move)
        game = Simulation(state, weights, policies)
        if state.auction and choice.limit != UNASKED:
            limits = [choice.limit if seat == view.seat else UNASKED for seat in range(view.seats)]
            game.settle_auction(limits)
        return game


class _Case:
    """The evidence on one decision. `others` has the most promising other turn first."""

    def __init__(self, decision: Decision, simulator: _Simulator, rng: Random) -> None:
        self._decision, self._simulator, self._rng = decision, simulator, rng
        self._played = Choice(list(decision.moves))
        self.others = _other_turns(decision, simulator)
        self._scores: dict[Choice, list[float]] = {each: [] for each in self.others}
        self._scores[self._played] = []
        self._chances: list[float] = []  # of the played turn, on each deck that measures
        self._leads: list[float] = []  # of the best other turn, on those decks
        self.lead = self._error = 0.0

    def narrow(self, kept: int, decks: int) -> None:
        """Try the best few other turns on more decks, to the end of the round."""
        del self.others[kept:]
        for _ in range(decks):
            seed = self._rng.getrandbits(48)
            for choice in (self._played, *self.others):
                self._scores[choice].append(self._simulator.chance(self._decision, choice, seed, 1))
        means = {choice: statistics.fmean(self._scores[choice]) for choice in self.others}
        self.others.sort(key=lambda choice: -means[choice])
        self.lead = means[self.others[0]] - statistics.fmean(self._scores[self._played])

    def measure(self) -> None:
        """Compare the best other turn with the played one on fresh decks, a round further."""
        for _ in range(_BATCH):
            seed = self._rng.getrandbits(48)
            played, other = (
                self._simulator.chance(self._decision, choice, seed, 2)
                for choice in (self._played, self.others[0])
            )
            self._chances.append(played)
            self._leads.append(other - played)
        self.lead = statistics.fmean(self._leads)
        self._error = statistics.stdev(self._leads) / math.sqrt(len(self._leads))

    @property
    def urgency(self) -> float:
        """Large leads are measured first, but not to the end before the others have begun."""
        return (self.lead + self._error) / (len(self._leads) + _BATCH)

    @property
    def is_settled(self) -> bool:
        decks = len(self._leads)
        if decks and self.lead + self._error < _SMALLEST:
            return True
        is_precise = decks >= _MIN_DECKS and self._error <= _PRECISION * self.lead
        return is_precise or decks >= _MAX_DECKS

    @property
    def is_mistake(self) -> bool:
        return len(self._leads) >= _MIN_DECKS and self.lead >= max(_SMALLEST, _ERRORS * self._error)

    def finding(self) -> Finding:
        best, chance = self.others[0], statistics.fmean(self._chances)
        limit = best.limit if best.limit > 0 else None
        return Finding(self._decision, best.moves, limit, chance, chance + self.lead, self._error)


def _other_turns(decision: Decision, simulator: _Simulator) -> list[Choice]:
    """The nearest mendings of the played turn, and then the turns that `search` would try."""
    view, played = decision.view, decision.moves
    legal, found = view.legal_moves(), []
    match played[0]:
        case Offer(plant, _):
            found.append(Choice([Offer(plant, view.min_bid(plant))]))
        case Build():
            found.append(Choice([*played[:-2], Pass()]))
    survey = Survey(view, [simulator.tuned] * view.seats)
    found += choices(survey, survey.firms[view.seat], legal, simulator.policy, 0)
    runs = sorted((move for move in legal if isinstance(move, Run)), key=lambda r: -len(r.plants))
    found += [Choice([run]) for run in runs[:_OTHER_RUNS]]
    distinct = {(frozenset(choice.moves), choice.limit): choice for choice in found}
    return [choice for choice in distinct.values() if Counter(choice.moves) != Counter(played)]
