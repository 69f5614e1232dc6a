"""The standings and a bot's figures, in the terminal's own words and roundings."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from arena.results.values import Progress
from arena.standings.values import Matchup, Row, Snapshot, Split, Standings
from arena.terminal.details import chance
from arena.terminal.progress import figures
from arena.terminal.scale import extent
from arena.terminal.table import margin, notes, ranks, rating
from arena.terminal.text import duration, percent, plural
from arena.web.masking import masked

PAGE = 50  # bots
CHARTED = 8  # more lines than this cannot be told apart

_Item = TypeVar("_Item")


def league(snapshot: Snapshot, progress: Progress, page: int) -> dict[str, Any]:
    table = snapshot.standings
    ranked, paging = _page(list(zip(ranks(table.bots), table.bots, strict=True)), page)
    rated = [row.name for _, row in ranked if row.elo is not None]
    return {
        "name": table.name,
        "facts": _facts(table),
        "progress": _progress(progress),
        "rows": [_row(rank, row) for rank, row in ranked],
        "paging": paging,
        "extent": extent([row for _, row in ranked]),
        "notes": list(notes(table)),
        "bots": len(table.bots),
        "history": _history(snapshot, rated[:CHARTED]),
        "grid": [
            {"bot": row.name, "rivals": list(map(_matchup, pairs))}
            for row, pairs in zip(table.bots, snapshot.grid, strict=False)
        ],
    }


def bot(
    snapshot: Snapshot, name: str, matchups: Sequence[Matchup], page: int
) -> dict[str, Any] | None:
    """None if there is no such bot. A retired one has a page too, since games still name it."""
    table = snapshot.standings
    rows = [*zip(ranks(table.bots), table.bots, strict=True), *(("", row) for row in table.retired)]
    rank, row = next((each for each in rows if each[1].name == name), ("", None))
    if row is None:
        return None
    rivals, paging = _page(matchups, page)
    times = row.times
    spans = {
        "Mean": times.mean_think,
        "Longest": times.longest_think,
        "Per game": times.think_per_game,
        "CPU per game": times.cpu_per_game,
    }
    return {
        "name": table.name,
        "row": _row(rank, row),
        "bots": len(table.bots),
        "retired": row not in table.bots,
        "history": _history(snapshot, [name]),
        "rivals": list(map(_matchup, rivals)),
        "paging": paging,
        "by_board": _splits(row.by_board),
        "by_start": _splits({str(start): split for start, split in row.by_start.items()}),
        "times": [
            ["Decisions", f"{times.decisions:,}"],
            *([label, "-" if span is None else duration(span)] for label, span in spans.items()),
        ],
    }


def _page(items: Sequence[_Item], page: int) -> tuple[Sequence[_Item], dict[str, int]]:
    pages = max(-(-len(items) // PAGE), 1)
    page = min(max(page, 1), pages)
    return items[(page - 1) * PAGE : page * PAGE], {"page": page, "pages": pages}


def _facts(table: Standings) -> list[str]:
    facts = [plural(table.games, "game"), plural(len(table.bots), "bot")]
    if tracked := [row.online for row in table.bots if row.online is not None]:
        facts.append(f"{sum(tracked)} online")
    return [*facts, f"{table.anchor} = 1500"] if table.anchor else facts


def _progress(progress: Progress) -> dict[str, Any] | None:
    if not progress.running:
        return None
    return {
        "words": [*figures(progress), *filter(None, [masked(progress.waiting)])],
        "share": min(progress.done / progress.total, 1) if progress.total else None,
    }


def _row(rank: str, row: Row) -> dict[str, Any]:
    elo, plus_or_minus = rating(row)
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
        "games": f"{row.games:,}",
        "wins": "-" if row.win_rate is None else percent(row.win_rate),
        "place": "-" if row.mean_place is None else f"{row.mean_place:.2f}",
        "faults": f"{row.faults:,}",
    }


def _history(snapshot: Snapshot, names: Sequence[str]) -> dict[str, Any]:
    moments = snapshot.history
    return {
        "games": [moment.games for moment in moments],
        "lines": [{"name": name, "elo": [m.elo.get(name) for m in moments]} for name in names],
    }


def _matchup(pair: Matchup) -> dict[str, Any]:
    shown = {
        "other": pair.other,
        "met": f"{pair.meetings:,}",
        "score": pair.score,
        "ahead": "-" if pair.score is None else percent(pair.score),
    }
    if pair.gap is None or pair.high is None or pair.stronger is None:
        return shown | {"gap": "-", "margin": "", "stronger": "-"}
    gap = {"gap": f"{round(pair.gap):+d}", "margin": margin(pair.high - pair.gap)}
    return shown | gap | {"stronger": chance(pair.stronger)}


def _splits(splits: Mapping[str, Split]) -> list[list[str]]:
    return [
        [label, f"{split.games:,}", percent(split.win_rate), f"{split.mean_place:.2f}"]
        for label, split in splits.items()
    ]
