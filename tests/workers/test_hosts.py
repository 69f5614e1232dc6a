"""A league on three hosts that share nothing but a network."""

import re
import secrets

from arena.results.reader import Results
from support import runs
from support.cli import arena
from support.hosts import hosts
from support.leagues import write

BOT = """
import time
from pathlib import Path
from powergrid_bots import Greedy

class Reader(Greedy):
    def act(self, view):
        Path(HOME, "has played").write_text(Path("weights.txt").read_text())
        while Path(HOME, "hold").exists():
            Path(HOME, "held").touch()
            time.sleep(0.05)
        return super().act(view)
"""
KEY = "-----BEGIN " + "PRIVATE KEY-----\nAAAAAAAAAAAA\n"
# Ray's own settings, so that it gives a silent node up sooner than after a minute.
IMPATIENT = {"period_ms": "500", "timeout_ms": "2000", "failure_threshold": "4"}


def test_bundles_arrive_and_a_cut_link_loses_no_game_and_blames_no_bot(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", token := secrets.token_hex(32))
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # it looks for no way out
    for name, value in IMPATIENT.items():
        monkeypatch.setenv(f"RAY_health_check_{name}", value)
    with hosts(tmp_path, 3) as (first, second, third):
        head = first.start_node("", 0, token).readline().strip()
        for node in [host.start_node(head, 1, token) for host in (second, third)]:
            assert node.readline().strip() == head
        bot = f"HOME = {first.home!r}\n{BOT}"
        write(first.folder / "mine", {"bot.py": bot, "weights.txt": "trained", "key.pem": KEY})
        league = runs.league(first.folder, '[[bots]]\nfile = "mine"', games=16)
        for host in (second, third):
            (host.folder / "hold").touch()
        command = "run", "league.toml", "--ray", head
        with runs.Background(tmp_path, *command, prefix=first.prefix) as run:
            run.until(lambda: all((host.folder / "held").exists() for host in (second, third)))
            third.cut()
            for host in (second, third):
                (host.folder / "hold").unlink()
            assert run.status() == 0

    assert re.search(rf"blamed: its node, {third.address} \S+ left", run.output)
    assert (runs.stored(league), runs.faults(league)) == (16, [])
    arena("verify", league)
    with Results(league.with_suffix(".db")) as results:
        assert len(set(results.keys())) == 16
    for host in (second, third):
        assert (host.folder / "has played").read_text() == "trained"
        cached = [path.read_text() for path in host.folder.glob("arena-bundles-*/files/*")]
        assert sorted(cached) == [bot, "trained"]  # and not the key
