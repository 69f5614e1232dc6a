"""Folders, zip files and options, as a BOT."""

import shutil

import pytest

import arena
from arena.errors import InputError
from arena.model.bots import Installed, Program
from arena.programs.bundles import MAX_BYTES
from arena.programs.parse import parse_bot
from support.leagues import BOT, load, refusal, write

KEY = "-----BEGIN " + "PRIVATE KEY-----\nAAAAAAAAAAAA\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"team/agent.py": "open('ran', 'w')\n" + BOT, "team/w.json": "1"})
    write(tmp_path, {"team/train.py": "import agent", "bot.py": BOT})


def test_a_folder_and_its_zip_are_one_version_and_neither_is_run(tmp_path):
    shutil.make_archive("handed in", "zip", ".", "team")
    bots = [parse_bot(text) for text in ("team", "team/", "handed in.zip")]
    bots += load(tmp_path, 'bots = [{ file = "team" }, { file = "handed in.zip" }]').bots
    assert [bot.name for bot in bots] == ["team", "team", "handed in", "team", "handed in"]
    assert {(bot.program.file, bot.version) for bot in bots} == {("agent.py", bots[0].version)}
    assert not list(tmp_path.rglob("ran"))


def test_all_of_a_folder_counts_but_for_results_and_secrets(tmp_path):
    before = parse_bot("team").version
    litter = [".git/HEAD", "env/pyvenv.cfg", "l.db", "l.logs/a", "l.bundles/files/a", "out.log"]
    write(tmp_path / "team", dict.fromkeys(litter, "x"))
    write(tmp_path / "team", {"l.toml": "[[bots]]", "key.pem": KEY, "out.csv": "pga_" + "0" * 48})
    (tmp_path / "team/outside").symlink_to(tmp_path / "bot.py")
    assert parse_bot("team").version == before
    write(tmp_path, {"team/w.json": "2"})
    assert parse_bot("team").version != before


def test_an_installed_bot_comes_before_a_folder(tmp_path):
    (tmp_path / "team").rename("greedy")
    assert parse_bot("greedy").source == Installed("greedy")
    assert parse_bot("./greedy").files.home == tmp_path / "greedy"


def test_bot_toml(tmp_path):
    settings = 'command = "sh go.sh"\noptions = { a = 1, b = 1 }\nenv = { N = 3 }\ninclude = "*.db"'
    write(tmp_path, {"team/bot.toml": settings, "team/go.sh": "", "team/book.db": ""})
    bot = parse_bot("team:b=2")
    assert bot.source == Program(command=("sh", "go.sh"), env={"N": "3"})
    assert bot.options == {"a": 1, "b": 2}
    assert "book.db" in [entry.path for entry in bot.files.bundle.files]


@pytest.mark.parametrize(
    ("files", "fix"),
    [
        ({"bot.toml": 'file = "../bot.py"'}, "not inside"),
        ({"bot.toml": 'include = ["../*.py"]'}, "not inside"),
        (
            {"bot.toml": "isolate = false"},
            "isolate: there is no such key. Use one of: file, command",
        ),
        ({"bot.toml": 'file = "agent.py"\ncommand = "sh"'}, "Keep one"),
        ({"bot.toml": "options = 3"}, "options = 3: write a table"),
        ({"bot.toml": "file = agent.py"}, "quotes"),
        ({"other.py": BOT}, "several bots: agent.py, other.py"),
        ({"agent.py": ""}, "has no bot.py"),
        ({"agent.py": f"# --token pga_{'0' * 48}\n{BOT}"}, "agent.py holds a token"),
    ],
)
def test_an_unclear_folder_gets_its_fix(tmp_path, files, fix):
    write(tmp_path / "team", files)
    with pytest.raises(InputError, match=fix):
        parse_bot("team")


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("margin=8,style=wind", {"margin": 8, "style": "wind"}),
        ("Mine,margin=-0.5", {"margin": -0.5}),
        (
            'a=[1,2],b="x,c=1",c={d=1,e=[true]}',
            {"a": [1, 2], "b": "x,c=1", "c": {"d": 1, "e": [True]}},
        ),
        ("w=data/w.py,u=http://x,t=1#2", {"w": "data/w.py", "u": "http://x", "t": "1#2"}),
        ("day=2030-01-01, empty=", {"day": "2030-01-01", "empty": ""}),
    ],
)
def test_options(suffix, options):
    bot = parse_bot(f"bot.py:{suffix}")
    assert (bot.options, bot.source.class_name) == (options, "Mine" if "Mine" in suffix else None)


@pytest.mark.parametrize(
    ("suffix", "fix"),
    [("a=1,b", "NAME=VALUE"), ("a=1,a=2", "twice"), ("a=[1,2", "brackets"), ("a=False", "a=false")],
)
def test_mistaken_options(suffix, fix):
    with pytest.raises(InputError, match=fix):
        parse_bot(f"bot.py:{suffix}")


def test_options_make_the_version_that_a_league_gives_them(tmp_path):
    entry = '{{ name = "{}", file = "bot.py", version = "v1", options = {{ a = {}, b = 1 }} }}'
    league = load(tmp_path, f"bots = [{entry.format('one', 1)}, {entry.format('two', 2)}]")
    assert parse_bot("one:a=2", league).version == league.bot("two").version
    assert parse_bot("cmd:sh x:a=1").options == {}


def test_python_callers_have_options_too():
    record = arena.play(["greedy:nothing=1", "greedy", "greedy"], seed=1)
    assert "no option 'nothing'" in record.seats[0].fault.message


def test_too_much_is_refused_without_being_read(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1000 * MAX_BYTES)
    error = refusal(tmp_path, 'bots = [{ file = "bot.py", include = ["huge"] }]')
    assert "huge' (1,000 GB)" in error
    assert "bundle = false" in error


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bot_of_the_league_in_this_folder_gets_a_hint(tmp_path, encoding):
    (tmp_path / "league.toml").write_text('[[bots]]\nname = "Zoë"\nfile = "bot.py"\n', encoding)
    with pytest.raises(InputError, match=r"Zoë is a bot of league\.toml\. Add --league"):
        parse_bot("Zoë")
