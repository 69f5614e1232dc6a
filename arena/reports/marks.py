"""The mark sheet: a row for every team, with its shares against the baselines and its record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from arena.errors import InputError
from arena.model.bots import BotSpec, Failed
from arena.model.receipts import Attempt, Receipt
from arena.reports.standings import Row, Rows, Standings
from arena.results import finals
from arena.results.findings import audit_flags
from arena.results.reader import Results
from arena.results.rows import Entrant, Kind, iso_time

if TYPE_CHECKING:
    from arena.ratings.tally import Share

_ABOUT = ("name", "owner", "status", "reason", "games", "faults")
_RECORD = ("forfeits", "version", "handed_in", "late")
_LISTS = ("members", "flags", "remarks")
_FIGURES = {"ahead": "share", "low": "low", "high": "high"}  # by the start of a column's name
_MAX_NAMED = 10
_OWN_DEALS = "it had deals of its own, since it was entered after the first game"


@dataclass(frozen=True)
class Mark:
    """One team's row. Only a team that is "rated" has shares."""

    name: str
    owner: str | None
    version: str
    # It is "rated", "unfinished", "failed" or "banned", or else the status of its receipt.
    status: str
    reason: str | None = None
    games: int = 0
    faults: int = 0  # in the games that it was asked to play
    forfeits: int = 0
    ahead: Mapping[str, "Share"] = field(default_factory=dict)  # by baseline
    handed_in: int | None = None  # Unix time
    late: bool | None = None  # None if no deadline is known
    # These are for the organiser alone. `flags` is None if no audit has looked at this version.
    members: Sequence[str] = ()
    flags: Sequence[str] | None = None
    remarks: Sequence[str] = ()  # about its hand-ins and its deals


@dataclass(frozen=True)
class MarkSheet:
    """A row for each bot that is no baseline: those with a mark, best first, and then the rest."""

    baselines: Sequence[str]
    rows: Sequence[Mark]

    @property
    def warning(self) -> str:
        """A sentence about the teams that are unfinished, if any is."""
        names = [row.name for row in self.rows if row.status == "unfinished"]
        if not names:
            return ""
        more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
        who = f"{', '.join(names[:_MAX_NAMED])}{more} {'have' if len(names) > 1 else 'has'}"
        return f"The games are unfinished, so {who} no mark yet. 'arena run' plays the rest."

    def to_list(self) -> list[dict[str, Any]]:
        rows = []
        for row in self.rows:
            data = {name: getattr(row, name) for name in (*_ABOUT, *_RECORD)}
            data["handed_in"] = row.handed_in and iso_time(row.handed_in)
            data["members"], data["remarks"] = list(row.members), list(row.remarks)
            data["flags"] = None if row.flags is None else list(row.flags)
            data["ahead"] = {name: _figures(row.ahead.get(name)) for name in self.baselines}
            rows.append(data)
        return rows

    def csv_rows(self) -> Rows:
        shares = [f"{start}_{name}" for name in self.baselines for start in _FIGURES]
        yield *_ABOUT, *shares, *_RECORD, *_LISTS
        for row in self.to_list():
            if row["flags"] is None:
                row["flags"] = ["not audited"]
            yield [
                *(row[name] for name in _ABOUT),
                *(each[key] for each in row["ahead"].values() for key in _FIGURES.values()),
                *(row[name] for name in _RECORD),
                *("; ".join(row[name]) for name in _LISTS),
            ]


def baselines_of(results: Results) -> list[str]:
    bots = results.entrants(archived=False)
    return sorted(bot.name for bot in bots if bot.baseline and bot.current)


def short_of(games: int, due: int) -> str:
    """Why a team of a gauntlet is unfinished."""
    return f"{games:,} of its {due:,} games are played"


