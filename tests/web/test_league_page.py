"""The page while a league changes, ends or restarts, and with awkward names, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from arena.model.games import Fault, FaultKind
from arena.results.rows import Progress
from arena.web.serving import serving
from support import records
from support.cli import arena, wait_until
from support.pages import data, leave, played, store

LONG = [f"cs101-autumn-term-power-grid-submission-team-{n:02}-final-bot" for n in range(10)]
# Chromium cannot be hidden from a test, so this does what hiding does to a page's timers.
HIDE = """() => {
    const timers = { setTimeout, setInterval };
    Object.defineProperty(document, "hidden", { get: () => setTimeout !== timers.setTimeout });
    window.setTimeout = window.setInterval = () => {};
    window.unhide = () => void Object.assign(window, timers);
}"""


def ring(names, *steps):
    return [records.game([a, names[n - step]]) for step in steps for n, a in enumerate(names)]


def test_a_hidden_tab_ends_on_the_last_table_of_a_large_field(page, tmp_path):
    path, names = tmp_path / "league.db", [f"bot{number}" for number in range(300)]
    late = [records.game(["bot299", name]) for name in names[:60]] + [records.game("bot0 bot299")]
    with records.writer(path, names) as writer, serving(path, None, hand_over=True) as (url, _):
        writer.store(ring(names, 1, 7, 31))
        writer.report(Progress(900, 961))
        page.goto(url)
        expect(page.locator(".live")).to_be_visible()
        assert page.locator(".standings .bot").first.text_content() != "bot299"
        page.evaluate(HIDE)
        page.wait_for_event("request", lambda request: "data/status" in request.url)
        writer.store(late)
        writer.report(Progress(961, 961, running=False))
        page.context.unroute_all()  # a route would hold the page's requests while this test waits
    expect(page.locator(".ended")).to_have_text("Finished")
    expect(page.locator(".facts")).to_contain_text("961 games")
    expect(page.locator(".standings .bot").first).to_have_text("bot299")
    page.evaluate("unhide()")
    page.locator(".standings .bot").first.click()
    expect(page.locator("#offline")).to_contain_text("The command has ended")
    expect(page.locator(".standings .bot").first).to_have_text("bot299")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("Page 2 of 6")
    leave(page, "net::ERR_")


def test_each_figure_belongs_to_a_named_version(page, tmp_path):
    path, tiles = tmp_path / "contest.db", page.locator(".tiles dd")
    crash = {1: Fault(FaultKind.CRASH, "private")}
    with records.writer(path, "a", served=True) as writer, serving(path, None) as (url, _):
        page.goto(f"{url}#/bots/mine")
        expect(page.locator(".message")).to_have_text("This league has no such bot.")
        writer.enter("mine", "first", owner="ann")
        writer.store(records.games(3, "a mine@first", faults=crash))
        expect(tiles.nth(4)).to_have_text("3")
        expect(page.locator(".note", has_text="arena games --faults")).to_be_visible()
        writer.enter("mine", "second", owner="ann")
        writer.store([records.game("mine@second a"), records.game("a mine@second")])
        expect(page.locator("h1")).to_have_text("minev2")
        expect(tiles.nth(1)).to_have_text("2")
        expect(tiles.nth(4)).to_have_text("0")
        expect(page.locator(".cause")).to_have_count(0)
        expect(page.locator("a.game")).to_have_text(["5", "4"])
        writer.retire("mine")
        expect(page.locator(".title")).to_contain_text("Retired")
        expect(tiles.nth(1)).to_have_text("2")
        page.get_by_role("link", name="v1 first").click()
        expect(page.locator("h1")).to_have_text("minev1")
        expect(page.locator(".cause")).to_have_count(3)
        page.get_by_role("link", name="All its faults").click()
        expect(page.locator(".total")).to_contain_text("3 faults")
        page.goto(f"{url}#/games?bot=Mine&faults")
        expect(page.locator(".message")).to_contain_text("no such bot. There is one called mine.")
        assert data(url, "games?bot=mine")["total"] == "5 games"
        leave(page, "404")


def test_a_leagues_old_version_keeps_its_games_though_they_do_not_count(tmp_path):
    path = tmp_path / "league.db"
    with records.writer(path, "a b@old") as writer:
        writer.store(records.games(2, "a b@old", faults={1: records.CRASH}))
    with records.writer(path, "a b@new"), serving(path, None) as (url, _):
        new, old = data(url, "bot?name=b"), data(url, "bot?name=b&version=1")
        assert "from 1 to 2" in data(url, "bot?name=b&version=3", 404)["message"]
    assert (new["row"]["games"], new["latest"]) == ("0", [])
    assert (old["row"]["faults"], len(old["faults"]), old["row"]["counts"]) == ("2", 2, False)


def test_an_earlier_version_has_the_rating_that_the_terminal_gives_it(tmp_path):
    path = tmp_path / "league.db"
    with records.writer(path, "a b@old") as writer:
        writer.store(records.games(6, "a b@old") + records.games(3, "b@old a"))
    with records.writer(path, "a b@new"), serving(path, None) as (url, _):
        old, _ = json.loads(arena("standings", path, "--bot", "b", "--json").stdout)["versions"]
        interval = [old["low"], old["elo"], old["high"]]
        assert None not in interval
        wait_until(lambda: data(url, "bot?name=b&version=1")["row"]["interval"] == interval)


def test_an_owner_is_named_unless_the_bot_has_that_name(page, tmp_path):
    path = tmp_path / "contest.db"
    with records.writer(path, "house", served=True) as writer, serving(path, None) as (url, _):
        writer.enter("Ohm", "", owner="Ohm")
        writer.enter("spark", "", owner="Volt")
        page.goto(url)
        expect(page.locator(".standings .owner")).to_have_text(["Volt"])
        page.goto(f"{url}#/bots/Ohm")
        expect(page.locator("h1")).to_contain_text("Ohm")
        expect(page.locator(".title")).not_to_contain_text("entered by")


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    path, names = tmp_path_factory.mktemp("names") / "contest.db", ["house", *LONG]
    with records.writer(path, "house", served=True) as writer, serving(path, None) as (url, _):
        for number, name in enumerate(LONG):
            writer.enter(name, "", owner=f"Zoë and the rest of table {number}")
            writer.set_online(name, number > 0)
        writer.store(ring(names, 1, 2, 3, 4) + ring(names[:6], 1, 2))
        yield url, writer


def test_long_names_can_be_told_apart_and_nothing_overlaps(page, contest):
    url, writer = contest
    writer.report(Progress(56))
    page.goto(url)
    expect(page.locator(".standings .offline")).to_have_text("offline")
    expect(page.locator(".facts")).to_contain_text("9 of 10 entrants online")
    for width in (320, 720, 1130, 1280, 1920):
        page.set_viewport_size({"width": width, "height": 900})
        cut = page.locator(
            "html, .panel:has(.standings), .standings .bot, .finishers bdi"
        ).evaluate_all(
            "(all) => all.filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.className)"
        )
        assert cut == [], width
        expect(page.locator("td.faults").first).to_be_in_viewport(ratio=1)
    for labels in (".ends > span", ".grid .bot"):
        starts = [text[:8] for text in page.locator(labels).all_text_contents()]
        assert len(set(starts)) == len(starts) >= 8


def test_the_search_box_finds_a_bot_and_back_keeps_the_place(page, contest):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(contest[0])
    page.get_by_label("Find a bot").fill("zoe TEAM-07")
    expect(page.locator("#search a")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.locator("h1 bdi")).to_have_text(LONG[7])
    page.go_back()
    card = page.locator(".standings tbody tr").nth(8)
    card.scroll_into_view_if_needed()
    name, top = card.locator(".bot").text_content(), page.evaluate("scrollY")
    card.click()
    expect(page.locator("h1 bdi")).to_have_text(name)
    assert page.evaluate("scrollY") == 0 < top
    page.go_back()
    wait_until(lambda: page.evaluate("scrollY") == top)


def test_a_press_opens_the_row_that_was_pressed(page, contest):
    url, writer = contest
    page.goto(f"{url}#/games")
    newest = page.locator("a.game").first
    number = newest.text_content()
    newest.hover()
    page.mouse.down()
    writer.store(records.games(3, LONG[:2]))
    page.wait_for_event(
        "response",
        lambda got: "data/games" in got.url and got.json()["games"][0]["id"] > int(number),
    )
    page.wait_for_event("request", lambda request: "data/status" in request.url)
    page.mouse.up()
    expect(page).to_have_url(f"{url}#/games/{number}")
    leave(page, "500")  # the moves of these games are not real


def test_a_newcomer_changes_no_colour(tmp_path):
    def colours():
        return {line["name"]: line["colour"] for line in data(url, "league")["history"]["lines"]}

    path = tmp_path / "contest.db"
    with records.writer(path, "b c", served=True) as writer, serving(path, None) as (url, _):
        writer.store(ring(["b", "c"], 1, 1))
        before = wait_until(colours)
        writer.enter("a", "")
        writer.store(ring(["a", "b"], 1, 1))
        after = wait_until(lambda: len(now := colours()) == 3 and now)
    assert after == before | {"a": 2}


def test_a_proxy_may_add_a_charset(page, contest):
    page.route(
        "**/data/**",
        lambda route: route.fulfill(
            response=route.fetch(), content_type="application/json; charset=utf-8"
        ),
    )
    page.goto(contest[0])
    expect(page.locator(".standings tbody tr")).to_have_count(11)
    expect(page.locator("#offline")).to_be_hidden()
    page.unroute_all(behavior="ignoreErrors")


def test_a_replay_on_small_screens_and_after_a_restart(page, tmp_path):
    game = played(["עברית", "b", "c"], seed=3)
    path = store(tmp_path / "league.db", [game])
    with serving(path, None) as (url, _):
        moves = data(url, "replay?game=1")["moves"]
        own = next(n for n, move in enumerate(moves, 1) if move["seat"] == 0)
        page.set_viewport_size({"width": 390, "height": 760})
        page.goto(f"{url}#/games/1?move={own}")
        sentence = page.locator(".caption strong")
        assert sentence.locator("bdi").bounding_box()["x"] == sentence.bounding_box()["x"]

        built = max(n for n, move in enumerate(moves[:200]) if move["city"])
        page.goto("about:blank")
        page.goto(f"{url}#/games/1?move={built + 2}")
        expect(page.locator(f'[data-city="{moves[built]["city"]}"]')).to_be_in_viewport(ratio=1)

        bid = max(n for n, m in enumerate(moves, 1) if m["action"].split()[1] in ("offers", "bids"))
        page.goto(f"{url}#/games/1?move={bid}")
        sticker = page.locator(".bid").bounding_box()
        assert (
            sticker["y"] + sticker["height"]
            <= page.locator(".plant:has(.bid) > b").bounding_box()["y"]
        )

        page.set_viewport_size({"width": 760, "height": 360})
        page.evaluate("scrollTo(0, 0)")
        for part in (".map", ".controls"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)

        line = page.locator(".moves [data-move]").nth(3)
        number = line.get_attribute("data-move")
        line.dblclick()
        expect(page.locator(".counter")).to_contain_text(f"Move {number} of")

        expect(page.locator("#restarted")).to_be_hidden()
        store(path, [played(["x", "y"])], restart=True)
        expect(page.locator("#restarted")).to_be_visible()
        leave(page)


def test_a_bots_page_has_the_figures_of_arena_stats(page, tmp_path):
    path = store(tmp_path / "league.db", [played(["a", "b", "c"], seed=n) for n in range(6)])
    printed = " ".join(arena("stats", path, "--bot", "a").stdout.split())
    [expected] = json.loads(arena("stats", path, "--bot", "a", "--json").stdout)["bots"]
    with serving(path, None) as (url, _):
        page.goto(f"{url}#/bots/a")
        expect(page.locator(".statistics path")).to_have_count(3 * 2)
        rows = page.locator(".statistics tbody tr").all_inner_texts()
        assert rows
        assert [row for row in rows if " ".join(row.split()) not in printed] == []
        assert page.locator(".findings").text_content() in printed
        cities = data(url, "bot?name=a")["stats"]["charts"][0]["own"]
        leave(page)
    means = [each["cities"] for each in expected["by_round"]]
    assert cities == pytest.approx(means[: len(cities)], abs=1e-3)
