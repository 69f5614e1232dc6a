"""Writing a results file. One process does so at a time."""

import json
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

from arena.errors import ArenaError, InputError
from arena.model.bots import BotSpec, Clocks, Failed
from arena.model.games import Record, SeatRecord
from arena.results import schema, versions
from arena.results.backup import Presence, backup_name, copy, locked, set_aside, upgrading
from arena.results.database import Database, restore_command
from arena.results.reader import SILENCE, Results
from arena.results.rows import Entrant, Kind, Progress, Settings, clocks_to_dict, row_id
from arena.results.schema import SETUP, pack_seat, storable
from powergrid import Board

_MAX_CACHED = 4096  # tuning plays ever new options, and memory must not grow with them
_PLAIN = SETUP.pack(0)


class Setups:
    """Gives those numbers inside a writer's transaction. Call `forget` if that is rolled back."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute
        self._clocks: dict[Clocks, int] = {}
        self._seats: dict[object, bytes] = {}

    def forget(self) -> None:
        self._clocks.clear()
        self._seats.clear()

    def clock(self, clocks: Clocks | None) -> int | None:
        """The value of `games.clock`."""
        if clocks is None:
            return None
        if (id := self._clocks.get(clocks)) is None:
            id = self._clocks[clocks] = self._id("clocks", **vars(clocks))
        return id

    def pack(self, seats: Sequence[SeatRecord]) -> bytes | None:
        """The value of `games.setups`."""
        for seat in seats:
            if seat.bundle or seat.options:
                return b"".join(map(self._seat, seats))
        return None

    def _seat(self, seat: SeatRecord) -> bytes:
        key = (seat.bundle, repr(seat.options)) if seat.options else seat.bundle
        if not key:
            return _PLAIN
        if (packed := self._seats.get(key)) is None:
            if len(self._seats) >= _MAX_CACHED:
                self._seats.clear()
            options = json.dumps(dict(seat.options), sort_keys=True, separators=(",", ":"))
            id = self._id("setups", options=options, bundle=seat.bundle)
            packed = self._seats[key] = SETUP.pack(id)
        return packed

    def _id(self, table: str, **row: object) -> int:
        columns, marks = ", ".join(row), ", ".join(f":{name}" for name in row)
        self._execute(f"INSERT OR IGNORE INTO {table} ({columns}) VALUES ({marks})", row)
        found = self._execute(f"SELECT id FROM {table} WHERE ({columns}) = ({marks})", row)
        return int(found.fetchall()[0][0])


_COMMANDS = {Kind.LEAGUE: "run", Kind.DUEL: "duel", Kind.TUNING: "tune", Kind.CONTEST: "serve"}
_SHARING = {Kind.LEAGUE, Kind.CONTEST}  # these may share a file, until there is an entrant


def check_settings(results: Results, settings: Settings) -> None:
    """Refuse settings whose games could not be mixed with the stored ones."""
    # Any other writer would take the entrants out of the table, and show their faults to all.
    if not settings.served and any(bot.submitted for bot in results.entrants()):
        raise InputError(
            f"{results.path} holds a contest, whose entrants only its server can reach. Resume it "
            "with 'arena serve', or play other games apart with --results FILE"
        )
    if not results.database.rows("SELECT 1 FROM games LIMIT 1"):
        return
    old = results.settings
    if old.kind != settings.kind and {old.kind, settings.kind} != _SHARING:
        raise InputError(
            f"{results.path} holds the games of 'arena {_COMMANDS[old.kind]}', and those of "
            f"'arena {_COMMANDS[settings.kind]}' would spoil its results. Play them apart "
            "with --results FILE"
        )
    before = {"seats": old.seats, **old.rules.to_dict()}
    now = {"seats": settings.seats, **settings.rules.to_dict()}
    changes = [
        f"{key} was {json.dumps(before[key])} and is now {json.dumps(value)}"
        for key, value in now.items()
        if value != before[key]
    ]
    seeded = not settings.served and results.database.get("seed_in_use")
    if seeded and settings.seed not in (old.seed, results.seed):
        was, new = ("not set" if seed is None else seed for seed in (old.seed, settings.seed))
        changes.append(f"seed was {was} and is now {new}")
    if changes:
        raise InputError(
            f"the games in {results.path} were played under other settings: "
            f"{'; '.join(changes)}. Change that back, or start again with --restart, "
            "which keeps the old results as a backup"
        )


_MAX_MESSAGE = 2000
_REPORT_EVERY = 0.5
_OF_BOT = "bot = (SELECT id FROM bots WHERE first_name = ?)"
_ADVICE = (
    "Follow it with 'arena watch', stop it, or give this one a file of its own with --results FILE"
)


class Writer(Results):
    """A results file, open for writing: make one with `open`. Threads may share it.

    `changes` holds sentences for the user about what opening it changed. Its methods take bots and
    owners by their first names, as specs, records and tokens have them.
    """

    _presence: Presence

    def __init__(self, path: Path, cleanup: ExitStack) -> None:
        super().__init__(path)
        self.changes: list[str] = []
        self._cleanup = cleanup
        self._loss: str | None = None
        self._setups = Setups(self.database.connection)
        self._progress = Progress()
        self._closing = threading.Event()
        self._reporter = threading.Thread(target=self._keep_reporting, daemon=True)

    @classmethod
    def open(
        cls,
        path: Path,
        settings: Settings,
        bots: Sequence[BotSpec | Failed],
        boards: Sequence[Board],
        *,
        restart: bool = False,
        report: Callable[[Progress], None] = lambda progress: None,
    ) -> Self:
        """Create or resume the file for a league as it is now. `report` follows an upgrade."""
        with ExitStack() as undo:
            cleanup = undo.enter_context(ExitStack())
            cleanup.enter_context(locked(path, _ADVICE))
            backup = set_aside(path) if restart else None
            writer = cls(path, cleanup)
            cleanup.callback(writer.database.close)
            if backup:
                writer.changes.append(f"The old results are kept in {backup.name}.")
            if writer.database.is_old:
                with upgrading(writer.database, report) as sentence:
                    check_settings(writer, settings)
                writer.changes.append(sentence)
                report(Progress(waiting="planning"))
            elif not writer.database.is_blank():
                check_settings(writer, settings)
            writer._set_league(settings, bots, boards)
            writer.database.stamp()
            writer._presence = cleanup.enter_context(closing(Presence(writer.database.place)))
            writer._reporter.start()
            undo.pop_all()
        return writer

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        with self._cleanup:
            self._reporter.join()
            # On a full disk these fail, but the log still holds every game.
            with suppress(ArenaError):
                self._write(replace(self._progress, running=False))
                self.database.empty_log()
            if not self._loss:
                self.check_in_place()

    def check_in_place(self) -> None:
        """Raise if the file has been deleted or replaced, after saving its games elsewhere."""
        with self.database.lock:
            if not self._loss and (name := self._presence.missing()):
                self._loss = f"{name} was deleted, moved or replaced while in use. {self._rescue()}"
        if self._loss:
            raise ArenaError(self._loss)

    def store(self, records: Iterable[Record]) -> int:
        """Store games in one transaction, and return how many of them were new."""
        with self.database.lock:
            try:
                with self.database.transaction() as connection:
                    appearances: list[tuple[int, int]] = []
                    new = sum(self._insert(record, appearances) for record in records)
                    connection.executemany("INSERT INTO appearances VALUES (?, ?)", appearances)
                    return new
            except BaseException:
                self._setups.forget()
                raise

    def mark_field(self, digest: str) -> None:
        """Note where the league's bots or boards changed, if they have. `earlier` stops there."""
        with self.database.transaction():
            if self._field_mark()[0] != digest:
                self.database.put("lineup", [digest, self.last_id()])

    def forget_faulted(self, name: str) -> int:
        """Set aside the games in which a bot's current version faulted, and return how many.

        They stay in the file, out of the table, and their keys are free for new games.
        """
        with self.database.transaction() as connection:
            ids = self.database.rows(
                "SELECT DISTINCT game FROM faults JOIN games ON games.id = game "
                "WHERE counts AND version IN "
                f"(SELECT id FROM versions WHERE {_OF_BOT} AND current)",
                [name],
            )
            connection.executemany(
                "INSERT INTO exclusions (game, cause, key) "
                "SELECT id, 'replayed', key FROM games WHERE id = ?",
                ids,
            )
            connection.executemany("UPDATE games SET counts = 0, key = -id WHERE id = ?", ids)
            if ids and min(ids)[0] <= self._field_mark()[1]:
                self.database.put("lineup", None)
            versions.revise(self.database)
        return len(ids)

    def report(self, progress: Progress) -> None:
        """Set the progress for watchers in other processes. A thread writes it within a second."""
        self._progress = progress

    def enter(
        self,
        name: str,
        version: str,
        *,
        owner: str | None = None,
        address: str | None = None,
        details: Mapping[str, Any] | None = None,
        bundle: str = "",
        sandboxed: bool = True,
    ) -> Entrant:
        """Accept a submitted bot. Any other version of it retires, and a known one resumes."""
        self.check_in_place()
        with self.database.transaction():
            excluded = versions.excluded(self.database)
            id = versions.make_current(self.database, name, version, bundle)
            owner_id = None if owner is None else row_id(self.database, "owners", owner)
            described = json.dumps(dict(details or {}))
            self.database.rows(
                "UPDATE versions SET submitted = 1, owner = ?, address = ?, details = ?, "
                "private = private OR ?, sandboxed = sandboxed OR ? WHERE id = ?",
                [owner_id, address, described, owner is not None, sandboxed, id],
            )
            self._refresh_ids(excluded)
            return self.entrants()[id - 1]

    def retire(self, name: str) -> None:
        """Take a bot out of the table. Its games still count for its opponents."""
        with self.database.transaction():
            self.database.rows(
                f"UPDATE versions SET current = 0, online = NULL WHERE {_OF_BOT}", [name]
            )
            self.database.rows(
                "UPDATE uploads SET withdrawn = ? WHERE withdrawn IS NULL "
                f"AND version IN (SELECT id FROM versions WHERE {_OF_BOT})",
                [int(time.time()), name],
            )

    def enter_upload(self, bot: BotSpec, owner: str, size: int) -> None:
        """`enter`, for a bot whose bundle is in the store already."""
        self.check_in_place()
        with self.database.transaction():
            entrant = self.enter(
                bot.name, bot.version, owner=owner, bundle=bot.bundle, sandboxed=bot.sandbox
            )
            now = time.time()
            self.database.rows(
                "INSERT INTO uploads (owner, name, arrived, state, judged, version, bundle, size, "
                "sandboxed) VALUES (?, ?, ?, 'accepted', ?, ?, ?, ?, ?)",
                [
                    entrant.owner_id,
                    bot.name,
                    now,
                    int(now),
                    entrant.id,
                    bot.bundle,
                    size,
                    bot.sandbox,
                ],
            )

    def note_refusal(self, owner: str, name: str, reason: str) -> None:
        """Remember why an owner's submission was refused, in place of any earlier reason."""
        texts = (storable(text[:_MAX_MESSAGE]) for text in (name, reason))
        with self.database.transaction():
            self.database.rows(
                "INSERT OR REPLACE INTO refusals VALUES (?, ?, ?, ?)",
                [row_id(self.database, "owners", owner), int(time.time()), *texts],
            )

    def set_online(self, name: str, online: bool) -> None:
        with self.database.transaction():
            self.database.rows(
                f"UPDATE versions SET online = ? WHERE {_OF_BOT} AND current", [online, name]
            )

    def _connect(self) -> Database:
        return Database(self.path, writable=True)

    def _rescue(self) -> str:
        """The open connection still reaches every game."""
        backup = backup_name(self.path)
        try:
            copy(self.database, backup)
        except (ArenaError, OSError) as error:
            return f"Its games could not be saved elsewhere: {error}"
        return (
            f"Its games are saved in {backup.name}, and '{restore_command(self.path, backup)}' "
            "puts them back"
        )

    def _set_league(
        self, settings: Settings, bots: Sequence[BotSpec | Failed], boards: Sequence[Board]
    ) -> None:
        database = self.database
        with database.transaction() as connection:
            if database.is_blank():
                schema.run(connection, schema.CREATE)
                database.put("secret", secrets.randbits(256))
                versions.revise(database)
            if self.last_id():
                self.changes += versions.describe_clocks(self.settings.clocks, settings.clocks)
            self._store_settings(settings)
            before, excluded = self.entrants(), versions.excluded(database)
            versions.list_bots(database, bots, served=settings.served)
            versions.list_boards(database, boards)
            self.changes += versions.describe_changes(database, before, self.entrants())
            self.changes += [
                f"The board {name} has changed or left, and its games stay out of the table."
                for id, name in self.board_names().items()
                if ("board", id) in set(versions.excluded(database)) - set(excluded)
            ]
            self._refresh_ids(excluded)
            self._write(self._progress)

    def _store_settings(self, settings: Settings) -> None:
        known = self.database.get("settings") is not None
        if settings.served:  # a server has no use for the seed, but a later run has
            settings = replace(settings, seed=self.settings.seed if known else None)
        else:
            self.database.put("seed_in_use", True)
        if settings.seed is not None:
            self.database.put("seed", settings.seed)
        elif not known or self.settings.seed is not None:
            self.database.put("seed", secrets.randbits(256))
        rules = settings.rules.to_dict()
        clocks = settings.clocks and clocks_to_dict(settings.clocks)
        self.database.put("settings", vars(settings) | {"rules": rules, "clocks": clocks})

    def _refresh_ids(self, excluded: list[tuple[str, int]]) -> None:
        """After a change of bots or boards: reload their ids, and update which games count."""
        if versions.excluded(self.database) != excluded:
            versions.recount(self.database)
        rows = self.database.rows
        self._bot_ids = {bot.key: bot.id for bot in self.entrants()}
        self._board_ids = dict(rows("SELECT digest, id FROM boards"))
        self._excluded = set(versions.excluded(self.database))

    def _insert(self, record: Record, appearances: list[tuple[int, int]]) -> bool:
        """Store all of a game but its `appearances`, which are quicker to insert together."""
        execute = self.database.connection.cursor().execute
        if execute("SELECT 1 FROM games WHERE key = ?", [record.key]).fetchone():
            return False
        bots = [self._bot_ids[seat.bot, seat.version] for seat in record.seats]
        board = self._board_ids[record.board.digest]
        counts = not self._excluded or self._excluded.isdisjoint(
            [("board", board), *(("bot", bot) for bot in bots)]
        )
        seats = b"".join(map(pack_seat, bots, record.seats))
        execute("INSERT OR IGNORE INTO deals (key) VALUES (?)", [record.deal])
        outcome = record.rounds, int(record.truncated), int(time.time()), seats
        setups = self._setups.clock(record.clocks), self._setups.pack(record.seats)
        game = execute(
            "INSERT INTO games "
            "(key, deal, board, counts, rounds, truncated, finished, seats, clock, setups) "
            "VALUES (?, (SELECT id FROM deals WHERE key = ?), ?, ?, ?, ?, ?, ?, ?, ?)",
            [record.key, record.deal, board, int(counts), *outcome, *setups],
        ).lastrowid
        execute(
            "INSERT INTO moves (game, seed, transcript, notes) VALUES (?, ?, ?, ?)",
            [game, f"{record.seed:x}", record.transcript, record.notes],
        )
        appearances += [(bot, game or 0) for bot in set(bots)]
        for seat, bot in enumerate(bots):
            if fault := record.seats[seat].fault:
                message = storable(fault.message[:_MAX_MESSAGE])
                when = fault.move, fault.round, str(fault.phase)
                execute(
                    "INSERT INTO faults (game, seat, version, kind, message, move, round, phase) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    [game, seat, bot, str(fault.kind), message, *when],
                )
        return True

    def _keep_reporting(self) -> None:
        """Write even when nothing changes, so that watchers can tell a slow run from a dead one."""
        written, due = None, 0.0
        while not self._closing.wait(_REPORT_EVERY):
            if self._progress != written or time.monotonic() > due:
                written, due = self._progress, time.monotonic() + SILENCE / 3
                with suppress(ArenaError):  # storing the next game will say what is wrong
                    self._write(written)

    def _write(self, progress: Progress) -> None:
        self.database.put("progress", asdict(progress) | {"time": time.time()})
