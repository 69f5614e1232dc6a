"""The loop of a run: games go out to the workers, and their records into the results file."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from arena.errors import ArenaError, InputError
from arena.executors.inline import ThisProcess, Workers
from arena.executors.ray.executors import Cluster, ThisMachine
from arena.executors.ray.worker import REPORT_EVERY, Report
from arena.executors.resources import cores
from arena.model.league import League
from arena.model.record import Record
from arena.model.specs import GameSpec
from arena.results.values import Progress
from arena.results.writer import Writer
from arena.tournament.absences import Absences
from arena.tournament.backlog import Backlog
from arena.tournament.fault_lines import FaultLines, listed
from arena.tournament.status import Screen, Status
from arena.tournament.stopping import Stop

_MAX_WORKERS_PER_CORE = 32
_LAST_REPORTS = 3 * REPORT_EVERY  # time for games that had ended before a stop to come in


@dataclass(frozen=True)
class Options:
    workers: int | None = None  # games at once; None fills the machine or the cluster
    cluster: str | None = None
    strict: bool = False
    skip_broken: bool | None = None  # None where the command does not offer it


@contextmanager
def coordinate(options: Options, logs: Path, screen: Screen) -> Iterator["Coordinator"]:
    """Take over the signals until the block ends, and then stop every worker and bot.

    It belongs in the main thread. Nothing is started before there is a game to play.
    """
    with ExitStack() as cleanup:
        yield Coordinator(options, logs, screen, cleanup)


class Coordinator:
    """Call `load`, and then `play` once. Both raise `KeyboardInterrupt` after a signal."""

    def __init__(self, options: Options, logs: Path, screen: Screen, cleanup: ExitStack) -> None:
        self._options, self._logs = options, logs
        self._stop = stop = Stop(self._say_stopping)
        self._status = Status(screen, stop.at_once)
        self._backlog: Backlog | None = None
        cleanup.enter_context(stop.listening())
        self._workers: Workers
        if options.cluster is not None:
            notice = self._status.notice
            self._workers = Cluster(options.cluster, notice, options.workers, logs, stop, cleanup)
        elif _checked(options.workers or cores(), self._status) == 1:
            self._workers = ThisProcess(logs, stop, cleanup)
        else:
            self._workers = ThisMachine(options.workers, logs, stop, cleanup)

    def load(self, league: League) -> League:
        """Load every bot. Returns the league, less the broken bots if those are to be skipped."""
        where = "" if self._options.cluster is None else " on the cluster"
        self._status.update(waiting=f"loading the bots{where}")
        with self._preparing():
            broken = self._workers.load(league)
        if not broken:
            return league
        lines = listed(broken, self._logs)
        if self._options.skip_broken is None or len(league.bots) - len(broken) < 2:
            advice = ""
        elif self._options.skip_broken:
            self._status.notice(f"Playing without the bots that cannot be loaded:{lines}")
            return league.without(broken)
        else:
            advice = "\n--skip-broken plays the rest."
        raise ArenaError(f"no game was played, since not every bot can be loaded:{lines}{advice}")

    def play(
        self,
        league: League,
        results: Writer,
        games: Callable[[], Iterable[GameSpec]],
        count: int,
        done: int = 0,
    ) -> Iterator[list[Record]]:
        """Play the `count` games of `games()`, after `done` of earlier runs.

        Yields those that it has just stored, in no particular order, or an empty list when there
        is no news. Leave the loop to stop early. `games` is called again when a postponed bot has
        come back, and may then give the same games. One that stays away is an `ArenaError`.
        """
        absences = Absences(patience=league.clocks.start)
        self._backlog = backlog = Backlog(games, count, results.__contains__, absences)
        with self._status.following(Progress(done, done + count), results.report, self._overdue):
            self._status.update(waiting=self._workers.waiting if count else "")
            if count:
                with self._preparing():
                    self._workers.start(league, count)
                yield from self._play(backlog, absences, results)
        if self._status.failure:
            raise self._status.failure
        if self._stop.asked and backlog.unfinished:
            raise KeyboardInterrupt
        if backlog.awaited:
            faults = {name: absences.away[name].fault for name in backlog.awaited}
            raise ArenaError(
                f"{backlog.unfinished:,} of {done + count:,} games are postponed, and a later run "
                f"will play them. Still not answering:{listed(faults, self._logs)}\n"
                "Mend what is listed or allow it more time, and run again. To finish a league "
                "without a bot, take it out."
            )

    @contextmanager
    def _preparing(self) -> Iterator[None]:
        if self._status.failure:
            raise self._status.failure
        with self._stop.interruptible():
            yield

    def _play(
        self, backlog: Backlog, absences: Absences, results: Writer
    ) -> Iterator[list[Record]]:
        fault_lines = FaultLines(results, self._logs)
        self._status.update(waiting=self._workers.waiting)
        for reports in self._rounds(backlog):
            records, news = self._sort_out(reports, backlog, absences)
            if records:
                results.store(records)
            if faulted := any(map(_has_fault, records)):
                news = [*fault_lines.new(), *news]
            for sentence in news:
                self._status.notice(sentence)
            if faulted and self._options.strict:
                raise ArenaError("--strict stops at the first fault.")
            self._replay_lost(reports, backlog)
            self._status.update(len(records), self._waiting(backlog))
            yield records

    def _rounds(self, backlog: Backlog) -> Iterator[list[Report]]:
        while not self._stop.asked and backlog.settle():
            yield self._workers.play(backlog)
        while backlog.under_way and not self._stop.now:
            yield self._workers.play(backlog)
        deadline = time.monotonic() + _LAST_REPORTS
        while backlog.under_way and time.monotonic() < deadline:
            yield self._workers.play(backlog)

    def _sort_out(
        self, reports: list[Report], backlog: Backlog, absences: Absences
    ) -> tuple[list[Record], list[str]]:
        """The records to store, and what they say about bots that leave or come back."""
        records: list[Record] = []
        news, faulted, now = [], False, time.monotonic()
        for report in reports:
            for key in reversed(report.not_begun):
                backlog.give_back(key)
            for record in report.records:
                if self._options.strict and _has_fault(record):
                    if faulted:
                        continue  # only the first is kept
                    faulted = True
                if backlog.finish(record):
                    records.append(record)
                news += absences.observe(record, now)
        return records, news

    def _replay_lost(self, reports: list[Report], backlog: Backlog) -> None:
        for report in reports:
            for key, cause in report.lost.items():
                backlog.lose(key, cause)
            if report.lost and not self._stop.asked:
                games = "A game is" if len(report.lost) == 1 else f"{len(report.lost)} games are"
                self._status.notice(f"{games} played again, and no bot is blamed: {cause}.")

    def _waiting(self, backlog: Backlog) -> str:
        if self._stop.asked:
            return "stopping"
        if backlog.only_waiting:
            return f"waiting for {', '.join(backlog.awaited)} to answer"
        return self._workers.waiting

    def _overdue(self) -> str:
        games = list(self._backlog.under_way.values()) if self._backlog else []
        if not games:
            return ""
        more = f" and {len(games) - 1} more" if games[1:] else ""
        return f"waiting for the game of {', '.join(bot.name for bot in games[0].bots)}{more}"

    def _say_stopping(self) -> None:
        if overdue := self._overdue():
            self._status.notice(f"Stopping: {overdue}. Ctrl-C again stops now.")


def _checked(workers: int, status: Status) -> int:
    most = _MAX_WORKERS_PER_CORE * cores()
    if workers > most:
        raise InputError(f"--workers may be {most} at most on this machine, not {workers}")
    if workers > cores():
        status.notice(
            f"Warning: {workers} workers share {cores()} core{'s' * (cores() > 1)}. A bot that "
            "waits for a core is on its clock, so it may time out."
        )
    return workers


def _has_fault(record: Record) -> bool:
    return any(seat.fault for seat in record.seats)
