"""A contest behind a real nginx with TLS, from the stanza in docs/open-ladder.md."""

import http.client
import random
import re
import signal
import ssl
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519

from arena.client.calls import Away, Client
from arena.errors import ArenaError
from arena.model.leagues import Endpoint
from arena.v1 import arena_pb2 as pb
from support.cli import arena, wait_until
from support.contests import HOUSE, Served
from support.leagues import write
from support.nginx import nginx
from support.scripted import Scripted

BOT = "from powergrid_bots import Greedy\nclass Mine(Greedy): pass\n"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    top = f"clock = {{ move = 60, start = 120 }}\n{HOUSE}"
    rules = 'uploads = true\nsandbox = false\nallow = ["127.0.0.1"]'
    options = "--web", "127.0.0.1:0", "--workers", 1
    folder = tmp_path_factory.mktemp("nginx")
    with Served(folder, top, rules, owners=["ann"], options=options) as served:
        served.page = served.server.says(r"page is at http://([\d.:]+)")[1]
        proxy = nginx(folder / "nginx", served.target, served.page)
        served.proxy, served.cert = served.enter_context(proxy)
        served.through = f"grpcs://{served.proxy}", "--ca", served.cert
        served.env = {"ARENA_TOKEN": served.tokens["ann"]}
        yield served


def client(served, target, cert, *, tls=True):
    where = Endpoint("127.0.0.1", int(target.rpartition(":")[2]), tls)
    return Client(where, served.tokens["ann"], cert)


def submit_slow_bot(client, name):
    """Its trial takes longer than the test's nginx would wait without the stanza."""
    with Scripted(lambda number, *_: time.sleep(2 * (number == 1))) as bot:
        entry = pb.Entry(name=name, max_games=1)
        accepted = client.submit(pb.SubmitRequest(entry=entry, address=f"127.0.0.1:{bot.port}"))
        client.withdraw(name)
    return accepted


def test_dialling_in_watching_and_a_laptop_that_sleeps(served):
    watcher = served.run("watch", *served.through)
    bot = served.run("submit", "greedy", "--name", "roams", "--to", *served.through, env=served.env)
    bot.says("first rated game")
    served.idle()
    watcher.says("roams")
    bot.process.send_signal(signal.SIGSTOP)  # nginx goes on answering the server's pings
    wait_until(lambda: not served.row("roams").online)
    assert "cannot reach" not in watcher.output  # though its call has been silent meanwhile
    bot.process.send_signal(signal.SIGCONT)
    wait_until(lambda: served.row("roams").online)
    assert served.row("roams").faults == 0


def test_an_upload_and_its_download(served):
    write(served.folder / "big", {"bot.py": BOT})
    (served.folder / "big/weights").write_bytes(random.Random(1).randbytes(3 * 2**20))
    arena("submit", "big", "--upload", "--to", *served.through, cwd=served.folder, env=served.env)
    served.has_games("big", 4)
    with client(served, served.proxy, served.cert) as caller:
        assert sum(map(len, caller.download("big")[1])) > 3 * 2**20


def test_a_slow_hosted_bot(served):
    with client(served, served.proxy, served.cert) as caller:
        assert submit_slow_bot(caller, "slow").name == "slow"


def test_the_page_and_an_upload_through_it(served):
    served.has_games("greedy", 4)
    trust = ssl.create_default_context(cafile=served.cert)
    page = http.client.HTTPSConnection(served.proxy, context=trust, timeout=60)

    def get(path):
        page.request("GET", path, headers={"Host": "arena.example.org"})
        response = page.getresponse()
        assert response.status == 200
        return response.read().decode()

    assert get("/" + re.search(r'src="([^"]+\.js)', get("/"))[1])
    wait_until(lambda: "greedy" in get("/data/league"))
    browser = {"Host": "arena.example.org", "Origin": "https://arena.example.org"}
    browser |= {"Arena-Token": served.tokens["ann"]}  # An older one sends no Sec-Fetch-Site.
    page.request("POST", "/data/team/upload?name=paged&file=bot.py", BOT + "#" * 2**16, browser)
    assert "Accepted: paged" in page.getresponse().read().decode()
    page.close()


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"without": " http2"}, "does not speak HTTP/2"),
        ({"without": "grpc_read_timeout 1d;"}, "a proxy gave up waiting"),
        ({"without": r"location /arena[^}]*}"}, "is not a league's server"),
        ({"key": ed25519.Ed25519PrivateKey.generate()}, "RSA, P-256 or P-384"),
    ],
)
def test_a_mistake_is_named_and_nobody_is_told_to_drop_tls(served, tmp_path, mistake, cause):
    with (
        nginx(tmp_path / "nginx", served.target, served.page, **mistake) as (target, cert),
        client(served, target, cert) as caller,
        pytest.raises(ArenaError, match=cause) as caught,
    ):
        submit_slow_bot(caller, "mistaken")
    assert "grpc://" not in str(caught.value)


def test_without_tokens_a_caller_through_the_proxy_can_only_watch(tmp_path):
    with (
        Served(tmp_path) as served,
        nginx(tmp_path / "nginx", served.target, served.target) as (target, cert),
    ):
        through = f"grpcs://{target}", "--ca", cert
        assert "greedy" in arena("watch", *through, "--once").stdout
        refused = arena("submit", "greedy", "--name", "stranger", "--to", *through, status=2)
        assert "needs a token" in refused.stderr
        assert served.enter("neighbour").accepted.owner == "local"


def test_a_size_limit_is_named(served, tmp_path):
    with (
        nginx(tmp_path / "nginx", served.target, served.page, without="client_max_body.*") as at,
        client(served, *at) as caller,
        pytest.raises(Away, match="a proxy limits the size"),
    ):
        list(caller.upload("large", "bot.py", 2**16, [b"#" * 2**16]))


def test_only_the_end_that_is_plain_is_called_so(served):
    with (
        client(served, served.target, served.cert) as caller,
        pytest.raises(Away, match="not speak TLS"),
    ):
        caller.contest()
    plain = client(served, served.proxy, None, tls=False)
    with plain, pytest.raises(Away, match="write grpcs://"):
        plain.contest()
