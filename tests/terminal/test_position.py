import pytest

import arena
from arena.narration import scenes
from arena.terminal.exhibition import read_move
from arena.terminal.position import map_lines, move_lines, position_lines, question
from powergrid import Build, InvalidMove, Phase, new_game, parse_move

NAMES = ["a\x1b[2J", "a very long name for a bot, as bots go", "c", "d", "e", "f"]


@pytest.fixture(scope="module", params=[(2, "europe"), (6, "north_america")])
def views(request):
    seats, board = request.param
    record = arena.play(["greedy"] * (seats - 1) + ["random"], 1, board=board)
    return [scene.before.view() for scene in scenes(record)][::3]


def first_build():
    state = new_game(3, "europe", 4)
    while state.phase != Phase.BUILDING:
        state.play(state.legal_moves()[-1])
    return state.view()


def test_every_position_is_safe_text_and_shows_what_is_owned(views):
    for view in views:
        lines = [line.plain for line in position_lines(view, NAMES, 80)]
        text = " ".join([*lines, question(view, NAMES)])
        assert text.isprintable()
        assert max(map(len, lines)) <= 80
        plants = [*view.market, *(plant for player in view.players for plant in player.plants)]
        assert all(f" {plant} (" in text for plant in plants)
        [mine] = [line for line in lines if line.startswith("▶")]
        assert f" {view.me.money} " in mine


def test_moves_are_listed_with_their_costs_within_the_width(views):
    for view in views:
        lines = [line.plain for line in move_lines(view, 60)]
        assert max(map(len, lines)) <= 60
        moves, text = view.legal_moves(), " ".join(lines)
        if view.phase in (Phase.BUILDING, Phase.RESOURCES):
            for move in sorted(moves[:-1], key=view.cost)[:18]:
                assert f"{move} ({view.cost(move)})" in text
        else:
            assert all(str(move) in text for move in moves)


def test_the_map_has_every_city_with_its_cost(views):
    view = views[len(views) // 2]
    rows = [line.plain.split() for line in map_lines(view, NAMES, 80)[1:] if line.plain[0] != " "]
    expected = [[city, str(view.city_cost(city) or "-")] for city in view.cities]
    assert [row[:2] for row in rows] == expected


def test_every_move_can_be_typed_with_or_without_its_verb(views):
    for view in views:
        for move in view.legal_moves():
            assert read_move(str(move).upper(), view) == move
            assert read_move(str(move).partition(" ")[2] or "p", view) == move


def test_a_plant_or_a_bid_alone_means_the_minimum():
    state = new_game(3, "europe", 4, discount_token=True)
    lowest, second = state.current_market[:2]
    assert str(read_move(f"{lowest}", state.view())) == f"offer {lowest} for 1"
    assert str(read_move(f"offer {second}", state.view())) == f"offer {second} for {second}"
    state.play(parse_move(f"offer {second} for 20"))
    assert str(read_move("bid", state.view())) == "bid 21"


@pytest.mark.parametrize(
    ("typed", "city"),
    [("München", "munchen"), ("build MÜN", "munchen"), ("Rhein-Main", "rhein_main")],
)
def test_a_city_goes_by_its_name_or_its_start(typed, city):
    assert read_move(typed, first_build()) == Build(city)


def test_a_misspelt_city_is_left_for_the_rules_to_correct():
    assert read_move("berlim", first_build()) == Build("berlim")
    with pytest.raises(InvalidMove, match="Did you mean 'pass'"):
        read_move("pas", first_build())


def test_a_fuel_alone_means_one_token():
    state = new_game(3, "europe", 4)
    while state.phase != Phase.RESOURCES:
        state.play(state.legal_moves()[-1])
    assert {str(read_move(text, state.view())) for text in ("oil", "buy oil")} == {"buy 1 oil"}


def test_a_start_that_fits_several_cities_names_them():
    with pytest.raises(InvalidMove, match="any of bremen, berlin, bucuresti and beograd"):
        read_move("b", first_build())
