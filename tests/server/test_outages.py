"""`arena submit` while its connection, a proxy or its own output fails."""

import itertools
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import psutil
import pytest

from arena.client.calls import Away, Client
from arena.client.remote_league import RemoteReader
from arena.errors import InputError
from arena.model.bots import Clocks
from arena.model.leagues import Endpoint
from arena.v1 import arena_pb2 as pb
from arena.wire import connections
from support.cli import ARENA, wait_until
from support.contests import HOUSE, Served
from support.proxy import Proxy
from support.runs import Background

SLOW = """
import time
from powergrid_bots import Greedy

class Slow(Greedy):
    def act(self, view):
        time.sleep(0.05)
        return super().act(view)
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outages")
    (folder / "slow.py").write_text(SLOW)
    top = f"clock = {{ move = 60, start = 120 }}\n{HOUSE}"
    with Served(folder, top, "bots_per_owner = 20", games=6) as served:
        yield served


def test_a_silent_connection_is_replaced_and_its_games_go_on(served):
    with Proxy(served.target) as proxy:
        bot = served.run("submit", "slow.py", "--to", proxy.target, "--name", "roams", "--games", 2)
        bot.says("first rated game")
        proxy.vanish()
        bot.says("roams is back online")
        served.has_games("roams", 6)
    assert served.row("roams").faults == 0
    # The bot was back before the server gave up on the old call, let alone gRPC's pings.
    assert "heartbeats have stopped" not in server_log(served)


def server_log(served):
    return (served.folder / "league.logs/server/server.log").read_text("utf-8")


def test_only_a_bot_that_has_sent_a_heartbeat_is_offline_when_they_stop(served):
    old, asleep = served.enter("old"), served.enter("asleep")
    served.has_games("asleep", 6)
    asleep.send(heartbeat=pb.Heartbeat())
    assert "heartbeats have stopped" in asleep.ended().details()
    assert "heartbeats have stopped" in server_log(served)
    wait_until(lambda: not served.row("asleep").online)
    assert (served.row("old").online, old.error) == (True, None)


def test_silence_is_counted_from_the_first_heartbeat_on_and_any_message_ends_it():
    silence = connections.Silence()
    assert [silence.tick() for _ in range(3)] == [0, 0, 0]
    silence.heard(heartbeat=True)
    assert [silence.tick() for _ in range(3)] == [0, 1, 2]
    silence.heard(heartbeat=False)
    assert [silence.tick() for _ in range(2)] == [0, 1]


def test_an_entrant_dials_again_before_the_server_or_a_default_clock_gives_up():
    def seconds_until(intervals):
        silence = connections.Silence()
        silence.heard(heartbeat=True)
        ticks = next(tick for tick in itertools.count(1) if silence.tick() >= intervals)
        return ticks * connections.INTERVAL

    dials, offline = (
        seconds_until(connections.ENTRANT_WAITS),
        seconds_until(connections.SERVER_WAITS),
    )
    assert (dials, offline) == (4, 7)  # as docs/protocol.md promises
    assert offline < Clocks().move + Clocks().bank


def test_games_are_finished_when_the_reader_of_the_output_has_gone(served):
    command = [*ARENA, "submit", "slow.py", "--to", served.target, "--name", "piped"]
    with subprocess.Popen(command, cwd=served.folder, stdout=subprocess.PIPE, text=True) as bot:
        assert any("leave this running" in line for line in bot.stdout)
        bot.stdout.close()
        assert bot.wait(120) == 141
    row = served.row("piped")
    assert (row.online, row.faults) == (False, 0)
    assert row.games > 0


def test_not_found_from_a_server_that_was_there_is_worth_another_try():
    nothing = grpc.server(ThreadPoolExecutor(1))
    port = nothing.add_insecure_port("127.0.0.1:0")
    nothing.start()
    try:
        with Client(Endpoint("127.0.0.1", port, None)) as client:
            assert isinstance(next(client.watch(reached=True)), Away)
            with pytest.raises(InputError, match="not a league's server"):
                next(client.watch())
    finally:
        nothing.stop(None)


def test_games_are_void_when_every_owner_is_lost_at_once_and_not_when_one_is(tmp_path):
    top = f"seats = 2\nclock = {{ move = 4, bank = 0 }}\n{HOUSE}"
    with Served(tmp_path, top, games=20, owners=["ann", "ben"]) as served:
        bots, done = [], threading.Event()
        served.callback(done.set)

        def beat():
            while not done.wait(0.2):
                for bot in bots:
                    bot.send(heartbeat=pb.Heartbeat())

        def enter(name, owner):
            bots.append(served.enter(name, owner, max_games=1))
            bots[-1].send(heartbeat=pb.Heartbeat())
            return bots[-1]

        threading.Thread(target=beat, daemon=True).start()
        ann, ben = enter("a", "ann"), enter("b", "ben")
        ann.holding = ben.holding = True
        wait_until(lambda: ann.held or ben.held)
        ann.close()
        ben.close()
        served.server.says("blamed: every entrant was lost at once")
        assert served.games(faults=True) == []

        enter("c", "ben")
        quitter = enter("d", "ann")
        quitter.holding = True
        wait_until(lambda: quitter.held)
        quitter.close()
        wait_until(lambda: served.games(bot="d", faults=True))


def test_the_silence_of_one_owner_or_of_those_who_said_goodbye_is_no_outage(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(connections, "time", SimpleNamespace(monotonic=lambda: now[0]))
    alone, parted, lost = connections.Outages(), connections.Outages(), connections.Outages()
    alone.heard("ann", heartbeat=True)
    for outages in (parted, lost):
        outages.heard("ann", heartbeat=True)
        outages.heard("ben", heartbeat=True)
    parted.forget("ben")
    now[0] = 60
    assert [outages.since(0) for outages in (alone, parted, lost)] == [False, False, True]
    assert not lost.since(30)  # a game that began after the server had hung up on them
    lost.heard("ann", heartbeat=False)
    assert (lost.since(0), lost.since(30)) == (True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads another process's limit")
def test_the_limit_on_open_files_is_raised_and_running_out_is_said(tmp_path):
    (tmp_path / "league.toml").write_text("bots = []")
    limited = "sh", "-c", 'ulimit -Sn 64 && ulimit -Hn 150 && exec "$@"', "sh"
    serve = "serve", "league.toml", "--listen", "127.0.0.1:0"
    with Background(tmp_path, *serve, prefix=limited) as server, ExitStack() as callers:
        server.says("To enter")
        assert psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_NOFILE) == (150, 150)
        port = int(re.search(r"127.0.0.1:(\d+)", server.output)[1])
        for _ in range(150):
            callers.enter_context(socket.create_connection(("127.0.0.1", port)))
        server.says("used up the 150 files")
        callers.close()
        with Client(Endpoint("127.0.0.1", port, None)) as client:
            assert RemoteReader(client).standings().bots == ()


def test_names_are_looked_up_by_the_system_which_knows_local_ones(monkeypatch):
    monkeypatch.delenv("GRPC_DNS_RESOLVER", raising=False)
    script = "import os, arena.client.calls; print(os.environ['GRPC_DNS_RESOLVER'])"
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True) == "native\n"
