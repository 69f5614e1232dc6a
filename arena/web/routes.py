"""The league as JSON, for the page's own scripts.

Each answer depends only on the results, a query and who is reading, so it can be written to a file.
"""

from collections.abc import Callable
from typing import Any

from starlette.datastructures import QueryParams

from arena.web import standings
from arena.web.game_lists import Filter, game_list
from arena.web.lineage import Lineage
from arena.web.reader import PageReader
from arena.web.replay import stored_replay
from arena.web.responses import number

_LATEST_GAMES = 8

Answer = dict[str, Any]
DataRoute = Callable[[PageReader, Lineage, QueryParams], Answer]


def _league(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    snapshot, results = reader.recent(), reader.results
    return standings.league(snapshot, lineage, number(query, "page") or 1) | {
        **standings.progress(results.progress(), snapshot.progress, results.settings.kind),
        "latest": game_list(results, lineage, size=_LATEST_GAMES)["games"],
    }


def _names(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    return standings.names(reader.recent(), lineage)


def _bot(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    results = reader.results
    bot = lineage.version(query.get("name", ""), number(query, "version"))
    lists = {
        key: game_list(results, lineage, Filter(bot.name, bot, faults), size=_LATEST_GAMES)["games"]
        for key, faults in (("latest", False), ("faults", True))
    }
    stats = reader.statistics(bot) if bot.in_table else None
    return (
        standings.bot(reader, lineage, bot, number(query, "page") or 1) | lists | {"stats": stats}
    )


def _games(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    snapshot, results = reader.recent(), reader.results
    name, version = query.get("bot") or None, number(query, "version")
    bot = None if name is None else lineage.version(name, version)
    # A bot that has left the league has no games that count, so it shows its last version's.
    only = bot if bot and (version or not bot.counts) else None
    kept = Filter(name, only, "faults" in query)
    page = game_list(results, lineage, kept, number(query, "before"), number(query, "after"))
    return page | {"name": results.settings.name, "total": standings.total(snapshot, results, kept)}


def _replay(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    edition, results = reader.edition(), reader.results
    record = results.record(number(query, "game") or 0)
    return stored_replay(record, results.settings.name, lineage) | {"edition": edition}


DATA: dict[str, DataRoute] = {
    "league": _league,
    "names": _names,
    "bot": _bot,
    "games": _games,
    "replay": _replay,
}
