"""What an organiser does to the results, and the log of it.

The log is the truth: the shown names and the void games are made from it again after each change,
so that any line can be undone. A server or a run may be writing the file meanwhile.
"""

import json
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from arena.errors import InputError, suggestion
from arena.model.names import clean_name, name_key
from arena.results import current
from arena.results.backup import backup_name, copy
from arena.results.database import Database
from arena.results.guard import locked
from arena.results.names import BOT, OWNER, Names
from arena.results.reader import Results
from arena.results.rows import expect
from arena.results.schema import storable
from arena.results.times import written_time

MAX_REASON = 500


@dataclass(frozen=True)
class Action:
    """One line of the log. Times are Unix times."""

    id: int
    time: int
    action: str  # rename, hide, extend, void or undo
    arguments: dict[str, Any]
    reason: str
    undone: int | None

    def __str__(self) -> str:
        given = self.arguments
        match self.action:
            case "rename":
                return f"{given['old']} is renamed to {given['new']}"
            case "hide":
                return f"{given['old']} is hidden, and shown as {given['new']}"
            case "extend":
                return f"{given['owner']} may submit until {written_time(given['until'])}"
            case "void":
                return f"game {given['game']} is void"
        return f"line {given['line']} is undone"


class InForce(NamedTuple):
    """The names, deadlines and void games that the lines of the log add up to."""

    names: Names
    deadlines: dict[str, int]  # Unix times, by the owner's stored name
    void: frozenset[int]  # games

    @staticmethod
    def read(database: Database) -> "InForce":
        with database.transaction():
            extensions = _not_undone(database, "extend")
            return InForce(
                Names.read(database),
                {line.arguments["owner"]: line.arguments["until"] for line in extensions},
                frozenset(line.arguments["game"] for line in _not_undone(database, "void")),
            )


def log(database: Database) -> list[Action]:
    rows = database.rows("SELECT id, time, action, arguments, reason, undone FROM actions")
    with database.decoding("the organiser's log"):
        lines = []
        for id, at, action, arguments, reason, undone in sorted(rows):
            lines.append(line := Action(id, at, action, json.loads(arguments), str(reason), undone))
            # A damaged line fails here, and not later when it is shown.
            expect(str, str(line), written_time(at), written_time(undone or 0))
        return lines


