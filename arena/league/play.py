"""`play`, which drives every command that plays a schedule, and the hooks that it calls."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from arena.errors import ArenaError
from arena.league.loop import Screen, Tournament
from arena.league.signals import Stop
from arena.model.games import Record, describe
from arena.model.leagues import League, LeagueFiles
from arena.programs import plugins
from arena.reports.standings import Standings
from arena.results import finals
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.rows import Kind, Played, Settings
from arena.results.versions import as_stored, keep_league
from arena.results.writer import Writer, check_settings
from arena.schedules.round_robin import GauntletSchedule
from arena.schedules.rounds import field_digest
from arena.schedules.schedule import Schedule, Stored
from arena.workers.executor import Executor
from arena.workers.ray.executors import choose_executor

S = TypeVar("S", bound=Schedule)
Steps = Iterator[list[Record]]  # Each step of the loop gives the games that it has just stored.

_STORED, _FINISHED = "arena_games_stored", "arena_run_finished"
_MAX_RECORDS = 500  # in one call
_POLL_INTERVAL = 0.2  # seconds, as are the next two
_PATIENCE = 30.0  # for any one call, once the games are over
_PATIENCE_WHEN_STOPPED = 3.0  # for all calls together


@dataclass(frozen=True)
class Options:
    """Where a job's games are played and stored. Each field is the flag of its name."""

    results: Path  # This is absolute, since a bot may change the working folder.
    workers: int | None = None
    ray: str | None = None
    restart: bool = False
    strict: bool = False
    skip_broken: bool | None = None  # None if the command has no such flag.
    replay_faults: Sequence[str] = ()

    @property
    def logs(self) -> Path:
        return LeagueFiles.of(self.results).logs


@dataclass
class Job(ABC):
    """What one command plays, and what it makes of the games. `play` calls each method in turn."""

    kind: ClassVar[Kind]
    head_start: ClassVar[bool] = True  # Whether this process may play while Ray starts.

    league: League
    options: Options
    # With `forfeit`, this has the name and version of each bot that has finished a stored game.
    finishers: set[tuple[str, str]] = field(default_factory=set, init=False)

    def executor(self, notice: Callable[[str], None]) -> Executor:
        options = self.options
        return choose_executor(
            options.workers, options.ray, options.logs, notice, head_start=self.head_start
        )

    def prepare(self, tournament: Tournament) -> bool:
        """Refuse what can be refused before the results are touched. False if all is played."""
        return True

    @abstractmethod
    def begin(self, tournament: Tournament, results: Writer) -> Schedule:
        """The schedule that goes on from these results."""

    @abstractmethod
    def follow(self, tournament: Tournament, steps: Steps) -> Standings | None:
        """Go through the steps, which plays the games. A league returns its final standings."""


def play(job: Job, screen: Screen, stop: Stop) -> None:
    """Play a job to its end, or to a `KeyboardInterrupt`. `stop.cleanup` closes what this opens."""
    options, enter = job.options, stop.cleanup.enter_context
    job.league = keep_league(job.league, options.results)
    tournament = Tournament(job.executor(screen.notice), options.logs, screen, stop)
    status = tournament.status
    if job.prepare(tournament):
        job.league = tournament.load(
            job.league, skip_broken=options.skip_broken, proven=job.finishers
        )
    league = job.league
    results = Writer.open(
        options.results,
        Settings.of(league, job.kind),
        league.listed,
        league.boards,
        restart=options.restart,
        report=lambda now: status.update(now.waiting, now.done, now.total),
    )
    enter(results)
    schedule = job.begin(tournament, results)
    catalogue = plugins.catalogue()
    for line in catalogue.broken:
        status.notice(f"Warning: {line}")
    # The games of a duel or a tuning are trials, which a plugin could not tell from a league's.
    hearing = catalogue.plugins if job.kind in (Kind.LEAGUE, Kind.CONTEST) else []
    listeners = enter(closing(_Listeners(hearing, results, status.notice, stop)))
    with closing(tournament.play(league, schedule, results, strict=options.strict)) as steps:
        listeners.final_standings = job.follow(tournament, steps)


