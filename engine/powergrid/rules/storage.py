"""What plants can store and burn.

Fuel moves freely between a player's plants, so each player has one stock. Hybrids hold whatever
gas and oil the single-fuel plants cannot, which is called the overflow here.
"""

from mypy_extensions import i64

from powergrid.core.bits import NONE
from powergrid.core.catalogue import Portfolio
from powergrid.core.stock import COAL, GAS, OIL, URANIUM, amount, tokens
from powergrid.moves import bounded


def room(plants: Portfolio, stock: i64, fuel: i64) -> i64:
    """How many more tokens of a fuel fit. Negative if too many are held."""
    free = _own_storage(plants, fuel) - amount(stock, fuel)
    if fuel == GAS:
        return free + 2 * plants.hybrid_need - _overflow(plants, stock, OIL)
    if fuel == OIL:
        return free + 2 * plants.hybrid_need - _overflow(plants, stock, GAS)
    return free


def gas_to_keep(plants: Portfolio, stock: i64) -> tuple[i64, i64]:
    """The least and the most gas in a largest part of the stock that fits these plants."""
    gas, oil = _overflow(plants, stock, GAS), _overflow(plants, stock, OIL)
    on_hybrids = min(gas + oil, 2 * plants.hybrid_need)
    on_gas_plants = amount(stock, GAS) - gas
    return on_gas_plants + on_hybrids - min(on_hybrids, oil), on_gas_plants + min(on_hybrids, gas)


def cut_to_fit(plants: Portfolio, stock: i64, gas: i64) -> i64:
    """What is kept of a stock: this much gas, and all else that fits beside it."""
    kept = tokens(GAS, gas)
    kept += tokens(COAL, min(amount(stock, COAL), room(plants, kept, COAL)))
    kept += tokens(OIL, min(amount(stock, OIL), room(plants, kept, OIL)))
    return kept + tokens(URANIUM, min(amount(stock, URANIUM), room(plants, kept, URANIUM)))


def can_run(running: Portfolio, stock: i64) -> bool:
    need = running.need
    spare_gas = amount(stock, GAS) - amount(need, GAS)
    spare_oil = amount(stock, OIL) - amount(need, OIL)
    return (
        amount(stock, COAL) >= amount(need, COAL)
        and amount(stock, URANIUM) >= amount(need, URANIUM)
        and spare_gas >= 0
        and spare_oil >= 0
        and spare_gas + spare_oil >= running.hybrid_need
    )


def gas_to_burn(owned: Portfolio, running: Portfolio, stock: i64) -> tuple[i64, i64]:
    """The least and the most gas that the running hybrids can burn.

    A plant burns only fuel that could be lying on it. So the overflow that is left must fit the
    hybrids, with those that ran counted at half their storage.
    """
    burnt = running.hybrid_need
    space = 2 * owned.hybrid_need - burnt
    least = max(burnt - amount(stock - running.need, OIL), _overflow(owned, stock, GAS) - space)
    most = min(amount(stock - running.need, GAS), burnt + space - _overflow(owned, stock, OIL))
    return max(least, i64(0)), min(most, burnt)


def after_running(running: Portfolio, stock: i64, gas: i64) -> i64:
    return stock - running.need - tokens(GAS, gas) - tokens(OIL, running.hybrid_need - gas)


def best_output(plants: Portfolio, stock: i64) -> i64:
    """The most cities that any of these plants can power together on this stock."""
    best: i64 = 0
    for part in plants.parts:
        if part.capacity > best and can_run(part, stock):
            best = part.capacity
    return best


def chosen_gas(named: int | None, least: i64, most: i64) -> i64:
    """The gas that a move means, or NONE. It may name none where there is no choice."""
    if named is None:
        return least if least == most else NONE
    return bounded(named) if least <= bounded(named) <= most else NONE


def gas_range(least: i64, most: i64) -> str:
    return f"{least} gas" if least == most else f"{least} to {most} gas"


def _own_storage(plants: Portfolio, fuel: i64) -> i64:
    return 2 * amount(plants.need, fuel)


def _overflow(plants: Portfolio, stock: i64, fuel: i64) -> i64:
    return max(amount(stock, fuel) - _own_storage(plants, fuel), i64(0))
