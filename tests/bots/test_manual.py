import tomllib

import arena
import powergrid_bots
from arena.league.file import load_league
from support.cli import ROOT
from support.manual import blocks, page


def test_the_ladder_and_its_page_have_every_bot():
    names = {bot.name for bot in load_league(ROOT / "tournaments/ladder.toml").bots}
    assert names == set(powergrid_bots.arena_bots())
    assert all(f"| `{name}` |" in page("docs/ladder.md") for name in names)


def test_the_pages_bots_play():
    [code], [entry] = blocks("docs/ladder.md", "python"), blocks("docs/ladder.md", "toml")
    names = {}
    exec(code, names)
    hasty = powergrid_bots.Planner(**tomllib.loads(entry)["bots"][0]["options"])
    record = arena.play([names["Windy"], hasty, "greedy"], seed=1)
    assert not any(seat.fault for seat in record.seats)
