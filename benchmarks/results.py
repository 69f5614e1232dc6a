"""A results file of 200 bots and a million games: its size, and the time to write and read it."""

import contextlib
import io
import itertools
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

import arena
from arena.model.bots import BotSpec, Installed
from arena.model.games import Fault, FaultKind, Record
from arena.reports.league_reader import FileReader, Throttle
from arena.results.reader import Results
from arena.results.rows import Progress, Settings
from arena.results.schema import SEAT
from arena.results.writer import Writer
from arena.terminal.live import LiveDisplay
from benchmarks.measure import Figure
from tests.support.synthetic import play, tables

GAMES = 1_000_000
BOTS = [BotSpec(f"bot{number}", Installed("greedy")) for number in range(200)]
FORMAT_2 = Path(__file__).parents[1] / "tests/fixtures/1232c6f/seeded.db"
BATCH = 25  # a run at 500 games a second stores 20 times a second

# The last line of the child's standard error is its own peak memory. `ru_maxrss` would be at
# least its parent's, which it inherits.
_MEASURED = """import sys; from arena.cli.main import main; status = main(sys.argv[1:])
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr)
sys.exit(status)"""


def figures(games: int = GAMES) -> Iterator[Figure]:
    models = [arena.play(["greedy"] * 4, seed=seed, board="europe") for seed in range(20)]
    settings = Settings("Benchmark", 4, models[0].rules)
    records = invented_games(models)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "league.db")
        with Writer.open(path, settings, BOTS, [models[0].board]) as writer:
            for size in (games // 100, games // 10, games):
                while missing := min(size - writer.last_id(), 20_000):
                    writer.store(itertools.islice(records, missing))
                yield Figure(f"storing a game, at {size:,}", _store(writer, records), "µs of CPU")
                share = _live_share(writer, records)
                yield Figure(f"live standings, at {size:,}", share, "% of a core", at_most=5)
            stored = writer.last_id()
        yield Figure("a game on disk", path.stat().st_size / stored, "bytes", at_most=2048)
        seconds, megabytes = _command("standings", str(path), "--json")
        yield Figure(f"arena standings, 200 bots, {games:,} games", seconds, "s", at_most=5)
        yield Figure("arena standings, memory", megabytes, "MB", at_most=1000)
        with Results(path) as results:
            yield Figure("the slowest page of games", _slowest_page(results), "s", at_most=1)

        def resume() -> None:
            with Writer.open(path, settings, BOTS[1:], [models[0].board]) as writer:
                set(writer.keys())

        yield Figure("resuming, with a bot removed", _seconds(resume), "s", at_most=10)
        old = _in_format_2(path)
        path.unlink()
        seconds = _seconds(lambda: Results(old).close())
        yield Figure("opening format 2 to read it", seconds, "s", at_most=60)
        seconds = _seconds(lambda: Writer.open(old, settings, BOTS[1:], [models[0].board]).close())
        yield Figure("upgrading from format 2, with its backup", seconds, "s", at_most=60)
        yield Figure("an upgraded game on disk", old.stat().st_size / stored, "bytes", at_most=2048)


def _in_format_2(path: Path) -> Path:
    """The same games, in the tables of a file that the release 1232c6f wrote."""

    def narrowed(seats: bytes) -> bytes:
        starts = range(0, len(seats), SEAT.size)
        return b"".join(seats[n : n + 2] + seats[n + 4 : n + SEAT.size] for n in starts)

    sources = {
        "bots": "SELECT versions.id, name, version, NULL, submitted, current, counts, online, "
        "address, details, arrived, bundle, private, baseline, failure "
        "FROM new.versions JOIN new.bots ON bots.id = bot",
        "games": "SELECT id, key, deal, board, counts, rounds, truncated, finished, "
        "narrowed(seats), clock, setups FROM new.games",
        "faults": "SELECT game, seat, version, kind, message, move, round, phase FROM new.faults",
    }
    for table in ("league", "boards", "clocks", "setups", "deals", "moves", "appearances"):
        sources[table] = f"SELECT * FROM new.{table}"
    shutil.copyfile(FORMAT_2, old := path.with_stem("old"))
    with contextlib.closing(sqlite3.connect(old)) as file, file:
        file.execute("PRAGMA journal_mode = OFF")
        file.create_function("narrowed", 1, narrowed)
        file.execute("ATTACH ? AS new", [str(path)])
        for table, source in sources.items():
            file.execute(f"DELETE FROM main.{table}")
            file.execute(f"INSERT INTO main.{table} {source}")
    return old


def invented_games(models: list[Record]) -> Iterator[Record]:
    """Real moves under invented names and places, with a fault in one game of a hundred."""
    rng, keys = np.random.default_rng(1), random.Random(1)
    elo, crash = rng.normal(0, 150, len(BOTS)), Fault(FaultKind.CRASH, "ValueError: no fuel")
    seats = {
        (bot, place): replace(
            models[0].seats[place - 1],
            bot=BOTS[bot].name,
            version="",
            place=place,
            bundle=f"{bot:064x}",
        )
        for bot in range(len(BOTS))
        for place in (1, 2, 3, 4)
    }
    while True:
        games = play(rng, elo, tables(rng, len(BOTS), 4, 1000))
        for number, table in enumerate(
            zip(games.bots.tolist(), games.places.tolist(), strict=True)
        ):
            row = [seats[pair] for pair in zip(*table, strict=True)]
            if number % 100 == 0:
                row = [replace(seat, fault=crash) if seat.place == 4 else seat for seat in row]
            key, deal, seed = map(keys.getrandbits, (63, 63, 256))
            yield replace(keys.choice(models), key=key, deal=deal, seed=seed, seats=tuple(row))


def _store(writer: Writer, records: Iterator[Record]) -> float:
    batches = [list(itertools.islice(records, BATCH)) for _ in range(200)]
    start = time.process_time()
    stored = sum(map(writer.store, batches))
    return (time.process_time() - start) / stored * 1e6


def _live_share(writer: Writer, records: Iterator[Record]) -> float:
    """All that this process spends in 30 s on a terminal's live table, while games come in."""
    terminal = mock.patch.dict(os.environ, TTY_COMPATIBLE="1", TERM="xterm", LINES="50")
    with (
        terminal,
        contextlib.redirect_stdout(io.StringIO()),
        FileReader(writer.path) as reader,
        LiveDisplay() as display,
    ):
        throttle = Throttle()
        standings = throttle.run(reader.snapshot).standings
        start, cpu, storing = time.monotonic(), time.process_time(), 0.0
        while (elapsed := time.monotonic() - start) < 30:
            before = time.thread_time()
            writer.store(itertools.islice(records, 2))
            storing += time.thread_time() - before
            if throttle.is_due():
                standings = throttle.run(reader.snapshot).standings
            display.update(standings=standings, progress=Progress(int(elapsed * 40), 2000))
            time.sleep(0.05)
        return 100 * (time.process_time() - cpu - storing) / elapsed


def _command(*arguments: str) -> tuple[float, float]:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-P", "-c", _MEASURED, *arguments], capture_output=True, check=True
    )
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def _slowest_page(results: Results) -> float:
    def page(bot: str | None, faults: bool, before: int | None) -> float:
        games = results.games(bot=bot, faults=faults, before=before, newest_first=True, limit=100)
        return _seconds(lambda: list(games))

    pages = itertools.product((None, "bot7"), (False, True), (None, results.last_id() // 2))
    return max(itertools.starmap(page, pages))


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
