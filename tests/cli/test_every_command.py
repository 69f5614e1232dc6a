"""Each command does its work in a new Python, which imports only what the command asks for.

The other tests run forks of a process that has imported nearly everything: see support/warm.py.
"""

import signal
from contextlib import ExitStack, closing

from arena.cli.main import COMMANDS
from support.cli import Command, arena

LEAGUE = "games_per_bot = 2\nseats = 2\nrules.max_rounds = 2\nbots = ['greedy', 'random']\n"
FREE = "127.0.0.1:0"
ALONE = [
    "new mine",
    "bots",
    "play mine/bot.py greedy --quiet",
    "check greedy",
    "run league.toml --workers 1",
    "standings league.toml",
    "games league.toml",
    "stats league.toml",
    "replay league.toml 1",
    "review league.toml 1 --seat 0",
    "verify league.toml",
    "backup league.toml backup.zip",
    "restore league.toml backup.zip",
    "tune mine/bot.py --option premium=0..5 --league league.toml --games 40 --workers 1",
    "rate places.csv",
]


def test_each_command_works_in_a_new_python(tmp_path):
    (tmp_path / "league.toml").write_text(LEAGUE)
    (tmp_path / "contest.toml").write_text(f"{LEAGUE}[server]\nuploads = true\nsandbox = false")
    (tmp_path / "places.csv").write_text("game,bot,place\n1,a,1\n1,b,2\n2,a,2\n2,b,1\n")
    used, running = set(), ExitStack()

    def run(line, status=0):
        used.add(line.split()[0])
        return arena(*line.split(), cwd=tmp_path, status=status, fresh=True).stdout.strip()

    def start(line):
        used.add(line.split()[0])
        return running.enter_context(closing(Command(tmp_path, *line.split(), fresh=True)))

    for line in ALONE:
        run(line)
    run("duel greedy random --league league.toml --max-games 2 --workers 1", status=3)
    invite = run("token invite contest.toml")
    with running:
        start(f"host greedy --listen {FREE}").says("grpc://")
        start(f"web league.toml --listen {FREE}").says("http://")
        server = start(f"serve contest.toml --listen {FREE} --workers 1")
        address = server.says(r"grpc://(\S+)\n")[1]
        token = run(f"join {address} {invite} --name ann")
        run(f"submit mine --upload --name ours --to {address} --token {token}")
        run(f"watch {address} --once")
        run(f"download ours --from {address} --token {token}")
        run(f"withdraw ours --to {address} --token {token}")
        assert "ann" in run("admin status contest.toml")
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(60) == 0
    assert used == set(COMMANDS)
