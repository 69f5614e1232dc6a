"""What entrants will find when they check the server's certificate."""

import contextlib
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.errors import InputError

_OUT_OF_DATE = {9: "is not valid yet", 10: "has expired"}  # by OpenSSL's codes
_TURNS = 4  # a handshake needs two


@dataclass(frozen=True)
class Certificate:
    hosts: tuple[str, ...] = ()  # those that it is for, less any with a wildcard
    self_signed: bool = False

    def host_for(self, own: str) -> str:
        """What to dial, for a server that calls itself `own`."""
        return own if own in self.hosts or not self.hosts else self.hosts[0]


def examine(cert: Path, key: Path) -> Certificate:
    """Refuse a certificate that is out of date, since nobody could connect.

    One that cannot be read is left for `tls_credentials` to refuse.
    """
    try:
        fields = _shown_to_a_client(cert, key)
    except ssl.SSLCertVerificationError as error:
        if state := _OUT_OF_DATE.get(error.verify_code):
            raise InputError(
                f"{cert} {state}, so no entrant could connect. Get or make a new certificate"
            ) from error
        return Certificate()
    except OSError:
        return Certificate()
    names = fields.get("subjectAltName", ())
    hosts = (name for kind, name in names if kind in ("DNS", "IP Address") and "*" not in name)
    return Certificate(tuple(hosts), fields["issuer"] == fields["subject"])


def _shown_to_a_client(cert: Path, key: Path) -> dict[str, Any]:
    """`ssl` decodes only a peer's certificate, so this shakes hands with itself, in memory."""
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(cert, key, password="")
    calling = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    calling.check_hostname = False
    calling.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    calling.load_verify_locations(cert)
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    client, server = calling.wrap_bio(back, there), serving.wrap_bio(there, back, server_side=True)
    for side in (client, server) * _TURNS:
        with contextlib.suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return client.getpeercert() or {}
