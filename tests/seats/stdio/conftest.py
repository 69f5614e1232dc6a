import pytest


@pytest.fixture(autouse=True)
def builds(tmp_path_factory, monkeypatch):
    """The cache of builds, which is each test's own."""
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    return cache / "powergrid-arena/builds"
