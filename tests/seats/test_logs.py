"""A bot's log says which game each line belongs to."""

import contextlib
import io
import json
import os
import re
import zlib
from types import SimpleNamespace

import pytest

from arena.seats.logs import LOG_BYTES, GameLog, LogFolder, pass_on
from support.cli import arena, wait_until
from support.tables import BOTS


@pytest.mark.parametrize("isolate", ["true", "false"])
def test_games_and_faults_are_marked_with_their_numbers(tmp_path, isolate):
    league = tmp_path / "league.toml"
    entry = f"[[bots]]\nfile = '{BOTS / 'talkative.py'}:Prints'\nisolate = {isolate}"
    league.write_text(f"""
        seats = 3
        games_per_bot = 3
        rules = {{ max_rounds = 3 }}
        {entry}
        name = "sound"
        {entry}
        name = "failing"
        options = {{ crash = true }}
        [[bots]]
        plugin = "greedy"
    """)
    arena("run", league, "--workers", 1)
    games = [json.loads(line) for line in arena("games", league, "--json").stdout.splitlines()]
    logs = {log.stem: log.read_text() for log in (tmp_path / "league.logs").iterdir()}
    assert set(logs) == {"sound", "failing"}
    assert len(games) >= 3
    for game in games:
        seats = {seat["bot"]: (number, seat) for number, seat in enumerate(game["seats"])}
        number, _ = seats["sound"]
        assert f"=== game {game['id']} begins, seat {number} ===" in logs["sound"]
        blocks = re.findall(rf"^=== game {game['id']} .*\n((?:[^=].*\n)*)", logs["sound"], re.M)
        assert blocks[0].startswith("money 50 50 50\n")
        assert blocks[-1].endswith(f"final {' '.join(str(s['money']) for s in game['seats'])}\n")
        number, seat = seats["failing"]
        fault = f"crash fault in seat {number} at move {seat['fault']['move'] + 1}, in round 2"
        assert f"ValueError: no plan\n=== game {game['id']}: {fault}: " in logs["failing"]


def test_games_played_at_once_keep_their_lines_apart_and_appear_while_under_way(tmp_path):
    folder = LogFolder(tmp_path)
    first, second = (GameLog(lambda data: folder.append("bot", data), key, 0) for key in (1, 2))
    for log, data in [(first, b"one"), (second, b"two\n"), (first, b"\n")]:
        log.write(data)
    wait_until(lambda: folder.path("bot").exists() and text(folder).count("\n") == 4)
    first.write(b"three\n")
    first.close()
    folder.number_games([record(1)], lambda key: 33)
    assert re.search(r"=== game 33 begins, seat 0 =+\none\n", text(folder))
    assert re.search(r"=== game 33 goes on, seat 0 =+\nthree\n$", text(folder))
    assert "=== game ?00000002 begins, seat 0 ===\ntwo\n" in text(folder)

    folder.append("bot", b"x" * LOG_BYTES)
    folder.number_games([record(2)], lambda key: 34)
    assert re.search(
        r"=== game 34 begins, seat 0 =+\ntwo\n", (tmp_path / "bot.log.old").read_text()
    )


def text(folder):
    return folder.path("bot").read_text()


def record(key):
    return SimpleNamespace(key=key, seats=[SimpleNamespace(bot="bot")])


def test_names_with_one_checksum_do_not_share_a_log(tmp_path):
    one, other = "x" * 48 + "gnyijstj", "x" * 48 + "etislvlf"
    assert zlib.crc32(one.encode()) == zlib.crc32(other.encode())
    assert LogFolder(tmp_path).path(one) != LogFolder(tmp_path).path(other)


@pytest.mark.parametrize(("limit", "value"), [("MAX_LOGS", 3), ("FOLDER_BYTES", 30)])
def test_a_full_folder_loses_its_oldest_logs_but_none_in_use(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(f"arena.seats.logs.{limit}", value)
    folder = LogFolder(tmp_path)
    for written, bot in enumerate("abcde"):
        folder.append(bot, b"ten bytes\n")
        os.utime(folder.path(bot), (written, written))
    assert {path.stem for path in tmp_path.iterdir()} == set("cde")
    for bot in "cfghi":
        folder.append(bot, b"ten bytes\n")
    assert {path.stem for path in tmp_path.iterdir()} == set("cfghi")


def test_output_is_shown_where_standard_error_takes_only_text():
    with contextlib.redirect_stderr(io.StringIO()) as shown:
        pass_on("bot", "żółw\n".encode())
    assert shown.getvalue() == "żółw\n"
