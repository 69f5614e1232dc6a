"""Earlier versions, through the commands."""

import json
import re
import shutil

import pytest

from arena.cli.main import main
from arena.errors import InputError
from arena.league.file import load_league
from arena.programs.parse import parse_bot
from arena.results.versions import Versions, keep_league, with_kept_versions
from support.cli import arena
from support.leagues import load, refusal, write

BOT = """
from pathlib import Path
from powergrid_bots import Greedy

class Mine(Greedy):
    def load(self):
        print("code1", *[path.read_text() for path in sorted(Path("nets").iterdir())])
"""
LEAGUE = """
seats = 2
seed = 1
boards = ["europe"]
rules.max_rounds = 2
clock.move = 60
bots = ["random", { name = "mine", file = "my/bot.py", include = ["my/nets"] }]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two versions have been run, the second with retrained weights, and a third is on disk."""
    folder = tmp_path_factory.mktemp("history")
    write(folder, {"league.toml": LEAGUE, "my/bot.py": BOT, "my/nets/a.txt": "data1"})
    arena("run", "league.toml", "--workers", 1, cwd=folder)
    write(folder, {"my/nets/a.txt": "data2", "my/nets/b.txt": "more"})
    arena("run", "league.toml", "--workers", 1, cwd=folder)
    write(folder, {"my/bot.py": BOT.replace("code1", "code3")})
    return folder


def loaded(text):
    return re.findall(r"^code.*", text, re.MULTILINE)


def test_a_duel_with_the_previous_version(folder):
    duel = "duel", "mine", "mine@previous", "--league", "league.toml", "--workers", 1
    arena(*duel, "--max-games", 2, cwd=folder, status=3)
    logs = sorted((folder / "duel-mine-mine_2-2p.logs").glob("mine*"))
    assert {line for log in logs for line in loaded(log.read_text())} == {
        "code3 data2 more",
        "code1 data2 more",
    }


def test_an_old_version_gets_its_old_data_and_no_newer(folder):
    played = arena("play", "mine@1", "mine", "--league", "league.toml", "--quiet", cwd=folder)
    assert loaded(played.stdout) == ["code1 data1", "code3 data2 more"]


def test_an_old_game_is_debugged_with_its_own_code(folder):
    assert (
        "--debug mine@1" in arena("replay", "league.toml", 1, "--debug", "mine", cwd=folder).stdout
    )
    again = arena("replay", "league.toml", 1, "--debug", "mine@1", cwd=folder).stdout
    assert loaded(again) == ["code1 data1"]
    assert "are not those" not in again
    other = arena("replay", "league.toml", 1, "--debug", "mine@2", cwd=folder).stdout
    assert "--debug mine@1" in other  # it takes the seat of the version that played


def test_the_games_of_an_earlier_version_can_be_listed(folder):
    def ids(bot):
        listed = arena("games", "league.toml", "--bot", bot, "--json", cwd=folder).stdout
        return [json.loads(line)["id"] for line in listed.splitlines()]

    assert (ids("mine@1"), ids("mine@2")) == ([1, 2], [3, 4])
    beyond = arena("games", "league.toml", "--bot", "mine@3", cwd=folder, status=2)
    assert "go from 1 to 2" in beyond.stderr
    table = arena("standings", "league.toml", "--bot", "mine@previous", cwd=folder, status=2)
    assert "keep_versions" in table.stderr


@pytest.mark.parametrize("command", ["stats", "review", "games"])
def test_a_report_takes_any_version_and_says_when_the_bot_has_changed(folder, command, capsys):
    def report(bot, source="league.toml", status=0):
        assert main([command, str(folder / source), "--bot", bot, "--json"]) == status
        out, err = capsys.readouterr()
        return out.replace(bot, "mine"), err

    latest, notice = report("mine")
    assert "mine has changed" in notice
    assert report("mine@2") == report("mine@previous") == (latest, "")
    # The results alone know nothing of the edit.
    assert report("mine@previous", "league.db") == report("mine@1")
    assert report("random")[1] == ""
    assert "no earlier version" in report("random@previous", status=2)[1]


def test_the_statistics_of_a_version_are_those_of_its_own_games(folder, tmp_path):
    def games(bot):
        stats = json.loads(arena("stats", path, "--bot", bot, "--json").stdout)
        return [(each["name"], each["games"]) for each in stats["bots"]]

    path = shutil.copy(folder / "league.db", tmp_path)
    arena("admin", "void", path, 1, "--reason", "the power failed")
    assert games("mine@1") + games("mine@2") == [("mine@1", 1), ("mine@2", 2)]


