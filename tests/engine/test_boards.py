import pickle
import random

import pytest

from powergrid import BOARDS, Board, SetupError, State, load_board, new_game, playout
from support.mangle import mangled
from support.positions import small_board

ISLAND = """\
name = "Île"
areas = [{ id = "coast" }]
cities = [
    { name = "Port Royal", area = "coast" },
    { name = "Étang", area = "Coast", lat = 1.5, lon = 2 },
]
connections = [{ a = "port_royal", b = "Étang", cost = 4 }]

[players]
3 = { end_cities = 2 }

[market.spaces]
coal = [0, 0, 5]

[refill.3]
coal = [1, 1, 1]
"""


def write(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "island.toml"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(("name", "connections"), [("europe", 104), ("north_america", 107)])
def test_the_built_in_maps(name, connections):
    board = load_board(name)
    assert (len(board.areas), len(board.cities), len(board.connections)) == (7, 49, connections)
    assert all(sum(city.area == area.id for city in board.cities) == 7 for area in board.areas)
    assert (len(board.plants), sum(plant.dark for plant in board.plants)) == (42, 13)
    assert Board.from_dict(board.to_dict()) == board
    assert len(pickle.dumps(board)) < 100


def test_a_users_file_brings_its_own_map_and_tables(tmp_path):
    state = new_game(3, write(tmp_path, ISLAND), seed=1)
    assert (state.board.id, state.cities) == ("île", ("port_royal", "étang"))
    assert (state.tracks["coal"], state.fuel_cost("coal"), state.refill["coal"]) == (5, 3, 1)
    assert state.tracks["gas"] == 18
    playout(state, 1)
    assert State.from_dict(state.to_dict()) == state


def test_a_board_with_its_own_plants_does_not_disturb_another():
    data = load_board("europe").to_dict()
    data["plants"][0] |= {"fuel": "green", "burns": 0, "powers": 9}
    changed = new_game(4, Board.from_dict(data), seed=1)
    assert (changed.plant(3).powers, new_game(4, "europe", seed=1).plant(3).powers) == (9, 1)
    assert State.from_dict(changed.to_dict()).plant(3).powers == 9


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    clean = load_board(write(tmp_path, ISLAND))
    saved = ISLAND.replace("\n", "\r\n").replace("[players]", "[Players]")
    assert load_board(write(tmp_path, saved, encoding)) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("connections =", "conections =", "Did you mean 'connections'"),
        ('a = "port_royal"', 'a = "port_royl"', r"connections\[1\].a .* Did you mean 'port_royal'"),
        ('name = "Étang", ', "", r"cities\[2\] needs the key 'name'"),
        ('"Île"', '""', "name must be 1 to 60"),
        ("cost = 4", "cost = -4", "from 0 to 999, not -4"),
        ('b = "Étang"', 'b = "port royal"', "to itself"),
        ('name = "Étang"', 'name = "port-royal"', "'port_royal' is listed twice"),
        ("[1, 1, 1]", "[1, 1]", "refill.3.coal must have 3 entries"),
        ('"Île"', "“Île”", "line 1.*\n.*\nUse straight quotes"),
        ('"Île"', '"\\u001b[2J"', "printable"),
        ("[players]", "#" * 2**20, "larger than the limit of 1 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, old, new, message):
    with pytest.raises(SetupError, match=rf"island\.toml.*{message}"):
        load_board(write(tmp_path, ISLAND.replace(old, new)))


def test_a_city_that_is_cut_off_is_named(tmp_path):
    apart = ISLAND.replace('{ a = "port_royal", b = "Étang", cost = 4 }', "")
    with pytest.raises(SetupError, match="no path leads from 'port_royal' to 'étang'"):
        new_game(3, write(tmp_path, apart))


def test_a_board_too_small_for_the_trust_says_so(tmp_path):
    with pytest.raises(SetupError, match="6 to 62 in all"):
        new_game(2, write(tmp_path, ISLAND))


def test_the_digest_covers_play_and_not_looks():
    board = load_board("europe")
    moved, dearer = board.to_dict(), board.to_dict()
    moved["cities"][0] |= {"lat": 1.0, "name": "Elsewhere"}
    dearer["connections"][0]["cost"] += 1
    assert Board.from_dict(moved).digest == board.digest != Board.from_dict(dearer).digest


def test_the_built_in_boards_play_as_stored_leagues_know_them():
    assert [load_board(name).digest for name in BOARDS] == ["194642472db3aa6f", "36a8afd295d6a33e"]


@pytest.mark.slow
def test_a_damaged_board_is_refused_or_can_be_played():
    rng, played = random.Random(1), 0
    for seed in range(1500):
        try:
            board = Board.from_dict(mangled(small_board().to_dict(), rng))
            state = new_game(2 + seed % 5, board, seed, max_rounds=8)
        except SetupError:
            continue
        playout(state, seed)
        assert State.from_dict(state.to_dict()) == state
        played += 1
    assert 100 < played < 1000
