"""Uploads to a real server, which plays them in the sandbox."""

import json
import os
import queue
import stat
import subprocess
import sys
import zipfile

import pytest

from arena.reports.reviews import review
from arena.results.arrivals import uploads
from arena.results.reader import Results
from arena.v1 import arena_pb2 as pb
from support.cli import wait_until
from support.contests import Served, greedy_bot, refused, zipped
from support.manual import blocks
from support.sandbox import needs_sandbox

pytestmark = needs_sandbox

LIMITS = """
uploads = true
max_upload = "1MB"
storage_per_owner = "2MB"
bots_per_owner = 20
submissions_per_minute = 100
"""
DICEY = """
import arena, helper

class Dicey(arena.Bot):
    def __init__(self, loud=False):
        self.loud = loud

    def act(self, view):
        self.note("a private thought")
        if self.loud:
            print("a private line")
        return helper.pick(self.rng, view.legal_moves())
"""
FIRST_MOVE = """
import json, sys
for request in map(json.loads, sys.stdin):
    if "start" in request:
        print("ready")
    elif "decision" in request:
        print(request["decision"]["legal_moves"][0]["text"])
"""
NOSY = """
import os
from powergrid_bots import Greedy

print("sees the league:", os.path.exists({league!r}))

class Nosy(Greedy):
    pass
"""


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.mktemp("builds")))
        yield folder


@pytest.fixture(scope="module")
def served(tmp_path_factory, builds):
    folder, owners = tmp_path_factory.mktemp("uploads"), ["ann", "ben", "cat"]
    with Served(folder, server=LIMITS, games=2, owners=owners, options=["--workers", "1"]) as it:
        yield it


@pytest.fixture(scope="module")
def dicey(served):
    """What `arena submit` printed for a file that has an import, an option and neighbours."""
    (folder := served.folder / "ann").mkdir()
    (folder / "dicey.py").write_text(DICEY)
    (folder / "helper.py").write_text("def pick(rng, moves):\n    return rng.choice(moves)\n")
    (folder / "unused.py").touch()
    flags = "--upload", "--to", served.target
    done = served.command("submit", "ann/dicey.py:loud=true", *flags, owner="ann")
    served.has_games("dicey", 2)
    return done.stdout


def kept(served):
    """All that the server has on its disk of anybody's code."""
    folders = served.folder / ".league.db.incoming", served.folder / "league.bundles" / "files"
    folders += (served.folder / "league.bundles" / "waiting",)
    return {path for folder in folders for path in folder.rglob("*")}


def download(served, name, owner, *, logs=False):
    return b"".join(part.data for part in served.call("Download", owner, name=name, logs=logs))


def test_a_file_goes_with_its_imports_and_plays_with_no_entrant_there(served, dicey):
    assert "3 files" in dicey
    assert all(word in dicey for word in ("helper.py", "Clock: 1 s a move", "Accepted: dicey"))
    assert "unused.py" not in dicey
    row = served.row("dicey")
    assert (row.owner, row.online, row.faults) == ("ann", True, 0)
    with Results(served.path) as results:
        assert all(upload.sandboxed for upload in uploads(results))


def test_code_and_output_are_for_their_owner_alone(served, dicey):
    served.command("download", "dicey", "--logs", "--from", served.target, owner="ann")
    stem = served.folder / f"dicey-{served.row('dicey').version}"
    with zipfile.ZipFile(f"{stem}.zip") as code:
        assert code.read("dicey.py").decode() == DICEY
    assert "a private line" in stem.with_suffix(".log").read_text()
    assert download(served, "DICEY@1", "ann") == stem.with_suffix(".zip").read_bytes()
    for logs in (False, True):
        for name in ("dicey", "dicey@1", "greedy"):
            with refused("PERMISSION_DENIED", "only its owner"):
                download(served, name, "ben", logs=logs)
    with refused("UNAUTHENTICATED", "needs a token"):
        download(served, "dicey", None)
    with refused("NOT_FOUND", "from 1 to 1"):
        download(served, "dicey@2", "ann")


def test_a_download_can_be_uploaded_again_as_the_same_version(served, dicey):
    accepted = served.upload("dicey", download(served, "dicey", "ann"), "ann")
    assert (accepted.version, accepted.games > 0) == (served.row("dicey").version, True)


def test_a_visitor_gets_positions_without_the_deck_and_the_same_review(served, dicey):
    game = served.games(bot="dicey")[0].id
    printed = served.command("replay", served.target, game, "--positions", owner="ben").stdout
    for line in map(json.loads, printed.splitlines()):
        assert set(line["position"]["deck"]) == {"size", "top", "dark", "unseen"}
        assert not {"seed", "removed_unseen"} & set(line["position"])
    seen = served.command("review", served.target, game, "--seat", 0, "--json", owner="ben").stdout
    with Results(served.path) as results:
        own = review(results.record(game), [0]).to_dict()
    assert own.items() <= json.loads(seen).items()


