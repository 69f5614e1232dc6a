"""Calling a server, dialling in to it, and explaining why a call failed."""

import itertools
import queue
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import grpc
from google.protobuf.message import Message
from grpc import StatusCode

from arena.errors import ArenaError, InputError
from arena.model.bots import Address, BotSpec, Clocks
from arena.model.games import Faulted, FaultKind, Voided
from arena.model.leagues import CHUNK_BYTES, Endpoint, is_loopback, written_address
from arena.reports import protobuf
from arena.reports.standings import Snapshot
from arena.seats.pool import Pool
from arena.seats.relay import Relay
from arena.v1 import arena_pb2 as pb
from arena.v1.arena_pb2_grpc import ArenaServiceStub
from arena.v1.bot_pb2 import PlayRequest, PlayResponse
from arena.wire import connections, messages
from arena.wire.connections import MAX_BATCH, QUIET, Refusal, cause_in, keepalive

_REDIAL = 0.5  # seconds between attempts to reach a server that has gone

_TIMEOUT = 30  # seconds for a call that waits for no bot
_OPTIONS = (
    *keepalive(QUIET),
    ("grpc.max_receive_message_length", 64 * 2**20),
    # gRPC would wait up to two minutes between attempts, while a bot's clocks run.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.use_local_subchannel_pool", 1),  # Otherwise a new channel shares a dead connection.
)
_TRANSIENT = {
    StatusCode.CANCELLED,
    StatusCode.DEADLINE_EXCEEDED,
    StatusCode.INTERNAL,
    StatusCode.UNAVAILABLE,
    StatusCode.UNKNOWN,
}
# What is wrong at the server's end, by a pattern for gRPC's words.
_CAUSES = {
    "application_protocol|alpn": "it does not speak HTTP/2. If that is the web page's port, give "
    "the server's own. If it is a proxy's, the proxy needs HTTP/2 turned on",
    "before receiving settings": "it does not answer. If it has only just been started, try again "
    "in a minute",
    "handshake": "the TLS handshake failed. If that goes on, the organiser should check that its "
    "certificate has an RSA, P-256 or P-384 key",
    "status: 50[23]": "a proxy answers there, but the server behind it does not",
    "status: 504": "a proxy gave up waiting for the server. It needs a longer timeout",
    "status: 413": "a proxy limits the size of a call. It needs that limit lifted",
    "rst_stream with error code 2": "the call was cut off. Either the server has stopped, or a "
    "proxy limits the size or the time of a call",
}
# This end knows why a bot did not start, so it gives up a little before the server does.
_SHARE_OF_START = 0.95
_MAX_WAIT = 24  # heartbeats
_HEARTBEAT = pb.DialInRequest(heartbeat=pb.Heartbeat())

_Outbox = queue.SimpleQueue[pb.DialInRequest | None]


class Away(ArenaError):
    """The server cannot be reached. It may be there at the next try."""


def uses_tls(where: Endpoint, ca: Path | None) -> bool:
    """A token leaves the machine in the clear only if the address says grpc://."""
    if ca and where.tls is False:
        raise InputError(f"--ca is for TLS. Write grpcs://{where.target}, or leave it out")
    if where.tls is None:
        return bool(ca) or not is_loopback(where.host)
    return where.tls


def read_certificate(path: Path) -> str:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
        text = path.read_text("ascii", errors="ignore")
    except ssl.SSLError as error:
        raise InputError(f"{path} is not a certificate in PEM form") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    # The file may hold a private key too, which must not be sent anywhere.
    return "".join(re.findall(r"-+BEGIN CERTIFICATE-+[^-]*-+END CERTIFICATE-+\n?", text))


