"""Judging the turns of a finished game, for `arena review`.

A turn is compared with those that `search` would have considered. Each is played on from the
player's view, on the same made-up decks, and `win_chances` says where it led. A first look picks
the best other turn. Fresh decks then measure its lead, since the best of several is flattered by
the decks that picked it. Work is counted and never timed, so a verdict repeats exactly.

Each deck is played by two tables: one of planners, and one of the learnt policy. The smaller lead
counts, because a turn that wins only against one way of playing shows no mistake.
"""

import math
import statistics
from collections import Counter, defaultdict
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
_WORK_TO_MEASURE = 11_000
_HEATS = ((12, 1), (3, 1), (2, 2))  # how many other turns are still in, and the decks added
_BATCH = 6  # decks between two looks at a lead
_MIN_DECKS, _MAX_DECKS = 12, 120
_SMALLEST = 0.02  # The network that ends a playout is not surer than this.
_FIRST_LOOK = 3  # what the first look weighs, in decks, in choosing what to measure
_ERRORS = 2  # standard errors by which a lead must be above zero, at each table
_PRECISION = 0.1  # A lead is measured until its standard error is this share of it.
_OTHER_RUNS = 3
_DEEP, _DEEPEST = 2, 4  # rounds
_ENDING = 4  # cities that the largest network lacks

_Scores = list[float]  # a turn's chances on one deck, by table


class Decision(NamedTuple):
    """A turn that was played from `view`. The seats that are `out` have faulted and cannot win."""

    view: View
    moves: Sequence[Move]
    out: Collection[int]


class Lead(NamedTuple):
    """The chance of winning that another turn adds to that of the played one, from 0 to 1."""

    size: float
    error: float  # its standard error
    played: float


class Finding(NamedTuple):
    """A turn that beats a decision."""

    decision: Decision
    better: Sequence[Move]
    limit: int | None  # how far to follow up a bid
    lead: Lead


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
        cases.sort(key=lambda case: -case.lead.size)
    most = simulator.work + _WORK_TO_MEASURE
    suspects = [case for case in cases if case.lead.size >= _SMALLEST / 2]
    while simulator.work < most and (unsettled := [c for c in suspects if not c.is_settled]):
        max(unsettled, key=lambda case: case.urgency).measure()
    return [case.finding() for case in suspects if case.is_mistake]


class _Simulator:
    """A player of games from a turn onwards, which counts its work."""

    def __init__(self) -> None:
        self.policy = Policy(trained())
        self.tuned = Weights()
        self.work = 0

    def chances(self, decision: Decision, choice: Choice, seed: int, *, deep: bool) -> _Scores:
        """The player's chance at each table, when the round is over or, if `deep`, later."""
        games = (self._start(decision.view, choice, seed, table) for table in (None, self.policy))
        return [self._play_on(game, decision, deep) for game in games]

    def _play_on(self, game: Simulation, decision: Decision, deep: bool) -> float:
        """The result if the game ends, or else the mean of the verdicts at the rounds' ends.

        A deep playout has another round, and goes on to an end that is then near.
        """
        view, state, verdicts = decision.view, game.state, list[float]()
        while len(verdicts) < (_DEEP if deep else 1) or (deep and _is_ending(state, len(verdicts))):
            if state.round == view.round + len(verdicts):
                game.play_round()
            self.work += view.seats
            verdicts.append(chances(state, decision.out)[view.seat])
            if state.is_over:
                return verdicts[-1]
        return statistics.fmean(verdicts)

    def _start(self, view: View, choice: Choice, seed: int, policy: Policy | None) -> Simulation:
        """The policy's rivals differ from deck to deck, so no turn wins by knowing their ways."""
        state, weights = view.sample(seed), [self.tuned] * view.seats
        if policy is not None:
            weights = Random(seed).choices(styles(), k=view.seats)
            weights[view.seat] = self.tuned
        for move in choice.moves:
            state.play(move)
        game = Simulation(state, weights, [policy] * view.seats)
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
        self._picking: dict[Choice, list[_Scores]] = defaultdict(list)
        self._measuring: dict[Choice, list[_Scores]] = defaultdict(list)
        self._leads: list[Lead] = []  # of the best other turn, by table
        self._first_look = 0.0

    def narrow(self, kept: int, decks: int) -> None:
        """Try the best few other turns on more decks, to the end of the round."""
        del self.others[kept:]
        leads = self._compare(self._picking, decks, deep=False)
        self.others.sort(key=lambda choice: -min(leads[choice]).size)
        self._leads = leads[self.others[0]]
        self._first_look = self.lead.size

    def measure(self) -> None:
        """Compare the best other turn with the played one on fresh decks, a round further."""
        del self.others[1:]
        self._leads = self._compare(self._measuring, _BATCH, deep=True)[self.others[0]]

    @property
    def lead(self) -> Lead:
        return min(self._leads)

    @property
    def urgency(self) -> float:
        """Large leads are measured first, and those that are still in doubt before the others."""
        urgency = self._expected / (self._decks + _BATCH)
        return urgency / 3 if self.is_mistake else urgency

    @property
    def is_settled(self) -> bool:
        if self._decks and self._expected + self.lead.error < _SMALLEST:
            return True
        is_precise = self.is_mistake and self.lead.error <= _PRECISION * self.lead.size
        return is_precise or self._decks >= _MAX_DECKS

    @property
    def is_mistake(self) -> bool:
        is_clear = all(lead.size >= max(_SMALLEST, _ERRORS * lead.error) for lead in self._leads)
        return is_clear and self._decks >= _MIN_DECKS

    def finding(self) -> Finding:
        best = self.others[0]
        return Finding(
            self._decision, best.moves, best.limit if best.limit > 0 else None, self.lead
        )

    @property
    def _expected(self) -> float:
        """Near the end a deck is won or lost, so a few may show nothing of a large lead."""
        weighted = _FIRST_LOOK * self._first_look + self._decks * self.lead.size
        return weighted / (_FIRST_LOOK + self._decks)

    @property
    def _decks(self) -> int:
        return len(self._measuring[self._played])

    def _compare(
        self, scores: dict[Choice, list[_Scores]], decks: int, *, deep: bool
    ) -> dict[Choice, list[Lead]]:
        """Add decks to `scores`, and give each other turn's leads on all of them."""
        for _ in range(decks):
            seed = self._rng.getrandbits(48)
            for choice in (self._played, *self.others):
                found = self._simulator.chances(self._decision, choice, seed, deep=deep)
                scores[choice].append(found)
        return {
            choice: [_lead(scores[self._played], scores[choice], table) for table in (0, 1)]
            for choice in self.others
        }


def _is_ending(state: State, rounds: int) -> bool:
    largest = max(player.city_count for player in state.players)
    return rounds < _DEEPEST and largest + _ENDING >= state.end_cities


def _lead(played: list[_Scores], other: list[_Scores], table: int) -> Lead:
    gaps = [theirs[table] - ours[table] for ours, theirs in zip(played, other, strict=True)]
    size, decks = statistics.fmean(gaps), len(gaps)
    variance = math.fsum((gap - size) ** 2 for gap in gaps) / max(decks - 1, 1)
    return Lead(size, math.sqrt(variance / decks), statistics.fmean(s[table] for s in played))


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
