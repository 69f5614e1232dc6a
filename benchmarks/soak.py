"""A ladder after months: 300 owners, 20,000 versions and a million games, most of them made up.

    python -m benchmarks.soak [SECONDS] [VERSIONS]

A real server then takes it over, with its page. Each owner's newest bot is a real upload, and
plays in the sandbox. A new version is uploaded every few seconds. The same is done with a young
ladder, of 1,000 versions, for comparison.
"""

import contextlib
import itertools
import json
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

import arena
from arena.client.calls import Client
from arena.league.file import load_league
from arena.model.leagues import endpoint
from arena.programs import packing
from arena.programs.store import Store
from arena.reports.standings import Snapshot
from arena.results.archive import KEPT_RETIRED
from arena.results.reader import Results
from arena.results.rows import ARCHIVED_FIGURES, Kind, Settings
from arena.results.schema import SEAT_FIELDS
from arena.results.tokens import Tokens
from arena.results.writer import Writer
from benchmarks.measure import Figure, report
from benchmarks.server import STARTER, await_line, running
from tests.support.synthetic import play

OWNERS = 300
_GAMES_PER_VERSION = 50
_UPLOAD_EVERY = 2.0  # seconds
_LEAGUE = """
bots = [{ name = "greedy" }, { name = "builder" }]
server = { continuous = true, uploads = true, dial_in = false }
"""


class _Measured(NamedTuple):
    start: float  # seconds until the first table
    stalest: float  # seconds
    cpu: float  # milliseconds of the server's own process for each game
    memory: float  # megabytes of that process and of the one that rates, at the end
    growth: float  # percent, from the second fifth of the time
    games: int


def figures(seconds: int = 300, versions: int = 20_000) -> Iterator[Figure]:
    young, old = _soak(seconds / 5, 1000), _soak(seconds, versions)
    games = f"{versions:,} versions, {versions * _GAMES_PER_VERSION:,} games"
    yield Figure(f"a restart with {games}", old.start, "s", at_most=10)
    yield Figure("  with 1,000 versions", young.start, "s")
    yield Figure(f"the stalest table, over {old.games:,} real games", old.stalest, "s", at_most=1)
    yield Figure("  with 1,000 versions", young.stalest, "s")
    yield Figure("the server's own CPU time for a game", old.cpu, "ms")
    yield Figure("  with 1,000 versions", young.cpu, "ms")
    yield Figure("its memory, with that of the page and the ratings", old.memory, "MB")
    yield Figure("  with 1,000 versions", young.memory, "MB")
    yield Figure("its growth after the first fifth", old.growth, "%", at_most=5)


def _soak(seconds: float, versions: int) -> _Measured:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tokens = _make_history(folder, versions)
        flags = "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"
        began = time.monotonic()
        with running(folder, "serve", "league.toml", *flags) as process:
            address = await_line(folder / "serve.out", r"at grpc://(\S+)\n", process)[1]
            page = await_line(folder / "serve.out", r"http://\S+", process)[0]
            with Client(endpoint(address)) as client, Results(folder / "league.db") as results:
                watcher = _Watcher(client, results)
                start = time.monotonic() - began
                server = psutil.Process(process.pid)
                return _Measured(start, *_follow(watcher, server, address, page, tokens, seconds))


class _Watcher:
    """The games in the newest table that a watcher has been sent."""

    def __init__(self, client: Client, results: Results) -> None:
        self.results, self._updates = results, client.watch()
        self._take(next(self._updates))
        threading.Thread(target=self._listen, daemon=True).start()

    def _take(self, update: object) -> None:
        if isinstance(update, Snapshot):
            self.games = update.standings.games

    def _listen(self) -> None:
        with contextlib.suppress(arena.ArenaError):
            for update in self._updates:
                self._take(update)


def _follow(
    watcher: _Watcher,
    server: psutil.Process,
    address: str,
    page: str,
    tokens: dict[str, str],
    seconds: float,
) -> tuple[float, float, float, float, int]:
    def visit_and_upload() -> None:
        for number, token in enumerate(itertools.cycle(tokens.values())):
            if ended.wait(_UPLOAD_EVERY):
                return
            source = _source(f"later {number}")
            with contextlib.suppress(arena.ArenaError, OSError):
                urllib.request.urlopen(f"{page.rstrip('/')}/data/league").close()
            with contextlib.suppress(arena.ArenaError), Client(endpoint(address), token) as client:
                list(client.upload(f"team{number % OWNERS}", "bot.py", len(source), [source]))

    first, ended = watcher.results.last_id(), threading.Event()
    while watcher.results.last_id() == first:  # Ray is starting.
        time.sleep(0.05)
    ours = [server, *(each for each in server.children() if "arena.web" in str(each.cmdline()))]
    assert len(ours) == 2, "the page's process was not found"
    threading.Thread(target=visit_and_upload, daemon=True).start()
    first, cpu, began = watcher.results.last_id(), sum(server.cpu_times()[:2]), time.monotonic()
    looks: list[tuple[float, int]] = []  # when the results had how many games
    stalest, memory = 0.0, []
    while (now := time.monotonic()) < began + seconds:
        looks = [look for look in looks if look[1] > watcher.games]
        stalest = max(stalest, now - looks[0][0] if looks else 0)
        looks.append((now, watcher.results.last_id()))
        memory.append(sum(each.memory_info().rss for each in ours) / 2**20)
        time.sleep(0.05)
    ended.set()
    games, fifth = watcher.results.last_id() - first, len(memory) // 5
    early, late = statistics.median(memory[fifth : 2 * fifth]), statistics.median(memory[-fifth:])
    cpu = 1000 * (sum(server.cpu_times()[:2]) - cpu) / games
    return stalest, cpu, late, 100 * (late / early - 1), games


