"""A view as a message, and back. What cannot be read raises `SetupError`."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from arena.protocol.boards import BACK_CODES, BACK_NAMES, board_message, fuels_from
from arena.v1 import game_pb2 as pb
from powergrid import Board, Phase, Rules, View

_PHASE_CODES = {phase: pb.Phase.Value(f"PHASE_{phase.name}") for phase in Phase}
_PHASE_NAMES = {code: phase.value for phase, code in _PHASE_CODES.items()}
_TRUST = -1


def view_message(view: View) -> pb.View:
    cards = _cards(view.board).__getitem__
    auction, trust, deck = view.auction, view.trust, view.deck
    return pb.View(
        seat=view.seat,
        round=view.round,
        step=view.step,
        phase=_PHASE_CODES[view.phase],
        to_move=view.to_move,
        order=view.order,
        areas=view.areas,
        players=[
            pb.Player(
                money=p.money,
                plants=map(cards, p.plants),
                fuel=p.fuel,
                cities=p.cities,
                can_power=p.can_power,
            )
            for p in view.players
        ],
        trust=trust
        and pb.Trust(
            plants=map(cards, trust.plants),
            fuel=trust.fuel,
            cities=trust.cities,
            reserve=trust.reserve,
        ),
        current_market=map(cards, view.current_market),
        future_market=map(cards, view.future_market),
        step3_in_market=view.step3_in_market,
        discount=view.discount,
        auction=auction
        and pb.Auction(
            plant=cards(auction.plant),
            bid=auction.bid,
            leader=auction.leader,
            bidders=auction.bidders,
        ),
        active=view.active,
        scrapping=view.scrapping,
        tracks=view.tracks,
        supply=view.supply,
        deck=pb.Deck(
            size=deck.size,
            top=BACK_CODES[deck.top],
            unseen=deck.unseen,
            buried=deck.buried,
            step3=deck.step3,
            dark=deck.dark,
        ),
        shared_cities=[
            pb.SharedCity(city=c, owners=[_TRUST if o == "trust" else o for o in os])
            for c, os in view.to_dict()["slots"].items()
        ],
        sold=view.to_dict()["sold"],
    )


def view_from(view: pb.View, board: Board, rules: Rules) -> View:
    deck, trust, auction = view.deck, view.trust, view.auction
    return View.from_dict(
        {
            "board": board,
            "rules": rules,
            "seat": view.seat,
            "round": view.round,
            "step": view.step,
            "phase": _PHASE_NAMES.get(view.phase, "unspecified"),
            "to_move": view.to_move if view.HasField("to_move") else None,
            "order": view.order[:],
            "areas": view.areas[:],
            "players": [{"money": p.money, **_holdings(p)} for p in view.players],
            "trust": {"reserve": trust.reserve, **_holdings(trust)}
            if view.HasField("trust")
            else None,
            "slots": {
                s.city: ["trust" if o == _TRUST else o for o in s.owners]
                for s in view.shared_cities
            },
            "tracks": fuels_from(view.tracks),
            "market": _numbers(view.current_market) + _numbers(view.future_market),
            "discount": view.discount or None,
            "active": view.active[:],
            "sold": view.sold,
            "auction": {
                "plant": auction.plant.number,
                "bid": auction.bid,
                "leader": auction.leader,
                "bidders": auction.bidders[:],
            }
            if view.HasField("auction")
            else None,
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
    )


def _holdings(company: pb.Player | pb.Trust) -> dict[str, Any]:
    return {
        "plants": _numbers(company.plants),
        "fuel": fuels_from(company.fuel),
        "cities": company.cities[:],
    }


def _numbers(plants: Iterable[pb.Plant]) -> list[int]:
    return [plant.number for plant in plants]


@lru_cache(maxsize=16)
def _cards(board: Board) -> dict[int, pb.Plant]:
    return {plant.number: plant for plant in board_message(board).plants}
