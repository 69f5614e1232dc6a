"""What keeping a bot's files costs: for a first run, for later ones, and for each worker."""

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from arena.errors import InputError
from arena.league.file import load_league
from arena.programs.bundles import MAX_BYTES
from arena.results.versions import keep_league
from arena.seats.pool import Pool
from benchmarks.measure import Figure

_LEAGUE = 'bots = [{ name = "net", file = "bot.py", include = ["weights"] }]'
_BOT = "from powergrid_bots import Greedy\nclass Net(Greedy): pass\n"


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        path, weights = Path(folder, "league.toml"), Path(folder, "weights")
        path.write_text(_LEAGUE)
        Path(folder, "bot.py").write_text(_BOT)
        with weights.open("wb") as file:
            file.write(os.urandom(100 * 2**20))
            os.fsync(file.fileno())
        time.sleep(0.1)  # a file that has only just been written is read every time
        began = time.perf_counter()
        league = load_league(path)
        yield Figure("100 MB: reading the league and the version", time.perf_counter() - began, "s")
        for run, most in (("first", 2), ("later", 0.1)):
            began = time.perf_counter()
            [bot] = keep_league(league, path.with_suffix(".db")).bots
            seconds = time.perf_counter() - began
            yield Figure(f"100 MB: added to a {run} run", seconds, "s", at_most=most)

        with Pool() as pool:
            began = time.perf_counter()
            pool.prepare(bot)
            yield Figure("100 MB: a worker's own copy", time.perf_counter() - began, "s")

        os.truncate(weights, 20 * MAX_BYTES)
        began = time.perf_counter()
        with contextlib.suppress(InputError):
            load_league(path)
        yield Figure("20 GB: refused after", time.perf_counter() - began, "s", at_most=1)
