"""The moves. Each is an immutable value, and equal to any other that is written the same."""

import operator
from collections.abc import Iterable
from typing import Any, ClassVar, Final, SupportsIndex, final

from mypy_extensions import i64

from powergrid.components import FUELS


class Move:
    """Any move. `str(move)` writes it, and `parse_move` reads it back."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    def _arguments(self) -> tuple[object, ...]:
        return ()

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        arguments = ", ".join([repr(each) for each in self._arguments() if each is not None])
        return f"{type(self).__name__}({arguments})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Move) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments()


@final
class Pass(Move):
    """Drop out of an auction, opt out of buying a plant, end a turn, or run no plant."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__("pass")


@final
class Offer(Move):
    """Put a plant of the current market up for auction, with an opening bid."""

    __slots__ = ("_bid", "_plant")
    __match_args__: ClassVar = ("plant", "bid")

    def __init__(self, plant: SupportsIndex, bid: SupportsIndex) -> None:
        self._plant = integer(plant)
        self._bid = integer(bid)
        super().__init__(f"offer {self._plant} for {self._bid}")

    @property
    def plant(self) -> int:
        return self._plant

    @property
    def bid(self) -> int:
        return self._bid

    def _arguments(self) -> tuple[object, ...]:
        return self._plant, self._bid


@final
class Bid(Move):
    """Raise the standing bid to this amount."""

    __slots__ = ("_amount",)
    __match_args__: ClassVar = ("amount",)

    def __init__(self, amount: SupportsIndex) -> None:
        self._amount = integer(amount)
        super().__init__(f"bid {self._amount}")

    @property
    def amount(self) -> int:
        return self._amount

    def _arguments(self) -> tuple[object, ...]:
        return (self._amount,)


@final
class Scrap(Move):
    """Give up an old plant for a fourth. `gas` is all the gas to keep, where there is a choice."""

    __slots__ = ("_gas", "_plant")
    __match_args__: ClassVar = ("plant", "gas")

    def __init__(self, plant: SupportsIndex, gas: SupportsIndex | None = None) -> None:
        self._plant = integer(plant)
        self._gas = None if gas is None else integer(gas)
        keeping = "" if gas is None else f" keeping {self._gas} gas"
        super().__init__(f"scrap {self._plant}{keeping}")

    @property
    def plant(self) -> int:
        return self._plant

    @property
    def gas(self) -> int | None:
        return self._gas

    def _arguments(self) -> tuple[object, ...]:
        return self._plant, self._gas


@final
class Buy(Move):
    """Buy the cheapest tokens of one fuel."""

    __slots__ = ("_count", "_fuel", "_track")
    __match_args__: ClassVar = ("fuel", "count")

    def __init__(self, fuel: str, count: SupportsIndex) -> None:
        self._fuel = _word(fuel)
        self._track: i64 = FUELS.index(fuel) if fuel in FUELS else -1
        self._count = integer(count)
        super().__init__(f"buy {self._count} {fuel}")

    @property
    def fuel(self) -> str:
        return self._fuel

    @property
    def count(self) -> int:
        return self._count

    def _arguments(self) -> tuple[object, ...]:
        return self._fuel, self._count


@final
class Build(Move):
    """Add a city to your network."""

    __slots__ = ("_city",)
    __match_args__: ClassVar = ("city",)

    def __init__(self, city: str) -> None:
        self._city = _word(city)
        super().__init__(f"build {city}")

    @property
    def city(self) -> str:
        return self._city

    def _arguments(self) -> tuple[object, ...]:
        return (self._city,)


@final
class PlaceTrust(Move):
    """Give the Trust one of its six first cities, before a two-player game."""

    __slots__ = ("_city",)
    __match_args__: ClassVar = ("city",)

    def __init__(self, city: str) -> None:
        self._city = _word(city)
        super().__init__(f"trust {city}")

    @property
    def city(self) -> str:
        return self._city

    def _arguments(self) -> tuple[object, ...]:
        return (self._city,)


@final
class Run(Move):
    """Run these plants for income. `gas` is what the hybrids burn, where there is a choice."""

    __slots__ = ("_gas", "_plants")
    __match_args__: ClassVar = ("plants", "gas")

    def __init__(self, plants: Iterable[SupportsIndex], gas: SupportsIndex | None = None) -> None:
        self._plants = tuple(sorted([integer(plant) for plant in plants]))
        self._gas = None if gas is None else integer(gas)
        numbers = "".join([f" {plant}" for plant in self._plants])
        mix = "" if gas is None else f" with {self._gas} gas"
        super().__init__(f"run{numbers}{mix}")

    @property
    def plants(self) -> tuple[int, ...]:
        return self._plants

    @property
    def gas(self) -> int | None:
        return self._gas

    def _arguments(self) -> tuple[object, ...]:
        return self._plants, self._gas


PASS: Final = Pass()
_FAR: Final = 1 << 40


def integer(value: SupportsIndex) -> int:
    """A plain int from anything that can index, such as a plant or one of NumPy's integers."""
    number: Any = value
    if type(number) is int:
        return number
    if not hasattr(value, "__index__"):
        raise TypeError(f"{value!r} is not a whole number. Use int() to make it one")
    return operator.index(value)


def bounded(number: int) -> i64:
    """A caller's number as a machine word. One too large for that stays too large for any rule."""
    return _FAR if number > _FAR else -_FAR if number < -_FAR else number


def _word(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"str object expected; got {type(value).__name__}")
    return str.__str__(value)
