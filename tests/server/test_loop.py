"""What a server shares with a run: Ray's workers and the results file. And its own log."""

import re
import signal

import psutil

from support.cli import arena, wait_until
from support.contests import HOUSE, Served, refused

_LOUD = """
import os
from powergrid_bots import Greedy


class Loud(Greedy):
    def game_over(self, result):
        print("played in", os.getppid())
"""


def test_house_bots_play_each_other_on_ray_and_entrants_in_the_server(tmp_path):
    (tmp_path / "loud.py").write_text(_LOUD)
    top = 'clock.move = 60\nbots = [{ name = "greedy" }, { file = "loud.py" }]'
    with Served(tmp_path, top, games=6, options=["--workers", 2]) as served:

        def parents():
            log = tmp_path / "league.logs/loud.log"
            return set(map(int, re.findall(r"played in (\d+)\n", log.read_text())))

        served.has_games("loud", 6)
        workers = [psutil.Process(pid) for pid in parents()]
        assert {worker.name()[:11] for worker in workers} == {"ray::Worker"}
        served.enter("mine")
        served.has_games("mine", 6)
        wait_until(lambda: served.server.process.pid in parents())
        assert (len(served.games()), served.games(faults=True)) == (12, [])
        served.server.process.send_signal(signal.SIGTERM)
        assert served.server.process.wait(60) == 0
        wait_until(lambda: not any(worker.is_running() for worker in workers))


def test_the_log_has_times_and_no_token_and_no_other_writer_takes_the_results(tmp_path):
    with Served(tmp_path, HOUSE, owners=["ann"]) as served:
        token = served.tokens["ann"]
        bot = served.enter("mine", "ann", version="v1")
        with refused("UNAUTHENTICATED", "wrong"):
            served.enter("mine", token[:-1] + "x")
        with refused("NOT_FOUND", "no bot named"):
            served.call("Withdraw", "ann", name=token)
        served.has_games("mine", 4)
        bot.close()
        served.server.says("mine is offline")
        served.server.process.send_signal(signal.SIGINT)
        assert served.server.process.wait(60) == 130
    text = (tmp_path / "league.logs/server/server.log").read_text()
    stamp = r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\dZ"
    assert all(re.match(f"{stamp} (INFO|WARNING) ", line) for line in text.splitlines())
    events = [
        "Serving league at 127.0.0.1",
        "ann dials in from ipv4:127.0.0.1",
        "ann submits mine (v1)",
        "mine (v1) of ann is accepted",
        "with UNAUTHENTICATED: the token is wrong",
        "no bot named '[token]'",
        "ann has hung up",
        "Stopped",
    ]
    assert [event for event in events if event not in text] == []
    assert token[4:-1] not in text

    before = arena("standings", served.path, "--json").stdout
    duel = "duel", "greedy", "random", "--league", "league.toml", "--results", "league.db"
    for command in (duel, ("run", "league.toml")):
        assert "holds a contest" in arena(*command, cwd=tmp_path, status=2).stderr
    assert arena("standings", served.path, "--json").stdout == before
