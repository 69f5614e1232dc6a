"""All that stays the same throughout a game, worked out once and shared between games."""

from functools import lru_cache
from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid import fields
from powergrid.board import Board
from powergrid.components import FUELS
from powergrid.core.catalogue import catalogue_of
from powergrid.core.stock import tokens
from powergrid.core.zone import zone_of
from powergrid.errors import SetupError
from powergrid.options import Rules


@final
class Layout:
    def __init__(self, board: Board, seats: int, areas: tuple[str, ...], rules: Rules) -> None:
        self.board = board
        self.rules = rules
        self.seats: i64 = seats
        self.zone = zone_of(board, areas)
        self.catalogue = catalogue_of(board.plants)

        self.discount_token = rules.discount_token
        self.remove_small_plants = rules.remove_small_plants
        self.max_rounds: i64 = rules.max_rounds
        self.remove_unsold = board.remove_unsold
        self.step2_draws = board.step2_draws
        self.step2_cities: i64 = board.limits[seats].step2_cities
        self.end_cities: i64 = board.limits[seats].end_cities
        self.max_cities: i64 = board.max_cities
        self.slot_costs = vec[i64](board.slot_costs)
        self.payout = vec[i64](board.payout)

        self.tokens: i64 = 0  # stocks, like the next three
        self.spaces: i64 = 0
        self.opening_tracks: i64 = 0
        self.refills = vec[i64]([0] * 3)
        for fuel, name in enumerate(FUELS):
            start = board.start_prices[name]
            if name == "uranium" and rules.uranium_start is not None:
                start = rules.uranium_start
            filled = len([price for price in board.prices[name] if price >= start])
            self.tokens += tokens(fuel, board.tokens[name])
            self.spaces += tokens(fuel, len(board.prices[name]))
            self.opening_tracks += tokens(fuel, min(filled, board.tokens[name]))
            for step, count in enumerate(board.refills[seats][name]):
                self.refills[step] += tokens(fuel, count)
        # By fuel and n: the price of a whole track that holds n tokens.
        self.track_values = vec[vec[i64]]([_running_totals(board.prices[name]) for name in FUELS])


def _running_totals(prices: tuple[int, ...]) -> vec[i64]:
    return vec[i64]([sum(prices[len(prices) - n :]) for n in range(len(prices) + 1)])


@lru_cache(maxsize=1024)
def layout_of(board: Board, seats: int, areas: tuple[str, ...], rules: Rules) -> Layout:
    return Layout(board, seats, areas, rules)


def checked_areas(board: Board, seats: int, areas: object) -> tuple[str, ...]:
    """A caller's choice of areas, in the board's own order."""
    zones = board.zones(seats)
    if isinstance(areas, list | tuple) and tuple(areas) in zones:
        return zones[zones.index(tuple(areas))]
    known = [area.id for area in board.areas]
    given = list(areas) if isinstance(areas, set | frozenset) else areas
    chosen = [fields.choice(area, "an area", known) for area in fields.items(given, "areas", 0, 99)]
    ordered = tuple([area for area in known if area in chosen])
    if len(chosen) != len(zones[0]) or len(ordered) != len(chosen):
        problem = f"{seats} players need {len(zones[0])} different areas, not {chosen}"
    elif ordered not in zones:
        problem = f"the areas {', '.join(ordered)} do not make one connected zone"
    else:
        return ordered
    raise SetupError(f"{problem}. These would do: {', '.join(zones[0])}")
