"""The page without a server: a whole league as a static site, or one game in one HTML file.

A site has its data in files that `exported.js` reads. It holds the games that count, and no bot's
notes or fault messages.
"""

import base64
import hashlib
import json
import os
import posixpath
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from arena.errors import ArenaError, InputError
from arena.reports.league_reader import LeagueReader
from arena.reports.marks import baselines_of
from arena.results.rows import Progress
from arena.web.game_data import Lineage, game_line, stored_replay
from arena.web.league_data import GAMES_PER_PAGE, ROUTES, Answer, bot_pages
from arena.web.page_reader import PageReader
from arena.web.responses import MEDIA, POLICY, SERVED_POLICY, assets, index
from arena.web.site_files import write_data, writing_replays
from arena.workers.executor import cores

_PARTS = ("static", "data", "index.html")  # all that an export replaces in its folder
_MARK = "data/site.json.gz"
_DRAFT = ".exporting"
_IMPORT = re.compile(r'(?<= from ")[./\w-]+\.js(?=")')
_STYLE = re.compile(r'(?<=href="static/)[/\w-]+\.css')


class Site(NamedTuple):
    """What was exported. `size` is in bytes."""

    bots: int
    games: int
    size: int


def export(
    path: Path,
    folder: Path,
    report: Callable[[Progress], object],
    notice: Callable[[str], object],
    league: Path | None = None,
) -> Site:
    """An earlier export in `folder` is replaced once the new one is whole. Other files stay.

    With the `league` file, the mark sheet also has the teams that have yet to be run.
    """
    with PageReader(path, live=False) as reader, reader.results.database.transaction():
        results = reader.results
        if league and baselines_of(results):
            from arena.league.marking import unplayed  # Only a final waits for its imports.

            reader.unplayed = unplayed(league, results)
        lineage, ids = Lineage(results.entrants(), all_private=True), results.counted_ids()
        with _replacing(folder, path) as draft:
            data, started = draft / "data", time.monotonic()
            with writing_replays(path, data, ids, cores()) as replays:
                for name in _write_league(reader, lineage, data):
                    report(Progress(0, len(ids), waiting=f"writing the page of {name}"))
                for done, problem in enumerate(replays, 1):
                    if problem:
                        notice(problem)
                    report(Progress(done, len(ids), done / (time.monotonic() - started + 0.01)))
            _write_viewer(draft)
            size = sum(file.stat().st_size for file in draft.rglob("*") if file.is_file())
        if (marks := reader.recent().marks) and marks.warning:
            notice(marks.warning)
        return Site(len(reader.recent().standings.bots), len(ids), size)


@contextmanager
def _replacing(folder: Path, results: Path) -> Iterator[Path]:
    """Gives an empty folder, whose contents then take the place of the last export's."""
    draft = folder / _DRAFT
    try:
        _check_folder(folder, results)
        shutil.rmtree(draft, ignore_errors=True)  # An export that was killed leaves one.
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


def _write_league(reader: PageReader, lineage: Lineage, data: Path) -> Iterator[str]:
    """Everything but the replays. Yields each bot's name before it writes that bot's pages."""

    def table_page(page: int) -> Answer:
        return ROUTES["league"](reader, lineage, QueryParams(page=str(page)))

    results, bots = reader.results, []
    for page, table in _each_page(table_page):
        write_data(data / f"league/{page}.json.gz", table | {"progress": None})
    for name in lineage.names():
        yield name
        versions = lineage.versions(name)
        shown = lineage.version(name).number
        ids, uncounted = [bot.id for bot in versions], [b.number for b in versions if not b.counts]
        bots.append({"name": name, "ids": ids, "shown": shown, "uncounted": uncounted})
        for bot in versions:
            unlisted: Answer = {} if bot.counts else {"latest": [], "faults": []}
            for page, answer in _each_page(bot_pages(reader, lineage, bot)):
                write_data(data / f"bots/{bot.id}-{page}.json.gz", answer | unlisted)
    live = ROUTES["live"](reader, lineage, QueryParams())
    write_data(data / "live.json.gz", live | {"progress": None})
    write_data(data / "names.json.gz", ROUTES["names"](reader, lineage, QueryParams()))
    write_data(data / "games.json.gz", [game_line(game, lineage) for game in results.games()])
    site = {"name": results.settings.name, "page": GAMES_PER_PAGE, "bots": bots}
    write_data(data.parent / _MARK, site)


def _each_page(answer_to: Callable[[int], Answer]) -> Iterator[tuple[int, Answer]]:
    page = last = 1
    while page <= last:
        answer = answer_to(page)
        yield page, answer
        page, last = page + 1, answer["paging"]["pages"]


def replay_page(reader: LeagueReader, game: int) -> str:
    """The file is for passing on, so it holds only what any visitor may see."""
    (stored, record), league = reader.replay(game), reader.outline()
    names = {seat.bot for seat in record.seats}
    entrants = [bot for name in names for bot in reader.entrants(name)]
    lineage = Lineage(entrants, all_private=league.served)
    return viewer_page(stored_replay(record, league.name, lineage, stored))


def viewer_page(replay: dict[str, Any]) -> str:
    # Only "<" can end a script element, and JSON can do without it.
    data = json.dumps(replay, separators=(",", ":")).replace("<", "\\u003c")
    modules = _modules("board/offline.js")
    imports = json.dumps({"imports": modules})
    digest = base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode()
    return Template(assets()["board/offline.html"]).substitute(
        policy=f"{POLICY}; script-src data: 'sha256-{digest}'",
        icon=_data_url("icon.svg", assets()["shared/icon.svg"]),
        styles="\n".join(assets()[name] for name in _STYLE.findall(assets()["league/index.html"])),
        imports=imports,
        main=modules["board/offline.js"],
        game=data,
    )


def _modules(first: str) -> dict[str, str]:
    """A script and all that it imports, as data URLs by their paths in `static`."""
    modules, waiting = {}, [first]
    while waiting:
        if (name := waiting.pop()) not in modules:
            text = _with_bare_imports(name)
            modules[name] = _data_url(name, text)
            waiting += _IMPORT.findall(text)
    return modules


def _with_bare_imports(name: str) -> str:
    """A script at a data URL has no folder, so it can import only by the import map's names."""
    folder = posixpath.dirname(name)
    return _IMPORT.sub(lambda found: posixpath.normpath(f"{folder}/{found[0]}"), assets()[name])


def _data_url(name: str, text: str) -> str:
    return f"data:{MEDIA[Path(name).suffix]};base64,{base64.b64encode(text.encode()).decode()}"
