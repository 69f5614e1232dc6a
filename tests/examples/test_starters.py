"""Each starter is checked, played and handed in just as `arena new` writes it."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from arena import play
from arena.league.file import load_league
from arena.model.bots import Clocks, GameSpec
from arena.programs.parse import parse_bot
from arena.programs.starters import STARTERS
from arena.referee import built_in, play_game
from arena.seats import toolchains
from arena.seats.pool import Pool
from powergrid import Rules, load_board
from support.cli import ROOT, arena, require
from support.contests import Served
from support.sandbox import needs_sandbox

CLOCKS = Clocks(30, 30, 60)
# Reading these takes every kind of JSON value, and every escape.
OPTIONS = {"words": 'é "🔌" \\ \b\f\n\r\t', "more": [{}, [], -1.5e-9, None, True], "premium": 5}

pytestmark = needs_sandbox


@pytest.fixture(scope="module", autouse=True)
def system_toolchains(tmp_path_factory):
    """The tests share their builds, and use the system's compilers outside the sandbox too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PATH", f"/usr/local/bin:/usr/bin:{os.environ['PATH']}")
        yield


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    rules = "uploads = true\nbots_per_owner = 5\nsubmissions_per_minute = 100"
    folder = tmp_path_factory.mktemp("contest")
    with Served(folder, server=rules, games=1, options=["--workers", "1"]) as contest:
        yield contest


@pytest.fixture(scope="module", params=STARTERS)
def starter(request, tmp_path_factory):
    """The folder of a new bot, which is named after its language."""
    language, parent = request.param, tmp_path_factory.mktemp("new")
    found = language == "python" or language in toolchains.languages(sandbox=True)
    require(found, STARTERS[language].needs)
    arena("new", language, "--lang", language, cwd=parent)
    return parent / language


def test_it_passes_the_check(starter):
    checked = arena("check", f"{starter.name}/", cwd=starter.parent, timeout=600)
    assert f"{starter.name} passed" in checked.stdout


def test_it_beats_random_and_plays_as_the_python_one_does(starter):
    bot = load_league(starter / "league.toml").bots[0]
    options = {"premium": 5} if bot.is_python else OPTIONS
    with Pool() as pool:

        def played(bots, seed, board="europe"):
            game = GameSpec(seed, load_board(board), Rules(), CLOCKS, bots)
            record = play_game(game, list(map(pool.seat, bots)))
            assert not any(seat.fault for seat in record.seats)
            return record

        for seed in range(3):
            assert played((bot, *[built_in("random")] * 3), seed).seats[0].place == 1
        python = ROOT / "examples/file/bot.py"
        expected = play([python, f"{python}:premium=5"], seed=7, board="north_america")
        record = played((bot, replace(bot, options=options)), 7, "north_america")
    assert [turn.move for turn in record.moves] == [turn.move for turn in expected.moves]


def test_it_is_handed_in_as_a_folder_or_zipped(starter, served):
    language = starter.name
    flags = "--upload", "--to", served.target, "--name", language
    assert f"Accepted: {language}" in served.command("submit", starter, *flags).stdout
    served.has_games(language, 1)
    row = served.row(language)
    archive = starter.with_suffix(".zip")
    shutil.make_archive(str(starter), "zip", starter.parent, language)
    assert served.upload(language, archive.read_bytes()).version == row.version
    assert parse_bot(str(archive)).version == row.version
    assert row.faults == 0


def test_about_names_the_languages_that_the_server_can_build(served):
    found = toolchains.languages(sandbox=True)
    require(len(found) == len(STARTERS) - 1, "the toolchain of each starter")
    said = " ".join(served.command("watch", served.target, "--about").stdout.split())
    assert all(f"{language} ({version})" in said for language, version in found.items())
    assert "cannot build" not in said
    data = json.loads(served.command("watch", served.target, "--about", "--json").stdout)
    assert set(data["software"]["languages"]) == set(STARTERS)


def test_a_toolchain_must_work_be_recent_and_be_seen_from_the_sandbox(tmp_path, monkeypatch):
    scripts = {
        "rustc": "echo rustc 1.999.0",
        "node": "echo v12.22.9",
        "javac": "echo openjdk 21.0.1; exit 1",
        "g++": 'test "$1" = -dumpfullversion && echo 12.2.0',  # It lacks the header.
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert toolchains.languages(sandbox=False) == {"rust": "1.999.0"}
    assert toolchains.languages(sandbox=True).get("rust") != "1.999.0"
