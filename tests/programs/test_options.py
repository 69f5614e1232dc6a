import pytest

from arena.model.bots import BotSpec, Installed
from support.tables import RecordingPool


@pytest.mark.parametrize(
    ("plugin", "options", "message"),
    [
        ("greedy", {"x": 1}, "no option 'x'. It takes none"),
        ("miser", {"x": 1}, "no option 'x'. It takes none"),
        ("search", {"playout": 1}, "no option 'playout'. Did you mean 'playouts'"),
        (
            "search",
            {"playouts": 1, "land_early": 1},
            "no option 'land_early'. Use one of: playouts",
        ),
        ("planner", {"x": 1}, "no option 'x'. weights.py lists them"),
    ],
)
def test_an_option_that_a_bot_does_not_take_is_refused_by_name(plugin, options, message):
    with RecordingPool() as pool:
        fault = pool.preflight(BotSpec("bot", Installed(plugin), options=options, isolate=False))
    assert message in fault.message
