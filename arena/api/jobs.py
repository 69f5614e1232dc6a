"""The jobs of `run`, `duel`, `tune` and `versus`: what each checks, shows and returns."""

import sys
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from arena.errors import InputError
from arena.league.loop import Tournament
from arena.league.play import Resumable, S, Steps, play
from arena.league.signals import Stop
from arena.model.bots import BotSpec, Clocks, Range
from arena.model.leagues import Endpoint, League
from arena.programs.description import MAX_RANGES, is_number, read_range, written_value
from arena.programs.paths import shown
from arena.ratings.sequential import Question
from arena.reports.league_reader import FileReader, Query
from arena.reports.standings import Standings
from arena.results.reader import Results
from arena.results.rows import Kind, Progress
from arena.schedules.duel import Duel, Versus
from arena.schedules.round_robin import SittingSchedule
from arena.schedules.rounds import RoundsSchedule, league_schedule
from arena.schedules.schedule import Stored
from arena.schedules.tuning import Tuning, ends, middle, tuning_league
from arena.seats.pool import Pool
from arena.terminal.live import LiveDisplay
from arena.terminal.tabular import StandingsView
from arena.terminal.text import plural
from arena.terminal.verdicts import DuelView, TuningView, VersusView
from arena.workers.executor import GameHost

R = TypeVar("R")
V = TypeVar("V", bound=DuelView | TuningView | VersusView)

_PIPE_PAUSE = 10.0  # seconds between the lines that give a pipe a duel's evidence
_IDLE_PAUSE = 1.0  # seconds of sleep at a time, so that a signal to another thread is heeded


@dataclass(frozen=True)
class Command:
    """A caller that owns the process. It has a result to print even if it is stopped."""

    report: Callable[[Any], None]
    # This says how to go on after a stop. It is told whether `restart` has had its effect.
    advice: Callable[[bool], str]


class _Shown(Resumable[S], Generic[S, R]):
    """A job with a live display and a result."""

    display: LiveDisplay
    result: R | None = None

    def perform(self, command: Command | None) -> R:
        """A program's standard output is its own, so only a command shows progress there."""

        def say_stopped(kind: type[BaseException] | None, *_: object) -> None:
            if kind is KeyboardInterrupt:
                advice = command.advice(self.begun) if command else self._advice()
                print(f"Stopped. Every finished game is kept. {advice}", file=sys.stderr)

        def report() -> None:
            if command and self.result is not None:
                command.report(self.result)

        with Stop(owns_process=bool(command)).listening() as stop:
            stop.cleanup.push(say_stopped)
            stop.cleanup.callback(report)
            self.display = stop.cleanup.enter_context(LiveDisplay(stderr=not command))
            self._open(stop)
            play(self, self.display, stop)
        assert self.result is not None
        return self.result

    def _open(self, stop: Stop) -> None:
        """Do whatever must come first, once there is a display."""

    def _advice(self) -> str:
        if self.options.restart and self.begun:
            return "The same call without restart goes on."
        return "The same call goes on."


