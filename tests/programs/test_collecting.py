"""Which files a bot brings, and which a stranger's bot cannot."""

import os
import shutil
import sys
import zipfile

import pytest

import arena as package
from arena.errors import InputError
from arena.programs.parse import parse_bot
from arena.seats.pool import Pool
from support.cli import arena
from support.leagues import BOT, load, refusal, write
from support.sandbox import needs_sandbox
from support.tables import RecordingPool, described

AROUND = dict.fromkeys(
    ["w.npz", "bot.pkl", "other.txt", "nets/a.npz", "nets/b.npz", "out.log", "../above.json"], ""
)


def brought(bot):
    return {bot.files.bundle.relative(entry) for entry in bot.files.bundle.files}


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("open('w.npz')", {"w.npz"}),
        ("open('./nets/a.npz')", {"nets/a.npz"}),
        ("HERE / 'nets' / 'a.npz'", {"nets/a.npz"}),
        ("Path('nets').iterdir()", {"nets/a.npz", "nets/b.npz"}),
        ("open(f'nets/{name}.npz')", {"nets/a.npz", "nets/b.npz"}),
        ("Path(__file__).with_suffix('.pkl')", {"bot.pkl"}),
        ("open('../above.json')", {"../above.json"}),
        ("open(f'{name}.npz')", set()),  # It fails without the file, and its author is told.
        ("os.path.exists(f'{name}.npz')", {"w.npz"}),
        ("Path(f'{HERE}/oth{n}.txt').is_file()", {"other.txt"}),
        ("glob.glob('*.pkl'); glob.glob('*.log'); glob.glob('../*.json')", {"bot.pkl"}),
        ("glob.glob('*/a.npz')", {"nets/a.npz"}),
        ("os.path.exists(f'{HERE}/w.npz')", {"w.npz"}),
        ("os.path.exists(name); print(f'{name} has {money}.')", set()),
        ("scores['nets'] == {'nets': 1}", set()),
        ("open('out.log', 'a'); Path('.'); Path('..'); open('/etc/passwd')", set()),
    ],
)
def test_a_python_file_brings_what_it_names(tmp_path, code, files):
    write(tmp_path / "my", AROUND | {"bot.py": code})
    assert brought(described("a", tmp_path, file="my/bot.py")) == {"bot.py", *files}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sh go.sh --net=w.npz", {"go.sh", "engine", "nets/a.npz", "nets/b.npz", "w.npz"}),
        ("./engine", {"engine", "nets/a.npz", "nets/b.npz"}),
        ("sh bot.js", {"bot.js", "w.npz"}),
        (f"{sys.executable} -m installed", set()),
    ],
)
def test_a_command_brings_what_it_names(tmp_path, command, files):
    scripts = {"go.sh": 'exec "$HERE/engine"', "bot.js": "read(`${__dirname}`, 'w.npz')"}
    write(folder := tmp_path / "my", AROUND | scripts | {"engine": "\0ELF-nets/-"})
    (folder / "engine").chmod(0o755)
    assert brought(described("a", folder, command=command)) == files


@pytest.mark.parametrize("command", ["sh Bot", "sh go.sh"])
def test_a_command_whose_files_cannot_be_told_brings_its_folder(tmp_path, command):
    write(tmp_path, {"Bot.class": "1", "go.sh": "java Bot", "rival.py": BOT, "node_modules/a": ""})
    text = f"bots = [{{ name = 'a', command = '{command}' }}, {{ file = 'rival.py' }}]"
    before = load(tmp_path, text).bots[0]
    assert brought(before) == {"Bot.class", "go.sh"}
    write(tmp_path, {"Bot.class": "2"})
    assert load(tmp_path, text).bots[0].version != before.version
    assert "a folder of its own" in refusal(tmp_path, f"sandbox = true\n{text}")
    listed = text.replace("name = 'a'", "name = 'a', include = '*.class'")
    assert "Bot.class" in brought(load(tmp_path, f"sandbox = true\n{listed}").bots[0])


