"""The replay viewer in Chromium, served and as one file."""

import re

import pytest
from playwright.sync_api import expect

from arena.narration import scenes
from arena.web.serving import serving
from support.cli import arena
from support.pages import FAULT, MARKUP, played, store

NAMES = ["ada", MARKUP, "עברית", "ada"]
SHOWN = """() => {
    const all = (selector, within = document) => [...within.querySelectorAll(selector)];
    const numbers = (selector, within) => all(selector, within).map((e) => Number(e.textContent));
    const owners = (city) => all("[data-pg-owner]", city).map((slot) => slot.dataset.pgOwner);
    const by = (key, read, inside = "") =>
        Object.fromEntries(all(`${inside} [data-${key}]`).map((e) => [e.dataset[key], read(e)]));
    return {
        stage: all(".status strong").map((e) => e.textContent),
        slots: by("city", owners, ":not(.pg-out) >"),
        players: by("seat", (row) => [
            numbers(".money, .cities, .plant b", row),
            all(".stock > span", row).map((e) => e.title)]),
        market: numbers(".cards [data-fuel] > b"),
        tracks: by("track", (row) => all("[data-fuel]", row).length),
    };
}"""


@pytest.fixture(scope="module")
def games():
    return [
        played(NAMES, faults={1: FAULT}, discount_token=True),
        played(NAMES, "north_america", seed=2, discount_token=True),
    ]


@pytest.fixture(scope="module")
def results(games, tmp_path_factory):
    return store(tmp_path_factory.mktemp("viewer") / "league.db", games, name=MARKUP)


@pytest.fixture(scope="module")
def url(results):
    with serving(results, None) as (url, _):
        yield url


def positions(record):
    return [record.opening(), *(scene.after for scene in scenes(record))]


def expected(state):
    return {
        "stage": [f"Round {state.round}", f"Step {state.step}"],
        "slots": {city: list(map(str, state.slots(city))) for city in state.cities},
        "players": {
            str(player.seat): [
                [player.money, player.city_count, *player.plants],
                [f"{count} {fuel}" for fuel, count in player.fuel.items() if count],
            ]
            for player in state.players
        },
        "market": list(state.market),
        "tracks": state.tracks,
    }


def arrives(page, move):
    expect(page.locator(".counter")).to_contain_text(f"Move {move} of")


def walk(page, record):
    """Step through the whole game by the keyboard, and compare each position with the engine's."""
    arrives(page, 0)
    states = positions(record)
    shown = page.evaluate(
        f"""(count) => Array.from({{ length: count }}, () => {{
            const position = ({SHOWN})();
            dispatchEvent(new KeyboardEvent("keydown", {{ key: "ArrowRight" }}));
            return position;
        }})""",
        len(states),
    )
    for number, state in enumerate(states):
        assert shown[number] == expected(state), f"after move {number}"


def test_every_position_is_the_engines(page, url, games):
    page.goto(f"{url}#/games/2")
    walk(page, games[1])
    expect(page.locator(".phases")).to_have_text("Game over")
    winner = next(n for n, seat in enumerate(games[1].seats) if seat.place == 1)
    expect(page.locator(f'[data-seat="{winner}"] .won')).to_have_text("1st")
    expect(page.locator(".growth path")).to_have_count(3 * 4)


def test_the_address_names_the_move_and_leads_back_to_it(page, url, games):
    page.goto(f"{url}#/games/1?move=200")
    arrives(page, 200)
    page.keyboard.press("ArrowLeft")
    expect(page).to_have_url(f"{url}#/games/1?move=199")
    page.reload()
    arrives(page, 199)
    scene = list(scenes(games[0]))[198]
    assert page.evaluate(SHOWN) == expected(scene.after)
    assert page.locator("[data-seat]").evaluate_all(
        "(rows) => rows.map((row) => Number(row.dataset.seat))"
    ) == list(scene.after.order)
    expect(page.locator(".caption")).to_contain_text(scene.narration.action)
    expect(page.locator(".moves .current")).to_contain_text(scene.narration.action)
    for text, move in (("7", 7), ("99999", len(games[0].moves)), ("x", 0)):
        page.goto(f"{url}#/games/1?move={text}")
        arrives(page, move)


