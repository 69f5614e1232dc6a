import subprocess
import sys
from pathlib import Path

import pytest

from arena.api import inputs
from arena.cli import arguments
from arena.errors import InputError
from arena.model.bots import Address, Installed, Program, Remote
from arena.model.leagues import endpoint
from support.leagues import BOT, load, write


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    write(tmp_path, {"my_bot.py": BOT, "v1/bot.py": BOT, "v2/my_bot.py": BOT + "#", "bot.js": ""})
    write(tmp_path, {"cup.toml": 'bots = ["greedy"]'})
    monkeypatch.chdir(tmp_path)
    return tmp_path


def parse(*argv):
    parser = arguments.Parser()
    parser.add_league(reads_only=True)
    return parser.parse_args(argv)


def test_where_the_results_are(folder):
    (folder / "copy.sqlite").write_bytes(b"SQLite format 3\0")
    (folder / "gone.db").touch()
    for argv, expected in [
        (["cup.toml"], "cup.db"),
        (["cup.toml", "--results", "x/y.db"], "x/y.db"),
        (["cup.db"], "cup.db"),
        (["copy.sqlite"], "copy.sqlite"),
        (["gone.toml"], "gone.db"),
    ]:
        assert arguments.results_path(parse(*argv)) == Path(expected)
    for missing in ("cup", "league.toml", "."):
        with pytest.raises(InputError, match=r"Did you mean cup\.toml\?"):
            arguments.results_path(parse(missing))


def test_results_cannot_be_run():
    with pytest.raises(InputError, match=r"is a results file.*cup\.toml"):
        inputs.league("cup.db")


def test_a_bot_cannot_be_run():
    with pytest.raises(InputError, match=r"is a bot, not a league.*arena duel my_bot\.py greedy"):
        inputs.league("my_bot.py")


def test_each_kind_of_bot(folder):
    for text, name, source in [
        ("Greedy", "greedy", Installed("greedy")),
        ("my_bot.py", "my_bot", Program("my_bot.py")),
        ("v1/bot.py", "v1", Program("bot.py")),
        ("my_bot.py:Mine", "Mine", Program("my_bot.py", "Mine")),
        ("grpcs://localhost:5", "localhost:5", Remote(Address("localhost:5", tls=True))),
        ("cmd:sh bot.js", "bot", Program(command=("sh", "bot.js"))),
    ]:
        bot = inputs.bot(text)
        assert (bot.name, bot.source, bot.isolate) == (name, source, name != "greedy")


def test_a_leagues_bot_comes_first_and_has_the_same_version(folder):
    league = load(folder, 'bots = [{ name = "greedy", file = "my_bot.py" }]')
    assert inputs.bot("GREEDY", league) == league.bots[0]
    assert inputs.bot("my_bot.py").version == league.bots[0].version
    with pytest.raises(InputError, match="The league's bots are greedy"):
        inputs.bot("nobody", league)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("gredy", "Did you mean 'greedy'"),
        ("my_bot", "Write my_bot.py"),
        ("mybot.py", "Did you mean my_bot.py"),
        ("bot.js", 'Write "stdio:node bot.js", with the quotes, .* or "cmd:node bot.js"'),
        ("./bot.js", 'Write "stdio:node ./bot.js"'),
        ("node bot.js", 'looks like a command. Write "stdio:node bot.js"'),
        ("stdio:bot.js", "Write node bot.js to run that script"),
        ("margin=8", "with a colon: BOT:margin=8"),
        ("cup.toml", "write its name and --league cup.toml"),
        ("localhost:5", "grpc://localhost:5"),
        ("https://localhost:5", "grpcs://"),
        ("cmd:", "empty"),
    ],
)
def test_a_mistaken_bot_gets_its_fix(text, fix):
    with pytest.raises(InputError, match=fix):
        inputs.bot(text)


def test_a_source_file_or_another_archive_points_to_the_folder(folder):
    for name in ("v1/bot.cpp", "v1/bot.toml", "mine.7z"):
        (folder / name).touch()
    with pytest.raises(InputError, match=r"has a bot\.toml\. Write v1"):
        inputs.bot("v1/bot.cpp")
    with pytest.raises(InputError, match="Unpack it"):
        inputs.bot("mine.7z")


def test_a_bot_of_the_league_in_this_folder_asks_for_the_league(folder):
    (folder / "league.toml").write_text('[[bots]]\nname = "mine"\nfile = "my_bot.py"')
    with pytest.raises(InputError, match=r"Add --league league\.toml"):
        inputs.bot("mine")
    for text in ("bots = 3", "bots = [3]", "bots = [{ name = 3 }]", "[[", ""):
        (folder / "league.toml").write_text(text)
        with pytest.raises(InputError, match="no bot named 'mine' is installed"):
            inputs.bot("mine")


def test_different_bots_get_different_names():
    bots = inputs.bots(["my_bot.py", "v2/my_bot.py", "greedy", "greedy", "v2/my_bot.py"])
    assert [bot.name for bot in bots] == ["my_bot", "my_bot-2", "greedy", "greedy", "my_bot-2"]


@pytest.mark.parametrize(
    ("text", "expected", "target"),
    [
        ("127.0.0.1:0", ("127.0.0.1", 0, None), "127.0.0.1:0"),
        ("GRPC://Localhost:80/", ("localhost", 80, False), "localhost:80"),
        ("grpcs://[::1]:443", ("::1", 443, True), "[::1]:443"),
    ],
)
def test_endpoints(text, expected, target):
    assert (endpoint(text), endpoint(text).target) == (expected, target)


@pytest.mark.parametrize("text", ["", "host", ":80", "80", "a:65536", "::1:80", "[x]:1", "unix:80"])
def test_not_endpoints(text):
    with pytest.raises(InputError, match="HOST:PORT"):
        endpoint(text)


def test_nothing_heavy_is_imported():
    code = "import sys, arena.cli.arguments as a; a.inputs.bot('my_bot.py'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pydantic", "numpy", "grpc", "rich", "ray"}.isdisjoint(loaded)
