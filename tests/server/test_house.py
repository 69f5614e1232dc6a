import contextlib
from dataclasses import replace

from arena.api import inputs
from arena.model.leagues import League
from arena.seats.inprocess import InProcessSeat
from arena.workers.threads import SharedHost
from support.cli import ROOT


def test_only_a_quick_built_in_bot_thinks_inside_the_server(tmp_path):
    names = ["random", "search", str(ROOT / "examples/file/bot.py")]
    bots = [replace(bot, isolate=False) for bot in inputs.bots(names)]
    with contextlib.closing(SharedHost(League(bots=tuple(bots)), tmp_path)) as house:
        assert house.load(at_once=1) == {}
        inside = [isinstance(house.seat(bot), InProcessSeat) for bot in bots]
        assert inside == [True, False, False]
        assert [house.capacity(bot) for bot in bots] == [256, 8, 8]
