"""`sandbox = true` in a league file, through every command that can run a bot."""

import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import arena as package
from arena.errors import InputError
from arena.programs.parse import parse_bot
from arena.results.reader import Results
from arena.results.versions import Versions
from arena.seats.sandbox import _problem, require_sandbox
from arena.workers.ray.start import loopback_cluster
from support import runs
from support.cli import arena
from support.leagues import BOT, load, refusal, write
from support.sandbox import needs_sandbox

# Wherever it is imported outside a sandbox, it leaves a file.
TELLTALE = """
import contextlib, pathlib, powergrid_bots

with contextlib.suppress(OSError):
    pathlib.Path({escaped!r}).touch()

class Mine(powergrid_bots.Greedy):
    edition = {edition}
"""
LEAGUE = """
sandbox = true
seats = 2
boards = ["europe"]
games_per_bot = 4
rules = { max_rounds = 2 }
bots = ["greedy", { file = "mine.py", keep_versions = 1 }]
"""


@pytest.fixture
def open_folder():
    """One that the user nobody can reach, and that root's way into a sandbox does not cover."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def untried():
    """The sandbox is tried anew in this test, and again after it."""
    _problem.cache_clear()
    yield
    _problem.cache_clear()


def telltale(folder, edition=1):
    code = TELLTALE.format(escaped=str(folder / "escaped"), edition=edition)
    write(folder, {"mine.py": code, "league.toml": LEAGUE})
    return folder / "escaped"


def test_an_entry_may_differ_from_its_league(tmp_path):
    write(tmp_path, {"a.py": BOT, "b.py": BOT + "# b", "c.py": BOT + "# c", "copy.py": BOT})
    bots = '"greedy", {file = "a.py", sandbox = true}, {file = "b.py", sandbox = false}'
    for default in (True, False):
        text = f'sandbox = {str(default).lower()}\nbots = [{bots}, {{file = "c.py"}}]'
        league = load(tmp_path, text)
        assert [bot.sandbox for bot in league.bots] == [False, True, False, default]
        by_path = [parse_bot(str(tmp_path / f"{n}.py"), league) for n in ("a", "b", "c", "copy")]
        assert [bot.sandbox for bot in by_path] == [True, False, default, True]


@pytest.mark.parametrize(
    ("entry", "fix"),
    [
        ('file = "a.py", isolate = false', "has a process of its own"),
        ('file = "a.py", bundle = false', "plays from the copy"),
        ('file = "a.py", gpus = 1', "cannot reach a GPU"),
        ('name = "c", command = "./c", build = "make"', "list its sources in include"),
        ('name = "greedy", sandbox = true', "not with plugin"),
        ('file = "team/bot.py"', "leads out"),
    ],
)
def test_what_a_sandbox_cannot_keep_to_is_refused(tmp_path, entry, fix):
    write(tmp_path, {"a.py": BOT, "team/bot.py": "import helper"})
    (tmp_path / "team" / "helper.py").symlink_to(tmp_path / "league.toml")
    assert fix in refusal(tmp_path, f"sandbox = true\nbots = [{{{entry}}}]")


def test_a_command_may_name_our_python_when_the_path_lacks_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    entry = f'{{name = "a", command = "{Path(sys.executable).name} -V"}}'
    assert load(tmp_path, f"sandbox = true\nbots = [{entry}]").bots[0].sandbox


def test_a_bot_cannot_bring_a_rival_into_its_sandbox(tmp_path):
    write(tmp_path, {"bots/ada.py": BOT, "bots/spy.py": f"import ada\n{BOT}"})
    league = load(tmp_path, 'sandbox = true\nbots = [{files = "bots/*.py"}, "greedy"]')
    assert [each.bot.name for each in league.failed] == ["spy"]
    listed = 'sandbox = true\nbots = [{file = "bots/ada.py"}, {file = "bots/spy.py"%s}]'
    assert "imports another bot, ada.py" in refusal(tmp_path, listed % "")
    assert len(load(tmp_path, listed % ', include = "bots/ada.py"').bots) == 2


@needs_sandbox
def test_no_command_runs_it_outside(tmp_path):
    for edition in (1, 2):
        escaped = telltale(tmp_path, edition)
        arena("run", "league.toml", "--workers", 1, cwd=tmp_path)
    assert runs.faults(tmp_path / "league.toml") == []
    for words, status in (
        ("check mine.py", 0),
        ("play mine mine.py mine@1 --quiet", 0),
        ("duel mine mine@previous --workers 1 --max-games 4", 3),
    ):
        arena(*words.split(), "--league", "league.toml", cwd=tmp_path, status=status)
    for bot in ("mine", "mine.py", "mine@1"):
        done = arena("replay", "league.toml", 1, "--debug", bot, cwd=tmp_path)
        assert "It plays in the sandbox" in done.stdout
    done = arena("host", "mine", "--threads", "--league", "league.toml", cwd=tmp_path, status=2)
    assert "sandboxed" in done.stderr
    assert not escaped.exists()
    with Results(tmp_path / "league.db") as results:
        assert {bot.name for bot in results.entrants() if bot.private} == {"mine", "mine@1"}

    trusting = load(tmp_path, LEAGUE.replace("sandbox = true", ""))
    assert Versions(trusting, tmp_path / "league.db").bot("mine", "1").sandbox
    arena("play", "mine", "--quiet", "--league", "league.toml", cwd=tmp_path)
    assert escaped.exists()


def test_without_a_sandbox_nothing_plays(tmp_path):
    escaped = telltale(tmp_path)
    (tmp_path / "league.toml").write_text(f"forfeit = true\n{LEAGUE}")
    for words in ("run league.toml --skip-broken", "play mine --league league.toml"):
        done = arena(*words.split(), cwd=tmp_path, env={"PATH": str(tmp_path)}, status=2)
        assert "bots cannot be sandboxed here" in done.stderr
        assert done.stderr.endswith("[[bots]] entry of a league file:\nsandbox = false\n")
    (tmp_path / "contest.toml").write_text("[server]\nuploads = true")
    serve = "serve", "contest.toml", "--listen", "127.0.0.1:0"
    done = arena(*serve, cwd=tmp_path, env={"PATH": str(tmp_path)}, status=2)
    assert done.stderr.endswith("under [server]:\nsandbox = false\n")
    assert not escaped.exists()
    assert not (tmp_path / "league.db").exists()


@needs_sandbox
@pytest.mark.parametrize(
    ("script", "remedy"),
    [
        ("echo bubblewrap 0.6.1", "0.6.1 is too old. Install bubblewrap 0.8"),
        (
            '[ "$1" = --version ] && echo 0.9.0 || echo "bwrap: uid map: Permission denied" >&2',
            r"uid map: Permission denied\. .*(user namespaces|container)",
        ),
    ],
)
def test_a_bubblewrap_that_fails_is_explained(open_folder, monkeypatch, untried, script, remedy):
    (fake := open_folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(open_folder))
    with pytest.raises(InputError, match=remedy):
        require_sandbox()


@needs_sandbox
@pytest.mark.parametrize(
    ("system", "advice"),
    [
        ({"ID": "fedora", "PLATFORM_ID": "platform:f41"}, "dnf install bubblewrap"),
        ({"ID": "rocky", "ID_LIKE": "rhel fedora", "PLATFORM_ID": "platform:el9"}, "its source"),
        ({"ID": "ubuntu", "ID_LIKE": "debian", "VERSION_CODENAME": "jammy"}, "its source"),
        ({"ID": "ubuntu", "ID_LIKE": "debian", "VERSION_CODENAME": "noble"}, "apt install"),
    ],
)
def test_no_package_is_advised_that_would_be_refused(
    tmp_path, monkeypatch, untried, system, advice
):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: system)
    with pytest.raises(InputError, match=advice):
        require_sandbox()


def test_another_system_is_told_what_to_do(monkeypatch, untried):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    with pytest.raises(InputError, match="Linux virtual machine"):
        require_sandbox()


@needs_sandbox
@pytest.mark.parametrize("folder", ["/usr/src/app", f"{sys.prefix}/lib", package.__path__[0]])
def test_a_league_that_bots_could_read_is_refused(tmp_path, folder):
    require_sandbox(tmp_path / "league.toml")
    (tmp_path / "link").symlink_to(folder)
    for path in (Path(folder), tmp_path / "link"):
        with pytest.raises(InputError, match="sandboxed bots could read"):
            require_sandbox(path / "league.toml")


@needs_sandbox
def test_each_node_of_a_cluster_is_tried(tmp_path):
    escaped = telltale(tmp_path)
    (tools := tmp_path / "tools").mkdir()
    for program in ("bash", "sh", "uname"):
        (tools / program).symlink_to(shutil.which(program))
    with loopback_cluster() as cluster:
        cluster.add_node()
        arena("run", "league.toml", "--ray", cluster.address, cwd=tmp_path)
        assert runs.stored(tmp_path / "league.toml") == 4
        assert runs.faults(tmp_path / "league.toml") == []
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", os.pathsep.join([str(tools), str(Path(sys.executable).parent)]))
            cluster.add_node()
        again = "run", "league.toml", "--restart", "--ray", cluster.address
        refused = arena(*again, cwd=tmp_path, status=1).stderr
    assert refused.count("bubblewrap is not installed") == 1
    assert not escaped.exists()