class Client:
    """A connection to a server. Its calls raise `Refusal` or `Away`. Threads may share one."""

    def __init__(self, where: Endpoint, token: str | None = None, ca: Path | None = None) -> None:
        self.where = where._replace(tls=uses_tls(where, ca))
        token = (token or "").strip()
        if len(token) > 200 or not (token.isascii() and token.isprintable()):
            raise InputError("that is not a token. Copy it again: it begins with pga_")
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._trust = read_certificate(ca).encode() if ca else None
        self._connect()
        self._closed = False

    @property
    def address(self) -> str:
        return written_address(Address(self.where.target, bool(self.where.tls)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        self._channel.close()

    def reconnect(self) -> None:
        """Give up on the connection. Calls under way raise `Away`, and later ones make another."""
        old = self._channel
        self._connect()
        old.close()

    def submit(self, request: pb.SubmitRequest) -> pb.Accepted:
        with self.explaining():
            response: pb.SubmitResponse = self.stub.Submit(request, metadata=self.metadata)
        return response.accepted

    def call(self, method: str, request: Message, metadata: Iterable[tuple[str, str]] = ()) -> Any:
        """The response to a call that waits for no bot."""
        with self.explaining():
            return getattr(self.stub, method)(request, _TIMEOUT, (*self.metadata, *metadata))

    def join(
        self, code: str, name: str, metadata: Iterable[tuple[str, str]] = ()
    ) -> pb.JoinResponse:
        if len(code) > 200 or not code.strip().isprintable():
            raise InputError("that is not an invite's code. Copy it again")
        request = pb.JoinRequest(code=code, name=name)
        joined: pb.JoinResponse = self.call("Join", request, metadata)
        return joined

    def contest(self) -> pb.GetContestResponse:
        about: pb.GetContestResponse = self.call("GetContest", pb.GetContestRequest())
        return about

    def upload(
        self,
        name: str,
        file_name: str,
        size: int,
        chunks: Iterable[bytes],
        metadata: Iterable[tuple[str, str]] = (),
    ) -> Iterator[pb.UploadResponse]:
        """Send `size` bytes, in chunks of any length. Closing the iterator hangs up."""

        def requests() -> Iterator[pb.UploadRequest]:
            header = pb.UploadHeader(name=name, file_name=file_name, size=size)
            yield pb.UploadRequest(header=header)
            for chunk in chunks:
                for start in range(0, len(chunk), CHUNK_BYTES):
                    yield pb.UploadRequest(data=chunk[start : start + CHUNK_BYTES])

        return self._responses(self.stub.Upload(requests(), metadata=(*self.metadata, *metadata)))

    def download(self, name: str, *, logs: bool = False) -> tuple[str, Iterator[bytes]]:
        """The name that the server suggests for the file, and its contents."""
        request = pb.DownloadRequest(name=name, logs=logs)
        responses = self._responses(self.stub.Download(request, metadata=self.metadata))
        first = next(responses, pb.DownloadResponse())
        return first.file_name, (each.data for each in itertools.chain([first], responses))

    def withdraw(self, name: str) -> None:
        self.call("Withdraw", pb.WithdrawRequest(name=name))

    def watch(self, *, reached: bool = False) -> Iterator[Snapshot | Away]:
        """Every change, through the server's restarts.

        Until the server has been `reached`, a failure is raised: the address may be wrong.
        """
        while not self._closed:
            try:
                with self.explaining(reached=reached):
                    request = pb.WatchStandingsRequest()
                    for update in self.stub.WatchStandings(request, metadata=self.metadata):
                        reached = True
                        yield protobuf.snapshot_from(update)
            except Away as away:
                if not reached:
                    raise
                yield away
            time.sleep(_REDIAL)

    @contextmanager
    def explaining(self, *, reached: bool = False) -> Iterator[None]:
        """Once the server has been `reached`, a "not found" is from a proxy while it restarts."""
        channel = self._channel
        try:
            yield
        except grpc.RpcError as error:
            code = error.code()
            if reached and code is StatusCode.UNIMPLEMENTED:
                code = StatusCode.UNAVAILABLE
            raise self._explain(code, error.details() or "") from None
        except ValueError:
            if self._closed or channel is not self._channel:  # Another thread has just closed it.
                raise Away("the connection has been closed") from None
            raise

    def _responses(self, call: Any) -> Iterator[Any]:
        try:
            with self.explaining():
                yield from call
        finally:
            call.cancel()

    def _connect(self) -> None:
        where, target = self.where, f"dns:///{self.where.target}"
        options = [*_OPTIONS, ("grpc.enable_http_proxy", int(not is_loopback(where.host)))]
        if where.tls:
            credentials = grpc.ssl_channel_credentials(self._trust)
            channel = grpc.secure_channel(target, credentials, options)
        else:
            channel = grpc.insecure_channel(target, options)
        self.stub: Any = ArenaServiceStub(channel)
        self._channel = channel

    def _explain(self, code: StatusCode, details: str) -> ArenaError:
        target = self.where.target
        if code is StatusCode.UNIMPLEMENTED:
            return InputError(f"what answers at {target} is not a league's server")
        if code is StatusCode.UNAUTHENTICATED and not self.metadata:
            details += ", and give it with --token or in $ARENA_TOKEN"
        if code not in _TRANSIENT:
            return Refusal(code, details)
        return Away(f"cannot reach a server at {target}: {self._advice(cause_in(details))}")

    def _advice(self, cause: str) -> str:
        target, words = self.where.target, cause.lower()
        if "refused" in words:
            return "nothing is listening there. Check the address, and that 'arena serve' runs"
        if "certificate_verify_failed" in words:
            return "its certificate is not trusted, or has expired. Give the organiser's with --ca"
        if "verification" in words or "peer name" in words:
            return f"its certificate is not for {self.where.host}. Use the name that it is for"
        if "wrong_version" in words:
            return f"it does not speak TLS. If the organiser says so, write grpc://{target}"
        if not self.where.tls and re.search("socket closed|reset by peer|end of|http1", words):
            return (
                f"it hung up. If it has TLS, write grpcs://{target}. If that is the web page's "
                "port, give the server's own"
            )
        return next((text for sign, text in _CAUSES.items() if re.search(sign, words)), cause)


class DialIn:
    """A bot's call to the server. Each of its games gets a seat from `pool`, and a thread.

    It passes to `tell` each `Welcome`, `Accepted`, `Game` and `Farewell`, and `Away` for an outage.
    """

    def __init__(
        self, client: Client, entry: pb.Entry, bot: BotSpec, pool: Pool, tell: Callable[[Any], None]
    ) -> None:
        self._client, self._entry, self._bot, self._pool = client, entry, bot, pool
        self._tell = tell
        # A game waits for a thread while the last game's child is saving what it has learnt.
        self._threads = ThreadPoolExecutor(entry.max_games, "seat")
        self._outbox = _Outbox()
        self.games: dict[int, _RelayedGame] = {}  # those under way, by the number of their stream
        self._start_time = Clocks().start
        self._accepted = self._resuming = self._leaving = False
        self._batches = False  # True if this call's server takes many replies in one message.
        self._silence = connections.Silence()
        self._ended = threading.Event()

    def run(self) -> None:
        """Stay dialled in until the farewell. Raises a refusal, or `Away` before the verdict."""
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        try:
            while not self._leaving:
                self._call()
                time.sleep(0 if self._leaving else _REDIAL)
            self._threads.shutdown()
        finally:
            self._ended.set()

    def leave(self) -> None:
        """Have the games under way be the last. Any thread may call it."""
        self._leaving = True
        self._outbox.put(pb.DialInRequest(leave=pb.Leave()))

    def _beat(self) -> None:
        """Send heartbeats, and make a new connection if the server's answers stop."""
        limit = connections.ENTRANT_WAITS
        while not self._ended.wait(connections.INTERVAL):
            self._outbox.put(_HEARTBEAT)
            silent = self._silence.tick()
            if silent == 0:
                limit = connections.ENTRANT_WAITS
            elif silent >= limit and self._accepted:  # A trial cannot go on in another call.
                limit += min(limit, _MAX_WAIT)  # A slow network needs longer to connect.
                self._client.reconnect()

    def _call(self) -> None:
        """Make one call. It raises only if dialling again would be of no use."""
        outbox, self._batches = _Outbox(), False
        outbox.put(pb.DialInRequest(entry=self._entry, resume=self._resuming, batches=True))
        outbox.put(_HEARTBEAT)
        self._outbox, client = outbox, self._client
        if self._leaving:
            return
        try:
            with client.explaining(reached=self._accepted):
                writes = in_batches(outbox, lambda: self._batches)
                for response in client.stub.DialIn(writes, metadata=client.metadata):
                    for each in (response, *response.more):
                        self._take(each)
        except Away as away:
            if not self._accepted:
                raise
            self._tell(away)
        except Refusal as refusal:
            if not (self._resuming and refusal.code is StatusCode.NOT_FOUND):
                raise
            self._resuming = False  # The organiser has started the league again.
        finally:
            outbox.put(None)
            while self.games:
                self.games.popitem()[1].cancel()

    def _take(self, response: pb.DialInResponse) -> None:
        kind = response.WhichOneof("response")
        self._silence.heard(heartbeat=kind == "heartbeat")
        match kind:
            case "play":
                self._pass_on(response.play.stream, response.play.request)
            case "cancel":
                if game := self.games.pop(response.cancel.stream, None):
                    game.cancel()
            case "welcome":
                self._start_time = _SHARE_OF_START * response.welcome.start_seconds
                self._batches = response.welcome.batches
                self._tell(response.welcome)
            case "accepted":
                self._accepted = self._resuming = True
                self._tell(response.accepted)
            case "game":
                self._tell(response.game)
            case "farewell":
                self._leaving = True
                self._tell(response.farewell)

    def _pass_on(self, number: int, request: PlayRequest) -> None:
        if request.HasField("start"):
            relay = Relay(self._pool.seat(self._bot), self._start_time, self._start_time)
            self.games[number] = _RelayedGame(relay, queue.SimpleQueue())
            self._threads.submit(self.games[number].play, number, self._outbox)
        if number in self.games:
            self.games[number].requests.put(request)
        if request.HasField("game_over"):
            self.games.pop(number, None)


def in_batches(outbox: _Outbox, allowed: Callable[[], bool]) -> Iterator[pb.DialInRequest]:
    """Replies that have queued up behind a write go out together. None waits for another."""
    write: pb.DialInRequest | None = None
    for request in iter(outbox.get, None):
        if write is None:
            write = request
        elif allowed() and _can_join(write, request):
            write.more_replies.append(request.reply)
        else:
            yield write
            write = request
        if outbox.empty():
            yield write
            write = None


def _can_join(write: pb.DialInRequest, request: pb.DialInRequest) -> bool:
    if not (write.HasField("reply") and request.HasField("reply")):
        return False
    size = write.ByteSize() + request.ByteSize()
    return len(write.more_replies) + 1 < MAX_BATCH and size <= CHUNK_BYTES


class _RelayedGame(NamedTuple):
    """One of the games that share the call: its requests, and the relay that answers them."""

    relay: Relay
    requests: queue.SimpleQueue[PlayRequest | None]

    def play(self, number: int, outbox: _Outbox) -> None:
        def send(response: PlayResponse) -> None:
            outbox.put(pb.DialInRequest(reply=pb.Reply(stream=number, response=response)))

        try:
            for response in self.relay.replies(iter(self.requests.get, None)):
                send(response)
        except (InputError, Voided) as error:
            send(messages.failure(Faulted(FaultKind.CRASH, str(error))))

    def cancel(self) -> None:
        self.relay.cancel()
        self.requests.put(None)
