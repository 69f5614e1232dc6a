"""The rules for listening and calling beyond loopback, on their functions alone."""

from dataclasses import replace
from pathlib import Path

import pytest

from arena.client.calls import uses_tls
from arena.errors import InputError
from arena.model.leagues import Server, endpoint
from arena.server.exposure import check_exposure

TLS = Server(tls_cert=Path("cert.pem"), tls_key=Path("key.pem"))


def check(address, server=None, tokens=False, waive_tls=False, page=None):
    check_exposure(
        endpoint(address),
        server or Server(),
        tokens=tokens,
        waive_tls=waive_tls,
        page=page and endpoint(page),
    )


@pytest.mark.parametrize("address", ["127.0.0.1:5", "127.0.0.2:5", "[::1]:5", "LocalHost:5"])
def test_loopback_needs_nothing_and_is_called_in_the_clear(address):
    check(address)
    assert not uses_tls(endpoint(address), None)


@pytest.mark.parametrize(
    "address", ["0.0.0.0:5", "[::]:5", "10.0.0.1:5", "0:5", "localhost.example:5", "127.0.0.1.x:5"]
)
def test_beyond_loopback_it_needs_tokens_and_tls_or_a_waiver(address):
    with pytest.raises(InputError, match=r"(?s)arena token issue.*--no-tls"):
        check(address)
    with pytest.raises(InputError, match="tls_cert"):
        check(address, tokens=True)
    for tls in ({"server": TLS}, {"waive_tls": True}):
        with pytest.raises(InputError, match="arena token issue"):
            check(address, **tls)
        check(address, tokens=True, **tls)
    assert uses_tls(endpoint(address), None)
    assert not uses_tls(endpoint(f"grpc://{address}"), None)


def test_contradictions_about_tls_are_refused():
    with pytest.raises(InputError, match="needs a certificate"):
        check("grpcs://127.0.0.1:5")
    with pytest.raises(InputError, match="served with TLS"):
        check("127.0.0.1:5", TLS, waive_tls=True)
    with pytest.raises(InputError, match="--ca is for TLS"):
        uses_tls(endpoint("grpc://127.0.0.1:5"), Path("ca.pem"))


def test_private_standings_stay_private():
    private = Server(watch_needs_token=True)
    with pytest.raises(InputError, match="there are no tokens"):
        check("127.0.0.1:5", private)
    with pytest.raises(InputError, match="would take tokens in the clear"):
        check("127.0.0.1:5", private, tokens=True, page="0.0.0.0:80")
    check("127.0.0.1:5", private, tokens=True, page="127.0.0.1:80")
    check("127.0.0.1:5", private, tokens=True, page="0.0.0.0:80", waive_tls=True)
    with pytest.raises(InputError, match="https:// needs a certificate"):
        check("127.0.0.1:5", private, tokens=True, page="grpcs://0.0.0.0:80")
    check("127.0.0.1:5", replace(TLS, watch_needs_token=True), True, page="grpcs://0.0.0.0:80")
