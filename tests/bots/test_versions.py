import pytest

from arena.loading.versions import versioned
from arena.model.specs import BotSpec, Plugin

# As released. A new version would make every league that has one of these play its games again.
RELEASED = {
    "random": "19c06677d98d",
    "greedy": "63e00c3305ef",
    "builder": "8511ecef9437",
    "miser": "9443081fb6e4",
}


@pytest.mark.parametrize(("name", "version"), RELEASED.items())
def test_a_simple_bot_keeps_its_version(name, version):
    assert versioned(BotSpec(name, Plugin(name))).version == version
