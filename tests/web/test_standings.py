"""The views of a league in Chromium."""

import re
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from arena.results.rows import Progress
from support import records
from support.cli import ARENA, arena, wait_until
from support.pages import FAULT, MARKUP, page_server

ODD = "a/b?c#d%20 " + "W" * 50
NAMES = ["ada", "bob", MARKUP, ODD]
# It waits in its seventh game for a file, so that the run cannot end before the page has seen it.
GATED = """\
import os, time
from powergrid_bots import Greedy

class Gated(Greedy):
    games = 0

    def game_over(self, result):
        Gated.games += 1

    def act(self, view):
        while Gated.games >= 6 and not os.path.exists(os.environ["GATE"]):
            time.sleep(0.05)
        return super().act(view)
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    path = tmp_path_factory.mktemp("standings") / "league.db"
    times = {"decisions": 70, "think_time": 1.5, "longest_think": 0.25, "cpu_time": 1.2}
    with records.writer(path, NAMES) as writer:
        for number in range(120):
            pair = [NAMES[number % 4], NAMES[(number + 1 + number // 4 % 3) % 4]]
            pair = sorted(pair, key=NAMES.index, reverse=number % 5 == 0)
            faults = {1: FAULT} if number % 40 == 0 else None
            board = "europe" if number % 7 else "north_america"
            writer.store([records.game(pair, faults=faults, board=board, **times)])
    return path


@pytest.fixture(scope="module")
def url(results):
    with page_server(results) as url:
        yield url


def cells(rows):
    return rows.evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((c) => c.textContent).filter(Boolean))"
    )


def panel(page, title):
    return page.locator(".panel", has=page.get_by_role("heading", name=title))


def terminal_lines(*args):
    """Each line's cells, without the bars."""
    text = re.sub("[┊━─╺╸●◀▶]", " ", arena("standings", *args, env={"COLUMNS": "200"}).stdout)
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]


def test_the_numbers_are_the_terminals(page, url, results):
    lines = terminal_lines(results)
    page.goto(url)
    rows = page.locator(".standings tbody tr")
    expect(rows).to_have_count(4)
    assert [row for row in cells(rows) if row not in lines] == []
    expect(page.locator(".facts")).to_contain_text("120 games")
    expect(page.locator(".chart path")).to_have_count(4)
    expect(page.locator(".grid :is(.ahead, .behind)")).to_have_count(12)
    marks = [mark.bounding_box()["x"] for mark in page.locator(".estimate").all()]
    assert marks == sorted(set(marks), reverse=True)
    for mark, bar in zip(marks, page.locator(".interval").all(), strict=True):
        assert 0 < mark - bar.bounding_box()["x"] < bar.bounding_box()["width"]


def test_a_bots_page_has_the_terminals_details(page, url, results):
    tails = [line[-size:] for line in terminal_lines(results, "--bot", "bob") for size in (4, 5)]
    page.goto(url)
    page.locator(".standings").get_by_role("link", name="bob").click()
    expect(page.locator("h1")).to_have_text("bob")
    boards = cells(panel(page, "By board").locator("tbody tr"))
    rivals = [row[1:] for row in cells(panel(page, "Head to head").locator("tbody tr"))]
    times = [value for _, value in cells(panel(page, "Think times").locator("tr"))]
    assert (len(boards), len(rivals)) == (2, 3)
    assert [row for row in [*boards, *rivals, times] if row not in tails] == []
    expect(panel(page, "Latest games").locator(".chosen")).to_have_count(8)


@pytest.mark.parametrize("name", [MARKUP, ODD])
def test_any_name_stays_text_and_has_a_page(page, url, name):
    page.goto(url)
    page.locator(".standings").get_by_role("link", name=name).click()
    expect(page.locator("h1")).to_have_text(name)
    page.get_by_role("link", name="All its games").click()
    expect(page.locator("h1")).to_have_text(f"Games of {name}")
    expect(page.locator(".chosen")).to_have_count(25)
    assert page.locator("main img").count() == 0