class Admin(Results):
    """A results file, open for the organiser's changes. Each returns its line of the log.

    `roster` holds the owners who have tokens, since they may not have submitted yet.
    """

    def __init__(self, path: Path, roster: Collection[str], notice: Callable[[str], None]) -> None:
        Results(path).close()  # says so if there is none, where a writer would make one
        super().__init__(path)
        self._roster = roster
        if self.database.is_old:
            with ExitStack() as undo, locked(path):
                undo.enter_context(closing(self))
                copy(self.database, backup := backup_name(path))
                self.database.upgrade()
                undo.pop_all()
            notice(f"{path.name} is upgraded. The file as it was is kept in {backup.name}.")

    def rename(self, old: str, new: str, reason: str) -> Action:
        """Show another name for a bot or an owner, or for both if they share one."""
        new = clean_name(new)
        with self._changing():
            old, targets = self._find(old, (BOT, OWNER))
            if new == old:
                raise InputError(f"{old} has that name already")
            return self._add("rename", {"old": old, "new": new, **targets}, reason)

    def hide(self, name: str, reason: str) -> Action:
        with self._changing():
            old, targets = self._find(name, (BOT, OWNER))
            names = self.names()
            if all(stored in names.hidden for stored in targets.values()):
                raise InputError(f"that name is hidden already, and shown as {old}")
            number = len(log(self.database)) + 1
            taken = {name_key(n) for kind in (BOT, OWNER) for p in self._all(kind) for n in p}
            while f"hidden-{number}" in taken:
                number += 1
            return self._add("hide", {"old": old, "new": f"hidden-{number}", **targets}, reason)

    def extend(self, owner: str, until: datetime, reason: str) -> Action:
        with self._changing():
            stored = self._find(owner, (OWNER,))[1][OWNER]
            return self._add("extend", {"owner": stored, "until": int(until.timestamp())}, reason)

    def void(self, game: int, reason: str) -> Action:
        with self._changing():
            self.game(game)  # says so if there is none
            if game in InForce.read(self.database).void:
                raise InputError(f"game {game} is void already")
            return self._add("void", {"game": game}, reason)

    def undo(self, number: int, reason: str) -> Action:
        with self._changing():
            line = next((line for line in log(self.database) if line.id == number), None)
            if line is None:
                raise InputError(f"the log has no line {number}. 'arena admin log' lists them")
            if line.undone or line.action == "undo":
                what = "is undone already" if line.undone else "is an undo. Make that change again"
                raise InputError(f"line {number} {what}")
            self.database.rows(
                "UPDATE actions SET undone = ? WHERE id = ?", [int(time.time()), number]
            )
            return self._add("undo", {"line": number}, reason)

    def _connect(self) -> Database:
        return Database(self.path, writable=True)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self.database.transaction():
            before = self._clashes()
            yield
            self._apply_log()
            for name in self._clashes() - before:
                raise InputError(f"the name {name!r} is taken, so nothing was changed")

    def _add(self, action: str, arguments: dict[str, Any], reason: str) -> Action:
        if len(reason) > MAX_REASON:
            raise InputError(f"a reason may have {MAX_REASON} characters")
        self.database.rows(
            "INSERT INTO actions (time, action, arguments, reason) VALUES (?, ?, ?, ?)",
            [int(time.time()), action, json.dumps(arguments), storable(reason)],
        )
        return log(self.database)[-1]

    def _apply_log(self) -> None:
        rows = self.database.rows
        rows("DELETE FROM display_names")
        for line in _not_undone(self.database, "rename", "hide"):
            for kind in {BOT, OWNER} & line.arguments.keys():
                rows(
                    "INSERT INTO display_names VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE "
                    "SET shown = excluded.shown, hidden = hidden OR excluded.hidden",
                    [kind, line.arguments[kind], line.arguments["new"], line.action == "hide"],
                )
        rows("DELETE FROM exclusions WHERE cause = 'void'")
        for line in _not_undone(self.database, "void"):
            rows(
                "INSERT INTO exclusions (game, cause, reason) VALUES (?, 'void', ?)",
                [line.arguments["game"], line.reason],
            )
        current.recount(self.database)

    def _all(self, kind: str) -> list[tuple[str, str]]:
        """The stored and the shown name of every bot, or of every owner."""
        names, bots = self.names(), self.stored_entrants()
        if kind == BOT:
            return [(name, names.bot(name)) for name in {bot.name for bot in bots}]
        owners = {*self._roster, *(bot.owner for bot in bots if bot.owner)}
        return [(owner, names.owner(owner)) for owner in owners]

    def _find(self, text: str, kinds: tuple[str, ...]) -> tuple[str, dict[str, str]]:
        """What is called so: its shown name, and its stored one by kind."""
        key = name_key(clean_name(text))
        found = {
            kind: pair for kind in kinds for pair in self._all(kind) if key in map(name_key, pair)
        }
        if not found:
            hint = suggestion(text, sorted(name for k in kinds for _, name in self._all(k)))
            raise InputError(f"there is no {' or '.join(kinds)} named {text!r}. {hint}")
        return next(iter(found.values()))[1], {kind: pair[0] for kind, pair in found.items()}

    def _clashes(self) -> set[str]:
        """The shown names that would stand for two bots, or for two owners."""
        clashes = set()
        for kind in (BOT, OWNER):
            holders: dict[str, str] = {}
            for stored, shown in sorted(self._all(kind)):
                for name in (stored, shown):
                    if holders.setdefault(name_key(name), stored) != stored:
                        clashes.add(name)
        return clashes


def _not_undone(database: Database, *actions: str) -> list[Action]:
    return [line for line in log(database) if line.action in actions and not line.undone]
