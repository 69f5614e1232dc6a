"""What a position shows of its players, its auction and its deck. Each is a snapshot."""

from typing import Any, NamedTuple, final

from mypy_extensions import i64, mypyc_attr

from powergrid.board import Board
from powergrid.components import Plant
from powergrid.core import bits, stock
from powergrid.core.catalogue import Portfolio, catalogue_of
from powergrid.core.game import Company
from powergrid.core.zone import Zone, zone_of
from powergrid.rules import storage


class Auction(NamedTuple):
    plant: Plant
    bid: int  # the standing bid
    leader: int  # the seat that made it
    bidders: tuple[int, ...]  # the seats that have not dropped out, the leader too


class Trust(NamedTuple):
    plants: tuple[Plant, ...]
    fuel: dict[str, int]
    cities: tuple[str, ...]
    reserve: int  # generators not yet on the map


class Deck(NamedTuple):
    size: int  # cards, with the Step 3 card and the plants under it
    top: str | None  # the back that shows: "dark", "light", or None for an empty deck
    unseen: tuple[Plant, ...]  # each is above the Step 3 card, or was removed unseen at setup
    dark: int  # how many of those in the deck have a dark back
    buried: tuple[Plant, ...]  # under the Step 3 card; they are shuffled when it is drawn
    step3: bool  # whether that card is still in the deck


@final
@mypyc_attr(acyclic=True)
class Player:
    """What one player owns."""

    __slots__ = ("_cities", "_money", "_portfolio", "_seat", "_size", "_stock", "_zone")

    def __init__(self, seat: i64, company: Company, portfolio: Portfolio, zone: Zone) -> None:
        self._seat = seat
        self._money = company.money
        self._portfolio = portfolio
        self._stock = company.stock
        self._cities = company.cities
        self._size = company.size
        self._zone = zone

    @property
    def seat(self) -> int:
        return self._seat

    @property
    def money(self) -> int:
        return self._money

    @property
    def plants(self) -> tuple[Plant, ...]:
        """Lowest first. There are four only until one is scrapped."""
        return self._portfolio.plants

    @property
    def fuel(self) -> dict[str, int]:
        """The tokens held, for each of the four fuels."""
        return stock.by_name(self._stock)

    @property
    def cities(self) -> tuple[str, ...]:
        return self._zone.listed(self._cities)

    @property
    def city_count(self) -> int:
        """`len(cities)`, but quicker."""
        return self._size

    @property
    def capacity(self) -> int:
        """The cities that the plants could power, given the fuel and the network."""
        return self._portfolio.capacity

    @property
    def fuelled_capacity(self) -> int:
        """The cities that the plants could power on the fuel held, given the network."""
        return storage.best_output(self._portfolio, self._stock)

    @property
    def can_power(self) -> int:
        """The cities that this player can power now: their score, if the game ended."""
        return min(self.fuelled_capacity, self.city_count)

    def room(self, fuel: str) -> int:
        """How many more tokens of this fuel the plants can store."""
        return storage.room(self._portfolio, self._stock, stock.fuel_named(fuel))

    def _values(self) -> tuple[Any, ...]:
        return self.seat, self.money, self.plants, self._stock, self.cities

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Player) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __copy__(self) -> "Player":
        return self

    def __deepcopy__(self, memo: object) -> "Player":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        zone = self._zone
        holdings = (self._money, self._portfolio.members, self._stock, self._cities)
        return _restored, (zone.board, zone.areas, self._seat, *holdings)

    def __repr__(self) -> str:
        return (
            f"Player(seat={self.seat}, money={self.money}, plants={[int(p) for p in self.plants]}, "
            f"fuel={self.fuel}, cities={list(self.cities)})"
        )


def _restored(
    board: Board, areas: tuple[str, ...], seat: i64, money: i64, plants: i64, fuel: i64, cities: i64
) -> Player:
    zone = zone_of(board, areas)
    company = Company(money, catalogue_of(board.plants).portfolio(plants), zone.free_links)
    company.stock, company.cities, company.size = fuel, cities, bits.count(cities)
    return Player(seat, company, company.portfolio, zone)
