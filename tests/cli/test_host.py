import contextlib
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from arena.model.bots import Address, BotSpec, Clocks, Remote
from arena.referee import play_game
from arena.seats import remote
from arena.v1.bot_pb2 import PlayRequest
from arena.v1.bot_pb2_grpc import BotServiceStub
from arena.wire.connections import Dialer
from support.certificates import self_signed
from support.cli import arena, wait_until
from support.clock import hold_the_clocks
from support.tables import BOTS, RecordingPool, game, hosted, is_running, pids_in


def test_health_reflection_and_a_refusal_of_nonsense():
    with hosted("greedy") as host, grpc.insecure_channel(host.target) as channel:
        asked = health_pb2.HealthCheckRequest(service="arena.v1.BotService")
        health = health_pb2_grpc.HealthStub(channel).Check(asked)
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        reflected = ProtoReflectionDescriptorDatabase(channel)
        assert "arena.v1.BotService" in reflected.get_services()
        assert reflected.FindFileContainingSymbol("arena.v1.View").name == "arena/v1/game.proto"
        for request in (PlayRequest(decision={}), PlayRequest(start={})):
            with pytest.raises(grpc.RpcError) as raised:
                next(BotServiceStub(channel).Play(iter([request])))
            assert raised.value.code() is grpc.StatusCode.INVALID_ARGUMENT
        host.terminate()
        assert host.wait() == 130


def test_tls_and_a_token(tmp_path, monkeypatch):
    cert, key = self_signed(tmp_path)
    monkeypatch.setattr(remote, "_PREFLIGHT_TIMEOUT", 0)
    monkeypatch.setenv("RIGHT", "s3cret")
    monkeypatch.setenv("WRONG", "guess")
    options = ["--cert", cert, "--key", key, "--token-env", "RIGHT"]
    with hosted("greedy", *options) as host, RecordingPool() as pool:

        def refusal(**address):
            fault = pool.preflight(BotSpec("far", Remote(Address(host.target, **address))))
            assert fault.kind == "unreachable"
            return fault.message

        trusted = Address(host.target, tls=True, ca=cert.read_text(), token_env="RIGHT")
        assert pool.play(BotSpec("far", Remote(trusted)), max_rounds=1).seats[0].fault is None
        assert "wants another token" in refusal(tls=True, ca=cert.read_text(), token_env="WRONG")
        assert "wants another token" in refusal(tls=True, ca=cert.read_text())
        assert "UNSET" in refusal(tls=True, token_env="UNSET")
        assert "CERTIFICATE_VERIFY_FAILED" in refusal(tls=True, token_env="RIGHT")

        # Only the resolved address is dialled: the name's own port has nothing behind it.
        dialer = Dialer(Address("localhost:1", tls=True), "s3cret", host.target, cert.read_bytes())
        with contextlib.closing(dialer):
            seats = [remote.RemoteSeat(dialer.open) for _ in range(2)]
            assert play_game(game(seats=2, max_rounds=1), seats).seats[0].fault is None


def test_a_hung_game_is_stopped_and_the_host_goes_on(tmp_path):
    log = tmp_path / "log"
    with (
        log.open("w") as errors,
        hosted(BOTS / "faulty.py:StuckInC", stderr=errors) as host,
        RecordingPool() as pool,
    ):
        far = BotSpec("far", Remote(Address(host.target)))
        assert pool.play(far, clocks=Clocks(0.5, 0.5)).seats[0].fault.kind == "timeout"
        [pid] = wait_until(lambda: pids_in(log.read_text()))
        wait_until(lambda: not is_running(pid))
        assert pool.play(far, max_rounds=1).seats[0].fault is None


def test_ctrl_c_ends_a_host_whose_thread_is_stuck(tmp_path, monkeypatch):
    log, clock = tmp_path / "host.log", hold_the_clocks(monkeypatch)
    with (
        log.open("w") as errors,
        hosted(BOTS / "faulty.py:Spins", "--threads", stderr=errors) as host,
        ThreadPoolExecutor() as threads,
        RecordingPool() as pool,
    ):
        playing = threads.submit(
            pool.play, BotSpec("far", Remote(Address(host.target))), clocks=Clocks(1, 1)
        )
        wait_until(lambda: pids_in(log.read_text()))
        clock.advance(2.1)
        fault = playing.result(60).seats[0].fault
        assert (fault.kind, fault.round) == ("timeout", 2)
        host.send_signal(signal.SIGINT)
        assert host.wait(60) == 130


def test_a_full_host_says_so(monkeypatch):
    clock = hold_the_clocks(monkeypatch)  # Time passes only between attempts to reach the bot.
    monkeypatch.setattr(remote, "time", SimpleNamespace(sleep=clock.advance))
    with hosted("greedy", "--games", 1) as host, RecordingPool() as pool:
        far = BotSpec("far", Remote(Address(host.target)))
        first, second, _ = pool.play(far, far, clocks=Clocks(start=0.5), max_rounds=1).seats
    assert (first.fault, second.fault.kind) == (None, "unreachable")
    assert "which is its limit" in second.fault.message


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ([BOTS / "missing_import.py"], 1, "cannot start: ModuleNotFoundError"),
        (["greedy", "--cert", BOTS / "steady.py"], 2, "both --cert and --key"),
        (["greedy", "--cert", BOTS / "steady.py", "--key", BOTS / "steady.py"], 2, "not a PEM"),
        (["greedy", "--token-env", "UNSET"], 2, "UNSET, which should hold its token, is not set"),
        (["greedy"], 1, "the port is taken"),
    ],
)
def test_refusals(args, status, message):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        assert message in arena("host", *args, "--listen", listen, status=status).stderr
