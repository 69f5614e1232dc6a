"""How the results in tests/fixtures/1232c6f were made. They must open for ever: never replace them.

With 1232c6f installed: PYTHONPATH=tests python -m released.make_1232c6f NEW_FOLDER
"""

import json
import shutil
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from support.cli import ROOT, Command, arena, wait_until

FIXTURES = ROOT / "tests" / "fixtures" / "1232c6f"
MATCH = "--league", "league.toml", "--seed", 3, "--workers", 1, "--json"
DUEL = "duel", "mine", "boxed", *MATCH, "--max-games", 8, "--results", "duel.db"
TUNING = "tune", "mine", "--option", "margin=0..20", *MATCH, "--games", 8, "--results", "tuning.db"
STEMS = "league", "seeded", "duel", "tuning", "contest", "final"


def printed(folder, stem):
    """What the commands that read a results file say of it."""
    games = arena("games", f"{stem}.db", "--all", "--json", cwd=folder).stdout
    table = arena("standings", f"{stem}.db", "--json", cwd=folder).stdout
    return {"standings": json.loads(table), "games": list(map(json.loads, games.splitlines()))}


def leagues(folder):
    """`mine` has an earlier version, which differs in the module that it imports."""
    taste = (folder / "taste.py").read_bytes()
    (folder / "taste.py").write_text("SPARE = 30\n")
    arena("run", "league.toml", "--workers", 1, cwd=folder)
    (folder / "taste.py").write_bytes(taste)
    arena("run", "league.toml", "--workers", 1, cwd=folder)
    arena("run", "seeded.toml", "--workers", 1, cwd=folder)


def contest(folder):
    """Ann replaces her bot, Bo withdraws his, Cy's is refused, and Di never submits.

    Volt's bot has the name of the team Ohm, and Ohm's bot is hidden. The team "3" shares its name
    with its bot, and both are renamed.
    """
    owners = "ann", "bo", "cy", "di", "Volt", "Ohm", "3"
    tokens = {
        owner: arena("token", "issue", "contest.toml", owner, cwd=folder).stdout.strip()
        for owner in owners
    }
    serve = "serve", "contest.toml", "--listen", "127.0.0.1:0", "--workers", 1
    with closing(Command(folder, *serve)) as server:
        address = server.says(r"Serving .* at grpc://(\S+)\n")[1]

        def settled():
            table = json.loads(arena("watch", address, "--json").stdout)
            return min(row["games"] for row in table["bots"]) >= 4

        def upload(owner, name, file, status=0):
            to = "--to", address, "--token", tokens[owner]
            send = "submit", f"uploads/{file}.py", "--upload", "--name", name, *to
            arena(*send, cwd=folder, status=status)
            wait_until(settled)

        upload("ann", "anns", "first")
        upload("bo", "bos", "gone")
        arena("withdraw", "bos", "--to", address, "--token", tokens["bo"])
        upload("ann", "anns", "second")
        upload("cy", "cys", "broken", status=None)
        upload("Volt", "Ohm", "ohm")
        upload("Ohm", "games", "rude")
        upload("3", "3", "three")
        server.process.send_signal(signal.SIGINT)
        server.process.wait()
    for action, *operands in [
        ("rename", "ann", "Anna"),
        ("rename", "anns", "spark"),
        ("rename", "3", "Three"),
        ("rename", "di", "Diana"),
        ("rename", "bo", "Bob"),
        ("undo", 5),
        ("hide", "games"),
        ("void", 2, "--reason", "power cut"),
        ("extend", "cy", "2991-01-01T00:00Z"),
    ]:
        arena("admin", action, "contest.toml", *operands, cwd=folder)
    return tokens


def organised(folder):
    """What the organiser's commands say of the contest and its final."""
    commands = {
        "status": ("admin", "status", "contest.toml"),
        "log": ("admin", "log", "contest.toml"),
        "marks": ("standings", "final.db", "--baselines"),
    }
    return {
        name: json.loads(arena(*command, "--json", cwd=folder).stdout)
        for name, command in commands.items()
    }


def main(target):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or the commands may ignore it
    stored = "*.db", "*.bundles", "*.secrets", "*.zip"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "work")
        shutil.copytree(FIXTURES, folder, ignore=shutil.ignore_patterns(*stored))
        leagues(folder)
        expected = {
            "verdict": json.loads(arena(*DUEL, cwd=folder, status=3).stdout),
            "tuned": json.loads(arena(*TUNING, cwd=folder).stdout),
            "tokens": contest(folder),
        }
        arena("run", "final.toml", "--workers", 1, cwd=folder)
        arena("backup", "contest.toml", "backup.zip", cwd=folder)
        expected |= organised(folder) | {stem: printed(folder, stem) for stem in STEMS}
        target.mkdir()
        for path in (path for pattern in stored for path in folder.glob(pattern)):
            if path.is_dir():
                shutil.copytree(path, target / path.name, ignore=shutil.ignore_patterns("unpacked"))
            else:
                shutil.copy(path, target)
        (target / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
        for path in filter(Path.is_file, target.rglob("*")):
            for place in (scratch, sys.prefix):
                assert place.encode() not in path.read_bytes(), path


if __name__ == "__main__":
    main(Path(sys.argv[1]))
