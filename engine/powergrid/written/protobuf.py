"""A view as the message `arena.v1.View`, in bytes or in JSON, and back from bytes.

Protobuf's classes would take as long as the network does, so this is compiled with the engine.
The fields' numbers and names are those of proto/arena/v1/game.proto, which never change.
"""

from functools import lru_cache
from typing import Any, Final

from librt.vecs import append, vec
from mypy_extensions import i64

from powergrid.components import FUELS
from powergrid.core import bits, stock
from powergrid.core.bits import NONE
from powergrid.core.catalogue import Catalogue
from powergrid.core.game import BIDDING, IN_DECK, IN_MARKET, SCRAPPING, Company, Game
from powergrid.core.zone import Zone
from powergrid.rules import deck, market, network, storage, turns
from powergrid.written.wire import JsonWriter, Reader, Writer

# Each enum's values, by their numbers.
_PHASES: Final = ["unspecified", "setup", "auction", "resources", "building", "bureaucracy", "over"]
_BACKS: Final = [None, "dark", "light"]
_BURNS: Final = {"coal": [1], "gas": [2], "oil": [3], "uranium": [4], "hybrid": [2, 3], "green": []}
_OPTIONAL: Final = [(5, "to_move"), (13, "discount"), (16, "scrapping")]
_TRUST: Final = -1  # among a city's owners
_MAX_MONEY: Final = 2**31 - 1  # only a custom board's endless game has more

# Each enum's values as JSON names them.
_PHASE_WORDS: Final = [f'"PHASE_{each.upper()}"'.encode() for each in _PHASES]
_BACK_WORDS: Final = [b'"BACK_UNSPECIFIED"', b'"BACK_DARK"', b'"BACK_LIGHT"']
_FUEL_WORDS: Final = [f'"FUEL_{each.upper()}"'.encode() for each in ["unspecified", *FUELS]]
_FUEL_FIELDS: Final = [each.encode() for each in FUELS]
_SEATS: Final = vec[i64]([0, 1, 2, 3, 4, 5])


def write_view(game: Game, seat: i64, as_json: bool = False) -> bytes:
    zone, catalogue = game.layout.zone, game.layout.catalogue
    cards, current = _cards(catalogue, as_json), market.current(game)
    areas, cities = _names(zone, as_json)
    out = _writer(as_json)
    out.number(1, b"seat", seat)
    out.number(2, b"round", game.round)
    out.number(3, b"step", game.step)
    out.choice(4, b"phase", _PHASES.index(turns.PHASES[game.asked]), _PHASE_WORDS)
    if game.to_move != NONE:
        out.optional(5, b"to_move", game.to_move)
    out.numbers(6, b"order", game.order)
    out.parts(7, b"areas", bits.first(len(areas)), areas)
    out.open_list(b"players")
    for each in range(len(game.players)):
        _add_player(out, game, each, cards, cities)
    out.close_list()
    if game.trust is not None:
        out.open(9, b"trust")
        _add_holdings(out, 1, game.trust, game.trust.portfolio.members, cards, cities)
        out.number(4, b"reserve", game.reserve)
        out.close()
    out.parts(10, b"current_market", current, cards)
    out.parts(11, b"future_market", game.market & ~current, cards)
    out.flag(12, b"step3_in_market", game.card == IN_MARKET)
    if game.discount != NONE:
        out.optional(13, b"discount", catalogue.numbers[game.discount])
    if game.asked == BIDDING:
        _add_auction(out, game, cards)
    out.numbers(15, b"active", _picked(game.active, _SEATS))
    if game.asked == SCRAPPING:
        out.optional(16, b"scrapping", catalogue.numbers[game.lot])
    _add_fuels(out, 17, b"tracks", game.tracks)
    _add_fuels(out, 18, b"supply", game.supply())
    _add_deck(out, game)
    _add_shared_cities(out, game, cities)
    out.flag(21, b"sold", game.sold)
    return out.written()


def read_view(data: bytes) -> dict[str, Any]:
    """What `View.from_dict` takes and checks, but for the board and the rules."""
    view = Reader(data, 0, len(data))
    pile, phase = view.part(19), view.number(4)
    top = pile.number(2)
    values: dict[str, Any] = {
        "seat": view.number(1),
        "round": view.number(2),
        "step": view.number(3),
        "phase": _PHASES[phase if 0 <= phase < len(_PHASES) else 0],
        "order": view.numbers(6),
        "areas": view.texts(7),
        "players": [_holdings(each, 2, "money", 1) for each in view.parts(8)],
        "market": view.first_numbers(10) + view.first_numbers(11),
        "step3_card": "deck" if pile.number(5) else "market" if view.number(12) else "gone",
        "active": view.numbers(15),
        "tracks": _fuels_in(view.part(17), True),
        "buried": pile.numbers(4),
        "deck": {
            "size": pile.number(1),
            "top": _BACKS[top if 0 <= top < len(_BACKS) else 0],
            "unseen": pile.numbers(3),
            "dark": pile.number(6),
        },
        "slots": {"".join(city.texts(1)): _owners_in(city) for city in view.parts(20)},
        "sold": bool(view.number(21)),
    }
    for field, key in _OPTIONAL:
        if view.has(field):
            values[key] = view.number(field)
    if view.has(9):
        values["trust"] = _holdings(view.part(9), 1, "reserve", 4)
    if view.has(14):
        auction = view.part(14)
        values["auction"] = {
            "plant": auction.part(1).number(1),
            "bid": auction.number(2),
            "leader": auction.number(3),
            "bidders": auction.numbers(4),
        }
    return values