def mark_sheet(
    results: Results,
    standings: Standings,
    shares: Mapping[str, Mapping[str, "Share"]],
    unplayed: Sequence[BotSpec | Failed],
    *,
    for_organiser: bool,
) -> MarkSheet:
    """`shares` is by baseline and then by bot. `unplayed` is what no run has yet taken up.

    A sheet that is not `for_organiser` has no banned team, and no members, flags or remarks.
    """
    if not shares:
        raise InputError(
            "these results have no baseline. Add baseline = true to a bot in the league "
            "file, and run it again, which keeps its games"
        )
    everyone = results.entrants(archived=False)
    teams = {bot.name: bot for bot in everyone if bot.current and not bot.baseline}
    forfeits, flags = finals.forfeits(results), audit_flags(results)
    progress, due = results.progress(), finals.games_due(results)
    first_field = finals.first_field(results)
    stopped = results.settings.kind == Kind.LEAGUE and progress.done < (progress.total or 0)

    def played(row: Row, bot: Entrant) -> Mark:
        mark = Mark(row.name, row.owner, row.version, row.status, row.reason, row.games)
        forfeited = min(forfeits[bot.id], row.faults)  # A run may have stored more games by now.
        mark = replace(mark, faults=row.faults - forfeited, forfeits=forfeited)
        if row.status == "failed":
            return replace(mark, status=_failure_status(bot.receipt))
        if row.games < due.get(bot.id, 0):
            return replace(mark, status="unfinished", reason=short_of(row.games, due[bot.id]))
        if stopped and bot.id not in due:
            reason = f"{progress.done:,} of the league's {progress.total:,} games are played"
            return replace(mark, status="unfinished", reason=reason)
        ahead = {name: by_bot[row.name] for name, by_bot in shares.items() if row.name in by_bot}
        return replace(mark, ahead=ahead)

    marks = {row.name: played(row, teams[row.name]) for row in standings.bots if row.name in teams}
    for bot in teams.values():
        if bot.is_banned:
            marks[bot.name] = Mark(bot.name, bot.owner, bot.version, "banned")
        if mark := marks.get(bot.name):
            marks[bot.name] = replace(_with_receipt(mark, bot.receipt), flags=flags.get(bot.id))
            if first_field and bot.id in due and bot.key not in first_field:
                remarks = [*marks[bot.name].remarks, _OWN_DEALS]
                marks[bot.name] = replace(marks[bot.name], remarks=remarks)
    for listed in unplayed:
        if mark := _unplayed(results, listed, for_organiser=for_organiser):
            marks[mark.name] = mark
    rows = sorted(marks.values(), key=lambda mark: mark.status != "rated")
    if not for_organiser:
        public = (mark for mark in rows if mark.status != "banned")
        rows = [replace(mark, members=(), flags=None, remarks=()) for mark in public]
    return MarkSheet(list(shares), rows)


def _unplayed(results: Results, listed: BotSpec | Failed, *, for_organiser: bool) -> Mark | None:
    bot = listed.bot if isinstance(listed, Failed) else listed
    if bot.baseline:
        return None
    stored = results.bot_names().find(bot.name)
    name = stored.name if stored else bot.shown or bot.name
    status, reason = "unfinished", "this version has played no game"
    if isinstance(listed, Failed):
        status = _failure_status(bot.receipt)
        reason = str(listed) if for_organiser else listed.cause
    owner = name if bot.owner or bot.receipt else None
    return _with_receipt(Mark(name, owner, bot.version, status, reason), bot.receipt)


def _failure_status(receipt: Receipt | None) -> str:
    return receipt.status if receipt and receipt.status else "failed"


def _with_receipt(mark: Mark, receipt: Receipt | None) -> Mark:
    if receipt is None:
        return mark
    attempt = receipt.attempt or Attempt("")
    remarks = [f"not played: {other}" for other in receipt.others]
    if receipt.remark:
        remarks.append(receipt.remark)
    return replace(
        mark, handed_in=attempt.time, late=attempt.late, members=receipt.members, remarks=remarks
    )


def _figures(share: "Share | None") -> dict[str, float | None]:
    if share is None:
        return {"games": 0, **dict.fromkeys(_FIGURES.values())}
    return {name: round(value, 4) for name, value in share._asdict().items()}
