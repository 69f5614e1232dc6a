"""The address rule, on its function alone. Nothing here is looked up or dialled."""

import socket
import tomllib

import pytest

from arena.errors import InputError
from arena.model.leagues import read_target, written_address
from arena.server.links import allowances, judge
from arena.wire.connections import Refusal


def verdict(address, allow=(), leads_to=None):
    def resolver(host):
        assert leads_to is not None, f"{host} needs no look-up"
        return leads_to

    return judge(read_target(address), allowances(allow), resolver)


PRIVATE = """
    127.0.0.1 127.255.0.9 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1
    169.254.169.254 100.64.0.1 100.100.100.200 168.63.129.16 192.0.0.9 192.0.0.192 198.18.0.1
    192.0.2.1 224.0.0.1 233.1.1.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fec0::1 fc00::1 fd00:ec2::254 ff02::1 ff0e::1 2001:db8::1
    ::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::ffff:0:10.0.0.1 ::10.0.0.1 ::8.8.8.8
    64:ff9b::10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::8.8.8.8 2002:7f00:1::1 2001:0:808:808::80ff:fffe
""".split()  # noqa: SIM905


@pytest.mark.parametrize("ip", PRIVATE)
def test_a_private_address_is_refused_and_the_line_in_the_refusal_allows_it(ip):
    literal = f"grpc://[{ip}]:5" if ":" in ip else f"grpc://{ip}:5"
    for address, leads_to in ((literal, None), ("grpc://bot.example:5", [ip])):
        with pytest.raises(Refusal, match=r"add this under \[server\]") as caught:
            verdict(address, leads_to=leads_to)
        assert caught.value.code.name == "PERMISSION_DENIED"
        allow = tomllib.loads(str(caught.value).partition("[server]: ")[2])["allow"]
        assert [verdict(address, allow, leads_to)] == allow
        with pytest.raises(Refusal):
            verdict(
                address.replace(":5", ":6") if leads_to else address[:-1] + "6", allow, leads_to
            )


@pytest.mark.parametrize(
    ("ip", "dialled"),
    [
        ("8.8.8.8", "8.8.8.8:5"),
        ("172.32.0.1", "172.32.0.1:5"),
        ("2606:4700::1111", "[2606:4700::1111]:5"),
        ("::ffff:8.8.8.8", "8.8.8.8:5"),
        ("64:ff9b::8.8.8.8", "[64:ff9b::808:808]:5"),
    ],
)
def test_a_name_gives_way_to_the_public_address_that_was_judged(ip, dialled):
    assert verdict("grpcs://bot.example:5", leads_to=[ip]) == dialled


def test_of_several_addresses_only_one_that_passes_is_dialled():
    assert verdict("grpc://bot.example:5", leads_to=["10.0.0.1", "8.8.8.8"]) == "8.8.8.8:5"


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "127.1", "0177.0.0.1", "localhost"])
def test_other_spellings_are_judged_by_where_they_lead(host):
    with pytest.raises(Refusal, match="loopback"):
        verdict(f"grpc://{host}:5", leads_to=["127.0.0.1"])


@pytest.mark.parametrize("item", ["10.0.0.0/8", "10.1.2.3", "10.1.2.3:5", "LAB-3", "lab-3:5"])
def test_the_organiser_may_allow_a_network_an_address_or_a_name(item):
    assert verdict("grpc://lab-3:5", [item], ["10.1.2.3"]) == "10.1.2.3:5"
    with pytest.raises(Refusal):
        verdict("grpc://lab-4:5", [item], ["192.168.0.1"])


def test_a_socket_is_dialled_only_if_it_is_listed():
    with pytest.raises(Refusal, match=r'allow = \["unix:/run/bot.sock"\]'):
        verdict("unix:///run/bot.sock", ["0.0.0.0/0", "::/0", "unix:/run/other.sock"])
    assert verdict("grpc://unix:/run/./bot.sock", ["unix:///run/bot.sock"]) == "unix:/run/bot.sock"


@pytest.mark.parametrize(
    "address",
    [
        *("unix:bot.sock", "unix:/a/../b", "unix:/a%2fb", "unix:/a\0", "unix:/" + "a" * 200),
        *("grpc://bücher.example:5", "grpc://[2606:4700::1%a b]:5"),
        *("unix:80", "unix-abstract:bot", "vsock:2:80", "dns:///host:5", "dns://8.8.8.8/host:5"),
        *("ipv4:127.0.0.1:5", "ipv6:[::1]:5", "xds:///host", "http://host:5", "grpc://a@host:5"),
        *("grpc://8.8.8.8:5,127.0.0.1:5", "grpc://host:5/x", "grpc://host", "grpc://host:0", ""),
    ],
)
def test_grpcs_other_ways_to_name_a_target_are_refused(address):
    with pytest.raises(InputError):
        read_target(address)


@pytest.mark.parametrize("address", ["grpc://a:5", "grpcs://[::1]:5", "unix:/run/bot.sock"])
def test_an_address_is_stored_as_it_is_read(address):
    assert written_address(read_target(address)) == address


def test_an_unknown_host_is_named():
    def resolver(host):
        raise socket.gaierror

    with pytest.raises(Refusal, match=r"cannot find the host bot\.example"):
        judge(read_target("bot.example:5"), [], resolver)


@pytest.mark.parametrize("item", ["10.0.0.0/40", "*", "", "http://lab", "lab:99999", "unix:x"])
def test_a_mistake_in_the_list_is_refused(item):
    with pytest.raises(InputError, match=r"server\.allow"):
        allowances([item])
