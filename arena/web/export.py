"""The page as a static site: its own files, and its data as files that `exported.js` reads.

It holds the games that count, and no bot's notes or fault messages.
"""

import gzip
import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from html import escape
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from starlette.datastructures import QueryParams

from arena import helper_process
from arena.errors import ArenaError, InputError
from arena.executors.resources import cores
from arena.reports.follower import Follower
from arena.reports.values import Matchup, Snapshot
from arena.results.reader import Results
from arena.results.values import Entrant, Progress
from arena.web.assets import SERVED_POLICY, assets, index
from arena.web.game_lists import PAGE, game_line
from arena.web.lineage import Lineage
from arena.web.replay import stored_replay
from arena.web.routes import DATA, Answer
from arena.web.statistics import bot_statistics
from arena.web.watcher import Watcher

_PARTS = ("static", "data", "index.html")  # all that an export replaces in its folder
_MARK = "data/site.json.gz"
_DRAFT = ".exporting"
_GAMES_PER_PROCESS = 50  # at least, or starting one costs more than it saves


class Site(NamedTuple):
    """What was exported. `size` is in bytes."""

    bots: int
    games: int
    size: int


class _Frozen(Watcher):
    """The results as they are at one moment, though a run may be writing to them."""

    def __init__(self, follower: Follower) -> None:
        self._source, self._snapshot = follower, follower.current(charts=True)

    def results(self) -> Results:
        return self._source.results

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def matchups(self, name: str) -> list[Matchup]:
        return self._source.matchups(name)

    def statistics(self, bot: Entrant) -> Answer | None:
        try:
            return bot_statistics(self.results(), bot.name)
        except ArenaError:  # the damaged game is reported with the replays
            return None


def export(
    path: Path, folder: Path, report: Callable[[Progress], object], notice: Callable[[str], object]
) -> Site:
    """An earlier export in `folder` is replaced once the new one is whole. Other files stay."""
    with Follower(path) as follower, _replacing(folder, path) as draft:
        results, data = follower.results, draft / "data"
        with results.database.transaction():
            watcher, lineage = _Frozen(follower), Lineage(results, all_private=True)
            ids, started = results.counted_ids(), time.monotonic()
            with _replays(path, data, ids) as replays:
                for name in _write_league(watcher, lineage, data):
                    report(Progress(0, len(ids), waiting=f"writing the page of {name}"))
                for done, problem in enumerate(replays, 1):
                    if problem:
                        notice(problem)
                    report(Progress(done, len(ids), done / (time.monotonic() - started + 0.01)))
        _write_viewer(draft)
        size = sum(file.stat().st_size for file in draft.rglob("*") if file.is_file())
    return Site(len(watcher.snapshot().standings.bots), len(ids), size)


@contextmanager
def _replacing(folder: Path, results: Path) -> Iterator[Path]:
    """Gives an empty folder, whose contents then take the place of the last export's."""
    draft = folder / _DRAFT
    try:
        _check_folder(folder, results)
        shutil.rmtree(draft, ignore_errors=True)  # of an export that was killed
        for part in ("data/league", "data/bots", "data/games", "data/maps"):
            (draft / part).mkdir(parents=True)
        try:
            yield draft
            for part in _PARTS:
                if os.path.lexists(folder / part):
                    (folder / part).rename(draft / f"old-{part}")
                (draft / part).rename(folder / part)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise ArenaError(f"cannot write to {folder}: {error.strerror}") from error


def _check_folder(folder: Path, results: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder, such as site")
    if results.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"{results.name} lies in {folder}, so publishing that folder would give away the "
            "seeds and the code. Name another, such as site"
        )
    taken = [part for part in _PARTS if os.path.lexists(folder / part)]
    if taken and not (folder / _MARK).is_file():
        raise InputError(
            f"{folder / taken[0]} is not from an earlier export, and would be lost. "
            "Name another folder, or move it away"
        )


