"""A tuning as people see it: each option on its range, and what the closing match says."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rich.text import Text

from arena.loading.options import split_options, written_value
from arena.model.ranges import Range
from arena.model.specs import BotSpec
from arena.ratings.sequential import Estimate
from arena.schedules.spsa import Options, share
from arena.schedules.tuning import Tuning
from arena.terminal.estimates import gap_text, gap_to_dict
from arena.terminal.folding import say
from arena.terminal.screen import GAP, Cell, Lines, console, grid, shorten
from arena.terminal.tabular import Table, Tabular
from arena.terminal.text import plain, plural

_MAX_WIDTH = 100
_MIN_TRACK = 10
_NEAR = 0.04  # of a range: a value so near a bound is taken to be held back by it
_OTHER_LINES = 9  # of the live display, besides those of the options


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
        numbers = ((name, each) for name, each in self.ranges.items() if not each.choices)
        return [
            name
            for name, each in numbers
            if abs(share(each, self.options[name]) - 0.5) > 0.5 - _NEAR
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "bot": self.bot.name,
            "options": self.options,
            "start": {name: each.start for name, each in self.ranges.items()},
            **gap_to_dict(self.lead),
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
        return Table(
            self.sentence(), "<>>", ["Option", "Start", "Tuned"], rows, list(self._remarks())
        )

    def show(self, typed: str) -> None:
        """Print the end of a tuning, for the BOT that was `typed`. The verdict is the last line."""
        screen = console()
        screen.print(Lines([Text(), *self._table(list(self.ranges), screen.width), Text()]))
        for remark in self._remarks():
            say(plain(remark))
        if self.better:
            options = {**self.bot.options, **self.options}
            say("Make these its options, in its entry of a league file or in its bot.toml:")
            print(plain(f"  options = {written_value(options)}"))
            if suffixed := self._suffixed(typed):
                say("Or name it like this in any command:")
                print(plain(f"  {suffixed}"))
        if self.at_bound or self.faults or self.better:
            print()
        screen.print(Text(plain(self.sentence()), "bold"), soft_wrap=not screen.is_terminal)

    def sentence(self) -> str:
        if not self.finished:
            return (
                f"These are the values after {plural(self.games, 'game')}, not yet put to the test."
            )
        basis = f"Elo {gap_text(self.lead)} in {plural(self.match_games, 'game')} on fresh deals"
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
            match = f"Elo {gap_text(self.lead)} against the starting options"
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
        margins = [
            max((len(written_value(end)) for end in ends), default=0)
            for ends in ([each.low for each in numbers], [each.high for each in numbers])
        ]
        used = grid("<>>", header, rows)[0].cell_len + GAP
        length = min(width, _MAX_WIDTH) - used - sum(margins) - 2
        if length < _MIN_TRACK:
            return grid("<>>", header, rows)
        for row, name in zip(rows, names, strict=True):
            row.append(self._track(name, length, margins[0]))
        return grid("<>><", [*header, "Range"], rows)

    def _track(self, name: str, length: int, margin: int) -> Text:
        option, value = self.ranges[name], self.options[name]
        if option.choices:
            words = [
                Text(plain(written_value(c)), "cyan" if c == value else "dim")
                for c in option.choices
            ]
            track = Text(" ").join(words)
            track.truncate(length + margin, overflow="ellipsis")
            return track
        start, here = (round(share(option, each) * (length - 1)) for each in (option.start, value))
        cells = [("─", "dim")] * length
        cells[min(start, here) : max(start, here)] = [("━", "cyan")] * abs(here - start)
        cells[start], cells[here] = ("○", ""), ("●", "cyan")
        low, high = f"{written_value(option.low):>{margin}} ", f" {written_value(option.high)}"
        return Text.assemble((low, "dim"), *cells, (high, "dim"))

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
        pairs = ",".join(
            f"{key}={written_value(each)}" for key, each in (options | self.options).items()
        )
        return shlex.quote(name + ("," if re.search(r"(?i)\.py:\w+$", name) else ":") + pairs)
