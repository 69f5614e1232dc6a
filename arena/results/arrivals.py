"""Every upload that has reached a contest: waiting for its trial, or with its verdict.

A waiting upload is a row and a file, as it was sent, in the store beside the results. The file is
there before the row, and goes only after the verdict. Both outlast a kill and a power cut.
"""

import json
import os
import re
import secrets
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from arena.errors import InputError
from arena.model.bots import BotSpec
from arena.model.leagues import LeagueFiles
from arena.programs.store import Store, restored
from arena.results.reader import Results
from arena.results.rows import Names, expect, matching, row_id
from arena.results.schema import storable

if TYPE_CHECKING:
    from arena.results.writer import Writer

WAITING = "waiting"  # the folder of the store that has their files
BLOCK = 4096  # the least that a file takes of an owner's storage

DAY = 86_400  # seconds

_KEPT_UNSUCCESSFUL = 100  # rows for each owner
_MAX_REASON = 2000
_COLUMNS = (
    "first_name, uploads.name, file_name, arrived, size, "
    "state, reason, withdrawn, bundle, uploads.id, uploads.details"
)


@dataclass(frozen=True)
class Arrival:
    """One upload, with the first names of its owner and bot. Times are Unix times."""

    owner: str
    name: str
    file_name: str
    time: float  # when its last byte came
    size: int  # bytes: as it was sent, or unpacked once it is accepted
    state: Literal["waiting", "accepted", "refused", "dropped"] = "waiting"
    reason: str = ""  # why it was refused
    withdrawn: int | None = None  # One that is withdrawn before its verdict is "dropped".
    stored_as: str = ""  # the name of its file while it waits
    id: int = 0
    # It is held to the limits that the server had when it came.
    max_upload: int = 0
    storage_per_owner: int = 0

    def file(self, results: Path) -> Path:
        return waiting_folder(results) / self.stored_as


@dataclass(frozen=True)
class Upload:
    """One accepted upload, with the first names of its bot and owner. Times are Unix times."""

    name: str
    version: str
    owner: str
    bundle: str  # it says how the bot is run, too
    size: int  # bytes, unpacked
    time: float  # when its last byte came
    withdrawn: int | None
    sandboxed: bool  # false if the server had `sandbox = false`

    def bot(self, store: Store, *, sandbox: bool = True) -> BotSpec:
        """The bot, ready to play. Raises `ArenaError` if `store` lacks its files."""
        bot = restored(self.name, self.version, store, self.bundle)
        if not bot.program:
            raise InputError(f"the bundle of {self.name} is not an upload")
        return replace(bot, sandbox=sandbox)


@dataclass(frozen=True)
class Refused:
    """A submission that was refused."""

    time: int
    name: str
    reason: str


def uploads(
    results: Results, *, owner: str | None = None, name: str | None = None, current: bool = False
) -> list[Upload]:
    """Every accepted upload, or those of one owner or bot, in the order of their arrival.

    With `current`, only those whose versions have been neither replaced nor withdrawn.
    """
    where, values = matching({"owners.first_name": owner, "bots.first_name": name})
    if current:
        where += " AND current"
    rows = results.database.rows(
        "SELECT bots.first_name, versions.version, owners.first_name, uploads.bundle, size, "
        "uploads.arrived, withdrawn, uploads.sandboxed FROM uploads "
        "JOIN versions ON versions.id = uploads.version JOIN bots ON bots.id = bot "
        f"JOIN owners ON owners.id = uploads.owner WHERE {where} "
        "ORDER BY uploads.arrived, uploads.id",
        values,
    )
    with results.database.decoding("the list of uploads"):
        for row in rows:
            expect(str, *row[:4])
            expect(int, row[4], int(row[5]), row[6] or 0)
    return [Upload(*row[:-1], sandboxed=bool(row[-1])) for row in rows]  # type: ignore[misc]


