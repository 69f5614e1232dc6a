"""What a seat sees, as a vector. docs/rl.md has the table. It reads neither of a game's secrets.

Compiled code has no 32-bit float, so the vector holds the bits of each one as an integer. Tables
give the bits, and NumPy reads the vector as `float32` with nothing to convert.
"""

from array import array
from functools import lru_cache
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i32, i64, mypyc_attr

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


def _float_bits(values: list[float]) -> vec[i32]:
    return vec[i32](array("i", array("f", values).tobytes()).tolist())


def _scale(unit: int) -> vec[i32]:
    """Each whole number divided by `unit`, up to the largest feature."""
    return _float_bits([number / unit for number in range(int(LARGEST_FEATURE) * unit + 1)])


_BLANK: Final = _float_bits([0.0] * FEATURES)
_ONE: Final = 0x3F800000  # the bits of 1.0
_BY_5: Final = _scale(5)
_BY_10: Final = _scale(10)
_BY_20: Final = _scale(20)
_BY_35: Final = _scale(35)
_BY_50: Final = _scale(50)
_BY_100: Final = _scale(100)

# The values that a sheet remembers: three for each company, and then those of the table.
_SEEN_MARKET: Final = 3 * _COMPANIES
_SEEN_LOT: Final = _SEEN_MARKET + 2
_SEEN_FUEL: Final = _SEEN_LOT + 1
_SEEN_DECK: Final = _SEEN_FUEL + 2
_SEEN_MAP: Final = _SEEN_DECK + 2
_SEEN_STEP: Final = _SEEN_MAP + 1
_NOTHING_SEEN: Final = vec[i64]([0] * (_SEEN_STEP + 1))


@final
@mypyc_attr(acyclic=True)
class Sheet:
    """The vector of one seat in one game. Each `update` rewrites only the parts that changed."""

    def __init__(self, game: Game, seat: i64) -> None:
        self.game = game
        self.seat = seat
        self.ranks = board_ranks(game.layout.zone)
        self.plants = _plant_features(game.layout.catalogue)
        self.values = _BLANK[:]
        self.at: i64 = 0  # where the next value goes
        self._seen = _NOTHING_SEEN[:]

    def update(self) -> vec[i32]:
        game, seats = self.game, self.game.layout.seats
        # No game is in Step 0, so the first update is of a new Step too.
        new_step = self.change(_SEEN_STEP, game.step) != 0
        _game(self, game, new_step)
        for place in range(seats):
            seat = game.order[place]
            turn = seat - self.seat if seat >= self.seat else seat - self.seat + seats
            _company(self, game.players[seat], turn)
            _standing(self, game, seat, place)
        if game.trust is not None:
            _company(self, game.trust, _COMPANIES - 1)
        _market(self, game, new_step)
        _fuel(self, game, new_step)
        _deck(self, game)
        _map(self, game, new_step)
        return self.values

    def change(self, which: i64, value: i64) -> i64:
        """Remember a value. Returns the bits in which it differs from the last one, or from 0."""
        difference = self._seen[which] ^ value
        self._seen[which] = value
        return difference

    def flag(self, value: bool) -> None:
        self.values[self.at] = _flag(value)
        self.at += 1

    def number(self, value: i64, scale: vec[i32]) -> None:
        self.values[self.at] = _number(value, scale)
        self.at += 1

    def one_of(self, which: i64, among: i64) -> None:
        values, at = self.values, self.at
        for place in range(at, at + among):
            values[place] = 0
        values[at + which] = _ONE
        self.at += among

    def members(self, which: i64, members: i64, among: i64) -> None:
        changed = self.change(which, members)
        while changed:
            self.values[self.at + bits.lowest(changed)] ^= _ONE
            changed = bits.without_lowest(changed)
        self.at += among

    def plant(self, plant: i64) -> None:
        """NONE gives zeros."""
        values, at, plants, first = self.values, self.at, self.plants, (plant + 1) * _PLANT
        for place in range(i64(_PLANT)):
            values[at + place] = plants[first + place]
        self.at += _PLANT


def describe(view: View) -> vec[i32]:
    return Sheet(view._game, view._seat).update()


def _flag(value: bool) -> i32:
    return i32(_ONE) if value else i32(0)


def _number(value: i64, scale: vec[i32]) -> i32:
    return scale[min(value, len(scale) - 1)]


def _game(sheet: Sheet, game: Game, new_step: bool) -> None:
    layout = game.layout
    sheet.at = 0
    sheet.one_of(game.asked, OVER + 1)
    sheet.one_of(game.step - 1, 3)
    sheet.number(game.round, _BY_20)
    if new_step:
        sheet.number(layout.step2_cities, _BY_20)
        sheet.number(layout.end_cities, _BY_20)
        sheet.flag(layout.remove_unsold)
        sheet.flag(layout.discount_token)
        sheet.flag(layout.remove_small_plants)


