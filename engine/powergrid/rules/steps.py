"""How Steps 2 and 3 come about."""

from powergrid.core.game import GONE, IN_MARKET, Game
from powergrid.rules import market


def begin_step2_if_due(game: Game) -> None:
    if game.step == 1 and game.largest_network() >= game.layout.step2_cities:
        game.step = 2
        _make_step2_change(game)
        resolve_card_if_drawn(game)


def resolve_card_if_drawn(game: Game) -> None:
    """The Step 3 card leaves the market with the lowest plant. The Step changes with the phase."""
    if game.card == IN_MARKET:
        if game.step == 1:
            _make_step2_change(game)
        game.card = GONE
        market.remove_lowest(game)


def begin_step3_if_due(game: Game) -> None:
    if game.card == GONE:
        game.step = 3


def _make_step2_change(game: Game) -> None:
    if game.layout.step2_draws:
        market.replace_lowest(game)
    else:
        market.remove_lowest(game)
