"""The loop of every command: games go to an executor, and records to the results file."""

import shlex
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Container, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from arena.errors import ArenaError
from arena.league.backlog import Absences, Backlog, Forfeits
from arena.league.signals import Stop
from arena.model.bots import Failed
from arena.model.games import Fault, FaultKind, Record, summary
from arena.model.leagues import League
from arena.programs.paths import shown
from arena.results import finals
from arena.results.database import NoRoom
from arena.results.reader import Results
from arena.results.rows import Names, Progress
from arena.results.writer import Writer
from arena.schedules.schedule import Schedule, to_played
from arena.seats.logs import LogFolder
from arena.workers.executor import REPORT_EVERY, Executor, Report

_LAST_REPORTS = 3 * REPORT_EVERY  # time for games that had ended before a stop to come in
_LINES_PER_BOT = 3  # about its faults
_LOAD_FAILURES = {
    FaultKind.UNREACHABLE: "it could not be reached",
    FaultKind.MEMORY: "it used too much memory while starting",
}
_PACE_WINDOW = 10.0  # seconds; it stretches to hold a few of a slow league's games
_FEWEST_MARKS = 20
_MARK_EVERY = 0.25
_LONG_SILENCE = 5.0
_POLL_INTERVAL = 1.0


class Pace:
    """A count of games, with marks of when it passed which number."""

    def __init__(self, now: float) -> None:
        self._games = 0
        self._marks = deque([(now, 0)])

    def add(self, games: int, now: float) -> None:
        self._games += games
        if games and now - self._marks[-1][0] >= _MARK_EVERY:
            self._marks.append((now, self._games))
        while len(self._marks) > _FEWEST_MARKS and now - self._marks[0][0] > _PACE_WINDOW:
            self._marks.popleft()

    @property
    def rate(self) -> float | None:
        (began, before), (ended, after) = self._marks[0], self._marks[-1]
        return (after - before) / (ended - began) if after > before else None


class Screen(Protocol):
    """Where a tournament shows its progress and its notices."""

    def update(self, *, progress: Progress) -> None: ...

    def notice(self, text: str) -> None: ...