def _write_viewer(folder: Path) -> None:
    for name, text in assets().items():
        if not name.endswith(".html"):
            (folder / "static" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "static" / name).write_text(text, "utf-8")
    # A plain server sends no policy of ours.
    policy = f'<meta http-equiv="Content-Security-Policy" content="{escape(SERVED_POLICY)}">'
    head = f'{policy}\n  <script defer src="static/league/unserved.js"></script>\n  <title>'
    (folder / "index.html").write_text(index("exported").replace("<title>", head, 1), "utf-8")


def _write_league(watcher: _Frozen, lineage: Lineage, data: Path) -> Iterator[str]:
    """Everything but the replays. Yields each bot's name before it writes that bot's pages."""

    def pages(route: str, **query: Any) -> Iterator[tuple[int, Answer]]:
        page = last = 1
        while page <= last:
            answer = DATA[route](watcher, lineage, QueryParams({**query, "page": str(page)}))
            yield page, answer
            page, last = page + 1, answer["paging"]["pages"]

    results, bots = watcher.results(), []
    for page, table in pages("league"):
        _write(data / f"league/{page}.json.gz", table | {"progress": None})
    for name in lineage.names():
        yield name
        versions = lineage.versions(name)
        shown = versions.index(lineage.version(name)) + 1
        bots.append({"name": name, "ids": [bot.id for bot in versions], "shown": shown})
        for number, bot in enumerate(versions, 1):
            unlisted: Answer = {} if bot.counts else {"latest": [], "faults": []}
            for page, answer in pages("bot", name=name, version=str(number)):
                _write(data / f"bots/{bot.id}-{page}.json.gz", answer | unlisted)
    _write(data / "names.json.gz", DATA["names"](watcher, lineage, QueryParams()))
    _write(data / "games.json.gz", [game_line(game, lineage) for game in results.games()])
    _write(data.parent / _MARK, {"name": results.settings.name, "page": PAGE, "bots": bots})


@contextmanager
def _replays(results: Path, data: Path, ids: Sequence[int]) -> Iterator[Iterator[str]]:
    """Write them on every core. Gives an item for each one that is done: its problem, if any."""
    count = max(min(cores(), len(ids) // _GAMES_PER_PROCESS), 1)
    with ExitStack() as stack:
        start = helper_process.start
        helpers = [
            stack.enter_context(start(_write_replays, str(results), str(data)))
            for _ in range(count)
        ]
        for number, helper in enumerate(helpers):
            assert helper.stdin
            helper.stdin.write(json.dumps(ids[number::count]).encode())
            helper.stdin.close()
        ended = "a process that was writing the replays has ended"
        yield (helper_process.receive(helpers[n % count], ended) for n in range(len(ids)))


def _write_replays(parent: BinaryIO, path: str, folder: str) -> None:
    ids, data = json.load(parent), Path(folder)
    with Results(Path(path)) as results, results.database.transaction():
        lineage = Lineage(results, all_private=True)
        for id in ids:
            problem = ""
            try:
                game = stored_replay(results, id, lineage)
            except ArenaError as error:
                game = {"message": "This game has no replay here."}
                problem = f"Game {id} has no replay: {error}"
            try:
                _write_game(data, id, game)
            except OSError as error:
                raise ArenaError(f"cannot write game {id}: {error.strerror}") from error
            helper_process.send(problem)


def _write_game(data: Path, id: int, game: Answer) -> None:
    """Its map is most of a replay, and many games have the same one, so that is kept apart."""
    if drawing := game.get("map"):
        game["map"] = hashlib.sha256(drawing.encode()).hexdigest()[:16]
        try:
            with (data / f"maps/{game['map']}.json.gz").open("xb") as file:
                file.write(_packed(drawing))
        except FileExistsError:
            pass
    _write(data / f"games/{id}.json.gz", game)


def _write(path: Path, value: object) -> None:
    path.write_bytes(_packed(value))


def _packed(value: object) -> bytes:
    """With no date in it, so that an export of the same games has the same bytes."""
    return gzip.compress(json.dumps(value, separators=(",", ":")).encode(), 6, mtime=0)