def _source(mark: str) -> bytes:
    return f"{STARTER.read_text()}\n# {mark}\n".encode()


def _make_history(folder: Path, versions: int) -> dict[str, str]:
    """Write the results that a server would have left. Returns the owners' tokens."""
    (folder / "league.toml").write_text(_LEAGUE)
    league, path = load_league(folder / "league.toml", served=True), folder / "league.db"
    teams = [f"team{number}" for number in range(OWNERS)]
    Writer.open(path, Settings.of(league, Kind.CONTEST), league.bots, league.boards).close()
    tokens = Tokens(path).issue(teams)
    with contextlib.closing(sqlite3.connect(path)) as file, file:
        for table in ("bots", "owners"):
            sql = f"INSERT OR IGNORE INTO {table} (first_name, name) VALUES (?1, ?1)"
            file.executemany(sql, zip(teams))
        _invent_versions(file, path, versions)
        _invent_games(file, versions, house=len(league.bots))
    return tokens


def _invent_versions(file: sqlite3.Connection, path: Path, versions: int) -> None:
    """The owners upload in turn."""
    figures = json.dumps(dict.fromkeys(ARCHIVED_FIGURES, 0))
    for number in range(versions):
        team, version, bundle = f"team{number % OWNERS}", f"{number:012x}", f"{number:064x}"
        if current := number >= versions - OWNERS:
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, "upload").write_bytes(_source(str(number)))
                bot = packing.read(Path(scratch, "upload"), "bot.py", Store.beside(path), 2**20)
            version, bundle = bot.version, bot.bundle
        archived = figures if number < versions - OWNERS - KEPT_RETIRED else None
        id = file.execute(
            "INSERT INTO versions (bot, owner, version, number, current, bundle, archived, "
            "arrived, submitted, private, sandboxed) SELECT bots.id, owners.id, ?, ?, ?, ?, ?, "
            "0, 1, 1, 1 FROM bots JOIN owners USING (first_name) WHERE first_name = ?",
            [version, number // OWNERS + 1, current, bundle, archived, team],
        ).lastrowid
        file.execute(
            "INSERT INTO uploads (owner, name, arrived, state, version, bundle, size) "
            "SELECT owner, ?, ?, 'accepted', id, bundle, 4096 FROM versions WHERE id = ?",
            [team, float(number), id],
        )


def _invent_games(file: sqlite3.Connection, versions: int, house: int) -> None:
    """Each game has the newest version, and three other bots of the table at that time."""
    rng, count = np.random.default_rng(1), versions * _GAMES_PER_VERSION
    newest = np.linspace(OWNERS + house, versions + house, count).astype(int)
    steps = rng.integers(1, (OWNERS + house) // 3 + 1, (count, 3)).cumsum(axis=1)
    rivals = np.where(steps < OWNERS, newest[:, None] - steps, steps - OWNERS + 1)
    games = play(rng, rng.normal(0, 300, versions + house + 1), np.column_stack([newest, rivals]))
    seats = np.zeros((count, 4), [(name, f"<{code}") for name, code in SEAT_FIELDS])
    seats["bot"], seats["place"], seats["start"] = games.bots, games.places, (1, 2, 3, 4)
    ids = range(1, count + 1)
    file.executemany("INSERT INTO deals VALUES (?1, ?1)", zip(ids))
    file.executemany(
        "INSERT INTO games (id, key, deal, board, counts, rounds, truncated, finished, seats) "
        "VALUES (?1, ?1, ?1, 1 + ?1 % 2, 1, 10, 0, 0, ?2)",
        zip(ids, map(bytes, seats), strict=True),
    )
    transcript = arena.play(["greedy"] * 4, seed=1).transcript
    file.execute("INSERT INTO moves SELECT id, '1', ?, NULL FROM games", [transcript])
    order = np.argsort(games.bots, axis=None, kind="stable")
    appearances = zip(games.bots.ravel()[order].tolist(), (order // 4 + 1).tolist(), strict=True)
    file.executemany("INSERT INTO appearances VALUES (?, ?)", appearances)


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
