"""The face-up plants."""

from typing import Final

from mypy_extensions import i64

from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.game import Game
from powergrid.rules import deck

CURRENT_SIZE: Final = 4


def current(game: Game) -> i64:
    """The plants that can be bought: the four lowest, or all of them in Step 3."""
    return game.market if game.step == 3 else four_lowest(game)


def four_lowest(game: Game) -> i64:
    rest = game.market
    for _ in range(CURRENT_SIZE):
        rest = bits.without_lowest(rest)
    return game.market & ~rest


def minimum_bid(game: Game, plant: i64) -> i64:
    return 1 if plant == game.discount else game.layout.catalogue.numbers[plant]


def draw(game: Game) -> None:
    plant = deck.take_top(game)
    if plant != NONE and plant < game.discount:
        # A plant lower than the discounted one leaves the game, and takes the discount with it.
        game.discount = NONE
        plant = deck.take_top(game)
    if plant != NONE:
        game.market |= bits.only(plant)


def replace(game: Game, plant: i64) -> None:
    """Take a plant out of the market, and draw one."""
    game.market = bits.without(game.market, plant)
    if plant == game.discount:
        game.discount = NONE
    draw(game)


def replace_lowest(game: Game) -> None:
    if game.market:
        replace(game, bits.lowest(game.market))


def remove_lowest(game: Game) -> None:
    game.market = bits.without_lowest(game.market)


def bury_highest(game: Game) -> None:
    """Put the highest plant of the future market under the deck, and draw one."""
    if game.market != four_lowest(game):
        plant = bits.highest(game.market)
        game.buried |= bits.only(plant)
        replace(game, plant)
