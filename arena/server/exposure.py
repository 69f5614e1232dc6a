"""What is checked before a server listens: its certificate, and who could reach its address."""

import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.errors import InputError
from arena.model.leagues import Endpoint, Server, is_loopback

_OUT_OF_DATE = {9: "is not valid yet", 10: "has expired"}  # by OpenSSL's codes
_TURNS = 4  # A handshake needs two.
_TLS = 'give tls_cert = "cert.pem" and tls_key = "key.pem" under [server]'


@dataclass(frozen=True)
class Certificate:
    """What entrants need to know of the server's certificate."""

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
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return client.getpeercert() or {}


def check_exposure(
    where: Endpoint, server: Server, *, tokens: bool, waive_tls: bool, page: Endpoint | None = None
) -> None:
    """`page` is where the web page is to be served. Its `tls` is set for HTTPS."""
    if server.tls_cert and (waive_tls or where.tls is False):
        raise InputError(
            "the league has tls_cert, so it is served with TLS. Remove it to go without"
        )
    if where.tls and not server.tls_cert:
        raise InputError(f"grpcs:// needs a certificate: {_TLS}")
    if page and page.tls and not server.tls_cert:
        raise InputError(f"--web https:// needs a certificate: {_TLS}")
    if server.watch_needs_token and not tokens:
        raise InputError("watch_needs_token is set, but there are no tokens: 'arena token issue'")
    if server.watch_needs_token and page and not (page.tls or waive_tls or is_loopback(page.host)):
        raise InputError(
            f"watch_needs_token is set, so the page at {page.target} would take tokens in the "
            f"clear. Write --web https://{page.target}, or --web 127.0.0.1:{page.port} behind a "
            "proxy, or waive TLS with --no-tls"
        )
    needs = []
    if not tokens:
        needs.append("tokens, or anyone could submit: 'arena token issue LEAGUE NAME'")
    if not (server.tls_cert or waive_tls):
        needs.append(
            f"TLS, or tokens would travel in the clear: {_TLS}, or waive it with --no-tls "
            "on a network that you trust"
        )
    if needs and not is_loopback(where.host):
        lines = "".join(f"\n  {need}" for need in needs)
        raise InputError(f"{where.target} is beyond loopback, so the server needs{lines}")