@dataclass
class RunJob(_Shown[SittingSchedule | RoundsSchedule, StandingsView]):
    """A league, with its live standings and perhaps its web page."""

    kind = Kind.LEAGUE

    web: object  # It is False, True for the default address, or an `Endpoint`.

    def make(self, stored: Stored) -> SittingSchedule | RoundsSchedule:
        return league_schedule(self.league, stored)

    def perform(self, command: Command | None) -> StandingsView:
        """At a terminal, the command goes on serving the page after the last game."""
        self._url = ""
        self._page_stays = bool(command and self.web and _is_at_a_terminal())
        with ExitStack() as self._page:
            result = super().perform(command)
            if self._page_stays:
                with suppress(KeyboardInterrupt):  # The run has succeeded.
                    print(f"The page stays at {self._url} (Ctrl-C stops it)", file=sys.stderr)
                    while True:
                        time.sleep(_IDLE_PAUSE)
        return result

    def _open(self, stop: Stop) -> None:
        def close_page(kind: type[BaseException] | None, *_: object) -> None:
            if kind or stop.asked or not self._page_stays:
                self._page_stays = False
                self._page.close()

        if self.web:
            from arena.web.serving import serving

            where = self.web if isinstance(self.web, Endpoint) else None
            page = serving(self.options.results, where, hand_over=True)
            self._url = self._page.enter_context(page).url
            stop.cleanup.push(close_page)
            self.display.notice(f"The page is at {self._url}")
        for note in self.league.notes:
            self.display.notice(note)
        self.display.update(progress=Progress(waiting="planning"))

    def follow(self, tournament: Tournament, steps: Steps) -> Standings:
        cleanup, display = tournament.stop.cleanup, self.display
        reader = cleanup.enter_context(FileReader(self.options.results, for_organiser=True))

        @cleanup.callback
        def conclude() -> None:  # The last standings are shown even if the run ends early.
            self.result = StandingsView(reader.answer(Query()))
            display.update(standings=self.result.report.standings)

        display.notice(self._opening())
        for snapshot in reader.during(steps):
            display.update(standings=snapshot.standings, games=snapshot.games)
        return reader.standings()

    def _opening(self) -> str:
        missing, done = self.schedule.remaining, self.schedule.done
        path = shown(self.options.results)
        if not missing:
            return f"Nothing to play: {path} has all {plural(done, 'game')}."
        if isinstance(self.schedule, RoundsSchedule):
            return f"Playing the rounds of {self.league.schedule} into {path}."
        earlier = f", which has the other {done:,}" if done else ""
        return f"Playing {plural(missing, 'game')} into {path}{earlier}."


def _is_at_a_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


@dataclass
class _Match(_Shown[S, V]):
    """A job that answers a question about a bot. `named` is its results file, as it was given."""

    kind = Kind.DUEL
    _redraw = 0.5  # seconds

    named: Path

    def follow(self, tournament: Tournament, steps: Steps) -> None:
        if self.schedule.remaining:
            self.display.notice(f"Playing {self._to_play()} into {self.named}.")
        else:
            self.display.notice(
                f"No game was played: this result is read back from {self.named}, where an "
                "earlier run stored its games. --restart plays new ones."
            )
        due = 0.0
        try:
            for _ in steps:
                if time.monotonic() >= due:
                    self._draw()
                    due = time.monotonic() + self._redraw
        except KeyboardInterrupt:  # A stopped match has figures to give, and a failed one has none.
            self.result = self._outcome()
            raise
        self.result = self._outcome()

    def _draw(self) -> None:
        self.display.update(panel=self._outcome().lines)

    @abstractmethod
    def _to_play(self) -> str: ...

    @abstractmethod
    def _outcome(self) -> V: ...


@dataclass
class DuelJob(_Match[Duel, DuelView]):
    """A duel, with its evidence between the two bounds."""

    _redraw = 0.2

    max_games: int
    question: Question

    def make(self, stored: Stored) -> Duel:
        return Duel(self.league, stored, self.max_games, self.question)

    def _open(self, stop: Stop) -> None:
        # The cap is seldom reached, so the share done and the time left would mislead.
        self.display.shows_total = False
        self._line_due = time.monotonic() + _PIPE_PAUSE

    def _to_play(self) -> str:
        return f"up to {plural(2 * self.schedule.deals, 'game')}"

    def _draw(self) -> None:
        view = DuelView.of(self.league, self.schedule.evidence)
        self.display.update(panel=view.lines)
        if self.display.is_pipe and time.monotonic() >= self._line_due:
            self._line_due = time.monotonic() + _PIPE_PAUSE
            self.display.notice(view.line())

    def _outcome(self) -> DuelView:
        duel = self.schedule
        with Results(self.options.results) as results:
            identical, compared = duel.identical(results)
        return replace(
            DuelView.of(self.league, duel.evidence),
            stopped=bool(duel.remaining),
            identical=identical,
            compared=compared,
            faults=dict(duel.faults),
            results=self.named,
        )


