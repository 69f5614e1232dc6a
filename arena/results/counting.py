"""Which bots, versions and boards a league has now, and so which stored games count.

The functions that change the results run inside their caller's transaction.
"""

import json
import time
from collections.abc import Sequence

from arena.errors import ArenaError, some_of
from arena.model.bots import BotSpec, Failed
from arena.model.games import one_line
from arena.model.receipts import Attempt, Receipt
from arena.programs.store import Store
from arena.results.database import Database
from arena.results.reader import Results
from arena.results.rows import Cause, Entrant, row_id
from powergrid import Board

_NAMED_FILES = 3  # of those added, of those changed, and of those removed

# These are conditions on a row of `versions`.
_BANNED = "EXISTS (SELECT 1 FROM owners WHERE owners.id = owner AND banned IS NOT NULL)"
_EXCLUDED = f"NOT counts OR {_BANNED}"


def list_bots(database: Database, listed: Sequence[BotSpec | Failed], *, served: bool) -> None:
    """Make the league file's bots the current ones.

    A run excludes all others and their games from the ratings. A server retires them, so that
    their games go on counting, and keeps the bots that were submitted to it. A bot that has failed
    has a row with its reason, and its games do not count. A banned owner's bots are left as they
    are, so that undoing the ban brings them back.
    """
    if served:
        database.rows("UPDATE versions SET current = 0 WHERE NOT submitted")
        database.rows("UPDATE versions SET counts = 1 WHERE submitted")
    else:
        database.rows(
            f"UPDATE versions SET counts = 0, current = current AND submitted WHERE NOT {_BANNED}"
        )
    database.rows(
        f"UPDATE versions SET failure = CASE WHEN {_BANNED} THEN failure END, "
        "online = CASE WHEN submitted THEN online AND 0 END"
    )
    for each in listed:
        bot = each.bot if isinstance(each, Failed) else each
        id = make_current(database, bot.name, bot.version, bot.bundle)
        failure = one_line(str(each)) if isinstance(each, Failed) else None
        # On a server, a token of the same name must not open the logs of a bot from `files`.
        team = bot.owner or (bot.name if bot.receipt and not served else None)
        owner = _team_of(database, bot, team) if team else None
        database.rows(
            "UPDATE versions SET submitted = 0, online = NULL, owner = coalesce(?, owner), "
            "private = private OR ?, sandboxed = sandboxed OR ?, baseline = ?, failure = ?, "
            "counts = ? WHERE id = ?",
            [owner, bot.private, bot.sandbox, bot.baseline, failure, failure is None, id],
        )
        if bot.receipt:
            _keep_receipt(database, id, owner, bot.receipt)


def _keep_receipt(database: Database, version: int, owner: int | None, receipt: Receipt) -> None:
    attempt = receipt.attempt or Attempt("")
    database.rows(
        "UPDATE versions SET owner = ?, status = ?, handed_in = ?, late = ?, "
        "details = json_set(details, '$.receipt', json(?)) WHERE id = ?",
        [owner, receipt.status, attempt.time, attempt.late, json.dumps(receipt.to_dict()), version],
    )
    database.rows(
        "UPDATE owners SET details = json_set(details, '$.members', json(?)) WHERE id = ?",
        [json.dumps(receipt.members), owner],
    )


def _team_of(database: Database, bot: BotSpec, team: str) -> int:
    """The id of the owner of a bot that was handed in.

    Both get the name that a contest has for the team, unless they have been renamed here.
    """
    owner = row_id(database, "owner", team)
    for kind, first_name in (("bot", bot.name), ("owner", team)):
        renamed = database.connection.execute(
            f"UPDATE {kind}s SET name = :name WHERE first_name = :first AND name != :name AND NOT "
            f"EXISTS (SELECT 1 FROM actions WHERE {kind} = {kind}s.id AND undone IS NULL "
            "AND action IN ('rename', 'hide'))",
            {"name": bot.shown or first_name, "first": first_name},
        )
        if renamed.rowcount:
            database.revise()
    return owner


def make_current(database: Database, first_name: str, version: str, bundle: str) -> int:
    """Put one version of a bot in the table, in place of any other, and return its id."""
    id = add_version(database, first_name, version, bundle)
    bot = row_id(database, "bot", first_name)
    database.rows("UPDATE versions SET current = 0 WHERE bot = ? AND current", [bot])
    if database.number("SELECT archived IS NOT NULL FROM versions WHERE id = ?", [id]):
        database.revise()  # Its earlier games are rated again.
    database.rows("UPDATE versions SET current = 1, counts = 1, archived = NULL WHERE id = ?", [id])
    return id


