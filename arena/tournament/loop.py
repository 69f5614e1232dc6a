"""The loop of `run`, `duel` and `serve`: games go to an executor, and records to the results."""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from arena.errors import ArenaError
from arena.executors.executor import REPORT_EVERY, Executor
from arena.executors.report import Report
from arena.model.league import League
from arena.model.record import Record
from arena.results.names import Names
from arena.results.writer import Writer
from arena.schedules.schedule import Schedule, to_played
from arena.seats.logs import LogFolder
from arena.tournament.absences import Absences, Forfeits, unloaded
from arena.tournament.backlog import Backlog
from arena.tournament.fault_lines import FaultLines, listed
from arena.tournament.status import Screen, Status
from arena.tournament.stopping import Stop

_LAST_REPORTS = 3 * REPORT_EVERY  # time for games that had ended before a stop to come in


class Tournament:
    """The loop between a schedule, an executor and the results. `stop.cleanup` closes the executor.

    Call `load`, and then `play` once. Both raise `KeyboardInterrupt` after a signal.
    """

    def __init__(self, executor: Executor, logs: Path, screen: Screen, stop: Stop) -> None:
        self.status = Status(screen, stop.at_once)
        self.stop = stop
        self._executor, self._logs = executor, logs
        self._backlog: Backlog | None = None
        self._names = Names()  # games have the bots' first names, and sentences have today's
        stop.on_asked, stop.on_now = self._say_stopping, executor.abort
        stop.cleanup.callback(executor.close)

    def load(self, league: League, *, skip_broken: bool | None = None) -> League:
        """Load every bot. Returns the league, less the broken bots if those are to be skipped.

        `skip_broken` is None where the command has no such flag. With `forfeit` they are always
        skipped, and join the league's `failed`.
        """
        self.status.update(waiting="loading the bots")
        self.status.check()
        with self.stop.interruptible():
            broken = self._executor.load(league)
        if not broken:
            return league
        shown = {bot.name: bot.shown or bot.name for bot in league.bots}
        lines = listed({shown[name]: fault for name, fault in broken.items()}, self._logs)
        rivals = [b for b in league.bots if b.baseline or not league.gauntlet]
        if league.forfeit and any(bot.name not in broken for bot in rivals):
            self.status.notice(f"These bots cannot be loaded, and get no rating:{lines}")
            failed = (unloaded(bot, broken[bot.name]) for bot in league.bots if bot.name in broken)
            return replace(league.without(broken), failed=(*league.failed, *failed))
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
        forfeit = league.forfeit and not schedule.endless
        self.absences = Forfeits() if forfeit else Absences(timeout=league.clocks.start)
        backlog = Backlog(schedule, results.__contains__, self.absences)
        self._backlog = backlog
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
                f"will play them. Still not answering:{listed(faults, self._logs)}\n"
                "Mend what is listed or allow it more time, and run again. To finish a league "
                "without a bot, take it out, or write forfeit = true at the top of the league file."
            )

    def _play(
        self, schedule: Schedule, backlog: Backlog, results: Writer, strict: bool
    ) -> Iterator[list[Record]]:
        fault_lines, logs = FaultLines(results, self._logs), LogFolder(self._logs)
        self._show_progress(schedule, backlog)
        yield []
        for reports in self._reports(backlog):
            if (revision := results.revision()) != self._revision:
                self._revision, self._names = revision, results.bot_names()
            records, news = self._sort_out(reports, backlog, strict)
            if records:
                results.store(records)
                logs.number_games(records, results.id_of)
                schedule.observe(list(map(to_played, records)))
            results.check_in_place()
            if faulted := any(map(_has_fault, records)):
                news = [*fault_lines.new(), *news]
            for sentence in news:
                self.status.notice(sentence)
            if faulted and strict:
                raise ArenaError("--strict stops at the first fault.")
            self._replay_lost(reports, backlog)
            self._show_progress(schedule, backlog)
            yield records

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
                reasons = [backlog.lose(*lost, self._names.now) for lost in report.lost.items()]
                for reason in filter(None, reasons):
                    self.status.notice(f"Giving up for now: {reason}")
                if count := reasons.count(None):
                    games = "A game is" if count == 1 else f"{count} games are"
                    cause = next(iter(report.lost.values()))
                    self.status.notice(f"{games} played again, and no bot is blamed: {cause}.")

    def _show_progress(self, schedule: Schedule, backlog: Backlog) -> None:
        idle = schedule.waiting
        if self.stop.asked:
            waiting = "stopping"
        elif backlog.only_waiting:
            waiting = f"waiting for {', '.join(map(self._names.now, backlog.awaited))} to answer"
        else:
            waiting = idle or self._executor.waiting
        total = None if idle and schedule.endless else schedule.done + schedule.remaining
        self.status.update(waiting, schedule.done, total)

    def _overdue(self) -> str:
        games = list(self._backlog.under_way.values()) if self._backlog else []
        if not games:
            return ""
        more = f" and {len(games) - 1} more" if games[1:] else ""
        names = dict.fromkeys(self._names.now(bot.name) for bot in games[0].bots)
        return f"waiting for the game of {', '.join(names)}{more}"

    def _say_stopping(self) -> None:
        if overdue := self._overdue():
            self.status.notice(f"Stopping: {overdue}. Ctrl-C again stops now.")


def _has_fault(record: Record) -> bool:
    return any(seat.fault for seat in record.seats)
