"""`arena backup` and `arena restore`."""

import json
import os
import shutil
import sqlite3
import stat
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from arena.errors import ArenaError, InputError
from arena.reports.league_reader import FileReader
from arena.results import backup
from arena.results.guard import copy
from arena.results.reader import Results
from arena.results.tokens import Tokens
from released.stored import copy_fixtures
from support.cli import arena
from support.records import games, writer


def quiet(step):
    return lambda share: None


def restore(path, source):
    return backup.restore(path, source, quiet)[1]


def count(path):
    with Results(path) as results:
        return results.count()


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in found}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "here").mkdir()
    with writer(tmp_path / "here/l.db") as results:
        results.store(games(5))
    return results.path


@pytest.fixture
def saved(path, tmp_path):
    backup.back_up(path, tmp_path / "saved.zip", quiet)
    return tmp_path / "saved.zip"


def test_a_contest_of_ee56aba_moves_with_its_tokens_and_its_code(tmp_path):
    old, new = copy_fixtures(tmp_path), tmp_path / "new.db"
    for name in ("files/ab", "unpacked/cd/run"):  # the second can be made again
        (old / "contest.bundles" / name).parent.mkdir(parents=True)
        (old / "contest.bundles" / name).write_text("code")
    (old / "contest.bundles/link").symlink_to(old / "bot.py")
    before = files(old)
    assert "Keep it private" in arena("backup", old / "contest.toml", tmp_path / "b.zip").stdout
    assert files(old) == before
    assert "16 games of contest" in arena("restore", new, tmp_path / "b.zip").stdout
    tokens = json.loads((old / "expected.json").read_text())["contest"]["tokens"]
    assert (Tokens(new).owner(tokens["ann"]), count(new)) == ("ann", count(old / "contest.db"))
    assert files(tmp_path / "new.bundles") == {Path("files/ab"): b"code"}
    for private in ("b.zip", "new.secrets"):
        assert stat.S_IMODE((tmp_path / private).stat().st_mode) == 0o600


def test_a_copy_is_of_one_moment_while_a_run_writes(path, monkeypatch):
    monkeypatch.setattr("arena.results.guard._STEP", 1)
    with writer(path) as run, Results(path) as reader:
        copy(reader.database, path.with_stem("copy"), lambda share: run.store(games(1)))
        assert (count(path.with_stem("copy")), run.count() > 10) == (5, True)
        backup.back_up(path, saved := path.with_suffix(".zip"), quiet)
        with pytest.raises(ArenaError, match=r"already writing.*Stop it"):
            restore(path, saved)


def test_no_token_that_has_ended_works_again_after_a_restore(path):
    old = Tokens(path).issue(["kept", "revoked", "replaced"])
    backup.back_up(path, saved := path.with_suffix(".zip"), quiet)
    Tokens(path).revoke(["revoked"])
    new = Tokens(path).replace("replaced")["replaced"]
    restore(path, saved)
    tokens = Tokens(path)
    assert [tokens.owner(each) for each in (*old.values(), new)] == ["kept", None, None, "replaced"]
    tokens.path.write_text("damaged")
    restore(path, saved)
    assert Tokens(path).owner(old["kept"]) == "kept"


def test_a_watcher_follows_a_restore_and_the_restore_can_be_undone(path):
    first, code = Tokens(path).issue(["ann"])["ann"], path.with_suffix(".bundles")
    code.mkdir()
    (code / "a").write_text("a")
    backup.back_up(path, saved := path.with_suffix(".zip"), quiet)
    second = Tokens(path).issue(["bo"])["bo"]
    (code / "a").write_text("spoiled")
    (code / "b").write_text("b")
    with writer(path) as results:
        results.store(games(2))
    with FileReader(path) as watcher:
        assert watcher.standings().games == 7
        kept = restore(path, saved)
        assert watcher.standings().games == 5
        assert (Tokens(path).owner(first), Tokens(path).owner(second)) == ("ann", None)
        assert sorted(files(code).values()) == [b"a", b"b"]
        assert list(files(kept[2]).values()) == [b"spoiled"]
        restore(path, kept[0])
        assert (watcher.standings().games, Tokens(path).owner(second)) == (7, "bo")


def test_a_watcher_follows_a_restore_to_format_1(path, tmp_path):
    old = copy_fixtures(tmp_path) / "duel.db"
    with FileReader(path) as watcher:
        watcher.standings()
        restore(path, old)
        assert watcher.standings().games == len(list(watcher.results.games())) == 10


@pytest.mark.parametrize("left", [None, b"", b"junk" * 9000])
def test_whatever_was_left_lying_there_is_kept_and_does_no_harm(path, saved, left):
    path.unlink() if left is None else path.write_bytes(left)
    for ending in ("-wal", "-shm"):
        path.with_name(path.name + ending).write_bytes(b"junk" * 9000)
    restore(path, saved)
    assert count(path) == 5
    if left:
        assert path.with_suffix(".backup-1.db").read_bytes() == left


def link():
    member = zipfile.ZipInfo("results.bundles/link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    "member", ["../out", "/out", "results.bundles/../../out", "l.toml", "results.secrets", link()]
)
def test_a_backup_with_a_foreign_member_changes_nothing(path, saved, tmp_path, member):
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr(member, "elsewhere")
    before = files(tmp_path)
    with pytest.raises(InputError, match=r"not a whole backup|damaged"):
        restore(path, saved)
    assert files(tmp_path) == before


def add_trigger(file):
    with closing(sqlite3.connect(file)) as database:
        database.execute("CREATE TRIGGER t AFTER INSERT ON games BEGIN DELETE FROM moves; END")


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("saved.zip", lambda file: os.truncate(file, 50_000)),
        ("saved.zip", lambda file: file.write_bytes(file.read_bytes().replace(b"Test", b"Best"))),
        ("copy.db", lambda file: os.truncate(file, 50_000)),
        ("copy.db", lambda file: os.truncate(file, 0)),
        ("copy.db", add_trigger),
    ],
)
def test_a_damaged_backup_changes_nothing(path, saved, tmp_path, name, spoil):
    shutil.copy(path, tmp_path / "copy.db")
    spoil(tmp_path / name)
    before = files(path.parent)
    with pytest.raises(InputError, match=rf"{name} is (damaged|not a whole backup).*Nothing was"):
        restore(path, tmp_path / name)
    assert files(path.parent) == before


def test_a_backup_that_would_fill_the_disk_is_refused(path, saved, monkeypatch):
    usage = shutil.disk_usage(path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(ArenaError, match="Make room"):
        restore(path, saved)


def test_a_backup_replaces_only_an_earlier_backup(path, saved):
    backup.back_up(path, saved, quiet)
    path.with_suffix(".toml").write_text("seats = 2")
    for ending in (".db", ".db-wal", ".toml", ".secrets", ".bundles/a"):
        with pytest.raises(InputError, match="Choose another"):
            backup.back_up(path, path.parent / f"l{ending}", quiet)
