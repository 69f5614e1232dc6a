"""gRPC connections: calling a bot, serving, refusing a call, and noticing silence."""

import base64
import functools
import math
import os
import queue
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc import StatusCode

from arena.errors import ArenaError, InputError, cannot_read
from arena.model.bots import Address
from arena.model.games import SHUTTING_DOWN, Faulted, FaultKind, Voided
from arena.v1.bot_pb2 import PlayResponse
from arena.wire.streams import MAX_REPLY, Aborted, Dropped, Stream

ARRIVED = "arena-arrived"  # the metadata in which a page tells its server when an upload came
FORWARDED_FOR = "x-forwarded-for"  # the metadata in which a proxy or the page names the caller
QUIET = 15.0  # seconds, where the other end is known to allow pings that often
INTERVAL = 1.0  # seconds between an entrant's heartbeats, each of which the server answers
ENTRANT_WAITS, SERVER_WAITS = 3, 6  # intervals; the entrant is back before the server gives up
MAX_BATCH = 32  # messages in one write of a `DialIn` call
# Without this, a second server binds an occupied port in silence and takes half of the calls.
SERVER_OPTIONS: Sequence[tuple[str, Any]] = (("grpc.so_reuseport", 0),)
# The identifiers with which a certificate says that its key is RSA, P-256 or P-384.
_USABLE_KEYS = tuple(
    map(bytes.fromhex, ("06092a864886f70d010101", "06082a8648ce3d030107", "06052b81040022"))
)
_BAD_INPUT = {
    StatusCode.ALREADY_EXISTS,
    StatusCode.INVALID_ARGUMENT,
    StatusCode.NOT_FOUND,
    StatusCode.PERMISSION_DENIED,
    StatusCode.UNAUTHENTICATED,
}


def keepalive(seconds: float) -> list[tuple[str, int]]:
    """gRPC options to ping after so long a silence, and to hang up if no answer comes.

    A client accepts any number of pings. A server, unless it is told otherwise, hangs up on a
    client that pings more often than every five minutes.
    """
    timeout = round(1000 * min(seconds, QUIET))
    return [
        ("grpc.keepalive_time_ms", round(1000 * seconds)),
        ("grpc.keepalive_timeout_ms", timeout),
        ("grpc.http2.ping_timeout_ms", timeout),
        ("grpc.http2.max_pings_without_data", 0),  # A silence would otherwise get only two.
    ]


_OPTIONS: Sequence[tuple[str, Any]] = (
    ("grpc.max_receive_message_length", MAX_REPLY),
    # gRPC would wait up to two minutes between attempts, on the bot's clock.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # Otherwise channels to one port share their failures, though another process now listens.
    ("grpc.use_local_subchannel_pool", 1),
    *keepalive(310),  # This finds a vanished machine when clocks are off.
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
    ("grpc.service_config_disable_resolution", 1),
)
_TRANSIENT = {
    StatusCode.UNAVAILABLE,
    StatusCode.CANCELLED,
    StatusCode.DEADLINE_EXCEEDED,
    StatusCode.RESOURCE_EXHAUSTED,
}
_REFUSALS = {
    StatusCode.UNAUTHENTICATED: "wants another token",
    StatusCode.PERMISSION_DENIED: "refuses us",
    StatusCode.UNIMPLEMENTED: "does not serve arena.v1.BotService",
}


class Dialer:
    """A connection to one bot, which carries any number of games.

    `token` and `roots` (PEM) override the address's `token_env` and `ca`. With `resolved`, an
    "ip:port" or "unix:path", that is dialled, and the address only names what to expect there.
    """

    def __init__(
        self,
        address: Address,
        token: str | None = None,
        resolved: str | None = None,
        roots: bytes | None = None,
    ) -> None:
        self._target = address.target
        try:
            token = token or token_in(address.token_env)
        except InputError as error:
            raise Faulted(FaultKind.UNREACHABLE, str(error)) from error
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        # Without a scheme, a host named "unix" would be taken for one.
        target, authority = f"dns:///{resolved or address.target}", address.target
        if resolved and resolved.startswith("unix:"):
            target, authority = resolved, "localhost"
        options = [*_OPTIONS, ("grpc.default_authority", authority)]
        if address.tls:
            credentials = grpc.ssl_channel_credentials(roots or address.ca.encode() or None)
            self._channel = grpc.secure_channel(target, credentials, options)
        else:
            self._channel = grpc.insecure_channel(target, options)
        self._play: Any = self._channel.stream_stream("/arena.v1.BotService/Play")
        self._closed = False

    def open(self) -> Stream:
        try:
            return _Call(functools.partial(self._play, metadata=self._metadata), self._explain)
        except ValueError as error:  # The channel has been closed.
            raise Voided(SHUTTING_DOWN) from error

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _explain(self, error: grpc.RpcError) -> Exception:
        code, details = error.code(), error.details() or ""
        if self._closed:
            return Voided(SHUTTING_DOWN)
        if code is StatusCode.RESOURCE_EXHAUSTED and f"vs. {MAX_REPLY}" in details:
            return Faulted(FaultKind.ILLEGAL, f"its reply is over {MAX_REPLY:,} bytes long")
        if code in _REFUSALS:
            return Faulted(FaultKind.UNREACHABLE, f"{self._target} {_REFUSALS[code]}: {details}")
        if code in _TRANSIENT:
            return Dropped(f"{self._target}: {cause_in(details) or code.name}")
        return Aborted(f"it ended its stream with the status {code.name}: {details}")


