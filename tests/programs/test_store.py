import os
import subprocess
import sys

import pytest

from arena.errors import ArenaError
from arena.model.bots import Bundle, Entry
from arena.programs.scratch import Scratch
from arena.programs.store import Mismatch, Store, unpack
from support.leagues import write
from support.tables import described


def files_of(folder):
    return described("bot", folder, file=".").files


@pytest.fixture
def store(tmp_path):
    write(tmp_path / "bot", {"bot.py": "go", "a.txt": "same", "data/b.txt": "same"})
    (tmp_path / "bot/bot.py").chmod(0o755)
    return Store.beside(tmp_path / "league.db")


def test_identical_files_are_kept_once(store, tmp_path):
    first = store.add(files_of(tmp_path / "bot")).bundle
    write(tmp_path / "bot", {"bot.py": "stop"})
    second = store.add(files_of(tmp_path / "bot")).bundle
    assert first.digest != second.digest
    kept = sorted(path.read_text() for path in (tmp_path / "league.bundles/files").iterdir())
    assert kept == ["go", "same", "stop"]
    assert store.bundle(first.digest) == first


def test_a_copy_has_the_files_and_their_modes(store, tmp_path):
    unpack(store.add(files_of(tmp_path / "bot")), folder := tmp_path / "copy")
    assert (folder / "data/b.txt").read_text() == "same"
    if os.name == "posix":
        modes = [(folder / name).stat().st_mode & 0o777 for name in ("bot.py", "a.txt")]
        assert modes == [0o755, 0o644]


def test_a_file_that_has_changed_is_not_kept_under_its_old_digest(store, tmp_path):
    files = files_of(tmp_path / "bot")
    write(tmp_path / "bot", {"bot.py": "no"})
    with pytest.raises(Mismatch, match=r"bot\.py changed while it was being read"):
        store.add(files)
    assert "bot.py" in [entry.path for entry in store.lacks(files.bundle)]
    assert not list(store.path.rglob("*.tmp"))


def test_damage_is_noticed_and_the_next_run_mends_it(store, tmp_path):
    kept = store.add(files_of(tmp_path / "bot"))
    kept.origin(kept.bundle.files[0]).write_text("sane")
    with pytest.raises(Mismatch, match="damaged"):
        unpack(kept, tmp_path / "copy")
    unpack(store.add(files_of(tmp_path / "bot")), tmp_path / "again")
    assert (tmp_path / "again/a.txt").read_text() == "same"


@pytest.mark.parametrize("path", ["../out", "/out", "a/../../out"])
def test_a_manifest_stays_inside_its_folder(store, path):
    bundle = Bundle((Entry(path, 0o644, 0, "0" * 64),))
    store.add_manifest(bundle)
    with pytest.raises(ArenaError, match="outside"):
        store.bundle(bundle.digest)


def test_the_copies_of_a_killed_process_go_and_those_in_use_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    in_use = Scratch()
    dies = (
        "import os, arena.programs.scratch as b; print(b.Scratch().path, flush=True); os._exit(0)"
    )
    abandoned = subprocess.check_output([sys.executable, "-c", dies], text=True).strip()
    assert os.listdir(abandoned) == []  # noqa: PTH208
    Scratch().close()
    assert [path for path in in_use.path.parent.iterdir() if path.is_dir()] == [in_use.path]
    in_use.close()
    assert list(in_use.path.parent.iterdir()) == []
