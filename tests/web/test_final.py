"""The page of a final: whose words are shown, and the bots that could not be loaded."""

import pytest
from playwright.sync_api import expect

from support.cli import arena
from support.pages import MARKUP, data, fetch, page_server
from support.sandbox import needs_sandbox

pytestmark = needs_sandbox

TALKER = """
import arena

class Talker(arena.Bot):
    def act(self, view):
        self.note({note!r})
        if view.round == 2:
            raise ValueError({message!r})
        return view.legal_moves()[0]
"""
LEAGUE = """
seats = 2
games_per_bot = 2
boards = ["europe"]
forfeit = true

[[bots]]
file = "house.py"

[[bots]]
files = "teams/*.py"
sandbox = true
"""
SECRETS = ["a secret plan", "a secret message", "a secret failure"]


@pytest.fixture(scope="module")
def final(tmp_path_factory):
    folder = tmp_path_factory.mktemp("final")
    (folder / "teams").mkdir()
    files = {
        "final.toml": LEAGUE,
        "house.py": TALKER.format(note=MARKUP, message="an open message"),
        "teams/red.py": TALKER.format(note=SECRETS[0], message=SECRETS[1]),
        "teams/blue.py": f"raise KeyError({SECRETS[2]!r})",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    arena("run", "final.toml", "--workers", "1", cwd=folder)
    with page_server(folder / "final.db") as url:
        yield folder, url


def test_a_sandboxed_bots_words_reach_neither_the_page_nor_the_file(final):
    folder, url = final
    assert SECRETS[0] in arena("replay", "final.toml", 1, cwd=folder).stdout
    arena("replay", "final.toml", 1, "--html", "game.html", cwd=folder)
    pages = ["league", "bot?name=red", "bot?name=blue", "games?faults", "replay?game=1"]
    served = "".join(fetch(f"{url}data/{page}") for page in pages)
    for text in (served, (folder / "game.html").read_text()):
        assert "an open message" in text
        assert "onerror" in text
        assert [secret for secret in SECRETS if secret in text] == []


def test_a_failed_bot_has_its_reason_and_a_note_is_beside_its_move(page, final):
    url = final[1]
    page.goto(url)
    last = page.locator(".standings tbody tr").last
    expect(last.locator(".elo")).to_have_text("failed")
    expect(last.locator(".reason")).to_contain_text("KeyError")
    last.locator(".bot").click()
    expect(page.locator(".title")).to_contain_text("KeyError")
    noted = next(n for n, m in enumerate(data(url, "replay?game=1")["moves"], 1) if "note" in m)
    page.goto(f"{url}#/games/1?move={noted}")
    expect(page.locator(".caption .said")).to_have_text(MARKUP)
    expect(page.locator(".moves .current .said")).to_have_text(MARKUP)
    page.goto("about:blank")
