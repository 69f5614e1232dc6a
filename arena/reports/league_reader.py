"""Reading a league. The terminal, the page and gRPC all get their figures here.

`FileReader` reads a results file. The client's `RemoteReader` asks a server, which answers from a
`FileReader` of its own, in a `ReaderProcess`.
"""

import io
import os
import pickle
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self, TypeVar, cast

from arena import helper_process
from arena.errors import ArenaError, InputError, suggestion
from arena.model.bots import EARLIER, BotSpec, Failed
from arena.model.games import Record
from arena.reports.marks import MarkSheet, baselines_of, mark_sheet
from arena.reports.standings import LATEST_GAMES, Matchup, Snapshot, Standings, Version
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.rows import Entrant, Game, Progress

if TYPE_CHECKING:
    from arena.reports.rater import FileRater

T = TypeVar("T")

GRID_BOTS = 16  # how many of the best bots are in the head-to-head grid

_MIN_PAUSE = 0.2  # seconds between two ratings for a live display
_SHARE_OF_A_CORE = 0.02  # for a live display's ratings
_POLL_INTERVAL = 0.25
_ENDED = "the process that rates the games has ended. Start the server again"


@dataclass(frozen=True)
class Query:
    """What a report should hold besides the standings. `bot` keeps those parts to one bot."""

    anchor: str | None = None  # This bot is put at 1500, in place of the league's choice.
    bot: str | None = None
    head_to_head: bool = False
    close: bool = False
    versions: bool = False
    baselines: bool = False


@dataclass(frozen=True)
class Report:
    """Figures that all rest on the same games. A part that was not asked for is None."""

    standings: Standings
    head_to_head: Sequence[Matchup] | None = None
    close: Sequence[Matchup] | None = None
    versions: Sequence[Version] | None = None
    baselines: MarkSheet | None = None

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `arena standings`."""
        data = self.standings.to_dict()
        for key, matchups in (("head_to_head", self.head_to_head), ("close", self.close)):
            if matchups is not None:
                data[key] = list(map(asdict, matchups))
        if self.versions is not None:
            data["versions"] = [version.to_dict() for version in self.versions]
        if self.baselines is not None:
            data["baselines"] = self.baselines.to_list()
        return data


class Outline(NamedTuple):
    """What a list of games or a replay needs to know of the league, without rating it."""

    name: str
    served: bool
    last_game: int
    boards: Collection[str]
    faulty_bots: Collection[str]


class Throttle:
    """A limit on how often costly work is done, so that it takes a small share of a core."""

    _due: float | None = None

    def is_due(self) -> bool:
        return self._due is None or time.monotonic() >= self._due

    def run(self, work: Callable[[], T]) -> T:
        """Do the work now, and put off the next time by what it has cost."""
        started = time.thread_time()
        result = work()
        # The first rating reads every game, so it says nothing of the next one's cost.
        cost = 0.0 if self._due is None else time.thread_time() - started
        self._due = time.monotonic() + max(cost / _SHARE_OF_A_CORE, _MIN_PAUSE)
        return result


class LeagueReader(ABC):
    """A league's results, wherever they are."""

    # The bots that the league file has now, and that have yet to be run as they are.
    unplayed: Sequence[BotSpec | Failed] = ()

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *exception: object) -> None: ...

    def standings(self) -> Standings:
        """The standings of every game stored so far."""
        return self.answer(Query()).standings

    def report(self, query: Query) -> Report:
        """The answer to a user's query, whose bots must be in the table."""
        report = self.answer(query)
        for name in (query.anchor, query.bot):
            require_bot(name, (row.name for row in report.standings.bots))
        return report

    def find(self, text: str) -> tuple[str, str | None]:
        """The name and the version that `mine@3` or `mine@previous` stands for.

        `mine` has None for a version. With `keep_versions`, the league has a bot of the very name
        `mine@3`, which comes first.
        """
        found = EARLIER.fullmatch(text)
        try:
            versions = self.entrants(text)
        except InputError:
            if not found:
                raise
        else:
            has_left = found and not any(bot.counts for bot in versions)
            return versions[-1].name, versions[-1].version if has_left else None
        name, which = found.groups()
        versions = self.entrants(name)
        if which.isdecimal():
            matching = [bot for bot in versions if bot.number == int(which)]
            problem = f"the versions of {name} go from 1 to {len(versions)}"
        else:
            today = {bot.name: bot.version for bot in self.unplayed if isinstance(bot, BotSpec)}
            matching = [bot for bot in versions if bot.is_earlier(today.get(bot.key[0]))]
            problem = f"{name} has no earlier version in these results. Write --bot {name}"
        if not matching:
            raise InputError(problem)
        return matching[-1].name, matching[-1].version

    @abstractmethod
    def answer(self, query: Query) -> Report:
        """A report, in which a bot that is not in the table has no matchups and anchors nothing."""

    @abstractmethod
    def entrants(self, name: str) -> list[Entrant]:
        """Every version of a bot, oldest first. Raises `InputError` if there is no such bot."""

    @abstractmethod
    def outline(self) -> Outline: ...

    @abstractmethod
    def games(
        self, bot: str | None, version: str | None, *, faults: bool, everything: bool
    ) -> Iterator[Game]:
        """As `Results.games`, oldest first."""

    @abstractmethod
    def replay(self, game: int, *, positions: bool = True) -> tuple[Game, Record]:
        """A game and its moves. A caller that needs no `positions` may get them sooner."""

    @abstractmethod
    def watch(self) -> Iterator[Snapshot | Progress]:
        """The league as it changes, for ever. A `Progress` says why there is nothing to show."""

    def why_faults_are_blank(self) -> str | None:
        """What the user must do to see the messages of their own faults, if anything."""
        return None


