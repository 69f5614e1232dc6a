"""`files`, with hand-ins as students make them."""

import os
import pickle
import shutil

import pytest

from arena.league.patterns import team_names
from support.downloads import hand_in, reasons, zipped
from support.leagues import BOT, load, refusal, write

LONG = "Advanced Topics in Artificial Intelligence - Project 2 - Team Rocket"


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["team_1", "team-b-main", "v_2_3"], ["team_1", "team-b-main", "v_2_3"]),
        (["all/a/my project", "all/b/my project", "all/c/src"], ["a", "b", "c"]),
        (["a", "a/old", "b"], ["a", "a/old", "b"]),
        ([LONG, "a\u202eb", "\u200b"], [LONG[:64], "a b", "unnamed"]),
    ],
)
def test_a_bot_is_named_for_its_team(paths, names):
    assert team_names([path.split("/") for path in paths]) == names


def test_untidy_zip_files_play_and_the_rest_have_reasons(tmp_path):
    report = {"report.pdf": "", "__MACOSX/a/._bot.py": "\0"}
    venv = {"env/pyvenv.cfg": "", "env/bin/python": "/usr/bin/python3", "env/lib/bot.py": ""}
    tested = {"main.py": BOT, "test_main.py": "import main\n" + BOT, "train.py": BOT}
    hand_in(
        tmp_path / "lms",
        {
            "Deep_1_assignsubmission_file_final.zip": {"a/b/agent.py": BOT, **report},
            "windows.ZIP": {"a\\": "", "a\\bot.py": BOT, "a\\data\\w.txt": "1"},
            "venv.zip": {"p/mine.py": BOT, "p/.git/A": "", "p/.git/a": "", **venv},
            "twice.zip": {"inner.zip": zipped({"bot.py": BOT}), **report},
            "tested.zip": tested,
            "typo.zip": {"agent.py": BOT + "(", "utils.py": ""},
            "shell.zip": {"code/bot.toml": 'command = "sh go.sh"', "code/go.sh": "", **report},
            "Greedy.zip": {"bot.py": BOT},
            "two.zip": {"one.py": BOT, "other.py": BOT},
            "empty.zip": report,
            "cut.zip": b"PK\3\4",
            "escape.zip": {"..\\..\\bot.py": BOT},
            "other.rar": b"Rar!",
            "Deep_1_assignsubmission_file_report.pdf": b"",
            "index.html": b"",
        },
    )
    league = load(tmp_path, 'forfeit = true\nbots = [{ files = "lms/*.zip" }, "greedy"]')
    playing = {bot.name: bot.program.file for bot in league.bots[:-1]}
    assert playing == {
        "Deep": "agent.py",
        "Greedy-2": "bot.py",
        "shell": "",
        "tested": "main.py",
        "twice": "bot.py",
        "typo": "agent.py",
        "venv": "mine.py",
        "windows": "bot.py",
    }
    failed = reasons(league)
    assert failed.keys() == {"two", "empty", "cut", "escape", "other"}
    assert "two.zip has several bots: one.py, other.py" in failed["two"]
    assert "empty.zip has no bot.py" in failed["empty"]
    assert "lms/cut.zip cannot be unpacked" in failed["cut"]
    assert "lead out" in failed["escape"]
    assert "other.rar does not match lms/*.zip" in failed["other"]
    assert not any("/tmp" in reason or str(tmp_path) in reason for reason in failed.values())


@pytest.mark.parametrize("pattern", ["lms/*/", "lms/*/*.zip"])
def test_a_folder_for_each_team_with_its_zip_file_inside(tmp_path, pattern):
    teams = {f"{team}_12_assignsubmission_file/bot.zip": {"bot.py": BOT} for team in ("A", "B")}
    texts = {f"{team}_12_assignsubmission_onlinetext/text.html": b"" for team in ("A", "C")}
    hand_in(tmp_path / "lms", teams | texts)
    league = load(tmp_path, f'forfeit = true\nbots = [{{ files = "{pattern}" }}]')
    assert ([bot.name for bot in league.bots], list(reasons(league))) == (["A", "B"], ["C"])


@pytest.mark.parametrize(
    ("handed_in", "pattern"),
    [
        ("A_12_assignsubmission_file/bot.zip", "lms/*.zip"),
        ("A.zip", "lms/*/"),
        ("A.zip", "lms/*.py"),
    ],
)
def test_a_pattern_for_another_form_of_download_is_corrected(tmp_path, handed_in, pattern):
    hand_in(tmp_path / "lms", {handed_in: {"bot.py": BOT}})
    assert 'write "lms/*"' in refusal(tmp_path, f'bots = [{{ files = "{pattern}" }}]')
    assert [bot.name for bot in load(tmp_path, 'bots = [{ files = "lms/*" }]').bots] == ["A"]


