"""What a server needs before it may listen beyond its own machine."""

from arena.errors import InputError
from arena.model.endpoint import Endpoint, is_loopback
from arena.model.league import Server

_TLS = 'give tls_cert = "cert.pem" and tls_key = "key.pem" under [server]'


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
