"""The game's vocabulary: fuels, plants, phases and the outcome."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Final, NoReturn

FUELS: Final = ("coal", "gas", "oil", "uranium")


class Phase(StrEnum):
    """What is being decided. Player order has no member, because nobody moves in that phase."""

    SETUP = "setup"  # two players place the Trust's first cities
    AUCTION = "auction"
    RESOURCES = "resources"
    BUILDING = "building"
    BUREAUCRACY = "bureaucracy"
    OVER = "over"


class Plant(int):
    """A power plant. It is its number, so `13 in view.market` and `Offer(plant, 15)` both work."""

    number: int
    fuel: str  # one of FUELS, "hybrid" (gas and oil) or "green" (none)
    burns: int  # tokens for one run; it stores twice as many
    powers: int  # cities
    dark: bool  # the colour of its back

    def __new__(cls, number: int, fuel: str, burns: int, powers: int, dark: bool) -> "Plant":
        plant = super().__new__(cls, number)
        vars(plant).update(number=number, fuel=fuel, burns=burns, powers=powers, dark=dark)
        return plant

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a plant cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a plant cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        return Plant, (self.number, self.fuel, self.burns, self.powers, self.dark)

    def __str__(self) -> str:
        return str(self.number)

    def __repr__(self) -> str:
        return f"Plant({self.number}, {self.fuel!r}, burns={self.burns}, powers={self.powers})"


@dataclass(frozen=True)
class Result:
    """How a game ended, by seat."""

    places: tuple[int, ...]  # 1 is best, and ties share a place: 1, 1, 3
    powered: tuple[int, ...]
    money: tuple[int, ...]
    truncated: bool = False  # `max_rounds` stopped the game
