"""The league as JSON for the page's scripts, worded and rounded as in the terminal.

Each answer depends only on the results, a query and who is reading, so it can be written to a file.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from arena.errors import ArenaError
from arena.reports.marks import MarkSheet
from arena.reports.play_stats import Statistics
from arena.reports.standings import Matchup, Row, Snapshot, Split, Standings
from arena.results.database import NoResults
from arena.results.reader import NoSuchGame, Results
from arena.results.rows import Entrant, Game, Kind, Progress
from arena.terminal.live import figures
from arena.terminal.profiles import figure_rows, outcome_rows, series, source
from arena.terminal.tables import (
    extent,
    gap_figures,
    notes,
    ranks,
    rating,
    record_figures,
    share_figures,
    split_figures,
    time_figures,
)
from arena.terminal.text import percent, plural
from arena.web.game_data import (
    Lineage,
    NoSuchBot,
    TooLong,
    game_line,
    isolate_names,
    latest_games,
    masked,
    stored_replay,
)
from arena.web.page_reader import NotReady, PageReader
from arena.web.responses import PRIVATE, number
from powergrid import SetupError

T = TypeVar("T")
Answer = dict[str, Any]

GAMES_PER_PAGE = 25
_BOTS_PER_PAGE = 50
_LATEST_GAMES = 8
_CHARTED = 8  # More lines than this cannot be told apart.
_FOLLOWED = 30  # The live view has room for ten bots, and says how far one has climbed into them.
_NEWCOMERS = 5
_LEADERS = 4
_FEATURED = 12  # games that the live view chooses from


def league(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    snapshot, results = reader.recent(), reader.results
    standings = snapshot.standings
    table = list(zip(ranks(standings.bots), standings.bots, strict=True))
    ranked, paging = _page(table, number(query, "page") or 1)
    rated = [row.name for _, row in ranked if row.elo is not None and not row.bound]
    everyone = lineage.names()
    return {
        "name": standings.name,
        "facts": _facts(standings),
        "rows": [_row(rank, row, lineage, snapshot.progress.postponed) for rank, row in ranked],
        "paging": paging,
        "extent": extent([row for _, row in ranked]),
        "notes": [isolate_names(note, everyone) for note in notes(standings)],
        "bots": len(standings.bots),
        "history": _history(snapshot, rated[:_CHARTED], everyone),
        "grid": [
            {"bot": row.name, "rivals": list(map(_matchup, pairs))}
            for row, pairs in zip(standings.bots, snapshot.grid, strict=False)
            if row.status == "rated"
        ],
        **_progress(results.progress(), snapshot.progress, results.settings.kind),
        "latest": latest_games(results, lineage, limit=_LATEST_GAMES),
        "marks": snapshot.marks and _marks(snapshot.marks),
    }


def live(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    """The top of the table, the bots that came last wherever they stand, and games to show."""
    snapshot, results = reader.recent(), reader.results
    standings = snapshot.standings
    table = list(zip(ranks(standings.bots), standings.bots, strict=True))
    arrivals = {(bot.name, bot.version): bot.id for bot in results.entrants(archived=False)}

    def arrival(row: Row) -> int:
        return arrivals.get((row.name, row.version), 0)

    def line(rank: str, row: Row) -> Answer:
        return _row(rank, row, lineage, snapshot.progress.postponed) | {"arrival": arrival(row)}

    newest = sorted(table, key=lambda entry: -arrival(entry[1]))[:_NEWCOMERS]
    return {
        "name": standings.name,
        "facts": _facts(standings),
        "rows": [line(rank, row) for rank, row in table[:_FOLLOWED]],
        "newest": [line(rank, row) for rank, row in newest],
        "bots": len(table),
        "games": _featured(results, standings.bots),
        **_progress(results.progress(), snapshot.progress, results.settings.kind),
    }


def _featured(results: Results, table: Sequence[Row]) -> list[int]:
    """The best of the leaders' latest games: those that were played out, by the strongest bots."""
    place = _order(row.name for row in table)
    recent = {
        game.id: game
        for row in table[:_LEADERS]
        for game in results.games(
            bot=row.name, version=row.version, newest_first=True, limit=_FEATURED
        )
    }

    def dullness(game: Game) -> tuple[bool, int, int]:
        spoilt = game.truncated or any(seat.fault for seat in game.seats)
        return spoilt, sum(place(seat.bot) for seat in game.seats), -game.id

    return [game.id for game in sorted(recent.values(), key=dullness)[:_FEATURED]]