def test_no_team_vanishes_from_a_mix_of_forms(tmp_path):
    hand_in(tmp_path / "lms", {"a.zip": {"bot.py": BOT}, "b.py": BOT})
    text = 'forfeit = true\n[[bots]]\nfiles = "lms/*.zip"\n'
    assert 'write "lms/*"' in reasons(load(tmp_path, text))["b"]
    league = load(tmp_path, f'{text}[[bots]]\nfiles = "lms/*.py"')
    assert ({bot.name for bot in league.bots}, reasons(league)) == ({"a", "b"}, {})
    hand_in(tmp_path / "lms", {"c/main.py": BOT, "e.rar": "Rar!", "index.html": ""})
    shutil.make_archive(tmp_path / "lms/d", "gztar", tmp_path / "lms/c")
    league = load(tmp_path, 'bots = [{ files = "lms/*" }]')
    assert [bot.name for bot in league.bots] == list("abcd")
    assert reasons(league).keys() == {"e"}
    assert "lms/e.rar is not a .zip or a .tar.gz" in reasons(league)["e"]


def test_an_old_copy_in_a_teams_folder_does_not_play(tmp_path):
    hand_in(tmp_path / "lms", {"a/agent.py": BOT, "a/backup.zip": {"bot.py": BOT}})
    assert load(tmp_path, 'bots = [{ files = "lms/*" }]').bot("a").program.file == "agent.py"


def test_no_folders_name_stops_the_others(tmp_path):
    teams = [LONG, LONG + " 2", "ann", "tab\there", os.fsdecode(b"caf\xe9")]
    write(tmp_path, {f"in/{team}/bot.py": BOT for team in teams})
    for pattern in ("in/*/bot.py", "in/*/"):
        league = load(tmp_path, f'bots = [{{ files = "{pattern}" }}]')
        names = {bot.name for bot in league.bots}
        assert names == {LONG[:64], f"{LONG[:59]}-2", "ann", "tab here", "caf"}


def test_teams_whose_inner_folders_have_one_name(tmp_path):
    write(
        tmp_path, {f"in/{team}/my project/bot.py": BOT for team in "abc"} | {"in/d/src/bot.py": BOT}
    )
    league = load(tmp_path, 'bots = [{ files = "in/**/bot.py" }]')
    assert [bot.name for bot in league.bots] == list("abcd")


def test_with_forfeit_a_folder_without_its_file_has_a_row(tmp_path):
    write(tmp_path, {"in/a/bot.py": BOT, "in/b/main.py": BOT, "in/c/mine.py": BOT})
    entries = 'bots = [{ files = "in/*/bot.py" }, { files = "in/*/main.py" }]'
    assert reasons(load(tmp_path, entries)) == {}
    [(name, reason)] = reasons(load(tmp_path, f"forfeit = true\n{entries}")).items()
    assert (name, reason.endswith("It has mine.py")) == ("c", True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r'bots = [{ file = "bots\new.py" }]', r'in "bots\new.py", a backslash'),
        (r'bots = [{ files = "bots\teams/*/" }]', "single quotes"),
        (r'bots = [{ file = "bots/new.py", include = ["data\table"] }]', "a backslash"),
        (r'bots = [{ name = "a", command = "sh bots\new.py" }]', "a backslash"),
        (r'boards = ["maps\france.toml"]' + '\nbots = ["greedy"]', "a backslash"),
        ('games_per_bot = 1.000\nbots = ["greedy"]', "games_per_bot = 1.000: write a whole"),
        ("a." * 20_000 + "a = 1", "line 1: a key may have at most 32 dots"),
        ("\n[" + '"a" . ' * 20_000 + "a]", "line 2: a key may"),
        ("x = { y = 1, " + "a." * 20_000 + "a = 1 }", "a key may"),
        ('schedule = "gauntlet"\nbots = ["greedy", "random"]', "Add baseline = true"),
        ('schedule = "gauntlet"\nbots = [{ name = "greedy", baseline = true }]', "every bot is"),
        ('schedule = "swiss"\nbots = ["greedy"]', "Use one of: round_robin, gauntlet"),
    ],
    ids=lambda text: text[:30],
)
def test_the_cause_is_named(tmp_path, text, cause):
    write(tmp_path, {"bots/new.py": BOT})
    message = refusal(tmp_path, text)
    assert cause in message
    assert "\n" not in message


def test_a_decimal_that_looks_like_a_thousand_is_a_plain_number_where_one_may_be(tmp_path):
    text = 'games_per_bot = 8.0\nclock.move = 1.500\n[[bots]]\nname = "search"\noptions.a = [1.000]'
    league = load(tmp_path, text)
    assert (league.games_per_bot, league.clocks.move) == (8, 1.5)
    assert league.bots[0].options == {"a": [1.0]}
    assert b"Thousands" not in pickle.dumps(league)
