import json

from support.cli import arena
from support.leagues import write

PLUGIN = '''
    import arena

    class Loud(arena.Bot):
        """[red]Shouts\\x1b[2J

        And more."""

    @arena.hookimpl
    def arena_bots():
        return {"loud": Loud, "greedy": Loud}
'''


def test_each_built_in_bot_says_how_it_plays():
    bots = json.loads(arena("bots", "--json").stdout)["bots"]
    assert {"random", "greedy"} <= {bot["name"] for bot in bots}
    assert all(bot["summary"].endswith(".") for bot in bots)
    assert len({bot["summary"] for bot in bots}) == len(bots)


def test_a_broken_plugin_and_a_clash_are_told_and_hide_nobody(tmp_path):
    write(
        tmp_path,
        {
            "loud.py": PLUGIN,
            "noise-1.dist-info/METADATA": "Name: noise\nVersion: 1\n",
            "noise-1.dist-info/entry_points.txt": "[arena]\na = missing_module\nb = loud\n",
        },
    )
    done = arena("bots", env={"PYTHONPATH": str(tmp_path)})
    assert done.stdout.splitlines()[-1].split() == ["loud", "noise", r"[red]Shouts\x1b[2J"]
    assert "\nrandom " in done.stdout
    assert "No module named 'missing_module'" in done.stderr
    assert "each install a bot named 'greedy'" in done.stderr
