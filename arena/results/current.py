"""Which bots and boards a league has now, and so which stored games count.

Each function runs inside its caller's transaction.
"""

import json
import math
import secrets
import time
from collections.abc import Sequence

from arena.errors import ArenaError
from arena.model.faults import one_line
from arena.model.league import MAX_VERSIONS
from arena.model.specs import BotSpec, Clocks, Failed
from arena.results.database import Database
from arena.results.names import row_id
from arena.results.values import Entrant
from powergrid import Board


def list_bots(database: Database, listed: Sequence[BotSpec | Failed], *, served: bool) -> None:
    """Make the league file's bots the current ones.

    A run excludes all others and their games from the ratings. A server retires them, so that
    their games go on counting, and keeps the bots that were submitted to it. A bot that has failed
    has a row with its reason, and its games do not count.
    """
    if served:
        database.rows("UPDATE versions SET current = 0 WHERE NOT submitted")
        database.rows("UPDATE versions SET counts = 1 WHERE submitted")
    else:
        database.rows("UPDATE versions SET counts = 0, current = current AND submitted")
    database.rows(
        "UPDATE versions SET failure = NULL, online = CASE WHEN submitted THEN online AND 0 END"
    )
    for each in listed:
        bot = each.bot if isinstance(each, Failed) else each
        id = make_current(database, bot.name, bot.version, bot.bundle)
        failure = one_line(str(each)) if isinstance(each, Failed) else None
        owner = _team_of(database, bot)
        database.rows(
            "UPDATE versions SET submitted = 0, online = NULL, owner = coalesce(?, owner), "
            "private = private OR ?, sandboxed = sandboxed OR ?, baseline = ?, failure = ?, "
            "counts = ? WHERE id = ?",
            [owner, bot.private, bot.sandbox, bot.baseline, failure, failure is None, id],
        )


def _team_of(database: Database, bot: BotSpec) -> int | None:
    """The id of the owner of a bot that comes from a contest.

    Both get the name that the contest has for the team, unless they have been renamed here.
    """
    if not bot.owner:
        return None
    owner = row_id(database, "owners", bot.owner)
    for kind, first_name in (("bot", bot.name), ("owner", bot.owner)):
        renamed = database.connection.execute(
            f"UPDATE {kind}s SET name = :name WHERE first_name = :first AND name != :name AND NOT "
            f"EXISTS (SELECT 1 FROM actions WHERE {kind} = {kind}s.id AND undone IS NULL "
            "AND action IN ('rename', 'hide'))",
            {"name": bot.shown or first_name, "first": first_name},
        )
        if renamed.rowcount:
            revise(database)
    return owner


def make_current(database: Database, first_name: str, version: str, bundle: str) -> int:
    """Put one version of a bot in the table, in place of any other, and return its id."""
    bot = row_id(database, "bots", first_name)
    database.rows(
        "INSERT INTO versions (bot, version, arrived, bundle) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (bot, version) DO UPDATE SET bundle = excluded.bundle "
        "WHERE excluded.bundle != ''",
        [bot, version, int(time.time()), bundle],
    )
    [(id,)] = database.rows("SELECT id FROM versions WHERE bot = ? AND version = ?", [bot, version])
    if id > MAX_VERSIONS:
        raise ArenaError(
            f"{database.path.name} has reached its limit of {MAX_VERSIONS:,} bots and versions. "
            "Start again with --restart, which keeps it as a backup"
        )
    database.rows("UPDATE versions SET current = 0 WHERE bot = ? AND current", [bot])
    database.rows("UPDATE versions SET current = 1, counts = 1 WHERE id = ?", [id])
    return int(id)


def list_boards(database: Database, boards: Sequence[Board]) -> None:
    database.rows("UPDATE boards SET counts = 0")
    for board in boards:
        database.rows(
            "INSERT INTO boards (digest, name, data) VALUES (?, ?, ?) "
            "ON CONFLICT (digest) DO UPDATE SET counts = 1",
            [board.digest, board.id, json.dumps(board.to_dict())],
        )


def excluded(database: Database) -> list[tuple[str, int]]:
    """The bots and boards whose games do not count."""
    return database.rows(
        "SELECT 'bot', id FROM versions WHERE NOT counts "
        "UNION SELECT 'board', id FROM boards WHERE NOT counts ORDER BY 1, 2"
    )


def recount(database: Database) -> None:
    """Bring `games.counts` in line with the bots, the boards and the table `exclusions`."""
    database.rows(
        """UPDATE games SET counts = NOT counts WHERE counts = (
            board IN (SELECT id FROM boards WHERE NOT counts) OR
            id IN (SELECT game FROM exclusions) OR
            id IN (
                SELECT game FROM appearances
                WHERE version IN (SELECT id FROM versions WHERE NOT counts)
            )
        )"""
    )
    revise(database)


def revise(database: Database) -> None:
    """Tell readers that games which they have counted may have changed."""
    database.put("revision", secrets.token_hex(8))


def describe_clocks(before: Clocks | None, after: Clocks | None) -> list[str]:
    """A sentence about a change of clock, for a file that has games."""
    if before is None or after is None or before == after:
        return []
    changes = [
        f"{name} was {_limit(old)} and is now {_limit(new)}"
        for (name, old), new in zip(vars(before).items(), vars(after).values(), strict=True)
        if old != new
    ]
    return [
        f"The clock has changed: {'; '.join(changes)}. The stored games still count, and "
        "'arena games --json' shows each one's clock."
    ]


def _limit(seconds: float) -> str:
    return "off" if math.isinf(seconds) else f"{seconds:g} s"


def describe_changes(
    database: Database, before: Sequence[Entrant], after: Sequence[Entrant]
) -> list[str]:
    """Sentences about the bots that have played and have now changed or left."""
    known = {bot.id for bot in before}
    now = {bot.name: bot for bot in after if bot.in_table}
    counted = {bot.id for bot in after if bot.counts}
    failed = {bot.name for bot in after if bot.failure}
    lines = []
    for old in before:
        new = now.get(old.name)
        if not old.in_table or (new and new.id == old.id):
            continue
        [(games,)] = database.rows("SELECT count(*) FROM appearances WHERE version = ?", [old.id])
        fate = "still count for its opponents" if old.id in counted else "stay out of the table"
        if new and new.id in known:
            lines.append(f"{old.name} is back at an earlier version, whose games count again.")
        elif new and games:
            lines.append(
                f"{old.name} has changed: the new version plays its own games, "
                f"and the old one's {games:,} {fate}."
            )
        elif games:
            gone = "cannot be loaded" if old.name in failed else "has left the league"
            lines.append(f"{old.name} {gone}, and its games {fate}.")
    return lines
