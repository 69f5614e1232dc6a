"""A league that is open to strangers: signing up, the daily limit, and a new season."""

import time
from types import SimpleNamespace

import pytest

from arena.model.leagues import Server
from arena.results.admin import Admin
from arena.results.reader import Results
from arena.results.tokens import Tokens
from arena.server import entry_rules
from arena.server.handling import caller_address
from arena.server.signing_up import Door
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal
from support.cli import arena
from support.contests import Served, greedy_bot, refused
from support.sandbox import needs_sandbox

ONE_WORKER = ("--workers", "1")
RULES = "# Rules\r\n\r\nBe kind, café.\x1b[2J\r\n"


def invite(path):
    codes = []
    Tokens(path).new_invite(codes.append)
    return codes[0]


def test_a_stranger_signs_up_and_is_held_to_the_daily_limit(tmp_path):
    (tmp_path / "rules.md").write_bytes(RULES.encode("utf-8-sig"))
    served = Served(tmp_path, server='about = "rules.md"\nsubmissions_per_day = 2')
    code = arena("token", "invite", "league.toml", cwd=tmp_path).stdout.strip()
    with served:
        with refused("UNAUTHENTICATED", "arena join"):
            served.enter("early")
        typed = code.upper().replace("-", " ")
        token = served.command("join", served.target, typed, "--name", " Łódź ").stdout.strip()
        served.tokens["Łódź"] = token
        secrets = served.path.with_suffix(".secrets").read_text()
        assert not any(each in secrets for each in (code, code.replace("-", ""), token))

        for name in ("gone", "rude", "banned"):
            served.call("Join", code=code, name=name)
        Tokens(served.path).revoke(["gone"])
        with Admin(served.path, ["rude", "banned"]) as admin:
            admin.hide("rude", "")
            admin.ban("banned", "")
        for name in ("ŁÓDŹ", "gone", "r.u.d.e", "hidden-1", "banned", "Greedy", "local"):
            with refused("ALREADY_EXISTS", "is taken"):
                served.call("Join", code=code, name=name)
        with refused("INVALID_ARGUMENT", "control"):
            served.call("Join", code=code, name="a\x1b")

        for version in ("1", "2", "2"):
            assert served.enter("bot", "Łódź", version=version).accepted.owner == "Łódź"
        served.restart()
        with refused("RESOURCE_EXHAUSTED", "submissions_per_day is 2, and you have made them. Try"):
            served.enter("bot", "Łódź", version="3")
        served.enter("bot", "Łódź", version="2")

        about = served.command("watch", served.target, "--about").stdout
        assert "2 submissions a day" in about
        assert about.endswith("\n# Rules\n\nBe kind, café.\\x1b[2J\n")

        new = invite(served.path)
        with refused("PERMISSION_DENIED", "has ended"):
            served.call("Join", code=code, name="late")
        request = pb.JoinRequest(code="guess", name="late")
        for words in ["is wrong"] * 10 + ["too many"]:
            with refused("PERMISSION_DENIED" if "wrong" in words else "RESOURCE_EXHAUSTED", words):
                served.stub.Join(request, 60, [("x-forwarded-for", "192.0.2.1")])
        assert served.call("Join", code=new, name="late").owner == "late"


def test_only_a_ladder_has_a_daily_limit_unasked():
    assert (Server().daily_limit, Server(continuous=True).daily_limit) == (None, 20)
    assert Server(continuous=True, submissions_per_day=500).daily_limit == 500


def test_nobody_can_lock_the_others_out(tmp_path, monkeypatch):
    code = invite(tmp_path / "league.db")
    door = Door(Tokens(tmp_path / "league.db").invite)
    for number in range(1000):
        with pytest.raises(Refusal, match="is wrong"):
            door.check(f"10.0.{number // 250}.{number % 250}", "guess")
    with pytest.raises(Refusal, match="too many wrong codes"):
        door.check("10.0.0.1", "guess")
    for number in range(60):
        door.check(address := f"2001:db8:1:{number}::1", code)
        door.count_sign_up(address)
    with pytest.raises(Refusal, match="60 sign-ups a day from your address"):
        door.check("2001:db8:1:ffff::9", code)
    for number in range(940):
        door.check(address := f"2001:db8:{number + 2}::1", code)
        door.count_sign_up(address)
    with pytest.raises(Refusal, match="1,000 sign-ups a day in all"):
        door.check("192.0.2.1", code)
    tomorrow = time.monotonic() + 86_401
    monkeypatch.setattr(entry_rules, "time", SimpleNamespace(monotonic=lambda: tomorrow))
    door.check("10.0.0.1", code)


