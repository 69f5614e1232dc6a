"""A game as plain JSON."""

from typing import Any, Final

from mypy_extensions import i64

from powergrid.board import is_built_in
from powergrid.core import bits, stock
from powergrid.core.bits import NONE
from powergrid.core.game import BIDDING, SCRAPPING, Company, Game
from powergrid.rules import deck, network, turns

CARD_PLACES: Final = ("deck", "market", "gone")


def write_state(game: Game) -> dict[str, Any]:
    pile = [game.pile[card] for card in range(game.pile_size)]
    removed = game.unseen
    for plant in pile:
        removed = bits.without(removed, plant)
    return _public(game) | {
        "deck": [int(game.layout.catalogue.numbers[plant]) for plant in reversed(pile)],
        "removed_unseen": _numbers(game, removed),
        "seed": game.shuffle_seed,
    }


def write_view(game: Game, seat: i64) -> dict[str, Any]:
    seen = {
        "size": deck.size(game),
        "top": deck.top_back(game),
        "dark": game.pile_dark,
        "unseen": _numbers(game, game.unseen),
    }
    return _public(game) | {"deck": seen, "seat": seat}


def _public(game: Game) -> dict[str, Any]:
    layout = game.layout
    numbers = layout.catalogue.numbers
    players = [{"money": player.money} | _holdings(game, player) for player in game.players]
    scrapping = int(numbers[game.lot]) if game.asked == SCRAPPING else None
    if scrapping is not None:
        plants = game.mover().portfolio.members | bits.only(game.lot)
        players[game.to_move]["plants"] = _numbers(game, plants)
    trust = game.trust
    return {
        "board": layout.board.id if is_built_in(layout.board) else layout.board.to_dict(),
        "rules": layout.rules.to_dict(),
        "areas": list(layout.zone.areas),
        "round": game.round,
        "step": game.step,
        "phase": turns.PHASES[game.asked].value,
        "to_move": None if game.to_move == NONE else int(game.to_move),
        "order": [int(seat) for seat in game.order],
        "players": players,
        "trust": None if trust is None else _holdings(game, trust) | {"reserve": game.reserve},
        "slots": {
            layout.zone.cities[city]: list(network.owners(game, city))
            for city in bits.listed(game.two_taken)
        },
        "tracks": stock.by_name(game.tracks),
        "market": _numbers(game, game.market),
        "discount": None if game.discount == NONE else int(numbers[game.discount]),
        "active": bits.listed(game.active),
        "sold": game.sold,
        "auction": _auction(game) if game.asked == BIDDING else None,
        "scrapping": scrapping,
        "step3_card": CARD_PLACES[game.card],
        "buried": _numbers(game, game.buried),
    }


def _holdings(game: Game, company: Company) -> dict[str, Any]:
    return {
        "plants": _numbers(game, company.portfolio.members),
        "fuel": stock.by_name(company.stock),
        "cities": list(game.layout.zone.listed(company.cities)),
    }


def _auction(game: Game) -> dict[str, Any]:
    return {
        "plant": game.layout.catalogue.numbers[game.lot],
        "bid": game.bid,
        "leader": game.leader,
        "bidders": bits.listed(game.bidders),
    }


def _numbers(game: Game, plants: i64) -> list[int]:
    return [int(game.layout.catalogue.numbers[plant]) for plant in bits.listed(plants)]
