"""The view for a projector, `#/live`, in Chromium."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from arena.results.rows import Progress
from support import records
from support.pages import FAULT, MARKUP, data, exported_site, leave, page_server, played

# Notes each text that the elements of a selector come to have, however briefly.
WATCH = """(selector) => {
    window.seen = [];
    new MutationObserver(() => {
        const text = document.querySelector(selector)?.textContent;
        if (text && text !== seen.at(-1)) seen.push(text);
    }).observe(document.body, { subtree: true, childList: true, characterData: true });
}"""
MISFITS = """(all) => all.filter((each) => {
    const box = each.getBoundingClientRect();
    const spills = each.scrollHeight > each.clientHeight + 1
        || each.scrollWidth > each.clientWidth + 1;
    return spills || box.right > innerWidth || box.bottom > innerHeight || box.height < 20;
}).map((each) => each.className || each.tagName)"""


@pytest.fixture(scope="module")
def real():
    return played(["a", "b"])


def like(real, *names, fault=None):
    """A game with the moves of a real one, which these bots finish in this order."""
    made = records.game(names, faults={len(names) - 1: fault})
    return replace(made, seed=real.seed, transcript=real.transcript)


@pytest.fixture(scope="module")
def finished(tmp_path_factory, real):
    path = tmp_path_factory.mktemp("live") / "league.db"
    with records.writer(path, [MARKUP, "b", "c"]) as writer:
        writer.store([like(real, MARKUP, "b", fault=FAULT), like(real, "b", "c")])
        writer.store([like(real, MARKUP, "b"), like(real, MARKUP, "c")])
        writer.report(Progress(4, 4))
    return path


def top_down(page):
    lines = page.locator(".leader").all()
    return [line.locator("bdi").text_content() for line in sorted(lines, key=height)]


def height(line):
    return line.bounding_box()["y"]


@pytest.mark.parametrize("server", [page_server, exported_site])
def test_the_leaders_games_play_one_after_another(page, finished, server):
    with server(finished) as url:
        page.goto(url)
        page.get_by_role("link", name="Live").click()
        expect(page.locator(".finished")).to_be_visible()
        assert top_down(page) == [MARKUP, "b", "c"]
        expect(page.locator(".now")).to_contain_text("Game 3")
        clip = page.locator(".graph svg").evaluate("(svg) => getComputedStyle(svg).clipPath")
        assert float(re.search(r"([\d.]+)%", clip)[1]) > 0  # the curve keeps the result to itself
        page.goto(f"{url}#/games")
        page.evaluate(WATCH, ".now h2")
        page.goto(f"{url}#/live?speed=1000")
        page.wait_for_function("() => seen.length >= 5")
        assert page.evaluate("seen")[:5] == [f"Game {n} Europe" for n in (3, 4, 2, 1, 3)]
        assert page.locator("main img").count() == 0
        leave(page)


def test_with_reduced_motion_a_game_goes_by_rounds_to_its_result(page, finished):
    page.emulate_media(reduced_motion="reduce")
    with page_server(finished) as url:
        game = data(url, "replay?game=3")
        page.goto(url)
        page.evaluate(WATCH, ".showcase:has(.happening)")
        page.goto(f"{url}#/live?speed=200")
        page.wait_for_function("() => seen.some((text) => text.includes('Result'))")
        *rounds, result = [text for text in page.evaluate("seen") if text.startswith("Game 3")]
        expect(page.locator(".leader").first).to_have_css("transition-duration", "0s")
        leave(page)
    numbers = [int(re.search(r"Round (\d+) ·", text)[1]) for text in rounds]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert len(numbers) > 5
    assert result.endswith(game["verdict"])
    for text, point in ((rounds[0], game["curve"][0]), (result, game["curve"][-1])):
        for seat, chance in zip(game["seats"], point["chances"], strict=True):
            assert f"{seat['name']}{100 * chance:.0f}%" in text


def test_game_after_game_leaves_nothing_behind(page, finished):
    tools = page.context.new_cdp_session(page)

    def held_after(games):
        """The nodes and listeners that the page holds, whether it shows them or not."""
        page.wait_for_function(f"() => seen.length >= {games}")
        tools.send("HeapProfiler.collectGarbage")
        counters = tools.send("Memory.getDOMCounters")
        return counters["nodes"], counters["jsEventListeners"]

    page.emulate_media(reduced_motion="reduce")
    with page_server(finished) as url:
        page.goto(f"{url}#/live?speed=1000")
        page.evaluate(WATCH, ".now h2")
        (nodes, listeners), (later_nodes, later_listeners) = held_after(2), held_after(12)
        shown = page.evaluate("document.querySelectorAll('.showcase *').length")
        leave(page)
    # One game may be on its way out. Keeping each would add ten times what is shown.
    assert later_nodes < nodes + 3 * shown
    assert later_listeners < listeners + 5


def test_it_follows_a_contest_from_before_its_start_and_through_an_outage(page, tmp_path, real):
    path = tmp_path / "contest.db"
    page.clock.install()
    with page_server(path) as url:
        page.goto(f"{url}#/live?speed=20")
        expect(page.locator(".leaders")).to_contain_text("No games yet")
        with records.writer(path, "a b", served=True) as writer:
            writer.store([like(real, "a", "b"), like(real, "a", "b"), like(real, "b", "a")])
            expect(page.locator(".leader .rank")).to_have_text(["1", "2"])
            expect(page.locator(".pg-slot[data-pg-owner='0']").first).to_be_visible()
            expect(page.locator(".news")).to_have_count(0)
    expect(page.locator("#offline")).to_be_visible()
    assert top_down(page) == ["a", "b"]
    expect(page.locator(".pg-map")).to_be_visible()
    with records.writer(path, "a b", served=True) as writer:
        writer.enter("fresh", "", owner="ann")
        writer.store([like(real, "b", "a") for _ in range(4)])
        with page_server(path, urlsplit(url).port):
            expect(page.locator(".leader .news")).to_have_text(["▼1", "▲1", "new"])
            expect(page.locator(".newcomer")).to_contain_text("fresh")
            expect(page.locator("#offline")).to_be_hidden()
            page.wait_for_function(
                "() => !document.getAnimations().some((a) => a.effect.target.matches('.leader'))"
            )
            assert top_down(page) == ["b", "a", "fresh"]
            page.clock.fast_forward(61_000)
            expect(page.locator(".news")).to_have_count(0)
            leave(page, "net::ERR_")


def test_a_large_field_at_six_seats_fits_the_screen(page, tmp_path):
    names = [f"the-long-name-of-a-team-number-{n}-and-of-its-bot" for n in range(300)]
    path, real = tmp_path / "contest.db", played(names[:6], board="north_america")
    games = [replace(like(real, *(names * 2)[n : n + 6]), board=real.board) for n in range(300)]
    with records.writer(path, names, seats=6, served=True) as writer, page_server(path) as url:
        writer.store(games)
        page.goto(f"{url}#/live")
        expect(page.locator(".facts")).to_have_text("Top 10 · 300 games · 300 bots")
        expect(page.locator(".seat")).to_have_count(6)
        writer.enter("last", "")
        expect(page.locator(".newcomer")).to_contain_text("last")
        for width, tall in ((1280, 720), (1920, 1080), (1024, 768)):
            page.set_viewport_size({"width": width, "height": tall})
            parts = page.locator("html, .leaders, .leader, .map, .odds, .seat, .graph, .happening")
            assert parts.evaluate_all(MISFITS) == [], width
            size = page.locator(".leader bdi").first.evaluate("(e) => getComputedStyle(e).fontSize")
            assert float(size.removesuffix("px")) > width / 50
        leave(page)
