"""What the person to move may do, what each move costs, and their turn before it is confirmed.

This holds no rules: it tries each move on a copy, and passes on the engine's refusal.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from arena.narration import cities, city_name, listed, plants_named, powered_by, tokens
from powergrid import (
    FUELS,
    Bid,
    Build,
    Buy,
    IllegalMove,
    Move,
    Offer,
    Pass,
    Phase,
    PlaceTrust,
    Run,
    Scrap,
    State,
    View,
)

Choice = dict[str, Any]


class Draft:
    """Purchases and builds that can still be taken back.

    They are played on a copy whose secrets are made up, so no draft can show a real card.
    """

    def __init__(self, view: View) -> None:
        self._states = [view.sample(0)]
        self._moves: list[Move] = []

    @property
    def state(self) -> State:
        return self._states[-1]

    def add(self, move: Move) -> list[Move]:
        """Raises `IllegalMove`. If the move is final, returns all that is to be played."""
        after = _after(self.state, move)
        if _is_final(self.state, move, after):
            return [*_merged(self._moves), move]
        self._moves.append(move)
        self._states.append(after)
        return []

    def take_back(self) -> None:
        if self._moves:
            self._moves.pop()
            self._states.pop()

    def steps(self) -> Iterator[tuple[State, Move, State]]:
        """Each move, between the positions before and after it."""
        return zip(self._states, self._moves, self._states[1:], strict=False)


def _is_final(before: State, move: Move, after: State) -> bool:
    """Whether a move ends the turn, or draws a card."""
    return not isinstance(move, Buy | Build) or after.deck != before.deck


def _merged(moves: list[Move]) -> list[Move]:
    """With one purchase for each fuel, since the page buys a token at a time."""
    bought: Counter[str] = Counter()
    for move in moves:
        if isinstance(move, Buy):
            bought[move.fuel] += move.count
    return [Buy(fuel, count) for fuel, count in bought.items()] or moves


def choices(state: State) -> Choice:
    """`task` names the kind of decision. A choice that is not legal has a `why`."""
    if state.auction:
        return _bidding(state)
    if state.scrapping:
        return _scrapping(state)
    return {
        Phase.SETUP: _placing,
        Phase.AUCTION: _offering,
        Phase.RESOURCES: _buying,
        Phase.BUILDING: _building,
        Phase.BUREAUCRACY: _running,
    }[state.phase](state)


def reason(state: State, move: Move, error: IllegalMove) -> str:
    """The engine's refusal as a sentence, with a city's name in place of its id."""
    text = str(error)
    if isinstance(move, Build | PlaceTrust) and move.city in state.cities:
        name = city_name(state.board, move.city)
        text = text.replace("cannot build ", "cannot build in ").partition("cities: ")[0]
        text = re.sub(rf"\b{re.escape(move.city)}\b", lambda _: name, text, count=1)
        if text.endswith("Trust's "):
            text += "cities"
    return f"{text[0].upper()}{text[1:]}{'' if text[-1] in '.?' else '.'}"


def _placing(state: State) -> Choice:
    return {
        "task": "trust",
        "prompt": "Choose a city for the Trust, which blocks slots but cannot win.",
        "cities": [_city(state, PlaceTrust(city)) for city in state.cities],
    }


def _offering(state: State) -> Choice:
    alone = len(state.active) == 1
    return {
        "task": "offer",
        "prompt": "Choose a plant. Nobody is left to bid, so you pay its minimum."
        if alone
        else "Choose a plant to offer, and your opening bid.",
        "plants": [
            _choice(state, Offer(plant, state.min_bid(plant)), plant=plant)
            | {"least": state.min_bid(plant), "future": plant in state.future_market}
            for plant in state.market
        ],
        "most": None if alone else state.player().money,
        "pass": _choice(state, Pass(), label="Buy no plant"),
    }


def _bidding(state: State) -> Choice:
    assert state.auction
    plant, least = state.auction.plant, state.auction.bid + 1
    return {
        "task": "bid",
        "prompt": f"The bid for plant {plant} stands at {state.auction.bid}. Raise or drop out.",
        "plants": [_choice(state, Bid(least), plant=plant, least=least)],
        "most": state.player().money,
        "pass": _choice(state, Pass(), label="Drop out"),
    }


def _scrapping(state: State) -> Choice:
    options = []
    for move in (move for move in state.legal_moves() if isinstance(move, Scrap)):
        lost = tokens(_used(state, move))
        label = f"Scrap plant {move.plant}" + (f", losing {lost}" if lost else "")
        options.append(_choice(state, move, plants=[move.plant], label=label, mix=f"Lose {lost}"))
    return {
        "task": "scrap",
        "prompt": f"Scrap a plant to make room for plant {state.scrapping}.",
        "own": [plant for plant in state.player().plants if plant != state.scrapping],
        "options": options,
    }


def _buying(state: State) -> Choice:
    me = state.player()
    return {
        "task": "buy",
        "prompt": f"Buy fuel. You have enough to power {me.fuelled_capacity} of your plants' "
        f"{cities(me.capacity)}.",
        "own": me.plants,
        "fuels": [
            _choice(state, Buy(fuel, 1), fuel=fuel, cost=state.fuel_cost(fuel), held=me.fuel[fuel])
            for fuel in FUELS
        ],
        "pass": _choice(state, Pass(), label="Done buying"),
    }


def _building(state: State) -> Choice:
    me, costs = state.player(), state.city_costs()
    sites = [_city(state, Build(city)) | {"cost": costs.get(city)} for city in state.cities]
    return {
        "task": "build",
        "prompt": f"Build. You have {cities(me.city_count)}, and fuel to power "
        f"{me.fuelled_capacity}. The game ends at {state.end_cities}.",
        "cities": sorted(sites, key=lambda site: (site["cost"] or 0, site["name"])),
        "pass": _choice(state, Pass(), label="Done building"),
    }


def _running(state: State) -> Choice:
    """The best choice comes first: the most income, for the cheapest fuel."""
    me = state.player()

    def waste(move: Move) -> tuple[int, int, int]:
        used = _used(state, move)
        prices = {f: state.fuel_cost(f) or max(state.board.prices[f], default=0) for f in used}
        worth = sum(count * prices[fuel] for fuel, count in used.items())
        return -_after(state, move).player(me.seat).money, worth, len(_plants(move))

    options = []
    for move in sorted(state.legal_moves(), key=waste):
        plants = _plants(move)
        powered = powered_by(state, move)
        label = (
            f"Run {plants_named(plants) if plants else 'no plant'}: "
            f"power {cities(powered)}, earn {state.income(powered)}"
        )
        mix = f"Burn {tokens(_used(state, move))}"
        options.append(_choice(state, move, plants=plants, label=label, mix=mix))
    for size in range(1, len(me.plants) + 1):
        for plants in itertools.combinations(me.plants, size):
            if all(option["plants"] != plants for option in options):
                label = f"Too little fuel for {listed(plants)}"
                options.append(_choice(state, Run(plants), plants=plants, label=label))
    return {
        "task": "run",
        "prompt": f"Choose the plants to run. You have {cities(me.city_count)}.",
        "own": me.plants,
        "options": options,
    }


def _choice(state: State, move: Move, **more: object) -> Choice:
    try:
        after = _after(state, move)
    except IllegalMove as error:
        return {"move": str(move), "why": reason(state, move, error), **more}
    draws = isinstance(move, Build) and _is_final(state, move, after)
    return {"move": str(move), "draws": draws, **more}


def _city(state: State, move: Build | PlaceTrust) -> Choice:
    return _choice(state, move, city=move.city, name=city_name(state.board, move.city))


def _after(state: State, move: Move) -> State:
    after = state.copy()
    after.play(move)
    return after


def _used(state: State, move: Move) -> dict[str, int]:
    """The fuel that a move burns or loses."""
    left = _after(state, move).player(state.to_move).fuel
    return {fuel: count - left[fuel] for fuel, count in state.player().fuel.items()}


def _plants(move: Move) -> tuple[int, ...]:
    return move.plants if isinstance(move, Run) else ()