def test_an_owner_goes_back_into_a_game_without_the_deals_seed(served, dicey):
    game = served.games(bot="dicey")[0].id
    debug = "replay", served.target, game, "--debug", "ann/dicey.py:loud=true"
    own = served.command(*debug, owner="ann").stdout
    assert "did not fail" in own
    assert not any(doubt in own for doubt in ("differ", "those that played"))
    assert "only to its owner" in served.command(*debug, owner="ben").stdout
    seen = {
        owner: served.call("GetReplay", owner, game=game, seeds=True) for owner in ("ann", "ben")
    }
    with Results(served.path) as results:
        assert str(results.record(game).seed) not in str(seen)
    assert "a private thought" in str(seen["ann"])
    assert "a private thought" not in str(seen["ben"])
    assert (bool(seen["ann"].seeds), bool(seen["ben"].seeds)) == (True, False)


@pytest.mark.parametrize(
    "command",
    [
        ("standings", "--json", "--head-to-head", "--anchor", "greedy"),
        ("games", "--json"),
        ("games", "--bot", "dicey", "--lost"),
        ("replay", 2),
    ],
)
def test_a_servers_address_gives_what_its_results_file_does(served, dicey, command):
    served.idle()
    name, *rest = command
    if name == "replay":
        rest = [served.games(bot="dicey")[0].id]
    far, near = (
        served.command(name, it, *rest, owner="ann") for it in (served.target, "league.db")
    )
    assert far.stdout == near.stdout


def test_a_folder_goes_without_its_secrets_and_is_confined(served):
    folder = served.folder / "nosy"
    for name, text in {
        "bot.py": NOSY.format(league=str(served.folder / "league.toml")),
        "data/weights.txt": "1",
        "token.txt": served.tokens["ben"],
        ".git/config": "",
        "env/pyvenv.cfg": "",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    done = served.command("submit", "nosy", "--upload", "--to", served.target, owner="ben")
    assert "Left out: .git, env, token.txt" in done.stdout
    (archive := served.folder / "nosy.zip").write_bytes(download(served, "nosy", "ben"))
    assert zipfile.ZipFile(archive).namelist() == ["bot.py", "data/weights.txt"]
    assert b"sees the league: False" in download(served, "nosy", "ben", logs=True)


def test_a_name_does_not_bring_the_logs_of_whoever_had_it_before_a_restart(served):
    (logs := served.path.with_suffix(".logs")).mkdir(exist_ok=True)
    for name in ("heir.log", "heir.log.old"):
        (logs / name).write_text("another owner's output")
    served.enter("heir", "ben").close()
    served.upload("heir", {"bot.py": greedy_bot("heir")}, "ben")
    assert b"another owner" not in download(served, "heir", "ben", logs=True)
    served.call("Withdraw", "ben", name="heir")


def test_a_missing_package_is_named_with_what_the_server_has(served):
    before = kept(served)
    (served.folder / "needy.py").write_text("print('so far so good')\nimport no_such_package\n")
    flags = "--upload", "--to", served.target
    said = served.command("submit", "needy.py", *flags, owner="cat", status=1).stderr
    about = served.call("GetContest", "cat")
    numpy = about.software.packages["numpy"]
    for words in ("so far so good", "no package 'no_such_package'", f"numpy {numpy}"):
        assert words in said
    assert f"Python {about.software.python}" in said
    assert (about.team.last_refusal.name, kept(served)) == ("needy", before)
    listed = served.command("watch", served.target, "--about").stdout
    assert all(words in listed for words in (f"numpy=={numpy}", "may have 1 MB", "Deadline: none"))
    as_json = served.command("watch", served.target, "--about", "--json").stdout
    assert json.loads(as_json)["clock"]["move_seconds"] == 1


def test_a_refused_bot_leaves_no_build(served, builds):
    script = 'command = "sh bot.sh"\nprotocol = "stdio"\nbuild = "echo making it; {}"'
    with refused("FAILED_PRECONDITION", "its build"):
        served.upload("made", {"bot.toml": script.format("exit 3")}, "cat")
    with refused("FAILED_PRECONDITION", "the product ran"):
        served.upload(
            "made", {"bot.toml": script.format("echo 'echo the product ran' > bot.sh")}, "cat"
        )
    assert {path.suffix for path in builds.glob("powergrid-arena/builds/*")} == {".lock"}


def test_the_manuals_program_uploads_a_file(served):
    program, _ = blocks("docs/protocol.md", "python")
    (bot := served.folder / "by_hand.py").write_text(greedy_bot("by hand"))
    env = os.environ | {"ARENA_TOKEN": served.tokens["ben"], "no_grpc_proxy": "127.0.0.1"}
    subprocess.run([sys.executable, "-P", "-c", program, served.target, bot], env=env, check=True)
    assert served.row("by_hand").owner == "ben"


def link():
    entry = zipfile.ZipInfo("bot.py")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return {entry: "../league.toml"}


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        (link(), "INVALID_ARGUMENT", "is a link"),
        ({"../bot.py": ""}, "INVALID_ARGUMENT", "lead out"),
        (zipped({"bot.py": greedy_bot()})[:-30], "INVALID_ARGUMENT", "damaged"),
        ({"zeros": bytes(6 * 2**20)}, "INVALID_ARGUMENT", "the limit is 5 MB"),
        ({str(n): "" for n in range(10_001)}, "INVALID_ARGUMENT", "10,000 files"),
        (
            {"bot.py": "", "bot.toml": "sandbox = false"},
            "INVALID_ARGUMENT",
            "sandbox: there is no such key",
        ),
        ({"notes.txt": ""}, "INVALID_ARGUMENT", "the upload has no bot.py"),
        (bytes(2**20 + 1), "RESOURCE_EXHAUSTED", "max_upload is 1 MB"),
        ({"bot.py": "", "zeros": bytes(3 * 2**20)}, "RESOURCE_EXHAUSTED", "storage_per_owner"),
    ],
    ids=["link", "outside", "cut", "bomb", "many", "waiver", "no bot", "large", "storage"],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(served, files, code, words):
    before = kept(served)
    with refused(code, words):
        served.upload("bad", files, "cat")
    assert (kept(served), served.row("bad")) == (before, None)


