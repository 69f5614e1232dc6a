import csv
import errno
import json
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from arena.errors import ArenaError, InputError
from arena.league.roster import read_roster
from arena.results.tokens import Tokens
from arena.server.token_sheet import token_sheet
from support.cli import ARENA, arena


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


def test_out_adds_to_its_file_and_to_no_other(results):
    def issue(out, status=0):
        flags = "--roster", "roster.txt", "--out", out
        return arena("token", "issue", results, *flags, cwd=results.parent, status=status)

    roster, out = results.with_name("roster.txt"), results.with_name("out.csv")
    roster.write_text("ann\n")
    assert issue(out).stdout == ""
    out.write_text(out.read_text().rstrip())  # as an editor may leave it
    roster.write_text("ann\nben\n")
    assert "not a file of tokens" in issue(roster, status=2).stderr
    issue(out)
    rows, tokens = csv.DictReader(out.read_text().splitlines()), Tokens(results)
    assert [tokens.owner(row["token"]) for row in rows] == ["ann", "ben"]
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("flags", [[], ["--out", "/dev/full"]])
def test_a_token_that_cannot_be_written_is_not_issued(results, flags):
    with Path("/dev/full").open("w") as full:
        command = [*ARENA, "token", "issue", results, "ann", "ben", *flags]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("No space left")) == (1, 1)
    assert not Tokens(results).holders


def test_a_token_that_cannot_be_stored_is_taken_out_of_the_file(results):
    out, tokens = results.with_name("out.csv"), Tokens(results)
    out.write_text("owner,token\n")

    def add_then_block(issued):
        add(issued)
        tokens.path.mkdir()

    with pytest.raises(ArenaError), token_sheet(out) as add:
        tokens.issue(["ann"], add_then_block)
    assert out.read_text() == "owner,token\n"


@pytest.mark.parametrize("call", ["read_bytes", "stat"])
def test_the_file_is_read_again_after_a_failure(results, monkeypatch, call):
    def fail(path):
        raise OSError(errno.EIO, "Input/output error")

    token, server = Tokens(results).issue(["ann"])["ann"], Tokens(results)
    Tokens(results).revoke(["ann"])
    with monkeypatch.context() as patch:
        patch.setattr(Path, call, fail)
        with pytest.raises(ArenaError, match="cannot read"):
            server.refresh()
        server.refresh()  # it is said once
    server.refresh()
    assert server.owner(token) is None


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
    assert list(read_roster(path).owners) == ["Zoë", "Lee, Kim"]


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
