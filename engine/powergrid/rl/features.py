"""A view as a vector. docs/rl.md has the table. A view holds no secret, so neither can this."""

from functools import lru_cache
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid.components import FUELS
from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.catalogue import MOST_OWNED, Catalogue
from powergrid.core.game import BIDDING, OVER, Company, Game
from powergrid.core.stock import KINDS, amount
from powergrid.rl.limits import CITIES, MARKET, PLANTS, board_ranks
from powergrid.rules import deck, market, network, resources, storage
from powergrid.state import View

LARGEST_FEATURE: Final = 10.0
_COMPANIES: Final = 7  # six seats, counted clockwise from the viewer's, then the Trust

# The size of one entry.
_PLANT: Final = 8
_COMPANY: Final = 14 + MOST_OWNED * _PLANT
_ON_SALE: Final = _PLANT + 2
_CITY: Final = 3 + _COMPANIES

# Where each part starts.
_PLAYERS: Final = 17
_MARKET: Final = _PLAYERS + _COMPANIES * _COMPANY
_LOT: Final = _MARKET + MARKET * _ON_SALE
_FUEL: Final = _LOT + _PLANT + 1
_DECK: Final = _FUEL + KINDS * 4
_MAP: Final = _DECK + 6 + 2 * PLANTS
FEATURES: Final = _MAP + CITIES * _CITY

_BLANK: Final = vec[float]([0.0] * FEATURES)


@final
class _Sheet:
    """The vector, and the place where the next value goes."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.values = _BLANK[:]
        self.at: i64 = 0
        self.plants = _plant_features(catalogue)

    def flag(self, value: bool) -> None:
        self.number(1 if value else 0, 1)

    def number(self, value: i64, unit: float) -> None:
        self.values[self.at] = min(float(value) / unit, LARGEST_FEATURE)
        self.at += 1

    def one_of(self, which: i64, among: i64) -> None:
        self.values[self.at + which] = 1.0
        self.at += among

    def members(self, members: i64, among: i64) -> None:
        while members:
            self.values[self.at + bits.lowest(members)] = 1.0
            members = bits.without_lowest(members)
        self.at += among

    def plant(self, plant: i64) -> None:
        for value in self.plants[plant]:
            self.values[self.at] = value
            self.at += 1


def describe(view: View) -> vec[float]:
    game, me = view._game, view._seat
    ranks = board_ranks(game.layout.zone)
    sheet = _Sheet(game.layout.catalogue)
    _game(sheet, game)
    seats = game.layout.seats
    for place in range(seats):
        seat = game.order[place]
        turn = (seat - me) % seats
        _company(sheet, game.players[seat], turn, ranks)
        _standing(sheet, game, seat, place)
    if game.trust is not None:
        _company(sheet, game.trust, _COMPANIES - 1, ranks)
    _market(sheet, game)
    _fuel(sheet, game)
    _deck(sheet, game)
    _map(sheet, game, game.players[me], ranks)
    return sheet.values


def _game(sheet: _Sheet, game: Game) -> None:
    layout = game.layout
    sheet.one_of(game.asked, OVER + 1)
    sheet.one_of(game.step - 1, 3)
    sheet.number(game.round, 20)
    sheet.number(layout.step2_cities, 20)
    sheet.number(layout.end_cities, 20)
    sheet.flag(layout.remove_unsold)
    sheet.flag(layout.discount_token)
    sheet.flag(layout.remove_small_plants)


def _company(sheet: _Sheet, company: Company, turn: i64, ranks: list[int]) -> None:
    cities = company.cities
    while cities:
        sheet.values[_MAP + ranks[bits.lowest(cities)] * _CITY + 3 + turn] = 1.0
        cities = bits.without_lowest(cities)
    start = _PLAYERS + turn * _COMPANY
    sheet.at = start
    plants = company.portfolio.members
    while plants:
        sheet.plant(bits.lowest(plants))
        plants = bits.without_lowest(plants)
    sheet.at = start + MOST_OWNED * _PLANT
    sheet.flag(True)
    sheet.number(company.money, 100)
    sheet.number(company.size, 20)
    sheet.number(company.portfolio.capacity, 20)
    sheet.number(storage.best_output(company.portfolio, company.stock), 20)
    for fuel in range(i64(KINDS)):
        sheet.number(amount(company.stock, fuel), 10)


def _standing(sheet: _Sheet, game: Game, seat: i64, place: i64) -> None:
    sheet.number(place, 5)
    sheet.flag(seat == game.to_move)
    sheet.flag(bits.has(game.active, seat))
    sheet.flag(game.asked == BIDDING and bits.has(game.bidders, seat))
    sheet.flag(game.asked == BIDDING and seat == game.leader)


def _market(sheet: _Sheet, game: Game) -> None:
    sheet.at = _MARKET
    plants, current = game.market, market.current(game)
    while plants and sheet.at < _LOT:
        plant = bits.lowest(plants)
        plants = bits.without_lowest(plants)
        sheet.plant(plant)
        sheet.flag(bits.has(current, plant))
        sheet.number(market.minimum_bid(game, plant), 50)
    sheet.at = _LOT
    if game.lot != NONE:
        sheet.plant(game.lot)
        sheet.number(game.bid if game.asked == BIDDING else 0, 50)


def _fuel(sheet: _Sheet, game: Game) -> None:
    sheet.at = _FUEL
    supply = game.supply()
    for fuel in range(i64(KINDS)):
        on_track = amount(game.tracks, fuel)
        sheet.number(on_track, 20)
        sheet.number(resources.price(game, fuel, 1) if on_track else 0, 10)
        sheet.number(amount(supply, fuel), 20)
        sheet.number(amount(game.layout.refills[game.step - 1], fuel), 10)


def _deck(sheet: _Sheet, game: Game) -> None:
    sheet.at = _DECK
    sheet.number(deck.size(game), 35)
    sheet.number(game.pile_dark, 5)
    sheet.flag(game.top_dark)
    sheet.one_of(game.card, 3)
    sheet.members(game.unseen, PLANTS)
    sheet.members(game.buried, PLANTS)


def _map(sheet: _Sheet, game: Game, me: Company, ranks: list[int]) -> None:
    open_to_me = network.open_to(game, me)
    for city in range(game.layout.zone.size):
        sheet.at = _MAP + ranks[city] * _CITY
        sheet.flag(True)
        if bits.has(open_to_me, city):
            sheet.flag(True)
            sheet.number(network.price(game, me, city), 50)


@lru_cache(maxsize=8)
def _plant_features(catalogue: Catalogue) -> list[vec[float]]:
    rows: list[vec[float]] = []
    for plant in catalogue.plants:
        burnt = ["gas", "oil"] if plant.fuel == "hybrid" else [plant.fuel]
        sizes = [min(plant.number / 50, LARGEST_FEATURE), plant.burns / 3, plant.powers / 7]
        rows.append(vec[float](sizes + [float(fuel in burnt) for fuel in [*FUELS, "green"]]))
    return rows
