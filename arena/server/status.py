"""Where each owner of a contest stands, for `arena admin status`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from arena.errors import ArenaError, InputError
from arena.loading.bundles import Store
from arena.loading.description import BOT_TOML
from arena.model.names import name_key
from arena.results.actions import InForce
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.tokens import Tokens
from arena.results.uploads import Refused, refusals, uploads
from arena.results.values import Entrant

_PROSE = (".md", ".txt", ".rst", ".pdf")


@dataclass(frozen=True)
class Entered:
    """A bot that is in the table."""

    name: str
    version: str
    how: str  # "upload", "dial-in" or "hosted"
    time: int | None  # Unix time
    same_code_as: list[str] = field(default_factory=list)  # other owners


@dataclass
class OwnerStatus:
    """Where one owner stands, under today's names."""

    owner: str
    revoked: bool = False
    bots: list[Entered] = field(default_factory=list)
    has_entered: bool = False  # ever
    refused: Refused | None = None  # unless a later submission was accepted
    extended_to: int | None = None  # Unix time

    @property
    def status(self) -> str:
        if self.bots or self.refused:
            return "in" if self.bots else "refused"
        return "withdrawn" if self.has_entered else "never submitted"


def owner_statuses(path: Path) -> list[OwnerStatus]:
    """One for each holder of a token, and for any other owner of a bot, by name."""
    holders = Tokens(path).holders.values()
    rows = {each.owner: OwnerStatus(each.owner, bool(each.revoked)) for each in holders}
    try:
        with Results(path) as results, results.database.transaction():
            _fill(rows, results)
    except NoResults:  # the server has not been started yet
        if not rows:
            raise
    return sorted(rows.values(), key=lambda row: name_key(row.owner))


def _fill(rows: dict[str, OwnerStatus], results: Results) -> None:
    def row(owner: str) -> OwnerStatus:
        return rows.setdefault(owner, OwnerStatus(owner))

    _, owners, deadlines, _ = InForce.read(results)
    sent = {(upload.name, upload.version): upload.time for upload in uploads(results)}
    accepted: dict[str, int] = defaultdict(int)
    alike: dict[object, list[tuple[str, Entered]]] = defaultdict(list)
    for bot in results.entrants():
        if not bot.owner_id:
            continue
        if not (bot.submitted or results.settings.served):
            raise InputError(
                f"{results.path} holds a run, to which nobody submits. Give the contest's league "
                "file, or see these bots with 'arena standings'"
            )
        owner, upload = owners.by_id[bot.owner_id].first_name, sent.get(bot.key)
        row(owner).has_entered, came = True, upload or bot.arrived
        accepted[owner] = max(accepted[owner], came or 0)
        if bot.in_table:
            how = "upload" if upload else "hosted" if bot.address else "dial-in"
            entered = Entered(bot.name, bot.version, how, came)
            row(owner).bots.append(entered)
            for code in _codes(bot, Store.beside(results.path)):
                alike[code].append((owner, entered))
    for bots in alike.values():
        for owner, entered in bots:
            entered.same_code_as.extend(sorted({owners.now(o) for o, _ in bots if o != owner}))
    for owner, refused in refusals(results).items():
        if refused.time >= accepted[owner]:
            row(owner).refused = refused
    for owner, status in rows.items():
        status.owner, status.extended_to = owners.now(owner), deadlines.get(owner)


def _codes(bot: Entrant, store: Store) -> Iterator[object]:
    """A value that is equal for equal code, whatever its files are called, if that is known."""
    if bot.bundle:
        with suppress(ArenaError):
            files = store.bundle(bot.bundle).files
            code = frozenset(e.digest for e in files if e.size and _is_code(PurePosixPath(e.path)))
            yield code or bot.bundle
    elif re.fullmatch("[0-9a-f]{12}", digest := bot.details.get("code") or bot.key[1]):
        yield digest  # as its client gave it


def _is_code(path: PurePosixPath) -> bool:
    return path.name != BOT_TOML and path.suffix.lower() not in _PROSE
