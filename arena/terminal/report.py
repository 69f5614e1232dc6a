"""What the functions of the Python API return: JSON for a program, and a table for a person."""

import html
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from arena.reports.values import Row, Standings
from arena.terminal.screen import grid
from arena.terminal.table import notes, ranks, rating
from arena.terminal.text import percent, plain, plural

# A notebook would take the text between two dollar signs for a formula.
NO_FORMULAS = 'class="tex2jax_ignore mathjax_ignore"'


class Table(NamedTuple):
    """Plain text in columns. `align` has `<` or `>` for each."""

    title: str
    align: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


class Report(ABC):
    """A result that prints as a table, and is one in a notebook."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""

    @abstractmethod
    def table(self) -> Table: ...

    def __repr__(self) -> str:
        table = self.table()
        lines = (line.plain for line in grid(table.align, table.header, table.rows))
        return "\n".join([plain(table.title), *lines, *map(plain, table.notes)])

    def _repr_html_(self) -> str:
        table = self.table()

        def row(tag: str, cells: Iterable[str]) -> str:
            sides = ("left" if side == "<" else "right" for side in table.align)
            tags = (
                f'<{tag} style="text-align: {side}">{_text(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            return f"<tr>{''.join(tags)}</tr>"

        body = "".join(row("td", cells) for cells in table.rows)
        return (
            f"<div {NO_FORMULAS}><p><b>{_text(table.title)}</b></p>"
            f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>"
            + "".join(f"<p>{_text(note)}</p>" for note in table.notes)
            + "</div>"
        )


@dataclass(frozen=True, repr=False)
class StandingsReport(Report):
    """A league's table. `more` has the further keys of its JSON."""

    standings: Standings
    more: Mapping[str, Any] = field(default_factory=dict)

    @property
    def bots(self) -> tuple[Row, ...]:
        return self.standings.bots

    @property
    def games(self) -> int:
        return self.standings.games

    def to_dict(self) -> dict[str, Any]:
        return {**self.standings.to_dict(), **self.more}

    def table(self) -> Table:
        title = f"{self.standings.name or 'Standings'} · {plural(self.games, 'game')}"
        header = "#", "Bot", "Elo", "±", "Games", "Wins", "Place", "Faults"
        rows = [[rank, *_cells(row)] for rank, row in zip(ranks(self.bots), self.bots, strict=True)]
        failures = [f"{row.name} failed: {row.reason}" for row in self.bots if row.reason]
        return Table(title, "><>>>>>>", header, rows, [*notes(self.standings), *failures])


def _cells(row: Row) -> list[str]:
    elo, margin = rating(row)
    if row.provisional and not row.bound:
        elo += "?"
    place = "-" if row.mean_place is None else f"{row.mean_place:.2f}"
    return [
        row.name,
        elo,
        margin,
        f"{row.games:,}",
        percent(row.win_rate),
        place,
        f"{row.faults:,}",
    ]


def _text(text: str) -> str:
    return html.escape(plain(text))
