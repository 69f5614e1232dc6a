"""Checking a board's data, and completing it with what comes in the box."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from powergrid.components import FUELS
from powergrid.errors import SetupError
from powergrid.fields import choice, flag, items, required, shown, table, text, whole
from powergrid.textfile import identifier, read_toml

FOLDER = Path(__file__).with_name("boards")
LARGEST_FILE = 2**20
MOST_AREAS = 12
MOST_CITIES = 200
MOST_CONNECTIONS = 2000
MOST_PLANTS = 60  # a set of plants is one machine word
MOST_TOKENS = 200  # a count of tokens is one byte
MOST_BURNS = 9
SEATS = ("2", "3", "4", "5", "6")

_LIMITS = ("areas", "remove_dark", "remove_light", "step2_cities", "end_cities")
_KEYS = (
    *("id", "name", "areas", "cities", "connections", "metropolises"),
    *("plant_market_size", "dark_on_top", "remove_unsold", "step2_draws"),
    *("starting_money", "generators_per_player", "city_slot_costs", "payout", "plants"),
    *("pieces", "market", "refill", "players"),
)


def complete(data: object) -> dict[str, Any]:
    """The board with every value stated, in one spelling and order."""
    given = table(data, "a board", _KEYS)
    values = {**_defaults(), **given}
    name = text(_name(given, "a board"), "name")
    board: dict[str, Any] = {"id": _id(given.get("id", name), "id"), "name": name}
    board |= _map(values)
    board |= _plant_market(values)
    board |= _money(values)
    board |= _fuel(given)
    board["players"] = _players(given, len(board["areas"]))
    return board


@cache
def _defaults() -> dict[str, Any]:
    box = read_toml(FOLDER / "components.toml", LARGEST_FILE, "utf-8")
    america = read_toml(FOLDER / "north_america.toml", LARGEST_FILE, "utf-8")
    return box | {"market": box["market"] | america["market"], "refill": america["refill"]}


def _map(values: dict[str, Any]) -> dict[str, Any]:
    # An area's neighbours and cohesion follow from the connections, so stating them does nothing.
    area_keys = ("id", "name", "colour", "neighbours", "internally_connected")
    areas = [
        {**_named(row, at), "colour": _colour(row.get("colour"), f"{at}.colour")}
        for row, at in _rows(values, "areas", area_keys, 1, MOST_AREAS)
    ]
    area_ids = _distinct([area["id"] for area in areas], "the area")
    cities = [
        {
            **_named(row, at),
            "area": choice(required(row, "area", at), f"{at}.area", area_ids),
            "lat": _coordinate(row.get("lat"), f"{at}.lat"),
            "lon": _coordinate(row.get("lon"), f"{at}.lon"),
        }
        for row, at in _rows(values, "cities", ("id", "name", "area", "lat", "lon"), 1, MOST_CITIES)
    ]
    ids = _distinct([city["id"] for city in cities], "the city")
    for area in area_ids:
        if all(city["area"] != area for city in cities):
            raise SetupError(f"the area {area!r} has no city. Give it one, or take it out")
    connections: list[dict[str, Any]] = [
        {
            "a": choice(required(row, "a", at), f"{at}.a", ids),
            "b": choice(required(row, "b", at), f"{at}.b", ids),
            "cost": whole(required(row, "cost", at), f"{at}.cost", 0, 999),
        }
        for row, at in _rows(values, "connections", ("a", "b", "cost"), 0, MOST_CONNECTIONS)
    ]
    for link in connections:
        if link["a"] == link["b"]:
            raise SetupError(f"a connection joins {link['a']!r} to itself. Change one end")
    _distinct([" to ".join(sorted((c["a"], c["b"]))) for c in connections], "the connection")
    metropolises = [
        {
            **_named(row, at),
            "cities": [
                choice(city, f"{at}.cities", ids)
                for city in items(required(row, "cities", at), f"{at}.cities", 2, 2)
            ],
        }
        for row, at in _rows(
            {"metropolises": [], **values}, "metropolises", ("id", "name", "cities"), 0, MOST_CITIES
        )
    ]
    _distinct([city for each in metropolises for city in each["cities"]], "the metropolis half")
    return {
        "areas": areas,
        "cities": cities,
        "connections": connections,
        "metropolises": metropolises,
    }


def _plant_market(values: dict[str, Any]) -> dict[str, Any]:
    keys = ("number", "fuel", "burns", "powers", "back")
    plants = [_plant(row, at) for row, at in _rows(values, "plants", keys, 1, MOST_PLANTS)]
    _distinct([plant["number"] for plant in plants], "the plant")
    size = whole(values.get("plant_market_size", 8), "plant_market_size", 5, 12)
    like_europe = size > 8
    return {
        "plants": sorted(plants, key=lambda plant: plant["number"]),
        "plant_market_size": size,
        "dark_on_top": flag(values.get("dark_on_top", not like_europe), "dark_on_top"),
        "remove_unsold": flag(values.get("remove_unsold", like_europe), "remove_unsold"),
        "step2_draws": flag(values.get("step2_draws", not like_europe), "step2_draws"),
    }


def _plant(row: dict[str, Any], at: str) -> dict[str, Any]:
    fuel = choice(required(row, "fuel", at), f"{at}.fuel", (*FUELS, "hybrid", "green"))
    burns = row.get("burns", 0)
    least, most = (0, 0) if fuel == "green" else (1, MOST_BURNS)
    return {
        "number": whole(required(row, "number", at), f"{at}.number", 1, 999),
        "fuel": fuel,
        "burns": whole(burns, f"{at}.burns, for a {fuel} plant,", least, most),
        "powers": whole(required(row, "powers", at), f"{at}.powers", 1, 60),
        "back": choice(required(row, "back", at), f"{at}.back", ("dark", "light")),
    }


def _money(values: dict[str, Any]) -> dict[str, Any]:
    generators = whole(values["generators_per_player"], "generators_per_player", 3, 62)
    return {
        "starting_money": whole(values["starting_money"], "starting_money", 0, 9999),
        "generators_per_player": generators,
        "city_slot_costs": _numbers(values["city_slot_costs"], "city_slot_costs", 3, 3, 999),
        "payout": _numbers(values["payout"], "payout", 1, 61, 9999),
    }


def _fuel(given: dict[str, Any]) -> dict[str, Any]:
    box = _defaults()
    market = table(given.get("market", {}), "market", ("spaces", "start_from_price", "start_count"))
    spaces = _over(box["market"]["spaces"], market.get("spaces", {}), "market.spaces")
    start = market.get("start_from_price", {})
    start = _over(box["market"]["start_from_price"], start, "market.start_from_price")
    counts = table(market.get("start_count", {}), "market.start_count", FUELS)
    pieces = table(given.get("pieces", {}), "pieces", FUELS)
    for fuel in FUELS:
        spaces[fuel] = _numbers(spaces[fuel], f"market.spaces.{fuel}", 1, 50, MOST_TOKENS)
        total = whole(sum(spaces[fuel]), f"the sum of market.spaces.{fuel}", 0, MOST_TOKENS)
        pieces[fuel] = whole(pieces.get(fuel, total), f"pieces.{fuel}", 0, MOST_TOKENS)
        start[fuel] = whole(start[fuel], f"market.start_from_price.{fuel}", 1, 99)
        count = sum(spaces[fuel][start[fuel] - 1 :])
        if counts.get(fuel, count) != count:
            raise SetupError(
                f"market.start_count.{fuel} is {shown(counts[fuel])}, but start_from_price fills "
                f"{count} spaces. Correct it, or leave it out"
            )
    refills = table(given.get("refill", {}), "refill", SEATS)
    for seats in SEATS:
        at = f"refill.{seats}"
        amounts = _over(box["refill"][seats], refills.get(seats, {}), at)
        refills[seats] = {f: _numbers(amounts[f], f"{at}.{f}", 3, 3, MOST_TOKENS) for f in FUELS}
    return {
        "pieces": {fuel: pieces[fuel] for fuel in FUELS},
        "market": {"spaces": spaces, "start_from_price": start},
        "refill": {seats: refills[seats] for seats in SEATS},
    }


def _players(given: dict[str, Any], areas: int) -> dict[str, Any]:
    tables = table(given.get("players", {}), "players", SEATS)
    players = {}
    for seats in SEATS:
        at = f"players.{seats}"
        box = _defaults()["players"][seats]
        row = _over(box | {"areas": min(box["areas"], areas)}, tables.get(seats, {}), at)
        players[seats] = {
            key: whole(
                row[key],
                f"{at}.{key}",
                low=0 if key.startswith("remove") else 1,
                high=areas if key == "areas" else 60,
            )
            for key in _LIMITS
        }
    return players


def _over(defaults: dict[str, Any], given: object, where: str) -> dict[str, Any]:
    return defaults | table(given, where, tuple(defaults))


def _rows(
    values: dict[str, Any], key: str, keys: Collection[str], low: int, high: int
) -> Iterator[tuple[dict[str, Any], str]]:
    """Each entry of a list of tables, with the words that point to it."""
    for number, row in enumerate(items(required(values, key, "a board"), key, low, high), 1):
        where = f"{key}[{number}]"
        yield table(row, where, keys), where


def _named(row: dict[str, Any], at: str) -> dict[str, Any]:
    name = text(_name(row, at), f"{at}.name")
    return {"id": _id(row.get("id", name), f"{at}.id"), "name": name}


def _name(row: dict[str, Any], at: str) -> object:
    return row.get("name") or row.get("id") or required(row, "name", at)


def _id(value: object, where: str) -> str:
    return text(identifier(text(value, where)), where)


def _colour(value: object, where: str) -> str | None:
    if value is None:
        return None
    colour = text(value, where).lower()
    if not re.fullmatch(r"[a-z]+|#[0-9a-f]{3}|#[0-9a-f]{6}", colour):
        raise SetupError(f"{where} must be a word such as 'red', or '#rrggbb', not {shown(value)}")
    return colour


def _coordinate(value: object, where: str) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not -360 <= value <= 360:
        raise SetupError(f"{where} must be a number from -360 to 360, not {shown(value)}")
    return float(value)


def _numbers(value: object, where: str, fewest: int, most: int, high: int) -> list[int]:
    return [whole(n, f"each of {where}", 0, high) for n in items(value, where, fewest, most)]


def _distinct(ids: list[Any], what: str) -> Collection[Any]:
    counts = Counter(ids)
    for each, count in counts.items():
        if count > 1:
            raise SetupError(f"{what} {each!r} is listed twice. Take one out")
    return counts.keys()
