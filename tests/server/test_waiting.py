"""An upload that has arrived is judged, whatever becomes of its sender or of the server."""

import json
import signal
import sys
import time
import zipfile
from contextlib import closing
from http.client import HTTPConnection

import pytest

from arena.errors import ArenaError
from arena.league.trials import judge_waiting
from arena.programs.store import Store
from arena.results.admin import Admin
from arena.results.arrivals import arrivals, uploads, waiting_folder
from arena.results.reader import Results
from arena.results.tokens import Tokens
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import ARRIVED
from support.cli import ROOT, arena, wait_until
from support.contests import HOUSE, Served, greedy_bot, refused
from support.sandbox import needs_sandbox

TOP = f'clock = {{ move = "60s", start = "600s" }}\n{HOUSE}'
RULES = 'uploads = true\nsandbox = false\nbots_per_owner = 1\nstorage_per_owner = "1MB"\n'
FINAL = """
games_per_bot = 1
rules.max_rounds = 1
bots = [{ entrants = "league.toml", sandbox = false }, "greedy"]
"""


def serving(folder, owners, more="", flags=()):
    return Served(
        folder, TOP, RULES + more, games=2, owners=owners, options=["--workers", "1", *flags]
    )


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, owners = tmp_path_factory.mktemp("waiting"), ["ann", "ben", "cat", "dan", "eve"]
    with serving(folder, owners, flags=["--web", "127.0.0.1:0"]) as it:
        yield it


def held(gate, then):
    """The source of a bot whose trial lasts until the file `gate` exists."""
    return f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.05)\n{then}"


def send(served, name, code, owner, metadata=()):
    """Upload a file, and return the call once the server has acknowledged it."""
    header = pb.UploadHeader(name=name, file_name="bot.py", size=len(code))
    requests = [pb.UploadRequest(header=header), pb.UploadRequest(data=code.encode()[:50_000])]
    call = served.stub.Upload(iter(requests), 120, [*served.metadata(owner), *metadata])
    assert next(each for each in call if each.HasField("received")).received.state == "waiting"
    return call


def states(path, owner):
    with Results(path) as results:
        return [upload.state for upload in arrivals(results, owner)]


def code_of(path, name):
    store = Store.beside(path)
    with Results(path) as results:
        [bot] = [bot for bot in results.entrants() if bot.name == name and bot.in_table]
    return store.file(store.bundle(bot.bundle).files[0].digest).read_text()


def test_a_teams_uploads_queue_and_the_last_good_one_counts(served):
    gate = served.folder / "ann-gate"
    codes = held(gate, "1 / 0"), greedy_bot("first"), greedy_bot("fix"), "print('so far'); 1 / 0"
    for code in codes:
        send(served, "mine", code, "ann").cancel()
    about = served.command("watch", served.target, "--about", owner="ann").stdout
    assert about.count("is waiting for its verdict") == 4
    [ann, *_] = json.loads(served.command("admin", "status", "league.db", "--json").stdout)
    assert (ann["status"], len(ann["waiting"])) == ("waiting", 4)
    with refused("PERMISSION_DENIED", "belongs to another entrant"):
        send(served, "MINE", greedy_bot(), "ben")
    with refused("RESOURCE_EXHAUSTED", "its name: 'mine'"):
        send(served, "second", greedy_bot(), "ann")
    with refused("RESOURCE_EXHAUSTED", "the uploads that wait take 16 KB"):
        send(served, "mine", "#" * 1_040_000, "ann")
    assert served.upload("other", greedy_bot().encode(), "ben", "bot.py").name == "other"
    gate.touch()
    wait_until(lambda: "waiting" not in states(served.path, "ann"))
    assert states(served.path, "ann") == ["refused", "accepted", "accepted", "refused"]
    assert code_of(served.path, "mine") == codes[2]
    last = served.call("GetContest", "ann").team.uploads[-1]
    assert ("ZeroDivisionError" in last.reason, b"so far" in last.output) == (True, True)
    assert not served.call("GetContest", "ben").team.uploads[-1].output


def test_the_page_keeps_an_upload_whose_tab_closes_at_its_last_byte(served):
    def shown():
        with closing(HTTPConnection(page)) as tab:
            tab.request("GET", "/data/team", headers=token)
            return [each["state"] for each in json.load(tab.getresponse())["team"]["uploads"]]

    page, gate = served.server.says(r"page is at http://([^/\s]+)")[1], served.folder / "eve-gate"
    token = {"Arena-Token": served.tokens["eve"]}
    with closing(HTTPConnection(page)) as tab:
        tab.request("POST", "/data/team/upload?name=web&file=a.py", held(gate, greedy_bot()), token)
    assert wait_until(shown) == ["waiting"]
    gate.touch()
    wait_until(lambda: shown() == ["accepted"])