def test_games_are_paged_both_ways(page, url):
    def shows(first, last):
        expect(page.locator("a.game")).to_have_text([str(n) for n in range(first, last - 1, -1)])

    page.goto(f"{url}#/games")
    shows(120, 96)
    for link, first in (("Older", 95), ("Older", 70), ("Newer", 95), ("Newer", 120)):
        page.get_by_role("link", name=link).click()
        shows(first, first - 24)
    expect(page.get_by_role("link", name="Newer")).to_have_count(0)
    page.goto(f"{url}#/games?before=4")
    shows(3, 1)
    expect(page.get_by_role("link", name="Older")).to_have_count(0)


def test_no_view_is_wider_than_a_phone(page, url):
    page.set_viewport_size({"width": 360, "height": 740})
    views = {"/": "Standings", "/games": "Games", "/games?faults": "Faults", "/bots/ada": "ada"}
    for view, title in views.items():
        page.goto(f"{url}#{view}")
        expect(page.locator("h1")).to_have_text(title)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_the_theme_is_the_systems_until_one_is_chosen(page, url):
    light, dark, body = "rgb(241, 242, 244)", "rgb(16, 20, 26)", page.locator("body")
    page.goto(url)
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    page.get_by_label("Light or dark").click()
    page.reload()
    expect(body).to_have_css("background-color", light)


def test_the_page_says_when_its_server_has_gone(page, results):
    with page_server(results) as url:
        page.goto(url)
        expect(page.locator(".standings tbody tr")).to_have_count(4)
        expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator(".standings tbody tr")).to_have_count(4)
    page.goto("about:blank")
    page.problems[:] = [each for each in page.problems if "net::ERR_" not in each]


def test_a_run_is_not_called_live_once_the_page_is_cut_off(page, tmp_path):
    with records.writer(tmp_path / "league.db") as results:
        results.store(records.games(2))
        results.report(Progress(2, 10))
        with page_server(results.path) as url:
            page.goto(url)
            expect(page.locator(".live")).to_be_visible()
        expect(page.locator("#offline")).to_be_visible()
        expect(page.locator(".live")).to_be_hidden()
    page.goto("about:blank")
    page.problems[:] = [each for each in page.problems if "net::ERR_" not in each]


def test_the_table_follows_a_run_without_a_reload(page, tmp_path, monkeypatch):
    monkeypatch.setenv("GATE", str(tmp_path / "go"))
    (tmp_path / "gated.py").write_text(GATED)
    (tmp_path / "league.toml").write_text(
        'seats = 2\ngames_per_bot = 20\nclock = { move = "off" }\n'
        'bots = [{ name = "greedy" }, { name = "gated", file = "gated.py", isolate = false }]\n'
    )
    output = tmp_path / "output"
    command = [*ARENA, "run", "league.toml", "--workers", "1", "--web", "127.0.0.1:0"]
    with page_server(tmp_path / "league.db") as url, output.open("w") as file:
        page.goto(url)
        expect(page.locator(".message")).to_contain_text("No games yet")
        with subprocess.Popen(command, cwd=tmp_path, stdout=file, stderr=file) as run:
            try:
                expect(page.locator(".progress")).to_contain_text(re.compile("[1-6] of 20 games"))
                own = wait_until(lambda: re.search(r"http://\S+", output.read_text()))[0]
                assert page.request.get(f"{own}data/games").json()["games"]
                (tmp_path / "go").touch()
                assert run.wait(120) == 0, output.read_text()
            finally:
                run.send_signal(signal.SIGKILL)
        expect(page.locator(".standings td.games")).to_have_text(["20", "20"])
        expect(page.locator("a.game").first).to_have_text("20")
        expect(page.locator(".progress")).to_have_count(0)
        expect(page.locator(".ended")).to_have_text("Finished")
        page.locator("a.game").first.click()
        expect(page.locator(".counter")).to_contain_text("Move 0 of")
