"""Writing a results file. One process does so at a time."""

import json
import math
import secrets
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
from arena.results import counting, schema
from arena.results.database import restore_command
from arena.results.guard import Presence, backup_name, copy, locked, set_aside, upgrading
from arena.results.reader import SILENCE, Results
from arena.results.rows import Cause, Entrant, Kind, Progress, Settings, clocks_to_dict, row_id
from arena.results.schema import SETUP, pack_seat, storable
from powergrid import Board

_COMMANDS = {Kind.LEAGUE: "run", Kind.DUEL: "duel", Kind.TUNING: "tune", Kind.CONTEST: "serve"}
_SHARING = {Kind.LEAGUE, Kind.CONTEST}  # These may share a file, until there is an entrant.
_MAX_CACHED = 4096  # Tuning plays ever new options, and memory must not grow with them.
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
    _cleanup: ExitStack
    _revision: object

    def __init__(self, path: Path) -> None:
        super().__init__(path, writable=True)
        self.changes: list[str] = []
        self._loss: str | None = None
        self._ids: dict[object, int] = {}  # These are cached ids of clocks and setups.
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
        with ExitStack() as cleanup:
            cleanup.enter_context(locked(path, _ADVICE))
            backup = set_aside(path) if restart else None
            writer = cls(path)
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
            writer._begin(cleanup)
        return writer

    @classmethod
    def as_it_is(cls, path: Path) -> Self:
        """Open a file that is in today's format, and leave its league as it is."""
        with ExitStack() as cleanup:
            cleanup.enter_context(locked(path))
            writer = cls(path)
            cleanup.callback(writer.database.close)
            writer._progress = writer.progress()
            writer._refresh_ids(counting.excluded(writer.database))
            writer._begin(cleanup)
        return writer

    def _begin(self, cleanup: ExitStack) -> None:
        self.database.stamp()
        self._presence = cleanup.enter_context(closing(Presence(self.database.place)))
        self._reporter.start()
        self._cleanup = cleanup.pop_all()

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
                    if self.revision() != self._revision:  # `arena admin` may have banned an owner.
                        self._refresh_ids(counting.excluded(self.database))
                    appearances: list[tuple[int, int]] = []
                    new = sum(self._insert(record, appearances) for record in records)
                    connection.executemany("INSERT INTO appearances VALUES (?, ?)", appearances)
                    return new
            except BaseException:
                self._ids.clear()  # Some of their rows may have been rolled back.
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
        with self.database.transaction():
            ids = self.database.rows(
                "SELECT DISTINCT game FROM faults JOIN games ON games.id = game "
                "WHERE counts AND version IN "
                f"(SELECT id FROM versions WHERE {_OF_BOT} AND current)",
                [name],
            )
            for (game,) in ids:
                counting.free_key(self.database, game, Cause.REPLAYED)
                self._unmark_field(game)
            self.database.revise()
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
        current: bool = True,
    ) -> Entrant:
        """Accept a submitted bot. Any other version of it retires, and a known one resumes.

        A version that is not `current` is only recorded, and the table stays as it is.
        """
        self.check_in_place()
        with self.database.transaction():
            excluded = counting.excluded(self.database)
            record = counting.make_current if current else counting.add_version
            id = record(self.database, name, version, bundle)
            owner_id = None if owner is None else row_id(self.database, "owner", owner)
            described = json.dumps(dict(details or {}))
            self.database.rows(
                "UPDATE versions SET submitted = 1, owner = ?, address = ?, details = ?, "
                "private = private OR ?, sandboxed = sandboxed OR ? WHERE id = ?",
                [owner_id, address, described, owner is not None, sandboxed, id],
            )
            self._refresh_ids(excluded)
            return self.entrant(id)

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

    def note_refusal(self, owner: str, name: str, reason: str, at: float | None = None) -> None:
        """Remember why an owner's submission was refused, in place of any earlier reason."""
        texts = (storable(text[:_MAX_MESSAGE]) for text in (name, reason))
        with self.database.transaction():
            self.database.rows(
                "INSERT OR REPLACE INTO refusals VALUES (?, ?, ?, ?)",
                [row_id(self.database, "owner", owner), int(at or time.time()), *texts],
            )

    def set_online(self, name: str, online: bool) -> None:
        with self.database.transaction():
            self.database.rows(
                f"UPDATE versions SET online = ? WHERE {_OF_BOT} AND current", [online, name]
            )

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
                database.revise()
            if self.last_id():
                self.changes += _describe_clocks(self.settings.clocks, settings.clocks)
            self._store_settings(settings)
            before, excluded = self.entrants(archived=False), counting.excluded(database)
            counting.list_bots(database, bots, served=settings.served)
            counting.list_boards(database, boards)
            self.changes += counting.describe_changes(self, before)
            newly_excluded = counting.excluded(database) - excluded
            self.changes += [
                f"The board {name} has changed or left, and its games stay out of the table."
                for id, name in self.board_names().items()
                if ("board", id) in newly_excluded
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

    def _refresh_ids(self, excluded_before: set[tuple[str, int]]) -> None:
        """After a change of bots or boards: reload their ids, and update which games count."""
        excluded = counting.excluded(self.database)
        if excluded != excluded_before:
            counting.recount(self.database)
        self._excluded, self._revision = excluded, self.revision()
        self._bot_ids = {bot.key: bot.id for bot in self.entrants(archived=False)}
        self._board_ids = dict(self.database.rows("SELECT digest, id FROM boards"))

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
        clock = self._clock_id(record.clocks) if record.clocks else None
        setups = [self._setup_id(s) if s.bundle or s.options else 0 for s in record.seats]
        packed_setups = b"".join(map(SETUP.pack, setups)) if any(setups) else None
        game = execute(
            "INSERT INTO games "
            "(key, deal, board, counts, rounds, truncated, finished, seats, clock, setups) "
            "VALUES (?, (SELECT id FROM deals WHERE key = ?), ?, ?, ?, ?, ?, ?, ?, ?)",
            [record.key, record.deal, board, int(counts), *outcome, clock, packed_setups],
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
                    "INSERT INTO faults VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    [game, seat, bot, str(fault.kind), message, *when, fault.is_forfeit],
                )
        return True

    def _clock_id(self, clocks: Clocks) -> int:
        return self._ids.get(clocks) or self._find_or_add(clocks, "clocks", **vars(clocks))

    def _setup_id(self, seat: SeatRecord) -> int:
        key = (seat.bundle, repr(seat.options)) if seat.options else seat.bundle
        if key in self._ids:
            return self._ids[key]
        options = json.dumps(dict(seat.options), sort_keys=True, separators=(",", ":"))
        return self._find_or_add(key, "setups", options=options, bundle=seat.bundle)

    def _find_or_add(self, key: object, table: str, **row: object) -> int:
        """The id of the row that has just these cells. It is cached under `key`."""
        columns, marks, cells = ", ".join(row), ", ".join("?" for _ in row), list(row.values())
        self.database.rows(f"INSERT OR IGNORE INTO {table} ({columns}) VALUES ({marks})", cells)
        id = self.database.number(f"SELECT id FROM {table} WHERE ({columns}) = ({marks})", cells)
        if len(self._ids) >= _MAX_CACHED:
            self._ids.clear()
        self._ids[key] = id
        return id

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
    before, now = ({"seats": each.seats, **each.rules.to_dict()} for each in (old, settings))
    changes = _differences(before, now, json.dumps)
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


def _describe_clocks(before: Clocks | None, after: Clocks | None) -> list[str]:
    """A sentence about a change of clock, for a file that has games."""
    if before is None or after is None or before == after:
        return []
    changes = _differences(
        vars(before), vars(after), lambda limit: "off" if math.isinf(limit) else f"{limit:g} s"
    )
    return [
        f"The clock has changed: {'; '.join(changes)}. The stored games still count, and "
        "'arena games --json' shows each one's clock."
    ]


def _differences(old: dict[str, Any], new: dict[str, Any], word: Callable[[Any], str]) -> list[str]:
    changed = (key for key in new if old[key] != new[key])
    return [f"{key} was {word(old[key])} and is now {word(new[key])}" for key in changed]
