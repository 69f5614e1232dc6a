"""Network addresses as people write them."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import PurePosixPath
from typing import NamedTuple

from arena.errors import InputError
from arena.model.specs import Address

IP = IPv4Address | IPv6Address
UNIX = "unix:"

_MAX_SOCKET_PATH = 100  # bytes; the system's limit for a socket is a little more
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
        page = " for gRPC, but a web page's" if re.match(r"(?i)\s*https?://", text) else ""
        raise InputError(
            f"{text[:300]!r} is not an address{page}. Write HOST:PORT, as in 127.0.0.1:50051 or "
            "[::1]:50051, after grpc:// if you like, or grpcs:// for TLS"
        )
    tls = match["scheme"].lower() == "grpcs" if match["scheme"] else None
    return Endpoint(match["host"].strip("[]").lower(), int(match["port"]), tls)


def read_address(text: str, ca: str = "", token_env: str | None = None) -> Address:
    where = endpoint(text)
    if not where.port:
        raise InputError("a bot cannot be at port 0. Write the port that it listens on")
    if ca and not where.tls:
        raise InputError(f"ca is for TLS. Write grpcs://{where.target}, or remove ca")
    return Address(where.target, bool(where.tls), ca, token_env)


def read_target(text: str) -> Address:
    """A submitted address. Of gRPC's own schemes, only a socket's path gets through."""
    path = text.strip().removeprefix("grpc://")
    if not path.startswith(UNIX):
        found = read_address(text)
        if not re.fullmatch(r"[\w.:%\[\]-]+", found.target, re.ASCII):  # it goes into a header
            raise InputError("write the bot's host in ASCII: a name in another script as xn--...")
        return found
    path = "/" + path.removeprefix(UNIX).lstrip("/") if path.startswith(f"{UNIX}/") else ""
    # gRPC reads a target as a URI, in which these would make it another path than the one judged.
    if not (path and path.isprintable()) or set(path) & set("%?#") or ".." in path.split("/"):
        raise InputError("write a socket as unix: and its plain path from the root")
    if len(path.encode()) > _MAX_SOCKET_PATH:
        raise InputError(f"a socket's path may have {_MAX_SOCKET_PATH} bytes")
    return Address(f"{UNIX}{PurePosixPath(path)}")


def written_address(address: Address) -> str:
    """The reverse of `read_target`."""
    scheme = "" if address.target.startswith(UNIX) else "grpcs://" if address.tls else "grpc://"
    return scheme + address.target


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
