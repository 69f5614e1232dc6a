"""A board and its parts as messages, and back. What cannot be read raises `SetupError`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from arena.v1 import game_pb2 as pb
from powergrid import FUELS, Board, Plant, SetupError

FUEL_CODES = {fuel: pb.Fuel.Value(f"FUEL_{fuel.upper()}") for fuel in FUELS}
FUEL_NAMES = {code: fuel for fuel, code in FUEL_CODES.items()}
BACK_CODES = {"dark": pb.BACK_DARK, "light": pb.BACK_LIGHT, None: pb.BACK_UNSPECIFIED}
BACK_NAMES = {code: back for back, code in BACK_CODES.items()}

_BURNT_BY: dict[str, tuple[pb.Fuel.ValueType, ...]] = {
    **{fuel: (code,) for fuel, code in FUEL_CODES.items()},
    "hybrid": (pb.FUEL_GAS, pb.FUEL_OIL),
    "green": (),
}
_KIND_BURNING = {codes: kind for kind, codes in _BURNT_BY.items()}
_LIMITS = ("areas", "remove_dark", "remove_light", "step2_cities", "end_cities")
# These fields have the same name in a board and in its message.
_SAME_NAME = ("starting_money", "plant_market_size", "dark_on_top", "remove_unsold", "step2_draws")
_MARKERS = 2  # generators that mark the score and the order, and never reach the map


def plant_message(plant: Plant) -> pb.Plant:
    return pb.Plant(
        number=plant.number,
        fuels=_BURNT_BY[plant.fuel],
        burns=plant.burns,
        powers=plant.powers,
        back=pb.BACK_DARK if plant.dark else pb.BACK_LIGHT,
    )


@lru_cache(maxsize=16)
def board_message(board: Board) -> pb.Board:
    """The message is shared: do not change it."""
    spaces = board.to_dict()["market"]["spaces"]
    return pb.Board(
        id=board.id,
        name=board.name,
        areas=[pb.Area(**area._asdict()) for area in board.areas],
        cities=[pb.City(**city._asdict()) for city in board.cities],
        connections=[pb.Connection(**link._asdict()) for link in board.connections],
        metropolises=[pb.Metropolis(**each._asdict()) for each in board.metropolises],
        plants=map(plant_message, board.plants),
        payout=board.payout,
        slot_costs=board.slot_costs,
        tracks=[
            pb.Track(
                fuel=code,
                spaces=spaces[fuel],
                start_price=board.start_prices[fuel],
                tokens=board.tokens[fuel],
            )
            for fuel, code in FUEL_CODES.items()
        ],
        setups=[
            pb.Setup(seats=seats, refills=_by_step(board.refills[seats]), **limits._asdict())
            for seats, limits in board.limits.items()
        ],
        max_cities=board.max_cities,
        **_fields(board, *_SAME_NAME),
    )


def board_from(message: pb.Board) -> Board:
    return _board_from_bytes(message.SerializeToString())


@lru_cache(maxsize=16)
def _board_from_bytes(data: bytes) -> Board:
    board = pb.Board.FromString(data)
    tracks = {FUEL_NAMES.get(track.fuel): track for track in board.tracks}
    return Board.from_dict(
        {
            **_fields(board, "id", "name", *_SAME_NAME),
            "areas": [_stated(area) for area in board.areas],
            "cities": [_stated(city) for city in board.cities],
            "connections": [_fields(link, "a", "b", "cost") for link in board.connections],
            "metropolises": [
                {"id": each.id, "name": each.name, "cities": list(each.cities)}
                for each in board.metropolises
            ],
            "plants": [_plant_from(plant) for plant in board.plants],
            "payout": list(board.payout),
            "city_slot_costs": list(board.slot_costs),
            "generators_per_player": board.max_cities + _MARKERS,
            "pieces": {fuel: track.tokens for fuel, track in tracks.items()},
            "market": {
                "spaces": {fuel: list(track.spaces) for fuel, track in tracks.items()},
                "start_from_price": {fuel: track.start_price for fuel, track in tracks.items()},
            },
            "refill": {
                str(setup.seats): {
                    fuel: [getattr(step, fuel) for step in setup.refills] for fuel in FUELS
                }
                for setup in board.setups
            },
            "players": {str(setup.seats): _fields(setup, *_LIMITS) for setup in board.setups},
        }
    )


def _plant_from(plant: pb.Plant) -> dict[str, Any]:
    kind = _KIND_BURNING.get(tuple(plant.fuels))
    if kind is None:
        raise SetupError(f"plant {plant.number} must burn one fuel, gas and oil, or none")
    back = BACK_NAMES.get(plant.back)
    return {"fuel": kind, "back": back, **_fields(plant, "number", "burns", "powers")}


def _by_step(refills: Mapping[str, tuple[int, ...]]) -> list[pb.Fuels]:
    return [pb.Fuels(**{fuel: refills[fuel][step] for fuel in FUELS}) for step in range(3)]


def _fields(source: object, *names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _stated(message: pb.Area | pb.City) -> dict[str, Any]:
    return {field.name: value for field, value in message.ListFields()}
