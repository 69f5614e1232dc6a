"""The largest board that the fixed-size encoding holds. Both built-in boards fit."""

from functools import lru_cache
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid.core.zone import Zone
from powergrid.errors import SetupError

CITIES: Final = 49
PLANTS: Final = 42
MARKET: Final = 9
BURNS: Final = 3


@lru_cache(maxsize=512)
def board_ranks(zone: Zone) -> vec[i64]:
    """Where each city of the zone stands among the board's, so that its place never varies."""
    board = zone.board
    if (
        len(board.cities) > CITIES
        or len(board.plants) > PLANTS
        or board.plant_market_size > MARKET
        or any(plant.burns > BURNS for plant in board.plants)
    ):
        raise SetupError(
            f"{board.name} is too large to encode. The limits are {CITIES} cities, {PLANTS} "
            f"plants that burn up to {BURNS} tokens, and a market of {MARKET}"
        )
    return vec[i64]([rank for rank, city in enumerate(board.cities) if city.id in zone.ranks])