def test_the_keyboard_and_the_mouse_reach_the_same_moves(page, url, games):
    states = positions(games[0])
    starts = {state.round: number for number, state in reversed(list(enumerate(states)))}
    steps = [
        ("ArrowRight", "Next move", 1),
        ("Shift+ArrowRight", "Next round", starts[2]),
        ("ArrowLeft", "Previous move", starts[2] - 1),
        ("f", "Next fault", FAULT.move),
        ("Shift+ArrowLeft", "Previous round", starts[states[FAULT.move - 1].round]),
        ("End", "End", len(states) - 1),
        ("Home", "Start", 0),
    ]
    page.goto(f"{url}#/games/1")
    arrives(page, 0)
    for key, _, move in steps:
        page.keyboard.press(key)
        arrives(page, move)
    for _, button, move in steps:
        page.get_by_role("button", name=button, exact=True).click()
        arrives(page, move)
    page.get_by_label("Round", exact=True).select_option("Round 5")
    arrives(page, starts[5])
    page.click(f'.moves [data-move="{starts[5] + 3}"]')
    arrives(page, starts[5] + 3)
    page.click(".marks .fault")
    arrives(page, FAULT.move)
    page.get_by_label("Move", exact=True).fill("33")
    arrives(page, 33)


def test_the_market_shows_the_discount_and_the_standing_bid(page, url, games):
    states = list(enumerate(positions(games[1])))
    move, state = next((n, s) for n, s in states if s.discount and not s.auction)
    page.goto(f"{url}#/games/2?move={move}")
    expect(page.locator(".plant:has(.sticker) > b")).to_have_text(str(state.discount))
    move, state = next((n, s) for n, s in states if s.auction and s.auction.bid > s.auction.plant)
    page.goto(f"{url}#/games/2?move={move}")
    expect(page.locator(".plant:has(.bid) > b")).to_have_text(str(state.auction.plant))
    expect(page.locator(".bid")).to_have_text(f"{'ABCD'[state.auction.leader]}{state.auction.bid}")


def test_play_goes_on_until_it_is_paused_or_left(page, url):
    page.clock.install()
    page.goto(f"{url}#/games/1")
    arrives(page, 0)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 3600)
    page.keyboard.press("Space")
    page.clock.run_for(2100)
    arrives(page, 8)
    page.get_by_role("button", name="Pause").click()
    page.clock.run_for(2000)
    arrives(page, 8)
    page.keyboard.press("Space")
    page.get_by_role("link", name="Games").click()
    expect(page.locator("h1")).to_have_text("Games")
    page.keyboard.press("ArrowRight")
    page.clock.run_for(2000)
    assert page.url == f"{url}#/games"


def test_a_fault_leads_to_its_move_and_stays_text(page, url):
    page.goto(f"{url}#/games?faults")
    expect(page.locator(".cause")).to_contain_text(FAULT.message)
    page.click("a.game")
    arrives(page, FAULT.move)
    expect(page.locator(".caption")).to_contain_text(f"{MARKUP} faults here (crash)")
    expect(page.locator(".caption")).to_contain_text(FAULT.message)
    assert page.locator("main img").count() == 0


def test_the_one_file_viewer_works_offline(page, results, games, tmp_path):
    file = tmp_path / "game.html"
    arena("replay", results, 1, "--html", file)
    assert str(results.parent) not in file.read_text("utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    page.goto(f"{file.as_uri()}#/games/1?move=250")
    arrives(page, 250)
    assert page.evaluate(SHOWN) == expected(positions(games[0])[250])
    page.keyboard.press("f")
    expect(page.locator(".caption")).to_contain_text(FAULT.message)
    expect(page).to_have_url(re.compile(f"move={FAULT.move}$"))
    expect(page.locator("#league")).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0
    assert [each for each in requests if not each.startswith(("data:", file.as_uri()))] == []


def test_the_trust_has_its_slots_and_its_place_in_the_order(page, tmp_path):
    record = played(["a", "b"])
    with serving(store(tmp_path / "two.db", [record]), None) as (url, _):
        page.goto(f"{url}#/games/1")
        walk(page, record)
        page.keyboard.press("ArrowLeft")
        expect(page.locator(".player .name").nth(1)).to_have_text("TThe Trust")


@pytest.mark.parametrize(("size", "least"), [((390, 800), 11), ((1920, 1080), 13)])
def test_city_names_are_readable_on_a_phone_and_a_projector(page, url, size, least):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    for game in (1, 2):
        page.goto(f"{url}#/games/{game}?move=300")
        expect(page.locator("h1")).to_contain_text(f"Game {game}")
        pixels = page.locator(".pg-site > text").first.evaluate(
            "(text) => text.getScreenCTM().a * parseFloat(getComputedStyle(text).fontSize)"
        )
        assert pixels >= least
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