def _company(sheet: Sheet, company: Company, turn: i64) -> None:
    gained = sheet.change(3 * turn, company.cities)  # a city is never lost
    while gained:
        sheet.values[_MAP + sheet.ranks[bits.lowest(gained)] * _CITY + 3 + turn] = _ONE
        gained = bits.without_lowest(gained)
    sheet.at = _PLAYERS + turn * _COMPANY
    plants = company.portfolio.members
    new_plants = sheet.change(3 * turn + 1, plants) != 0
    if new_plants:
        for _ in range(MOST_OWNED):
            sheet.plant(bits.lowest(plants))
            plants = bits.without_lowest(plants)
    else:
        sheet.at += MOST_OWNED * _PLANT
    sheet.flag(True)
    sheet.number(company.money, _BY_100)
    sheet.number(company.size, _BY_20)
    if sheet.change(3 * turn + 2, company.stock) or new_plants:
        sheet.number(company.portfolio.capacity, _BY_20)
        sheet.number(storage.best_output(company.portfolio, company.stock), _BY_20)
        for fuel in range(i64(KINDS)):
            sheet.number(amount(company.stock, fuel), _BY_10)
    else:
        sheet.at += 2 + KINDS


def _standing(sheet: Sheet, game: Game, seat: i64, place: i64) -> None:
    values, at = sheet.values, sheet.at  # this runs for each seat at every step
    values[at] = _number(place, _BY_5)
    values[at + 1] = _flag(seat == game.to_move)
    values[at + 2] = _flag(bits.has(game.active, seat))
    values[at + 3] = _flag(game.asked == BIDDING and bits.has(game.bidders, seat))
    values[at + 4] = _flag(game.asked == BIDDING and seat == game.leader)


def _market(sheet: Sheet, game: Game, new_step: bool) -> None:
    plants = game.market
    changed = sheet.change(_SEEN_MARKET, plants) | sheet.change(_SEEN_MARKET + 1, game.discount)
    if changed or new_step:
        current = market.current(game)
        sheet.at = _MARKET
        for _ in range(MARKET):
            plant = bits.lowest(plants)
            plants = bits.without_lowest(plants)
            sheet.plant(plant)
            sheet.flag(plant != NONE and bits.has(current, plant))
            sheet.number(i64(0) if plant == NONE else market.minimum_bid(game, plant), _BY_50)
    sheet.at = _LOT
    if sheet.change(_SEEN_LOT, game.lot + 1):
        sheet.plant(game.lot)
    sheet.at = _LOT + _PLANT
    sheet.number(game.bid if game.asked == BIDDING else i64(0), _BY_50)


def _fuel(sheet: Sheet, game: Game, new_step: bool) -> None:
    tracks, supply = game.tracks, game.supply()
    changed = sheet.change(_SEEN_FUEL, tracks) | sheet.change(_SEEN_FUEL + 1, supply)
    if not changed and not new_step:
        return
    sheet.at = _FUEL
    for fuel in range(i64(KINDS)):
        on_track = amount(tracks, fuel)
        sheet.number(on_track, _BY_20)
        sheet.number(resources.price(game, fuel, 1) if on_track else i64(0), _BY_10)
        sheet.number(amount(supply, fuel), _BY_20)
        sheet.number(amount(game.layout.refills[game.step - 1], fuel), _BY_10)


def _deck(sheet: Sheet, game: Game) -> None:
    sheet.at = _DECK
    sheet.number(deck.size(game), _BY_35)
    sheet.number(game.pile_dark, _BY_5)
    sheet.flag(game.top_dark)
    sheet.one_of(game.card, 3)
    sheet.members(_SEEN_DECK, game.unseen, PLANTS)
    sheet.members(_SEEN_DECK + 1, game.buried, PLANTS)


def _map(sheet: Sheet, game: Game, new_step: bool) -> None:
    # Each new generator adds a bit to one of these sets, so their sum grows.
    changed = sheet.change(_SEEN_MAP, game.one_taken + game.two_taken + game.three_taken)
    if not changed and not new_step:
        return
    me = game.players[sheet.seat]
    open_to_me = network.open_to(game, me)
    values, ranks = sheet.values, sheet.ranks
    for city in range(game.layout.zone.size):
        at: i64 = _MAP + ranks[city] * _CITY
        is_open = bits.has(open_to_me, city)
        values[at] = _ONE
        values[at + 1] = _flag(is_open)
        values[at + 2] = _number(network.price(game, me, city), _BY_50) if is_open else i32(0)


@lru_cache(maxsize=8)
def _plant_features(catalogue: Catalogue) -> vec[i32]:
    """The entry of no plant, and then each plant's."""
    values = [0.0] * _PLANT
    for plant in catalogue.plants:
        burnt = ["gas", "oil"] if plant.fuel == "hybrid" else [plant.fuel]
        values += [min(plant.number / 50, LARGEST_FEATURE), plant.burns / 3, plant.powers / 7]
        values += [float(fuel in burnt) for fuel in [*FUELS, "green"]]
    return _float_bits(values)
