"""What it takes to run some plants."""

from librt.vecs import vec
from mypy_extensions import i64

from powergrid_bots.planning.fleets import COAL, GAS, HYBRID, OIL, URANIUM, Box, Fleet
from powergrid_bots.planning.survey import FAR

Basket = tuple[i64, i64, i64, i64]  # coal, gas, oil, uranium


def basket(box: Box, fleet: Fleet, stock: vec[i64], tracks: vec[i64]) -> Basket:
    """The tokens missing for one run. Hybrids get whichever of gas and oil is cheaper."""
    need, none = fleet.need, i64(0)
    gas, oil = max(none, need[GAS] - stock[GAS]), max(none, need[OIL] - stock[OIL])
    spare = stock[GAS] + gas - need[GAS] + stock[OIL] + oil - need[OIL]
    for _ in range(need[HYBRID] - spare):
        if next_price(box, GAS, tracks[GAS] - gas) <= next_price(box, OIL, tracks[OIL] - oil):
            gas += 1
        else:
            oil += 1
    return max(none, need[COAL] - stock[COAL]), gas, oil, max(none, need[URANIUM] - stock[URANIUM])


def bill(box: Box, tokens: Basket, tracks: vec[i64]) -> i64:
    """FAR if the tracks hold too few."""
    coal, gas, oil, uranium = tokens
    if coal > tracks[COAL] or gas > tracks[GAS] or oil > tracks[OIL] or uranium > tracks[URANIUM]:
        return FAR
    return (
        box.price(COAL, tracks[COAL], coal)
        + box.price(GAS, tracks[GAS], gas)
        + box.price(OIL, tracks[OIL], oil)
        + box.price(URANIUM, tracks[URANIUM], uranium)
    )


def next_price(box: Box, fuel: i64, level: i64) -> i64:
    """Of one token from a track that holds `level`. FAR if that is none."""
    return box.price(fuel, level, 1) if level > 0 else FAR


def take(tokens: Basket, tracks: vec[i64]) -> None:
    """Take a basket off the tracks, as far as they last."""
    coal, gas, oil, uranium = tokens
    tracks[COAL] -= min(coal, tracks[COAL])
    tracks[GAS] -= min(gas, tracks[GAS])
    tracks[OIL] -= min(oil, tracks[OIL])
    tracks[URANIUM] -= min(uranium, tracks[URANIUM])


def room(fleet: Fleet, stock: vec[i64], fuel: i64) -> i64:
    """How many more tokens fit: `Player.room`, for a stock that nobody holds yet."""
    free = 2 * fleet.need[fuel] - stock[fuel]
    if GAS <= fuel <= OIL:
        other = GAS + OIL - fuel
        free += 2 * fleet.need[HYBRID] - max(i64(0), stock[other] - 2 * fleet.need[other])
    return free
