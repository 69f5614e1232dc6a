"""From formats 1 and 2 to today's. Only `versions.py` and `rows.py` also know of them.

The old tables are renamed, today's are made beside them, and the rows are copied across. All of
that is inside the caller's one transaction, so a kill leaves the file as it was.
"""

import json
import secrets
import sqlite3
from collections.abc import Callable

from arena.results import schema

_STEP = 20_000  # games between reports
_OLD_SEAT = 27  # bytes. The first two are the id of a version, which now has four

# `moves` and `deals` have not changed. They are nine tenths of a file, so they stay where they are.
_REPLACED = (
    *("league", "boards", "bots", "games", "appearances", "faults", "clocks", "setups"),
    *("exclusions", "actions", "display_names", "refusals", "uploads"),
)

_FORMAT_1_TO_2 = """
ALTER TABLE bots ADD COLUMN arrived;
ALTER TABLE bots ADD COLUMN bundle DEFAULT '';
ALTER TABLE bots ADD COLUMN private;
ALTER TABLE bots ADD COLUMN baseline DEFAULT 0;
ALTER TABLE bots ADD COLUMN failure;
ALTER TABLE games ADD COLUMN clock;
ALTER TABLE games ADD COLUMN setups;
ALTER TABLE moves ADD COLUMN notes BLOB;
CREATE TABLE clocks (id, move, bank, start);
CREATE TABLE setups (id, options, bundle);
CREATE TABLE exclusions (game, cause, reason, key);
CREATE TABLE actions (id, time, action, arguments, reason, undone);
CREATE TABLE display_names (kind, name, shown, hidden);
CREATE TABLE refusals (owner, time, name, reason);
CREATE TABLE uploads (id, bot, bundle, size, time, withdrawn, sandboxed);
UPDATE bots SET private = owner IS NOT NULL, arrived = (
    SELECT finished FROM games WHERE id = (SELECT min(game) FROM appearances WHERE bot = bots.id)
)
"""

# A final had the names that its contest showed in a list. Its organiser's own came before those.
_NAMES = """
INSERT OR IGNORE INTO old_display_names
SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'), 0
FROM json_each((SELECT value FROM old_league WHERE key = 'carried_names'));

INSERT INTO bots (first_name, name, hidden)
SELECT name, coalesce(shown, name), coalesce(hidden, 0)
FROM (SELECT name, min(id) AS first FROM old_bots GROUP BY name)
LEFT JOIN (SELECT * FROM old_display_names WHERE kind = 'bot') USING (name) ORDER BY first;

INSERT INTO owners (first_name, name, hidden)
SELECT name, coalesce(shown, name), coalesce(hidden, 0) FROM (
    SELECT owner AS name FROM old_bots
    UNION SELECT owner FROM old_refusals
    UNION SELECT json_extract(arguments, '$.owner') FROM old_actions
) LEFT JOIN (SELECT * FROM old_display_names WHERE kind = 'owner') USING (name)
WHERE name IS NOT NULL
"""

_SMALL_TABLES = """
INSERT INTO league SELECT * FROM old_league WHERE key != 'carried_names';
INSERT INTO boards SELECT * FROM old_boards;
INSERT INTO clocks SELECT * FROM old_clocks;
INSERT INTO setups SELECT * FROM old_setups;
INSERT INTO exclusions SELECT * FROM old_exclusions;

-- A private version counts as confined, unless none of its uploads was.
INSERT INTO versions (
    id, bot, version, owner, submitted, current, counts, online, address, details, arrived,
    bundle, private, baseline, failure, sandboxed, number
) SELECT
    old.id, bots.id, version, owners.id, submitted, current, counts, online, address, old.details,
    arrived, bundle, private, baseline, failure, private AND coalesce(sandboxed, 1),
    row_number() OVER (PARTITION BY bots.id ORDER BY old.id)
FROM old_bots AS old
JOIN bots ON bots.first_name = old.name
LEFT JOIN owners ON owners.first_name = old.owner
LEFT JOIN (SELECT bot, max(sandboxed) AS sandboxed FROM old_uploads GROUP BY bot) ON bot = old.id;

INSERT INTO actions SELECT
    *,
    (SELECT id FROM bots WHERE first_name = json_extract(arguments, '$.bot')),
    (SELECT id FROM owners WHERE first_name = json_extract(arguments, '$.owner'))
FROM old_actions;

UPDATE owners SET deadline = (
    SELECT json_extract(arguments, '$.until') FROM actions
    WHERE action = 'extend' AND owner = owners.id AND undone IS NULL ORDER BY id DESC LIMIT 1
);

-- Only the time of an upload's verdict was kept, so that stands for its arrival too.
INSERT INTO uploads (
    id, owner, name, arrived, state, judged, version, bundle, size, withdrawn, sandboxed
) SELECT
    old.id, owner, first_name, time, 'accepted', time, old.bot, old.bundle, size, withdrawn,
    old.sandboxed
FROM old_uploads AS old
JOIN versions ON versions.id = old.bot
JOIN bots ON bots.id = versions.bot;

INSERT INTO refusals SELECT owners.id, time, old.name, reason
FROM old_refusals AS old JOIN owners ON first_name = owner;

INSERT INTO faults SELECT *, message LIKE 'forfeited, since it failed to answer%' FROM old_faults
"""

