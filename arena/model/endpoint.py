"""Network addresses as people write them."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from arena.errors import InputError

IP = IPv4Address | IPv6Address
UNIX = "unix:"

_ENDPOINT = re.compile(
    r"(?:(?P<scheme>grpcs?)://)?(?P<host>\[[^\]]+\]|[\w.-]{1,253}):(?P<port>[0-9]{1,5})/?",
    re.IGNORECASE,
)


class Endpoint(NamedTuple):
    host: str  # an IPv6 address has no brackets here
    port: int
    tls: bool | None  # None when no scheme was written

    @property
    def target(self) -> str:
        """As gRPC and URLs write it."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def endpoint(text: str) -> Endpoint:
    """Read HOST:PORT, after an optional grpc:// or grpcs://. Port 0 asks for any free one."""
    match = _ENDPOINT.fullmatch(text.strip())
    if not match or int(match["port"]) > 65535 or not _is_host(match["host"]):
        page = " for gRPC, but a web page's" * bool(re.match(r"(?i)\s*https?://", text))
        raise InputError(
            f"{text[:300]!r} is not an address{page}. Write HOST:PORT, as in 127.0.0.1:50051 or "
            "[::1]:50051, after grpc:// if you like, or grpcs:// for TLS"
        )
    tls = match["scheme"].lower() == "grpcs" if match["scheme"] else None
    return Endpoint(match["host"].strip("[]").lower(), int(match["port"]), tls)


def is_loopback(host: str) -> bool:
    """Without a look-up, so any name but "localhost" is taken to lead elsewhere."""
    try:
        return parse_ip(host).is_loopback
    except ValueError:
        return host == "localhost"


def parse_ip(text: str) -> IP:
    ip = ip_address(text.partition("%")[0])
    return ip.ipv4_mapped or ip if isinstance(ip, IPv6Address) else ip


def _is_host(host: str) -> bool:
    if not host.startswith("["):
        # gRPC would take these for its own schemes, and "unix:80" for a socket's path.
        return host.lower() not in ("unix", "unix-abstract", "vsock", "dns", "xds", "ipv4", "ipv6")
    try:
        IPv6Address(host[1:-1])
    except ValueError:
        return False
    return True
