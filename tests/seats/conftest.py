import os

import pytest

from arena.seats import cores


@pytest.fixture
def two_cores(tmp_path, monkeypatch):
    """This thread may use two cores, and no run outside the test has claimed either."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    if len(allowed) < 2:
        pytest.skip("this machine has one core, or no choice of them")
    monkeypatch.setattr(cores, "_FOLDER", str(tmp_path))
    cores._claims.cache_clear()
    os.sched_setaffinity(0, two := sorted(allowed)[:2])
    yield set(two)
    os.sched_setaffinity(0, allowed)
    os.close(cores._claims())
    cores._claims.cache_clear()