def _writer(as_json: bool) -> Writer:
    return JsonWriter() if as_json else Writer()


@lru_cache(maxsize=16)
def _cards(catalogue: Catalogue, as_json: bool) -> list[bytes]:
    """Each plant's message, by its rank."""
    cards = []
    for plant in catalogue.plants:
        card = _writer(as_json)
        card.number(1, b"number", plant.number)
        card.choices(2, b"fuels", vec[i64](_BURNS[plant.fuel]), _FUEL_WORDS)
        card.number(3, b"burns", plant.burns)
        card.number(4, b"powers", plant.powers)
        card.choice(5, b"back", _BACKS.index("dark" if plant.dark else "light"), _BACK_WORDS)
        cards.append(card.written())
    return cards


@lru_cache(maxsize=512)
def _names(zone: Zone, as_json: bool) -> tuple[list[bytes], list[bytes]]:
    """The zone's areas, and its cities by their ranks."""
    out = _writer(as_json)
    return [out.text(area) for area in zone.areas], [out.text(city) for city in zone.cities]


def _add_player(
    out: Writer, game: Game, seat: i64, cards: list[bytes], cities: list[bytes]
) -> None:
    company = game.players[seat]
    portfolio = company.portfolio
    if game.asked == SCRAPPING and seat == game.to_move:
        portfolio = game.layout.catalogue.portfolio(portfolio.members | bits.only(game.lot))
    fuelled = storage.best_output(portfolio, company.stock)
    out.open(8, b"")
    out.number(1, b"money", min(company.money, i64(_MAX_MONEY)))
    _add_holdings(out, 2, company, portfolio.members, cards, cities)
    out.number(5, b"can_power", min(fuelled, company.size))
    out.number(6, b"fuelled_capacity", fuelled)
    out.close()


def _add_holdings(
    out: Writer, field: i64, company: Company, plants: i64, cards: list[bytes], cities: list[bytes]
) -> None:
    out.parts(field, b"plants", plants, cards)
    _add_fuels(out, field + 1, b"fuel", company.stock)
    out.parts(field + 2, b"cities", company.cities, cities)


def _add_auction(out: Writer, game: Game, cards: list[bytes]) -> None:
    out.open(14, b"auction")
    out.part(1, b"plant", cards[game.lot])
    out.number(2, b"bid", game.bid)
    out.number(3, b"leader", game.leader)
    out.numbers(4, b"bidders", _picked(game.bidders, _SEATS))
    out.close()


def _add_fuels(out: Writer, field: i64, name: bytes, held: i64) -> None:
    out.open(field, name)
    for fuel in range(i64(stock.KINDS)):
        out.number(fuel + 1, _FUEL_FIELDS[fuel], stock.amount(held, fuel))
    out.close()


def _add_deck(out: Writer, game: Game) -> None:
    numbers = game.layout.catalogue.numbers
    out.open(19, b"deck")
    out.number(1, b"size", deck.size(game))
    out.choice(2, b"top", _BACKS.index(deck.top_back(game)), _BACK_WORDS)
    out.numbers(3, b"unseen", _picked(game.unseen, numbers))
    out.numbers(4, b"buried", _picked(game.buried, numbers))
    out.flag(5, b"step3", game.card == IN_DECK)
    out.number(6, b"dark", game.pile_dark)
    out.close()


def _add_shared_cities(out: Writer, game: Game, cities: list[bytes]) -> None:
    out.open_list(b"shared_cities")
    for city in bits.listed(game.two_taken):
        owners = vec[i64](capacity=3)
        for owner in network.owners(game, city):
            owners = append(owners, _TRUST if isinstance(owner, str) else owner)
        out.open(20, b"")
        out.part(1, b"city", cities[city])
        out.numbers(2, b"owners", owners)
        out.close()
    out.close_list()


def _picked(members: i64, table: vec[i64]) -> vec[i64]:
    """Those numbers of the table whose ranks are in the set."""
    picked = vec[i64](capacity=len(table))
    while members:
        picked = append(picked, table[bits.lowest(members)])
        members = bits.without_lowest(members)
    return picked


def _holdings(company: Reader, first_field: i64, name: str, field: i64) -> dict[str, Any]:
    """A player and the Trust have the same three fields in a row, and one number of their own."""
    return {
        name: company.number(field),
        "plants": company.first_numbers(first_field),
        "fuel": _fuels_in(company.part(first_field + 1), False),
        "cities": company.texts(first_field + 2),
    }


def _fuels_in(fuels: Reader, with_zeros: bool) -> dict[str, int]:
    counts: dict[str, int] = {}
    for fuel in range(i64(stock.KINDS)):
        if with_zeros or fuels.has(fuel + 1):
            counts[FUELS[fuel]] = fuels.number(fuel + 1)
    return counts


def _owners_in(city: Reader) -> list[int | str]:
    return ["trust" if owner == _TRUST else owner for owner in city.numbers(2)]
