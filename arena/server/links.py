"""The server's ways to an entrant's bot: the call that it dials in on, or its own address.

A `DialIn` call carries many games' streams. It lives on the event loop, and each game on a thread.
"""

import asyncio
import contextlib
import itertools
import json
import math
import queue
import re
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Network, ip_network
from typing import Any, NamedTuple

from grpc import StatusCode

from arena.errors import InputError
from arena.model.bots import Address
from arena.model.games import Faulted, Voided
from arena.model.leagues import IP, UNIX, endpoint, parse_ip, read_target
from arena.v1 import arena_pb2 as pb
from arena.v1.bot_pb2 import PlayRequest, PlayResponse
from arena.wire.connections import Dialer, Refusal
from arena.wire.streams import Dropped, Stream

_MAX_UNSENT = 500  # messages; a bot that reads has a few waiting for each seat at most
_GONE = "its connection to the server was lost"
_HUNG_UP = "its connection was closed"

Resolver = Callable[[str], Sequence[str]]

_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Some versions of Python call these global: tunnels to any IPv4 address, protocol assignments,
# documentation, and the address at which Azure's machines reach their host.
_SPECIAL = tuple(
    map(
        ip_network,
        ("2001::/23", "2002::/16", "3fff::/20", "192.0.0.0/24", "192.88.99.0/24", "168.63.129.16"),
    )
)


class _Waker:
    """A queue of calls for an event loop. One wake-up serves many, since each gives up the GIL."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._calls: deque[tuple[Callable[[Any], None], object]] = deque()
        self._due = False

    def call_soon(self, function: Callable[[Any], None], argument: object) -> None:
        self._calls.append((function, argument))
        if not self._due:
            self._due = True
            self._loop.call_soon_threadsafe(self._run)

    def _run(self) -> None:
        self._due = False  # This comes first, so that a call added meanwhile is never missed.
        while self._calls:
            function, argument = self._calls.popleft()
            function(argument)


_waker_of = lru_cache(maxsize=1)(_Waker)


class Inbound:
    """A bot that has dialled in. `outbox` has what to send it, and None at the end."""

    def __init__(self) -> None:
        self.outbox: asyncio.Queue[pb.DialInResponse | None] = asyncio.Queue()
        self.leaving = False
        self.why_leaving = ""  # This ends its farewell, if it did not ask to leave.
        self._waker = _waker_of(asyncio.get_running_loop())
        self._lock = threading.Lock()
        self._streams: dict[int, _Stream] = {}
        self._numbers = itertools.count(1)
        self._closed = False

    @property
    def up(self) -> bool:
        return not (self._closed or self.leaving)

    def open(self) -> "_Stream":
        with self._lock:
            if self._closed:
                raise Dropped(_GONE)
            number = next(self._numbers)
            stream = self._streams[number] = _Stream(self, number)
        return stream

    def send(self, response: pb.DialInResponse) -> None:
        """Queue a message without waiting. Any thread may call this."""
        if self.outbox.qsize() > _MAX_UNSENT:
            self.close()
        elif not self._closed:
            self._waker.call_soon(self.outbox.put_nowait, response)

    def deliver(self, reply: pb.Reply) -> None:
        if stream := self._streams.get(reply.stream):
            stream.deliver(reply.response)

    def forget(self, number: int) -> bool:
        """Whether that stream was still open."""
        with self._lock:
            return self._streams.pop(number, None) is not None

    def close(self, farewell: str = "") -> None:
        """End the call. Without a `farewell`, the bot is welcome to dial again."""
        with self._lock:
            if self._closed:
                return
            self._closed = True
            streams, self._streams = self._streams, {}
        for stream in streams.values():
            stream.replies.put(Dropped(_GONE))
        if farewell:
            last = pb.DialInResponse(farewell=pb.Farewell(reason=farewell))
            self._waker.call_soon(self.outbox.put_nowait, last)
        self._waker.call_soon(self.outbox.put_nowait, None)


class _Stream:
    """One game's share of a dialled-in bot's call."""

    def __init__(self, inbound: Inbound, number: int) -> None:
        self.replies: queue.SimpleQueue[PlayResponse | Dropped | None] = queue.SimpleQueue()
        self._inbound = inbound
        self._number = number
        self._awaited = False

    def send(self, request: PlayRequest) -> None:
        over = request.HasField("game_over")
        self._awaited = not over
        response = pb.DialInResponse()  # A constructor would copy the request twice.
        response.play.stream = self._number
        response.play.request.CopyFrom(request)
        self._inbound.send(response)
        if over:
            self._inbound.forget(self._number)
            self.replies.put(None)

    def deliver(self, response: PlayResponse) -> None:
        if self._awaited:  # Replies that nobody asked for could fill the server's memory.
            self._awaited = False
            self.replies.put(response)

    def receive(self) -> PlayResponse | None:
        reply = self.replies.get()
        if isinstance(reply, PlayResponse):
            return reply
        self.replies.put(reply)  # Later calls must see the end too.
        if reply:
            raise reply
        return None

    def close(self) -> None:
        if self._inbound.forget(self._number):
            self._inbound.send(pb.DialInResponse(cancel=pb.Cancel(stream=self._number)))
        self.replies.put(None)


@dataclass(frozen=True)
class Allowance:
    """One item of `[server] allow`: a network, a host's name or a socket, and perhaps one port."""

    place: IPv4Network | IPv6Network | str
    port: int | None = None

    def covers(self, host: str, ip: IP, port: int) -> bool:
        named = self.place == host if isinstance(self.place, str) else ip in self.place
        return named and self.port in (None, port)


