"""Whatever has been released is still there. surface.txt lists it, and never loses a line."""

import tomllib
from pathlib import Path

from released import surface
from support.certificates import self_signed
from support.cli import ROOT, arena


def test_every_released_name_and_parameter_is_there():
    assert surface.frozen("name", "parameter") - set(surface.python(ROOT)) == set()


def test_every_released_command_and_flag_is_there():
    assert surface.frozen("command") - set(surface.commands(ROOT)) == set()


def test_every_released_key_of_json_and_column_of_csv_is_there():
    assert surface.frozen("json", "csv") - set(surface.outputs()) == set()


def test_a_league_with_every_released_key_is_accepted(folder):
    text = Path(__file__).with_name("every_key.toml").read_text("utf-8")
    league = tomllib.loads(text)
    used = {f"league {key}" for key in league}
    used |= {
        f"league {name}.{key}" for name in ("rules", "clock", "server") for key in league[name]
    }
    used |= {f"league bots.{key}" for bot in league["bots"] for key in bot}
    assert surface.frozen("league") - used == set()
    (folder / "every_key.toml").write_text(text, "utf-8")
    self_signed(folder)
    arena("run", "every_key.toml", "--dry-run", cwd=folder, env={"BOT_TOKEN": "secret"})
