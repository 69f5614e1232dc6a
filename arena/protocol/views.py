"""A view as a message, and back. What cannot be read raises `SetupError`.

Building messages field by field would cost as much as sending them. Little changes from one
decision to the next, and serialised messages merge by being joined, so each part is serialised
once and cached. A plant is equal to its number, so parts with plants are kept by board.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from arena.protocol.boards import BACK_CODES, BACK_NAMES, fuels_from, plant_message
from arena.v1 import game_pb2 as pb
from powergrid import Auction, Board, Deck, Phase, Plant, Player, Rules, View

_PHASE_CODES = {phase: pb.Phase.Value(f"PHASE_{phase.name}") for phase in Phase}
_PHASE_NAMES = {code: phase.value for phase, code in _PHASE_CODES.items()}
_TRUST = -1  # among a city's owners
_MAX_MONEY = 2**31 - 1  # only a custom board's endless game has more

Plants = tuple[Plant, ...]
_cached = lru_cache(maxsize=1024)


def write_view(view: View, message: pb.View) -> None:
    """Fill an empty message."""
    board, phase = view.board, view.phase
    parts = [
        _turn(view.seat, view.to_move, phase, view.active),
        _round(view.round, view.step, view.order, view.areas),
        *[_player(board, player) for player in view.players],
        _market(board, view.current_market, view.future_market),
        _fuel("tracks", *view.tracks.values()),
        _fuel("supply", *view.supply.values()),
        _deck(view.deck),
        _shared_cities(view.cities, tuple(map(view.slots, view.cities))),
    ]
    if phase is Phase.AUCTION:
        sale = (view.auction, view.discount, view.scrapping)
        parts.append(_auction_phase(board, *sale, view.sold, view.step3_in_market))
    if trust := view.trust:
        fuel = tuple(trust.fuel.values())
        parts.append(_trust(board, trust.plants, fuel, trust.cities, trust.reserve))
    message.MergeFromString(b"".join(parts))


def view_from(view: pb.View, board: Board, rules: Rules) -> View:
    deck = view.deck
    data = {
        "board": board,
        "rules": rules,
        "seat": view.seat,
        "round": view.round,
        "step": view.step,
        "phase": _PHASE_NAMES.get(view.phase, "unspecified"),
        "to_move": view.to_move if view.HasField("to_move") else None,
        "order": view.order[:],
        "areas": view.areas[:],
        "players": [_player_from(player.SerializeToString()) for player in view.players],
        "slots": dict([_slots_from(city.SerializeToString()) for city in view.shared_cities]),
        "tracks": fuels_from(view.tracks),
        "market": _numbers(view.current_market) + _numbers(view.future_market),
        "discount": view.discount or None,
        "active": view.active[:],
        "sold": view.sold,
        "scrapping": view.scrapping or None,
        "step3_card": "deck" if deck.step3 else "market" if view.step3_in_market else "gone",
        "buried": deck.buried[:],
        "deck": {
            "size": deck.size,
            "top": BACK_NAMES.get(deck.top),
            "dark": deck.dark,
            "unseen": deck.unseen[:],
        },
    }
    if view.HasField("trust"):
        data["trust"] = {"reserve": view.trust.reserve, **_holdings(view.trust)}
    if view.HasField("auction"):
        auction = view.auction
        data["auction"] = {
            "plant": auction.plant.number,
            "bid": auction.bid,
            "leader": auction.leader,
            "bidders": auction.bidders[:],
        }
    return View.from_dict(data)


@_cached
def _turn(seat: int, to_move: int | None, phase: Phase, active: tuple[int, ...]) -> bytes:
    return _part(seat=seat, to_move=to_move, phase=_PHASE_CODES[phase], active=active)


@_cached
def _round(number: int, step: int, order: tuple[int, ...], areas: tuple[str, ...]) -> bytes:
    return _part(round=number, step=step, order=order, areas=areas)


@_cached
def _player(board: Board, player: Player) -> bytes:
    view = pb.View()
    message = view.players.add(
        money=min(player.money, _MAX_MONEY),
        can_power=player.can_power,
        fuelled_capacity=player.fuelled_capacity,
    )
    message.MergeFromString(
        _plants(board, player.plants) + _stock(*player.fuel.values()) + _network(player.cities)
    )
    return view.SerializeToString()


@_cached
def _plants(board: Board, plants: Plants) -> bytes:
    return pb.Player(plants=map(plant_message, plants)).SerializeToString()


@_cached
def _stock(*counts: int) -> bytes:
    return pb.Player(fuel=_fuels(counts)).SerializeToString()


@_cached
def _network(cities: tuple[str, ...]) -> bytes:
    return pb.Player(cities=cities).SerializeToString()


@_cached
def _trust(
    board: Board, plants: Plants, fuel: tuple[int, ...], cities: tuple[str, ...], reserve: int
) -> bytes:
    cards = map(plant_message, plants)
    return _part(trust=pb.Trust(plants=cards, fuel=_fuels(fuel), cities=cities, reserve=reserve))


@_cached
def _market(board: Board, current: Plants, future: Plants) -> bytes:
    cards = _cards(board)
    return b"".join([*(cards[p][0] for p in current), *(cards[p][1] for p in future)])


@_cached
def _cards(board: Board) -> dict[Plant, tuple[bytes, bytes]]:
    """Each plant as a part of the current market, and of the future one."""
    cards = {plant: [plant_message(plant)] for plant in board.plants}
    return {p: (_part(current_market=c), _part(future_market=c)) for p, c in cards.items()}


@_cached
def _auction_phase(
    board: Board,
    auction: Auction | None,
    discount: Plant | None,
    scrapping: Plant | None,
    sold: bool,
    step3: bool,
) -> bytes:
    bidding = auction and auction._asdict() | {"plant": plant_message(auction.plant)}
    return _part(
        auction=bidding, discount=discount, scrapping=scrapping, sold=sold, step3_in_market=step3
    )


@_cached
def _fuel(field: str, *counts: int) -> bytes:
    return _part(**{field: _fuels(counts)})


@_cached
def _deck(deck: Deck) -> bytes:
    return _part(deck=deck._asdict() | {"top": BACK_CODES[deck.top]})


@_cached
def _shared_cities(cities: tuple[str, ...], slots: tuple[tuple[int | str, ...], ...]) -> bytes:
    shared = zip(cities, slots, strict=True)
    return b"".join([_shared_city(city, owners) for city, owners in shared if len(owners) > 1])


@_cached
def _shared_city(city: str, owners: tuple[int | str, ...]) -> bytes:
    seats = [_TRUST if isinstance(owner, str) else owner for owner in owners]
    return _part(shared_cities=[pb.SharedCity(city=city, owners=seats)])


def _part(**fields: Any) -> bytes:
    return pb.View(**fields).SerializeToString()


def _fuels(counts: tuple[int, ...]) -> pb.Fuels:
    coal, gas, oil, uranium = counts
    return pb.Fuels(coal=coal, gas=gas, oil=oil, uranium=uranium)


@_cached
def _player_from(data: bytes) -> dict[str, Any]:
    player = pb.Player.FromString(data)
    return {"money": player.money, **_holdings(player)}


@_cached
def _slots_from(data: bytes) -> tuple[str, list[int | str]]:
    shared = pb.SharedCity.FromString(data)
    return shared.city, ["trust" if owner == _TRUST else owner for owner in shared.owners]


def _holdings(company: pb.Player | pb.Trust) -> dict[str, Any]:
    return {
        "plants": _numbers(company.plants),
        "fuel": fuels_from(company.fuel),
        "cities": company.cities[:],
    }


def _numbers(plants: Iterable[pb.Plant]) -> list[int]:
    return [plant.number for plant in plants]
