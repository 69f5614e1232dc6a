"""`build`: once for each version, in a copy."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from arena import play
from arena.errors import InputError
from arena.league.file import load_league
from arena.model.bots import Clocks, GameSpec
from arena.programs.parse import parse_bot
from arena.referee import play_game, preflight
from arena.seats import build
from arena.seats.pool import Pool
from powergrid import Rules, load_board
from support.cli import ROOT, arena, require

READY = "#!/bin/sh\nwhile read -r line; do echo ready; done\n"


@pytest.fixture
def folder(tmp_path):
    """A bot whose every build adds a line to ../count."""
    folder = tmp_path / "mine"
    folder.mkdir()
    (folder / "bot.src").write_text(READY)
    set_build(folder, f"echo >> '{tmp_path}/count' && cp bot.src bot && chmod +x bot")
    return folder


def set_build(folder, line):
    text = f'build = {json.dumps(line)}\ncommand = "./bot"\nprotocol = "stdio"\n'
    (folder / "bot.toml").write_text(text)


def fault_of(folder, start=60):
    with Pool() as pool:
        seat = pool.seat(parse_bot(str(folder)))
        return preflight(seat, load_board("europe"), Rules(), 4, Clocks(start=start))


def count(folder):
    return len((folder.parent / "count").read_text())


def test_each_version_is_built_once_and_its_folder_is_left_alone(folder):
    first = parse_bot(str(folder)).version
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(fault_of, [folder] * 3)) == [None] * 3
    assert count(folder) == 1
    assert sorted(path.name for path in folder.iterdir()) == ["bot.src", "bot.toml"]

    (folder / "bot.src").write_text(f"{READY}# better\n")
    assert parse_bot(str(folder)).version != first
    assert (fault_of(folder), count(folder)) == (None, 2)
    (folder / "bot.src").write_text(READY)
    assert (fault_of(folder), count(folder)) == (None, 2)


def test_what_a_build_by_hand_makes_does_not_count(folder):
    before = parse_bot(str(folder)).version
    (folder / "target").mkdir()
    for name in ("bot", "bot.o", "target/CACHEDIR.TAG", "target/main"):
        (folder / name).write_bytes(b"\x7fELF\0")
    assert parse_bot(str(folder)).version == before


def test_a_leagues_entry_builds_from_its_folder_or_from_what_it_lists(folder):
    def version(line="cp *.src bot", more=""):
        entry = f'name = "mine"\ncommand = "./bot"\nbuild = "{line}"\n{more}'
        (folder / "league.toml").write_text(f"[[bots]]\n{entry}")
        return load_league(folder / "league.toml").bots[0].version

    def both():
        return version(), version(more='include = ["bot.toml"]')

    whole, listed = both()
    assert len({whole, version("cp bot.src bot"), version(more='protocol = "stdio"')}) == 3
    (folder / "notes.txt").write_text("new")
    assert (both()[0] == whole, both()[1] == listed) == (False, True)
    (folder / "bot.src").write_text("new")
    assert both()[1] != listed


def test_a_failure_shows_the_output_and_is_not_kept(folder, builds):
    set_build(
        folder, "echo compiling; echo 'bot.src:3: error: no such type' >&2; echo '  ^~'; exit 2"
    )
    failed = arena("check", folder, status=1).stderr
    assert "its build exited with status 2: bot.src:3: error: no such type" in " ".join(
        failed.split()
    )
    assert "  ^~" in failed
    assert [path for path in builds.iterdir() if path.suffix != ".lock"] == []


def test_a_long_failure_shows_its_first_error_and_not_what_follows_from_it(folder):
    echo = "/usr/include/c++/12/algo.h:158:30: error: void value not ignored"
    errors = ["bot.src:3: error: no such type", "  the line at fault", *[echo] * 1000, "the end"]
    (folder / "errors").write_text("\n".join(errors))
    set_build(folder, "cat errors; exit 1")
    shown, cause = arena("check", folder, status=1).stderr.split("\nerror: ")
    assert "  the line at fault" in shown
    assert "the end" not in shown
    assert " ".join(cause.split()).endswith("status 1: bot.src:3: error: no such type")


def test_a_build_has_a_deadline_of_its_own(folder, monkeypatch):
    set_build(folder, "sleep 60")
    monkeypatch.setattr(build, "TIMEOUT", 0.3)
    assert fault_of(folder, start=0.01).message == "its build took over 0.3 s"


def test_a_build_that_is_long_unused_is_removed(folder, builds):
    assert fault_of(folder) is None
    [old] = builds.glob("*.done")
    os.utime(old, (0, 0))
    (folder / "bot.src").write_text(f"{READY}\n")
    assert fault_of(folder) is None
    assert (old.with_suffix("").exists(), len(list(builds.glob("*.done")))) == (False, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('command = "sh"\nprotocol = "pipes"', 'write "stdio" or "grpc"'),
        ('command = "sh"\nbuild = ["make"]', 'such as "make"'),
        ('build = "make"\nfile = "bot.py"', "goes with"),
    ],
)
def test_a_wrong_key_is_refused_in_both_files(folder, text, cause):
    (folder / "bot.py").touch()
    (folder / "bot.toml").write_text(text)
    (folder / "league.toml").write_text(f'[[bots]]\nname = "mine"\n{text}')
    with pytest.raises(InputError, match=cause):
        parse_bot(str(folder))
    with pytest.raises(InputError, match=cause):
        load_league(folder / "league.toml")


def test_the_cpp_starter_passes_the_check_and_plays_as_the_python_one_does(tmp_path):
    """All in one test, since compiling is slow."""
    require(shutil.which("g++") and Path("/usr/include/nlohmann").is_dir(), "nlohmann-json3-dev")
    assert "arena check ." in arena("new", "mine", "--lang", "cpp", cwd=tmp_path).stdout
    folder = tmp_path / "mine"
    assert "mine passed" in arena("check", ".", cwd=folder, timeout=600).stdout
    duel = ("duel", ".", "random", "--workers", 1, "--elo1", 200)
    arena(*duel, cwd=folder)  # status 0: it is stronger

    bot = load_league(folder / "league.toml").bots[0]
    expected = play([ROOT / "examples/file/bot.py"] * 3, seed=7)
    game = GameSpec(7, expected.board, expected.rules, Clocks(30, 30, 60), (bot,) * 3)
    with Pool() as pool:
        record = play_game(game, [pool.seat(bot) for _ in range(3)])
    assert [turn.move for turn in record.moves] == [turn.move for turn in expected.moves]
    assert not any(seat.fault for seat in record.seats)