class FileReader(LeagueReader):
    """A results file, which a run may be writing. It is opened at first use. Thread-safe.

    Only standings that are `for_organiser` quote what a bot said when it failed to load.
    """

    def __init__(self, path: Path, *, for_organiser: bool = False) -> None:
        self.path, self._for_organiser = path, for_organiser
        self._opening, self._rating = threading.Lock(), threading.RLock()
        self._results: Results | None = None
        self._rater: FileRater | None = None

    def __exit__(self, *exception: object) -> None:
        for results in (self._results, self._rater and self._rater.results):
            if results:
                results.close()

    @property
    def results(self) -> Results:
        """Raises `NoResults` until the file exists."""
        with self._opening:
            self._results = self._results or Results(self.path)
        return self._results

    def answer(self, query: Query) -> Report:
        with self._rating:
            file_rater = self._file_rater()
            standings, rater = file_rater.standings(query.anchor), file_rater.rater
            head_to_head = rater.matchups(query.bot) if query.head_to_head else None
            close = rater.close_matchups(query.bot) if query.close else None
            marks = self._marks(standings) if query.baselines else None
        if marks and query.bot:
            marks = replace(marks, rows=[row for row in marks.rows if row.name == query.bot])
        versions = None
        if query.versions and query.bot:
            versions = self.versions(query.bot, standings, query.anchor)
        return Report(standings, head_to_head, close, versions, marks)

    def versions(self, name: str, now: Standings, anchor: str | None = None) -> list[Version]:
        from arena.reports.rater import versions_of  # Listing games needs no NumPy.

        return versions_of(name, self.results, now, anchor)

    def entrants(self, name: str) -> list[Entrant]:
        if not (versions := self.results.entrants(name)):
            require_bot(name, (bot.name for bot in self.results.entrants()))
        return versions

    def outline(self) -> Outline:
        results, settings = self.results, self.results.settings
        boards = set(results.board_names().values())
        return Outline(
            settings.name, settings.served, results.last_id(), boards, results.faulty_bots()
        )

    def games(
        self, bot: str | None, version: str | None, *, faults: bool, everything: bool
    ) -> Iterator[Game]:
        return self.results.games(bot=bot, version=version, faults=faults, everything=everything)

    def replay(self, game: int, *, positions: bool = True) -> tuple[Game, Record]:
        return self.results.game(game), self.results.record(game)

    def snapshot(self, *, charts: bool = False) -> Snapshot:
        """What a live display shows, with every game stored so far. The page needs `charts`."""
        with self._rating:
            file_rater = self._file_rater()
            # Progress is read first, so that the snapshot of a run that has ended has every game.
            progress, _ = _activity(file_rater.results, count=0)
            standings = file_rater.standings()
            _, games = _activity(file_rater.results)
            snapshot = Snapshot(standings, progress, games)
            if not charts:
                return snapshot
            best = [row.name for row in standings.bots[:GRID_BOTS]]
            grid = [file_rater.rater.matchups(name, among=GRID_BOTS) for name in best]
            marked = not file_rater.results.settings.served and baselines_of(file_rater.results)
            marks = self._marks(standings) if marked else None
            return snapshot._replace(history=file_rater.rater.history(), grid=grid, marks=marks)

    def matchups(self, name: str) -> list[Matchup]:
        """One bot against each other bot, as of the last rating."""
        with self._rating:
            return self._file_rater().rater.matchups(name)

    def during(self, steps: Iterable[object]) -> Iterator[Snapshot]:
        """Run through `steps`. Yields a snapshot first, and after a step whenever one is due."""
        throttle = Throttle()
        yield throttle.run(self.snapshot)
        for _ in steps:
            if throttle.is_due():
                yield throttle.run(self.snapshot)

    def watch(self) -> Iterator[Snapshot | Progress]:
        throttle, standings = Throttle(), Standings()
        while True:
            try:
                if throttle.is_due():
                    standings = throttle.run(self.standings)
                progress, games = _activity(self.results)
            except NoResults:
                yield Progress(waiting=f"waiting for a run to create {self.path}")
            else:
                if not progress.running:
                    progress = replace(progress, waiting="no run or server is playing now")
                yield Snapshot(standings, progress, games)
            time.sleep(_POLL_INTERVAL)

    def _marks(self, standings: Standings) -> MarkSheet:
        """`standings` are those of the last rating."""
        results, rater = self._file_rater().results, self._file_rater().rater
        shares = {name: rater.shares_above(name) for name in baselines_of(results)}
        private = self._for_organiser
        return mark_sheet(results, standings, shares, self.unplayed, for_organiser=private)

    def _file_rater(self) -> "FileRater":
        from arena.reports.rater import FileRater  # Listing games needs no NumPy.

        if self._rater is None:
            self._rater = FileRater(self._results_to_rate(), for_organiser=self._for_organiser)
        return self._rater

    def _results_to_rate(self) -> Results:
        return self.results


