"""A contest's bots and their owners, and the rules that a submission is held to."""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from grpc import StatusCode

from arena.errors import ArenaError, InputError, suggestion
from arena.model.bots import BotSpec, Remote, clean_name, name_key
from arena.model.leagues import (
    MAX_BOTS,
    MAX_VERSIONS,
    USUAL_SEATS,
    League,
    Server,
    read_target,
    written_address,
)
from arena.programs.paths import written_size
from arena.programs.store import Store
from arena.results.admin import InForce
from arena.results.reader import Upload, uploads
from arena.results.rows import Names, written_time
from arena.results.tokens import Tokens
from arena.results.versions import first_names, stored_version
from arena.results.writer import Writer
from arena.schedules.pairing import Player
from arena.server.handling import notices
from arena.server.links import Inbound, Outbound
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal
from arena.wire.streams import Dropped, Stream

_MINUTE = 60.0


@dataclass(eq=False)
class Member(Player):
    """One version of one bot. Only one that is dialled in or hosted has a `connection`."""

    connection: Inbound | Outbound | None = None
    online: bool = False
    stored_bytes: int = 0  # of an upload, and 0 for any other bot
    code: str = ""  # Its client gives this digest of its code, since a version may be any label.
    farewell: str = ""  # why it is out of the table, once it is


