import csv
import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from arena.errors import InputError
from arena.server.roster import read_roster
from arena.server.tokens import Tokens
from support.cli import arena


@pytest.fixture
def results(tmp_path):
    (tmp_path / "league.toml").touch()
    return tmp_path / "league.db"


def test_issuing_listing_and_revoking(results):
    def token(*args, status=0):
        return arena("token", args[0], "league.toml", *args[1:], cwd=results.parent, status=status)

    ann = token("issue", "Ann").stdout.strip()
    assert "revoke" in token("issue", "ANN", status=2).stderr
    (results.parent / "roster.txt").write_text("ann\nBen\n=cmd()\n")
    done = token("issue", "--roster", "roster.txt")
    assert "1 of the roster had theirs already" in done.stderr
    issued = {row["owner"]: row["token"] for row in csv.DictReader(done.stdout.splitlines())}
    assert list(issued) == ["Ben", "'=cmd()"]
    token("revoke", "ben")
    listed = json.loads(token("list", "--json").stdout)
    assert [row["owner"] for row in listed if row["revoked"]] == ["Ben"]

    tokens = Tokens(results)
    assert [tokens.owner(given) for given in (ann, issued["Ben"], "", None)] == ["Ann", *[None] * 3]
    assert tokens.path.name == "league.secrets"
    assert stat.S_IMODE(tokens.path.stat().st_mode) == 0o600
    assert ann.removeprefix("pga_") not in tokens.path.read_text()


def test_a_new_token_is_for_the_same_owner(results):
    tokens = Tokens(results)
    old = tokens.issue(["Ann"])["Ann"]
    with pytest.raises(InputError, match="'Anne' has no token"):
        tokens.revoke(["Ann", "Anne"])
    assert tokens.owner(old) == "Ann"
    tokens.revoke(["Ann"])
    new = tokens.issue(["ANN"])["Ann"]
    assert (tokens.owner(old), tokens.owner(new)) == (None, "Ann")


def test_nothing_throws_a_running_server_open(results):
    server = Tokens(results)
    assert server.owner(None) == "local"
    token = Tokens(results).issue(["ann"])["ann"]
    server.refresh()
    server.path.write_text("{")
    with pytest.raises(InputError, match="damaged"):
        server.refresh()
    assert (server.owner(token), server.owner(None)) == ("ann", None)
    server.path.unlink()
    server.refresh()
    assert (server.owner(token), server.owner(None)) == (None, None)


def test_writers_at_once_lose_nothing(results):
    def write(name):
        Tokens(results).keep_bot_token(name, name)
        return Tokens(results).issue([name])[name]

    with ThreadPoolExecutor(4) as threads:
        issued = list(threads.map(write, "abcdefgh"))
    tokens = Tokens(results)
    assert "".join(map(tokens.owner, issued)) == "".join(map(tokens.bot_token, "abcdefgh"))


@pytest.mark.parametrize(
    "data",
    [
        "Zoë\nLee, Kim\n".replace("Lee, Kim", '"Lee, Kim"').encode(),
        '\ufeffOwner\r\nZoë\r\n\r\n"Lee, Kim"\r\n'.encode(),
        "Winter class;;\n;;\nId;Name;Mail\n1;Zoë;z\n2;Lee, Kim;k\n;;\n".encode("cp1252"),
        "Name\tTeam name\nZ\tZoë\nK\tLee, Kim\n".encode("utf-16"),
    ],
)
def test_a_roster_as_people_save_it(tmp_path, data):
    (path := tmp_path / "roster.csv").write_bytes(data)
    assert read_roster(path) == ["Zoë", "Lee, Kim"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("ann\nben\nANN\n", "line 3: 'ANN' is on line 1 too"),
        ("ann\nb\x1ben\n", r"line 2: .*U\+001B"),
        ("ann,a@example.org\n", "line 1: is this one name or several columns"),
        ("owner\n\n", "has no names"),
        pytest.param("a\n" * 200_000, "too long", id="long"),
    ],
)
def test_a_doubtful_roster_is_refused_with_its_line(tmp_path, text, problem):
    (path := tmp_path / "roster.csv").write_text(text)
    with pytest.raises(InputError, match=problem):
        read_roster(path)
