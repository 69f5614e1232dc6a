"""Which addresses the server dials for a stranger, who must not reach its network through it."""

import json
import socket
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Network, ip_network

from grpc import StatusCode

from arena.errors import InputError
from arena.model.endpoint import IP, UNIX, endpoint, parse_ip, read_target
from arena.model.specs import Address
from arena.protocol.refusals import Refusal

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


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def judge(address: Address, allow: Sequence[Allowance], resolver: Resolver = resolve) -> str:
    """The one "ip:port" or socket to dial. A name is looked up here, once, and never by gRPC."""
    if address.target.startswith(UNIX):
        if Allowance(address.target) not in allow:
            raise _forbidden(address.target, "is a Unix socket", address.target)
        return address.target
    where = endpoint(address.target)
    ips = sorted(_addresses(where.host, resolver), key=lambda ip: ip.version)
    targets = [where._replace(host=str(ip)).target for ip in ips]
    for ip, target in zip(ips, targets, strict=True):
        if is_public(ip) or any(item.covers(where.host, ip, where.port) for item in allow):
            return target
    kind = "loopback" if ips[0].is_loopback else "link-local" if ips[0].is_link_local else "private"
    raise _forbidden(address.target, f"leads to a {kind} address", targets[0])


def is_public(ip: IP) -> bool:
    if ip in _NAT64:  # a gateway turns it into the IPv4 address at its end
        return is_public(IPv4Address(ip.packed[-4:]))
    if ip.is_multicast or any(ip in network for network in _SPECIAL):
        return False
    return ip.is_global and (ip.version == 4 or ip in _UNICAST)


def _addresses(host: str, resolver: Resolver) -> list[IP]:
    try:
        return [parse_ip(host)]
    except ValueError:
        pass
    try:
        found = [parse_ip(text) for text in resolver(host)]
    except (OSError, UnicodeError):
        found = []
    if not found:
        raise Refusal(StatusCode.INVALID_ARGUMENT, f"the server cannot find the host {host}")
    return found


def _allowance(item: str) -> Allowance:
    try:
        return Allowance(ip_network(item.strip("[]"), strict=False))
    except ValueError:
        pass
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
