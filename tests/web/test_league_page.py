"""The page while a league changes, ends or restarts, and with awkward names, in Chromium."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from arena.cli.main import main
from arena.model.games import Fault, FaultKind
from arena.results.rows import Progress
from arena.web.serving import serving
from support import records
from support.cli import wait_until
from support.pages import data, exported_site, leave, page_server, played, store

LONG = [f"cs101-autumn-term-power-grid-submission-team-{n:02}-final-bot" for n in range(10)]
# Chromium cannot be hidden from a test, so this does what hiding does to a page's timers.
HIDE = """() => {
    const timers = { setTimeout, setInterval };
    Object.defineProperty(document, "hidden", { get: () => setTimeout !== timers.setTimeout });
    window.setTimeout = window.setInterval = () => {};
    window.unhide = () => void Object.assign(window, timers);
}"""


@pytest.fixture
def printed(capsys):
    """What a command prints."""

    def printed(*args):
        assert main(list(map(str, args))) == 0
        return capsys.readouterr().out

    return printed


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
    with records.writer(path, "a", served=True) as writer, page_server(path) as url:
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
    with records.writer(path, "a b@new"), page_server(path) as url:
        new, old = data(url, "bot?name=b"), data(url, "bot?name=b&version=1")
        assert "from 1 to 2" in data(url, "bot?name=b&version=3", 404)["message"]
    assert (new["row"]["games"], new["latest"]) == ("0", [])
    assert (old["row"]["faults"], len(old["faults"]), old["row"]["counts"]) == ("2", 2, False)


@pytest.mark.parametrize("exported", [False, True])
def test_each_version_has_the_figures_that_the_terminal_gives_it(page, tmp_path, printed, exported):
    path, real = tmp_path / "league.db", played(["a", "b"])
    for number, wins in enumerate([3, 6, 2], 1):
        both = f"a b@v{number}", f"b@v{number} a"
        games = records.games(4, both[0], decisions=50) + records.games(wins, both[1], decisions=50)
        with records.writer(path, both[0]) as writer:
            writer.store([replace(game, transcript=real.transcript, seed=1) for game in games])
    versions = json.loads(printed("standings", path, "--bot", "b", "--json"))["versions"]
    doubts = ["?", "", "?"]  # the two with the fewest games are provisional
    expected = [
        [f"{v['elo']:.0f}{doubt} ± {v['high'] - v['elo']:.0f}", str(v["games"])]
        for v, doubt in zip(versions, doubts, strict=True)
    ]
    assert [games for _, games in expected] == ["7", "10", "6"]
    with (exported_site if exported else page_server)(path) as url:
        page.goto(f"{url}#/bots/b")
        listed = page.locator(".versions td:is(:nth-child(2), :nth-child(3))")
        expect(listed).to_have_text([cell for row in reversed(expected) for cell in row])
        expect(page.locator(".versions th").last).to_have_text("First run")
        for number, figures in enumerate(expected, 1):
            page.locator(".versions").get_by_role("link", name=f"v{number} ").click()
            expect(page.locator("h1")).to_have_text(f"bv{number}")
            assert page.locator(".tiles dd").all_text_contents()[:2] == figures
            games = int(figures[1])
            expect(page.locator("tr", has_text="Decisions")).to_have_text(f"Decisions{50 * games}")
            expect(page.locator("tr", has_text="europe").last).to_contain_text(f"europe{games}")
            left_out = exported and number < 3
            expect(page.locator("a.game")).to_have_count(0 if left_out else min(games, 8))
            expect(page.get_by_text("not on this site")).to_have_count(int(left_out))
        page.get_by_role("link", name="All its games").click()
        expect(page.locator("a.game")).to_have_count(6)
        page.get_by_role("link", name="Every version").click()
        expect(page.locator(".total")).not_to_contain_text("Every version")
        expect(page.locator(".total")).to_contain_text("6 games" if exported else "23 games")
        expect(page.get_by_text("does not count")).to_have_count(0 if exported else 17)
        expect(page.get_by_text("not on this site")).to_have_count(int(exported))
        leave(page)


def test_a_row_names_its_owner_and_says_whether_the_bot_is_playing(page, tmp_path):
    path = tmp_path / "contest.db"
    with records.writer(path, "house", served=True) as writer:
        writer.enter("Ohm", "", owner="Ohm")
        for version in ("old", "new"):
            writer.enter("spark", version, owner="Volt")
            writer.set_online("spark", True)
            writer.store(ring(["house", f"spark@{version}"], 1))
        writer.report(Progress(4, postponed=("house",)))
        with page_server(path) as url:
            page.goto(url)
            expect(page.locator(".standings .owner")).to_have_text(["Volt"])
            expect(page.locator(".standings .light")).to_have_text(["postponed", "online"])
            titles = {"spark": "sparkv2online", "spark?version=1": "sparkv1", "Ohm": "Ohm"}
            for address, title in ({"house": "housepostponed"} | titles).items():
                page.goto(f"{url}#/bots/{address}")
                expect(page.locator("h1")).to_have_text(title)
            expect(page.locator(".title")).not_to_contain_text("entered by")
            expect(page.locator(".versions th").last).to_have_text("Arrived")
            leave(page)


@pytest.mark.parametrize("anchor", [None, "weak"])
def test_the_chart_keeps_its_scale_when_a_bot_joins_the_main_field(tmp_path, anchor):
    path = tmp_path / "league.db"
    with records.writer(path, "a b weak hopeless", anchor=anchor) as writer:
        for turn in range(32):
            weak = "weak b" if turn in (20, 26) else "b weak"
            writer.store(list(map(records.game, ["a b", "b a", weak, "weak hopeless"])))
    with page_server(path) as url:
        league, own = data(url, "league"), data(url, "bot?name=a")["history"]
    lines = {line["name"]: line["elo"] for line in league["history"]["lines"]}
    assert {name: elo[-1] for name, elo in lines.items()} == {
        row["name"]: row["interval"][1] for row in league["rows"] if row["name"] != "hopeless"
    }
    assert max(abs(after - before) for before, after in pairwise(lines["a"])) < 50
    assert lines["weak"].count(None) == 20
    assert (own["games"], own["lines"][0]["elo"]) == (list(range(2, 65, 2)), lines["a"])


def test_the_search_and_the_filter_ignore_case_and_accents(page, tmp_path):
    typed = {"lodz": "Łódź", "strasse": "Straße", "AERO": "Ærø", "isik": "I\u015f\u0131k"}
    typed |= {"οδοσ": "Οδός 9", "STRA\u1e9eE": "Straße", "lod": "Łódź", "Bot": "Bot"}
    names = sorted({*typed.values(), "A Bot"})
    with page_server(store(tmp_path / "league.db", ring(names, 1))) as url:
        page.goto(f"{url}#/games")
        for text, name in typed.items():
            page.get_by_label("Find a bot").fill(text)
            expect(page.locator("#search a bdi").first).to_have_text(name)
            page.keyboard.press("Escape")
            page.get_by_label("Only this bot").fill(text)
            page.keyboard.press("Enter")
            expect(page.locator("h1")).to_have_text(f"Games of {name}")
        leave(page)


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    path, names = tmp_path_factory.mktemp("names") / "contest.db", ["house", *LONG]
    with records.writer(path, "house", served=True) as writer, page_server(path) as url:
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
        labels = [label.bounding_box() for label in page.locator("th.scale span:visible").all()]
        assert labels
        assert all(a["x"] + a["width"] + 2 < b["x"] for a, b in pairwise(labels)), width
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
    with records.writer(path, "b c", served=True) as writer, page_server(path) as url:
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
    with page_server(path) as url:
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


def test_a_bots_page_has_the_figures_of_arena_stats(page, tmp_path, printed):
    path = store(tmp_path / "league.db", [played(["a", "b", "c"], seed=n) for n in range(6)])
    words = " ".join(printed("stats", path, "--bot", "a").split())
    [expected] = json.loads(printed("stats", path, "--bot", "a", "--json"))["bots"]
    with page_server(path) as url:
        page.goto(f"{url}#/bots/a")
        expect(page.locator(".statistics path")).to_have_count(3 * 2)
        rows = page.locator(".statistics tbody tr").all_inner_texts()
        assert rows
        assert [row for row in rows if " ".join(row.split()) not in words] == []
        assert page.locator(".findings").text_content() in words
        cities = data(url, "bot?name=a")["stats"]["charts"][0]["own"]
        leave(page)
    means = [each["cities"] for each in expected["by_round"]]
    assert cities == pytest.approx(means[: len(cities)], abs=1e-3)
