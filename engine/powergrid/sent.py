"""A view and a board as a `stdio` bot is sent them, turned into what `from_dict` checks.

They are the messages of proto/arena/v1/game.proto in protobuf's JSON form, with zeros written.
"""

from collections.abc import Callable
from typing import Any

from powergrid.components import FUELS
from powergrid.errors import SetupError

Table = dict[str, Any]

_TRUST = -1  # among a city's owners
_MARKERS = 2  # generators that mark the score and the order, and never reach the map


def view(data: object) -> object:
    """Anything but a view that was sent is returned as it is."""
    if isinstance(data, dict) and "current_market" in data:
        return _translated(_view, data, "a decision's view")
    return data


def board(data: object) -> object:
    """Anything but a board that was sent is returned as it is."""
    if isinstance(data, dict) and "setups" in data:
        return _translated(_board, data, "a start's board")
    return data


def _translated(translate: Callable[[Table], Table], data: Table, what: str) -> Table:
    try:
        return translate(dict(data))
    except KeyError as error:
        raise SetupError(f"{what} needs the key {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise SetupError(f"this is not {what} as the protocol sends it: {error}") from None


def _view(view: Table) -> Table:
    view.pop("supply", None)  # it follows from the rest
    view["phase"] = _word(view["phase"])
    view["market"] = _numbers(view.pop("current_market") + view.pop("future_market"))
    view["players"] = [_holdings(each) | {"money": each["money"]} for each in view["players"]]
    if trust := view.get("trust"):
        view["trust"] = _holdings(trust) | {"reserve": trust["reserve"]}
    if auction := view.get("auction"):
        view["auction"] = auction | {"plant": auction["plant"]["number"]}
    view["slots"] = {
        shared["city"]: ["trust" if owner == _TRUST else owner for owner in shared["owners"]]
        for shared in view.pop("shared_cities")
    }
    deck = view["deck"] = dict(view["deck"])
    deck["top"] = _word(deck["top"]) if deck["size"] else None
    view["buried"] = deck.pop("buried")
    in_deck, in_market = deck.pop("step3"), view.pop("step3_in_market")
    view["step3_card"] = "deck" if in_deck else "market" if in_market else "gone"
    return view


def _board(board: Table) -> Table:
    tracks = {_word(track["fuel"]): track for track in board.pop("tracks")}
    setups = {str(setup["seats"]): setup for setup in board.pop("setups")}
    board["plants"] = [_plant(plant) for plant in board["plants"]]
    board["city_slot_costs"] = board.pop("slot_costs")
    board["generators_per_player"] = board.pop("max_cities") + _MARKERS
    board["pieces"] = {fuel: track["tokens"] for fuel, track in tracks.items()}
    board["market"] = {
        "spaces": {fuel: track["spaces"] for fuel, track in tracks.items()},
        "start_from_price": {fuel: track["start_price"] for fuel, track in tracks.items()},
    }
    board["refill"] = {
        seats: {fuel: [step[fuel] for step in setup["refills"]] for fuel in FUELS}
        for seats, setup in setups.items()
    }
    board["players"] = {
        seats: {key: value for key, value in setup.items() if key not in ("seats", "refills")}
        for seats, setup in setups.items()
    }
    return board


def _plant(card: Table) -> Table:
    plant = dict(card)
    fuels = [_word(fuel) for fuel in plant.pop("fuels")]
    plant["fuel"] = "hybrid" if fuels == ["gas", "oil"] else " and ".join(fuels) or "green"
    plant["back"] = _word(plant["back"])
    return plant


def _holdings(owner: Table) -> Table:
    return {"plants": _numbers(owner["plants"]), "fuel": owner["fuel"], "cities": owner["cities"]}


def _numbers(plants: list[Table]) -> list[int]:
    return [plant["number"] for plant in plants]


def _word(name: str) -> str:
    """An enum's value without its prefix: "PHASE_AUCTION" is "auction"."""
    return name.partition("_")[2].lower()