def add_version(database: Database, first_name: str, version: str, bundle: str) -> int:
    """The id of one version of a bot. If it is new, it gets a row that is out of the table."""
    bot = row_id(database, "bot", first_name)
    database.rows(
        "INSERT INTO versions (bot, version, arrived, bundle, current, number) "
        "VALUES (?1, ?2, ?3, ?4, 0, (SELECT count(*) + 1 FROM versions WHERE bot = ?1)) "
        "ON CONFLICT (bot, version) DO UPDATE SET bundle = excluded.bundle "
        "WHERE excluded.bundle != ''",
        [bot, version, int(time.time()), bundle],
    )
    return database.number("SELECT id FROM versions WHERE bot = ? AND version = ?", [bot, version])


def list_boards(database: Database, boards: Sequence[Board]) -> None:
    database.rows("UPDATE boards SET counts = 0")
    for board in boards:
        database.rows(
            "INSERT INTO boards (digest, name, data) VALUES (?, ?, ?) "
            "ON CONFLICT (digest) DO UPDATE SET counts = 1",
            [board.digest, board.id, json.dumps(board.to_dict())],
        )


def excluded(database: Database) -> set[tuple[str, int]]:
    """The bots and boards whose games do not count."""
    bots = database.rows(f"SELECT 'bot', id FROM versions WHERE {_EXCLUDED}")
    return {*bots, *database.rows("SELECT 'board', id FROM boards WHERE NOT counts")}


def recount(database: Database) -> None:
    """Bring `games.counts` in line with the bots, the boards and the table `exclusions`."""
    database.rows(
        f"""UPDATE games SET counts = NOT counts WHERE counts = (
            board IN (SELECT id FROM boards WHERE NOT counts) OR
            id IN (SELECT game FROM exclusions) OR
            id IN (
                SELECT game FROM appearances
                WHERE version IN (SELECT id FROM versions WHERE {_EXCLUDED})
            )
        )"""
    )
    database.revise()


def describe_changes(results: Results, before: Sequence[Entrant]) -> list[str]:
    """Sentences about the bots that have played and have now changed or left."""
    after = results.entrants(archived=False)
    known = {bot.id for bot in before}
    now = {bot.key[0]: bot for bot in after if bot.in_table}
    counted = {bot.id for bot in after if bot.counts}
    failed = {bot.name for bot in after if bot.failure}
    lines = []
    for old in before:
        new = now.get(old.key[0])
        if not old.in_table or (new and new.id == old.id):
            continue
        games, _ = results.totals(old)
        fate = "still count for its opponents" if old.id in counted else "stay out of the table"
        if new and new.id in known:
            lines.append(f"{old.name} is back at an earlier version, whose games count again.")
        elif new and games:
            lines.append(
                f"{old.name} has changed: the new version plays its own games, "
                f"and the old one's {games:,} {fate}."
                + _describe_files(Store.beside(results.path), old, new)
            )
        elif games:
            gone = "cannot be loaded" if old.name in failed else "has left the league"
            lines.append(f"{old.name} {gone}, and its games {fate}.")
    return lines


def _describe_files(store: Store, old: Entrant, new: Entrant) -> str:
    """A sentence, after a space, on the files that differ. It is empty unless both are kept."""
    try:
        bundles = store.bundle(old.bundle), store.bundle(new.bundle)
    except ArenaError:
        return ""
    was, now = ({each.relative(file): file.digest for file in each.files} for each in bundles)
    kinds = {
        "added": now.keys() - was.keys(),
        "changed": {name for name in was.keys() & now.keys() if was[name] != now[name]},
        "removed": was.keys() - now.keys(),
    }
    parts = [
        f"{kind}: {some_of(sorted(names), _NAMED_FILES)}" for kind, names in kinds.items() if names
    ]
    return f" Files {'; '.join(parts)}".removesuffix(".") + "." if parts else ""


def free_key(database: Database, game: int, cause: Cause) -> None:
    """Take a game out of the table, and have the next run play another under its key."""
    database.rows(
        "INSERT INTO exclusions (game, cause, key) SELECT id, ?, key FROM games "
        "WHERE id = ? AND key >= 0 ON CONFLICT (game, cause) DO UPDATE SET key = excluded.key",
        [cause.value, game],
    )
    database.rows("UPDATE games SET counts = 0, key = -id WHERE id = ?", [game])


def take_key_back(database: Database, game: int, key: int) -> None:
    """The reverse of `free_key`. A game that was played in its place is set aside."""
    if other := database.number("SELECT id FROM games WHERE key = ?", [key]):
        free_key(database, other, Cause.REPLAYED)
    database.rows("UPDATE games SET key = ? WHERE id = ?", [key, game])