@dataclass
class Resumable(Job, Generic[S]):
    """A job that comes to an end. It plays only the games that its results file lacks."""

    schedule: S = field(init=False)

    def __post_init__(self) -> None:
        # Other kinds take only settings and bots from a league file, so nobody forfeits in them.
        if self.kind is not Kind.LEAGUE:
            self.league = replace(self.league, forfeit=False, failed=())
        self.begun = False  # True once `restart` and `replay_faults` have had their effect.
        self._replayed: set[tuple[str, str]] = set()  # the name and version of each bot
        self._planned_from: object = None

    @abstractmethod
    def make(self, stored: Stored) -> S:
        """The schedule, given what is stored."""

    def plan(self) -> S:
        """What would be played. This changes no file."""
        replayed = [self.league.bot(name).name for name in self.options.replay_faults]
        if not self.options.restart:
            with suppress(NoResults), Results(self.options.results) as results:
                check_settings(results, Settings.of(self.league, self.kind))
                self.league = finals.without_banned(as_stored(self.league, results), results)
                self._replayed = {(name, self.league.bot(name).version) for name in replayed}
                if self.league.forfeit:
                    self.finishers = finals.finishers(results)
                return self._resume(results)
        return self.make(Stored(self.league.seed or 0))

    def prepare(self, tournament: Tournament) -> bool:
        self.schedule = self.plan()
        return bool(self.schedule.remaining)

    def begin(self, tournament: Tournament, results: Writer) -> S:
        notice = tournament.status.notice
        for change in results.changes:
            notice(change)
        for name, _ in sorted(self._replayed):
            games = results.forget_faulted(name)
            notice(f"Games to play again because {name} faulted in them: {games:,}.")
        results.mark_field(field_digest(self.league))
        self.begun = True
        # Planning a million games takes seconds, so it is done again only after a change.
        if self._replayed or self._planned_from != self._basis(results):
            loaded, self._replayed = bool(self.schedule.remaining), set()
            self.schedule = self._resume(results)
            if self.schedule.remaining and not loaded:
                tournament.load(replace(self.league, forfeit=False))
        if isinstance(self.schedule, GauntletSchedule):
            finals.begin_gauntlet(results, self.league, self.schedule.missing_by_team())
        else:
            finals.end_gauntlet(results)
        return self.schedule

    def _basis(self, results: Results) -> object:
        """All that a plan depends on."""
        return self.league, results.seed, results.secret, results.last_id()

    def _resume(self, results: Results) -> S:
        self._planned_from = self._basis(results)
        keys, games = results.keys(), results.played()
        if self._replayed:
            games = filter(self._stays, games)
            keys = (game.key for game in filter(self._stays, results.played()))
        earlier = results.earlier(field_digest(self.league))
        first_field = finals.first_field(results)
        return self.make(Stored(results.seed, keys, games, earlier, results.secret, first_field))

    def _stays(self, game: Played) -> bool:
        seats = zip(game.bots, game.faulted, strict=True)
        return not any(faulted and bot in self._replayed for bot, faulted in seats)


class _Listeners:
    """The plugins that hear of one run's games. `close` waits for them to catch up.

    Each has a thread that follows the results file at its own pace. So the loop never waits for a
    plugin, and no games pile up in memory behind a slow one.
    """

    def __init__(
        self,
        hearing: Sequence[plugins.Hooks],
        results: Results,
        notice: Callable[[str], None],
        stop: Stop,
    ) -> None:
        self.final_standings: Standings | None = None  # Set this if the run has finished.
        self._results, self._notice, self._stop = results, notice, stop
        self._over, self._closed = threading.Event(), False
        self._last_call: dict[str, float] = {}  # when each plugin's latest call began
        self._failed: set[tuple[str, str]] = set()  # plugins and their hooks
        self._threads = [
            threading.Thread(None, self._follow, str(each), (each, results.last_id()), daemon=True)
            for each in hearing
            if _STORED in each.hooks or _FINISHED in each.hooks
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        ended = time.monotonic()
        self._over.set()
        for thread in self._threads:
            while thread.is_alive() and time.monotonic() < self._deadline(thread.name, ended):
                thread.join(_POLL_INTERVAL)
            if thread.is_alive():
                self._notice(f"Warning: {thread.name} is too slow, and is left unfinished.")
        self._closed = True

    def _deadline(self, plugin: str, ended: float) -> float:
        if self._stop.asked:
            return ended + _PATIENCE_WHEN_STOPPED
        return max(ended, self._last_call.get(plugin, ended)) + _PATIENCE

    def _follow(self, plugin: plugins.Hooks, told: int) -> None:
        """`told` is the number of the last game that the plugin need not hear of."""
        over = False
        with suppress(ArenaError):  # The loop itself reports a file that cannot be read.
            while not over:
                over = self._over.wait(_POLL_INTERVAL)
                new = range(told + 1, self._results.last_id() + 1)
                while new and _STORED in plugin.hooks and not self._closed:
                    ids, new = new[:_MAX_RECORDS], new[_MAX_RECORDS:]
                    self._call(plugin, _STORED, records=list(self._results.records(ids)))
                    told = ids[-1]
        if _FINISHED in plugin.hooks and self.final_standings and not self._closed:
            self._call(plugin, _FINISHED, standings=self.final_standings)

    def _call(self, plugin: plugins.Hooks, hook: str, **arguments: object) -> None:
        """A hook that fails still gets later games, and only its first failure is shown."""
        self._last_call[str(plugin)] = time.monotonic()
        try:
            plugin.call(hook, **arguments)
        except BaseException as error:
            if (str(plugin), hook) not in self._failed:
                self._failed.add((str(plugin), hook))
                self._notice(f"Warning: {plugin} failed in {hook}: {describe(error)}")
