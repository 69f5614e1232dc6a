"""The league as JSON, for the page's own scripts.

Each answer depends only on the results, a query and who is reading, so it can be written to a file.
"""

from collections.abc import Callable
from typing import Any

from starlette.datastructures import QueryParams

from arena.web import standings
from arena.web.game_lists import Filter, game_list
from arena.web.lineage import Lineage
from arena.web.replay import stored_replay
from arena.web.responses import number
from arena.web.watcher import Watcher

_LATEST_GAMES = 8

Answer = dict[str, Any]
DataRoute = Callable[[Watcher, Lineage, QueryParams], Answer]


def _league(watcher: Watcher, lineage: Lineage, query: QueryParams) -> Answer:
    snapshot, results = watcher.snapshot(), watcher.results()
    return standings.league(snapshot, lineage, number(query, "page") or 1) | {
        **standings.progress(results.progress(), snapshot.progress, results.settings.kind),
        "latest": game_list(results, lineage, size=_LATEST_GAMES)["games"],
    }


def _names(watcher: Watcher, lineage: Lineage, query: QueryParams) -> Answer:
    return standings.names(watcher.snapshot(), lineage)


def _bot(watcher: Watcher, lineage: Lineage, query: QueryParams) -> Answer:
    snapshot, results = watcher.snapshot(), watcher.results()
    bot = lineage.version(query.get("name", ""), number(query, "version"))
    page, matchups = number(query, "page") or 1, watcher.matchups(bot.name)
    lists = {
        key: game_list(results, lineage, Filter(bot.name, bot, faults), size=_LATEST_GAMES)["games"]
        for key, faults in (("latest", False), ("faults", True))
    }
    stats = watcher.statistics(bot) if bot.in_table else None
    return standings.bot(snapshot, results, lineage, bot, matchups, page) | lists | {"stats": stats}


def _games(watcher: Watcher, lineage: Lineage, query: QueryParams) -> Answer:
    snapshot, results = watcher.snapshot(), watcher.results()
    name, version = query.get("bot") or None, number(query, "version")
    bot = None if name is None else lineage.version(name, version)
    # A bot that has left the league has no games that count, so it shows its last version's.
    only = bot if bot and (version or not bot.counts) else None
    kept = Filter(name, only, "faults" in query)
    page = game_list(results, lineage, kept, number(query, "before"), number(query, "after"))
    return page | {"name": results.settings.name, "total": standings.total(snapshot, results, kept)}


def _replay(watcher: Watcher, lineage: Lineage, query: QueryParams) -> Answer:
    edition = watcher.edition()
    return stored_replay(watcher.results(), number(query, "game") or 0, lineage) | {
        "edition": edition
    }


DATA: dict[str, DataRoute] = {
    "league": _league,
    "names": _names,
    "bot": _bot,
    "games": _games,
    "replay": _replay,
}
