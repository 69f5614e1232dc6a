"""What reaches a node. The calls are made here, in place of Ray; test_cluster.py has real nodes."""

import os
import socket
import sys
import zipfile
from contextlib import closing
from types import SimpleNamespace

import pytest

from arena.errors import InputError
from arena.executors.ray import node_files, shipping
from arena.executors.ray.node_setup import NodeHost
from arena.loading.bundles import Store
from arena.loading.keeping import keep
from arena.model.record import failed_to_answer
from arena.model.specs import Address, BotSpec, Command, File, Takeover
from arena.schedules.league import league_schedule
from arena.schedules.schedule import Stored
from support.leagues import load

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


def send(bot, home, root="node"):
    """Returns the bot as the node has it, and the contents of the files that were sent."""
    bot = keep(bot, Store(home.parent / "store"))
    shipper, contents = shipping.Shipper([bot], home.parent / "snapshot"), []

    def call(function, *arguments):
        if function is node_files.receive:
            contents.extend(data.decode() for _, data in arguments[1] if data)
        return function(*arguments)

    steps, answer = shipper.send("node", [bot], call), None
    with pytest.raises(StopIteration):  # noqa: PT012
        while True:
            answer = steps.send(answer)
    cache = node_files.lay_out(shipper.surroundings.digest, home.parent / root)
    return node_files.on_this_node(bot, home.parent / root, cache), sorted(contents)


def test_a_folder_goes_without_results_secrets_and_environments(home):
    (home / "bot/loop").symlink_to(home / "bot")
    (home / "bot/linked").symlink_to(home / "bot/league.secrets")
    with zipfile.ZipFile(home / "bot/saved.zip", "w") as backup:
        backup.writestr("results.db", "")
    include = home / "weights.bin", home / "bot/key.pem"
    there, contents = send(BotSpec("a", File(home / "bot/bot.py"), include=include), home)
    assert contents == ["bot/bot.py", "bot/data/w.npz", "weights.bin"]
    assert not there.source.path.is_relative_to(home)
    assert (there.source.path.parent / "../weights.bin").read_text() == "weights.bin"


def test_both_bots_of_a_shared_seat_play_from_the_nodes_files(home):
    bot = BotSpec("a", File(home / "bot/bot.py"))
    there, _ = send(bot, home)
    bot = keep(bot, Store(home.parent / "store"))
    shared = BotSpec("shared", Takeover(bot, bot, ()))
    moved = node_files.on_this_node(shared, home.parent / "node", node_files.cache())
    assert moved.source.bot == moved.source.other == there


def test_a_sandboxed_bot_takes_only_its_bundle(home):
    _, contents = send(BotSpec("a", File(home / "bot/bot.py"), sandbox=True), home)
    assert contents == ["bot/bot.py"]


def test_a_node_is_sent_only_what_it_lacks_and_large_files_in_parts(home, monkeypatch):
    monkeypatch.setattr(shipping, "_BYTES_PER_CALL", 4)
    bot = BotSpec("a", File(home / "bot/bot.py"))
    send(bot, home)
    (home / "bot/bot.py").write_text("edited")
    there, contents = send(bot, home, "next run")
    assert contents == ["ed", "edit"]
    assert there.source.path.read_text() == "edited"
    assert (there.source.path.parent / "data/w.npz").read_text() == "bot/data/w.npz"


def test_a_command_keeps_its_program_executable_and_other_paths_alone(home):
    (home / "bot/bot.py").chmod(0o755)
    command = Command((str(home / "bot/bot.py"), "/opt/model", "-v"), home / "bot")
    there, _ = send(BotSpec("a", command), home)
    assert there.source.argv == (str(there.source.folder / "bot.py"), "/opt/model", "-v")
    assert os.access(there.source.argv[0], os.X_OK)


def test_an_address_takes_only_its_certificate(home):
    there, contents = send(BotSpec("a", Address("127.0.0.1:1", True, home / "ca.pem")), home)
    assert contents == [there.source.ca.read_text()] == ["ca.pem"]


def test_too_much_is_refused_before_it_is_copied(home):
    with (home / "bot/huge").open("wb") as file:
        file.truncate(shipping.MAX_BYTES + 1)
    with pytest.raises(InputError, match=r"450 MB.*huge"):
        send(BotSpec("a", File(home / "bot/bot.py")), home)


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
        shipper = shipping.Shipper([], home.parent / "snapshot")
        node_files.announce([shipper.surroundings.manifest])
        game = next(league_schedule(league, Stored(1)).games())
        with closing(NodeHost(league, {}, shipper.surroundings.digest)) as host:
            assert "cut off" in host.report(game).lost[game.key]
            head.listen()
            assert list(failed_to_answer(host.report(game).records[0])) == ["far"]
