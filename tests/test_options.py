import pytest

from arena.driver import Driver
from arena.model.faults import Faulted
from arena.model.specs import BotSpec, Plugin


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
    with pytest.raises(Faulted, match=message):
        Driver(BotSpec("bot", Plugin(plugin), options=options)).load()
