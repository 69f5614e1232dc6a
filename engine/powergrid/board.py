"""A board: the map, with the plants, tracks and tables that go with it."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import combinations
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from powergrid import boardfile, fields, sent
from powergrid.components import Plant
from powergrid.errors import SetupError
from powergrid.textfile import identifier, read_toml

BOARDS = ("north_america", "europe")
MOST_CITIES_IN_PLAY = 62  # a set of cities is one machine word
TRUST_START = 6  # cities


class Area(NamedTuple):
    id: str
    name: str
    colour: str | None


class City(NamedTuple):
    id: str
    name: str
    area: str
    lat: float | None
    lon: float | None


class Connection(NamedTuple):
    a: str
    b: str
    cost: int


class Metropolis(NamedTuple):
    """Two cities that are drawn as one. The rules treat them as any two."""

    id: str
    name: str
    cities: tuple[str, ...]


class Limits(NamedTuple):
    """What depends on the number of players."""

    areas: int
    remove_dark: int
    remove_light: int
    step2_cities: int
    end_cities: int


@dataclass(frozen=True, eq=False, repr=False)
class Board:
    """Everything that is printed on the board and the cards. Get one from `load_board`."""

    id: str
    name: str
    areas: tuple[Area, ...]
    cities: tuple[City, ...]
    connections: tuple[Connection, ...]
    metropolises: tuple[Metropolis, ...]
    plants: tuple[Plant, ...]
    plant_market_size: int
    dark_on_top: bool  # the deck starts with a dark plant on top
    remove_unsold: bool  # a round without a sale removes the lowest plant
    step2_draws: bool  # the plant that Step 2 removes is replaced
    starting_money: int
    max_cities: int  # in one network
    slot_costs: tuple[int, ...]
    payout: tuple[int, ...]  # by cities supplied; the last entry holds for any more
    tokens: Mapping[str, int]  # in the box
    prices: Mapping[str, tuple[int, ...]]  # of each space on a track, cheapest first
    start_prices: Mapping[str, int]  # spaces at this price or dearer start full
    refills: Mapping[int, Mapping[str, tuple[int, ...]]]  # by seats and fuel, for each Step
    limits: Mapping[int, Limits]  # by seats
    _json: str

    @cached_property
    def digest(self) -> str:
        """Of all that affects play, so not of names, colours or coordinates."""
        return _digest(self.to_dict())

    @staticmethod
    def from_dict(data: object) -> "Board":
        """Read what a board file holds, what `to_dict` gave, or a `stdio` bot's board."""
        return _from_json(json.dumps(boardfile.complete(sent.board(data)), separators=(",", ":")))

    def to_dict(self) -> dict[str, Any]:
        """The whole board as plain JSON, in the layout of a board file."""
        data: dict[str, Any] = json.loads(self._json)
        return data

    def zones(self, seats: int) -> tuple[tuple[str, ...], ...]:
        """Each set of areas that this many can play on. Raises `SetupError` if there is none."""
        return _zones(self, fields.whole(seats, "seats", 2, 6))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Board) and self._json == other._json

    def __hash__(self) -> int:
        return hash(self._json)

    def __reduce__(self) -> tuple[Any, ...]:
        return (load_board, (self.id,)) if is_built_in(self) else (_from_json, (self._json,))

    def __repr__(self) -> str:
        return f"<Board {self.id}: {len(self.cities)} cities>"


def load_board(board: "str | os.PathLike[str] | Board") -> Board:
    """A built-in board by its name, or the board in a TOML file."""
    if isinstance(board, Board):
        return board
    if not isinstance(board, str | os.PathLike):
        raise SetupError(f"a board is a name or a file's path, not {fields.shown(board)}")
    if isinstance(board, str):
        name = board if board in BOARDS else identifier(board)
        if name in BOARDS:
            return _built_in(name)
        if not Path(board).suffix and not os.path.isfile(board):  # noqa: PTH113 (never raises)
            raise SetupError(
                f"there is no board {fields.shown(board)}, built in or as a file. "
                f"{fields.suggestion(board, BOARDS)}"
            )
    path = Path(board)
    data = read_toml(path, boardfile.LARGEST_FILE)
    if not {"id", "name"} & set(map(identifier, data)):
        data["id"] = path.stem
    try:
        return Board.from_dict(data)
    except SetupError as error:
        raise SetupError(f"{path}: {error}") from error


def is_built_in(board: Board) -> bool:
    return board.id in BOARDS and board == _built_in(board.id)


