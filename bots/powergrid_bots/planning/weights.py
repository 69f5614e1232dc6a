"""The planner's judgement, as numbers. bots/training/README.md says how they are tuned."""

import difflib
import math
from collections.abc import Mapping
from typing import Final, final

_LARGEST: Final = 1000


@final
class Weights:  # not a dataclass, whose fields compiled code would look up by name
    """Most are in Elektro, and a negative cost is a gain.

    An `_early` weight shades into its `_late` one as the networks grow.
    """

    # The end of the game
    pace: float = 2.06  # cities that a network gains in a round
    end_blur: float = 56.69  # how unsure it is of what a player can afford
    end_plant: float = 38.93  # what a player who is short of capacity will first pay for a plant
    end_level: float = 1.03  # the chance that a player ends the game when level with the best
    end_behind: float = 0.32  # and when behind
    final_city: float = 94.59  # a city powered at the end

    # Plants
    output: float = 2.9  # a city's worth of output, for one round
    life: float = 0.79  # rounds that a plant is kept
    life_per_city: float = 0.53  # and more for each city that it powers
    size_3: float = -4.94  # a plant for three cities, beyond its earnings
    size_4: float = -2.92
    size_5: float = 23.5
    size_6: float = 29.96
    size_7: float = 54.85
    size_early: float = 0.28  # the share of that which counts at the start
    headroom_early: float = 2.18  # capacity for the next city
    headroom_late: float = -3.27
    far_headroom_early: float = 1.31  # capacity for the next four
    far_headroom_late: float = 10.25
    capacity_early: float = -1.49  # capacity that the last round can use
    capacity_late: float = 13.7
    surplus_capacity: float = 2.53  # how far past the game's end size that goes
    same_fuel: float = 0.73  # the cost of burning much of one fuel
    opening_number: float = 0.8  # the cost of a first plant's number, which sets the order

    # Auctions
    patience_early: float = -2.38  # the least gain for which to buy
    patience_late: float = 43.53
    hope: float = 0.14  # the share of the next plant's gain that is worth waiting a round for
    coming: float = 0.68  # the share of it to expect when this sale brings it down
    fallback: float = 1.04  # the share of another plant's gain to expect after dropping out
    contest: float = -0.06  # how much each rival who can pay for it lowers that share
    turnover: float = -0.14  # the gain to expect from the plant that each rival's purchase turns up
    boldness_early: float = 0.43  # the share of its gain that it will bid away
    boldness_late: float = 1.0

    # Fuel
    drift: float = 0.7  # rounds of supply and demand in a fuel's expected price
    coal: float = -0.27  # added to the expected price
    gas: float = 1.15
    oil: float = 1.33
    uranium: float = 2.55
    shortage: float = 11.85  # a token's price when the track is empty
    stock: float = 0.55  # the share of its price that a stored token is worth
    queue: float = -0.2  # the share of rivals' demand that will be served first
    thrift_early: float = 0.86  # the least saving for which to buy a token ahead
    thrift_late: float = -1.06

    # Cities
    land_early: float = 23.64  # any city
    land_late: float = 20.21
    growth_early: float = 3.77  # and more if the plants can power it
    growth_late: float = 12.18
    overbuilding: float = 2.4  # and less for each city further beyond them
    reserve_early: float = -30.86  # the money to start a round with
    reserve_late: float = 98.59
    liquidity: float = 0.38  # the cost of each Elektro short of that
    order_early: float = 0.87  # the cost of being ahead of a rival in player order
    order_late: float = 12.02
    step2: float = -8.85  # the cost of starting Step 2
    step2_relief: float = 1.11  # less this share of how much dearer its next city is than rivals'
    remoteness: float = 0.38  # a city's distance from its neighbours, against its price
    frontier: float = 0.25  # its distance from the nearest rival, likewise
    start_room: float = 1.15  # how much each further neighbour of a first city counts


NAMES: Final = tuple([name for name in dir(Weights) if not name.startswith("_")])


def weights_with(changes: Mapping[str, object]) -> Weights:
    """The tuned weights, but for these. Raises `ValueError` for a bad name or value."""
    weights = Weights()
    for name, value in changes.items():
        if name not in NAMES:
            close = difflib.get_close_matches(name, NAMES, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "weights.py lists them"
            raise ValueError(f"there is no option {name!r}. {hint}")
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"{name} must be a number, not {value!r}")
        # An int may be too large for a float, and compiled code cannot compare NumPy's floats.
        number = float(value) if isinstance(value, float) or abs(value) <= _LARGEST else math.inf
        if not abs(number) <= _LARGEST:
            raise ValueError(f"{name} must be from -{_LARGEST} to {_LARGEST}, not {value}")
        setattr(weights, name, number)
    return weights
