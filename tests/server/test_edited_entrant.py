from support.contests import Served
from support.leagues import write

BOT = """
import os
from powergrid_bots import Greedy

class Mine(Greedy):
    def game_over(self, result):
        with open(os.environ["ARENA_DATA"] + "/said", "a") as said:
            print("old", file=said)
        os._exit(0)  # so each game starts a process
"""


def test_the_accepted_code_plays_and_after_the_deadline_no_other(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write(tmp_path, {"my/bot.py": BOT})
    top = 'seats = 2\nclock.move = 60\nbots = ["greedy"]'
    with Served(tmp_path, top, "closes = 2999-01-01T12:00:00Z", games=10_000) as served:
        submit = "my/bot.py", "mine", "--version", "v1", "--games", 1
        first = served.submit(*submit)
        first.says("Accepted")
        write(tmp_path, {"my/bot.py": BOT.replace("old", "new")})
        served.has_games("mine", served.row("mine").games + 3)
        first.close()
        assert set((tmp_path / "cache/powergrid-arena/data/mine/said").read_text().split()) == {
            "old"
        }

        league = tmp_path / "league.toml"
        league.write_text(league.read_text().replace("2999", "2001"))
        served.restart()
        served.submit(*submit).says("not the code")
        write(tmp_path, {"my/bot.py": BOT})
        served.submit(*submit).says("Accepted")
