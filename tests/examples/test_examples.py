"""Every example plays, built and installed as its reader would."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest

from arena import play
from arena.model.bots import Address, BotSpec, Clocks, GameSpec, Remote
from arena.referee import play_game
from arena.seats.pool import Pool
from support.cli import ROOT, arena
from support.node import node_bot, serving_node_bot

EXAMPLES = ROOT / "examples"
STARTER = EXAMPLES / "file/bot.py"


def run(*argv, cwd=None):
    done = subprocess.run(list(map(str, argv)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def played_by(source, like):
    """The deal of the record `like`, with one bot in every seat."""
    bots, clocks = (BotSpec("js", source),) * len(like.seats), Clocks(30, 30, 60)
    game = GameSpec(like.seed, like.board, like.rules, clocks, bots)
    with Pool() as pool:
        return play_game(game, [pool.seat(bot) for bot in bots])


def moves(record):
    assert [seat.fault for seat in record.seats] == [None] * len(record.seats)
    return [turn.move for turn in record.moves]


def test_the_starter_is_a_match_for_greedy():
    games = [play([STARTER, "greedy", "greedy", "random"], seed).seats for seed in range(30)]
    assert not any(mine.fault for mine, *_ in games)
    assert all(mine.place < rest[-1].place for mine, *rest in games)
    assert sum(mine.place < other.place for mine, *rest in games for other in rest[:2]) >= 20


@pytest.mark.parametrize("seats", [2, 4, 6])
def test_starters_bring_a_game_to_its_end(seats):
    record = play([STARTER] * seats, seed=seats)
    assert not record.truncated
    assert record.rounds <= 15


def test_the_node_bot_plays_the_python_starters_moves_in_many_seats_at_once(tmp_path_factory):
    with serving_node_bot(tmp_path_factory) as target:
        for seats, board in ((2, "europe"), (5, "north_america")):
            expected = play([STARTER] * seats, seed=7, board=board)
            assert moves(played_by(Remote(Address(target)), expected)) == moves(expected)


def test_the_node_bot_passes_the_check_as_a_command(tmp_path, tmp_path_factory):
    installed, folder = node_bot(tmp_path_factory), tmp_path / "js"
    shutil.copytree(installed, folder, ignore=shutil.ignore_patterns("node_modules"))
    (folder / "node_modules").symlink_to(installed / "node_modules")
    assert "bot passed" in arena("check", "cmd:node bot.js", cwd=folder).stdout

    source = (folder / "bot.js").read_text()
    (folder / "bot.js").write_text(source.replace("return this.build(", "return this.biuld("))
    failed = arena("check", "cmd:node bot.js", cwd=folder, status=1)
    assert "crash in round 1, building: TypeError: this.biuld is not a function" in failed.stderr
    assert "bot.js:" in failed.stderr


def test_the_standalone_bot_plays_without_our_package(tmp_path):
    arena("new", "alone", "--lang", "proto", cwd=tmp_path)
    folder, python = tmp_path / "alone", environment_with_only_grpc(tmp_path / "env")
    shutil.copy(EXAMPLES / "standalone/bot.py", folder)
    protos = [path.relative_to(folder) for path in folder.glob("proto/arena/v1/*.proto")]
    protoc = ["grpc_tools.protoc", "-I", "proto", "--python_out=.", "--grpc_python_out=."]
    run(sys.executable, "-m", *protoc, *protos, cwd=folder)
    probe = "from importlib.util import find_spec as f; print(f('arena'), f('powergrid'))"
    assert run(python, "-E", "-c", probe, cwd=tmp_path).split() == ["None", "None"]

    done = arena("check", f"cmd:'{python}' -E bot.py", cwd=folder)
    assert "bot passed" in done.stdout
    powered = [int(line.split()[-1]) for line in done.stdout.splitlines() if "powering" in line]
    assert sum(powered) / len(powered) > 8


def environment_with_only_grpc(folder):
    """Links to the installed packages are quicker than installing them again."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for name in ("grpcio", "protobuf", "typing_extensions"):
        package = metadata.distribution(name)
        for top in {file.parts[0] for file in package.files} - {"__pycache__", ".."}:
            (site / top).symlink_to(package.locate_file(top))
    return folder / "bin/python"
