"""What an organiser does to the results, and the log of it.

A name, deadline, ban or void game is always worked out again from the lines of the log that are
not undone, so any line can be undone. A server or a run may be writing the file meanwhile.
"""

import json
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from arena.errors import InputError, suggestion
from arena.model.bots import clean_name, name_key
from arena.results import counting
from arena.results.database import Database
from arena.results.guard import locked, upgrading
from arena.results.reader import Results
from arena.results.rows import (
    Cause,
    Kind,
    Named,
    Names,
    Progress,
    Role,
    expect,
    row_id,
    written_time,
)
from arena.results.schema import storable

MAX_REASON = 500


@dataclass(frozen=True)
class Action:
    """One line of the log. Times are Unix times."""

    id: int
    time: int
    action: str  # rename, hide, extend, ban, void or undo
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
            case "ban":
                return f"{given['name']} is banned"
            case "void":
                return f"game {given['game']} is void"
        return f"line {given['line']} is undone"


class InForce(NamedTuple):
    """The names, deadlines, void games and bans that the lines of the log add up to."""

    bots: Names
    owners: Names
    deadlines: dict[str, int]  # Unix times, by the owner's first name
    void: frozenset[int]  # games
    banned: frozenset[str]  # owners, by first name

    @staticmethod
    def read(results: Results) -> "InForce":
        database = results.database
        with database.transaction(), database.decoding("the organiser's changes"):
            later = database.rows("SELECT first_name, deadline FROM owners WHERE deadline")
            void = database.rows("SELECT game FROM exclusions WHERE cause = 'void'")
            banned = database.rows("SELECT first_name FROM owners WHERE banned IS NOT NULL")
            return InForce(
                results.bot_names(),
                results.owner_names(),
                {owner: int(deadline) for owner, deadline in later},
                frozenset(game for (game,) in void),
                frozenset(owner for (owner,) in banned),
            )


def log(results: Results, where: str = "1", *values: object) -> list[Action]:
    """The lines of the log, oldest first. `where` and `values` are a condition in SQL."""
    database, columns = results.database, "id, time, action, arguments, reason, undone"
    rows = database.rows(f"SELECT {columns} FROM actions WHERE {where} ORDER BY id", values)
    with database.decoding("the organiser's log"):
        lines = []
        for id, at, action, arguments, reason, undone in rows:
            line = Action(id, at, action, json.loads(arguments), str(reason), undone)
            # A damaged line fails here, and not later when it is shown.
            expect(str, str(line), written_time(at), written_time(undone or 0))
            lines.append(line)
        return lines