class Registry:
    """Every version of every bot in a contest, and which of them are in the table.

    Threads may share it. `edition` rises with each change that a watcher would see.
    `capacity` gives the seats that a house bot can play at once. Bots and owners go by their
    first names here, which never change. Every sentence has today's, from `bots` and `owners`.
    """

    def __init__(
        self, league: League, results: Writer, tokens: Tokens, capacity: Callable[[BotSpec], int]
    ) -> None:
        self.lock = threading.RLock()
        self.edition = 0
        self.current: dict[str, Member] = {}  # the bots in the table, by name
        self.retiring: set[Member] = set()  # out of the table, with games to finish
        self.arrivals: list[str] = []  # the bots that have come online since this was emptied
        self.tokens, self._results, self._settings = tokens, results, league.server
        self._store = Store.beside(results.path)
        self.versions: dict[tuple[str, str], Member] = {}
        # By the name's key, its spelling and its owner. A name is never given to another owner.
        self.holders: dict[str, tuple[str, str | None]] = {}
        self._revision = results.revision()
        self.actions = InForce.read(results)
        uploaded = {(upload.name, upload.version): upload for upload in uploads(results)}
        for bot in sorted(results.entrants(), key=lambda bot: bot.in_table):
            name, member = bot.key[0], self.player(*bot.key)
            owner = self.owners.by_id[bot.owner_id].first_name if bot.owner_id else None
            self.holders[name_key(name)] = name, owner if bot.submitted else None
            if upload := uploaded.get(bot.key):
                member.owner, member.stored_bytes = upload.owner, upload.size
            if not bot.in_table:
                continue
            self.current[name] = member
            if not bot.submitted:
                member.bot, member.online = league.bot(name), True
                member.seats = capacity(member.bot)
                continue
            member.owner, member.seats = owner, bot.details.get("max_games", USUAL_SEATS)
            member.code = bot.details.get("code", "")
            if upload:
                self._restore(member, upload)
            elif bot.address and self._settings.dial_in:
                token, ca = tokens.bot_token(name), bot.details.get("ca", "")
                member.connection = Outbound(read_target(bot.address), token, ca)
            self.set_online(member, online=member.is_local and tokens.admits(owner or ""))

    @property
    def bots(self) -> Names:
        return self.actions.bots

    @property
    def owners(self) -> Names:
        return self.actions.owners

    def player(self, name: str, version: str) -> Member:
        def open_stream() -> Stream:  # A bot may dial in again during a game, so this looks anew.
            if (connection := member.connection) is None:
                raise Dropped("it is offline")
            return connection.open()

        new = Member(BotSpec(name, Remote(open=open_stream), version))
        member = self.versions.setdefault((name, version), new)
        return member

    def online(self) -> list[Member]:
        return [member for member in self.current.values() if member.online]

    def playing(self) -> list[Member]:
        """The bots that may be in a game."""
        return [*self.current.values(), *self.retiring]

    def set_online(self, member: Member, *, online: bool) -> None:
        with self.lock:
            member.online = online
            self._results.set_online(member.bot.name, online)
            if online:
                self.arrivals.append(member.bot.name)
            self.edition += 1

    def refresh(self) -> None:
        """Take in what `arena token` and `arena admin` have changed."""
        with self.lock:
            try:
                self.tokens.refresh()
            except ArenaError as error:
                notices.error("The tokens stay as they were: %s", error)
            with suppress(ArenaError):  # Storing the next game will say what is wrong.
                if (revision := self._results.revision()) != self._revision:
                    self.actions, self._revision = InForce.read(self._results), revision
                    self.edition += 1

    def closes(self, owner: str | None) -> float | None:
        """An owner's deadline, as a Unix time."""
        if self._settings.closes is None:
            return None
        return max(self._settings.closes.timestamp(), self.actions.deadlines.get(owner or "", 0))

    def closed(self, owner: str) -> str:
        """The words of a refusal if this owner's deadline has passed, or else nothing."""
        closes = self.closes(owner)
        if closes is None or time.time() <= closes:
            return ""
        return f"submissions closed at {written_time(closes)}"

    @contextmanager
    def noting_refusal(self, owner: str, name: str) -> Iterator[None]:
        """Keep the reason, for `arena admin status`, if a submission is refused."""
        try:
            yield
        except (Refusal, InputError) as refusal:
            reason = str(refusal).partition("\n")[0]
            with suppress(ArenaError):
                self._results.note_refusal(owner, name[:100], reason)
            raise

    def stored_bytes(self, owner: str) -> int:
        with self.lock:
            return sum(m.stored_bytes for m in self.versions.values() if m.owner == owner)

    def has_upload(self, name: str) -> bool:
        """Whether any version of this bot was uploaded."""
        with self.lock:
            return any(m.stored_bytes for m in self.versions.values() if m.bot.name == name)

    def as_uploaded(self, bot: BotSpec) -> BotSpec:
        """An upload as it is to play. If the contest has its version already, that copy serves.

        Files can differ in ways that do not count, and an owner's storage is counted by version.
        """
        with self.lock:
            stored = first_names(self._results)
            earlier = [each for each in uploads(self._results) if each.name == bot.name]
        bot = replace(bot, version=stored_version(bot, stored, self._store))
        for upload in earlier:
            if upload.version == bot.version:
                with suppress(ArenaError):  # It is damaged, and the new one takes its place.
                    return upload.bot(self._store, sandbox=bot.sandbox)
        return bot

    def admit(self, owner: str, entry: pb.Entry, connection: Inbound | Outbound) -> Member:
        """Put a bot in the table, in place of any other version. It is stored when this returns."""
        name, version, seats, code = entry.name, entry.version, entry.max_games, entry.code_digest
        address, token, details = None, None, dict[str, Any](max_games=seats)
        if isinstance(connection, Outbound):
            address, token = written_address(connection.address), connection.token
            details["ca"] = connection.ca
        with self._storing(name):
            self.tokens.keep_bot_token(name, token)
            if self.closed(owner) and name in self.current:
                code = self.current[name].code or code
            details["code"] = code
            self._results.enter(name, version, owner=owner, address=address, details=details)
            member = self.player(name, version)
            if member.connection:
                shown = self.bots.now(name)
                member.connection.close(f"{shown} has been submitted again from elsewhere.")
            member.code, member.connection, member.seats = code, connection, seats
            self._make_current(member, owner)
        return member

    def admit_upload(self, owner: str, bot: BotSpec, size: int) -> Member:
        """`admit`, for a bot whose bundle is in the store."""
        with self._storing(bot.name):
            self.tokens.keep_bot_token(bot.name, None)
            self._results.enter_upload(bot, owner, size)
            member = self.player(bot.name, bot.version)
            member.bot, member.stored_bytes, member.seats = bot, size, USUAL_SEATS
            self._make_current(member, owner)
        return member

    def withdraw(self, owner: str, text: str) -> None:
        with self.lock:
            name, holder = self._known(text) or (text, owner)
            if holder != owner:
                raise Refusal(StatusCode.PERMISSION_DENIED, f"only its owner may withdraw {text}")
            if name not in self.current:
                own = [other for other, member in self.current.items() if member.owner == owner]
                hint = suggestion(text, map(self.bots.now, own)) if own else "You have none in it"
                raise Refusal(StatusCode.NOT_FOUND, f"the league has no bot named {text!r}. {hint}")
            if self.current[name].stored_bytes and (closed := self.closed(owner)):
                cause = f"{closed}, and the uploads stay as they were then"
                raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
            with self._storing(name):
                self.tokens.keep_bot_token(name, None)
                self._results.retire(name)
            self._retire(self.current[name], f"{self.bots.now(name)} has been withdrawn.")
        notices.info("%s has been withdrawn.", self.bots.now(name))

    def spelling(self, text: str) -> str:
        """A bot's first name."""
        if known := self._known(text):
            return known[0]
        hint = suggestion(text, map(self.bots.now, list(self.current)))
        raise Refusal(StatusCode.NOT_FOUND, f"the league has no bot named {text!r}. {hint}")

    def knows(self, text: str) -> bool:
        """Whether a bot has ever had this name."""
        return name_key(self.bots.first(text)) in self.holders

    def _known(self, text: str) -> tuple[str, str | None] | None:
        return self.holders.get(name_key(self.bots.first(clean_name(text))))

    def _restore(self, member: Member, upload: Upload) -> None:
        try:
            member.bot = upload.bot(self._store, sandbox=self._settings.sandbox)
        except ArenaError as error:
            name = self.bots.now(upload.name)
            notices.error("%s is offline until it is uploaded again: %s", name, error)

    def _make_current(self, member: Member, owner: str) -> None:
        name = member.bot.name
        if (old := self.current.get(name)) and old is not member:
            self._retire(old, f"{self.bots.now(name)} has been replaced by another version.")
        self.retiring.discard(member)
        self.current[name], self.holders[name_key(name)] = member, (name, owner)
        member.owner = owner
        self.set_online(member, online=True)

    def _retire(self, member: Member, farewell: str) -> None:
        del self.current[member.bot.name]
        member.farewell, member.online = farewell, False
        self.retiring.add(member)
        self.edition += 1

    @contextmanager
    def _storing(self, name: str) -> Iterator[None]:
        try:
            with self.lock:
                yield
        except ArenaError as error:  # Its message has the organiser's paths.
            notices.error("A change to %s could not be stored: %s", self.bots.now(name), error)
            raise Refusal(StatusCode.UNAVAILABLE, "the server cannot store that now") from error


