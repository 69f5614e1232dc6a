"""The `arena` command of ee56aba, as a real process, against today's server."""

import json
import os
import subprocess
import sys
from contextlib import closing

from support.cli import Command, arena, wait_until
from support.release import released_packages


def test_the_released_client_submits_watches_and_withdraws(folder, tmp_path):
    env = released_packages(tmp_path / "release")
    where = [sys.executable, "-P", "-c", "import arena; print(arena.__file__)"]
    found = subprocess.check_output(where, env=os.environ | env, text=True)
    assert found.startswith(str(tmp_path / "release"))

    league = folder / "new.toml"
    league.write_text((folder / "contest.toml").read_text())
    env["ARENA_TOKEN"] = arena("token", "issue", league, "ann").stdout.strip()
    with closing(Command(folder, "serve", league, "--listen", "127.0.0.1:0")) as server:
        address = server.says(r"Serving .* at grpc://(\S+)\n")[1]
        submit = "submit", "bot.py", "--name", "veteran", "--games", 1, "--to", address

        def row():
            table = json.loads(arena("watch", address, "--json", env=env).stdout)
            return next(bot for bot in table["bots"] if bot["name"] == "veteran")

        with (
            closing(Command(folder, "watch", address, env=env)) as watcher,
            closing(Command(folder, *submit, env=env)) as entrant,
        ):
            entrant.says("first rated game")
            wait_until(lambda: row()["games"] >= 4)
            assert row().items() >= {"owner": "ann", "online": True, "faults": 0}.items()
            watcher.says("veteran")
            arena("withdraw", "veteran", "--to", address, env=env)
            assert entrant.process.wait(60) == 0, entrant.output
