"""Setting a game up. Stored games depend on the order in which chance is drawn on here."""

from librt.vecs import vec
from mypy_extensions import i64

from powergrid.board import Board
from powergrid.core import bits
from powergrid.core.chance import Chance
from powergrid.core.game import Company, Game
from powergrid.core.layout import Layout, checked_areas, layout_of
from powergrid.options import Rules
from powergrid.rules import auction, deck, trust


def deal(board: Board, seats: int, areas: object, rules: Rules, chance: Chance) -> Game:
    zones = board.zones(seats)
    drawn = zones[chance.below(len(zones))]  # even if given, so that a seed has one deck
    zone = drawn if areas is None else checked_areas(board, seats, areas)
    game = bare_table(layout_of(board, seats, zone, rules))
    chance.shuffle(game.order)
    _deal_plants(game, chance)
    if game.trust is not None:
        trust.ask_for_city(game, game.trust)
    else:
        auction.start(game)
    return game


def bare_table(layout: Layout) -> Game:
    """A game with its money and fuel laid out, and no plant yet."""
    no_plants = layout.catalogue.portfolio(0)
    links = layout.zone.free_links
    money: i64 = layout.board.starting_money
    players = vec[Company]([Company(money, no_plants, links) for _ in range(layout.seats)])
    order = vec[i64]([seat for seat in range(layout.seats)])  # noqa: C416 (compiles to a loop)
    game = Game(layout, players, None, order)
    game.tracks = layout.opening_tracks
    if layout.seats == 2:
        game.trust = Company(0, no_plants, links)
        game.reserve = trust.GENERATORS
    return game


def _deal_plants(game: Game, chance: Chance) -> None:
    board, catalogue = game.layout.board, game.layout.catalogue
    limits = board.limits[game.layout.seats]
    for plant in deck.shuffled(catalogue.dark, chance)[: board.plant_market_size]:
        game.market |= bits.only(plant)
    game.unseen = catalogue.everything & ~game.market
    game.top_dark = board.dark_on_top
    dark = bits.count(game.unseen & catalogue.dark) - limits.remove_dark
    light = bits.count(game.unseen & ~catalogue.dark) - limits.remove_light
    deck.deal(game, chance, dark, light, board.dark_on_top)
