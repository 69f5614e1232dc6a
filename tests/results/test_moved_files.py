"""Ways in which results could be lost: files that are moved by hand, and a changed folder."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from arena.errors import ArenaError
from arena.results import wal
from arena.results.database import Unusable
from arena.results.reader import Results
from support.cli import ROOT, Command, arena
from support.records import games, writer

pytestmark = pytest.mark.skipif(os.name != "posix", reason="moves files that are open")

LEAGUE = 'seats = 2\ngames_per_bot = {}\nbots = [{{ name = "random" }}, {{ name = "{}" {} }}]'


@pytest.fixture
def path(tmp_path):
    (tmp_path / "here").mkdir()
    with writer(tmp_path / "here/l.db") as results:
        results.store(games(200))
    return results.path


def count(path):
    with Results(path) as results:
        return results.count()


def killed_run(path, *, restart):
    """It leaves a log that holds nothing but its last transaction."""
    code = f"""import os, sys; from pathlib import Path; from support.records import *
results = writer(Path(sys.argv[1]), restart={restart})
results.store(games(70))
results.database.empty_log()
results.store(games(3))
os._exit(0)"""
    subprocess.run([sys.executable, "-c", code, path], cwd=ROOT / "tests", check=True)


@pytest.mark.parametrize(("restart", "put_back"), [(True, shutil.move), (False, shutil.copyfile)])
def test_a_log_that_another_file_left_is_never_applied(path, restart, put_back):
    backup = path.with_suffix(".backup-1.db")
    if not restart:
        shutil.copyfile(path, backup)
    killed_run(path, restart=restart)
    put_back(backup, path)
    before = path.read_bytes()
    for use in (Results, writer):
        with pytest.raises(Unusable, match=r"left by another file.*arena restore"):
            use(path)
    assert path.read_bytes() == before
    arena("restore", path, path)
    assert count(path) == 200


def test_a_log_that_moves_with_its_file_is_applied(path):
    killed_run(path, restart=False)
    assert count(shutil.copytree(path.parent, path.parent.with_name("copy")) / path.name) == 273


@pytest.mark.parametrize(
    "take",
    [
        lambda path: path.unlink(),
        lambda path: path.rename(path.with_stem("other")),
        lambda path: path.with_stem("junk").replace(path),
        lambda path: wal.log_of(path).unlink(),
        lambda path: [part.unlink() for part in path.parent.glob("l.db*")],
    ],
)
def test_games_are_saved_when_their_file_is_taken_away(path, take):
    path.with_stem("junk").write_text("junk")
    with pytest.raises(ArenaError, match=r"saved in l\.backup-1\.db"), writer(path) as results:  # noqa: PT012
        results.store(games(2))
        take(path)
        results.store(games(3))
    assert count(path.with_suffix(".backup-1.db")) == 205


def test_the_whole_folder_may_be_moved_but_its_deletion_is_said(path):
    moved = path.parent.with_name("there") / path.name
    with writer(path) as results:
        path.parent.rename(moved.parent)
        results.store(games(2))
    assert count(moved) == 202
    with pytest.raises(ArenaError, match="could not be saved"), writer(moved):
        shutil.rmtree(moved.parent)


@pytest.mark.parametrize(
    ("command", "begun"),
    [(["run", "--workers", 1], "Playing"), (["serve", "--listen", "127.0.0.1:0"], "Serving")],
)
def test_a_run_or_a_server_stops_when_its_file_is_deleted(tmp_path, command, begun):
    (tmp_path / "l.toml").write_text(LEAGUE.format(100_000, "greedy", ""))
    with closing(Command(tmp_path, *command, "l.toml")) as running:
        running.says(begun)
        (tmp_path / "l.db").unlink()
        assert running.process.wait(60) == 1
        assert "'arena restore l.db l.backup-1.db'" in " ".join(running.output.split())
        assert "Stopped." not in running.output


@pytest.mark.parametrize(
    "command",
    [["run", "l.toml"], ["duel", "mine", "random", "--league", "l.toml", "--max-games", 2]],
)
def test_a_bot_that_changes_the_working_folder_does_not_move_the_results(tmp_path, command):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/bot.py").write_text(
        "import os\nfrom powergrid_bots import Greedy\n"
        "os.chdir(os.path.dirname(__file__))\nprint('hello')\nclass Mine(Greedy): pass"
    )
    entry = ', file = "mine/bot.py", isolate = false'
    (tmp_path / "l.toml").write_text(LEAGUE.format(2, "mine", entry))
    arena(*command, "--workers", 1, cwd=tmp_path, status=None)
    [results] = tmp_path.glob("*.db")
    assert count(results) >= 2
    assert {entry.name for entry in (tmp_path / "mine").iterdir()} <= {"bot.py", "__pycache__"}


def test_sqlite_is_given_a_network_drive_as_a_path():
    share = wal.uri(PureWindowsPath(r"\\server\share\a b.db"), "mode=rw")
    assert share == "file:////server/share/a%20b.db?mode=rw"
    assert wal.uri(PureWindowsPath(r"C:\l.db"), "mode=rw") == "file:///C:/l.db?mode=rw"
    assert wal.uri(PurePosixPath("/a?/l.db"), "mode=rw") == "file:///a%3F/l.db?mode=rw"


def test_only_damage_is_called_damage(path):
    with Results(path) as results:
        for trouble in (
            lambda: sqlite3.connect("file://server/l.db", uri=True),
            lambda: results.database.rows("SELECT a_function_of_a_later_sqlite()"),
        ):
            with (
                pytest.raises(ArenaError, match="cannot use") as caught,
                results.database.explaining(),
            ):
                trouble()
            assert not isinstance(caught.value, Unusable)
