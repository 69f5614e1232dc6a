"""Calling a `BotService` over gRPC."""

import queue
from collections.abc import Sequence
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from arena.errors import InputError
from arena.model.faults import SHUTTING_DOWN, Faulted, Voided
from arena.model.record import FaultKind
from arena.model.specs import Address
from arena.protocol.connections import cause_in, keepalive, token_in
from arena.protocol.stream import MAX_REPLY, Aborted, Dropped
from arena.v1.bot_pb2 import PlayRequest, PlayResponse

_PLAY = "/arena.v1.BotService/Play"
_OPTIONS: Sequence[tuple[str, Any]] = (
    ("grpc.max_receive_message_length", MAX_REPLY),
    # gRPC would wait up to two minutes between attempts, on the bot's clock.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # Otherwise channels to one port share their failures, though another process now listens.
    ("grpc.use_local_subchannel_pool", 1),
    *keepalive(310),  # finds a vanished machine when clocks are off
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
    ("grpc.service_config_disable_resolution", 1),
)
_Code = grpc.StatusCode
_TRANSIENT = {_Code.UNAVAILABLE, _Code.CANCELLED, _Code.DEADLINE_EXCEEDED, _Code.RESOURCE_EXHAUSTED}
_REFUSALS = {
    _Code.UNAUTHENTICATED: "wants another token",
    _Code.PERMISSION_DENIED: "refuses us",
    _Code.UNIMPLEMENTED: "does not serve arena.v1.BotService",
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
        self._metadata = _authorization(token, address)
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
        self._play: Any = self._channel.stream_stream(_PLAY)
        self._closed = False

    def open(self) -> "Call":
        requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        try:
            replies = self._play(iter(requests.get, None), metadata=self._metadata)
        except ValueError as error:  # the channel has been closed
            raise Voided(SHUTTING_DOWN) from error
        return Call(self, requests, replies)

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _explain(self, error: grpc.RpcError) -> Exception:
        code, details = error.code(), error.details() or ""
        if self._closed:
            return Voided(SHUTTING_DOWN)
        if code is _Code.RESOURCE_EXHAUSTED and f"vs. {MAX_REPLY}" in details:
            return Faulted(FaultKind.ILLEGAL, f"its reply is over {MAX_REPLY:,} bytes long")
        if code in _REFUSALS:
            return Faulted(FaultKind.UNREACHABLE, f"{self._target} {_REFUSALS[code]}: {details}")
        if code in _TRANSIENT:
            return Dropped(f"{self._target}: {cause_in(details) or code.name}")
        return Aborted(f"it ended its stream with the status {code.name}: {details}")


class Call:
    """A `Stream` that is one call of `BotService.Play`."""

    def __init__(
        self, dialer: Dialer, requests: "queue.SimpleQueue[bytes | None]", replies: Any
    ) -> None:
        self._dialer = dialer
        self._requests = requests
        self._replies = replies
        self._closed = False

    def send(self, request: PlayRequest) -> None:
        self._requests.put(request.SerializeToString())
        if request.HasField("game_over"):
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
            raise self._dialer._explain(error) from None

    def close(self) -> None:
        self._closed = True
        self._replies.cancel()
        self._requests.put(None)


def _authorization(token: str | None, address: Address) -> tuple[tuple[str, str], ...]:
    try:
        token = token or token_in(address.token_env)
    except InputError as error:
        raise Faulted(FaultKind.UNREACHABLE, str(error)) from error
    return (("authorization", f"Bearer {token}"),) if token else ()
