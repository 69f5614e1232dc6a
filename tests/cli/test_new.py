import json
import tomllib

import pytest

import powergrid_bots
from arena.league.file import load_league
from support.cli import ROOT, arena


def files(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def test_a_first_league_takes_two_commands(tmp_path):
    assert "arena run league.toml" in arena("new", "mine", cwd=tmp_path).stdout
    assert files(tmp_path) == ["mine/bot.py", "mine/league.toml"]
    league = tmp_path / "mine/league.toml"
    done = arena("run", league, "--workers", 1, "--games-per-bot", 8, "--json")
    bots = {bot["name"]: bot for bot in json.loads(done.stdout)["bots"]}
    assert set(bots) == {"mine", *powergrid_bots.arena_bots()} - {"search"}
    assert (bots["mine"]["games"], bots["mine"]["faults"]) == (8, 0)


def test_proto_writes_the_protocol_and_nothing_else(tmp_path):
    arena("new", "rusty", "--lang", "proto", cwd=tmp_path)
    expected = [f"proto/arena/{name}" for name in files(ROOT / "proto/arena")]
    assert files(tmp_path / "rusty") == expected
    assert "proto/arena/v1/bot.proto" in expected


def test_nothing_is_overwritten_and_nothing_half_written(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/league.toml").write_text("precious")
    refused = arena("new", "mine", cwd=tmp_path, status=2)
    assert "league.toml is there already" in refused.stderr
    assert files(tmp_path) == ["mine/league.toml"]
    assert (tmp_path / "mine/league.toml").read_text() == "precious"

    (tmp_path / "js").mkdir()
    (tmp_path / "js/proto").write_text("a file, where a folder must go")
    assert "cannot write" in arena("new", "js", "--lang", "node", cwd=tmp_path, status=2).stderr
    assert files(tmp_path / "js") == ["proto"]


@pytest.mark.parametrize("name", ['O\'Neil "{2}" 🔌', "deep/er/bot", "."])
def test_the_bot_is_named_after_its_folder(tmp_path, name):
    arena("new", name, cwd=tmp_path)
    path = tmp_path / name / "league.toml"
    assert load_league(path).bots[0].name == path.parent.name
    assert tomllib.loads(path.read_text(encoding="utf-8"))["name"] == path.parent.name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Greedy", "a built-in bot is called greedy"),
        ("Closer", "a built-in bot is called closer"),
        ("mine.py", "Write: arena new mine"),
        (" ", "needs a name"),
        ("a\x1b[2J", "control or invisible character"),
        ("x" * 300, "at most 64 characters"),
    ],
)
def test_a_name_that_cannot_work_is_refused(tmp_path, name, cause):
    assert cause in arena("new", name, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