def test_libraries_do_not_count_and_a_trusted_bot_finds_them(tmp_path):
    write(tmp_path, {"my/bot.js": "require('kit')", "node_modules/kit/index.js": "1"})
    before = described("a", tmp_path / "my", command="sh bot.js")
    write(tmp_path, {"node_modules/kit/index.js": "2"})
    assert described("a", tmp_path / "my", command="sh bot.js").version == before.version
    with Pool() as pool:
        assert (pool.prepare(before).folder / "node_modules/kit/index.js").read_text() == "2"
    assert (tmp_path / "node_modules/kit/index.js").exists()


def test_a_folder_brings_what_cargo_vendor_has_left(tmp_path):
    kept = [".cargo/config.toml", "vendor/a/.cargo-checksum.json", "vendor/a/.github/test.key"]
    write(tmp_path, dict.fromkeys([*kept, ".cargo/credentials.toml", ".git/HEAD", "bot.py"], ""))
    assert brought(described("a", tmp_path, file=".")) == {"bot.py", *kept}


def test_a_stranger_gets_nothing_by_naming_it(tmp_path):
    names = "../outside.txt", "b.py", "c.zip", "d", "d/w.txt", "l.toml", "key.pem", "link", "own"
    spy = "".join(f"open({name!r})\n" for name in (*names, str(tmp_path / "outside.txt")))
    key = "-----BEGIN " + "PRIVATE KEY-----\nAAAAAAAAAAAA\n"
    others = {"b.py": BOT, "c.zip": "", "d/bot.py": BOT, "d/w.txt": "", "l.toml": "[[bots]]"}
    write(tmp_path / "in", others | {"a.py": spy, "../outside.txt": "", "key.pem": key, "own": ""})
    (tmp_path / "in/link").symlink_to(tmp_path / "outside.txt")
    patterns = ", ".join(f"{{ files = 'in/*{ending}' }}" for ending in (".py", ".zip", "/"))
    bot = load(tmp_path, f"bots = [{patterns}]").bot("a")
    assert (brought(bot), bot.files.links) == ({"a.py", "own"}, {})


def test_a_strangers_bot_toml_names_nothing_outside_its_folder(tmp_path):
    (secret := tmp_path / "marks.csv").write_text("")
    names = f"a = '{secret}', b = '../../marks.csv'"
    settings = f"command = 'sh go.sh {secret}'\noptions = {{ {names} }}\nenv = {{ {names} }}"
    write(tmp_path / "in/team", {"bot.toml": settings, "go.sh": f"cat {secret} ../../marks.csv"})
    assert brought(load(tmp_path, "bots = [{ files = 'in/*/' }]").bots[0]) == {"bot.toml", "go.sh"}


@pytest.mark.parametrize("trust", ["", ", sandbox = false"])
def test_a_team_may_have_the_name_of_a_standard_module(tmp_path, trust):
    write(tmp_path / "lms", {"statistics.py": BOT, "ohm.py": f"import statistics\n{BOT}"})
    league = load(tmp_path, f"bots = [{{ files = 'lms/*.py'{trust} }}]")
    assert [brought(bot) for bot in league.bots] == [{"ohm.py"}, {"statistics.py"}]


def hand_in(folder):
    """A zip whose code leaves a file wherever it runs outside a sandbox."""
    canary = folder / "canary"
    code = (
        f"import contextlib\nwith contextlib.suppress(OSError): open({str(canary)!r}, 'w')\n{BOT}"
    )
    write(folder, {"teams/volt/bot.py": f"# Volt\n{code}", "lms/README": ""})
    with zipfile.ZipFile(folder / "lms/ohm.zip", "w") as archive:
        archive.writestr("bot.py", code)
    return canary


@pytest.mark.parametrize(
    "entry", ["files = 'lms/*.zip'", "files = 'teams/*/'", "file = 'lms/ohm.zip'"]
)
def test_other_peoples_code_is_confined_unless_its_entry_says_otherwise(tmp_path, entry):
    hand_in(tmp_path)
    for top in ("", "sandbox = false"):
        assert load(tmp_path, f"{top}\nbots = [{{ {entry} }}]").bots[0].sandbox
    assert not load(tmp_path, f"bots = [{{ {entry}, sandbox = false }}]").bots[0].sandbox


