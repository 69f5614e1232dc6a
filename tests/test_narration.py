import dataclasses
import re

import pytest

import arena
from arena.errors import ArenaError
from arena.model.games import pack
from arena.narration import narrate, scenes, seat_names
from powergrid import Pass, new_game, parse_move

NAMES = ["Ann", "Bob", "Cat"]


def told(record):
    return [
        " ".join([scene.narration.action, *scene.narration.consequences])
        for scene in scenes(record)
    ]


@pytest.fixture(scope="module", params=[(2, "europe"), (3, "north_america"), (6, "europe")])
def game(request):
    seats, board = request.param
    return arena.play(["greedy"] * (seats - 1) + ["random"], 5, board=board, discount_token=True)


def test_an_auction_in_words():
    state = new_game(3, "europe", seed=1)
    first, plant = state.to_move, state.current_market[0]
    ann, bob, cat = (NAMES[(first + offset) % 3] for offset in range(3))
    words = []
    for move in (f"offer {plant} for 20", "bid 21", "pass", "pass"):
        before = state.copy()
        state.play(parse_move(move))
        words.append(narrate(before, parse_move(move), state, NAMES))
    [drawn] = set(state.market) - set(before.market)
    assert words == [
        (f"{ann} offers plant {plant} for 20.", ()),
        (f"{bob} bids 21 for plant {plant}.", ()),
        (f"{cat} drops out.", ()),
        (f"{ann} drops out.", (f"{bob} wins plant {plant} for 21.", f"Plant {drawn} is drawn.")),
    ]


def test_the_words_account_for_every_elektro(game):
    names = seat_names([seat.bot for seat in game.seats])
    money = dict.fromkeys(names, game.board.starting_money)
    text = " ".join(told(game))
    paying = (
        r"(\S+) (?:wins plant \d+|takes plant \d+ unopposed,|buys \d+ \w+|builds in .+?) for (\d+)"
    )
    for name, price in re.findall(paying, text):
        money[name] -= int(price)
    for name, income in re.findall(r"(\S+) runs [^.]+ earns (\d+)", text):
        money[name] += int(income)
    assert list(money.values()) == [seat.money for seat in game.seats]


def test_every_plant_that_comes_or_goes_is_named(game):
    for scene, words in zip(scenes(game), told(game), strict=True):
        changed = set(scene.before.market) ^ set(scene.after.market)
        assert {str(plant) for plant in changed} <= set(re.findall(r"\d+", words)), words


def test_milestones_are_told_once(game):
    words, last = told(game), list(scenes(game))[-1].after
    text = " ".join(words)
    assert text.count(f"Step {last.step} begins.") == 1
    assert text.count("The Step 3 card is drawn.") == (not last.deck.step3)
    assert text.count("The discount token goes on") == game.rounds - 1 + (last.seats == 2)
    assert text.count("The game ends") == 1
    largest = max(player.city_count for player in last.players)
    assert re.search(rf"The game ends: .*has {largest} cities", words[-1])


def test_the_trusts_doings():
    record = arena.play(["greedy", "greedy"], seed=1)
    text, trust = " ".join(told(record)), list(scenes(record))[-1].after.trust
    assert text.count("places the Trust in") == 6
    assert text.count("The Trust follows into") == len(trust.cities) - 6
    assert all(f"The Trust takes plant {plant}" in text for plant in trust.plants)
    assert re.search(r"The Trust takes plant \d+ in place of plant \d+\.", text)
    assert re.search(r"is done buying fuel\. The Trust takes \d+ (coal|gas|oil|uranium)", text)


def test_a_game_that_is_cut_short_says_so():
    record = arena.play(["greedy"] * 3, seed=1, max_rounds=2)
    assert told(record)[-1].endswith("The game ends: round 2 is the last that is allowed.")


def test_every_seat_gets_a_name_of_its_own():
    assert seat_names(["a", "b"]) == ["a", "b"]
    assert seat_names(["a", "b", "a"]) == ["a#0", "b", "a#2"]
    assert seat_names(["a", "a#0", "a"]) == ["a#0", "a#0#1", "a#2"]


@pytest.mark.parametrize("wrong_seat", [False, True])
def test_a_damaged_move_is_an_error(wrong_seat):
    record = arena.play(["greedy"] * 3, seed=1, max_rounds=1)
    seat, move, _ = record.moves[0]
    transcript = pack([5], [move], [0]) if wrong_seat else pack([seat], [Pass()], [0])
    with pytest.raises(ArenaError, match="stored move 1 is damaged"):
        list(scenes(dataclasses.replace(record, transcript=transcript)))
