"""A view as the bytes of the message `arena.v1.View`, and back.

Protobuf's classes would take as long as the network does, so this is compiled with the engine.
The fields' numbers are those of proto/arena/v1/game.proto, which never change.
"""

from functools import lru_cache
from typing import Any, Final

from mypy_extensions import i64

from powergrid.components import FUELS
from powergrid.core import bits, stock
from powergrid.core.bits import NONE
from powergrid.core.catalogue import Catalogue
from powergrid.core.game import BIDDING, IN_DECK, IN_MARKET, SCRAPPING, Company, Game
from powergrid.rules import deck, market, network, storage, turns
from powergrid.written.wire import Reader, Writer

# Each enum's values, by their numbers.
_PHASES: Final = ["unspecified", "setup", "auction", "resources", "building", "bureaucracy", "over"]
_BACKS: Final = [None, "dark", "light"]
_BURNS: Final = {"coal": [1], "gas": [2], "oil": [3], "uranium": [4], "hybrid": [2, 3], "green": []}
_TRUST: Final = -1  # among a city's owners
_MAX_MONEY: Final = 2**31 - 1  # only a custom board's endless game has more


def write_view(game: Game, seat: i64) -> bytes:
    zone, catalogue = game.layout.zone, game.layout.catalogue
    cards, current = _cards(catalogue), market.current(game)
    view = Writer()
    view.number(1, seat)
    view.number(2, game.round)
    view.number(3, game.step)
    view.number(4, _PHASES.index(turns.PHASES[game.asked]))
    if game.to_move != NONE:
        view.optional(5, game.to_move)
    view.numbers(6, [int(each) for each in game.order])
    view.texts(7, zone.areas)
    for each in range(len(game.players)):
        view.part(8, _player(game, each, cards))
    if game.trust is not None:
        view.part(9, _trust(game, game.trust, cards))
    _add_plants(view, 10, current, cards)
    _add_plants(view, 11, game.market & ~current, cards)
    view.number(12, int(game.card == IN_MARKET))
    if game.discount != NONE:
        view.optional(13, catalogue.numbers[game.discount])
    if game.asked == BIDDING:
        view.part(14, _auction(game, cards))
    view.numbers(15, bits.listed(game.active))
    if game.asked == SCRAPPING:
        view.optional(16, catalogue.numbers[game.lot])
    view.part(17, _fuels(game.tracks))
    view.part(18, _fuels(game.supply()))
    view.part(19, _deck(game))
    for city in bits.listed(game.two_taken):
        view.part(20, _shared_city(game, city))
    view.number(21, int(game.sold))
    return view.written()


def read_view(data: bytes) -> dict[str, Any]:
    """What `View.from_dict` takes and checks, but for the board and the rules."""
    view = Reader(data)
    pile, phase = view.part(19), view.number(4)
    top = pile.number(2)
    values: dict[str, Any] = {
        "seat": view.number(1),
        "round": view.number(2),
        "step": view.number(3),
        "phase": _PHASES[phase if 0 <= phase < len(_PHASES) else 0],
        "to_move": view.optional(5),
        "order": view.numbers(6),
        "areas": view.texts(7),
        "players": [{"money": each.number(1), **_holdings(each, 2)} for each in view.parts(8)],
        "market": _plants_in(view, 10) + _plants_in(view, 11),
        "step3_card": "deck" if pile.number(5) else "market" if view.number(12) else "gone",
        "discount": view.optional(13),
        "active": view.numbers(15),
        "scrapping": view.optional(16),
        "tracks": _fuels_in(view.part(17)),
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
    if view.has_part(9):
        trust = view.part(9)
        values["trust"] = {"reserve": trust.number(4), **_holdings(trust, 1)}
    if view.has_part(14):
        auction = view.part(14)
        values["auction"] = {
            "plant": auction.part(1).number(1),
            "bid": auction.number(2),
            "leader": auction.number(3),
            "bidders": auction.numbers(4),
        }
    return values


@lru_cache(maxsize=8)
def _cards(catalogue: Catalogue) -> list[bytes]:
    """Each plant's message, by its rank."""
    cards = []
    for plant in catalogue.plants:
        card = Writer()
        card.number(1, plant.number)
        card.numbers(2, _BURNS[plant.fuel])
        card.number(3, plant.burns)
        card.number(4, plant.powers)
        card.number(5, _BACKS.index("dark" if plant.dark else "light"))
        cards.append(card.written())
    return cards


def _add_plants(message: Writer, field: i64, plants: i64, cards: list[bytes]) -> None:
    for plant in bits.listed(plants):
        message.part(field, cards[plant])


def _player(game: Game, seat: i64, cards: list[bytes]) -> bytes:
    company = game.players[seat]
    portfolio = company.portfolio
    if game.asked == SCRAPPING and seat == game.to_move:
        portfolio = game.layout.catalogue.portfolio(portfolio.members | bits.only(game.lot))
    fuelled = storage.best_output(portfolio, company.stock)
    player = Writer()
    player.number(1, min(company.money, i64(_MAX_MONEY)))
    _add_plants(player, 2, portfolio.members, cards)
    player.part(3, _fuels(company.stock))
    player.texts(4, game.layout.zone.listed(company.cities))
    player.number(5, min(fuelled, company.size))
    player.number(6, fuelled)
    return player.written()


def _trust(game: Game, company: Company, cards: list[bytes]) -> bytes:
    trust = Writer()
    _add_plants(trust, 1, company.portfolio.members, cards)
    trust.part(2, _fuels(company.stock))
    trust.texts(3, game.layout.zone.listed(company.cities))
    trust.number(4, game.reserve)
    return trust.written()


def _auction(game: Game, cards: list[bytes]) -> bytes:
    auction = Writer()
    auction.part(1, cards[game.lot])
    auction.number(2, game.bid)
    auction.number(3, game.leader)
    auction.numbers(4, bits.listed(game.bidders))
    return auction.written()


def _fuels(held: i64) -> bytes:
    fuels = Writer()
    for fuel in range(stock.KINDS):
        fuels.number(fuel + 1, stock.amount(held, fuel))
    return fuels.written()


def _deck(game: Game) -> bytes:
    numbers = game.layout.catalogue.numbers
    pile = Writer()
    pile.number(1, deck.size(game))
    pile.number(2, _BACKS.index(deck.top_back(game)))
    pile.numbers(3, [int(numbers[plant]) for plant in bits.listed(game.unseen)])
    pile.numbers(4, [int(numbers[plant]) for plant in bits.listed(game.buried)])
    pile.number(5, int(game.card == IN_DECK))
    pile.number(6, game.pile_dark)
    return pile.written()


def _shared_city(game: Game, city: i64) -> bytes:
    shared = Writer()
    shared.part(1, game.layout.zone.cities[city].encode())
    owners = network.owners(game, city)
    shared.numbers(2, [_TRUST if isinstance(owner, str) else owner for owner in owners])
    return shared.written()


def _holdings(company: Reader, first_field: int) -> dict[str, Any]:
    """A player and the Trust have the same three fields in a row."""
    return {
        "plants": _plants_in(company, first_field),
        "fuel": _fuels_in(company.part(first_field + 1)),
        "cities": company.texts(first_field + 2),
    }


def _plants_in(message: Reader, field: int) -> list[int]:
    return [plant.number(1) for plant in message.parts(field)]


def _fuels_in(fuels: Reader) -> dict[str, int]:
    return {name: fuels.number(fuel + 1) for fuel, name in enumerate(FUELS)}


def _owners_in(city: Reader) -> list[int | str]:
    return ["trust" if owner == _TRUST else owner for owner in city.numbers(2)]
