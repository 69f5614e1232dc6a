import os

import pytest

from arena.errors import InputError
from arena.executors.ray import shipping
from arena.model.specs import Address, BotSpec, Command, File


@pytest.fixture
def home(tmp_path):
    names = """bot/bot.py bot/data/w.npz weights.bin ca.pem stranger.txt bot/.env bot/league.db
        bot/league.secrets bot/tls.key bot/league.logs/a.log bot/env/pyvenv.cfg bot/.git/HEAD"""
    for name in names.split():
        (path := tmp_path / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    (tmp_path / "parcel").mkdir()
    return tmp_path / "home"


def sent(bot, home):
    parcel = home.parent / "parcel"
    shipping.pack([bot], parcel)
    contents = {path.read_text() for path in parcel.rglob("*") if path.is_file()} - {""}
    return shipping.unpacked(bot, parcel), contents


def test_a_folder_goes_without_results_secrets_and_environments(home):
    (home / "bot/loop").symlink_to(home / "bot")
    bot = BotSpec("a", File(home / "bot/bot.py"), include=(home / "weights.bin",))
    there, contents = sent(bot, home)
    assert contents == {"bot/bot.py", "bot/data/w.npz", "weights.bin"}
    assert not there.source.path.is_relative_to(home)
    assert (there.source.path.parent / "../weights.bin").read_text() == "weights.bin"


def test_a_command_keeps_its_program_executable_and_other_paths_alone(home):
    (home / "bot/bot.py").chmod(0o755)
    command = Command((str(home / "bot/bot.py"), "/opt/model", "-v"), home / "bot")
    there, _ = sent(BotSpec("a", command), home)
    assert there.source.argv == (str(there.source.folder / "bot.py"), "/opt/model", "-v")
    assert os.access(there.source.argv[0], os.X_OK)


def test_an_address_takes_only_its_certificate(home):
    there, contents = sent(BotSpec("a", Address("127.0.0.1:1", True, home / "ca.pem")), home)
    assert contents == {there.source.ca.read_text()} == {"ca.pem"}


def test_too_much_is_refused_before_it_is_copied(home):
    with (home / "bot/huge").open("wb") as file:
        file.truncate(shipping.MAX_BYTES + 1)
    with pytest.raises(InputError, match="450 MB"):
        sent(BotSpec("a", File(home / "bot/bot.py")), home)