class Admin(Results):
    """A results file, open for the organiser's changes. Each returns its line of the log.

    `roster` holds the owners who have tokens, since they may not have submitted yet. `changes`
    holds sentences about what opening the file changed, and `report` follows an upgrade.
    """

    def __init__(
        self,
        path: Path,
        roster: Collection[str],
        report: Callable[[Progress], None] = lambda progress: None,
    ) -> None:
        Database(path, as_stored=True).close()  # This raises if there is no file, and makes none.
        super().__init__(path, writable=True)
        self._roster = roster
        self.changes: list[str] = []
        if self.database.is_old:
            try:
                with locked(path), upgrading(self.database, report) as sentence:
                    self.changes.append(sentence)
            except BaseException:
                self.close()
                raise

    def rename(self, old: str, new: str, reason: str, only: Role | None = None) -> Action:
        """Rename a bot or an owner, or both if a bot has its own owner's name."""
        new = clean_name(new)
        with self._changing():
            old, rows = self._find(old, only)
            if new == old:
                raise InputError(f"{old} has that name already")
            return self._add("rename", {"old": old, "new": new}, reason, rows)

    def hide(self, name: str, reason: str, only: Role | None = None) -> Action:
        with self._changing():
            old, rows = self._find(name, only)
            if all(row.hidden for row in rows.values()):
                raise InputError(f"that name is hidden already, and shown as {old}")
            number = len(log(self)) + 1
            while any(names.find(f"hidden-{number}") for names in self._names().values()):
                number += 1
            return self._add("hide", {"old": old, "new": f"hidden-{number}"}, reason, rows)

    def extend(self, owner: str, until: datetime, reason: str) -> Action:
        with self._changing():
            _, rows = self._find(owner, "owner")
            return self._add("extend", {"until": int(until.timestamp())}, reason, rows)

    def ban(self, owner: str, reason: str) -> Action:
        with self._changing():
            self._give_owner(clean_name(owner))
            name, rows = self._find(owner, "owner")
            if rows["owner"].first_name in InForce.read(self).banned:
                raise InputError(f"{name} is banned already")
            return self._add("ban", {"name": name}, reason, rows)

    def follow_ban(self, ban: Action) -> Action | None:
        """In a final, repeat a ban of its contest or undo that. None if there is nothing to do."""
        owner = self.owner_names().find(ban.arguments["owner"])
        if owner is None:
            return None
        with self._changing():
            lines = log(self, "owner = ? AND action = 'ban' AND undone IS NULL", owner.id)
            if not (ban.undone or lines):
                arguments = {"name": owner.name, "by_contest": True}
                return self._add("ban", arguments, ban.reason, {"owner": owner})
            if ban.undone and lines and "by_contest" in lines[0].arguments:
                return self._undo(lines[0], "the contest's ban is undone")
        return None

    def void(self, game: int, reason: str) -> Action:
        with self._changing():
            if self.game(game).cause == Cause.VOID:
                raise InputError(f"game {game} is void already")
            return self._add("void", {"game": game}, reason, {})

    def undo(self, number: int, reason: str) -> Action:
        with self._changing():
            line = next((line for line in log(self) if line.id == number), None)
            if line is None:
                raise InputError(f"the log has no line {number}. 'arena admin log' lists them")
            if line.undone:
                raise InputError(f"line {number} is undone already")
            if line.action == "undo":
                raise InputError(f"line {number} is an undo. Make that change again")
            return self._undo(line, reason)

    def _undo(self, line: Action, reason: str) -> Action:
        now = int(time.time())
        self.database.rows("UPDATE actions SET undone = ? WHERE id = ?", [now, line.id])
        self._apply(line)
        return self._add("undo", {"line": line.id}, reason, {})

    def _give_owner(self, name: str) -> None:
        """Outside a contest, a bot that has no owner becomes its own, so that it can be banned."""
        bot = self.bot_names().find(name)
        if bot is None or self.owner_names().find(name):
            return
        for each in self.entrants():
            if each.name == bot.name and each.owner:
                raise InputError(f"{bot.name} is a bot. To ban its owner, write {each.owner!r}")
            if each.name == bot.name and (each.baseline or self.settings.served):
                raise InputError(f"{bot.name} is no team's bot. Take it out of the league file")
        owner = row_id(self.database, "owner", bot.first_name)
        self.database.rows("UPDATE owners SET name = ? WHERE id = ?", [bot.name, owner])
        self.database.rows("UPDATE versions SET owner = ? WHERE bot = ?", [owner, bot.id])

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self.database.transaction():
            for owner in self._roster:
                row_id(self.database, "owner", owner)
            before = self._clashes()
            yield
            if clashes := self._clashes() - before:
                raise InputError(f"the name {min(clashes)!r} is taken, so nothing was changed")
            self.database.revise()

    def _add(
        self, action: str, arguments: dict[str, Any], reason: str, rows: dict[Role, Named]
    ) -> Action:
        if len(reason) > MAX_REASON:
            raise InputError(f"a reason may have {MAX_REASON} characters")
        arguments |= {role: row.first_name for role, row in rows.items()}
        ids = {role: row.id for role, row in rows.items()}
        said = action, json.dumps(arguments), storable(reason)
        self.database.rows(
            "INSERT INTO actions (time, action, arguments, reason, bot, owner) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            [int(time.time()), *said, ids.get("bot"), ids.get("owner")],
        )
        line = log(self)[-1]
        self._apply(line)
        return line

    def _apply(self, line: Action) -> None:
        """Bring what a line names up to date, when the line has been added or undone."""
        rows = self.database.rows
        [(bot, owner)] = rows("SELECT bot, owner FROM actions WHERE id = ?", [line.id])
        match line.action:
            case "rename" | "hide":
                self._set_name("bot", bot)
                self._set_name("owner", owner)
            case "extend":
                lines = log(self, "owner = ? AND action = 'extend'", owner)
                given = [each.arguments["until"] for each in lines if not each.undone]
                deadline = given[-1] if given else None
                rows("UPDATE owners SET deadline = ? WHERE id = ?", [deadline, owner])
            case "ban":
                rows(
                    "UPDATE owners SET banned = (SELECT min(time) FROM actions WHERE "
                    "owner = owners.id AND action = 'ban' AND undone IS NULL) WHERE id = ?",
                    [owner],
                )
                counting.recount(self.database)
            case "void":
                self._set_void(line)
                counting.recount(self.database)

    def _set_void(self, line: Action) -> None:
        """A run replaces a void game. If the line is undone, the replacement gives way."""
        database, game = self.database, line.arguments["game"]
        its_row = "FROM exclusions WHERE game = ? AND cause = 'void'"
        for (key,) in database.rows(f"SELECT key {its_row} AND key IS NOT NULL", [game]):
            counting.take_key_back(database, game, key)
        database.rows(f"DELETE {its_row}", [game])
        if log(self, "id = ? AND undone IS NULL", line.id):
            sql = "INSERT INTO exclusions (game, cause, reason) VALUES (?, 'void', ?)"
            database.rows(sql, [game, line.reason])
            if self.settings.kind == Kind.LEAGUE:
                counting.free_key(database, game, Cause.VOID)
        self._unmark_field(game)

    def _set_name(self, role: Role, id: int | None) -> None:
        lines = log(self, f"{role} = ? AND action IN ('rename', 'hide')", id)
        in_force = [line for line in lines if not line.undone]
        if in_force:
            name = in_force[-1].arguments["new"]
        elif self.settings.served:
            name = None
        else:
            # In a final, the name from before these lines may be the contest's and not the first.
            given = {line.arguments["new"] for line in lines}
            earlier = (line.arguments["old"] for line in reversed(lines))
            name = next((old for old in earlier if old not in given), None)
        self.database.rows(
            f"UPDATE {role}s SET name = coalesce(?, first_name), hidden = ? WHERE id = ?",
            [name, any(line.action == "hide" for line in in_force), id],
        )

    def _names(self) -> dict[Role, Names]:
        return {"bot": self.bot_names(), "owner": self.owner_names()}

    def _find(self, text: str, only: Role | None) -> tuple[str, dict[Role, Named]]:
        """Today's name of what `text` names, and its row as a bot, as an owner or as both."""
        text = clean_name(text)
        tables = {role: names for role, names in self._names().items() if only in (None, role)}
        rows = {role: row for role, names in tables.items() if (row := names.find(text))}
        if not rows:
            known = sorted(row.name for names in tables.values() for row in names.by_id.values())
            hint = suggestion(text, known)
            raise InputError(f"there is no {' or '.join(tables)} named {text!r}. {hint}")
        today = {role: row for role, row in rows.items() if name_key(row.name) == name_key(text)}
        rows = today or rows
        if len(rows) == 2 and not self._are_one(rows["bot"], rows["owner"]):
            raise InputError(
                f"{text!r} is the name of an owner, and also of a bot. "
                "Say which you mean with --bot or --owner"
            )
        return next(iter(rows.values())).name, rows

    def _are_one(self, bot: Named, owner: Named) -> bool:
        """Whether the bot is this owner's, and has the same name."""
        sql = "SELECT 1 FROM versions WHERE bot = ? AND owner = ?"
        alike = name_key(bot.name) == name_key(owner.name)
        return alike and bool(self.database.rows(sql, [bot.id, owner.id]))

    def _clashes(self) -> set[str]:
        """The names that would stand for two bots, or for two owners."""
        clashes = set()
        for names in self._names().values():
            holders: dict[str, int] = {}
            for row in names.by_id.values():
                for name in (row.first_name, row.name):
                    if holders.setdefault(name_key(name), row.id) != row.id:
                        clashes.add(name)
        return clashes
