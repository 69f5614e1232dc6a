import sys

import pytest

from arena import plugins
from arena.errors import InputError
from arena.specs import BotSpec, Plugin
from support.tables import Venue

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
        (tmp_path / f"{module}.py").write_text(source)
        info = tmp_path / f"{module}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {module}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[arena]\nbots = {module}\n")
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
    ],
)
def test_a_broken_plugin_hides_no_other(install, source, cause):
    install("broken_bots", source)
    install("sound_bots", PLUGIN.format(name="sound"))
    found = plugins.catalogue()
    assert {"sound", "greedy"} <= found.bots.keys()
    [line] = found.broken
    assert "broken_bots" in line
    assert cause in line
    with pytest.raises(InputError, match="broken_bots"):
        plugins.find("lost")


def test_two_bots_of_one_name_are_an_error(install):
    install("some_bots", PLUGIN.format(name="same"))
    install("more_bots", PLUGIN.format(name="same"))
    with pytest.raises(InputError, match="each install a bot named 'same'"):
        plugins.find("same")


def test_another_packages_bot_is_imported_only_by_its_child(install):
    install("their_bots", PLUGIN.format(name="theirs"))
    with Venue() as venue:
        record = venue.play(BotSpec("theirs", Plugin("theirs")), max_rounds=1)
    assert record.seats[0].fault is None
    assert "their_bots" not in sys.modules
