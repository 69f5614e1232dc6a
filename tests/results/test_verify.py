import shutil
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.cli.main import main
from arena.model.bots import Clocks, GameSpec
from arena.model.games import pack
from arena.referee import play_game
from arena.results.reader import Results
from arena.results.schema import SEAT
from arena.results.verify import game_flaw
from arena.seats.inprocess import InProcessSeat
from powergrid import Bid, Rules, load_board
from support.records import spec, writer


@pytest.fixture
def verify(capsys):
    def verify(path, status=0):
        assert main(["verify", str(path)]) == status
        return "".join(capsys.readouterr())

    return verify


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    path = tmp_path_factory.mktemp("played") / "league.db"
    bots, rules = (spec("a"), spec("b"), spec("b")), Rules(max_rounds=6)
    with writer(path, seats=3, rules=rules) as results:
        for key in (1, 2):
            plan = GameSpec(key, load_board("europe"), rules, Clocks(), bots, key=key, deal=key)
            results.store([play_game(plan, [InProcessSeat(bot) for bot in bots])])
        return path, results.record(2)


def tamper(played, tmp_path, sql, *values):
    path = shutil.copy(played[0], tmp_path)
    with closing(sqlite3.connect(path)) as file, file:
        file.execute(sql, values)
    return path


def test_sound_games_pass(played, verify):
    assert "Verified 2 games" in verify(played[0])


@pytest.mark.parametrize(
    ("change", "flaw"),
    [
        (lambda turns: turns[:-1], "its moves stop before the end"),
        (lambda turns: turns + turns[:1], "it is over before move"),
        (lambda turns: [turns[0]._replace(move=Bid(999))], "move 1, 'bid 999', is illegal"),
        (lambda turns: [turns[0]._replace(seat=9)], "move 1 is stored as seat 9's"),
    ],
)
def test_changed_moves_are_found(played, tmp_path, verify, change, flaw):
    moves = pack(*zip(*change(played[1].moves), strict=True))
    path = tamper(played, tmp_path, "UPDATE moves SET transcript = ? WHERE game = 2", moves)
    text = verify(path, status=1)
    assert f"game 2: {flaw}" in text
    assert "1 of 2 games" in text


@pytest.mark.parametrize(("field", "flaw"), [(1, "places"), (4, "cities"), (5, "money")])
def test_a_changed_result_is_found(played, tmp_path, verify, field, flaw):
    with closing(sqlite3.connect(played[0])) as file:
        [(packed,)] = file.execute("SELECT seats FROM games WHERE id = 2")
    seat = list(SEAT.unpack_from(packed))
    seat[field] += 1
    seats = SEAT.pack(*seat) + packed[SEAT.size :]
    path = tamper(played, tmp_path, "UPDATE games SET seats = ? WHERE id = 2", seats)
    assert f"game 2: {flaw}" in verify(path, status=1)


def test_a_game_that_has_gone_is_found(played, tmp_path, verify):
    path = tamper(played, tmp_path, "DELETE FROM games WHERE id = 1")
    assert "names rows of games that are not there" in verify(path, status=1)


JUNK = st.sampled_from([b"", b"9", b"-1", b"1e999", b"NaN", b'"', b"[", b"null,", b"berlin", b" "])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.floats(0, 1), st.integers(0, 6), JUNK)
def test_any_stored_moves_give_a_verdict(played, where, length, junk):
    text = bytearray(zlib.decompress(played[1].transcript))
    at = int(where * len(text))
    text[at : at + length] = junk
    with tempfile.TemporaryDirectory() as folder:
        sql = "UPDATE moves SET transcript = ? WHERE game = 2"
        with Results(Path(tamper(played, folder, sql, zlib.compress(text)))) as results:
            assert game_flaw(results, 1) is None
            assert game_flaw(results, 2) or len(results.record(2).moves) == len(played[1].moves)
