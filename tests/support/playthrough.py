"""A whole game as text. `python tests/support/playthrough.py BOARD SEATS` prints one.

Its players know just enough to reach every Step. They are not the built-in bots, so that a change
in a golden file is always a change in the engine.
"""

import random
import sys

import powergrid
from powergrid import Bid, Build, Buy, Offer, Run, Scrap


def playthrough(board, seats, seed=1):
    state, rng = powergrid.new_game(seats, board, seed), random.Random(seed)
    lines, shown = [f"{state.board.name}, seed {seed}: {', '.join(state.areas)}"], None
    while not state.is_over:
        if shown != (state.round, state.phase):
            shown = (state.round, state.phase)
            lines += describe(state)
        moves = state.legal_moves()
        move = max(moves, key=lambda move: appeal(state, move) + rng.random())
        price = f" ({state.cost(move)})" if isinstance(move, Buy | Build) else ""
        lines.append(f"    {state.to_move}: {f'{move}{price}':<32} of {len(moves)}")
        state.play(move)
    return "\n".join([*lines, *describe(state), str(state.result()), ""])


def appeal(state, move):
    me = state.player()
    match move:
        case Offer(plant):
            weakest = min(own.powers for own in me.plants) if len(me.plants) == 3 else 0
            gain = state.plant(plant).powers - weakest
            return 2 * gain - 1 if me.capacity < me.city_count + 4 else -1
        case Scrap(plant):
            return -state.plant(plant).powers
        case Bid():
            return -0.1
        case Buy(fuel, count):
            burners = (fuel, "hybrid") if fuel == "gas" else (fuel,)
            need = sum(plant.burns for plant in me.plants if plant.fuel in burners)
            return count if me.fuel[fuel] + count <= need else -1
        case Build():
            return (
                100 - state.cost(move) if me.city_count <= me.capacity or state.round > 10 else -1
            )
        case Run(plants):
            return sum(state.plant(number).powers for number in plants)
    return 0


def describe(state):
    lines = ["", f"Round {state.round}, Step {state.step}, {state.phase}"]
    if state.phase in ("auction", "over"):
        market = f"{words(state.current_market)} | {words(state.future_market)}"
        lines.append(f"  order {words(state.order)}; market {market}; deck {state.deck.size}")
        lines.append(f"  tracks {counts(state.tracks)}")
        owners = [
            (f"seat {player.seat}, {player.money} Elektro", player) for player in state.players
        ]
        for name, owner in owners + [("the Trust", state.trust)] * (state.seats == 2):
            holdings = f"plants {words(owner.plants)}; fuel {counts(owner.fuel)}"
            lines.append(f"  {name}; {len(owner.cities)} cities; {holdings}")
    return lines


def words(values):
    return " ".join(map(str, values)) or "-"


def counts(fuel):
    return ", ".join(f"{count} {name}" for name, count in fuel.items() if count) or "-"


if __name__ == "__main__":
    print(playthrough(sys.argv[1], int(sys.argv[2])), end="")
