"""Each address that has been released still leads to its view."""

from contextlib import closing

from playwright.sync_api import expect

from released.stored import copy_fixtures
from support.cli import Command

TITLES = {
    "#/": "Standings",
    "#/bots/NAME": "simple",
    "#/games": "Games",
    "#/games?bot=NAME": "Games of simple",
    "#/games?faults": "Faults",
    "#/games/17?move=120": "Game 7",
}


def test_every_released_address_shows_its_view(page, tmp_path):
    folder = copy_fixtures(tmp_path)
    with closing(Command(folder, "web", "sample.db", "--listen", "127.0.0.1:0")) as web:
        url = web.says(r"http://127.0.0.1:\d+/")[0]
        for address, title in TITLES.items():
            page.goto("about:blank")
            page.goto(url + address.replace("NAME", "simple").replace("17", "7"))
            expect(page.locator("h1")).to_contain_text(title)
        page.keyboard.press("ArrowLeft")
        expect(page).to_have_url(f"{url}#/games/7?move=119")
        page.goto("about:blank")
