import pickle
import subprocess
import sys

import pytest

from arena.errors import InputError
from arena.programs import importing
from support.leagues import write
from support.tables import RecordingPool, described, file_bot


@pytest.fixture
def load(tmp_path):
    def load(source, class_name=None, name="bot.py"):
        (tmp_path / name).write_text(f"import arena\n{source}\n")
        return importing.bot_class(tmp_path / name, class_name)

    yield load
    importing.leave()


def test_the_files_own_last_subclass_is_the_bot(load, tmp_path):
    (tmp_path / "rival.py").write_text("import arena\nclass Rival(arena.Bot): pass")
    source = "from rival import Rival\nclass Base(arena.Bot): pass\nclass Mine(Base): pass"
    assert load(source).__name__ == "Mine"
    assert load(source, "Base").__name__ == "Base"


@pytest.mark.parametrize(
    ("source", "class_name", "message"),
    [
        ("", None, "has no bot"),
        ("class A(arena.Bot): pass\nclass B(arena.Bot): pass", None, "as in bot.py:A"),
        ("class A(arena.Bot): pass", "B", "named B. It has A"),
    ],
)
def test_an_unclear_file_is_refused(load, source, class_name, message):
    with pytest.raises(InputError, match=message):
        load(source, class_name)


def test_an_edit_within_the_second_is_seen(load):
    assert [load(f"class A(arena.Bot): v = {v}").v for v in (1, 2)] == [1, 2]


@pytest.mark.parametrize("name", ["random.py", "arena.py", "my bot-2.0.py"])
def test_a_file_may_have_any_name(load, name):
    before = dict(sys.modules)
    assert load("import random\nclass A(arena.Bot): v = random.Random", name=name).v
    importing.leave()
    assert all(sys.modules[module] is before[module] for module in ("random", "arena"))


def test_a_module_with_a_standard_name_is_each_bots_own(tmp_path):
    import resource  # as the arena's own process may have

    bots = []
    for team in ("a", "b"):
        code = "import arena, resource\nclass A(arena.Bot): v = resource.TEAM"
        write(tmp_path / team, {"bot.py": code, "resource.py": f"TEAM = {team!r}"})
        bots.append(described(team, tmp_path / team, file="bot.py"))
    assert [importing.bot_class(bot.files.home / "bot.py", None).v for bot in bots] == ["a", "b"]
    importing.leave()
    assert sys.modules["resource"] is resource
    assert bots[0].version != bots[1].version


def test_a_file_with_a_dot_in_its_name_can_pickle_its_classes(load):
    source = "import pickle\nclass Net: pass\nclass A(arena.Bot): v = pickle.dumps(Net())"
    assert type(pickle.loads(load(source, name="bot.v2.py").v)).__name__ == "Net"


TRAINS_ITSELF = """
import pickle, powergrid_bots

class Net:
    weight = 0

if __name__ == "__main__":
    net = Net()
    net.weight = 7
    pickle.dump(net, open(__file__ + ".pickle", "wb"))
else:
    assert pickle.load(open(__file__ + ".pickle", "rb")).weight == 7

class Mine(powergrid_bots.Greedy):
    pass
"""


@pytest.mark.parametrize("isolate", [True, False])
def test_a_bot_loads_what_it_pickled_as_a_script(tmp_path, isolate):
    (path := tmp_path / "bot.py").write_text(TRAINS_ITSELF)
    subprocess.run([sys.executable, path], check=True)
    with RecordingPool() as pool:
        assert pool.preflight(file_bot(path, isolate=isolate)) is None


@pytest.mark.parametrize(
    ("source", "remedy"),
    [
        ("from .util import x", "leave out the dot"),
        (r"import pickle; pickle.loads(b'c__main__\nLost\n.')", "import it in the bot's file"),
    ],
)
def test_a_common_failure_to_load_comes_with_its_remedy(tmp_path, source, remedy):
    (path := tmp_path / "bot.py").write_text(source)
    with RecordingPool() as pool:
        assert remedy in pool.preflight(file_bot(path, isolate=False)).message
