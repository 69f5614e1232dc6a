import contextlib
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.errors import ArenaError
from arena.model.bots import Clocks
from arena.reports.league_reader import FileReader, Query
from arena.results.reader import Results
from arena.results.verify import file_flaws, game_flaw
from arena.terminal.tables import standings_lines
from support.cli import ROOT
from support.records import CRASH, game, games, writer

FUZZ = int(os.environ.get("FUZZ", "100"))  # files to damage; raise it for a longer search

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX users and limits")


@pytest.fixture
def path(tmp_path):
    with writer(tmp_path / "league.db") as results:
        results.store(games(3))
    return results.path


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    with writer(tmp_path_factory.mktemp("sound") / "league.db") as results:
        timed = replace(game(options={"x": 1}, bundle="ab"), clocks=Clocks())
        results.store([timed, game("b a", faults={1: CRASH}), game()])
    return results.path.read_bytes()


def start(code, path):
    prelude = "import sys; from pathlib import Path; from support.records import *\n"
    return subprocess.Popen(
        [sys.executable, "-uc", f"{prelude}path = Path(sys.argv[1])\n{code}", path],
        cwd=ROOT / "tests",
        stdout=subprocess.PIPE,
        text=True,
    )


def edit(path, sql, values=()):
    with closing(sqlite3.connect(path)) as file, file:
        file.execute("PRAGMA ignore_check_constraints = ON")
        file.execute(sql, values)


def test_a_killed_server_loses_nothing_and_blocks_nobody(tmp_path):
    code = """
server = writer(path, served=True)
server.enter("c", "7", owner="ann", address="bots.example:443", details={"tls": True})
while True:
    server.store(games(5, "a c@7"))
    print(server.count())
"""
    path = tmp_path / "league.db"
    with start(code, path) as server:
        try:
            stored = [int(server.stdout.readline()) for _ in range(20)][-1]
            with pytest.raises(ArenaError, match="another run or server is already writing"):
                writer(path, restart=True)
        finally:
            server.kill()
    with writer(path, served=True) as results:
        assert results.count() >= stored
        assert results.count() % 5 == 0
        assert not list(file_flaws(results))
        c = results.entrants()[-1]
        assert (c.version, c.owner, c.address, c.current) == ("7", "ann", "bots.example:443", True)
        assert c.details == {"tls": True}


def test_a_file_that_is_deleted_under_a_watcher_can_be_made_again(path):
    code = """
from arena.reports.league_reader import FileReader
with FileReader(path) as watcher:
    while watcher.standings().games != 7:
        print()
print("followed")
"""
    with writer(path) as results:
        watcher = start(code, path)
        watcher.stdout.readline()
        results.store(games(2))
    with watcher:
        path.unlink()
        with writer(path, "x y") as results:
            results.store(games(7, "x y"))
            assert watcher.stdout.read().endswith("followed\n")
            results.store([game("x y")])
            with Results(path) as reader:
                assert reader.count() == 8


def test_a_full_disk_keeps_what_was_stored(path):
    with writer(path) as results:
        results.database.rows("PRAGMA max_page_count = 1")
        with pytest.raises(ArenaError, match=r"is full.*stored so far are whole"):
            results.store(games(1000))
    with writer(path) as results:
        assert results.count() == 3
        assert not list(file_flaws(results))


@posix
def test_a_write_that_the_system_refuses_keeps_what_was_stored(tmp_path):
    code = """
import resource
from arena.errors import ArenaError
resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))
stored = 0
try:
    with writer(path) as results:
        while True:
            stored += results.store(games(10))
except ArenaError as error:
    print(stored, error)
"""
    path = tmp_path / "league.db"
    with start(code, path) as run:
        stored, message = run.stdout.read().split(maxsplit=1)
    assert "Is the disk full" in message
    with writer(path) as results:
        assert results.count() == int(stored) > 0
        assert not list(file_flaws(results))


@contextlib.contextmanager
def as_a_visitor(path):
    """A copy of the file in a folder that cannot be written. Permissions do not stop root."""
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name, path.name)
        copy.write_bytes(path.read_bytes())
        copy.chmod(0o444)
        copy.parent.chmod(0o555)
        if root := os.geteuid() == 0:
            os.setresuid(65534, 65534, 0)
        try:
            yield copy
        finally:
            if root:
                os.setresuid(0, 0, 0)
            copy.parent.chmod(0o700)


