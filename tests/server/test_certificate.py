import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from arena.errors import InputError
from arena.server.exposure import Certificate, examine
from arena.wire.connections import tls_credentials
from support.certificates import self_signed
from support.cli import arena


def from_an_authority(folder, first_day, last_day):
    cert, key = self_signed(folder)
    own = serialization.load_pem_private_key(key.read_bytes(), None).public_key()
    issuer, subject = map(x509.Name.from_rfc4514_string, ("CN=authority", "CN=arena"))
    now = datetime.datetime.now(datetime.UTC)
    days = (now + datetime.timedelta(days=day) for day in (first_day, last_day))
    hosts = map(x509.DNSName, ("*.example.org", "example.org"))
    signed = (
        x509.CertificateBuilder(issuer, subject, own, 1, *days)
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    )
    cert.write_bytes(signed.public_bytes(serialization.Encoding.PEM))
    return cert, key


def test_entrants_are_sent_to_a_name_that_the_certificate_is_for(tmp_path):
    certificate = examine(*self_signed(tmp_path, "arena.example.org"))
    assert certificate.self_signed
    assert certificate.host_for("lab-3") == "arena.example.org"
    assert certificate.host_for("127.0.0.1") == "127.0.0.1"
    assert Certificate().host_for("lab-3") == "lab-3"


def test_a_certificate_from_an_authority_is_not_handed_out(tmp_path):
    assert examine(*from_an_authority(tmp_path, -1, 1)) == Certificate(("example.org",), False)


@pytest.mark.parametrize(
    ("days", "expected"),
    [((-9, -1), "cert.pem has expired"), ((1, 9), "not valid yet"), (None, "cannot read")],
)
def test_a_server_that_nobody_could_reach_does_not_start(tmp_path, days, expected):
    if days:
        from_an_authority(tmp_path, *days)
    league = tmp_path / "league.toml"
    league.write_text('[server]\ntls_cert = "cert.pem"\ntls_key = "key.pem"')
    assert expected in arena("serve", league, "--listen", "127.0.0.1:0", status=2).stderr
    assert not league.with_suffix(".db").exists()


def test_a_key_that_grpc_cannot_use_is_refused(tmp_path):
    for key in (rsa.generate_private_key(65537, 2048), ec.generate_private_key(ec.SECP384R1())):
        assert tls_credentials(*self_signed(tmp_path, key=key))
    for key in (ed25519.Ed25519PrivateKey.generate(), ec.generate_private_key(ec.SECP521R1())):
        with pytest.raises(InputError, match="RSA, P-256 or P-384"):
            tls_credentials(*self_signed(tmp_path, key=key))
