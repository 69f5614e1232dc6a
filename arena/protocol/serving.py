"""What all our gRPC servers share."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc

from arena.errors import ArenaError, InputError, cannot_read

# Without it, a second server binds an occupied port in silence and takes half of the calls.
SERVER_OPTIONS: Sequence[tuple[str, Any]] = (("grpc.so_reuseport", 0),)
# The identifiers with which a certificate says that its key is RSA, P-256 or P-384.
_USABLE_KEYS = tuple(
    map(bytes.fromhex, ("06092a864886f70d010101", "06082a8648ce3d030107", "06052b81040022"))
)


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
