"""The server's way to a hosted bot: judging its address, and dialling it."""

import contextlib
import json
import math
import re
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Network, ip_network

from grpc import StatusCode

from arena.errors import InputError
from arena.model.bots import Address
from arena.model.games import Faulted, Voided
from arena.model.leagues import IP, UNIX, endpoint, parse_ip, read_target
from arena.v1.bot_pb2 import PlayResponse
from arena.wire import tasks
from arena.wire.connections import Dialer, Refusal
from arena.wire.streams import Dropped, Stream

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
        "file or command, or ask the organiser to add this under [server]: "
        f"allow = [{json.dumps(item)}]",
    )


class Outbound:
    """A hosted bot. It counts as offline until its first health check passes."""

    def __init__(self, address: Address, token: str | None, ca: str) -> None:
        self.address, self.token, self.ca = address, token, ca
        self.checked = -math.inf  # when it was last seen to be there, or not to be
        self.reachable = False  # as it was when last checked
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


@dataclass(frozen=True)
class _CensoredStream(Stream):
    """A stream to a hosted bot, whose faults name neither its address nor its token."""

    hosted: Outbound
    stream: Stream

    def send(self, request: bytes, *, last: bool = False) -> None:
        self.stream.send(request, last=last)

    def receive(self) -> PlayResponse | None:
        with self.hosted.explaining():
            # A game is on the event loop if its bot was still dialled in when it began.
            return tasks.blocking(self.stream.receive)

    def close(self) -> None:
        self.stream.close()