@pytest.mark.skipif(not hasattr(os, "setresuid"), reason="needs Linux users")
def test_a_read_only_folder_can_be_read_but_not_written(path):
    with as_a_visitor(path) as copy:
        with FileReader(copy) as reader:
            assert reader.standings().games == 3
        for target in (copy, copy.with_name("new.db")):
            with pytest.raises(ArenaError, match=r"read-only.*--results"):
                writer(target, boards=[])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: edit(path, "PRAGMA user_version = 4"), "newer Power Grid Arena, in format 4"),
        (lambda path: edit(path, "PRAGMA user_version = 0"), "damaged.*writes format 0"),
        (lambda path: edit(path, "PRAGMA user_version = -1"), "damaged.*writes format -1"),
        (lambda path: edit(path, "PRAGMA application_id = 7"), "not a results file"),
        (lambda path: path.write_text("game,bot,place\n" * 99), "not a results file"),
        (lambda path: path.write_bytes(path.read_bytes()[:30_000]), "damaged"),
        (lambda path: edit(path, "DROP TABLE bots"), "damaged"),
    ],
)
def test_an_unusable_file_is_left_alone_until_a_restart_sets_it_aside(path, spoil, words):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(ArenaError, match=words):
        writer(path)
    with pytest.raises(ArenaError, match=words), FileReader(path) as reader:
        reader.standings()
    assert path.read_bytes() == before
    with writer(path, restart=True) as results:
        assert results.store([game()]) == 1
    assert path.with_suffix(".backup-1.db").stat().st_size == len(before)


def test_a_folder_that_is_missing_or_in_the_way(tmp_path):
    with pytest.raises(ArenaError, match="there is no folder"):
        writer(tmp_path / "missing" / "league.db")
    (tmp_path / "league.db").mkdir()
    with pytest.raises(ArenaError, match="is a folder"):
        writer(tmp_path / "league.db", restart=True)


def use(path):
    """Do all that can be done with a file. Returns how many of the uses were refused."""

    def rate():
        with FileReader(path) as reader:
            standings_lines(reader.standings(), 80)
            reader.report(Query(head_to_head=True))

    def read():
        with Results(path) as results:
            left = results.progress().seconds_left
            return left, [game.to_dict() for game in results.games()], list(results.played())

    def verify():
        with Results(path) as results:
            return [game_flaw(results, id) for id in results.ids()], list(file_flaws(results))

    def resume():
        with writer(path) as results:
            return results.seed, list(results.keys()), results.store([game()])

    refused = 0
    for attempt in (rate, read, verify, resume):
        try:
            attempt()
        except ArenaError:
            refused += 1
    return refused


def test_damaged_bytes_give_a_result_or_our_own_error(sound, tmp_path):
    rng, refused = random.Random(1), 0
    used = [at for at, byte in enumerate(sound) if byte]
    for attempt in range(FUZZ):
        data = bytearray(sound)
        for _ in range(rng.choice([1, 3, 20])):
            data[rng.choice(used)] = rng.randrange(256)
        (path := tmp_path / f"{attempt}.db").write_bytes(data)
        refused += bool(use(path))
        path.unlink()
    assert refused > FUZZ // 10


CELLS = [
    f"{table} SET {column}"
    for table, columns in {
        "league": "value",
        "boards": "digest name data counts",
        "bots": "id first_name name hidden",
        "versions": "id bot version owner current counts online details arrived bundle failure",
        "clocks": "id move",
        "setups": "id options bundle",
        "deals": "id key",
        "games": "id key deal board counts rounds truncated finished seats clock setups",
        "moves": "seed transcript",
        "faults": "game seat version kind message move round phase",
    }.items()
    for column in columns.split()
]
VALUES = st.one_of(
    st.sampled_from([0, -1, 7, 2**31, 2**63 - 1, 1.5, "", "null", "[]", "{}", '"x"', "1e999"]),
    st.text(max_size=5),
    st.binary(min_size=54, max_size=54),
    st.binary(max_size=30),
)


@settings(max_examples=FUZZ, derandomize=True, deadline=None)
@given(st.sampled_from(CELLS), VALUES, st.integers(0, 5))
@pytest.mark.slow
def test_any_stored_value_gives_a_result_or_our_own_error(sound, cell, value, row):
    table = cell.split()[0]
    key = "key" if table == "league" else "rowid"
    where = f"{key} = (SELECT {key} FROM {table} LIMIT 1 OFFSET ? % (SELECT count(*) FROM {table}))"
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "league.db")).write_bytes(sound)
        with contextlib.suppress(sqlite3.IntegrityError):
            edit(path, f"UPDATE {cell} = ? WHERE {where}", [value, row])
        use(path)
