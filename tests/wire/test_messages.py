import contextlib
import itertools
import json
import math
import random
from dataclasses import replace

import pytest
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError

import powergrid
from arena.model.bots import Clocks
from arena.model.games import Faulted
from arena.programs.driver import Seating
from arena.v1 import game_pb2
from arena.v1.bot_pb2 import PlayRequest, PlayResponse
from arena.wire import messages
from arena.wire.json_lines import Stdio
from arena.wire.messages import (
    board_from,
    board_message,
    move_from,
    plant_message,
    view_from,
)
from powergrid import BOARDS, Bid, Board, Build, Buy, Move, Rules, SetupError, load_board
from support.tables import GREEDY


def positions(seats, board, **rules):
    state, rng = powergrid.new_game(seats, board, seats, max_rounds=16, **rules), random.Random(1)
    while not state.is_over:
        yield state
        state.play(rng.choice(state.legal_moves()))


def decision_at(state):
    request = messages.decision(state.view(state.to_move), [], 1.0, 2.0)
    return PlayRequest.FromString(request).decision


def odd_board():
    data = load_board("europe").to_dict()
    data |= {"id": "odd", "starting_money": 80, "generators_per_player": 9, "step2_draws": True}
    data["areas"][0]["colour"] = None
    data["cities"][0] |= {"lat": None, "lon": 0.0}
    data["plants"][0] |= {"fuel": "uranium", "burns": 1, "powers": 6}
    data["market"]["spaces"]["oil"] = [0, 5, 0, 0, 9, 0]
    return Board.from_dict(data)


@pytest.mark.parametrize("board", [*map(load_board, BOARDS), odd_board()], ids=repr)
def test_a_board_survives(board):
    assert board_from(board_message(board)) == board


@pytest.mark.parametrize(
    ("seats", "board"), [(2, "europe"), (3, odd_board()), (6, "north_america")], ids=str
)
def test_every_decision_says_all_that_its_view_does(seats, board):
    for state in positions(seats, board, discount_token=True):
        view, decision = state.view(state.to_move), decision_at(state)
        assert view_from(decision.view, state.board, state.rules) == view
        other_zone = powergrid.new_game(seats, board, 99, **state.rules.to_dict()).view(0)
        for last in (view, other_zone):
            assert view_from(decision.view, state.board, state.rules, last) == view
        listed = [(move_from(legal.move), legal.cost) for legal in decision.legal_moves]
        assert listed == [(move, view.cost(move)) for move in view.legal_moves()]
        assert decision.view == built_by_name(view)


def built_by_name(view):
    """The message as protobuf's own classes make it. The engine knows the fields only by number."""

    def holdings(company):
        plants = list(map(plant_message, company.plants))
        return {"plants": plants, "fuel": company.fuel, "cities": company.cities}

    def named(source, names):
        return {name: getattr(source, name) for name in names.split()}

    slots = {city: [-1 if o == "trust" else o for o in view.slots(city)] for city in view.cities}
    return game_pb2.View(
        **named(view, "seat round step to_move order areas step3_in_market discount active"),
        **named(view, "scrapping tracks supply sold"),
        phase=f"PHASE_{view.phase.name}",
        players=[holdings(p) | named(p, "money can_power fuelled_capacity") for p in view.players],
        trust=view.trust and holdings(view.trust) | named(view.trust, "reserve"),
        current_market=map(plant_message, view.current_market),
        future_market=map(plant_message, view.future_market),
        auction=view.auction
        and view.auction._asdict() | {"plant": plant_message(view.auction.plant)},
        deck=view.deck._asdict() | {"top": f"BACK_{view.deck.top or 'unspecified'}".upper()},
        shared_cities=[
            {"city": c, "owners": seats} for c, seats in slots.items() if len(seats) > 1
        ],
    )


def test_a_decision_does_not_depend_on_the_secrets():
    for number, state in enumerate(positions(4, "europe")):
        if number % 10 == 0:
            redealt = state.view(state.to_move).sample(number)
            assert decision_at(redealt) == decision_at(state)


@pytest.mark.parametrize("rules", [Rules(), Rules(True, 9, False, 7)])
def test_a_start_survives(rules):
    board, clocks = load_board("europe"), Clocks(math.inf, 0, math.inf)
    seating = Seating(board, rules, 5, 4, 2**64 - 1, clocks, board.zones(5)[0])
    assert messages.seating_in(messages.start(seating).start) == seating


