import pytest

from support.cli import ROOT, arena

FLAWED = ROOT / "tests/fixtures/bots/flawed.py"
RIVALS = "".join(f'[[bots]]\nname = "{name}"\nplugin = "greedy"\n' for name in "abc")


@pytest.fixture(scope="session")
def league_of(tmp_path_factory):
    """The played league of one flawed bot, `mine`, and three copies of `greedy`."""
    played = {}

    def play(flaw, games=40):
        if flaw not in played:
            path = tmp_path_factory.mktemp(flaw) / "league.toml"
            mine = f'[[bots]]\nname = "mine"\nfile = "{FLAWED}:{flaw}"\nisolate = false\n'
            path.write_text(f"seed = 1\ngames_per_bot = {games}\n{mine}{RIVALS}")
            arena("run", path, "--workers", 1)
            played[flaw] = path
        return played[flaw]

    return play