class _Call(Stream):
    """A `Stream` that is one call of `BotService.Play`."""

    def __init__(self, play: Any, explain: Callable[[grpc.RpcError], Exception]) -> None:
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies = play(iter(self._requests.get, None))
        self._explain = explain
        self._closed = False

    def send(self, request: bytes, *, last: bool = False) -> None:
        self._requests.put(request)
        if last:
            self._requests.put(None)

    def receive(self) -> PlayResponse | None:
        try:
            return PlayResponse.FromString(next(self._replies))
        except StopIteration:
            return None
        except DecodeError:
            raise Faulted(FaultKind.ILLEGAL, "its reply is not a PlayResponse message") from None
        except grpc.RpcError as error:
            if self._closed:
                return None
            raise self._explain(error) from None

    def close(self) -> None:
        self._closed = True
        self._replies.cancel()
        self._requests.put(None)


def token_in(variable: str | None) -> str | None:
    """A bot's bearer token, from the environment variable of this name, if one is named."""
    if not variable:
        return None
    token = os.environ.get(variable, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        problem = "is not printable ASCII on one line" if token else "is not set"
        raise InputError(f"the variable {variable}, which should hold its token, {problem}")
    return token


def cause_in(details: str) -> str:
    """The end of a failed call's details, which begin with gRPC's account of its attempts."""
    return re.sub(r"^.*last error: (\w+: )?(ipv[46]:\S+ )?", "", details[:1000], flags=re.DOTALL)


class Refusal(ArenaError):
    """A refused call. Its message gives the cause and the fix, and nothing of the organiser's."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code
        if code in _BAD_INPUT:
            self.exit_status = InputError.exit_status


def listen(
    server: grpc.Server, target: str, credentials: grpc.ServerCredentials | None = None
) -> int:
    """Bind "host:port" and return the port, which the system chooses for port 0."""
    try:
        if credentials:
            return server.add_secure_port(target, credentials)
        return server.add_insecure_port(target)
    except RuntimeError as error:
        raise ArenaError(
            f"cannot listen on {target}: the port is taken, or the address is not this "
            "machine's. Choose another with --listen"
        ) from error


def tls_credentials(cert: Path, key: Path) -> grpc.ServerCredentials:
    """Read a PEM certificate chain and its key. gRPC would only say that it cannot bind."""
    import ssl

    try:
        pair = key.read_bytes(), cert.read_bytes()
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except ssl.SSLError as error:
        raise InputError(
            f"{cert} and {key} are not a PEM certificate and its key, without a passphrase"
        ) from error
    except OSError as error:
        raise InputError(cannot_read(error)) from error
    first = re.search(rb"BEGIN CERTIFICATE-+([^-]*)", pair[1])
    if first and not any(kind in base64.b64decode(first[1]) for kind in _USABLE_KEYS):
        raise InputError(
            f"the key of {cert} is of a kind that gRPC cannot use, such as Ed25519 or P-521, so "
            "nobody could connect. Get or make a certificate with an RSA, P-256 or P-384 key"
        )
    return grpc.ssl_server_credentials([pair])


class Silence:
    """A count of the intervals since the other end of a `DialIn` call was heard.

    HTTP/2 pings will not do: they take longer than a bot's clock allows, and a proxy answers them.
    It does not read a clock, so a pause of our own is not taken for the other's silence.
    Heartbeats are optional, and an end that has never sent one may be silent for ever.
    """

    def __init__(self) -> None:
        self._expected = False
        self._intervals = 0

    def heard(self, *, heartbeat: bool) -> None:
        self._expected |= heartbeat
        self._intervals = 0

    def tick(self) -> int:
        """Call once in each interval. Returns how many whole ones have been silent."""
        silent = self._intervals
        if self._expected:
            self._intervals += 1
        return silent


class Outages:
    """The times when all entrants went silent at once, because the server's network failed.

    It takes at least two owners, so nobody can save a game by pulling their own plug. Times are
    those of `time.monotonic`. The event loop calls `heard` and `forget`, and any thread `since`.
    """

    def __init__(self) -> None:
        self._last_message = self._last_outage = -math.inf
        self._heartbeats: dict[str, float] = {}  # each owner's last

    def heard(self, owner: str, *, heartbeat: bool) -> None:
        now = time.monotonic()
        self._last_outage = self._outage(now)
        self._last_message = now
        if heartbeat:
            self._heartbeats[owner] = now

    def forget(self, owner: str) -> None:
        """This owner has said goodbye, so their silence means nothing."""
        self._heartbeats.pop(owner, None)

    def since(self, moment: float) -> bool:
        """Whether there has been an outage since then. It waits to see if one is beginning."""
        asked = time.monotonic()
        while asked - ENTRANT_WAITS * INTERVAL < self._last_message < asked:
            if not self._had_several_owners() or self._outage(time.monotonic()) >= asked:
                break
            time.sleep(INTERVAL / 20)
        return self._outage(time.monotonic()) >= moment

    def _outage(self, now: float) -> float:
        """When the latest outage ended. One counts as over once the server has hung up on all."""
        if now - self._last_message >= ENTRANT_WAITS * INTERVAL and self._had_several_owners():
            return min(now, self._last_message + (SERVER_WAITS + 2) * INTERVAL)
        return self._last_outage

    def _had_several_owners(self) -> bool:
        recently = self._last_message - 2 * INTERVAL
        return sum(moment >= recently for moment in list(self._heartbeats.values())) >= 2
