"""`play`, which drives every command that plays a schedule, and the jobs that it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from arena.executors.choice import choose_executor
from arena.executors.executor import Executor
from arena.model.files import LeagueFiles
from arena.model.league import League
from arena.model.record import Record
from arena.reports.values import Standings
from arena.results.database import NoResults
from arena.results.mixing import check_settings
from arena.results.reader import Results
from arena.results.values import Kind, Played, Settings
from arena.results.versions import as_stored, keep_league
from arena.results.writer import Writer
from arena.schedules.league import field_digest
from arena.schedules.schedule import Schedule, Stored
from arena.tournament.listeners import Listeners
from arena.tournament.loop import Tournament
from arena.tournament.status import Screen
from arena.tournament.stopping import Stop

S = TypeVar("S", bound=Schedule)
Steps = Iterator[list[Record]]  # Each step of the loop gives the games that it has just stored.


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

    league: League
    options: Options

    def executor(self, notice: Callable[[str], None]) -> Executor:
        return choose_executor(self.options.workers, self.options.ray, self.options.logs, notice)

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
        job.league = tournament.load(job.league, skip_broken=options.skip_broken)
    league = job.league
    results = enter(
        Writer.open(
            options.results,
            Settings.of(league, job.kind),
            league.listed,
            league.boards,
            restart=options.restart,
            report=lambda now: status.update(now.waiting, now.done, now.total),
        )
    )
    schedule = job.begin(tournament, results)
    listeners = enter(closing(Listeners(results, status.notice, stop)))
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
                self.league = as_stored(self.league, results)
                self._replayed = {(name, self.league.bot(name).version) for name in replayed}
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
        return self.make(Stored(results.seed, keys, games, earlier, results.secret))

    def _stays(self, game: Played) -> bool:
        seats = zip(game.bots, game.faulted, strict=True)
        return not any(faulted and bot in self._replayed for bot, faulted in seats)
