import os

import pytest

from arena.errors import ArenaError
from arena.loading.bundles import Bundle, Entry, Mismatch, Store
from arena.loading.digests import content
from support.leagues import write


def add_folder(store, folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    bundle = Bundle(tuple(Entry.of(p.relative_to(folder).as_posix(), content(p)) for p in files))
    store.add(bundle, folder)
    return bundle


@pytest.fixture
def store(tmp_path):
    write(tmp_path / "bot", {"run": "go", "a.txt": "same", "data/b.txt": "same"})
    (tmp_path / "bot/run").chmod(0o755)
    return Store.beside(tmp_path / "league.db")


def test_identical_files_are_kept_once(store, tmp_path):
    first = add_folder(store, tmp_path / "bot")
    write(tmp_path / "bot", {"run": "stop"})
    second = add_folder(store, tmp_path / "bot")
    assert first.digest != second.digest
    kept = sorted(path.read_text() for path in (tmp_path / "league.bundles/files").iterdir())
    assert kept == ["go", "same", "stop"]
    assert store.bundle(first.digest) == first


def test_a_bundle_is_unpacked_once_and_read_only(store, tmp_path):
    digest = add_folder(store, tmp_path / "bot").digest
    folder = store.unpacked(digest)
    assert (folder / "data/b.txt").read_text() == "same"
    if os.name == "posix":
        modes = [(folder / name).stat().st_mode & 0o777 for name in ("run", "a.txt")]
        assert modes == [0o555, 0o444]
    before = folder.stat().st_ino
    assert store.unpacked(digest).stat().st_ino == before


def test_a_file_that_has_changed_is_not_kept_under_its_old_digest(store, tmp_path):
    bundle = add_folder(Store(tmp_path / "other"), tmp_path / "bot")
    write(tmp_path / "bot", {"run": "no"})
    with pytest.raises(Mismatch):
        store.add(bundle, tmp_path / "bot")
    assert [entry.path for entry in store.lacks(bundle)] == ["run"]
    assert not list(store.path.rglob("*.tmp"))


def test_damage_is_noticed(store, tmp_path):
    bundle = add_folder(store, tmp_path / "bot")
    store.file(bundle.files[0].digest).write_text("sane")
    with pytest.raises(Mismatch, match="damaged"):
        store.unpacked(bundle.digest)
    assert not list((store.path / "unpacked").iterdir())


@pytest.mark.parametrize("path", ["../out", "/out", "a/../../out"])
def test_a_manifest_stays_inside_its_folder(store, path):
    bundle = Bundle((Entry(path, 0o644, 0, "0" * 64),))
    store.add(bundle, None)
    with pytest.raises(ArenaError, match="outside"):
        store.unpacked(bundle.digest)