def names(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    """Every bot, for the search box: those of the table in its order, and then the rest."""
    rows = reader.recent().standings.bots
    placed = dict(zip((row.name for row in rows), ranks(rows), strict=True))
    return {
        "bots": [
            {"name": name, "owner": lineage.version(name).owner, "rank": placed.get(name)}
            for name in sorted(lineage.names(), key=_order(placed))
        ]
    }


def bot(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    """One version of a bot, with the list of all its versions."""
    shown = lineage.version(query.get("name", ""), number(query, "version"))
    return bot_pages(reader, lineage, shown)(number(query, "page") or 1)


def bot_pages(reader: PageReader, lineage: Lineage, shown: Entrant) -> Callable[[int], Answer]:
    """What gives each page of `bot`, by its number. They differ only in the rivals."""
    results, stats = reader.results, reader.statistics(shown) if shown.in_table else None
    snapshot = reader.recent()
    standings = snapshot.standings
    every_version = versions(reader, lineage, shown.name, standings)
    row, line = every_version[-shown.number]
    listed = shown.in_table and row in standings.bots
    matchups = reader.matchups(shown.name) if listed else []
    common = {
        "name": standings.name,
        "row": line,
        "bots": len(standings.bots),
        "listed": shown.in_table,
        "served": results.settings.served,
        "versions": [line for _, line in every_version],
        "history": _own_history(snapshot, row.name, lineage.names()) if listed else None,
        "rivals": [],
        "paging": None,
        "by_board": _splits(row.by_board),
        "by_start": _splits(row.by_start),
        "times": list(time_figures(row.times).items()) if row.times.decisions else [],
        "latest": latest_games(results, lineage, limit=_LATEST_GAMES, **_only(shown)),
        "faults": latest_games(results, lineage, limit=_LATEST_GAMES, faults=True, **_only(shown)),
        "stats": stats and _statistics(stats),
    }

    def page(asked: int) -> Answer:
        rivals, paging = _page(matchups, asked)
        return common | {"rivals": list(map(_matchup, rivals)), "paging": paging}

    return page


def games(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    """Newest first. Pages are named by game numbers, so that a deep one costs no more."""
    standings, results, faults = reader.recent().standings, reader.results, "faults" in query
    name, version = query.get("bot") or None, number(query, "version")
    which: dict[str, Any] = {"bot": name}
    rows = [row for row in (*standings.bots, *standings.retired) if name in (None, row.name)]
    if name and version:
        shown = lineage.version(name, version)
        which, rows = _only(shown), [row for row in rows if row.version == shown.version]
        if not shown.counts or shown.archived:
            rows = [_unrated(results, shown)]
    elif name:
        # A list of every version must also have the games that no longer count.
        bots = lineage.versions(name)
        which["everything"] = not all(bot.counts for bot in bots)
        if which["everything"] or any(bot.archived for bot in bots):
            rows = [_unrated(results, bot) for bot in bots]
    total = plural(sum(row.games for row in rows) if name else standings.games, "game")

    def find(limit: int, **bounds: Any) -> list[Game]:
        return list(results.games(limit=limit, faults=faults, **which, **bounds))

    before, after = number(query, "before"), number(query, "after")
    page = [] if after is None else find(GAMES_PER_PAGE, after=after)[::-1]
    if len(page) < GAMES_PER_PAGE:
        page = find(GAMES_PER_PAGE, before=before, newest_first=True)
    return {
        "games": [game_line(game, lineage) for game in page],
        "newer": page[0].id if page and find(1, after=page[0].id) else None,
        "older": page[-1].id if page and find(1, before=page[-1].id, newest_first=True) else None,
        "name": results.settings.name,
        "total": plural(sum(row.faults for row in rows), "fault") if faults else total,
    }


def replay(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    edition, results = reader.edition(), reader.results
    game, record = reader.replay(number(query, "game") or 0)
    shown = stored_replay(record, results.settings.name, lineage, game)
    return shown | {"edition": edition}


ROUTES = {
    "league": league,
    "live": live,
    "names": names,
    "bot": bot,
    "games": games,
    "replay": replay,
}


def versions(
    reader: PageReader, lineage: Lineage, name: str, standings: Standings
) -> list[tuple[Row, Answer]]:
    """Each version of a bot, newest first: its row, and the page's line for it."""
    bots, newest = lineage.versions(name), lineage.version(name)
    rows: dict[str, tuple[str, Row]] = {}  # with their ranks, by version
    if not all(bot.counts and not bot.archived for bot in bots):
        earlier = reader.cached(bots[-1], "versions", lambda: reader.versions(name, standings))
        rows = {v.bot.version: ("", replace(v.row, name=name)) for v in earlier or [] if v.row}
    rows |= {row.version: ("", row) for row in standings.retired if row.name == name}
    for rank, row in zip(ranks(standings.bots), standings.bots, strict=True):
        if row.name == name:
            rows[row.version] = rank, row
    lines, postponed = [], reader.results.progress().postponed
    for bot in reversed(bots):
        rank, row = rows.get(bot.version) or ("", _unrated(reader.results, bot))
        line = _row(rank, row, lineage, postponed if bot.in_table else ())
        lines.append((row, line | _version(bot, newest)))
    return lines


def _only(bot: Entrant) -> dict[str, Any]:
    """The arguments that keep `Results.games` to one version, even if its games do not count."""
    return {"bot": bot.name, "version": bot.version, "everything": not bot.counts}


def _progress(now: Progress, rated: Progress, kind: Kind) -> Answer:
    """How the run is getting on, or how it `ended`. `rated` is as of the table that is shown."""
    if not now.running and now != rated:
        now = replace(now, running=True, waiting="rating the last games")
    if now.running:
        words = [*figures(now), *filter(None, [masked(now.waiting)])]
        share = min(now.done / now.total, 1) if now.total else None
        return {"progress": {"words": words, "share": share}, "ended": None}
    ended = None
    if now.total and now.done >= now.total:
        ended = "Finished"
    elif now.total and kind == Kind.LEAGUE:
        ended = f"Stopped after {now.done:,} of {plural(now.total, 'game')}"
    return {"progress": None, "ended": ended}


def _statistics(stats: Statistics) -> Answer | None:
    """The figures of a bot's present version and of its games' winners. None without games."""
    if not (stats.bots and stats.winners):
        return None
    bot, winners = stats.bots[0], stats.winners
    rounds = bot.common_rounds
    return {
        "source": source(stats),
        "findings": isolate_names(" ".join(stats.findings), [bot.name]),
        "rounds": [each.round for each in rounds],
        "charts": [
            {"title": title, "own": own, "winners": theirs}
            for title, (own, theirs) in series(bot, winners).items()
            if len(rounds) > 1
        ],
        "means": figure_rows(bot, winners),
        "outcomes": outcome_rows(bot),
    }


def _order(first: Iterable[str]) -> Callable[[str], int]:
    places = {name: place for place, name in enumerate(first)}
    return lambda name: places.get(name, len(places))


def _unrated(results: Results, bot: Entrant) -> Row:
    """The row of a version that the standings leave out, or have not yet come to."""
    games, faults = results.totals(bot)
    return Row(bot.name, games=games, faults=faults, version=bot.version, owner=bot.owner)


def _version(bot: Entrant, newest: Entrant) -> Answer:
    state = "retired" if bot is newest else "replaced"
    if bot.failure:
        state = "not loaded"
    elif bot.in_table:
        state = "in the table"
    return {"label": bot.version, "arrived": bot.arrived, "state": state, "counts": bot.counts}


def _page(items: Sequence[T], asked: int) -> tuple[Sequence[T], dict[str, int]]:
    pages = max(math.ceil(len(items) / _BOTS_PER_PAGE), 1)
    page = min(asked, pages)
    first = (page - 1) * _BOTS_PER_PAGE
    return items[first : first + _BOTS_PER_PAGE], {"page": page, "pages": pages}


def _facts(standings: Standings) -> list[str]:
    facts = [plural(standings.games, "game"), plural(len(standings.bots), "bot")]
    if tracked := [row.online for row in standings.bots if row.online is not None]:
        facts.append(f"{sum(tracked)} of {plural(len(tracked), 'entrant')} online")
    if anchor := standings.anchor:
        facts.append(isolate_names(f"{anchor} = 1500", [anchor]))
    return facts


def _row(rank: str, row: Row, lineage: Lineage, postponed: Sequence[str]) -> Answer:
    elo, plus_or_minus = rating(row)
    games, wins, place = split_figures(row)
    return {
        "rank": rank,
        "name": row.name,
        "version": lineage.number(row.name, row.version),
        "owner": row.owner,
        "online": row.online,
        "postponed": row.name in postponed,
        "status": row.status,
        "reason": row.reason,
        "group": row.group,
        "elo": elo if row.status == "rated" else row.shown_status,
        "margin": plus_or_minus,
        "interval": None if row.elo is None else [row.low, row.elo, row.high],
        "bound": row.bound,
        "provisional": row.shown_as_provisional,
        "games": games,
        "wins": wins,
        "place": place,
        "faults": f"{row.faults:,}",
    }


def _marks(sheet: MarkSheet) -> Answer:
    rows = [
        {
            "name": mark.name,
            "status": mark.status,
            "shares": [share_figures(mark, baseline) for baseline in sheet.baselines],
            "record": list(record_figures(mark).items()),
        }
        for mark in sheet.rows
    ]
    waiting = sum(mark.status == "unfinished" for mark in sheet.rows)
    warning = f"Unfinished: no mark yet for {waiting:,} of {plural(len(rows), 'team')}."
    return {"baselines": sheet.baselines, "rows": rows, "warning": warning if waiting else None}


def _history(snapshot: Snapshot, charted: Sequence[str], everyone: Sequence[str]) -> Answer:
    moments, colours = snapshot.history, _colours(charted, everyone)
    return {
        "games": [moment.games for moment in moments],
        "lines": [
            {"name": name, "colour": colours[name], "elo": [m.elo.get(name) for m in moments]}
            for name in charted
        ],
    }


def _own_history(snapshot: Snapshot, name: str, everyone: Sequence[str]) -> Answer:
    """One bot's line, against its own games. A rating also moves while the others play."""
    elo = {m.played[name]: m.elo[name] for m in snapshot.history if name in m.elo}
    line = {"name": name, "colour": _colours([name], everyone)[name], "elo": list(elo.values())}
    return {"games": list(elo), "lines": [line]}


def _colours(charted: Sequence[str], everyone: Sequence[str]) -> dict[str, int]:
    """By the order of arrival, so that no bot's colour changes because a newer one has joined."""
    arrival = _order(everyone)
    colours: dict[str, int] = {}
    for name in sorted(charted, key=arrival):
        colour = arrival(name) % _CHARTED
        while colour in colours.values():
            colour = (colour + 1) % _CHARTED
        colours[name] = colour
    return colours


def _matchup(pair: Matchup) -> Answer:
    gap, margin, stronger = gap_figures(pair)
    return {
        "other": pair.other,
        "met": f"{pair.meetings:,}",
        "score": pair.score,
        "ahead": percent(pair.score),
        "gap": gap,
        "margin": margin,
        "stronger": stronger,
    }


def _splits(splits: Mapping[Any, Split]) -> list[list[str]]:
    return [[str(label), *split_figures(split)] for label, split in splits.items()]


def answering(route: Callable[[Request], Answer | Response]) -> Callable[[Request], Response]:
    """Our errors name files, so visitors get fixed messages. Waiting for results gives a 200."""

    def respond(request: Request) -> Response:
        status = 200
        try:
            body = route(request)
        except NoResults:
            body = {"message": "No games yet. They will appear here once the league runs."}
        except NotReady:
            body = {"message": "Reading the results…", "pending": True}
        except NoSuchGame:
            status, body = 404, {"message": "This league has no such game."}
        except NoSuchBot as error:
            status, body = 404, {"message": str(error)}
        except TooLong as error:
            status, body = 422, {"message": str(error)}
        except HTTPException as error:
            status = error.status_code
            body = {"message": error.detail, "locked": status == 401}
        except (ArenaError, SetupError):
            status, body = 500, {"message": "The results cannot be read. 'arena verify' says why."}
        return body if isinstance(body, Response) else JSONResponse(body, status, PRIVATE)

    return respond
