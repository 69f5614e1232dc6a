"""Each seat's chance of winning.

The prospects network of `search` judges only the start of a round, so a round that is under way is
first played out on made-up decks. A second network weighs those verdicts. It also sees how the
table has played so far, because a lead is safer among good players than among poor ones.
bots/training/chances.py fits it.
"""

import math
from functools import cache
from importlib import resources
from typing import Final, final

from librt.vecs import vec

from powergrid import Phase, Position, State, View
from powergrid_bots.greedy import Greedy
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.weights import Weights
from powergrid_bots.searching.network import Network, decode, flag, trained, within
from powergrid_bots.searching.prospects import player_features, table_features
from powergrid_bots.searching.simulation import Simulation

FILE: Final = "chances.json"

_PHASES: Final = (Phase.AUCTION, Phase.RESOURCES, Phase.BUILDING, Phase.BUREAUCRACY)
_PLANNER: Final = Weights()
_GREEDY: Final = Greedy()


@final
class _Verdict:
    """How one seat stands once the round is over. Either pair of numbers stays zero."""

    def __init__(self) -> None:
        self.strength = 0.0  # in a game that goes on: against the mean,
        self.gap = 0.0  # and against the best rival
        self.result = 0.0  # in a game that has ended: 1 for first place, or else -1,
        self.margin = 0.0  # and the lead over the best rival, in cities


def win_chances(position: Position | object) -> list[float]:
    """By seat, the chance of first place among equal players. They sum to 1.

    It takes a `View` or a `State`, in any phase, and gives the same for a state and each of its
    views. Players who share first place share the win.
    """
    view = position.view() if isinstance(position, State) else position
    if not isinstance(view, View):
        raise TypeError(f"win_chances takes a View or a State, not a {type(position).__name__}")
    if view.is_over:
        weights = [flag(place == 1) for place in view.sample(0).result().places]
    else:
        scores = list(_network().scores(*features(view)))
        best = max(scores)
        weights = [math.exp(score - best) for score in scores]
    total = math.fsum(weights)
    return [weight / total for weight in weights]


def features(view: View) -> tuple[vec[float], list[vec[float]]]:
    """What the network reads of a game that is not over: of the table, and of each seat."""
    survey, at_start = _survey(view), starts_a_round(view)
    table = table_features(survey)
    if at_start and view.round < view.rules.max_rounds:
        first = second = greedy = _judged(survey, table)
    else:
        first, second = _among_planners(view, 0), _among_planners(view, 1)
        greedy = _among_greedy(view, 2)
    shared = [*table, flag(at_start), *[flag(view.phase == phase) for phase in _PHASES]]
    shared.append((abs(first[0].result) + abs(second[0].result)) / 2)
    shared.append(abs(greedy[0].result))
    seats = [_seat(view, n, first[n], second[n], greedy[n]) for n in range(view.seats)]
    return vec[float](shared), seats


def starts_a_round(view: View) -> bool:
    """Whether nobody has moved in this round."""
    nobody_is_done = len(view.active) == view.seats
    return nobody_is_done and view.auction is None and view.scrapping is None


def _among_planners(view: View, seed: int) -> list[_Verdict]:
    game = Simulation(view.sample(seed), [_PLANNER] * view.seats)
    game.play_round()
    return _verdicts(game.state, game.survey)


def _among_greedy(view: View, seed: int) -> list[_Verdict]:
    """Unlike a planner, a simple bot ends a game that it loses."""
    state = view.sample(seed)
    while not state.is_over and state.round == view.round:
        state.play(_GREEDY.act(state.view()))
    return _verdicts(state, _survey(state))


def _verdicts(state: State, survey: Survey) -> list[_Verdict]:
    return _final(state) if state.is_over else _judged(survey, table_features(survey))


def _judged(survey: Survey, table: vec[float]) -> list[_Verdict]:
    all_planners = (1 << len(survey.firms)) - 1
    strengths = list(trained()["prospects"].scores(table, player_features(survey, all_planners)))
    mean = math.fsum(strengths) / len(strengths)
    verdicts = [_Verdict() for _ in strengths]
    for seat, lead in enumerate(_leads(strengths)):
        verdicts[seat].strength = within(strengths[seat] - mean, -5, 5)
        verdicts[seat].gap = within(lead, -5, 5)
    return verdicts


def _final(state: State) -> list[_Verdict]:
    result = state.result()
    scores = [result.powered[n] + min(result.money[n], 200) / 200 for n in range(state.seats)]
    verdicts = [_Verdict() for _ in scores]
    for seat, lead in enumerate(_leads(scores)):
        verdicts[seat].result = 1.0 if result.places[seat] == 1 else -1.0
        verdicts[seat].margin = within(lead, -3, 3)
    return verdicts


def _leads(scores: list[float]) -> list[float]:
    """Each score less the best of the others."""
    ranked = sorted(scores)
    best, second = ranked[-1], ranked[-2]
    return [score - (second if score == best else best) for score in scores]


def _seat(view: View, seat: int, first: _Verdict, second: _Verdict, greedy: _Verdict) -> vec[float]:
    player, end = view.player(seat), float(view.end_cities)
    plants, cities, capacity = player.plants, float(player.city_count), float(player.capacity)
    powers = sorted([plant.powers for plant in plants] + [0, 0, 0])
    return vec[float](
        [
            (first.strength + second.strength) / 2,
            (first.gap + second.gap) / 2,
            (first.result + second.result) / 2,
            (first.margin + second.margin) / 2,
            greedy.strength,
            greedy.gap,
            greedy.result,
            greedy.margin,
            float(min(player.money, 350)),
            within(end - cities, 0, 18),
            within(end - cities, 0, 5),
            within(end - capacity, -4, 18),
            within(capacity - cities, 0, 9),
            within(cities - capacity, 0, 6),
            within(capacity - float(player.fuelled_capacity), 0, 20),
            float(min(sum(player.fuel.values()), 18)),
            float(min(sum([plant.burns for plant in plants]), 10)),
            float(min(sum([plant.number for plant in plants]), 150)),
            float(min(powers[-3], 8)),
            float(min(powers[-1], 8)),
            view.order.index(seat) / (view.seats - 1),
            flag(seat == view.to_move),
        ]
    )


def _survey(position: Position) -> Survey:
    return Survey(position, [_PLANNER] * position.seats)


@cache
def _network() -> Network:
    return Network(decode(resources.files("powergrid_bots").joinpath(FILE).read_bytes())["chances"])