def test_a_start_holds_the_options_and_the_distances():
    state = powergrid.new_game(3, "north_america", 5)
    seating = Seating(state.board, Rules(), 3, 0, 1, Clocks(), state.areas)
    start = messages.start(seating, {"depth": 2**60, "name": "é", "caps": [math.inf]}).start
    assert json.loads(start.options) == {"depth": 2**60, "name": "é", "caps": ["Infinity"]}
    assert messages.start(seating).start.options == "{}"
    assert tuple(row.city for row in start.distances) == state.cities
    for row in start.distances:
        assert row.costs == [state.distance(row.city, city) for city in state.cities]


def strict_json(line):
    assert line.isascii()
    assert line.index(b"\n") == len(line) - 1
    return json.loads(line, parse_constant=pytest.fail)


def as_protobuf_writes_it(request):
    return MessageToDict(
        request, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


@pytest.mark.parametrize(("seats", "board"), [(2, odd_board()), (5, "north_america")], ids=str)
def test_the_json_form_is_protobufs_own_with_the_text_of_each_legal_move(seats, board):
    for number, state in enumerate(positions(seats, board, discount_token=True)):
        if number % 5 == 0:
            view, played = state.view(state.to_move), [(1, state.legal_moves()[0])]
            request = PlayRequest.FromString(messages.decision(view, played, 0.25, math.inf))
            expected = as_protobuf_writes_it(request)
            listed = expected["decision"]["legal_moves"]
            for legal, move in zip(listed, view.legal_moves(), strict=True):
                legal["text"] = str(move)
            assert strict_json(Stdio(GREEDY).decision(view, played, 0.25, math.inf)) == expected
    options = {"a": "\n\u2028é", "seat": 0, "seed": "0", "cap": math.inf}
    stdio = Stdio(replace(GREEDY, options=options))
    for seat, seed in [(0, 0), (1, 2**53)]:
        seating = Seating(state.board, Rules(), seats, seat, seed, Clocks(), state.areas)
        start = messages.start(seating, options)
        assert strict_json(stdio.start(seating)) == as_protobuf_writes_it(start)
    end = messages.game_over(state.result(), played)
    assert strict_json(stdio.game_over(state.result(), played)) == as_protobuf_writes_it(end)


@pytest.mark.parametrize(
    "move", [Bid(2**31), Buy("wood", 1), Build("\ud800"), Build("x" * 99_999), Move("cheat")]
)
def test_a_move_that_cannot_be_sent_is_illegal(move):
    with pytest.raises(Faulted) as raised:
        messages.answer(move)
    assert raised.value.kind == "illegal"


def mutants(message, rng, count):
    """Copies of a message with a few bytes changed or cut, those that still parse."""
    whole = message.SerializeToString()
    for _ in range(count):
        data = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([1, 1, 1, 2])] = [rng.choice([0, 1, 3, rng.randrange(256)])]
        with contextlib.suppress(DecodeError):
            yield type(message).FromString(bytes(data))


def test_a_damaged_view_is_read_or_refused():
    rng, outcomes = random.Random(1), set()
    for number, state in enumerate(positions(2, "europe")):
        for mutant in mutants(decision_at(state).view, rng, 0 if number % 4 else 60):
            try:
                view_from(mutant, state.board, state.rules).legal_moves()
                outcomes.add("read")
            except SetupError:
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_a_damaged_start_is_read_or_refused():
    start = messages.start(Seating(odd_board(), Rules(), 4, 0, 1, Clocks())).start
    outcomes = set()
    for mutant in mutants(start, random.Random(1), 600):
        try:
            messages.seating_in(mutant)
            outcomes.add("read")
        except SetupError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_a_damaged_reply_is_a_move_or_a_fault():
    rng, outcomes = random.Random(1), set()
    for state in positions(3, "europe"):
        reply = PlayResponse(move=rng.choice(decision_at(state).legal_moves).move)
        for mutant in mutants(reply, rng, 20):
            try:
                state.copy().play(messages.move_in(messages.expect(mutant, "move"), 0))
                outcomes.add("played")
            except (Faulted, powergrid.IllegalMove) as error:
                outcomes.add(type(error).__name__)
    assert outcomes == {"played", "Faulted", "IllegalMove"}


@pytest.mark.parametrize(
    "unknown",
    [
        b"\xf8\x07\x01",
        b"\xb2\x01\x02ab",
        b"\xb5\x01abcd",
        b"\xb3\x01\x08\x01\xb4\x01",
        b"\x12\x01a",
    ],
    ids=["a high number", "text", "four bytes", "a group", "a known number of another type"],
)
def test_a_view_is_read_whatever_a_newer_referee_adds(unknown):
    *_, state = itertools.islice(positions(4, "europe"), 100)
    message = decision_at(state).view
    for part in (message, message.players[0], message.current_market[0], message.deck):
        part.MergeFromString(unknown if part is message else b"\xb2\x01\x02ab")
    assert view_from(message, state.board, state.rules) == state.view(state.to_move)