class EntryRules:
    """The checks on a submission, however it comes. Each raises `Refusal`. Threads may share it."""

    def __init__(self, registry: Registry, server: Server) -> None:
        self._registry, self._server = registry, server
        self._on_trial: dict[str, str] = {}  # the owner, by the name's key
        self._trials: dict[str, deque[float]] = defaultdict(deque)  # recent ones, by owner

    def first_name(self, name: str) -> str:
        """The bot that a submission of this name is for, which may have been renamed."""
        bots, owners = self._registry.bots, self._registry.owners
        first = bots.first(name)
        in_use = first in self._registry.current and name_key(bots.now(first)) == name_key(name)
        if not in_use and first == name and (bots.hides(name) or owners.hides(name)):
            cause = (
                "the organiser has hidden that name. To replace your bot, submit under the name "
                "that the table shows for it. A new bot needs another name"
            )
            raise Refusal(StatusCode.PERMISSION_DENIED, cause)
        return first

    @contextmanager
    def reserved(
        self, owner: str, name: str, version: str | None, code: str = ""
    ) -> Iterator[None]:
        """Hold a name during a trial, or refuse a submission that breaks a rule.

        An upload has no `version` yet.
        """
        with self._registry.lock:
            self._check_name(owner, name)
            self.check_deadline(owner, name, version)
            self._check_not_uploaded(name, version)
            self._check_code(owner, name, code)
            self._check_room(owner, name, version)
            self._count_trial(owner)
            self._on_trial[name_key(name)] = owner
        try:
            yield
        except (Refusal, InputError) as refusal:
            shown, reason = self._registry.owners.now(owner), str(refusal).partition("\n")[0]
            notices.info("A submission by %s is refused: %s", shown, reason)
            raise
        finally:
            with self._registry.lock:
                del self._on_trial[name_key(name)]

    def check_return(self, owner: str, entry: pb.Entry) -> Member:
        """Refuse a bot that dials in again, unless it is still the one in the table."""
        name, version, shown = entry.name, entry.version, self._registry.bots.now(entry.name)
        if (name, version) not in self._registry.versions:
            raise Refusal(StatusCode.NOT_FOUND, f"the league has never had this version of {shown}")
        self._check_name(owner, name)
        self._check_not_uploaded(name, version)
        member = self._registry.current.get(name)
        if member is None or member.bot.version != version:
            fate = "replaced by another version" if member else "withdrawn"
            raise Refusal(StatusCode.FAILED_PRECONDITION, f"{shown} was {fate} while it was away")
        self._check_code(owner, name, entry.code_digest)
        return member

    def check_deadline(self, owner: str, name: str, version: str | None) -> None:
        member = self._registry.current.get(name)
        closed = self._registry.closed(owner)
        if not closed or (member and member.bot.version == version):
            return
        if member and not member.stored_bytes:
            closed += ". Only the version that is in the league may come back"
        raise Refusal(StatusCode.FAILED_PRECONDITION, closed)

    def check_upload(self, owner: str, bot: BotSpec, size: int) -> None:
        """The rules that an upload can be held to only once it has been read."""
        with self._registry.lock:
            known = self._registry.versions.get((bot.name, bot.version))
            if known and not known.stored_bytes:
                cause = f"{bot.version} is the label of a bot that was not uploaded. Edit any file"
                raise Refusal(StatusCode.ALREADY_EXISTS, cause)
            self._check_versions(bot.name, bot.version)
            used, most = self._registry.stored_bytes(owner), self._server.storage_per_owner
            if not known and used + size > most:
                raise Refusal(
                    StatusCode.RESOURCE_EXHAUSTED,
                    f"storage_per_owner is {written_size(most)}. Your versions take "
                    f"{written_size(used)}, and this one would take {written_size(size)}. Make it "
                    "smaller, or ask the organiser for more",
                )

    def _check_name(self, owner: str, name: str) -> None:
        key = name_key(name)
        spelling, holder = self._registry.holders.get(key, (name, self._on_trial.get(key, owner)))
        shown = self._registry.bots.now(spelling)
        if holder != owner:
            whose = "another entrant" if holder else "one of the league's own bots"
            cause = f"the name {shown!r} belongs to {whose}. Choose another"
            raise Refusal(StatusCode.PERMISSION_DENIED, cause)
        if spelling != name:
            cause = f"{name!r} looks like your {shown!r}. Spell it so, or choose another name"
            raise Refusal(StatusCode.ALREADY_EXISTS, cause)

    def _check_not_uploaded(self, name: str, version: str | None) -> None:
        """Refuse an upload's version, or unseen code could play under that upload's rating."""
        known = None if version is None else self._registry.versions.get((name, version))
        if known and known.stored_bytes:
            cause = f"{version} is the version of an upload. Give this one another"
            raise Refusal(StatusCode.ALREADY_EXISTS, cause)

    def _check_code(self, owner: str, name: str, code: str) -> None:
        member = self._registry.current.get(name)
        if self._registry.closed(owner) and member and member.code and code and code != member.code:
            raise Refusal(
                StatusCode.FAILED_PRECONDITION,
                "submissions have closed, and this is not the code that "
                f"{self._registry.bots.now(name)} had then. Only that code "
                "may come back, whatever its label",
            )

    def _check_room(self, owner: str, name: str, version: str | None) -> None:
        if name_key(name) in self._on_trial:
            shown = self._registry.bots.now(name)
            cause = f"a trial of {shown} is under way. Wait for its verdict, or stop it"
            raise Refusal(StatusCode.ABORTED, cause)
        current, most = self._registry.current, self._server.bots_per_owner
        own = {name_key(other) for other, member in current.items() if member.owner == owner}
        own |= {key for key, holder in self._on_trial.items() if holder == owner}
        if name not in current and len(own) >= most:
            names = self._registry.bots
            yours = [repr(names.now(bot)) for bot, each in current.items() if each.owner == owner]
            cause = f"bots_per_owner is {most}, and you have that many"
            if yours:  # Otherwise they are all on trial.
                cause += (
                    f". To replace a bot, submit under its name: {' or '.join(yours[:5])}. "
                    "To change names, withdraw it first"
                )
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        if name not in current and len(current) + len(self._on_trial) >= MAX_BOTS:
            cause = f"the league is full: it may have {MAX_BOTS:,} bots"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        if version is not None:
            self._check_versions(name, version)

    def _check_versions(self, name: str, version: str) -> None:
        versions = self._registry.versions
        if (name, version) not in versions and len(versions) >= MAX_VERSIONS:
            cause = f"the league is full: it may have {MAX_VERSIONS:,} versions of bots"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)

    def _count_trial(self, owner: str) -> None:
        recent, now = self._trials[owner], time.monotonic()
        most = self._server.submissions_per_minute
        while recent and recent[0] <= now - _MINUTE:
            recent.popleft()
        if len(recent) >= most:
            wait = math.ceil(recent[0] + _MINUTE - now)
            cause = f"submissions_per_minute is {most}, and you have made them. Try in {wait} s"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        recent.append(now)
