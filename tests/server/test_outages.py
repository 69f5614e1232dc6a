"""`arena submit` while its connection, a proxy or its own output fails."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from arena.client.calls import Away, Client
from arena.errors import InputError
from arena.model.endpoint import Endpoint
from arena.protocol import heartbeat
from arena.v1 import arena_pb2 as pb
from support.cli import ARENA, wait_until
from support.contests import HOUSE, Served
from support.proxy import Proxy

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


def test_an_entrant_is_back_in_time_at_the_default_clock():
    silence = heartbeat.Silence()
    assert [silence.tick() for _ in range(3)] == [0, 0, 0]
    silence.heard(heartbeat=True)
    assert [silence.tick() for _ in range(3)] == [0, 1, 2]
    silence.heard(heartbeat=False)
    assert [silence.tick() for _ in range(2)] == [0, 1]
    assert heartbeat.ENTRANT_WAITS < heartbeat.SERVER_WAITS < 10 / heartbeat.INTERVAL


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
