"""What each phase costs a bot, as a table with intervals and as a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.text import Text

from arena.ratings.sequential import Estimate
from arena.reports.export import Rows
from arena.schedules.versus import WHOLE_GAME, Cost
from arena.terminal.estimates import gap_to_dict, interval_text
from arena.terminal.folding import say
from arena.terminal.screen import GAP, Cell, Lines, console, grid, shorten
from arena.terminal.text import plain, plural

_MAX_WIDTH = 100
_MIN_BAR = 10
_FIELDS = ("phase", "games", *Estimate._fields, "faults")


@dataclass(frozen=True)
class VersusView:
    """The costs so far. It is immutable, so another thread may draw it."""

    bot: str
    other: str
    costs: Sequence[Cost]
    results: Path = Path()

    def to_dict(self) -> dict[str, Any]:
        phases = [dict(zip(_FIELDS, _values(cost), strict=True)) for cost in self.costs]
        return {
            "bot": self.bot,
            "versus": self.other,
            "phases": phases,
            "results": str(self.results),
        }

    def csv_rows(self) -> Rows:
        yield _FIELDS
        yield from map(_values, self.costs)

    def show(self) -> None:
        screen = console()
        screen.print(Lines([*self.lines(screen.width), Text()]))
        if faults := sum(cost.faults for cost in self.costs):
            say(
                plain(
                    f"The figures include {plural(faults, 'fault')}, each a last place. A bot that "
                    "plans ahead may fail after another's moves. "
                    f"'arena games {self.results} --faults' lists them."
                )
            )
        screen.print(Text(plain(self.sentence()), "bold"), soft_wrap=not screen.is_terminal)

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
    return [cost.phase, cost.games, *gap_to_dict(cost.estimate).values(), cost.faults]


def _gap(estimate: Estimate | None) -> tuple[str, str]:
    return (f"{round(estimate.elo):+}", interval_text(estimate)) if estimate else ("-", "-")


def _overlap(lower: Estimate, higher: Estimate) -> bool:
    return lower.high is None or higher.low is None or lower.high >= higher.low
