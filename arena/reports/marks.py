"""The mark sheet: how each bot does against the league's baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from arena.errors import InputError
from arena.reports.export import Rows
from arena.reports.values import Row, Standings
from arena.results.values import Entrant

if TYPE_CHECKING:  # These load NumPy, which a reader of a server does not need.
    from arena.ratings.shares import Share
    from arena.reports.rater import Rater

_ABOUT = ("name", "owner", "status", "reason", "games", "faults")
_FIGURES = {"ahead": "share", "low": "low", "high": "high"}  # by the start of a column's name


@dataclass(frozen=True)
class MarkSheet:
    """A row for each bot that is no baseline. `ahead` is by baseline, and then by bot."""

    rows: Sequence[Row]
    ahead: Mapping[str, Mapping[str, "Share"]]

    @staticmethod
    def of(
        standings: Standings, entrants: Sequence[Entrant], rater: "Rater", only: str | None
    ) -> "MarkSheet":
        """`standings` are the last that the rater gave."""
        flagged = {b.name for b in entrants if b.baseline and b.current}
        baselines = sorted(row.name for row in standings.bots if row.name in flagged)
        if not baselines:
            raise InputError(
                "these results have no baseline. Add baseline = true to a bot in the league "
                "file, and run it again, which keeps its games"
            )
        rows = [r for r in standings.bots if r.name not in baselines and only in (None, r.name)]
        return MarkSheet(rows, {name: rater.shares_above(name) for name in baselines})

    def to_list(self) -> list[dict[str, Any]]:
        return [
            {name: getattr(row, name) for name in _ABOUT}
            | {"ahead": {name: _figures(by.get(row.name)) for name, by in self.ahead.items()}}
            for row in self.rows
        ]

    def csv_rows(self) -> Rows:
        yield *_ABOUT, *(f"{start}_{name}" for name in self.ahead for start in _FIGURES)
        for row in self.to_list():
            figures = (each[key] for each in row["ahead"].values() for key in _FIGURES.values())
            yield *(row[name] for name in _ABOUT), *figures


def _figures(share: "Share | None") -> dict[str, float | None]:
    if share is None:
        return {"games": 0, **dict.fromkeys(_FIGURES.values())}
    return {name: round(value, 4) for name, value in share._asdict().items()}
