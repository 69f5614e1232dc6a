"""The Trust: the third party of a two-player game. It pays nothing and cannot win."""

from typing import Final

from mypy_extensions import i64

from powergrid.board import TRUST_START
from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.catalogue import MOST_OWNED
from powergrid.core.game import PLACING, Company, Game
from powergrid.core.stock import GAS, OIL, amount, fuel_named, tokens
from powergrid.errors import IllegalMove
from powergrid.moves import Move, PlaceTrust
from powergrid.rules import market, network

GENERATORS: Final = 16
_PLACERS: Final = (0, 1, 1, 0, 0, 1)  # by their place in player order


def ask_for_city(game: Game, trust: Company) -> None:
    game.asked = PLACING
    game.to_move = game.order[_PLACERS[trust.size]] if trust.size < TRUST_START else NONE


def placements(game: Game, trust: Company) -> list[Move]:
    return [game.layout.zone.placements[city] for city in bits.listed(_reach(game, trust))]


def place(game: Game, trust: Company, move: PlaceTrust) -> None:
    city = network.city_named(game, move.city)
    if bits.has(trust.cities, city):
        raise IllegalMove(f"the Trust already holds {move.city}")
    if not bits.has(_reach(game, trust), city):
        held = ", ".join(game.layout.zone.listed(trust.cities))
        raise IllegalMove(f"{move.city} is not next to any of the Trust's cities: {held}")
    _settle(game, trust, city)
    ask_for_city(game, trust)


def take_plant(game: Game, trust: Company) -> None:
    """It takes the fourth plant of the market, if it has room or that beats one of its own."""
    plant = bits.highest(market.four_lowest(game))
    owned = trust.portfolio.members
    if plant == NONE:
        return
    if trust.portfolio.count == MOST_OWNED:
        if plant < bits.lowest(owned):
            return
        owned = bits.without_lowest(owned)
    trust.portfolio = game.layout.catalogue.portfolio(owned | bits.only(plant))
    market.replace(game, plant)


def take_fuel(game: Game, trust: Company) -> None:
    """It takes what one run of each plant burns. A hybrid takes gas and oil by turns."""
    for plant in trust.portfolio.plants:
        for token in range(plant.burns):
            if plant.fuel != "hybrid":
                _take_token(game, trust, fuel_named(plant.fuel))
            elif not _take_token(game, trust, OIL if token % 2 else GAS):
                _take_token(game, trust, GAS if token % 2 else OIL)


def follow(game: Game, trust: Company, city: i64) -> None:
    """While its generators last, it takes the second slot behind a player who took the first."""
    if game.reserve > 0 and game.generators_in(city) == 1:
        _settle(game, trust, city)


def _reach(game: Game, trust: Company) -> i64:
    zone = game.layout.zone
    near: i64 = 0 if trust.cities else zone.everywhere
    for city in bits.listed(trust.cities):
        near |= zone.neighbours[city]
    return near & ~trust.cities


def _settle(game: Game, trust: Company, city: i64) -> None:
    network.settle(game, trust, city)
    game.reserve -= 1


def _take_token(game: Game, trust: Company, fuel: i64) -> bool:
    if amount(game.tracks, fuel) == 0:
        return False
    game.tracks -= tokens(fuel, 1)
    trust.stock += tokens(fuel, 1)
    return True
