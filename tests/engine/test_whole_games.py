"""What must hold after every move of any game."""

import json
import statistics
from collections import Counter
from itertools import product

import pytest

import powergrid
from powergrid import FUELS, Build, Buy, IllegalMove, Offer, Pass, Run, Scrap, State, View
from powergrid_bots import Greedy
from support.positions import TABLES, position, random_states

UNUSUAL = {"discount_token": True, "uranium_start": 9, "remove_small_plants": False}


def greedy_states(board, seats, seed, **options):
    state, bot = powergrid.new_game(seats, board, seed, **options), Greedy()
    while not state.is_over:
        yield state
        state.play(bot.act(state.view()))


def holders(state):
    return [*state.players, *filter(None, [state.trust])]


def plants_in_play(state):
    written = state.to_dict()
    hidden = [*written["deck"], *written["buried"]]
    return Counter([*state.market, *hidden, *(p for each in holders(state) for p in each.plants)])


def check_tokens(before, move, after):
    """Tokens reach the supply only by being burnt or spilt, and leave it only in the refill."""
    for fuel in FUELS:
        held = sum(each.fuel[fuel] for each in holders(after))
        assert held + after.tracks[fuel] + after.supply[fuel] == after.board.tokens[fuel]
        assert all(player.room(fuel) >= 0 for player in after.players)
    if after.round == before.round:
        returned = sum(after.supply.values()) - sum(before.supply.values())
        burnt = sum(before.plant(n).burns for n in move.plants) if isinstance(move, Run) else 0
        assert returned >= 0 if isinstance(move, Scrap) else returned == burnt


def check_money(before, move, after):
    expected, mover = [player.money for player in before.players], before.player()
    if before.phase == "bureaucracy":
        output = sum(before.plant(n).powers for n in move.plants) if isinstance(move, Run) else 0
        expected[mover.seat] += before.board.payout[min(output, len(mover.cities))]
    elif isinstance(move, Buy):
        spaces = before.board.prices[move.fuel][-before.tracks[move.fuel] :]
        expected[mover.seat] -= sum(spaces[: move.count])
    elif isinstance(move, Build):
        path = min((before.distance(city, move.city) for city in mover.cities), default=0)
        expected[mover.seat] -= 10 + 5 * len(before.slots(move.city)) + path
    elif before.auction and not after.auction:
        expected[before.auction.leader] -= before.auction.bid
    elif isinstance(move, Offer) and not after.auction:
        expected[mover.seat] -= 1 if before.discount == move.plant else move.plant
    assert [player.money for player in after.players] == expected
    assert min(expected) >= 0


def check_plants(before, after):
    """None appears or doubles, and the market keeps its size while the deck lasts."""
    assert plants_in_play(after) <= plants_in_play(before)
    if after.deck.size:
        europe_step1 = after.board.id == "europe" and after.step == 1
        card_is_gone = not (after.deck.step3 or after.step3_in_market)
        size = 6 if card_is_gone else 9 if europe_step1 else 8
        assert len(after.market) + after.step3_in_market == size


@pytest.mark.parametrize(("board", "seats"), TABLES)
@pytest.mark.parametrize("states", [random_states, greedy_states])
@pytest.mark.slow
def test_every_listed_move_is_accepted_and_conserves_everything(board, seats, states):
    for seed, options in ((1, {}), (2, UNUSUAL)):
        for state in states(board, seats, seed, **options):
            moves = state.legal_moves()
            assert len(set(moves)) == len(moves) > 0
            for move in moves:
                after = state.copy()
                after.play(move)
                check_money(state, move, after)
                check_tokens(state, move, after)
                check_plants(state, after)
            restored = State.from_dict(json.loads(json.dumps(state.to_dict())))
            assert (restored, restored.legal_moves()) == (state, moves)
            view = state.view()
            assert View.from_dict(json.loads(json.dumps(view.to_dict()))) == view
        assert not state.result().truncated


@pytest.mark.parametrize(("board", "seats"), [("europe", 2), ("north_america", 5)])
def test_no_unlisted_move_is_accepted(board, seats):
    for state in random_states(board, seats, seed=3):
        plants, listed = state.player().plants, state.legal_moves()
        moves = [
            Pass(),
            *map(Build, state.cities),
            *map(Scrap, plants),
            Run(plants),
            Run(plants[:1]),
        ]
        moves += [Buy(fuel, count) for fuel in FUELS for count in (1, 3, 7)]
        moves += [Offer(plant, plant) for plant in state.market]
        before = state.copy()
        for move in moves:
            if move not in listed:
                with pytest.raises(IllegalMove):
                    state.play(move)
        assert state == before


def placings(plants, gas, oil):
    """Every way to lay this gas and oil on these plants, as (gas, oil) for each."""

    def ways(plant):
        most_gas = 2 * plant.burns * (plant.fuel in ("gas", "hybrid"))
        most_oil = 2 * plant.burns * (plant.fuel in ("oil", "hybrid"))
        pairs = product(range(most_gas + 1), range(most_oil + 1))
        return [pair for pair in pairs if sum(pair) <= 2 * plant.burns]

    layouts = product(*map(ways, plants))
    return [way for way in layouts if tuple(map(sum, zip(*way, strict=True))) == (gas, oil)]


@pytest.mark.parametrize("numbers", [(16, 18, 35), (8, 14, 35), (6, 22, 35)])
def test_hybrids_run_as_if_the_tokens_lay_on_the_cards(numbers):
    plants = [position("50").plant(number) for number in numbers]
    for gas, oil in product(range(9), repeat=2):
        possible = {}
        for way in placings(plants, gas, oil):
            # For each plant: None to leave it off, or the gas that it burns.
            choices = [
                [None, *(n for n in range(plant.burns + 1) if n <= g and plant.burns - n <= o)]
                for plant, (g, o) in zip(plants, way, strict=True)
            ]
            for burnt in product(*choices):
                running = {p: n for p, n in zip(plants, burnt, strict=True) if n is not None}
                mix = sum(n for plant, n in running.items() if plant.fuel == "hybrid")
                possible.setdefault(tuple(running), set()).add(mix)
        player = {"plants": numbers, "fuel": {"gas": gas, "oil": oil}}
        if not possible:
            with pytest.raises(powergrid.SetupError, match="to fit the plants"):
                position("50", player)
            continue
        expected = {
            Run(running, mix if len(mixes) > 1 else None) if running else Pass()
            for running, mixes in possible.items()
            for mix in mixes
        }
        assert set(position("50", player, phase="bureaucracy").legal_moves()) == expected


@pytest.mark.parametrize(
    ("seats", "rounds"), [(2, 21.1), (3, 19.0), (4, 18.3), (5, 17.1), (6, 16.2)]
)
def test_random_games_last_as_long_as_on_an_independent_referee(seats, rounds):
    states = [powergrid.new_game(seats, powergrid.BOARDS[n % 2], n) for n in range(200)]
    for seed, state in enumerate(states):
        assert powergrid.playout(state, seed) > 100
    assert statistics.mean(state.round for state in states) == pytest.approx(rounds, abs=0.6)
