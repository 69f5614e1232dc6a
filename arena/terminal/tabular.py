"""What the functions of the Python API return: JSON for a program, and a table for a person."""

import html
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rich.text import Text

from arena.reports.league_reader import Report
from arena.reports.standings import Row
from arena.schedules.schedule import DECISIONS_PER_SEAT, Plan
from arena.terminal import tables
from arena.terminal.screen import grid
from arena.terminal.text import NO_FORMULAS, duration, plain, plural


class Table(NamedTuple):
    """Plain text in columns. `align` has `<` or `>` for each."""

    title: str
    align: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


class Tabular(ABC):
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
        below = "\n".join(map(_text, table.notes))
        return (
            f"<div {NO_FORMULAS}><p><b>{_text(table.title)}</b></p>"
            f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>"
            f"<pre>{below}</pre></div>"
        )


@dataclass(frozen=True, repr=False)
class StandingsView(Tabular):
    """A league's table, and the further ones that were asked for, of one `bot` or of all."""

    report: Report
    bot: str | None = None
    by_board: bool = False
    by_start: bool = False
    times: bool = False

    @property
    def bots(self) -> tuple[Row, ...]:
        return self.report.standings.bots

    @property
    def games(self) -> int:
        return self.report.standings.games

    @property
    def rows(self) -> list[Row]:
        """Those that the further tables are about."""
        return [row for row in self.bots if self.bot in (None, row.name)]

    def to_dict(self) -> dict[str, Any]:
        return self.report.to_dict()

    def further_tables(self) -> Iterator[Text]:
        report = self.report
        if (pairs := report.head_to_head) is not None:
            rank = {row.name: number for number, row in enumerate(self.bots)}
            once = [pair for pair in pairs if self.bot or rank[pair.bot] < rank[pair.other]]
            yield from tables.head_to_head(once)
        if report.close is not None:
            yield from tables.close_neighbours(report.close)
        if self.by_board:
            yield from tables.by_board(self.rows)
        if self.by_start:
            yield from tables.by_start(self.rows)
        if self.times:
            yield from tables.times(self.rows)
        if report.versions is not None:
            yield from tables.versions(report.versions)
        if report.baselines:
            yield from tables.mark_sheet(report.baselines)

    def table(self) -> Table:
        title = f"{self.report.standings.name or 'Standings'} · {plural(self.games, 'game')}"
        header = "#", "Bot", "Elo", "±", "Games", "Wins", "Place", "Faults"
        rows = []
        for rank, row in zip(tables.ranks(self.bots), self.bots, strict=True):
            elo, margin = tables.rating(row)
            if row.shown_as_provisional:
                elo += "?"
            rows.append(
                [rank, row.name, elo, margin, *tables.split_figures(row), f"{row.faults:,}"]
            )
        lines = list(tables.notes(self.report.standings))
        lines += [tables.why_not_rated(row) for row in self.bots if row.reason]
        lines += [line.plain for line in self.further_tables()]
        return Table(title, "><>>>>>>", header, rows, lines)


@dataclass(frozen=True, repr=False)
class PlanView(Tabular):
    """What a run on so many workers would play."""

    plan: Plan
    workers: int = 1

    def to_dict(self) -> dict[str, Any]:
        return self.plan.to_dict(self.workers)

    def table(self) -> Table:
        return Table("Plan", "<<", ["", ""], _rows(self.plan, self.workers))

    def __repr__(self) -> str:
        return "\n".join(f"{label:<10}{text}" for label, text in _rows(self.plan, self.workers))


def _rows(plan: Plan, workers: int) -> list[tuple[str, str]]:
    balance = plan.balance
    stored = plan.games - plan.missing
    kind = (
        f"{plural(plan.round_robins, 'round-robin')} of {plural(plan.round_robin_games, 'game')}"
        if plan.round_robins
        else f"a balanced sample; a round-robin would be {plan.round_robin_games:,} games"
    )
    if plan.baselines:
        kind = f"a gauntlet against {plural(plan.baselines, 'baseline')}"
    if plan.plugin:
        kind = f"{plain(plan.plugin)}, as far as it is known: later rounds depend on the results"
    rows = [
        ("Field", f"{plural(len(plan.league.bots), 'bot')} at {plan.league.seats} seats"),
        ("Schedule", kind),
        ("Games", f"{plan.games:,} in all: {stored:,} stored, {plan.missing:,} to play"),
        ("Each bot", f"{balance.per_bot} games"),
        ("", f"{balance.per_seat} in each seat, {balance.per_board} on each board"),
    ]
    if len(plan.league.bots) > 1:
        rival = "baseline" if plan.baselines else "other bot"
        rows.append(("", f"{balance.per_pair} with each {rival}"))
    who = "baseline" if plan.baselines else "bot"
    copies = f"each {who} holds {plan.copies} seats in every game"
    rows.append(("Copies", copies if plan.copies.most > 1 else "none"))
    if (longest := plan.longest(workers)) is None:
        rows.append(("Longest", "no limit: the clocks are off"))
    elif plan.missing:
        rows += [
            ("Longest", f"{duration(longest)} on {plural(workers, 'worker')}"),
            ("", f"if every bot uses all its time on {DECISIONS_PER_SEAT} decisions a game"),
        ]
    return rows


def _text(text: str) -> str:
    return html.escape(plain(text))
