"""docs/rl.md goes from a league to a data set to a seated policy. This follows it."""

import json
import os
import shlex
import shutil
import subprocess
import sys

from support.cli import ROOT, arena
from support.manual import blocks


def test_the_manual_leads_from_a_league_to_a_policy_that_beats_random(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/rl", tmp_path / "examples/rl")
    [script] = [block for block in blocks("docs/rl.md", "sh") if "imitate.py" in block]
    enter, collect, learn, seat = (shlex.split(line, comments=True) for line in script.splitlines())
    monkeypatch.chdir(tmp_path / enter[1])
    arena(*collect[1:], "--workers", 1, "--games-per-bot", 40)
    one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, *learn[1:]], check=True, env=one_thread)
    table = json.loads(arena(*seat[1:], "--workers", 1, "--games-per-bot", 20, "--json").stdout)
    policy, random = table["bots"]
    assert (policy["name"], policy["faults"]) == ("policy", 0)
    assert policy["elo"] > random["elo"] + 150

    [code] = [block for block in blocks("docs/rl.md", "python") if "arena.games" in block]
    exec(code, names := {})
    assert len(names["features"]) == len(names["labels"]) > 1000
