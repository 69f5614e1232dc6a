"""A stock of fuel in one machine word, a byte for each fuel. Stocks add and subtract as numbers."""

from typing import Final

from mypy_extensions import i64

COAL: Final = 0
GAS: Final = 1
OIL: Final = 2
URANIUM: Final = 3
KINDS: Final = 4


def amount(stock: i64, fuel: i64) -> i64:
    return (stock >> (8 * fuel)) & 255


def tokens(fuel: i64, count: i64) -> i64:
    """The stock that holds just these."""
    return count << (8 * fuel)


def by_name(stock: i64) -> dict[str, int]:
    return {
        "coal": amount(stock, COAL),
        "gas": amount(stock, GAS),
        "oil": amount(stock, OIL),
        "uranium": amount(stock, URANIUM),
    }


def fuel_named(name: str) -> i64:
    if name == "coal":
        return COAL
    if name == "gas":
        return GAS
    if name == "oil":
        return OIL
    if name == "uranium":
        return URANIUM
    raise ValueError(f"there is no fuel {name!r}. Use coal, gas, oil or uranium")
