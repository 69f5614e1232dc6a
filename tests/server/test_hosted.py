"""Bots that a real server calls at their addresses, all of them ours and on loopback."""

import os
import tempfile
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from arena.model.bots import BotSpec, Clocks, Installed
from arena.seats.pool import Pool
from arena.seats.relay import BotServer
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import tls_credentials
from support.certificates import self_signed
from support.cli import arena, wait_until
from support.contests import HOUSE, Served, refused
from support.scripted import Scripted

RANDOM = replace(BotSpec("random", Installed("random")), isolate=False)


@pytest.fixture(scope="module")
def socket():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own paths are too long for one
        yield f"unix:{folder}/bot.sock"


@pytest.fixture(scope="module")
def served(tmp_path_factory, socket):
    rules = f'allow = ["127.0.0.1", "{socket}"]\nbots_per_owner = 20\nsubmissions_per_minute = 99'
    top = f"clock = {{ move = 3, bank = 0 }}\n{HOUSE}"
    with Served(tmp_path_factory.mktemp("hosted"), top, rules) as served:
        yield served


def submit(served, name, address, version="", **more):
    entry = pb.Entry(name=name, version=version, max_games=1)
    return served.call("Submit", entry=entry, address=address, **more).accepted


def test_a_game_goes_on_if_its_bot_had_dialled_in_and_is_now_hosted(tmp_path):
    top = f'clock.move = "10 min"\n{HOUSE}'
    with Served(tmp_path, top, 'allow = ["127.0.0.1"]') as served, Scripted() as bot:
        dialled = served.enter("moved", holding=True, max_games=1)
        wait_until(lambda: dialled.held)
        submit(served, "moved", f"127.0.0.1:{bot.port}")
        served.has_games("moved", 4)
        assert served.row("moved").faults == 0


def test_one_that_goes_down_loses_the_game_under_way_and_the_rest_wait(served):
    asked, gone = threading.Event(), threading.Event()

    def script(number, decision, context):
        if any(request.HasField("game_over") for request in bot.requests) and not gone.is_set():
            asked.set()
            gone.wait(60)

    with Scripted(script) as bot:
        submit(served, "fickle", f"127.0.0.1:{bot.port}")
        assert asked.wait(60)
        stopping = threading.Thread(target=bot.stop)
        stopping.start()
        wait_until(lambda: not served.row("fickle").online)
        gone.set()
        stopping.join()
        assert served.row("fickle").games == 1
        bot.start()
        served.has_games("fickle", 4)
        served.call("Withdraw", name="fickle")
    [game] = served.games(bot="fickle", faults=True)
    [fault] = [seat.fault for seat in game.seats if seat.fault]
    assert fault.kind == "unreachable"
    assert "its address" in fault.message
    assert "127.0.0.1" not in fault.message
    with refused("FAILED_PRECONDITION", "Connection refused"):
        submit(served, "fickle", f"127.0.0.1:{bot.port}")


def test_submitting_again_does_not_void_the_game_under_way(served):
    asked, resubmitted = threading.Event(), threading.Event()

    def script(number, decision, context):
        if any(request.HasField("game_over") for request in old.requests):
            asked.set()
            resubmitted.wait(60)

    with Scripted(script) as old, Scripted() as new:
        submit(served, "sly", f"127.0.0.1:{old.port}")
        assert asked.wait(60)
        submit(served, "sly", f"127.0.0.1:{new.port}")
        resubmitted.set()
        served.has_games("sly", 4)
        served.call("Withdraw", name="sly")
    went_on = old.decisions[-1].view in [decision.view for decision in new.decisions]
    assert went_on or served.games(bot="sly", faults=True)  # a loaded machine may be too late
    assert "void" not in served.server.output


def test_a_listed_socket(served, socket):
    with Pool() as pool, closing(BotServer(RANDOM, pool, Clocks(), 4)) as host:
        host.start(socket)
        done = arena("submit", socket, "--to", served.target, "--name", "near")
        assert "Accepted: near" in done.stdout
        served.has_games("near", 4)
        assert "is withdrawn" in arena("withdraw", "near", "--to", served.target).stdout


def test_tls_and_the_bots_token_outlast_a_restart_and_stay_out_of_the_results(served, tmp_path):
    cert, key = self_signed(tmp_path)
    secret = os.urandom(12).hex()
    with Pool() as pool:
        host = BotServer(RANDOM, pool, Clocks(), 4, secret)
        address = f"grpcs://localhost:{host.start('127.0.0.1:0', tls_credentials(cert, key))}"
        try:
            with refused("INVALID_ARGUMENT", "PEM"):
                submit(served, "guarded", address, bot_ca="nonsense")
            with refused("FAILED_PRECONDITION", "wants another token"):
                submit(served, "guarded", address, bot_ca=cert.read_text())
            options = "--name", "guarded", "--bot-ca", cert, "--bot-token-env", "KEY"
            arena("submit", address, "--to", served.target, *options, env={"KEY": secret})
            served.restart()
            wait_until(lambda: served.row("guarded").online)
            served.has_games("guarded", 4)
        finally:
            host.close()
    assert secret in (served.folder / "league.secrets").read_text()
    assert all(secret.encode() not in file.read_bytes() for file in served.folder.glob("*.db*"))
