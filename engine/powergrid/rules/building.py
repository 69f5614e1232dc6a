"""Phase 4: building in cities."""

from mypy_extensions import i64

from powergrid.core import bits
from powergrid.core.game import BUILDING, Company, Game
from powergrid.errors import IllegalMove
from powergrid.moves import PASS, Build, Move
from powergrid.rules import market, network, order, steps, trust


def start(game: Game) -> None:
    game.asked = BUILDING
    game.to_move = order.last(game)
    _remove_small_plants(game)


def builds(game: Game) -> list[Move]:
    player = game.mover()
    zone = game.layout.zone
    cities = network.open_to(game, player)
    moves: list[Move] = []
    for city in range(zone.size):
        if bits.has(cities, city) and network.price(game, player, city) <= player.money:
            moves.append(zone.builds[city])
    moves.append(PASS)
    return moves


def site(game: Game, player: Company, move: Build) -> i64:
    """The city that the move names, if it is open to the player."""
    city = network.city_named(game, move.city)
    if bits.has(network.open_to(game, player), city):
        return city
    if bits.has(player.cities, city):
        raise IllegalMove(f"you already have a generator in {move.city}")
    if player.size >= game.layout.max_cities:
        raise IllegalMove(f"a network cannot have more than {game.layout.max_cities} cities")
    raise IllegalMove(f"{move.city} is full: in Step {game.step} a city holds {game.step}")


def build(game: Game, move: Build) -> None:
    player = game.mover()
    city = site(game, player, move)
    price = network.price(game, player, city)
    if price > player.money:
        path = player.links[city]
        raise IllegalMove(
            f"cannot {move} for {price} ({price - path} for the slot and {path} for the path) "
            f"with {player.money} Elektro"
        )
    player.money -= price
    network.settle(game, player, city)
    if game.trust is not None:
        trust.follow(game, game.trust, city)
    _remove_small_plants(game)


def end_turn(game: Game) -> None:
    game.to_move = order.before(game, game.to_move)


def _remove_small_plants(game: Game) -> None:
    """No plant stays on sale whose number the largest network has reached."""
    if not game.layout.remove_small_plants:
        return
    numbers = game.layout.catalogue.numbers
    largest = game.largest_network()
    while game.market and numbers[bits.lowest(game.market)] <= largest:
        market.replace_lowest(game)
        steps.resolve_card_if_drawn(game)
