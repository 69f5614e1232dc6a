"""The standings of a results file, kept up to date by reading only its new games."""

import builtins
from collections.abc import Iterable
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.model.league import MAX_VERSIONS
from arena.ratings.tally import Ints
from arena.reports.rater import Placings, Rater, Sums
from arena.reports.values import Row, Standings, Times
from arena.results.reader import Results
from arena.results.schema import SEAT_FIELDS
from arena.results.values import Entrant

SEAT_TYPE = np.dtype([(name, f"<{code}") for name, code in SEAT_FIELDS])


class FileRater:
    """What feeds a `Rater` with the games of a results file, and adds each bot's details."""

    def __init__(self, results: Results, *, for_organiser: bool) -> None:
        self.results, self._for_organiser = results, for_organiser
        self._latest: Standings | None = None
        self._forget(None)

    def standings(self, anchor: str | None = None) -> Standings:
        """The standings of every game stored so far. `anchor` overrides the league's."""
        self.results.database.follow()
        if self._latest and self.results.database.is_blank():  # This is the middle of --restart.
            return self._latest
        with self.results.database.transaction():
            settings, self._boards = self.results.settings, self.results.board_names()
            everyone = self.results.entrants()
            counted = [bot for bot in everyone if bot.counts]
            self._catch_up(settings.seats, [bot.id for bot in counted])
            watched = settings.served and self.results.progress().running
        entrants = [
            replace(bot, id=number, online=bot.online if watched else None)
            for number, bot in enumerate(counted)
        ]
        standings = self.rater.standings(entrants, anchor or settings.anchor, self._detail)
        failed = _failed_rows(everyone, for_organiser=self._for_organiser)
        self._latest = replace(standings, name=settings.name, bots=standings.bots + failed)
        return self._latest

    def _forget(self, revision: object) -> None:
        self._revision = revision
        self._last_game = 0
        self.rater = Rater()
        self._by_board, self._by_start, self._times = Placings(), Placings(), Sums()
        self._longest = np.zeros(MAX_VERSIONS + 1, np.float32)

    def _catch_up(self, size: int, counted: list[int]) -> None:
        database = self.results.database
        # Only versions that count get a number, since an author may leave hundreds of old ones.
        # The numbers hold until the next revision, since new bots come last.
        numbers = np.full(max(counted, default=0) + 1, -1, np.int16)
        numbers[counted] = range(len(counted))
        if (revision := self.results.revision()) != self._revision:
            self._forget(revision)
        last, deals = self.results.last_id(), self.results.last_deal()
        # Should Ctrl-C or an error leave a page half counted, the next call starts afresh.
        self._revision = object()
        for rows in self.results.packed_games(self._last_game):
            with database.decoding(f"one of the games {rows[0][0]} to {rows[-1][0]}"):
                self._count(rows, size, numbers, deals)
        self._revision, self._last_game = revision, last

    def _count(self, rows: list[Any], size: int, numbers: Ints, last_deal: int) -> None:
        # `zip(*rows)` would make an iterator for each row, and keep the garbage collector busy.
        ids, deal_ids, board_ids, packed = (list(map(itemgetter(n), rows)) for n in range(4))
        seats = np.frombuffer(b"".join(packed), SEAT_TYPE).reshape(len(ids), -1)
        deals, boards = np.array(deal_ids, np.int32), np.array(board_ids, np.uint16)[:, None]
        bots, places, faulted = numbers[seats["bot"]], seats["place"], seats["faulted"] > 0
        if not (
            ids[-1] > self._last_game
            and seats.shape[1] == size
            and 0 < deals.min() <= deals.max() <= last_deal
            and np.isin(boards, list(self._boards)).all()
            and bots.min() >= 0
        ):
            raise ValueError("it names a seat, bot, board or deal that is not there")
        self.rater.add(deals, bots, places, faulted)
        self._by_board.count(bots, boards, places, faulted)
        self._by_start.count(bots, seats["start"], places, faulted)
        self._count_times(bots, seats)
        self._last_game = ids[-1]

    def _count_times(self, bots: Ints, seats: NDArray[Any]) -> None:
        think, longest, cpu = seats["think_time"], seats["longest_think"], seats["cpu_time"]
        if not (np.isfinite(think).all() and np.isfinite(longest).all()) or np.isinf(cpu).any():
            raise ValueError("its times are not numbers")
        local = ~np.isnan(cpu)
        figures = np.ones(seats.shape), seats["decisions"], think, local, np.where(local, cpu, 0)
        self._times.add(bots, 0, *figures)
        np.maximum.at(self._longest, bots.ravel(), longest.ravel())

    def _detail(self, id: int, row: Row) -> Row:
        if not row.games:
            return row
        seats, decisions, think, local, cpu = self._times.by_bot[id][0].tolist()
        times = Times(
            decisions=int(decisions),
            mean_think=_mean(think, decisions),
            longest_think=round(float(self._longest[id]), 6) if decisions else None,
            think_per_game=_mean(think, seats),
            cpu_per_game=_mean(cpu, local),
        )
        boards = {self._boards[board]: split for board, split in self._by_board.splits(id)}
        by_board = {name: boards[name] for name in sorted(boards)}
        by_start = dict(self._by_start.splits(id))
        return replace(row, by_board=by_board, by_start=by_start, times=times)


def _mean(total: float, count: float) -> float | None:
    return round(total / count, 6) if count else None


def _failed_rows(entrants: Iterable[Entrant], *, for_organiser: bool) -> tuple[Row, ...]:
    return tuple(
        Row(
            bot.name,
            version=bot.version,
            owner=bot.owner,
            status="failed",
            reason=bot.failure if for_organiser else _public(bot.failure),
        )
        for bot in sorted(entrants, key=lambda bot: bot.name)
        if bot.failure
    )


def _public(failure: str) -> str:
    """The cause, and the exception if it is a standard one. The rest may hold code or a path."""
    cause, _, detail = failure.partition(": ")
    word = detail.partition(":")[0]
    kind = getattr(builtins, word, None)
    return f"{cause}: {word}" if isinstance(kind, type) and issubclass(kind, Exception) else cause
