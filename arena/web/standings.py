"""The standings and a bot's figures, worded and rounded as in the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from arena.results.values import Progress
from arena.standings.values import Matchup, Row, Snapshot, Split, Standings
from arena.terminal.details import gap_figures, split_figures, time_figures
from arena.terminal.progress import figures
from arena.terminal.scale import extent
from arena.terminal.table import notes, ranks, rating
from arena.terminal.text import percent, plural
from arena.web.masking import masked

PAGE = 50  # bots
CHARTED = 8  # more lines than this cannot be told apart

_Item = TypeVar("_Item")


def league(snapshot: Snapshot, page: int) -> dict[str, Any]:
    standings = snapshot.standings
    ranked, paging = _page(list(zip(ranks(standings.bots), standings.bots, strict=True)), page)
    rated = [row.name for _, row in ranked if row.elo is not None]
    return {
        "name": standings.name,
        "facts": _facts(standings),
        "progress": _progress(snapshot.progress),
        "rows": [_row(rank, row) for rank, row in ranked],
        "paging": paging,
        "extent": extent([row for _, row in ranked]),
        "notes": list(notes(standings)),
        "bots": len(standings.bots),
        "history": _history(snapshot, rated[:CHARTED]),
        "grid": [
            {"bot": row.name, "rivals": list(map(_matchup, pairs))}
            for row, pairs in zip(standings.bots, snapshot.grid, strict=False)
        ],
    }


def bot(
    snapshot: Snapshot, name: str, matchups: Sequence[Matchup], page: int
) -> dict[str, Any] | None:
    """None if there is no such bot. A retired one has a page too, since games still name it."""
    standings = snapshot.standings
    rows = [
        *zip(ranks(standings.bots), standings.bots, strict=True),
        *(("", row) for row in standings.retired),
    ]
    rank, row = next((each for each in rows if each[1].name == name), ("", None))
    if row is None:
        return None
    rivals, paging = _page(matchups, page)
    return {
        "name": standings.name,
        "row": _row(rank, row),
        "bots": len(standings.bots),
        "retired": row not in standings.bots,
        "history": _history(snapshot, [name]),
        "rivals": list(map(_matchup, rivals)),
        "paging": paging,
        "by_board": _splits(row.by_board),
        "by_start": _splits(row.by_start),
        "times": list(time_figures(row.times).items()),
    }


def _page(items: Sequence[_Item], page: int) -> tuple[Sequence[_Item], dict[str, int]]:
    pages = max(-(-len(items) // PAGE), 1)
    page = min(max(page, 1), pages)
    return items[(page - 1) * PAGE : page * PAGE], {"page": page, "pages": pages}


def _facts(standings: Standings) -> list[str]:
    facts = [plural(standings.games, "game"), plural(len(standings.bots), "bot")]
    if tracked := [row.online for row in standings.bots if row.online is not None]:
        facts.append(f"{sum(tracked)} online")
    return [*facts, f"{standings.anchor} = 1500"] if standings.anchor else facts


def _progress(progress: Progress) -> dict[str, Any] | None:
    if not progress.running:
        return None
    return {
        "words": [*figures(progress), *filter(None, [masked(progress.waiting)])],
        "share": min(progress.done / progress.total, 1) if progress.total else None,
    }


def _row(rank: str, row: Row) -> dict[str, Any]:
    elo, plus_or_minus = rating(row)
    games, wins, place = split_figures(row)
    return {
        "rank": rank,
        "name": row.name,
        "owner": row.owner,
        "online": row.online,
        "group": row.group,
        "elo": elo,
        "margin": plus_or_minus,
        "interval": None if row.elo is None else [row.low, row.elo, row.high],
        "bound": row.bound,
        "provisional": row.provisional and not row.bound,
        "games": games,
        "wins": wins,
        "place": place,
        "faults": f"{row.faults:,}",
    }


def _history(snapshot: Snapshot, names: Sequence[str]) -> dict[str, Any]:
    moments = snapshot.history
    return {
        "games": [moment.games for moment in moments],
        "lines": [{"name": name, "elo": [m.elo.get(name) for m in moments]} for name in names],
    }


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
