"""Duels, tunings and the cost of each phase, as people see them."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from rich.text import Text

from arena.model.bots import BotSpec, Range
from arena.model.leagues import League
from arena.programs.description import split_options, written_value
from arena.ratings.sequential import Estimate, Evidence, Question, Verdict
from arena.reports.standings import Rows
from arena.schedules.duel import WHOLE_GAME, Cost
from arena.schedules.tuning import Options, Tuning, share
from arena.terminal.screen import GAP, Cell, console, grid, say, shorten, show
from arena.terminal.tabular import Table, Tabular
from arena.terminal.text import percent, plain, plural

_DUEL_WIDTH = 80
_LEFT, _RIGHT = "not stronger", "stronger"
_MAX_WIDTH = 100
_MIN_BAR = 10
_FIELDS = ("phase", "games", *Estimate._fields, "faults")
_NEAR = 0.04  # of a range: a value so near a bound is taken to be held back by it
_OTHER_LINES = 9  # of the live display, besides those of the options


@dataclass(frozen=True, repr=False)
class DuelView(Tabular):
    """A duel's evidence so far. It is immutable, so another thread may draw it."""

    new: str
    old: str
    question: Question
    verdict: Verdict
    log_ratio: float
    counts: tuple[int, ...]
    score: float
    estimate: Estimate | None
    # The rest is filled in at the end.
    stopped: bool = False  # by a signal
    identical: int = 0  # the deals, of those `compared`, whose two games had the same moves
    compared: int = 0
    faults: Mapping[str, int] = field(default_factory=dict)
    results: Path = Path()

    @classmethod
    def of(cls, league: League, evidence: Evidence) -> Self:
        new, old = (bot.name for bot in league.bots[:2])
        seen = evidence.log_ratio, evidence.counts, evidence.score, evidence.estimate()
        return cls(new, old, evidence.question, evidence.verdict, *seen)

    @property
    def games(self) -> int:
        return 2 * sum(self.counts)

    @property
    def elo(self) -> float | None:
        """How far `new` is ahead. `low` and `high` are the ends of its interval, where known."""
        return self.estimate.elo if self.estimate else None

    @property
    def low(self) -> float | None:
        return self.estimate.low if self.estimate else None

    @property
    def high(self) -> float | None:
        return self.estimate.high if self.estimate else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.value,
            "new": self.new,
            "old": self.old,
            "games": self.games,
            "score": round(self.score, 4),
            **_gap_to_dict(self.estimate),
            "deals": list(self.counts),
            "llr": round(self.log_ratio, 3),
            "bounds": [round(bound, 3) for bound in self.question.bounds],
            **asdict(self.question),
            "identical": self.identical,
            "compared": self.compared,
            "faults": dict(self.faults),
            "results": str(self.results),
        }

    def table(self) -> Table:
        figures = self._figures(self.new, self.old)
        rows = [list(figures.values())]
        return Table(self.sentence(), "<<<", list(figures), rows, list(self._remarks()))

    def show(self) -> None:
        """Print the end of a duel. The verdict is the last line."""
        screen = console()
        if screen.is_terminal:
            show([*self.lines(screen.width), Text()])
        say(*self._remarks())
        _show_verdict(self.sentence())

    def lines(self, width: int) -> list[Text]:
        width = min(width, _DUEL_WIDTH)
        lines = [Text(), *self._gauge(width), Text()]
        if self.games:
            new, old = (shorten(name, max(8, (width - 44) // 2)) for name in (self.new, self.old))
            rows = self._figures(new, old)
            lines += [Text.assemble((f"{title:<7}", "dim"), text) for title, text in rows.items()]
        return lines

    def line(self) -> str:
        """The evidence in one line, for a pipe."""
        lower, upper = self.question.bounds
        return (
            f"Evidence {self.log_ratio:+.2f} (stops at {lower:+.2f} or {upper:+.2f}) "
            f"after {plural(self.games, 'game')}. Elo {_gap_text(self.estimate)}"
        )

    def sentence(self) -> str:
        """The verdict. It claims what the test has rejected, which depends on the question."""
        new, old, question = self.new, self.old, self.question
        basis = f"Elo {_gap_text(self.estimate)} after {plural(self.games, 'game')}"
        match self.verdict:
            case Verdict.STRONGER if question.elo0 < 0:
                claim = f"{new} is less than {-question.elo0:g} Elo below {old}, if at all"
            case Verdict.STRONGER if question.elo0 > 0:
                claim = f"{new} is over {question.elo0:g} Elo stronger than {old}"
            case Verdict.STRONGER:
                claim = f"{new} is stronger than {old}"
            case Verdict.NOT_STRONGER if question.elo1 > 0:
                claim = f"{new} is not stronger than {old} by {question.elo1:g} Elo or more"
            case Verdict.NOT_STRONGER:
                by = f" by over {-question.elo1:g} Elo" if question.elo1 else ""
                claim = f"{new} is weaker than {old}{by}"
            case _:
                claim = f"It is undecided whether {new} is stronger than {old}"
                basis += "" if self.stopped else ", and a higher --max-games goes on from there"
        return f"{claim}: {basis}."

    def _figures(self, new: str, old: str) -> dict[str, str]:
        lost, behind, level, ahead, won = self.counts
        return {
            "Score": f"{new} above {old} in {percent(self.score)} of {self.games:,} games",
            "Deals": f"{won + ahead:,} won, {level:,} level, {lost + behind:,} lost",
            "Elo": _gap_text(self.estimate),
        }

    def _remarks(self) -> Iterator[str]:
        if self.identical:
            first = "the first " if 2 * self.compared < self.games else ""
            yield (
                f"In {self.identical:,} of {first}{plural(self.compared, 'deal')} both games were "
                "the same, move for move: there the two bots did not differ."
            )
        for name, count in self.faults.items():
            yield f"{name} faulted in {plural(count, 'game')}, which placed it last."

    def _gauge(self, width: int) -> list[Text]:
        lower, upper = self.question.bounds
        length = max(11, width - len(_LEFT) - len(_RIGHT) - 6)

        def column(value: float) -> int:
            return round((min(max(value, lower), upper) - lower) / (upper - lower) * (length - 1))

        zero, here = column(0), column(self.log_ratio)
        colour = "green" if self.log_ratio > 0 else "red" if self.log_ratio < 0 else ""
        track = _slider(length, zero, here, ("┊", "dim"), colour)
        value = f"{self.log_ratio:+.2f}"
        before = min(max(0, here - len(value) // 2), max(0, length - len(value)))
        return [
            Text.assemble((_LEFT, "red"), " ◀ ", track, " ▶ ", (_RIGHT, "green")),
            Text.assemble(
                (f"{lower:+.2f}".rjust(len(_LEFT)), "dim"),
                f"   {' ' * before + value:<{length}}   ",
                (f"{upper:+.2f}", "dim"),
            ),
        ]


@dataclass(frozen=True)
class VersusView:
    """The costs so far. It is immutable, so another thread may draw it."""

    bot: str
    other: str
    costs: Sequence[Cost]
    results: Path = Path()

    def to_dict(self) -> dict[str, Any]:
        phases = [dict(zip(_FIELDS, _values(cost), strict=True)) for cost in self.costs]
        results = str(self.results)
        return {"bot": self.bot, "versus": self.other, "phases": phases, "results": results}

    def csv_rows(self) -> Rows:
        yield _FIELDS
        yield from map(_values, self.costs)

    def show(self) -> None:
        show([*self.lines(console().width), Text()])
        if faults := sum(cost.faults for cost in self.costs):
            say(
                f"The figures include {plural(faults, 'fault')}, each a last place. A bot that "
                "plans ahead may fail after another's moves. "
                f"'arena games {self.results} --faults' lists them."
            )
        _show_verdict(self.sentence())

    def lines(self, width: int) -> list[Text]:
        bot, other = (shorten(name, 18) for name in (self.bot, self.other))
        header = ["Phase", "Games", "Elo", "95% interval"]
        rows: list[list[Cell]] = [[c.phase, f"{c.games:,}", *_gap(c.estimate)] for c in self.costs]
        table = grid("<>>>", header, rows)
        room = min(width, _MAX_WIDTH) - table[0].cell_len - GAP
        if room >= _MIN_BAR:
            for line, bar in zip(table[1:], self._bars(room), strict=True):
                line.append(" " * (table[0].cell_len + GAP - line.cell_len)).append_text(bar)
                line.rstrip()
        return [Text(), Text(f"What {bot} gains when {other} plays a phase", "bold"), *table]

    def sentence(self) -> str:
        """It names a phase only if the interval leaves out zero."""
        known = [(c.phase, c.estimate) for c in self.costs if c.estimate and c.phase != WHOLE_GAME]
        costly = [(phase, gap) for phase, gap in known if gap.low is not None and gap.low > 0]
        if not costly:
            return (
                f"No phase is shown to cost {self.bot} anything against {self.other}. "
                "A higher --games goes on from here, and narrows the intervals."
            )
        phase, gap = max(costly, key=lambda pair: pair[1].elo)
        close = [name for name, each in costly if name != phase and _overlap(each, gap)]
        doubt = f", though {' or '.join(close)} may cost as much" if close else ""
        size = f"at least {gap.low:.0f}" if gap.high is None else f"about {gap.elo:.0f}"
        return f"The {phase} phase costs {self.bot} most: {size} Elo{doubt}."

    def _bars(self, width: int) -> list[Text]:
        ends = [end for cost in self.costs for end in cost.estimate or () if end is not None]
        left, right = min([-1, *ends]), max([1, *ends])

        def column(elo: float) -> int:
            return round((elo - left) / (right - left) * (width - 1))

        bars = []
        for cost in self.costs:
            cells = [("┊" if place == column(0) else " ", "dim") for place in range(width)]
            if gap := cost.estimate:
                low = left if gap.low is None else gap.low
                high = right if gap.high is None else gap.high
                colour = "red" if low > 0 else "green" if high < 0 else "yellow"
                for place in range(column(low), column(high) + 1):
                    cells[place] = ("━", colour)
                cells[column(gap.elo)] = ("●", colour)
            bars.append(Text.assemble(*cells))
        return bars


def _values(cost: Cost) -> list[object]:
    return [cost.phase, cost.games, *_gap_to_dict(cost.estimate).values(), cost.faults]


def _gap(estimate: Estimate | None) -> tuple[str, str]:
    return (f"{round(estimate.elo):+}", _interval_text(estimate)) if estimate else ("-", "-")


def _overlap(lower: Estimate, higher: Estimate) -> bool:
    return lower.high is None or higher.low is None or lower.high >= higher.low


@dataclass(frozen=True, repr=False)
class TuningView(Tabular):
    """A tuning so far. It is immutable, so another thread may draw it."""

    bot: BotSpec
    ranges: Mapping[str, Range]
    options: Options
    games: int
    faults: int
    match_games: int
    lead: Estimate | None
    finished: bool
    results: Path

    @classmethod
    def of(cls, bot: BotSpec, ranges: Mapping[str, Range], tuning: Tuning, results: Path) -> Self:
        games = min(tuning.done, 2 * tuning.trials)
        match_games, lead = tuning.lead()
        finished = not tuning.remaining
        return cls(
            bot, ranges, tuning.options, games, tuning.faults, match_games, lead, finished, results
        )

    @property
    def better(self) -> bool:
        return bool(self.finished and self.lead and (self.lead.low or 0) > 0)

    @property
    def at_bound(self) -> list[str]:
        numbers = {name: each for name, each in self.ranges.items() if not each.choices}
        shares = {name: share(each, self.options[name]) for name, each in numbers.items()}
        return [name for name in shares if abs(shares[name] - 0.5) > 0.5 - _NEAR]

    def to_dict(self) -> dict[str, Any]:
        return {
            "bot": self.bot.name,
            "options": self.options,
            "start": {name: each.start for name, each in self.ranges.items()},
            **_gap_to_dict(self.lead),
            "better": self.better,
            "at_bound": self.at_bound,
            "games": self.games,
            "match_games": self.match_games,
            "faults": self.faults,
            "results": str(self.results),
        }

    def table(self) -> Table:
        rows = [
            [name, written_value(each.start), written_value(self.options[name])]
            for name, each in self.ranges.items()
        ]
        header = ["Option", "Start", "Tuned"]
        return Table(self.sentence(), "<>>", header, rows, list(self._remarks()))

    def show(self, typed: str) -> None:
        """Print the end of a tuning, for the BOT that was `typed`. The verdict is the last line."""
        show([Text(), *self._table(list(self.ranges), console().width), Text()])
        say(*self._remarks())
        if self.better:
            options = {**self.bot.options, **self.options}
            say("Make these its options, in its entry of a league file or in its bot.toml:")
            print(plain(f"  options = {written_value(options)}"))
            if suffixed := self._suffixed(typed):
                say("Or name it like this in any command:")
                print(plain(f"  {suffixed}"))
        if self.at_bound or self.faults or self.better:
            print()
        _show_verdict(self.sentence())

    def sentence(self) -> str:
        if not self.finished:
            played = plural(self.games, "game")
            return f"These are the values after {played}, not yet put to the test."
        basis = f"Elo {_gap_text(self.lead)} in {plural(self.match_games, 'game')} on fresh deals"
        if self.better:
            return f"The tuned options are stronger than the starting ones: {basis}."
        if self.lead and self.lead.high is not None and self.lead.high < 0:
            return (
                f"Tuning found nothing better, and its values are weaker: {basis}. "
                "Keep the starting ones. Narrower ranges make for finer steps."
            )
        return (
            f"Tuning found nothing that is shown to be better than the starting options: {basis}. "
            "A higher --games goes on from here."
        )

    def lines(self, width: int) -> list[Text]:
        """The live panel. On a short screen it keeps the options that have moved most."""
        room = max(console().height - _OTHER_LINES, 3)
        shown = set(sorted(self.ranges, key=self._moved, reverse=True)[:room])
        lines = [Text(), *self._table([name for name in self.ranges if name in shown], width)]
        if hidden := len(self.ranges) - len(shown):
            lines.append(Text(f"and {hidden} that have moved less", "dim"))
        if self.lead:
            match = f"Elo {_gap_text(self.lead)} against the starting options"
            lines += [Text(), Text.assemble(("Closing match  ", "dim"), match)]
        return lines

    def _remarks(self) -> Iterator[str]:
        for name in self.at_bound:
            end = "lower" if share(self.ranges[name], self.options[name]) < 0.5 else "upper"
            yield f"{name} is stuck at its {end} bound. Widen its range, if the bot allows."
        if self.faults:
            yield (
                f"{self.bot.name} faulted in {plural(self.faults, 'game')}, and the search "
                f"took each for a loss. 'arena games {self.results} --faults' lists them."
            )

    def _table(self, names: list[str], width: int) -> list[Text]:
        header = ["Option", "Start ○", "Tuned ●"]
        rows: list[list[Cell]] = [
            [
                shorten(name, 24),
                shorten(written_value(self.ranges[name].start), 16),
                Text(shorten(written_value(self.options[name]), 16), "bold"),
            ]
            for name in names
        ]
        numbers = [self.ranges[name] for name in names if not self.ranges[name].choices]
        left = max((len(written_value(each.low)) for each in numbers), default=0)
        right = max((len(written_value(each.high)) for each in numbers), default=0)
        used = grid("<>>", header, rows)[0].cell_len + GAP
        length = min(width, _MAX_WIDTH) - used - left - right - 2
        if length < _MIN_BAR:
            return grid("<>>", header, rows)
        for row, name in zip(rows, names, strict=True):
            row.append(self._track(name, length, left))
        return grid("<>><", [*header, "Range"], rows)

    def _track(self, name: str, length: int, margin: int) -> Text:
        option, value = self.ranges[name], self.options[name]
        if option.choices:
            track = Text(" ").join(
                Text(plain(written_value(each)), "cyan" if each == value else "dim")
                for each in option.choices
            )
            track.truncate(length + margin, overflow="ellipsis")
            return track
        start, here = (round(share(option, each) * (length - 1)) for each in (option.start, value))
        track = _slider(length, start, here, ("○", ""), "cyan")
        low, high = f"{written_value(option.low):>{margin}} ", f" {written_value(option.high)}"
        return Text.assemble((low, "dim"), track, (high, "dim"))

    def _moved(self, name: str) -> float:
        option, value = self.ranges[name], self.options[name]
        if option.choices:
            return float(value != option.start)
        return abs(share(option, value) - share(option, option.start))

    def _suffixed(self, typed: str) -> str | None:
        """The BOT with the tuned options. Commands and addresses take none."""
        if not self.bot.is_python:
            return None
        name, options = split_options(typed)
        options |= self.options
        pairs = ",".join(f"{key}={written_value(each)}" for key, each in options.items())
        return shlex.quote(name + ("," if re.search(r"(?i)\.py:\w+$", name) else ":") + pairs)


def _show_verdict(sentence: str) -> None:
    screen = console()
    screen.print(Text(plain(sentence), "bold"), soft_wrap=not screen.is_terminal)


def _slider(length: int, start: int, here: int, start_mark: tuple[str, str], colour: str) -> Text:
    """A track with a marker that has moved from `start` to `here`."""
    cells = [("─", "dim")] * length
    cells[min(start, here) : max(start, here)] = [("━", colour)] * abs(here - start)
    cells[start], cells[here] = start_mark, ("●", colour)
    return Text.assemble(*cells)


def _gap_text(estimate: Estimate | None) -> str:
    if estimate is None:
        return "unknown"
    if (estimate.low is None) != (estimate.high is None):  # a clean sweep gives only a bound
        return _interval_text(estimate)
    return f"{round(estimate.elo):+} (95%: {_interval_text(estimate)})"


def _interval_text(estimate: Estimate) -> str:
    match estimate.low, estimate.high:
        case float(low), None:
            return f"at least {round(low):+}"
        case None, float(high):
            return f"at most {round(high):+}"
    return f"{round(estimate.low or 0):+} to {round(estimate.high or 0):+}"


def _gap_to_dict(estimate: Estimate | None) -> dict[str, float | None]:
    if estimate is None:
        return dict.fromkeys(Estimate._fields)
    return {key: value and round(value, 1) for key, value in estimate._asdict().items()}