def refusals(results: Results, owner: str | None = None) -> dict[str, Refused]:
    """The last refusal of each owner, or of one, by the owner's first name."""
    where, values = matching({"owners.first_name": owner})
    rows = results.database.rows(
        "SELECT owners.first_name, time, coalesce(bots.name, refusals.name), reason FROM refusals "
        "JOIN owners ON owners.id = owner LEFT JOIN bots ON bots.first_name = refusals.name "
        f"WHERE {where}",
        values,
    )
    with results.database.decoding("the list of refusals"):
        return {str(owner): Refused(int(at), str(name), str(why)) for owner, at, name, why in rows}


def waiting_folder(results: Path) -> Path:
    return LeagueFiles.of(results).bundles / WAITING


def arrivals(results: Results, owner: str | None = None) -> list[Arrival]:
    """Everybody's uploads or one owner's, in the order of their arrival."""
    return _read(results, *matching({"first_name": owner}))


def waiting(results: Results) -> list[Arrival]:
    """The uploads that have no verdict yet, in the order of their arrival."""
    return _read(results, "state = 'waiting'", [])


def stored_bytes(results: Results, owner: str | None = None) -> dict[str, int]:
    """What the accepted uploads of each owner, or of one, take. A version counts once."""
    where, values = matching({"first_name": owner})
    rows = results.database.rows(
        "SELECT first_name, sum(size) FROM (SELECT first_name, max(size) AS size FROM uploads "
        f"JOIN owners ON owners.id = owner WHERE state = 'accepted' AND {where} GROUP BY version) "
        "GROUP BY first_name",
        values,
    )
    return dict(rows)


def _read(results: Results, where: str, values: list[object]) -> list[Arrival]:
    rows = results.database.rows(
        f"SELECT {_COLUMNS} FROM uploads JOIN owners ON owners.id = owner "
        f"WHERE {where} ORDER BY arrived, uploads.id",
        values,
    )
    with results.database.decoding("the list of uploads"):
        found = [Arrival(*row, **json.loads(limits)) for *row, limits in rows]
        for each in found:
            expect(str, each.name, each.file_name, each.reason)
            expect(int, each.size, each.withdrawn or 0, each.max_upload, each.storage_per_owner)
            if each.state == "waiting" and not re.fullmatch("[0-9a-f]{32}", each.stored_as):
                raise ValueError(f"{each.stored_as[:80]!r} is not the name of an upload's file")
    return found


def keep_file(results: Path, upload: Arrival, received: Path) -> Arrival:
    """Move an upload's file into the store. It is on the disk itself when this returns."""
    upload = replace(upload, stored_as=secrets.token_hex(16))
    target = upload.file(results)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(received, target)
    with target.open("rb+") as file:
        os.fsync(file.fileno())
    if os.name == "posix":  # Its name must reach the disk too.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    return upload


def add(results: "Writer", upload: Arrival) -> Arrival:
    """Record an upload whose file has been kept, and return it with its id."""
    results.check_in_place()
    database = results.database
    limits = {"max_upload": upload.max_upload, "storage_per_owner": upload.storage_per_owner}
    with database.durable():
        owner = row_id(database, "owner", upload.owner)
        sent = upload.name, upload.file_name, upload.time, upload.stored_as, upload.size
        database.rows(
            "INSERT INTO uploads (owner, name, file_name, arrived, bundle, size, details, state) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, 'waiting')",
            [owner, *sent, json.dumps(limits)],
        )
        id = database.number("SELECT last_insert_rowid()")
        database.rows(
            "DELETE FROM uploads WHERE id IN (SELECT id FROM uploads WHERE owner = ? "
            "AND state IN ('refused', 'dropped') ORDER BY id DESC LIMIT -1 OFFSET ?)",
            [owner, _KEPT_UNSUCCESSFUL],
        )
    return replace(upload, id=id)


