"""`arena web --export`, read through a plain web server as a visitor would."""

import functools
import gzip
import http.server
import json
import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from arena.model.games import Fault, FaultKind, pack_notes
from arena.web.export import export
from arena.web.serving import serving
from support import records
from support.cli import arena
from support.pages import MARKUP, data, played, store

SEED = 7_654_321_987_654_321_987_654_321
ODD = "../a/b?c#d%20 <é>"
CRASH = {1: Fault(FaultKind.CRASH, "my opening book")}


class PlainServer(http.server.SimpleHTTPRequestHandler):
    """Like Apache in some settings, it declares the games' files, but no others, as gzip."""

    def end_headers(self):
        if "/games/" in self.path and self.path[-9].isdigit() and "99" not in self.path:
            self.send_header("Content-Encoding", "gzip")
        super().end_headers()

    def log_message(self, *words):
        pass


def contents(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    unpack = {".gz": gzip.decompress}
    return b"".join(unpack.get(file.suffix, bytes)(file.read_bytes()) for file in files).decode()


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    """Thirty games, of which `mine` played the last two as its second version."""
    root = tmp_path_factory.mktemp("export")
    path, notes = root / "contest.db", pack_notes(dict.fromkeys(range(20), "my secret plan"))

    def game(names, version="", **more):
        record = played(names, seed=SEED, **more)
        seats = tuple(replace(s, version=version * (s.bot == "mine")) for s in record.seats)
        return replace(record, seats=seats, notes=notes)

    with records.writer(path, "house", served=True) as writer:
        writer.enter(ODD, "", owner=MARKUP, address="10.1.2.3:99", details={"token": "sesame"})
        writer.enter("mine", "first", owner="ann")
        writer.store([game(["house", "mine"], "first", faults=CRASH) for _ in range(2)])
        writer.store([game([ODD, "mine"], "first") for _ in range(26)])
        writer.enter("mine", "second", owner="ann")
        writer.store([game(["mine", ODD], "second"), game(["house", "mine"], "second")])
    site = root / "www" / "any" / "path"
    done = arena("web", path, "--export", site)
    assert "Exported 3 bots and 30 games" in done.stdout
    handler = functools.partial(PlainServer, directory=root / "www")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield path, site, f"http://127.0.0.1:{server.server_port}/any/path/"
        server.shutdown()


def test_a_visitor_goes_from_the_table_to_a_bot_and_a_replay(page, contest):
    _, site, url = contest
    page.goto(url)
    expect(page.locator(".standings tbody tr")).to_have_count(3)
    page.get_by_label("Find a bot").fill("c#d")
    page.keyboard.press("Enter")
    expect(page.locator("h1 bdi")).to_have_text(ODD)
    expect(page.locator(".statistics path")).to_have_count(3 * 2)
    page.get_by_role("link", name="All its games").click()
    expect(page.locator(".total")).to_contain_text("27 games")
    page.get_by_role("link", name="Older").click()
    expect(page.locator("a.game")).to_have_text(["4", "3"])
    page.locator("a.game").first.click()
    expect(page.locator(".map .pg-map")).to_be_visible()
    page.keyboard.press("End")
    expect(page.locator(".verdict")).to_contain_text("wins")
    for address, words in [("bots/nobody", "no such bot"), ("games/99", "no such game")]:
        page.goto(f"{url}#/{address}")
        expect(page.locator(".message")).to_contain_text(words)
    expect(page.locator("#offline")).to_be_hidden()
    assert [each for each in page.problems if "404" not in each] == []
    page.goto((site / "index.html").as_uri())
    expect(page.locator(".message")).to_contain_text("needs a web server")
    page.goto("about:blank")
    page.problems.clear()


def test_the_files_give_the_answers_of_the_server(page, contest):
    path, _, url = contest
    asked = ["league?", "names?", "bot?name=mine&version=1", "games?", "games?faults"]
    asked += ["games?before=6", "games?after=2", "games?after=20", "games?bot=house"]
    asked += ["games?bot=mine&version=2", "games?bot=mine&version=1&faults", "replay?game=1"]
    page.goto(url)
    script = "./static/league/exported.js"
    ask = f"async (what) => (await import('{script}')).exportedAnswer('data/' + what)"
    with serving(path, None) as (live, _):
        for what in asked:
            expected = data(live, what)
            expected.pop("edition", None)
            if "curve" in expected:  # An export has a point for each round, and not each phase.
                changes = enumerate((move["changes"] for move in expected["moves"]), 1)
                kept = {0, len(expected["moves"]), *(n for n, each in changes if "round" in each)}
                expected["curve"] = [each for each in expected["curve"] if each["moves"] in kept]
            answer = json.loads(page.evaluate(ask, what))
            assert not answer.pop("partial", False), (
                "All of these games count, so none is left out."
            )
            assert answer == expected, what


def test_it_holds_nothing_private_and_a_game_is_small(contest):
    path, site, _ = contest
    text = contents(site)
    assert '"kind":"crash"' in text
    secrets = [SEED, f"{SEED:x}", "opening book", "secret plan", "sesame", "10.1.2.3", path.name]
    assert [secret for secret in secrets if str(secret) in text] == []
    [drawing] = (site / "data/maps").iterdir()
    largest = max(file.stat().st_size for file in (site / "data/games").iterdir())
    assert largest + drawing.stat().st_size < 30_000


def test_it_replaces_only_an_earlier_export(tmp_path):
    path, site = tmp_path / "league.db", tmp_path / "site"
    noted = replace(played(["rude", "b"], faults=CRASH), notes=pack_notes({0: "my secret plan"}))
    store(path, [noted, replace(played(["rude", "b"]), transcript=b"junk")])
    site.mkdir()
    (site / "index.html").write_text("my home page")
    refusals = {site: "would be lost", tmp_path: "give away the seeds", path: "is a file"}
    for folder, words in refusals.items():
        assert words in arena("web", path, "--export", folder, status=2).stderr
    (site / "index.html").rename(site / "home.html")

    assert "Game 2 has no replay" in arena("web", path, "--export", site).stderr
    assert [word in contents(site) for word in ("rude", "opening book", "secret plan")] == [1, 0, 0]
    store(path, [played(["a", "b"])], restart=True)
    reports = []
    export(path, site, reports.append, pytest.fail)
    assert [(each.done, each.total) for each in reports] == [(0, 1), (0, 1), (1, 1)]
    assert '"rude"' not in contents(site)
    assert {file.name for file in site.iterdir()} == {"data", "static", "index.html", "home.html"}