class _Status:
    """A tournament's progress and notices.

    If the screen fails, as after `| head`, it calls `on_failure`, and `check` raises the error
    later. The run can then store what has finished before it gives up.
    """

    def __init__(self, screen: Screen, on_failure: Callable[[], None]) -> None:
        self.progress = Progress()
        self._failure: OSError | None = None
        self._screen, self._on_failure = screen, on_failure
        self._last_news = time.monotonic()
        self._pace = Pace(self._last_news)
        self._report: Callable[[Progress], None] = lambda progress: None
        self._overdue: Callable[[], str] = lambda: ""

    @contextmanager
    def following(
        self, report: Callable[[Progress], None], overdue: Callable[[], str]
    ) -> Iterator[None]:
        """Also `report` progress. When no game has ended for long, say what is `overdue`."""
        self._report, self._overdue = report, overdue
        ended = threading.Event()

        def keep_showing() -> None:  # The loop's own thread may be inside the slow game.
            while not ended.wait(_POLL_INTERVAL):
                self._show()

        thread = threading.Thread(target=keep_showing, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def update(
        self, waiting: str, done: int = 0, total: int | None = None, postponed: tuple[str, ...] = ()
    ) -> None:
        now, before = time.monotonic(), self.progress
        if before.total is None or total is None or (before.waiting and before.rate is None):
            self._pace = Pace(now)  # Starting up and idling are no part of the rate.
        self._pace.add(done - before.done if before.total else 0, now)
        if done != before.done or waiting or before.waiting:
            self._last_news = now
        self.progress = Progress(done, total, self._pace.rate, waiting, postponed=postponed)
        self._show()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def notice(self, text: str) -> None:
        with self._tolerating():
            self._screen.notice(text)

    def _show(self) -> None:
        progress = self.progress
        if not progress.waiting and time.monotonic() > self._last_news + _LONG_SILENCE:
            progress = replace(progress, waiting=self._overdue())
        self._report(progress)
        with self._tolerating():
            self._screen.update(progress=progress)

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failure = error
            self._on_failure()


class Tournament:
    """The loop between a schedule, an executor and the results. `stop.cleanup` closes the executor.

    Call `load`, and then `play` once. Both raise `KeyboardInterrupt` after a signal.
    """

    def __init__(self, executor: Executor, logs: Path, screen: Screen, stop: Stop) -> None:
        self.status = _Status(screen, stop.at_once)
        self.stop = stop
        self.void_games = 0
        self.no_room: NoRoom | None = None  # why finished games are waiting to be stored
        self._unstored: list[Record] = []
        self._executor, self._logs = executor, LogFolder(logs)
        self._backlog: Backlog | None = None
        self._faults_told: Counter[str] = Counter()  # by bot
        self._names = Names()  # Games have the bots' first names, and sentences have today's.
        stop.on_asked, stop.on_now = self._say_stopping, executor.abort
        stop.cleanup.callback(executor.close)

    def load(
        self,
        league: League,
        *,
        skip_broken: bool | None = None,
        proven: Container[tuple[str, str]] = (),
    ) -> League:
        """Load every bot. Returns the league, less the broken bots if those are to be skipped.

        `skip_broken` is None where the command has no such flag. With `forfeit` they are always
        skipped, and join the league's `failed`. But a version that is `proven` by a finished game
        stays in, and is last in only those games for which it does not start.
        """
        self.status.update(waiting="loading the bots")
        self.status.check()
        with self.stop.interruptible():
            broken = self._executor.load(league)
        for bot in league.bots:
            if (bot.name, bot.version) in proven:
                broken.pop(bot.name, None)
        if not broken:
            return league
        today = {bot.name: bot.shown or bot.name for bot in league.bots}
        lines = self._listed({today[name]: fault for name, fault in broken.items()})
        rivals = [b for b in league.bots if b.baseline or not league.gauntlet]
        if league.forfeit and any(bot.name not in broken for bot in rivals):
            self.status.notice(f"These bots cannot be loaded, and get no rating:{lines}")
            failed = list(league.failed)
            for bot in league.bots:
                if fault := broken.get(bot.name):
                    cause = _LOAD_FAILURES.get(fault.kind, "it could not be started")
                    failed.append(Failed(bot, cause, fault.message))
            return replace(league.without(broken), failed=tuple(failed))
        if skip_broken is None or league.forfeit or len(league.bots) - len(broken) < 2:
            advice = ""
        elif skip_broken:
            self.status.notice(f"Playing without the bots that cannot be loaded:{lines}")
            return league.without(broken)
        else:
            advice = "\n--skip-broken plays the rest."
        raise ArenaError(f"no game was played, since not every bot can be loaded:{lines}{advice}")

    def play(
        self, league: League, schedule: Schedule, results: Writer, *, strict: bool = False
    ) -> Generator[list[Record], None, None]:
        """Yields the games that it has just stored, or an empty list when there is no news.

        The first yield comes once the executor has started. With `strict`, the first fault is an
        `ArenaError`, and so is a bot that stays away.
        """
        self._revision, self._names = results.revision(), results.bot_names()
        # A server's bots come and go, and nobody forfeits by being away from one.
        if league.forfeit and not schedule.endless:
            self.absences: Absences = Forfeits(league, finals.finishers(results))
        else:
            self.absences = Absences(timeout=league.clocks.start)
        self._backlog = backlog = Backlog(schedule, results.__contains__, self.absences)
        total = schedule.done + schedule.remaining
        with self.status.following(results.report, self._overdue):
            playing = schedule.remaining or schedule.endless
            self.status.update(self._executor.waiting if playing else "", schedule.done, total)
            if playing:
                self.status.check()
                with self.stop.interruptible():
                    self._executor.start(league, schedule.most_games)
                yield from self._play(schedule, backlog, results, strict)
        self.status.check()
        if self.stop.asked and (schedule.remaining or schedule.endless):
            raise KeyboardInterrupt
        if schedule.remaining and backlog.awaited:
            total = schedule.done + schedule.remaining
            faults = {self._names.now(n): self.absences.away[n].fault for n in backlog.awaited}
            raise ArenaError(
                f"{schedule.remaining:,} of {total:,} games are postponed, and a later run "
                f"will play them. Still not answering:{self._listed(faults)}\n"
                "Mend what is listed or allow it more time, and run again. To finish a league "
                "without a bot, take it out, or write forfeit = true at the top of the league file."
            )

    def _play(
        self, schedule: Schedule, backlog: Backlog, results: Writer, strict: bool
    ) -> Iterator[list[Record]]:
        self._show_progress(schedule, backlog)
        yield []
        for reports in self._reports(backlog):
            if (revision := results.revision()) != self._revision:
                self._revision, self._names = revision, results.bot_names()
            records, news = self._sort_out(reports, backlog, strict)
            records = [*self._unstored, *records]
            newest = results.last_id() if any(map(_has_fault, records)) else 0
            records = self._store(records, schedule, results)
            faulted = any(map(_has_fault, records))
            results.check_in_place()
            if faulted:
                news = [*self._fault_lines(results, newest), *news]
            for sentence in news:
                self.status.notice(sentence)
            if faulted and strict:
                raise ArenaError("--strict stops at the first fault.")
            self._replay_lost(reports, backlog)
            self._show_progress(schedule, backlog)
            yield records

    def _store(self, records: list[Record], schedule: Schedule, results: Writer) -> list[Record]:
        """Returns the games that it has stored. A server keeps any that there is no room for."""
        if not records:
            return []
        try:
            results.store(records)
        except NoRoom as error:
            if not schedule.endless:
                raise
            self._unstored, self.no_room = records, error.with_traceback(None)
            return []
        self._unstored, self.no_room = [], None
        self._logs.number_games(records, results.id_of)
        schedule.observe(list(map(to_played, records)))
        return records

    def _reports(self, backlog: Backlog) -> Iterator[list[Report]]:
        def reports() -> list[Report]:
            with self.stop.interruptible(gently=True):
                backlog.closed = self.stop.asked
                return self._executor.play(backlog)

        while not self.stop.asked and backlog.settle():
            yield reports()
        while backlog.under_way and self.stop.asked and not self.stop.now:
            yield reports()
        deadline = time.monotonic() + _LAST_REPORTS
        while backlog.under_way and self.stop.asked and time.monotonic() < deadline:
            yield reports()

    def _sort_out(
        self, reports: list[Report], backlog: Backlog, strict: bool
    ) -> tuple[list[Record], list[str]]:
        """The records to store, and what they say about bots that leave or come back."""
        records: list[Record] = []
        news, faulted, now = [], False, time.monotonic()
        for report in reports:
            for key in reversed(report.not_begun):
                backlog.give_back(key)
            for record in report.records:
                if strict and _has_fault(record):
                    if faulted:
                        continue  # Only the first game with a fault is kept.
                    faulted = True
                if backlog.finish(record):
                    records.append(record)
                news += self.absences.observe(record, now)
        return records, [f"{self._names.now(bot)} {what}" for bot, what in news]

    def _replay_lost(self, reports: list[Report], backlog: Backlog) -> None:
        for report in reports:
            if self.stop.asked:
                for key in report.lost:
                    backlog.give_back(key)
            elif report.lost:
                self.void_games += len(report.lost)
                reasons = [backlog.lose(*lost, self._names.now) for lost in report.lost.items()]
                for reason in filter(None, reasons):
                    self.status.notice(f"Giving up for now: {reason}")
                if count := reasons.count(None):
                    games = "A game is" if count == 1 else f"{count} games are"
                    cause = next(iter(report.lost.values()))
                    self.status.notice(f"{games} played again, and no bot is blamed: {cause}.")

    def _fault_lines(self, results: Results, after: int) -> Iterator[str]:
        """The faults of the games `after` that one. Only the results know the games' numbers."""
        for game in results.games(faults=True, after=after):
            for name, fault in {s.bot: s.fault for s in game.seats[::-1] if s.fault}.items():
                self._faults_told[name] += 1
                if self._faults_told[name] <= _LINES_PER_BOT:
                    yield f"Game {game.id}: {summary(name, fault)}{self._log(name)}"
                elif self._faults_told[name] == _LINES_PER_BOT + 1:
                    listing = shlex.join(["arena", "games", str(results.path), "--faults"])
                    yield f"{name} goes on faulting. To list every fault: {listing}"

    def _listed(self, faults: Mapping[str, Fault]) -> str:
        """An indented line for each bot, by the name that it has today."""
        return "".join(
            f"\n  {name}: {fault.kind}: {fault.message}{self._log(name)}"
            for name, fault in faults.items()
        )

    def _log(self, name: str) -> str:
        """A log keeps the bot's first name, so none is found once that is renamed or hidden."""
        path = self._logs.path(name)
        return f" [log: {shown(path)}]" if path.exists() else ""

    def _show_progress(self, schedule: Schedule, backlog: Backlog) -> None:
        idle, postponed = schedule.waiting, tuple(map(self._names.now, backlog.awaited))
        if self.stop.asked:
            waiting = "stopping"
        elif backlog.only_waiting:
            waiting = f"waiting for {', '.join(postponed)} to answer"
        else:
            waiting = idle or self._executor.waiting
        no_end = schedule.endless and (idle or not schedule.remaining)
        total = None if no_end else schedule.done + schedule.remaining
        self.status.update(waiting, schedule.done, total, postponed)

    def _overdue(self) -> str:
        games = list(self._backlog.under_way.values()) if self._backlog else []
        if not games:
            return ""
        more = f" and {len(games) - 1} more" if len(games) > 1 else ""
        names = dict.fromkeys(self._names.now(bot.name) for bot in games[0].bots)
        return f"waiting for the game of {', '.join(names)}{more}"

    def _say_stopping(self) -> None:
        if overdue := self._overdue():
            self.status.notice(f"Stopping: {overdue}. Ctrl-C again stops now.")


def _has_fault(record: Record) -> bool:
    return any(seat.fault for seat in record.seats)
