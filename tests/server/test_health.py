"""The rules by which a server counts as unwell, and its disk as short."""

import shutil
from types import SimpleNamespace

import pytest

from arena.model.leagues import League
from arena.model.vitals import Vitals
from arena.server.disk import Disk
from arena.server.health import Pulse
from arena.web.monitoring import Monitor

MB = 2**20


def troubles(seconds, *, games=0, voids=0, under_way=1, workers=1):
    """Those of a loop that has stood like this for so long."""
    pulse = Pulse(League(), 0)
    pulse.beat(seconds, games=games, voids=voids, under_way=under_way, workers=workers)
    return " ".join(pulse.troubles(seconds))


def test_an_idle_or_playing_server_is_well():
    assert not troubles(10**6, under_way=0, workers=0)
    assert not troubles(10**6, games=1, voids=50)
    assert not troubles(20, workers=0, voids=2)
    assert not troubles(600)  # A game of slow bots may take this long.


@pytest.mark.parametrize(
    ("seconds", "state", "words"),
    [(31, {"workers": 0}, "no worker"), (3600, {}, "no game has ended"), (1, {"voids": 3}, "void")],
)
def test_games_that_have_stopped_are_a_trouble(seconds, state, words):
    assert words in troubles(seconds, **state)


def test_a_silent_loop_or_server_is_a_trouble():
    assert list(Pulse(League(), 0).troubles(31)) == ["the server's loop has stalled"]
    monitor = Monitor()
    assert monitor.troubles(0) == ("the server is starting",)
    monitor.take(Vitals((), 0, {}, 0, 0, 0, 0, 1, 0, 0), 0)
    assert (monitor.troubles(29), monitor.troubles(31)) == ((), ("the server does not answer",))


@pytest.mark.parametrize(("total", "reserve"), [(10**5, 256), (400, 40)])
def test_a_disk_is_short_under_its_reserve_until_it_has_a_quarter_more(
    tmp_path, monkeypatch, total, reserve
):
    disk, found = Disk(tmp_path / "league.db"), []
    monkeypatch.setattr("arena.server.disk._LOOK_EVERY", 0)
    for share in (1.1, 0.9, 1.1, 1.3):
        usage = SimpleNamespace(total=total * MB, free=int(share * reserve * MB))
        monkeypatch.setattr(shutil, "disk_usage", lambda folder, usage=usage: usage)
        disk.look()
        found.append(disk.short)
    assert found == [False, True, True, False]