def test_a_withdrawal_drops_what_waits(served):
    gate = served.folder / "cat-gate"
    calls = [send(served, "gone", held(gate, greedy_bot(mark)), "cat") for mark in "ab"]
    served.call("Withdraw", "cat", name="gone")
    gate.touch()
    for call in calls:
        with refused("ABORTED", "withdrawn"):
            list(call)
    send(served, "last", "1 / 0", "cat")  # Its turn comes after theirs.
    wait_until(lambda: states(served.path, "cat")[-1] == "refused")
    assert served.row("gone") is None
    with Results(served.path) as results:
        assert all(upload.withdrawn for upload in uploads(results) if upload.owner == "cat")


def test_a_ban_takes_effect_at_once_and_can_be_undone(served):
    served.upload("cheat", greedy_bot("cheat").encode(), "dan", "bot.py")
    served.has_games("cheat", 2)
    with Admin(served.path, []) as admin:
        line = admin.ban("dan", "")
    with refused("PERMISSION_DENIED", "taken you out"):
        send(served, "cheat", greedy_bot(), "dan")
    with refused("PERMISSION_DENIED", "taken you out"):
        served.enter("cheat", "dan")
    served.server.says("cheat is offline")
    served.restart()
    served.upload("other", greedy_bot("anew").encode(), "ben", "bot.py")
    served.has_games("other", 2)
    assert all(seat.bot != "cheat" for game in served.games() for seat in game.seats)
    with Admin(served.path, []) as admin:
        admin.undo(line.id, "")
    wait_until(lambda: (row := served.row("cheat")) and row.online)


def test_what_came_in_time_outlasts_a_kill_a_stop_and_a_backup(tmp_path):
    gate, path = tmp_path / "gate", tmp_path / "league.db"
    code = held(gate, greedy_bot())
    with serving(tmp_path, ["ann", "ben"], "closes = 2020-01-01T00:00:00Z") as served:
        with refused("FAILED_PRECONDITION", "closed"):  # Only the page may say when it came.
            send(served, "late", code, "ben", [(ARRIVED, "guess 1000")])
        served.command("admin", "extend", "league.toml", "ann", "2999-01-01T00:00:00Z")
        began = time.time()
        send(served, "mine", code, "ann")
        ended = time.time()
        served.restart()
        wait_until(lambda: served.call("GetContest", "ann").team.uploads[0].stage)
        served.command("backup", "league.db", "backup.zip")
        served.server.process.send_signal(signal.SIGTERM)
        served.server.process.wait()
    assert states(path, "ann") == ["waiting"]
    [file] = waiting_folder(path).iterdir()
    assert (
        f"results.bundles/waiting/{file.name}"
        in zipfile.ZipFile(tmp_path / "backup.zip").namelist()
    )

    # Our own failure is no verdict.
    file.parent.rename(tmp_path / "elsewhere")
    with pytest.raises(ArenaError, match="upload of ann could not be judged"):
        judge_waiting(path, print, sandbox=False)
    assert states(path, "ann") == ["waiting"]

    gate.touch()
    arena("restore", "league.toml", "backup.zip", cwd=tmp_path)
    (tmp_path / "final.toml").write_text(FINAL)
    said = arena("run", "final.toml", "--workers", 1, cwd=tmp_path).stderr
    assert "The upload of ann is accepted" in said
    assert code_of(tmp_path / "final.db", "ann") == code
    with Results(path) as results:
        assert began <= uploads(results)[0].time <= ended
    assert not file.exists()


def test_a_test_bot_from_before_the_tokens_is_left_out_and_can_be_withdrawn(tmp_path):
    with serving(tmp_path, []) as served:
        served.upload("test", greedy_bot().encode(), None, "bot.py")
        Tokens(served.path).issue(["ann"])
        status = json.loads(served.command("admin", "status", "league.db", "--json").stdout)
        assert [row["owner"] for row in status] == ["ann"]
        with refused("UNAUTHENTICATED", "needs a token"):
            served.stub.Withdraw(pb.WithdrawRequest(name="test"), 60, [("x-real-ip", "192.0.2.1")])
        with refused("UNAUTHENTICATED", "needs a token"):
            served.call("Withdraw", name="greedy")
        served.call("Withdraw", name="test")
        assert served.row("test") is None


@needs_sandbox
def test_a_small_rush(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(ROOT)])
    from benchmarks.rush import rush

    figures = list(rush(4, workers=1, window=2, timed=False))
    assert [figure for figure in figures if not (figure.met or figure.unit == "s")] == []
