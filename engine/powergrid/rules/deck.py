"""The face-down plants."""

from librt.vecs import append, vec
from mypy_extensions import i64

from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.chance import Chance
from powergrid.core.game import IN_DECK, IN_MARKET, Game


def shuffled(plants: i64, chance: Chance) -> vec[i64]:
    cards = vec[i64](capacity=bits.count(plants))
    while plants:
        cards = append(cards, bits.lowest(plants))
        plants = bits.without_lowest(plants)
    chance.shuffle(cards)
    return cards


def stack(game: Game, pile: vec[i64]) -> None:
    """Make these plants the pile. The last is on top."""
    dark = game.layout.catalogue.dark
    game.pile = pile
    game.pile_size = len(pile)
    game.pile_dark = 0
    for plant in pile:
        game.pile_dark += (dark >> plant) & 1
    _show_top(game)


def deal(game: Game, chance: Chance, dark: i64, light: i64, top_known: bool) -> None:
    """Make a pile of so many unseen plants of each back. If `top_known`, its back is kept."""
    backs = game.layout.catalogue.dark
    darks = shuffled(game.unseen & backs, chance)
    lights = shuffled(game.unseen & ~backs, chance)
    top = NONE
    if top_known and game.top_dark:
        dark -= 1
        top = darks[dark]
    elif top_known:
        light -= 1
        top = lights[light]
    pile = vec[i64](capacity=dark + light + 1)
    for card in range(dark):
        pile = append(pile, darks[card])
    for card in range(light):
        pile = append(pile, lights[card])
    chance.shuffle(pile)
    stack(game, pile if top == NONE else append(pile, top))
    game.shuffle_seed = chance.new_seed()


def redeal(game: Game, chance: Chance) -> None:
    """Make up new secrets that fit all that the players know."""
    deal(game, chance, game.pile_dark, game.pile_size - game.pile_dark, game.pile_size > 0)


def take_top(game: Game) -> i64:
    """Turn over the top card. NONE if it is the Step 3 card, or if there is none."""
    if game.pile_size == 0:
        if game.card == IN_DECK:
            game.card = IN_MARKET
            game.unseen = game.buried
            game.buried = 0
            stack(game, shuffled(game.unseen, Chance(game.shuffle_seed)))
        return NONE
    game.pile_size -= 1
    if game.top_dark:
        game.pile_dark -= 1
    plant = game.pile[game.pile_size]
    game.unseen = bits.without(game.unseen, plant)
    _show_top(game)
    return plant


def size(game: Game) -> i64:
    return game.pile_size + bits.count(game.buried) + (1 if game.card == IN_DECK else 0)


def top_back(game: Game) -> str | None:
    if size(game) == 0:
        return None
    return "dark" if game.top_dark else "light"


def _show_top(game: Game) -> None:
    dark = game.layout.catalogue.dark
    game.top_dark = game.pile_size > 0 and bits.has(dark, game.pile[game.pile_size - 1])