def accept(results: "Writer", upload: Arrival, bot: BotSpec, size: int) -> bool:
    """Record that an upload has passed. Its bundle is in the store, and takes `size` bytes.

    Returns whether it takes its bot's place in the table. It does not if it has been withdrawn
    meanwhile, or if one that came later has passed already.
    """
    database = results.database
    with database.durable():
        outdated = database.rows(
            "SELECT 1 FROM uploads WHERE (id = ? AND withdrawn) "
            "OR (owner = ? AND name = ? AND state = 'accepted' AND arrived > ?)",
            [upload.id, results.owner_id(upload.owner), upload.name, upload.time],
        )
        entrant = results.enter(
            bot.name,
            bot.version,
            owner=upload.owner,
            bundle=bot.bundle,
            sandboxed=bot.sandbox,
            current=not outdated,
        )
        database.rows(
            "UPDATE uploads SET state = 'accepted', judged = ?, version = ?, bundle = ?, size = ?, "
            "sandboxed = ? WHERE id = ?",
            [int(time.time()), entrant.id, bot.bundle, size, bot.sandbox, upload.id],
        )
        database.rows(
            "DELETE FROM refusals WHERE owner = ? AND time <= ?", [entrant.owner_id, upload.time]
        )
    upload.file(results.path).unlink(missing_ok=True)
    return not outdated


def carry(results: "Writer", bot: BotSpec) -> None:
    """Record a bot of the last season as its owner's upload. Its bundle is in the store."""
    assert bot.files
    size = sum(max(entry.size, BLOCK) for entry in bot.files.bundle.files)
    attempt = bot.receipt.attempt if bot.receipt else None
    sent = attempt.time if attempt and attempt.time else time.time()
    terms = {"sandbox": bot.sandbox, "memory": bot.limits.memory, "cpus": bot.limits.cpus}
    with results.database.transaction():
        entrant = results.enter(
            bot.name,
            bot.version,
            owner=bot.owner,
            details={"carried": terms},
            bundle=bot.bundle,
            sandboxed=bot.sandbox,
        )
        results.database.rows(
            "INSERT INTO uploads (owner, name, arrived, version, bundle, size, sandboxed, state) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, 'accepted')",
            [entrant.owner_id, bot.name, sent, entrant.id, bot.bundle, size, bot.sandbox],
        )


def carry_names(results: "Writer", owners: Names) -> None:
    """Keep what the organiser renamed or hid last season, for the owners who are new here."""
    changed = (row for row in owners.by_id.values() if row.name != row.first_name)
    with results.database.transaction() as connection:
        connection.executemany(
            "INSERT OR IGNORE INTO owners (first_name, name, hidden) VALUES (?, ?, ?)",
            [(row.first_name, row.name, row.hidden) for row in changed],
        )


def submission_times(results: Results) -> dict[str, list[int]]:
    """When each owner made their latest submissions, of whatever kind, oldest first."""
    rows = results.database.rows(
        "SELECT first_name, json_extract(details, '$.submissions') AS times FROM owners "
        "WHERE times IS NOT NULL"
    )
    with results.database.decoding("the times of submissions"):
        return {owner: list(map(int, json.loads(times))) for owner, times in rows}


def keep_submission_times(results: "Writer", owner: str, times: list[int]) -> None:
    with results.database.transaction():
        results.database.rows(
            "UPDATE owners SET details = json_set(details, '$.submissions', json(?)) WHERE id = ?",
            [json.dumps(times), row_id(results.database, "owner", owner)],
        )


def refuse(results: "Writer", upload: Arrival, reason: str) -> None:
    """Record that an upload has failed, unless it has been withdrawn meanwhile."""
    with results.database.durable() as connection:
        changed = connection.execute(
            "UPDATE uploads SET state = 'refused', judged = ?, reason = ?, bundle = '' "
            "WHERE id = ? AND state = 'waiting'",
            [int(time.time()), storable(reason[:_MAX_REASON]), upload.id],
        )
        if changed.rowcount:
            results.note_refusal(upload.owner, upload.name, reason, upload.time)
    upload.file(results.path).unlink(missing_ok=True)


def drop(results: "Writer", upload: Arrival) -> None:
    """Record that an upload has been withdrawn before its verdict."""
    with results.database.durable():
        results.database.rows(
            "UPDATE uploads SET state = 'dropped', withdrawn = ?, bundle = '' "
            "WHERE id = ? AND state = 'waiting'",
            [int(time.time()), upload.id],
        )
    upload.file(results.path).unlink(missing_ok=True)