@needs_sandbox
def test_no_command_and_no_missing_league_file_lets_it_out(tmp_path, monkeypatch):
    canary = hand_in(tmp_path)
    bots = "bots = [{ files = 'lms/*.zip' }, { files = 'teams/*/' }]"
    write(tmp_path, {"final.toml": f"seats = 2\nboards = 'europe'\nrules.max_rounds = 1\n{bots}"})
    arena("run", "final.toml", "--workers", 1, cwd=tmp_path)
    arena("play", "lms/ohm.zip", "--quiet", "--seed", 1, cwd=tmp_path)
    shutil.copytree(tmp_path / "teams/volt", tmp_path / "copy")
    write(tmp_path, {"final.toml": "a typo"})
    for results in ("final.toml", "final.db"):
        for bot in ("lms/ohm.zip", "teams/volt", "copy/bot.py"):
            done = arena("replay", results, 1, "--debug", bot, cwd=tmp_path, status=2)
            assert "sandboxed" in done.stderr
    monkeypatch.chdir(tmp_path)
    assert package.play(["lms/ohm.zip", "greedy"], 1, max_rounds=1).seats[0].fault is None
    assert not canary.exists()


def test_on_a_command_line_a_missed_file_is_named_with_the_folder_to_write(tmp_path, monkeypatch):
    write(tmp_path / "my", {"bot.py": f"open('w%d.json' % 1)\n{BOT}", "w1.json": ""})
    monkeypatch.chdir(tmp_path)
    with RecordingPool() as pool:
        assert "w1.json is not among" in (message := pool.preflight(parse_bot("my/bot.py")).message)
        assert message.endswith("give its folder as the bot: my/")
        assert pool.preflight(parse_bot("my/")) is None


def test_a_build_that_is_in_use_outlives_the_cache_and_an_edit_to_that_reaches_nobody(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write(tmp_path / "my", {"bot.toml": 'build = "cp src made"\ncommand = "sh made"', "src": "own"})
    bot, builds = described("a", tmp_path, file="my"), tmp_path / "cache/powergrid-arena/builds"
    with Pool() as server:
        folder = server.prepare(bot).folder
        next(builds.glob("*/made")).write_text("edited")
        with Pool() as later:
            assert (later.prepare(bot).folder / "made").read_text() == "own"
        os.utime(done := next(builds.glob("*.done")), (0, 0))
        write(tmp_path / "my", {"src": "other"})
        server.prepare(described("b", tmp_path, file="my"))
        assert (done.exists(), (folder / "made").read_text()) == (False, "own")


def test_a_server_deletes_the_copy_of_a_version_that_is_replaced(tmp_path):
    with Pool() as pool:
        write(tmp_path, {"bot.py": "1"})
        old = pool.prepare(described("a", tmp_path, file="bot.py")).root
        write(tmp_path, {"bot.py": "2"})
        new = pool.prepare(described("a", tmp_path, file="bot.py")).root
        assert (old.exists(), new.exists()) == (False, True)
    assert not new.exists()


def test_a_confined_command_may_not_bring_a_script_from_elsewhere(tmp_path):
    write(tmp_path, {"elsewhere.sh": "", "my/own.txt": ""})
    with pytest.raises(InputError, match="leads out of its folder"):
        described("a", tmp_path / "my", command="sh ../elsewhere.sh", confined=True)


def test_a_commands_script_brings_modules_that_a_python_bot_could_not_replace(tmp_path):
    modules = {"arena/v1/bot_pb2.py": "", "queue.py": ""}
    write(tmp_path, modules | {"bot.py": "import queue\nfrom arena.v1 import bot_pb2", "b.py": ""})
    bot = described("own", tmp_path, command=[sys.executable, "bot.py"])
    assert brought(bot) == {"bot.py", *modules}
    assert brought(described("ours", tmp_path, file="bot.py")) == {"bot.py"}
