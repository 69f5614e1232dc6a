"""Timeouts that bots did not earn, at a clock of 20 ms with a bank of 200 ms.

Four bots in files play on the default workers. Each spends half of its move time on one decision in
25, which takes two cores about three minutes. `python -m benchmarks.timeouts 1` has them do so on
every decision, which takes an hour. A second number is the count of games.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure, report
from benchmarks.running import ARENA, arena

_MOVE = 0.02  # seconds
_BOT = """
import time
from powergrid_bots import Greedy

class Steady(Greedy):
    def __init__(self, every):
        super().__init__()
        self.every = every

    def act(self, view):
        until = time.thread_time() + 0.010  # of CPU time, so a busy machine makes it longer
        move = super().act(view)
        if self.rng.randrange(self.every) == 0:
            while time.thread_time() < until:
                pass
        return move
"""


def figures(every: int = 25, count: int = 2000) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        league = Path(folder, "league.toml")
        league.with_name("steady.py").write_text(_BOT)
        entry = f'file = "steady.py"\noptions = {{ every = {every} }}\n'
        bots = "".join(f'[[bots]]\nname = "{name}"\n{entry}' for name in "abcd")
        clock = f'[clock]\nmove = "{_MOVE}s"\nbank = "200ms"\n'
        league.write_text(f"games_per_bot = {count}\n{clock}{bots}")
        # It fails if timeouts get a bot postponed. They still count.
        subprocess.run([*ARENA, "run", league, "--json"], stdout=subprocess.DEVNULL)
        games = [json.loads(line) for line in arena("games", league, "--json").splitlines()]
    seats = [seat for game in games for seat in game["seats"]]
    kinds = [seat["fault"]["kind"] for seat in seats if seat["fault"]]
    assert set(kinds) <= {"timeout"}, kinds
    assert kinds or len(games) >= count, "the league did not finish"
    yield Figure("decisions", sum(seat["decisions"] for seat in seats), "")
    overran = sum(seat["longest_think"] > _MOVE for seat in seats)
    yield Figure(f"seats that drew on their bank, of {len(seats):,}", overran, "")
    yield Figure("the longest decision", 1000 * max(s["longest_think"] for s in seats), "ms")
    yield Figure(f"false timeouts in {len(games):,} games", len(kinds), "timeouts", at_most=0)


if __name__ == "__main__":
    sys.exit(0 if report(figures(*map(int, sys.argv[1:]))) else 1)
