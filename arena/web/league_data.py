"""The standings and a bot's figures, worded and rounded as in the terminal, and kept fresh."""

import contextlib
import functools
import threading
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from arena.errors import ArenaError
from arena.reports.league_reader import FileReader, Throttle
from arena.reports.play_stats import statistics
from arena.reports.standings import Matchup, Row, Snapshot, Split, Standings
from arena.results.reader import Results
from arena.results.rows import Entrant, Kind, Progress
from arena.terminal.live import figures
from arena.terminal.profiles import figure_rows, outcome_rows, series, source
from arena.terminal.tables import (
    extent,
    gap_figures,
    notes,
    ranks,
    rating,
    split_figures,
    time_figures,
)
from arena.terminal.text import percent, plural
from arena.web.game_data import Filter, Lineage, isolate_names, masked

MAX_GAMES = 1000  # of a bot's, beyond which a sample is read


def bot_statistics(results: Results, name: str) -> dict[str, Any] | None:
    """The figures of a bot's present version and of its games' winners. None without games."""
    stats = statistics(results, name, MAX_GAMES)
    if not (stats.bots and stats.winners):
        return None
    bot, winners = stats.bots[0], stats.winners
    rounds = bot.common_rounds
    return {
        "source": source(stats),
        "findings": isolate_names(" ".join(stats.findings), [name]),
        "rounds": [each.round for each in rounds],
        "charts": [
            {"title": title, "own": own, "winners": theirs}
            for title, (own, theirs) in series(bot, winners).items()
            if len(rounds) > 1
        ],
        "means": figure_rows(bot, winners),
        "outcomes": outcome_rows(bot),
    }


T = TypeVar("T")

_PATIENCE = 0.3  # seconds that a visitor waits for newer figures
_MAX_CACHED = 400  # sets of figures about one bot


class NotReady(ArenaError):
    """The file is being read for the first time, or made anew."""


class _Cached(Generic[T]):
    """Figures that a visit renews on a `thread` when they are due. Without one, they are final."""

    def __init__(self, thread: ThreadPoolExecutor | None) -> None:
        self._thread, self._throttle, self._lock = thread, Throttle(), threading.Lock()
        self._job: Future[None] | None = None
        self._latest: tuple[T, object] | None = None

    def get(self, work: Callable[[], T], stamp: object, *, urgent: bool = False) -> T:
        """The figures are out of date if they were worked out under another `stamp`."""
        if self._thread is None:
            self._latest = self._latest or (work(), stamp)
        elif self._latest is None or self._latest[1] != stamp:
            self._renew(self._thread, work, stamp, urgent)
        if self._latest is None:
            raise NotReady
        return self._latest[0]

    def _renew(
        self, thread: ThreadPoolExecutor, work: Callable[[], T], stamp: object, urgent: bool
    ) -> None:
        def renew() -> None:
            self._latest = self._throttle.run(work), stamp

        with self._lock:
            if self._job is None or self._job.done():
                if not (urgent or self._throttle.is_due()):
                    return
                self._job = thread.submit(renew)
            job = self._job
        if wait([job], _PATIENCE).done:
            job.result()


class PageReader(FileReader):
    """A results file that may be missing or replaced.

    One that is not `live` works everything out at once, and only once, on one connection.
    """

    def __init__(self, path: Path, *, live: bool = True) -> None:
        super().__init__(path)
        self._live = live
        # A bot's statistics take seconds, and must not hold up the table.
        self._threads = [ThreadPoolExecutor(1), ThreadPoolExecutor(1)] if live else []
        table_thread, bots_thread = self._threads or (None, None)
        self._table = _Cached[Snapshot](table_thread)
        self._of_bot = functools.lru_cache(_MAX_CACHED)(lambda *key: _Cached[Any](bots_thread))

    def __exit__(self, *exception: object) -> None:
        for thread in self._threads:
            thread.shutdown(cancel_futures=True)
        super().__exit__(*exception)

    @property
    def results(self) -> Results:
        results = super().results
        if self._live:
            results.database.follow()
            if results.database.is_blank():  # This is the middle of --restart.
                raise NotReady
        return results

    def recent(self) -> Snapshot:
        """A recent snapshot with its charts. Once a run has ended, it soon has all the games."""
        progress = self.results.progress()
        stamp = progress, self.results.database.edition()
        return self._table.get(self._charted, stamp, urgent=not progress.running)

    def lineage(self, owner: int = 0) -> Lineage:
        results = self.results
        return Lineage(results.entrants(), owner, all_private=results.settings.served)

    def statistics(self, bot: Entrant) -> dict[str, Any] | None:
        """How a version that is in the table plays, once that is known."""
        return self._about(bot, "statistics", lambda: bot_statistics(self.results, bot.name))

    def earlier_rows(self, bot: Entrant, now: Standings) -> dict[str, Row]:
        """By version, the rows that `arena standings --bot` gives, once they are known."""
        versions = self._about(bot, "versions", lambda: self.versions(bot.name, now))
        return {each.bot.version: each.row for each in versions or [] if each.row}

    def edition(self) -> str | None:
        """A mark of the stored games that only --restart changes, or None while there are none."""
        with contextlib.suppress(ArenaError):
            for game in self.results.games(everything=True, limit=1):
                seats = [(seat.place, seat.money, seat.think_time) for seat in game.seats]
                return f"{game.finished}-{zlib.crc32(ascii(seats).encode())}"
        return None

    def _charted(self) -> Snapshot:
        return self.snapshot(charts=True)

    def _about(self, bot: Entrant, kind: str, work: Callable[[], T]) -> T | None:
        def forgiving() -> T | None:
            # A damaged game should not take the rest of the bot's page with it.
            with contextlib.suppress(ArenaError):
                return work()
            return None

        results = self.results
        cached: _Cached[T | None] = self._of_bot(kind, bot.name, bot.version, results.revision())
        with contextlib.suppress(NotReady):
            return cached.get(forgiving, results.last_id())
        return None

    def _results_to_rate(self) -> Results:
        """Rating holds its connection for a while, so a live page gives it one of its own."""
        return Results(self.path) if self._live else self.results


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
