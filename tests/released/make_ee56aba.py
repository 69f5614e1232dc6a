"""How the files in tests/fixtures/ee56aba were made. They must open for ever: never replace them.

With ee56aba installed: PYTHONPATH=tests python -m released.make_ee56aba NEW_FOLDER
"""

import json
import shutil
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from released.stored import DUEL, FIXTURES, LEAGUES, games
from support.cli import Command, arena, wait_until


def count(folder, league, *only):
    return len(arena("games", league, "--json", *only, cwd=folder, status=None).stdout.splitlines())


def league(folder, name):
    """Press Ctrl-C part-way. Returns the games of a copy that was then played to its end."""
    run = "run", f"{name}.toml", "--workers", 1
    with closing(Command(folder, *run, env={"THINK_SECONDS": "0.005"})) as command:
        wait_until(lambda: count(folder, f"{name}.toml") >= 5)
        command.process.send_signal(signal.SIGINT)
        assert command.process.wait() == 130
    shutil.copy(folder / f"{name}.db", folder / f"{name}.whole")
    arena(*run, "--results", f"{name}.whole", cwd=folder)
    return {"games": games(folder / f"{name}.whole")}


def duel(folder):
    arena(*DUEL, "--max-games", 10, "--results", "duel.db", cwd=folder, status=3)
    done = arena(*DUEL, "--max-games", 24, "--results", "duel.whole", cwd=folder, status=3)
    return {"games": games(folder / "duel.whole"), "verdict": json.loads(done.stdout)}


def contest(folder):
    """Ann has replaced her bot once, Bo has withdrawn his, and Cy's token is revoked."""
    tokens = {
        owner: arena("token", "issue", "contest.toml", owner, cwd=folder).stdout.strip()
        for owner in ("ann", "bo", "cy")
    }
    arena("token", "revoke", "contest.toml", "cy", cwd=folder)
    with closing(Command(folder, "serve", "contest.toml", "--listen", "127.0.0.1:0")) as server:
        address = server.says(r"Serving .* at grpc://(\S+)\n")[1]

        def standings():
            return json.loads(arena("watch", address, "--json").stdout)

        def enter(owner, name, bot):
            to = "--to", address, "--token", tokens[owner]
            with closing(Command(folder, "submit", bot, "--name", name, *to)) as entrant:
                entrant.says("first rated game")
                wait_until(lambda: min(row["games"] for row in standings()["bots"]) >= 4)
                entrant.process.send_signal(signal.SIGINT)
                assert entrant.process.wait() == 130

        enter("bo", "bos", "random")
        arena("withdraw", "bos", "--to", address, "--token", tokens["bo"])
        enter("ann", "anns", "miser")
        enter("ann", "anns", "builder")
        server.process.send_signal(signal.SIGINT)
        server.process.wait()
    table = json.loads(arena("standings", "contest.toml", "--json", cwd=folder).stdout)
    return {"tokens": tokens, "standings": table}


def main(target):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or the commands may ignore it
    target.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for path in (FIXTURES / "bot.py", *FIXTURES.glob("*.toml")):
            shutil.copy(path, folder)
        expected = {name: league(folder, name) for name in LEAGUES}
        expected |= {"duel": duel(folder), "contest": contest(folder)}
        for path in (*folder.glob("*.db"), folder / "contest.secrets"):
            assert scratch.encode() not in path.read_bytes()
            shutil.copy(path, target)
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
