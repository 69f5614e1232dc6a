"""Where each of a contest's entrants stands, for `arena admin status`."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from arena.errors import ArenaError, InputError
from arena.model.bots import name_key
from arena.programs.store import Store
from arena.results.admin import InForce
from arena.results.arrivals import Refused, refusals, uploads, waiting
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.rows import Entrant
from arena.results.tokens import Tokens


@dataclass(frozen=True)
class Entered:
    """A bot that is in the table."""

    name: str
    version: str
    how: str  # "upload", "dial-in" or "hosted"
    time: int | None  # Unix time
    same_code_as: list[str] = field(default_factory=list)  # other owners


@dataclass(frozen=True)
class Queued:
    """An upload that waits for its trial."""

    name: str
    time: int  # Unix time


@dataclass
class OwnerStatus:
    """Where one owner stands, under today's names."""

    owner: str
    revoked: bool = False
    bots: list[Entered] = field(default_factory=list)
    has_entered: bool = False  # ever
    refused: Refused | None = None  # unless a later submission was accepted
    extended_to: int | None = None  # Unix time
    banned: bool = False
    waiting: list[Queued] = field(default_factory=list)

    @property
    def status(self) -> str:
        if self.banned:
            return "banned"
        if self.waiting:
            return "waiting"
        if self.bots:
            return "in"
        if self.refused:
            return "refused"
        return "withdrawn" if self.has_entered else "never submitted"


def owner_statuses(path: Path) -> list[OwnerStatus]:
    """One for each holder of a token, and for any other owner of a bot, by name."""
    tokens = Tokens(path)
    holders = tokens.holders.values()
    rows = {each.owner: OwnerStatus(each.owner, bool(each.revoked)) for each in holders}
    try:
        with Results(path) as results, results.database.transaction():
            _fill(rows, results)
    except NoResults:  # The server has not been started yet.
        if not rows:
            raise
    listed = (row for owner, row in rows.items() if not tokens.left_out(owner))
    return sorted(listed, key=lambda row: name_key(row.owner))


def _fill(rows: dict[str, OwnerStatus], results: Results) -> None:
    def row(owner: str) -> OwnerStatus:
        return rows.setdefault(owner, OwnerStatus(owner))

    bots_now, owners, deadlines, _, banned = InForce.read(results)
    sent = {(upload.name, upload.version): int(upload.time) for upload in uploads(results)}
    accepted: dict[str, int] = defaultdict(int)
    listed: list[tuple[Entrant, Entered]] = []
    for bot in results.entrants():
        if not bot.owner_id:
            continue
        if not (bot.submitted or results.settings.served):
            raise InputError(
                f"{results.path} holds a run, to which nobody submits. Give the contest's league "
                "file, or see these bots with 'arena standings'"
            )
        owner, upload = owners.by_id[bot.owner_id].first_name, sent.get(bot.key)
        came = upload or bot.arrived
        row(owner).has_entered = True
        accepted[owner] = max(accepted[owner], came or 0)
        if bot.in_table:
            remote = "hosted" if bot.address else "dial-in"
            entered = Entered(bot.name, bot.version, "upload" if upload else remote, came)
            row(owner).bots.append(entered)
            listed.append((bot, entered))
    _find_same_code(listed, Store.beside(results.path))
    for owner, refused in refusals(results).items():
        if refused.time >= accepted[owner]:
            row(owner).refused = refused
    for each in waiting(results):
        row(each.owner).waiting.append(Queued(bots_now.now(each.name), int(each.time)))
    for owner, status in rows.items():
        status.banned = owner in banned
        status.owner, status.extended_to = owners.now(owner), deadlines.get(owner)


def _find_same_code(listed: list[tuple[Entrant, Entered]], store: Store) -> None:
    from arena.reports.audit import copied  # It needs NumPy, and the other actions do not.

    codes = []
    for bot, entered in listed:
        with suppress(ArenaError, OSError):
            codes.append((bot.owner or "", copied.read_code(bot, store), entered))
    for owner, code, entered in codes:
        alike = {other for other, theirs, _ in codes if copied.is_same(code, theirs)}
        entered.same_code_as.extend(sorted(alike - {owner}))