def test_an_owners_builds_stay_within_their_storage(served, builds):
    def upload(name, kilobytes, owner="cat"):
        build = f'build = "head -c {kilobytes}K /dev/zero > table"\n'
        how = f'{build}command = "python bot.py"\nprotocol = "stdio"'
        return served.upload(name, {"bot.toml": how, "bot.py": FIRST_MOVE}, owner)

    def tables():
        found = builds.glob("powergrid-arena/builds/*/table")
        return sorted(path.stat().st_size // 1024 for path in found)

    with refused("FAILED_PRECONDITION", "its build left 3 MB, and storage_per_owner is 2 MB"):
        upload("tabled", 3072)
    assert tables() == []
    upload("rival", 900, "ben")
    for kilobytes in (801, 802, 803):
        upload("tabled", kilobytes)
    assert tables() == [802, 803, 900]


def test_an_upload_that_is_cut_off_leaves_nothing(served):
    before, header = kept(served), pb.UploadHeader(name="cut", size=1000)
    start = [pb.UploadRequest(header=header), pb.UploadRequest(data=os.urandom(500))]
    with refused("INVALID_ARGUMENT", "stopped after 500 of its 1,000 bytes"):
        list(served.stub.Upload(iter(start), 120, served.metadata("cat")))
    requests = queue.SimpleQueue()
    call = served.stub.Upload(iter(requests.get, None), 120, served.metadata("cat"))
    for request in start:
        requests.put(request)
    assert next(call).stage == "receiving"
    assert kept(served) != before
    call.cancel()
    requests.put(None)
    wait_until(lambda: kept(served) == before)
    assert served.upload("cut", greedy_bot().encode(), "cat", "my bot.py").name == "cut"


def test_an_upload_shares_a_table_with_a_dialled_in_bot_but_not_its_rating(served, dicey):
    with refused("ALREADY_EXISTS", "the version of an upload"):
        served.enter("dicey", "ann", version=served.row("dicey").version)
    with refused("PERMISSION_DENIED", "belongs to another entrant"):
        served.upload("dicey", {"bot.py": greedy_bot()}, "ben")
    guest = served.enter("guest", "ben")
    served.upload("late", {"bot.py": greedy_bot("late")}, "cat")
    wait_until(lambda: len(guest.games) >= 2)
    owners = {seat.owner for game in guest.games for seat in game.seats}
    assert owners & {"ann", "cat"}
    assert not any(seat.HasField("fault") for game in guest.games for seat in game.seats)


def test_only_the_servers_own_key_waives_the_sandbox(tmp_path):
    rules = "uploads = true\nsandbox = false\ndial_in = false"
    with Served(tmp_path, server=rules, games=1, options=["--workers", "1"]) as served:
        served.server.says("Warning: .* sandbox = false")
        served.upload("nosy", {"bot.py": NOSY.format(league=str(tmp_path / "league.toml"))})
        assert b"sees the league: True" in download(served, "nosy", None, logs=True)
        served.has_games("nosy", 1)
        with refused("FAILED_PRECONDITION", "takes uploads alone"):
            served.enter("guest")
        with Results(served.path) as results:
            assert not uploads(results)[-1].sandboxed