# A run plays another game in place of a void one, under the same key.
_FREE_VOID_KEYS = """
UPDATE exclusions SET key = (SELECT key FROM games WHERE id = game AND key >= 0)
WHERE cause = 'void' AND (
    SELECT json_extract(value, '$.kind') FROM league WHERE league.key = 'settings'
) = 'league';
UPDATE games SET key = -id WHERE id IN (SELECT game FROM exclusions WHERE key IS NOT NULL)
"""


def migrate(connection: sqlite3.Connection, report: Callable[[float], None]) -> None:
    """Call it inside a transaction. `report` is told how much is done, from 0 to 1."""
    # Renaming a table must leave what refers to it alone. A damaged cell is copied as it is, so
    # that the other games still open and `arena verify` can name it.
    schema.run(connection, "PRAGMA legacy_alter_table = ON; PRAGMA ignore_check_constraints = ON")
    [(cache_size,)] = connection.execute("PRAGMA cache_size").fetchall()
    connection.execute("PRAGMA cache_size = -65536")  # in KB: the games' keys come in no order
    try:
        if connection.execute("PRAGMA user_version").fetchall() == [(1,)]:
            schema.run(connection, _FORMAT_1_TO_2)
        for table in _REPLACED:
            connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
        schema.run(connection, schema.CREATE.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS"))
        schema.run(connection, _NAMES)
        schema.run(connection, _SMALL_TABLES)
        _complete_league(connection)
        _copy_games(connection, lambda share: report(0.7 * share))
        schema.run(connection, _FREE_VOID_KEYS)
        connection.execute("DROP TABLE old_games")  # the next copy can use its pages
        _copy_appearances(connection, lambda share: report(0.7 + 0.3 * share))
        for table in _REPLACED:
            connection.execute(f"DROP TABLE IF EXISTS old_{table}")
    finally:
        connection.execute(f"PRAGMA cache_size = {cache_size}")
        connection.execute("PRAGMA legacy_alter_table = OFF")
        connection.execute("PRAGMA ignore_check_constraints = OFF")


def _complete_league(connection: sqlite3.Connection) -> None:
    league = dict(connection.execute("SELECT key, value FROM league").fetchall())
    settings = json.loads(league["settings"])
    if "kind" not in settings:  # format 1: a duel is named "X against Y", and has no line-up
        named = settings["name"].endswith(f" against {settings['anchor']}")
        settings["kind"] = "duel" if named and "lineup" not in league else "league"
    connection.execute("REPLACE INTO league VALUES ('settings', ?)", [json.dumps(settings)])
    secret = json.dumps(secrets.randbits(256))
    connection.execute("INSERT OR IGNORE INTO league VALUES ('secret', ?)", [secret])


def _copy_games(connection: sqlite3.Connection, report: Callable[[float], None]) -> None:
    connection.create_function("widened", 1, _widened)
    [(total,)] = connection.execute("SELECT count(*) FROM old_games").fetchall()
    for done in range(0, total, _STEP):
        report(done / total)
        connection.execute(
            "INSERT INTO games SELECT id, key, deal, board, counts, rounds, truncated, finished, "
            "widened(seats), clock, setups FROM old_games "
            "WHERE id > (SELECT coalesce(max(id), 0) FROM games) ORDER BY id LIMIT ?",
            [_STEP],
        )
    connection.execute("DELETE FROM sqlite_sequence WHERE name = 'games'")
    connection.execute("UPDATE sqlite_sequence SET name = 'games' WHERE name = 'old_games'")


def _copy_appearances(connection: sqlite3.Connection, report: Callable[[float], None]) -> None:
    versions = connection.execute("SELECT id FROM versions ORDER BY id").fetchall()
    for done, id in enumerate(versions, 1):
        connection.execute(
            "INSERT INTO appearances SELECT * FROM old_appearances WHERE bot = ?", id
        )
        report(done / len(versions))


def _widened(seats: bytes) -> bytes:
    if not isinstance(seats, bytes):  # the cell is damaged
        return seats
    starts = range(0, len(seats), _OLD_SEAT)
    return b"".join([seats[n : n + 2] + b"\0\0" + seats[n + 2 : n + _OLD_SEAT] for n in starts])