def allowances(items: Iterable[str]) -> list[Allowance]:
    return [_allowance(item) for item in items]


def _resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def judge(address: Address, allow: Sequence[Allowance], resolver: Resolver = _resolve) -> str:
    """The one "ip:port" or socket to dial. A name is looked up here, once, and never by gRPC."""
    if address.target.startswith(UNIX):
        if Allowance(address.target) not in allow:
            raise _forbidden(address.target, "is a Unix socket", address.target)
        return address.target
    where = endpoint(address.target)
    ips = sorted(_addresses(where.host, resolver), key=lambda ip: ip.version)
    targets = [where._replace(host=str(ip)).target for ip in ips]
    for ip, target in zip(ips, targets, strict=True):
        if _is_public(ip) or any(item.covers(where.host, ip, where.port) for item in allow):
            return target
    kind = "loopback" if ips[0].is_loopback else "private"
    if ips[0].is_link_local:
        kind = "link-local"
    raise _forbidden(address.target, f"leads to a {kind} address", targets[0])


def _is_public(ip: IP) -> bool:
    if ip in _NAT64:  # A gateway turns it into the IPv4 address at its end.
        return _is_public(IPv4Address(ip.packed[-4:]))
    if ip.is_multicast or any(ip in network for network in _SPECIAL):
        return False
    return ip.is_global and (ip.version == 4 or ip in _UNICAST)


def _addresses(host: str, resolver: Resolver) -> list[IP]:
    with contextlib.suppress(ValueError):
        return [parse_ip(host)]
    with contextlib.suppress(OSError, UnicodeError):
        if found := resolver(host):
            return list(map(parse_ip, found))
    raise Refusal(StatusCode.INVALID_ARGUMENT, f"the server cannot find the host {host}")


def _allowance(item: str) -> Allowance:
    with contextlib.suppress(ValueError):
        return Allowance(ip_network(item.strip("[]"), strict=False))
    try:
        if item.startswith(UNIX):
            return Allowance(read_target(item).target)
        has_port = ":" in item
        host, port, _ = endpoint(item if has_port else f"{item}:1")
    except InputError:
        raise InputError(
            f"server.allow: {item[:100]!r} is not a target. Write a network, a host, a host and "
            'its port, or a socket: "10.0.0.0/8", "10.0.0.5", "lab-3:50051", "unix:/run/bot.sock"'
        ) from None
    try:
        return Allowance(ip_network(parse_ip(host)), port)
    except ValueError:
        return Allowance(host, port if has_port else None)


def _forbidden(target: str, what: str, item: str) -> Refusal:
    return Refusal(
        StatusCode.PERMISSION_DENIED,
        f"{target} {what}, which this server does not dial. Dial in, by submitting the bot's "
        "file or command, or ask the organiser to add this under [server] and restart: "
        f"allow = [{json.dumps(item)}]",
    )


class Outbound:
    """A hosted bot. It counts as offline until its first health check passes."""

    def __init__(self, address: Address, token: str | None, ca: str) -> None:
        self.address, self.token, self.ca = address, token, ca
        self.checked = -math.inf  # when it was last seen to be there, or not to be
        self.reachable = False  # at that time
        self._lock = threading.Lock()
        self._dialer: Dialer | None = None
        self._resolved = ""
        self._closed = False

    @property
    def up(self) -> bool:
        return self.reachable and not self._closed

    def locate(self, allow: Sequence[Allowance]) -> None:
        """Look the host up again and judge it, which may take seconds, or raise `Refusal`."""
        resolved = judge(self.address, allow)
        with self._lock:
            if resolved == self._resolved or self._closed:
                return
            old, self._resolved = self._dialer, resolved
            self._dialer = Dialer(self.address, self.token, resolved, self.ca.encode() or None)
        if old:
            old.close()

    def open(self) -> Stream:
        with self._lock, self.explaining():
            if self._dialer is None or self._closed:
                raise Dropped(_HUNG_UP)
            return _CensoredStream(self, self._dialer.open())

    def close(self, farewell: str = "") -> None:
        with self._lock:
            self._closed = True
        if self._dialer:
            self._dialer.close()

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Keep the address out of faults, which are stored in a file that people share."""
        try:
            yield
        except Voided:
            # A closed dialer voids its games. An owner can close it by submitting again, which
            # must not undo a game that they are losing.
            raise Dropped(_HUNG_UP) from None
        except Dropped as drop:
            raise type(drop)(self._censored(str(drop))) from None
        except Faulted as fault:
            raise Faulted(fault.kind, self._censored(fault.message)) from None

    def _censored(self, text: str) -> str:
        words = []
        for target in (self.address.target, self._resolved):
            if target.startswith(UNIX):
                words += [target, target.removeprefix(UNIX)]
            else:
                words += [target, target.rpartition(":")[0].strip("[]")]
        pattern = "|".join(rf"(?<![\w.]){re.escape(word)}(?!\w)" for word in words if word)
        text = re.sub(pattern, "its address", text)
        return text.replace(self.token, "its token") if self.token else text


class _CensoredStream(NamedTuple):
    """A stream to a hosted bot, whose faults name neither its address nor its token."""

    hosted: Outbound
    stream: Stream

    def send(self, request: PlayRequest) -> None:
        self.stream.send(request)

    def receive(self) -> PlayResponse | None:
        with self.hosted.explaining():
            return self.stream.receive()

    def close(self) -> None:
        self.stream.close()
