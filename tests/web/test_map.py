"""The engine's drawing, measured as Chromium lays it out."""

import itertools
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import powergrid
from arena.league.file import load_league
from powergrid import BOARDS, Board, load_board
from powergrid.drawing import board_svg, svg
from support.contests import HOUSE
from support.pages import MARKUP, played

BOXES = """(selector) => [...document.querySelectorAll(selector)].map((element) => {
    const { x, y, width, height } = element.getBBox();
    return [element.textContent, x, y, x + width, y + height];
})"""
# The cities that a road passes under, beyond the two that it joins.
DETOURS = """() => {
    const cards = [...document.querySelectorAll(".pg-site > rect")];
    return [...document.querySelectorAll(".pg-road")].filter((road) => {
        const length = road.getTotalLength();
        const dots = Array.from({ length: 41 }, (_, n) => road.getPointAtLength(length * n / 40));
        return cards.filter((card) => dots.some((dot) => card.isPointInFill(dot))).length !== 2;
    }).length;
}"""
# Machado, Oliveira and Fernandes (2009), on linear RGB.
SIGHTS = {
    "usual": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def changed(name, change):
    """A user's board: a built-in one with `change(number, city)` made to each city."""
    data = load_board(name).to_dict()
    data["cities"] = [city | change(number, city) for number, city in enumerate(data["cities"])]
    return Board.from_dict(data)


def invented(count, links, **more):
    cities = [{"id": f"c{n}", "name": f"City {n}", "area": "a"} for n in range(count)]
    connections = [{"a": f"c{a}", "b": f"c{b}", "cost": 5 + a} for a, b in links]
    map = {"areas": [{"id": "a"}], "cities": cities, "connections": connections}
    return Board.from_dict({"id": "mine", **map, **more})


USERS_BOARDS = {
    "coordinates": lambda: changed("europe", lambda n, city: {"lat": city["lat"] + 0.01}),
    "crowded": lambda: changed("north_america", lambda n, city: {"lat": city["lat"] + 0.01}),
    "no coordinates": lambda: changed("north_america", lambda n, city: {"lat": None, "lon": None}),
    "some missing": lambda: changed(
        "europe", lambda n, c: {} if n % 4 else {"lat": None, "lon": None}
    ),
    "all in one place": lambda: changed("europe", lambda n, city: {"lat": 0, "lon": 0}),
    "on a line": lambda: changed("europe", lambda n, city: {"lat": 0}),
    "long names": lambda: changed("europe", lambda n, city: {"name": f"{n} {'W東'[n % 2] * 50}"}),
    "one city": lambda: invented(1, []),
    "no connections": lambda: invented(9, []),
    "all connected": lambda: invented(8, itertools.combinations(range(8), 2)),
    "200 cities": lambda: invented(200, [(n, n + d) for n in range(186) for d in (1, 14)]),
}


def whole(board):
    return board_svg(board, [area.id for area in board.areas])


def overlaps(boxes):
    return [
        (a[0], b[0])
        for a, b in itertools.combinations(boxes, 2)
        if a[1] < b[3] and b[1] < a[3] and a[2] < b[4] and b[2] < a[4]
    ]


@pytest.mark.parametrize("name", [*BOARDS, *USERS_BOARDS])
def test_no_two_labels_overlap_or_leave_the_paper(page, name):
    board = load_board(name) if name in BOARDS else USERS_BOARDS[name]()
    page.set_content(whole(board))
    texts, plates = page.evaluate(BOXES, "text"), page.evaluate(BOXES, ".pg-site, .pg-cost")
    assert len(texts) > 3 * len(board.cities)
    assert overlaps(texts) == []
    assert overlaps(plates) == []
    left, top, width, height = map(float, page.get_attribute("svg", "viewBox").split())
    assert all(left < x0 and x1 < left + width for _, x0, _, x1, _ in plates)
    assert all(top < y0 and y1 < top + height for _, _, y0, _, y1 in plates)


@pytest.mark.parametrize("name", BOARDS)
def test_a_built_in_map_is_compact_and_no_road_passes_under_a_city(page, name):
    page.set_content(whole(load_board(name)))
    assert float(page.get_attribute("svg", "width")) < 1300
    assert page.evaluate(DETOURS) == 0


def test_every_cost_is_on_the_road_between_its_cities(page):
    board = load_board("europe")
    page.set_content(whole(board))
    drawn = page.evaluate("""() => {
        const cities = [...document.querySelectorAll("[data-city]")];
        const at = (point) => cities.find((city) =>
            city.parentNode.querySelector("rect").isPointInFill(point)).dataset.city;
        return [...document.querySelectorAll(".pg-road")].map((road, n) => {
            const cost = document.querySelectorAll(".pg-cost")[n];
            const { x, y, width, height } = cost.querySelector("rect").getBBox();
            const ends = [0, road.getTotalLength()].map((far) => at(road.getPointAtLength(far)));
            const on = road.isPointInStroke(new DOMPoint(x + width / 2, y + height / 2));
            return [...ends.sort(), on ? Number(cost.textContent) : null];
        });
    }""")
    assert sorted(drawn) == sorted([*sorted([a, b]), cost] for a, b, cost in board.connections)


def test_a_users_board_follows_its_coordinates(page):
    board = changed("europe", lambda n, city: {"lon": -city["lon"]})
    page.set_content(whole(board))
    _, xs, ys, *_ = zip(*page.evaluate(BOXES, "[data-city]"), strict=True)
    assert np.corrcoef(xs, [city.lon for city in board.cities])[0, 1] > 0.97
    assert np.corrcoef(ys, [city.lat for city in board.cities])[0, 1] < -0.97


@pytest.mark.parametrize(("shift", "west"), [(170, -180), (0, 0)])
def test_a_board_is_drawn_whole_where_its_longitudes_wrap(page, shift, west):
    board = changed("europe", lambda n, city: {"lon": (city["lon"] + shift - west) % 360 + west})
    page.set_content(whole(board))
    _, xs, *_ = zip(*page.evaluate(BOXES, "[data-city]"), strict=True)
    assert np.corrcoef(xs, [city.lon for city in load_board("europe").cities])[0, 1] > 0.97


def test_an_unknown_colour_gets_a_warning_and_a_free_one(tmp_path):
    text = (Path(powergrid.__file__).parent / "boards/europe.toml").read_text("utf-8")
    text = text.replace('"purple"', '"sand"').replace('"red"', '"salmon"')
    (tmp_path / "own.toml").write_text(text, "utf-8")
    (tmp_path / "league.toml").write_text(f'boards = ["own.toml"]\n{HOUSE}')
    league = load_league(tmp_path / "league.toml")
    colours = set(re.findall(r' color="(.*?)"', whole(league.boards[0])))
    assert ("sand" in colours, "salmon" in colours, len(colours)) == (False, True, 7)
    assert "in place of 'sand'." in " ".join(league.notes)


def test_a_metropolis_is_one_card_unless_its_halves_differ():
    data = load_board("north_america").to_dict()
    assert ">New York</text>" in whole(Board.from_dict(data))
    next(c for c in data["connections"] if c["b"] == "new_york_2")["cost"] += 1
    assert ">New York 2</text>" in whole(Board.from_dict(data))


def test_a_state_and_a_view_show_themselves_with_every_slot():
    record = played(["a", "b"], "north_america")
    state = record.opening()
    for turn in record.moves:
        state.play(turn.move)
    assert state._repr_svg_() == state.view(0)._repr_svg_() == svg(state)
    drawn = {
        city.get("data-city"): [owner for slot in city if (owner := slot.get("data-pg-owner"))]
        for city in ElementTree.fromstring(svg(state)).iterfind(".//*[@data-city]")
    }
    assert any("trust" in owners for owners in drawn.values())
    for city in state.cities:
        assert drawn[city] == list(map(str, state.slots(city)))
    assert f"Seat 1 · {state.players[1].money} Elektro" in svg(state)


def test_a_boards_names_stay_text(page):
    data = changed("europe", lambda n, city: {"name": f'{n}"{MARKUP}'}).to_dict()
    data["name"] = data["areas"][0]["name"] = f'"{MARKUP}'
    picture = svg(powergrid.new_game(4, Board.from_dict(data), 1))
    ElementTree.fromstring(picture)
    page.set_content(picture)
    assert page.locator("img").count() == 0
    assert page.locator(".pg-site title").first.text_content() == f'0"{MARKUP}'


def test_the_largest_board_is_drawn_with_every_cost():
    links = random.Random(1).sample(list(itertools.combinations(range(200), 2)), 2000)
    assert whole(invented(200, links)).count('class="pg-cost"') == 2000


@pytest.mark.parametrize("sight", SIGHTS)
def test_colour_blind_readers_can_tell_the_players_apart(sight):
    def lab(colour):
        rgb = np.array(list(bytes.fromhex(colour))) / 255
        linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
        to_xyz = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
        x, y, z = np.cbrt(to_xyz @ np.clip(SIGHTS[sight] @ linear, 0, 1))
        return np.array([116 * y, 500 * (x - y), 200 * (y - z)])

    colours = list(map(lab, re.findall(r"--pg-owner: #(\w{6})", whole(load_board("europe")))))
    assert len(colours) == 6
    for seats, least in ((4, 30), (6, 15)):
        pairs = itertools.combinations(colours[:seats], 2)
        assert min(np.linalg.norm(a - b) for a, b in pairs) > least
