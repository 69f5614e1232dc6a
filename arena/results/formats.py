"""Making the newest format's tables, and showing a file of format 1 as if it had them."""

import sqlite3

from arena.results.schema import ADDED_COLUMNS, ADDED_TABLES, APPLICATION_ID, FORMAT, FORMAT_1


def create(connection: sqlite3.Connection) -> None:
    """Make the tables, inside the transaction that gives them their first contents."""
    for statement in FORMAT_1:
        connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    upgrade(connection)


def upgrade(connection: sqlite3.Connection) -> None:
    """From format 1, inside a transaction. No game's row is rewritten, so any size is quick."""
    for table, definition in ADDED_TABLES.items():
        connection.execute(f"CREATE TABLE {table} {definition}")
    for table, columns in ADDED_COLUMNS.items():
        for name, definition, _ in columns:
            connection.execute(f"ALTER TABLE {table} ADD COLUMN {name} {definition}")
    values = ", ".join(f"{name} = {value}" for name, _, value in ADDED_COLUMNS["bots"])
    connection.execute(f"UPDATE bots SET {values}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def add_views(connection: sqlite3.Connection) -> None:
    """Let one connection read format 1 with the newest format's queries. The file is untouched."""
    for table, definition in ADDED_TABLES.items():
        connection.execute(f"CREATE TEMP TABLE {table} {definition}")
    for table, columns in ADDED_COLUMNS.items():
        added = ", ".join(f"{value} AS {name}" for name, _, value in columns)
        connection.execute(f"CREATE TEMP VIEW {table} AS SELECT *, {added} FROM main.{table}")


def drop_views(connection: sqlite3.Connection) -> None:
    for table in ADDED_COLUMNS:
        connection.execute(f"DROP VIEW temp.{table}")
    for table in ADDED_TABLES:
        connection.execute(f"DROP TABLE temp.{table}")