def require_bot(name: str | None, known: Iterable[str]) -> None:
    if name is not None and name not in (names := sorted(set(known))):
        if (found := EARLIER.fullmatch(name)) and found[1] in names:
            raise InputError(
                f"the table has {found[1]}, and no row named {name}. Write {found[1]}, or enter "
                "its earlier versions with keep_versions. 'arena stats', 'review' and 'games' "
                f"take --bot {name}"
            )
        raise InputError(f"these results have no bot {name!r}. {suggestion(name, names)}")


def _activity(results: Results, count: int = LATEST_GAMES) -> tuple[Progress, list[Game]]:
    """How the run is getting on, and its latest games."""
    results.database.follow()
    if results.database.is_blank():  # This is the middle of --restart.
        return Progress(), []
    return results.progress(), list(results.games(newest_first=True, limit=count))


class ReaderProcess:
    """A helper process that holds a `FileReader`. Threads may share one.

    SQLite and NumPy release the GIL hundreds of times for one rating, so a thread would keep
    waiting for the games, and they for it.
    """

    def __init__(self, helper: helper_process.Helper) -> None:
        self._helper, self._lock = helper, threading.Lock()

    def call(self, function: Callable[..., T], *args: object) -> T:
        """Run `function(reader, *args)` there. It must be a module's own function."""
        assert self._helper.stdin
        with self._lock:
            with suppress(OSError):  # It has ended, and `receive` says so.
                os.write(self._helper.stdin.fileno(), pickle.dumps((function, args)))
            return cast(T, helper_process.receive(self._helper, _ENDED))


@contextmanager
def reader_process(path: Path) -> Iterator[ReaderProcess]:
    """Start one, for a server that has no page whose process it could share."""
    with helper_process.start(_read, str(path)) as helper:
        yield ReaderProcess(helper)


def answer_calls(parent: BinaryIO, reader: FileReader) -> None:
    """In the helper: do what `ReaderProcess.call` asks, until the parent has gone."""
    requests = io.BufferedReader(cast(Any, parent))
    while requests.peek(1):
        function, args = pickle.load(requests)
        try:
            helper_process.send(function(reader, *args))
        except ArenaError as error:
            helper_process.send(ArenaError(str(error)))  # Not every subclass can be unpickled.


def _read(parent: BinaryIO, path: str) -> None:
    with FileReader(Path(path)) as reader:
        answer_calls(parent, reader)
