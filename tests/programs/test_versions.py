import os
import shutil
import subprocess
import sys

import pytest

from support.leagues import BOT, load, write

FILES = {
    "my/bot.py": "import tools, importlib\nfrom kit.deep import far\n"
    "def later():\n    import lazy\n    importlib.import_module('named')\n"
    "open('ran', 'w')\n" + BOT,
    "my/tools.py": "import second, json",
    "my/second.py": "import tools",
    "my/lazy.py": "",
    "my/named.py": "",
    "my/kit/__init__.py": "",
    "my/kit/deep/far.py": "from .. import near\nfrom .beside import thing",
    "my/kit/near.py": "",
    "my/kit/deep/beside.py": "",
    "my/kit/unused.py": "",
    "my/unused.py": "",
    "my/json.py": "",
    "my/bot.log": "",
    "weights/a.npz": "",
    "bot.js": "const a = require('./lib/a');\nimport b from \"./b.mjs\";",
    "lib/a.js": "require('../c.json')",
    "b.mjs": "",
    "c.json": "",
    "unused.js": "",
    "engine": "",
    "pack/__main__.py": "from . import part",
    "pack/part.py": "",
}
FILE = 'file = "my/bot.py", include = ["weights"]'
SCRIPT = 'command = "sh bot.js --log my/bot.log"'
PYTHON = f'command = "{sys.executable} my/bot.py"'
ADDRESS = 'address = "localhost:1"'


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "here", FILES)
    (tmp_path / "here/engine").chmod(0o755)
    return tmp_path / "here"


def version(folder, keys):
    return load(folder, f'bots = [{{ name = "mine", {keys} }}]').bots[0].version


def files_that_count(folder, keys):
    before, counted = version(folder, keys), set()
    for name, text in FILES.items():
        write(folder, {name: text + "\n# edited"})
        if version(folder, keys) != before:
            counted.add(name)
        write(folder, {name: text})
    return counted


MODULES = {name for name in FILES if name.startswith("my/")} - {
    f"my/{name}" for name in ("unused.py", "kit/unused.py", "json.py", "bot.log")
}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (FILE, MODULES | {"weights/a.npz"}),
        (PYTHON, MODULES | {"my/json.py"}),  # A plain Python imports that one too.
        (SCRIPT, {"bot.js", "lib/a.js", "b.mjs", "c.json"}),
        ('command = "./engine"', {"engine"}),
        (f'command = "{sys.executable} -m pack"', {"pack/__main__.py", "pack/part.py"}),
        (FILE + ', version = "v1"', {"weights/a.npz"}),
        (ADDRESS, set()),
    ],
)
def test_which_files_count(folder, keys, expected):
    assert files_that_count(folder, keys) == expected


def test_a_leagues_own_files_never_count(folder):
    keys = 'file = "my/bot.py", include = ["."]'
    before = version(folder, keys)
    write(folder, dict.fromkeys(["league.db", "league.db-wal", "league.logs/mine.log"], "new"))
    assert version(folder, keys + ", cpus = 2") == before


def test_the_bot_is_not_run(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert version(folder, FILE)
    assert not list(folder.rglob("ran"))


@pytest.mark.parametrize("keys", [FILE, SCRIPT, PYTHON, 'command = "{folder}/engine"'])
def test_moving_the_folder_or_changing_line_ends_changes_nothing(folder, keys):
    before = version(folder, keys.format(folder=folder))
    moved = shutil.move(folder, folder.with_name("there"))
    for path in [*moved.rglob("*.py"), *moved.rglob("*.js")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert version(moved, keys.format(folder=moved)) == before


def test_settings_that_change_play_count(folder):
    different = [
        FILE,
        FILE + ", options = { a = 1 }",
        FILE + ", options = { a = 2 }",
        FILE + ', version = "v1"',
        FILE + ', version = "v1", options = { a = 1 }',
        FILE.replace(".py", ".py:Mine"),
        SCRIPT,
        SCRIPT.replace("--log", "--fast"),
        SCRIPT + ', env = { A = "1" }',
        ADDRESS,
        ADDRESS + ', version = "v1"',
        ADDRESS + ", options = { a = 1 }",
        'plugin = "greedy"',
        'plugin = "random"',
    ]
    assert len({version(folder, keys) for keys in different}) == len(different)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (FILE, FILE + ", isolate = false, cpus = 2"),
        (FILE, FILE + ', memory = "1GB"'),
        (FILE + ", options = { a = 1, b = 2 }", FILE + ", options = { b = 2, a = 1 }"),
        (ADDRESS, 'address = "grpcs://localhost:2"'),
    ],
)
def test_how_a_bot_is_reached_does_not(folder, one, other):
    assert version(folder, one) == version(folder, other)


@pytest.mark.parametrize("source", ["def (", "\0", "(" * 5000, "x = " + "-" * 100_000 + "1"])
def test_a_broken_bot_still_has_a_version(folder, source):
    write(folder, {"my/bot.py": source})
    assert len(version(folder, FILE)) == 12


def test_a_plugin_bot_changes_with_its_own_code_and_its_release(tmp_path):
    site, league = tmp_path / "site", tmp_path / "league.toml"
    hook = "import arena\nfrom kit import a, b\n@arena.hookimpl\ndef arena_bots():\n"
    write(
        site,
        {
            "kit/__init__.py": hook + "    return {'a': a.Mine, 'b': b.Mine}",
            "kit/a.py": "from kit import sense\n" + BOT,
            "kit/b.py": BOT,
            "kit/sense.py": "",
            "kit-1.dist-info/METADATA": "Name: kit\nVersion: 1\n",
            "kit-1.dist-info/entry_points.txt": "[arena]\nkit = kit\n",
        },
    )
    league.write_text('bots = ["a", "b", "greedy"]')

    def versions():
        code = "import sys, pathlib; from arena.league.file import load_league as load; "
        code += "print(*(bot.version for bot in load(pathlib.Path(sys.argv[1])).bots))"
        env = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, "-c", code, league], env=env).split()

    first = versions()
    write(site, {"kit/sense.py": "WEIGHT = 2"})
    second = versions()
    write(site, {"kit-1.dist-info/METADATA": "Name: kit\nVersion: 2\n"})
    assert [old != new for old, new in zip(first, second, strict=True)] == [True, False, False]
    assert [old != new for old, new in zip(second, versions(), strict=True)] == [True, True, False]