@dataclass
class TuneJob(_Match[Tuning, TuningView]):
    """A tuning. Its league is only the settings until each range has its start."""

    kind = Kind.TUNING

    bot: BotSpec
    against: BotSpec | None
    ranges: Mapping[str, Range]
    games: int

    def make(self, stored: Stored) -> Tuning:
        return Tuning(self.league, stored, self.ranges, self.games)

    def _open(self, stop: Stop) -> None:
        with stop.interruptible():
            timeout = self.league.clocks.start
            self.ranges = _with_starts(self.ranges, self.bot, timeout, self.display.notice)
        self.league = tuning_league(self.league, self.bot, self.ranges, self.against)

    def prepare(self, tournament: Tournament) -> bool:
        has_games = super().prepare(tournament)
        if has_games and self.options.ray is None:  # It may be that only a node can load the bot.
            with tournament.stop.interruptible():
                _check_ends(self.league, self.ranges, self.options.logs)
        return has_games

    def _to_play(self) -> str:
        trials, match = 2 * self.schedule.trials, self.schedule.match_games
        return f"{plural(trials, 'game')} of trials and a closing match of {match:,}"

    def _outcome(self) -> TuningView:
        return TuningView.of(self.bot, self.ranges, self.schedule, self.named)


@dataclass
class VersusJob(_Match[Versus, VersusView]):
    """The duels of `stats --versus`, one for each phase."""

    _redraw = 1.0  # The intervals take longer to work out than a game does to play.

    bot: str
    other: str
    games: int

    def make(self, stored: Stored) -> Versus:
        return Versus(self.league, stored, self.games)

    def _to_play(self) -> str:
        return plural(self.schedule.remaining, "game")

    def _outcome(self) -> VersusView:
        return VersusView(self.bot, self.other, self.schedule.costs(), self.named)


def chosen_ranges(texts: Sequence[str], bot: BotSpec) -> Mapping[str, Range]:
    """The ranges of --option, or else all that the bot's own table has."""
    if len(texts) > MAX_RANGES:
        raise InputError(f"at most {MAX_RANGES} options can be tuned at once")
    ranges: dict[str, Range] = {}
    for text in texts:
        try:
            name, each = read_range(text)
        except ValueError as error:
            raise InputError(f"--option {text[:80]}: {error}") from error
        if name in ranges:
            raise InputError(f"--option gives {name} two ranges. Remove one")
        ranges[name] = replace(each, start=bot.tune[name].start) if name in bot.tune else each
    if not (ranges or bot.tune):
        raise InputError(
            f"{bot.name} has no ranges to tune. Add --option NAME=LOW..HIGH, such as "
            "--option margin=0..10, or write them under [bots.tune] in the file of --league"
        )
    return ranges or bot.tune


def _with_starts(
    ranges: Mapping[str, Range], bot: BotSpec, timeout: float, notice: Callable[[str], None]
) -> dict[str, Range]:
    """The ranges, each with a start: its own, or the bot's value, or else its middle.

    An option that is a float gets a continuous range, even if its ends were written whole.
    """
    with Pool() as pool:
        defaults = pool.option_defaults(bot, list(ranges), Clocks(start=timeout))
    own = {**defaults, **bot.options}
    started, guessed = {}, []
    for name, each in ranges.items():
        start = own.get(name) if each.start is None else each.start
        if start is None:
            start = middle(each)
            guessed.append(f"{name} = {written_value(start)}")
        elif not (each.choices or is_number(start)):
            raise InputError(
                f"{name} is now {written_value(start)}, which is not a number. Give it "
                "choices under [bots.tune] in a league file, as in "
                f"{name} = {{ choices = [true, false] }}"
            )
        started[name] = each = replace(each, start=start)
        if each.whole and not each.choices and isinstance(defaults.get(name, start), float):
            started[name] = replace(each, low=float(each.low), high=float(each.high))
    if guessed:
        notice(f"Starting from {', '.join(guessed)}, since {bot.name} shows no value of its own.")
    return started


def _check_ends(league: League, ranges: Mapping[str, Range], logs: Path) -> None:
    """Refuse a range that the bot refuses, which would otherwise spoil game after game."""
    bot = league.bots[0]
    with closing(GameHost(league, logs)) as host:
        for options in ends(ranges):
            if fault := host.check(replace(bot, options={**bot.options, **options})):
                if host.check(bot):
                    return  # The range is not the cause, and loading the bot will say what is.
                values = ", ".join(
                    f"{name} = {written_value(each)}" for name, each in options.items()
                )
                raise InputError(
                    f"{bot.name} cannot start with {values[:400]}: {fault.message}\n"
                    "Tune only values that it accepts, in any combination."
                )
