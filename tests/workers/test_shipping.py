"""What reaches a node. The calls are made here, in place of Ray; test_cluster.py has real nodes."""

import os
import pickle
import socket
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from arena.model.games import failed_to_answer
from arena.programs.store import Store, keep, unpack
from arena.schedules.rounds import league_schedule
from arena.schedules.schedule import Stored
from arena.workers.ray import shipping
from arena.workers.ray.shipping import NodeHost
from powergrid import Phase
from support.leagues import load, write
from support.tables import described

SECRETS = {
    "bot/key.pem": "-----BEGIN EC " + "PRIVATE KEY-----\nAAAAAAAAAAAA\n",
    "bot/cloud.json": '{"key": "-----BEGIN ' + r'PRIVATE KEY-----\nAAAAAAAAAAAA"}',
    "bot/site.pfx": "a key with its certificate",
    "bot/out.csv": "owner,token\nann,pga_" + "0" * 48,
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    names = """bot/bot.py bot/data/w.npz weights.bin ca.pem stranger.txt bot/.env bot/league.db
        bot/league.secrets bot/tls.key bot/league.logs/a.log bot/env/pyvenv.cfg bot/.git/HEAD
        bot/league.bundles/files/old"""
    for name in [*names.split(), *SECRETS]:
        (path := tmp_path / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SECRETS.get(name, name))
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    return tmp_path / "home"


def send(bot, home):
    """Returns the shipper, and the contents of the files that it sent."""
    shipper, contents = shipping.Shipper([bot]), []

    def call(function, *arguments):
        if function is shipping.receive:
            contents.extend(data.decode() for _, data in arguments[1] if data)
        return function(*arguments)

    steps, answer = shipper.send("node", [bot], call), None
    with pytest.raises(StopIteration):  # noqa: PT012
        while True:
            answer = steps.send(answer)
    return shipper, sorted(contents)


def on_the_node(bot, home, root="node"):
    """Returns the bot's folder as the node has it, and the contents of the files that were sent."""
    bot = keep(bot, Store(home.parent / "store"))
    shipper, contents = send(bot, home)
    there = shipping.on_this_node(shipper.extended, shipping.cache(), bot.files)
    unpack(there, home.parent / root)
    return home.parent / root / there.bundle.folder, contents


def test_a_folder_goes_without_results_secrets_and_environments(home):
    (home / "bot/loop").symlink_to(home / "bot")
    (home / "bot/linked").symlink_to(home / "bot/league.secrets")
    with zipfile.ZipFile(home / "bot/saved.zip", "w") as backup:
        backup.writestr("results.db", "")
    bot = described("a", home, file="bot", include=["weights.bin", "bot/key.pem", "bot/.env"])
    folder, contents = on_the_node(bot, home)
    assert contents == ["bot/bot.py", "bot/data/w.npz", "weights.bin"]
    assert (folder / "../weights.bin").read_text() == "weights.bin"


def test_both_bots_of_a_shared_seat_are_sent(home):
    write(home, {"other.py": "other"})
    own, other = described("a", home, file="bot/bot.py"), described("b", home, file="other.py")
    assert send(own.taken_over(other, (Phase.AUCTION,)), home)[1] == ["bot/bot.py", "other"]


@pytest.mark.parametrize("confined", [True, False])
def test_a_lone_file_takes_only_its_bundle(home, confined):
    _, contents = on_the_node(described("a", home, file="bot/bot.py", confined=confined), home)
    assert contents == ["bot/bot.py"]


def test_a_node_is_sent_only_what_it_lacks_and_large_files_in_parts(home, monkeypatch):
    monkeypatch.setattr(shipping, "_BYTES_PER_CALL", 4)
    on_the_node(described("a", home, file="bot"), home)
    (home / "bot/bot.py").write_text("edited")
    folder, contents = on_the_node(described("a", home, file="bot"), home, "next run")
    assert contents == ["ed", "edit"]
    assert (folder / "bot.py").read_text() == "edited"
    assert (folder / "data/w.npz").read_text() == "bot/data/w.npz"


def test_a_command_keeps_its_program_executable_and_other_paths_alone(home):
    (home / "bot/bot.py").chmod(0o755)
    bot = described("a", home / "bot", command=[str(home / "bot/bot.py"), "/opt/model", "-v"])
    folder, _ = on_the_node(bot, home)
    assert bot.files.located(bot.program.command) == ("./bot.py", "/opt/model", "-v")
    assert os.access(folder / "bot.py", os.X_OK)


def test_a_node_gets_the_libraries_that_are_only_linked_here(home):
    write(home, {"bot/bot.js": "require('kit')", "node_modules/kit/index.js": "kit"})
    bot = described("a", home / "bot", command="sh bot.js")
    assert [entry.path for entry in bot.files.bundle.files] == ["bot.js"]
    folder, _ = on_the_node(bot, home)
    assert (folder / "node_modules/kit/index.js").read_text() == "kit"


def test_an_address_carries_its_certificate(home):
    bot = described("a", home, address="grpcs://127.0.0.1:1", ca="ca.pem")
    assert (bot.address.ca, send(bot, home)[1]) == ("ca.pem", [])


def test_a_node_that_is_cut_off_does_not_blame_a_remote_bot(home, monkeypatch):
    monkeypatch.chdir(home)
    with socket.socket() as nobody, socket.socket() as head:
        nobody.bind(("127.0.0.1", 0))
        head.bind(("127.0.0.1", 0))
        context = SimpleNamespace(gcs_address=f"127.0.0.1:{head.getsockname()[1]}")
        monkeypatch.setitem(
            sys.modules, "ray", SimpleNamespace(get_runtime_context=lambda: context)
        )
        far = f"{{ name = 'far', address = 'grpc://127.0.0.1:{nobody.getsockname()[1]}' }}"
        league = load(home, f"seats = 2\nclock.start = 0.2\nbots = ['greedy', {far}]")
        game = next(league_schedule(league, Stored(1)).games())
        with closing(NodeHost(league, {}, {})) as host:
            assert "cut off" in host.report(game).lost[game.key]
            head.listen()
            assert list(failed_to_answer(host.report(game).records[0])) == ["far"]


def test_a_node_runs_no_code_that_its_release_leaves_out(home):
    league = load(home, "seats = 2\nrules.max_rounds = 1\nbots = ['greedy', 'miser']")
    game = next(league_schedule(league, Stored(1)).games())
    job = league, shipping.Shipper(league.bots).host_maker(league), game
    script = """
import pickle, sys
from arena.seats import child, remote, sandbox
from arena.workers.ray import shipping
league, make_host, game = pickle.load(sys.stdin.buffer)
shipping.inspect(league, make_host, {}, 1)
assert make_host().report(game).records
print(*(name.split(".")[1] for name in sys.modules if name.startswith("arena.")))
"""
    command = [sys.executable, "-P", "-c", script]
    loaded = set(subprocess.check_output(command, input=pickle.dumps(job)).decode().split())
    assert "referee" in loaded
    assert not loaded & shipping._NOT_ON_NODES
    packages = {path.name for path in Path(shipping.__file__).parents[2].iterdir()}
    assert shipping._NOT_ON_NODES - {"examples"} <= packages