@cache
def _built_in(name: str) -> Board:
    path = boardfile.FOLDER / f"{name}.toml"
    return Board.from_dict(read_toml(path, boardfile.LARGEST_FILE, "utf-8"))


@lru_cache(maxsize=64)
def _from_json(text: str) -> Board:
    data = json.loads(text)
    prices = {
        fuel: tuple(price for price, count in enumerate(spaces, 1) for _ in range(count))
        for fuel, spaces in data["market"]["spaces"].items()
    }
    refills = {
        int(seats): MappingProxyType({fuel: tuple(steps) for fuel, steps in amounts.items()})
        for seats, amounts in data["refill"].items()
    }
    return Board(
        id=data["id"],
        name=data["name"],
        areas=tuple(Area(**area) for area in data["areas"]),
        cities=tuple(City(**city) for city in data["cities"]),
        connections=tuple(Connection(**link) for link in data["connections"]),
        metropolises=tuple(
            Metropolis(each["id"], each["name"], tuple(each["cities"]))
            for each in data["metropolises"]
        ),
        plants=tuple(
            Plant(
                each["number"], each["fuel"], each["burns"], each["powers"], each["back"] == "dark"
            )
            for each in data["plants"]
        ),
        plant_market_size=data["plant_market_size"],
        dark_on_top=data["dark_on_top"],
        remove_unsold=data["remove_unsold"],
        step2_draws=data["step2_draws"],
        starting_money=data["starting_money"],
        max_cities=data["generators_per_player"] - 2,
        slot_costs=tuple(data["city_slot_costs"]),
        payout=tuple(data["payout"]),
        tokens=MappingProxyType(data["pieces"]),
        prices=MappingProxyType(prices),
        start_prices=MappingProxyType(data["market"]["start_from_price"]),
        refills=MappingProxyType(refills),
        limits=MappingProxyType({int(n): Limits(**row) for n, row in data["players"].items()}),
        _json=text,
    )


def _digest(data: dict[str, Any]) -> str:
    import hashlib  # it loads OpenSSL, which would add a sixth to the memory of a bot's process

    played = data | {
        "name": None,
        "metropolises": None,
        "areas": [area["id"] for area in data["areas"]],
        "cities": [(city["id"], city["area"]) for city in data["cities"]],
    }
    return hashlib.sha256(json.dumps(played, sort_keys=True).encode()).hexdigest()[:16]


@lru_cache(maxsize=320)
def _zones(board: Board, seats: int) -> tuple[tuple[str, ...], ...]:
    limits = board.limits[seats]
    dark = sum(plant.dark for plant in board.plants)
    needed = board.plant_market_size + board.dark_on_top + limits.remove_dark
    if dark < needed or len(board.plants) - dark < limits.remove_light:
        raise SetupError(
            f"{seats} players on {board.name} need {needed} dark plants and {limits.remove_light} "
            f"light ones. Add plants, or lower players.{seats}.remove_dark or remove_light"
        )
    fewest = TRUST_START if seats == 2 else 1
    zones = tuple(
        areas
        for areas in combinations([area.id for area in board.areas], limits.areas)
        if fewest <= _connected_size(board, areas) <= MOST_CITIES_IN_PLAY
    )
    if not zones:
        everywhere = tuple(area.id for area in board.areas)
        if apart := _cut_off(board, everywhere):
            raise SetupError(
                f"on {board.name}, no path leads from {board.cities[0].id!r} to {apart[0]!r}. "
                "Add a connection"
            )
        raise SetupError(
            f"{seats} players on {board.name} need {limits.areas} areas whose cities, {fewest} to "
            f"{MOST_CITIES_IN_PLAY} in all, are connected. Add connections, or set "
            f"players.{seats}.areas"
        )
    return zones


def _connected_size(board: Board, areas: tuple[str, ...]) -> int:
    """How many cities these areas have, or 0 if some cannot be reached from inside them."""
    return 0 if _cut_off(board, areas) else sum(city.area in areas for city in board.cities)


def _cut_off(board: Board, areas: tuple[str, ...]) -> list[str]:
    """The cities of these areas that no path inside them joins to the first."""
    neighbours: dict[str, list[str]] = {c.id: [] for c in board.cities if c.area in areas}
    for a, b, _ in board.connections:
        if a in neighbours and b in neighbours:
            neighbours[a].append(b)
            neighbours[b].append(a)
    frontier = [next(iter(neighbours))]
    while frontier:
        frontier += neighbours.pop(frontier.pop(), [])
    return list(neighbours)
