"""A few turns to pick from, described in numbers for the policy's networks."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from powergrid import Move
from powergrid_bots.planning.fleets import COAL, GAS, OIL, URANIUM
from powergrid_bots.planning.outlook import Outlook
from powergrid_bots.planning.routes import route_of
from powergrid_bots.searching.network import flag, within

KINDS: Final = ("offer", "bid", "fuel", "build")


@final
@mypyc_attr(acyclic=True)
class Menu:
    """`kind` names the network that scores it. `shared` describes the position, and `items` has
    an entry for each of `turns`. `planned` is the place of the planner's turn among them."""

    def __init__(self, kind: str, shared: vec[float]) -> None:
        self.kind = kind
        self.shared = shared
        self.turns: list[list[Move]] = []
        self.items: list[vec[float]] = []
        self.planned: i64 = 0

    def add(self, turn: list[Move], item: vec[float], planned: bool) -> None:
        if planned:
            self.planned = len(self.turns)
        self.turns.append(turn)
        self.items.append(item)


def situation(outlook: Outlook, a: float, b: float, c: float, d: float) -> vec[float]:
    """The shared features of any menu, followed by four that only its own kind has."""
    survey, firm = outlook.survey, outlook.firm
    end, rivals = float(survey.end), float(len(survey.firms) - 1)
    size, capacity = float(firm.size), float(firm.fleet.capacity)
    largest = strongest = richest = mean_size = mean_capacity = mean_money = 0.0
    furthest = 0.0  # the largest network that a rival could pay for
    for rival in survey.firms:
        if rival is not firm:
            largest = max(largest, float(rival.size))
            strongest = max(strongest, float(rival.fleet.capacity))
            richest = max(richest, float(rival.money))
            mean_size += float(rival.size) / rivals
            mean_capacity += float(rival.fleet.capacity) / rivals
            mean_money += float(rival.money) / rivals
            affordable = route_of(survey, rival).affordable(rival.money)
            furthest = max(furthest, float(rival.size + affordable))
    route = route_of(survey, firm)
    return vec[float](
        [
            rivals,
            flag(rivals == 1),
            flag(survey.round == 1),
            min(float(survey.round), 12.0),
            flag(survey.step == 1),
            flag(survey.step == 3),
            outlook.progress,
            outlook.ending,
            float(firm.turn) / rivals,
            flag(firm.turn == 0),
            within(end - size, 0, 18),
            within(end - capacity, -4, 18),
            within(capacity - size, -5, 8),
            min(float(firm.money), 300.0),
            float(len(firm.fleet.cards)),
            min(outlook.running_cost(firm.fleet), 60.0),
            float(route.affordable(firm.money)),
            min(float(route.costs[route.length]) / float(route.length), 50.0)
            if route.length
            else 50.0,
            within(size - largest, -6, 6),
            within(size - mean_size, -6, 6),
            within(capacity - strongest, -8, 8),
            within(capacity - mean_capacity, -8, 8),
            within(float(firm.money) - richest, -120, 120),
            within(float(firm.money) - mean_money, -120, 120),
            within(end - furthest, -2, 6),
            outlook.prices[COAL],
            outlook.prices[GAS],
            outlook.prices[OIL],
            outlook.prices[URANIUM],
            a,
            b,
            c,
            d,
        ]
    )