def test_standings_list_the_versions_and_say_that_the_bot_has_changed(folder):
    shown = arena("standings", "league.toml", "--bot", "mine", cwd=folder)
    assert "mine has changed" in shown.stderr
    assert re.search(r"mine@1 +\w{12} +\d{4}-\d\d-\d\d \d\d:\d\d +2 +\W?\d{3,4}", shown.stdout)
    listed = json.loads(
        arena("standings", "league.db", "--bot", "mine", "--json", cwd=folder).stdout
    )
    first, second = listed["versions"]
    assert (first["current"], second["current"]) == (False, True)
    assert first["elo"] == pytest.approx(
        second["elo"]
    )  # it played the same moves in the same deals


def test_a_kept_version_is_listed_with_the_rating_that_the_table_gives_it(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "league.toml").write_text(LEAGUE.replace("include", "keep_versions = 1, include"))
    arena("run", "league.toml", "--workers", 1, cwd=tmp_path)
    shown = json.loads(
        arena("standings", "league.toml", "--bot", "mine@2", "--json", cwd=tmp_path).stdout
    )
    table = {bot["name"]: (bot["elo"], bot["games"]) for bot in shown["bots"]}
    listed = [(version["elo"], version["games"]) for version in shown["versions"]]
    assert listed[1:] == [table["mine@2"], table["mine"]]


def test_a_run_names_the_files_that_make_a_new_version(tmp_path):
    def run():
        done = arena("run", "league.toml", "--workers", 1, cwd=tmp_path)
        return " ".join((done.stdout + done.stderr).split())

    league = LEAGUE.replace('"my/bot.py", include = ["my/nets"]', '"my"')
    write(tmp_path, {"league.toml": league, "my/bot.py": BOT, "my/nets/a": "1", "my/old": "1"})
    run()
    write(tmp_path, {"my/nets/a": "2"} | {f"my/pos{n}.json": "{}" for n in range(4)})
    (tmp_path / "my/old").unlink()
    assert "added: pos0.json, pos1.json, pos2.json, ...; changed: nets/a; removed: old." in run()
    shutil.rmtree(tmp_path / "league.bundles")
    write(tmp_path, {"my/nets/a": "3"})
    said = run()
    assert "mine has changed" in said
    assert "nets/a" not in said


def test_kept_versions_join_the_league(folder):
    (path := folder / "kept.toml").write_text(
        LEAGUE.replace("include", "keep_versions = 2, include")
    )
    league = with_kept_versions(load_league(path), folder / "league.db")
    assert [bot.name for bot in league.bots] == ["random", "mine", "mine@2", "mine@1"]
    assert len({bot.version for bot in league.bots}) == 4


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("mine@3", "go from 1 to 2"),
        ("mine@0", "go from 1 to 2"),
        ("random@previous", "no earlier version"),
        ("mien@1", "Did you mean 'mine'"),
    ],
)
def test_a_version_that_is_not_there(folder, text, fix):
    league = load_league(folder / "league.toml")
    with pytest.raises(InputError, match=fix):
        parse_bot(text, league, earlier=Versions(league, folder / "league.db").bot)


def test_a_version_needs_its_league():
    with pytest.raises(InputError, match="--league"):
        parse_bot("mine@previous")


def test_kept_versions_need_their_names(tmp_path):
    text = (
        "bots = [{ name = 'greedy', keep_versions = 1 }, { name = 'Greedy@7', plugin = 'random' }]"
    )
    assert "needs this name" in refusal(tmp_path, text)


def test_each_teams_own_files_count(tmp_path):
    names = [f"teams/{team}/{name}" for team in "ab" for name in ("bot.py", "weights.json")]
    write(tmp_path, dict.fromkeys([*names, "teams/empty/notes.txt"], "1"))
    text = "bots = [{ files = 'teams/*/' }]"
    before = load(tmp_path, text)
    write(tmp_path, {"teams/b/weights.json": "2"})
    after = load(tmp_path, text)
    same = {a.name: a.version == b.version for a, b in zip(before.bots, after.bots, strict=True)}
    assert same == {"a": True, "b": False}
    assert "empty is left out" in before.notes[0]
    assert 'files = "teams/*/"' in refusal(
        tmp_path, "bots = [{ files = 'teams/*/bot.py', include = ['*.json'] }]"
    )


def test_the_class_that_plays_is_named(tmp_path):
    write(tmp_path, {"bot.py": "from powergrid_bots import Greedy\nclass Mine(Greedy): pass\n"})
    text = "rules.max_rounds = 1\nbots = [{ name = 'mine', file = 'bot.py' }]"
    assert not load(tmp_path, text).notes
    with (tmp_path / "bot.py").open("a") as file:
        file.write("class CheapRollout(Mine): pass")
    [note] = load(tmp_path, text).notes
    assert "plays the class CheapRollout" in note
    assert note in arena("play", "mine", "--league", "league.toml", "--quiet", cwd=tmp_path).stderr


def test_no_folder_is_made_for_mistyped_results(tmp_path):
    write(tmp_path, {"bot.py": BOT})
    with pytest.raises(InputError, match="no folder"):
        keep_league(load(tmp_path, "bots = [{ file = 'bot.py' }]"), tmp_path / "typo/league.db")
