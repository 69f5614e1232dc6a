"""The curve of win chances and a game's review, on the page."""

import json
import time
from dataclasses import replace

import psutil
import pytest
from playwright.sync_api import expect

from arena.reports.reviews import curve
from arena.web import reviews
from arena.web.game_data import Access, replay
from arena.web.reviews import Reviewer
from arena.web.serving import serving
from support.cli import arena
from support.pages import FAULT, MARKUP, data, played, store

PATIENCE = 600_000  # milliseconds; the reviewer gives way to everything else on the machine


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    games = [played([MARKUP, "ada", "bob"], seed=seed) for seed in (1, 2)]
    return store(tmp_path_factory.mktemp("reviews") / "league.db", games)


@pytest.fixture(scope="module")
def url(results):
    with serving(results, None) as (url, _):
        yield url


@pytest.fixture(scope="module")
def printed(results):
    return json.loads(arena("review", results, 1, "--seat", 0, "--json").stdout)


@pytest.fixture(scope="module")
def short():
    """A game with the Trust that is stopped early, so that it is quick to review."""
    return played(["ada", "bob"], max_rounds=2)


def settled(reviewer, record, seat=0):
    while "waiting" in (answer := reviewer.answer(record, seat)):
        time.sleep(0.02)
    return answer


def test_the_curve_has_the_terminals_figures_and_leads_to_a_move(page, url, printed):
    page.goto(f"{url}#/games/1")
    box, last = page.locator(".graph").bounding_box(), printed["curve"][-1]["moves"]
    for number, point in enumerate(printed["curve"][:-1:7]):
        page.mouse.move(box["x"] + 0.1 + box["width"] * point["moves"] / last, box["y"] + 5)
        if number == 0:
            page.mouse.down()
        expect(page.locator(".counter")).to_contain_text(f"Move {point['moves']} of")
        figures = [f"{100 * chance:.0f}%" for chance in point["chances"]]
        expect(page.locator(".chance b")).to_have_text(figures)


def test_the_review_is_the_terminals_and_shows_each_better_turn(page, url, printed):
    page.goto(f"{url}#/games/1")
    page.get_by_label("Whom to review").select_option("0")
    page.route("**/data/review?*", lambda route: route.fulfill(json={"message": "Busy."}), times=1)
    page.get_by_role("button", name="Review", exact=True).click()
    expect(page.locator(".refusal")).to_have_text("Busy.")
    page.get_by_role("button", name="Try again").click()
    mistakes, rows = printed["mistakes"], page.locator(".mistakes button")
    expect(rows).to_have_count(len(mistakes), timeout=PATIENCE)
    sent = data(url, "review?game=1&seat=0")["mistakes"]
    assert sent == [own | {"pieces": s["pieces"]} for own, s in zip(mistakes, sent, strict=True)]
    expect(page.locator(".graph button")).to_have_count(min(len(mistakes), 6))
    marked = set()
    for row, mistake in zip(rows.all(), mistakes, strict=True):
        expect(row).to_contain_text(f"{mistake['kind']}{mistake['cost']:.0f} points")
        row.click()
        expect(page.locator(".counter")).to_contain_text(f"Move {mistake['move'] - 1} of")
        expect(page.locator(".advice")).to_have_text(mistake["text"])
        expect(page.locator(f'.moves [data-move="{mistake["move"]}"] .grade')).to_have_count(1)
        for which in ("played", "better"):
            moves = [move.split() for move in mistake[which]]
            for verb, key, selector in [
                ("build", "city", f".pg-map .{which} [data-city]"),
                ("buy", "track", f"[data-track]:has(.{which})"),
                ("offer", "plant", f".cards .{which}:not(:has(.bid))"),
            ]:
                shown = {e.get_attribute(f"data-{key}") for e in page.locator(selector).all()}
                word = 2 if verb == "buy" else 1  # A count comes before its fuel.
                assert shown == {move[word] for move in moves if move[0] == verb}
                marked |= {verb} if shown else set()
    assert marked == {"build", "buy", "offer"}
    page.keyboard.press("Home")
    expect(page.locator(".played, .better")).to_have_count(0)
    page.keyboard.press("m")
    first = min(mistakes, key=lambda mistake: mistake["move"])
    expect(page.locator(".advice")).to_have_text(first["text"])


def test_a_review_is_refused_for_what_the_results_do_not_have(url):
    assert "0 to 2" in data(url, "review?game=1&seat=3", 400)["message"]
    data(url, "review?game=9&seat=0", 404)
    data(url, "review?game=1&seat=0&edition=earlier", 409)


def test_a_void_game_has_no_winner_and_keeps_its_reason_private(page, url, results, tmp_path):
    arena("admin", "void", results, 2, "--reason", "ada cheated")
    arena("replay", results, 2, "--html", tmp_path / "game.html")
    for address in (f"{url}#/games/2", (tmp_path / "game.html").as_uri()):
        page.goto(address)
        expect(page.locator("h1")).to_contain_text("Does not count")
        page.keyboard.press("End")
        expect(page.locator(".verdict")).to_contain_text("void")
        expect(page.locator(".won")).to_have_count(0)
        expect(page.locator(".graph path")).to_have_count(3)
        assert "cheated" not in page.content()
    expect(page.locator(".start-review")).to_have_count(0)  # A file has nobody to ask.


def test_a_replays_curve_is_the_reviews_and_an_exports_is_part_of_it(short):
    for record in (short, played(list("abcdef"), "north_america", faults={1: FAULT})):
        points, access = curve(record), [Access.NONE] * len(record.seats)
        whole = [{"moves": point.moves, "chances": point.chances} for point in points]
        assert replay(record, 1, access)["curve"] == whole
        firsts = {point.round: n for n, point in reversed(list(enumerate(points[:-1])))}
        by_round = [whole[n] for n in (*sorted(firsts.values()), -1)]
        assert replay(record, 1, access, by_round=True)["curve"] == by_round


def test_reviews_are_kept_within_a_bound_and_follow_the_game(short, monkeypatch):
    monkeypatch.setattr(reviews, "MAX_KEPT", 2)
    renamed = replace(short, seats=(replace(short.seats[0], bot="hidden-1"), short.seats[1]))
    with Reviewer(share=1) as reviewer:
        first = settled(reviewer, short)
        assert reviewer.answer(replace(short, id=7), 0) == first
        assert "waiting" in reviewer.answer(renamed, 0)
        settled(reviewer, renamed)
        damaged = replace(short, transcript=b"no moves")
        assert "message" in settled(reviewer, damaged)
        assert "waiting" in reviewer.answer(short, 0)
        assert settled(reviewer, short) == first


def test_the_reviewer_gives_way_and_turns_a_crowd_away(short, monkeypatch):
    monkeypatch.setattr(reviews, "_SAVED_UP", 0)
    before = set(psutil.Process().children())
    with Reviewer(share=1e-5) as reviewer:
        assert "mistakes" in settled(reviewer, short)
        [helper] = set(psutil.Process().children()) - before
        assert helper.nice() >= 10
        # Its share is spent for hours, so nothing leaves the queue.
        crowd = [replace(short, seed=n) for n in range(100, 101 + reviews.MAX_WAITING)]
        *waiting, refused = [reviewer.answer(record, 0) for record in crowd]
        assert all("waiting" in answer for answer in waiting)
        assert "busy" in refused["message"]
        time.sleep(0.5)
        assert reviewer.answer(crowd[0], 0) == waiting[0]
        assert "mistakes" in reviewer.answer(short, 0)
    assert not helper.is_running()
