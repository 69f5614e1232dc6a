"""The standings and a bot's figures, worded and rounded as in the terminal."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from arena.reports.values import Matchup, Row, Snapshot, Split, Standings
from arena.results.reader import Results
from arena.results.values import Entrant, Kind, Progress
from arena.terminal.details import gap_figures, split_figures, time_figures
from arena.terminal.progress import figures
from arena.terminal.scale import extent
from arena.terminal.table import notes, ranks, rating
from arena.terminal.text import percent, plural
from arena.web.bidi import isolate_names
from arena.web.game_lists import Filter
from arena.web.lineage import Lineage
from arena.web.masking import masked
from arena.web.reader import PageReader

PAGE = 50  # bots
CHARTED = 8  # more lines than this cannot be told apart

_Item = TypeVar("_Item")


def league(snapshot: Snapshot, lineage: Lineage, page: int) -> dict[str, Any]:
    standings = snapshot.standings
    ranked, paging = _page(list(zip(ranks(standings.bots), standings.bots, strict=True)), page)
    rated = [row.name for _, row in ranked if row.elo is not None]
    everyone = lineage.names()
    return {
        "name": standings.name,
        "facts": _facts(standings),
        "rows": [_row(rank, row, lineage) for rank, row in ranked],
        "paging": paging,
        "extent": extent([row for _, row in ranked]),
        "notes": [isolate_names(note, everyone) for note in notes(standings)],
        "bots": len(standings.bots),
        "history": _history(snapshot, rated[:CHARTED], everyone),
        "grid": [
            {"bot": row.name, "rivals": list(map(_matchup, pairs))}
            for row, pairs in zip(standings.bots, snapshot.grid, strict=False)
            if row.status != "failed"
        ],
    }


def progress(now: Progress, rated: Progress, kind: Kind) -> dict[str, Any]:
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


def names(snapshot: Snapshot, lineage: Lineage) -> dict[str, Any]:
    """Every bot, for the search box: those of the table in its order, and then the rest."""
    rows = snapshot.standings.bots
    placed = dict(zip((row.name for row in rows), ranks(rows), strict=True))
    return {
        "bots": [
            {"name": name, "owner": lineage.version(name).owner, "rank": placed.get(name)}
            for name in sorted(lineage.names(), key=_order(placed))
        ]
    }


def bot(reader: PageReader, lineage: Lineage, shown: Entrant, page: int) -> dict[str, Any]:
    """One version of a bot, with the list of all its versions, newest first."""
    snapshot = reader.recent()
    standings = snapshot.standings
    ranked = _ranked(reader, standings, lineage.versions(shown.name))
    rank, row = ranked[shown.number - 1]
    listed = shown.in_table and row in standings.bots
    rivals, paging = _page(reader.matchups(shown.name) if listed else [], page)
    newest = lineage.version(shown.name)
    return {
        "name": standings.name,
        "row": _row(rank, row, lineage) | _version(shown, newest),
        "bots": len(standings.bots),
        "listed": shown.in_table,
        "versions": _versions(ranked, lineage, shown.name),
        "history": _history(snapshot, [row.name] if listed else [], lineage.names()),
        "rivals": list(map(_matchup, rivals)),
        "paging": paging,
        "by_board": _splits(row.by_board),
        "by_start": _splits(row.by_start),
        "times": list(time_figures(row.times).items()),
    }


def versions(reader: PageReader, lineage: Lineage, name: str) -> list[dict[str, Any]]:
    """A row for each version of a bot, newest first."""
    ranked = _ranked(reader, reader.recent().standings, lineage.versions(name))
    return _versions(ranked, lineage, name)


def total(snapshot: Snapshot, results: Results, kept: Filter) -> str:
    """How many games or faults a list has on all its pages."""
    standings, only = snapshot.standings, kept.version
    rows = [
        row
        for row in (*standings.bots, *standings.retired)
        if kept.bot in (None, row.name) and (not only or only.version == row.version)
    ]
    if only and not only.counts:
        rows = [_unrated(results, only)]
    if kept.faults:
        return plural(sum(row.faults for row in rows), "fault")
    return plural(sum(row.games for row in rows) if kept.bot else standings.games, "game")


def _ranked(reader: PageReader, standings: Standings, bots: list[Entrant]) -> list[tuple[str, Row]]:
    """The rank and the row of each version of one bot."""
    name, rows = bots[0].name, {}
    if not all(bot.counts for bot in bots):
        earlier = reader.earlier_rows(bots[-1], standings)
        rows = {version: ("", replace(row, name=name)) for version, row in earlier.items()}
    rows |= {row.version: ("", row) for row in standings.retired if row.name == name}
    for rank, row in zip(ranks(standings.bots), standings.bots, strict=True):
        if row.name == name:
            rows[row.version] = rank, row
    return [rows.get(bot.version) or ("", _unrated(reader.results, bot)) for bot in bots]


def _versions(ranked: list[tuple[str, Row]], lineage: Lineage, name: str) -> list[dict[str, Any]]:
    newest = lineage.version(name)
    return [
        _row(rank, row, lineage) | _version(bot, newest)
        for bot, (rank, row) in zip(lineage.versions(name), ranked, strict=True)
    ][::-1]


def _order(first: Iterable[str]) -> Callable[[str], int]:
    places = {name: place for place, name in enumerate(first)}
    return lambda name: places.get(name, len(places))


def _unrated(results: Results, bot: Entrant) -> Row:
    """The row of a version that the standings leave out, or have not yet come to."""
    games, faults = results.totals(bot)
    return Row(bot.name, games=games, faults=faults, version=bot.version, owner=bot.owner)


def _version(bot: Entrant, newest: Entrant) -> dict[str, Any]:
    state = "in the table" if bot.in_table else "retired" if bot is newest else "replaced"
    state = "not loaded" if bot.failure else state
    return {"label": bot.version, "arrived": bot.arrived, "state": state, "counts": bot.counts}


def _page(items: Sequence[_Item], page: int) -> tuple[Sequence[_Item], dict[str, int]]:
    pages = max(-(-len(items) // PAGE), 1)
    page = min(max(page, 1), pages)
    return items[(page - 1) * PAGE : page * PAGE], {"page": page, "pages": pages}


def _facts(standings: Standings) -> list[str]:
    facts = [plural(standings.games, "game"), plural(len(standings.bots), "bot")]
    if tracked := [row.online for row in standings.bots if row.online is not None]:
        facts.append(f"{sum(tracked)} of {plural(len(tracked), 'entrant')} online")
    if anchor := standings.anchor:
        facts.append(isolate_names(f"{anchor} = 1500", [anchor]))
    return facts


def _row(rank: str, row: Row, lineage: Lineage) -> dict[str, Any]:
    elo, plus_or_minus = rating(row)
    games, wins, place = split_figures(row)
    return {
        "rank": rank,
        "name": row.name,
        "version": lineage.number(row.name, row.version),
        "owner": row.owner,
        "online": row.online,
        "status": row.status,
        "reason": row.reason,
        "group": row.group,
        "elo": "failed" if row.status == "failed" else elo,
        "margin": plus_or_minus,
        "interval": None if row.elo is None else [row.low, row.elo, row.high],
        "bound": row.bound,
        "provisional": row.provisional and not row.bound,
        "games": games,
        "wins": wins,
        "place": place,
        "faults": f"{row.faults:,}",
    }


def _history(snapshot: Snapshot, charted: Sequence[str], everyone: Sequence[str]) -> dict[str, Any]:
    moments, colours = snapshot.history, _colours(charted, everyone)
    return {
        "games": [moment.games for moment in moments],
        "lines": [
            {"name": name, "colour": colours[name], "elo": [m.elo.get(name) for m in moments]}
            for name in charted
        ],
    }


def _colours(charted: Sequence[str], everyone: Sequence[str]) -> dict[str, int]:
    """By the order of arrival, so that no bot's colour changes because a newer one has joined."""
    arrival = _order(everyone)
    colours: dict[str, int] = {}
    for name in sorted(charted, key=arrival):
        colour = arrival(name) % CHARTED
        while colour in colours.values():
            colour = (colour + 1) % CHARTED
        colours[name] = colour
    return colours


def _matchup(pair: Matchup) -> dict[str, Any]:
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
