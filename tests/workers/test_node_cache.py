"""A node's cache stays bounded under a server that runs for months."""

import os
import time

from arena.programs.scratch import UNUSED
from arena.workers.ray import shipping
from arena.workers.ray.sweeper import MARK


def test_unused_files_go_within_a_day_and_with_no_new_run(tmp_path, monkeypatch):
    monkeypatch.setenv(MARK, str(tmp_path))
    store, long_ago = shipping.cache(), (time.time() - UNUSED - 1,) * 2
    shipping.announce([])
    old, new = store.file("old"), store.file("new")
    old.parent.mkdir()
    old.touch()
    new.touch()
    os.utime(old, long_ago)
    shipping.announce([])
    assert old.exists()
    os.utime(store.path / "pruned", long_ago)
    shipping.announce([])
    assert (old.exists(), new.exists()) == (False, True)