@pytest.mark.parametrize(
    ("peer", "believed"),
    [("ipv6:%5B::1%5D:5", "192.0.2.2"), ("ipv4:198.51.100.1:5", "198.51.100.1")],
)
def test_a_caller_cannot_choose_their_address(peer, believed):
    given = [("x-forwarded-for", "192.0.2.1, 192.0.2.2")]
    context = SimpleNamespace(peer=lambda: peer, invocation_metadata=lambda: given)
    assert caller_address(context) == believed


def test_a_restored_backup_revives_no_ended_code(tmp_path):
    old, new = invite(tmp_path / "saved.db"), invite(tmp_path / "today.db")
    Tokens(tmp_path / "saved.db").keep_later_changes(Tokens(tmp_path / "lost.db"))
    assert Tokens(tmp_path / "saved.db").invite.has(old)
    Tokens(tmp_path / "saved.db").keep_later_changes(Tokens(tmp_path / "today.db"))
    kept = Tokens(tmp_path / "saved.db").invite
    assert (kept.has(old), kept.has(new)) == (False, True)


@needs_sandbox
def test_a_new_season_keeps_each_bot_its_owners(tmp_path):
    for season in "12":
        (tmp_path / season).mkdir()
    seen = f"print('It sees the results:', __import__('os').path.exists({str(tmp_path / '1')!r}))\n"
    rules = "uploads = true\nsandbox = false\nsubmissions_per_day = 1"
    owners = ["ann", "bob", "rude", "cheat", "zed", "idle"]
    with Served(tmp_path / "1", server=rules, owners=owners, options=ONE_WORKER) as last:
        for owner in ("ann", "bob", "rude", "zed"):
            last.upload(f"{owner}'s", (seen + greedy_bot(owner)).encode(), owner, "bot.py")
        with refused("RESOURCE_EXHAUSTED", "submissions_per_day is 1"):
            last.upload("ann's", greedy_bot().encode(), "ann", "bot.py")
    with Admin(last.path, owners) as admin:
        admin.hide("rude", "")
        admin.ban("cheat", "")

    top = 'bots = ["greedy", { entrants = "../1/league.toml" }]'
    served = Served(tmp_path / "2", top, rules, options=ONE_WORKER)
    served.tokens = last.tokens
    Tokens(served.path).sign_up("Zed")

    def table():
        rows = served.call("GetStandings").standings.bots
        return {row.name: (row.owner, row.version) for row in rows if row.owner}

    with served:
        first = table()
        owners = {name: owner for name, (owner, _) in first.items()}
        assert owners == {"ann's": "ann", "bob's": "bob", "rude's": "hidden-1"}
        served.has_games("ann's", 1)
        request = pb.DownloadRequest(name="ann's", logs=True)
        parts = served.stub.Download(request, 60, served.metadata("ann"))
        assert b"It sees the results: False" in b"".join(part.data for part in parts)
        assert served.call("GetContest", "idle").team.owner == "idle"
        with refused("UNAUTHENTICATED", "revoked"):
            served.call("GetContest", "cheat")
        with refused("PERMISSION_DENIED", "only its owner"):
            served.call("Withdraw", "bob", name="ann's")
        new = served.upload("ann's", greedy_bot("new").encode(), "ann", "bot.py")
        served.call("Withdraw", "bob", name="bob's")
        served.restart()
        assert table() == {"ann's": ("ann", new.version), "rude's": first["rude's"]}
    with Results(served.path) as results:
        assert [bot.sandboxed for bot in results.entrants("ann's")] == [True, False]
