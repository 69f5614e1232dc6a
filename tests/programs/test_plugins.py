import sys

import pytest

from arena.errors import InputError
from arena.model.bots import BotSpec, Installed
from arena.programs import plugins
from support.cli import ARENA
from support.leagues import refusal
from support.plugins import install_into
from support.tables import RecordingPool, described

PLUGIN = """
import arena

class Mine(arena.Bot):
    def act(self, view):
        return view.legal_moves()[0]

@arena.hookimpl
def arena_bots():
    return {{"{name}": Mine}}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    modules = []

    def install(module, source):
        modules.append(module)
        install_into(tmp_path, module, source)
        monkeypatch.syspath_prepend(tmp_path)
        plugins.catalogue.cache_clear()

    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    yield install
    plugins.catalogue.cache_clear()
    for module in modules:
        sys.modules.pop(module, None)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "ModuleNotFoundError"),
        ("raise SystemExit", "SystemExit"),
        ("", "it needs a function arena_bots()"),
        (PLUGIN.format(name="x").replace("arena_bots", "arena_bot"), "unknown hook 'arena_bot'"),
        (PLUGIN.format(name="x").replace(": Mine", ": 3"), "must map names to Bot classes"),
        ("1 / 0", "division by zero (broken_bots.py, line 1)"),
        (PLUGIN.format(name="x") + "def arena_boards(): ...", "hookimpl above arena_boards()"),
        (
            "import arena\n@arena.hookimpl\ndef arena_games_stored(games): ...",
            "not given 'games'. Write def arena_games_stored(records)",
        ),
        (
            "import arena\n@arena.hookimpl\nasync def arena_run_finished(standings): ...",
            "cannot be async. Write a plain def arena_run_finished",
        ),
    ],
)
def test_a_broken_plugin_hides_no_other(install, source, cause):
    install("broken_bots", source)
    install("sound_bots", PLUGIN.format(name="sound"))
    found = plugins.catalogue()
    assert {"sound", "greedy"} <= found.bots.keys()
    [line] = found.broken
    assert line.startswith("the plugin broken_bots is broken: ")
    assert cause in line
    with pytest.raises(InputError, match="broken_bots"):
        plugins.find("lost")


def test_two_bots_of_one_name_are_an_error(install):
    install("some_bots", PLUGIN.format(name="same"))
    install("more_bots", PLUGIN.format(name="same"))
    with pytest.raises(InputError, match="each install a bot named 'same'"):
        plugins.find("same")


def test_a_built_in_bots_name_clashes_like_any_other(install):
    install("their_bots", PLUGIN.format(name="valuer"))
    with pytest.raises(InputError, match="each install a bot named 'valuer'"):
        plugins.find("valuer")
    assert plugins.find("closer").built_in


def test_another_packages_bot_is_imported_only_by_its_child(install):
    install("their_bots", PLUGIN.format(name="theirs"))
    with RecordingPool() as pool:
        record = pool.play(BotSpec("theirs", Installed("theirs")), max_rounds=1)
    assert record.seats[0].fault is None
    assert "their_bots" not in sys.modules


def test_an_older_release_plays_the_installed_one_as_a_command(install, tmp_path):
    source = PLUGIN.format(name="theirs")
    install("their_bots", source)
    install_into(tmp_path / "v1", "their_bots", source.replace("[0]", "[-1]"))
    old = described(
        "old", tmp_path, command=[*ARENA, "host", "theirs", "--threads"], env={"PYTHONPATH": "v1"}
    )
    with RecordingPool() as pool:
        record = pool.play(BotSpec("new", Installed("theirs")), old, max_rounds=2)
    assert [seat.fault for seat in record.seats] == [None] * 3
    state, choices = record.opening(), {0: 0, 1: -1}
    for turn in record.moves:
        assert turn.seat not in choices or turn.move == state.legal_moves()[choices[turn.seat]]
        state.play(turn.move)


def test_a_league_gives_a_plugins_problem_the_last_word(install, tmp_path):
    install("their_bots", PLUGIN.format(name="valuer"))
    install("broken_bots", PLUGIN.format(name="lost").replace("@arena.hookimpl", ""))
    assert refusal(tmp_path, 'bots = ["valuer"]').endswith("Rename or uninstall one")
    assert refusal(tmp_path, 'bots = ["lost"]').endswith("above arena_bots()")
