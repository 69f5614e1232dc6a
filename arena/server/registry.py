"""A contest's bots, their owners, and the uploads that wait to join them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from grpc import StatusCode

from arena.errors import ArenaError, suggestion
from arena.model.bots import BotSpec, Limits, Remote, clean_name, name_key
from arena.model.leagues import USUAL_SEATS, League, read_target, written_address
from arena.programs.store import Store
from arena.results import archive, arrivals
from arena.results.admin import InForce
from arena.results.arrivals import Arrival, Upload, uploads
from arena.results.reader import Results
from arena.results.rows import Entrant, Names, written_time
from arena.results.tokens import Tokens
from arena.results.writer import Writer
from arena.schedules.pairing import Player
from arena.server.handling import notices
from arena.server.inbound import Inbound
from arena.server.links import Outbound
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal
from arena.wire.streams import Dropped, Stream


@dataclass(eq=False)
class Member(Player):
    """One version of one bot. Only one that is dialled in or hosted has a `connection`."""

    connection: Inbound | Outbound | None = None
    online: bool = False
    stored_bytes: int = 0  # of an upload, and 0 for any other bot
    code: str = ""  # Its client gives this digest of its code, since a version may be any label.
    farewell: str = ""  # why it is out of the table, once it is


class Registry:
    """The bots that are in a contest's table, or have games to finish.

    Threads may share it. `edition` rises with each change that a watcher would see.
    `capacity` gives the seats that a house bot can play at once. Bots and owners go by their
    first names here, which never change. Every sentence has today's, from `bots` and `owners`.
    """

    def __init__(
        self,
        league: League,
        results: Writer,
        reader: Results,
        tokens: Tokens,
        capacity: Callable[[BotSpec], int],
    ) -> None:
        """`reader` is a connection of its own, so that `refresh` never waits for a write."""
        self.lock = threading.RLock()
        self._reader, self._refreshing = reader, threading.Lock()  # This guards the tokens too.
        self.edition = 0
        self.current: dict[str, Member] = {}  # the bots in the table, by name
        self.retiring: set[Member] = set()  # out of the table, with games to finish
        self.came_online: list[str] = []  # The loop empties this, and forgets their absences.
        self.waiting = {upload.id: upload for upload in arrivals.waiting(results)}
        self.stages: dict[int, str] = {}  # what is being done with each upload that is on trial
        self.tokens, self._results = tokens, results
        self.settings = league.server  # A change to the league file replaces it, so keep no copy.
        self._store = Store.beside(results.path)
        self.versions: dict[tuple[str, str], Member] = {}  # those of `current` and `retiring`
        # By the name's key, its spelling and its owner. A name is never given to another owner.
        self.holders: dict[str, tuple[str, str | None]] = {}
        self._revision = results.revision()
        self.actions = InForce.read(results)
        self._stored_bytes = arrivals.stored_bytes(results)
        self._submissions = arrivals.submission_times(results)
        current = [bot for bot in results.entrants(archived=False) if _is_current(bot)]
        for bot in (*results.newest_versions(), *current):
            self.holders[name_key(bot.key[0])] = bot.key[0], self._submitter(bot)
        uploaded = {(each.name, each.version): each for each in uploads(results, current=True)}
        for bot in current:
            name, owner, upload = bot.key[0], self._submitter(bot), uploaded.get(bot.key)
            member = self.current[name] = self._member(*bot.key)
            if not bot.submitted:
                member.bot, member.online = league.bot(name), True
                member.seats = capacity(member.bot)
                continue
            member.owner, member.seats = owner, bot.details.get("max_games", USUAL_SEATS)
            member.code = bot.details.get("code", "")
            if upload:
                member.stored_bytes = upload.size
                self._restore(member, upload, bot.details.get("carried"))
            elif bot.address and self.settings.dial_in:
                token, ca = tokens.bot_token(name), bot.details.get("ca", "")
                member.connection = Outbound(read_target(bot.address), token, ca)
            self.set_online(member, online=member.is_local and self.admits(owner or ""))

    @property
    def bots(self) -> Names:
        return self.actions.bots

    @property
    def owners(self) -> Names:
        return self.actions.owners

    def online(self) -> list[Member]:
        return [member for member in self.current.values() if member.online]

    def playing(self) -> list[Member]:
        """The bots that may be in a game."""
        return [*self.current.values(), *self.retiring]

    def set_online(self, member: Member, *, online: bool) -> None:
        with self.lock:
            self._results.set_online(member.bot.name, online)
            member.online = online
            if online:
                self.came_online.append(member.bot.name)
            self.edition += 1

    def refresh(self) -> None:
        """Take in what `arena token` and `arena admin` have changed."""
        with self._refreshing:
            before = self.actions
            try:
                self.tokens.refresh()
            except ArenaError as error:
                notices.error("The tokens stay as they were: %s", error)
            with suppress(ArenaError):  # Storing the next game will say what is wrong.
                if (revision := self._reader.revision()) != self._revision:
                    self.actions, self._revision = InForce.read(self._reader), revision
        if self.actions is not before:
            with self.lock:
                self.edition += 1

    def admits(self, owner: str) -> bool:
        """Whether an owner's bots may play."""
        return self.tokens.admits(owner) and owner not in self.actions.banned

    def closes(self, owner: str | None) -> float | None:
        """An owner's deadline, as a Unix time."""
        if self.settings.closes is None:
            return None
        return max(self.settings.closes.timestamp(), self.actions.deadlines.get(owner or "", 0))

    def closed(self, owner: str, at: float | None = None) -> str:
        """The words of a refusal if this owner's deadline has passed, or had `at` that time."""
        closes = self.closes(owner)
        if closes is None or (at or time.time()) <= closes:
            return ""
        return f"submissions closed at {written_time(closes)}"

    def note_refusal(self, owner: str, name: str, refusal: ArenaError) -> None:
        """Keep the reason, for `arena admin status`."""
        with suppress(ArenaError):
            self._results.note_refusal(owner, name[:100], str(refusal).partition("\n")[0])

    def announce_refusal(self, owner: str, refusal: ArenaError) -> None:
        reason = str(refusal).partition("\n")[0]
        notices.info("A submission by %s is refused: %s", self.owners.now(owner), reason)

    def stored_bytes(self, owner: str) -> int:
        """What an owner's versions take. This needs no lock."""
        return self._stored_bytes.get(owner, 0)

    def submissions(self, owner: str) -> list[int]:
        """The Unix times of an owner's submissions in the last day. This needs no lock."""
        since = time.time() - arrivals.DAY
        return [at for at in self._submissions.get(owner, ()) if at > since]

    def note_submission(self, owner: str) -> None:
        """The caller holds the lock."""
        times = self._submissions[owner] = [*self.submissions(owner), int(time.time())]
        with suppress(ArenaError):  # Storing the next game will say what is wrong.
            arrivals.keep_submission_times(self._results, owner, times)

    def stored_versions(self, name: str) -> list[Entrant]:
        """Every version that a bot has had, oldest first."""
        return [bot for bot in self._reader.entrants(self.bots.now(name)) if bot.key[0] == name]

    def was_uploaded(self, name: str, version: str) -> bool:
        return any(each.version == version for each in uploads(self._reader, name=name))

    def add_waiting(self, upload: Arrival) -> Arrival:
        """Queue an upload whose file has been kept. It is stored when this returns."""
        with self._storing(upload.name):
            upload = arrivals.add(self._results, upload)
            self.waiting[upload.id] = upload
            self.note_submission(upload.owner)
            self.edition += 1
        return upload

    def admit(self, owner: str, entry: pb.Entry, connection: Inbound | Outbound) -> Member:
        """Put a bot in the table, in place of any other version. It is stored when this returns."""
        name, version, seats, code = entry.name, entry.version, entry.max_games, entry.code_digest
        address, token, details = None, None, dict[str, Any](max_games=seats)
        if isinstance(connection, Outbound):
            address, token = written_address(connection.address), connection.token
            details["ca"] = connection.ca
        with self._storing(name):
            self._keep_bot_token(name, token)
            if self.closed(owner) and name in self.current:
                code = self.current[name].code or code
            details["code"] = code
            self._results.enter(name, version, owner=owner, address=address, details=details)
            member = self._entered(name, version)
            if member.connection:
                shown = self.bots.now(name)
                member.connection.close(f"{shown} has been submitted again from elsewhere.")
            member.code, member.connection, member.seats = code, connection, seats
            self._make_current(member, owner)
        return member

    def admit_upload(self, owner: str, bot: BotSpec, size: int, *, current: bool) -> Member:
        """Take in an upload that the results have just accepted. The caller holds the lock."""
        member = self._entered(bot.name, bot.version)
        self._stored_bytes |= arrivals.stored_bytes(self._results, owner)
        member.bot, member.stored_bytes, member.seats = bot, size, USUAL_SEATS
        member.owner, self.holders[name_key(bot.name)] = owner, (bot.name, owner)
        if current:
            with suppress(ArenaError):  # The token of a bot that is no longer hosted is not used.
                self._keep_bot_token(bot.name, None)
            self._make_current(member, owner)
        elif self.current.get(bot.name) is not member:
            self.retiring.add(member)
        return member

    def forget(self, member: Member) -> None:
        """Drop a bot that is out of the table and has finished its games."""
        self.retiring.remove(member)
        del self.versions[member.bot.name, member.bot.version]
        for other in self.versions.values():
            del other.met[member], other.beside[member]

    def withdraw(self, owner: str, text: str) -> None:
        """Take a bot out of the table, and drop its uploads that wait."""
        with self.lock:
            name, holder = self.holding(clean_name(text)) or (clean_name(text), owner)
            if holder != owner:
                raise Refusal(StatusCode.PERMISSION_DENIED, f"only its owner may withdraw {text}")
            member = self.current.get(name)
            waiting = [
                upload
                for upload in self.waiting.values()
                if upload.owner == owner and name_key(upload.name) == name_key(name)
            ]
            if not (member or waiting):
                own = [other for other, member in self.current.items() if member.owner == owner]
                hint = suggestion(text, map(self.bots.now, own)) if own else "You have none in it"
                raise _not_found(text, hint)
            uploaded = waiting or (member and member.stored_bytes)
            if uploaded and not self.tokens.left_out(owner) and (closed := self.closed(owner)):
                cause = f"{closed}, and the uploads stay as they were then"
                raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
            with self._storing(name):
                for upload in waiting:
                    arrivals.drop(self._results, upload)
                    del self.waiting[upload.id]
                self._keep_bot_token(name, None)
                self._results.retire(name)
            self.edition += 1
            if member:
                self._retire(member, f"{self.bots.now(name)} has been withdrawn.")
        notices.info("%s has been withdrawn.", self.bots.now(name))

    def is_left_out(self, text: str) -> bool:
        """Whether this is the name of a test bot from before the first token."""
        _, holder = self.holding(text) or (text, None)
        return holder is not None and self.tokens.left_out(holder)

    def spelling(self, text: str) -> str:
        """A bot's first name."""
        if known := self.holding(clean_name(text)):
            return known[0]
        raise _not_found(text, suggestion(text, map(self.bots.now, list(self.current))))

    def holding(self, name: str) -> tuple[str, str | None] | None:
        """The first name and the owner of the bot that has, or once had, this name."""
        return self.holders.get(name_key(self.bots.first(name)))

    def is_dialled_in(self, bot: BotSpec) -> bool:
        member = self.versions.get((bot.name, bot.version))
        return isinstance(member and member.connection, Inbound)

    def _submitter(self, bot: Entrant) -> str | None:
        if bot.submitted and bot.owner_id:
            return self.owners.by_id[bot.owner_id].first_name
        return None

    def _member(self, name: str, version: str) -> Member:
        def open_stream() -> Stream:  # A bot may dial in again during a game, so this looks anew.
            if (connection := member.connection) is None:
                raise Dropped("it is offline")
            return connection.open()

        member = Member(BotSpec(name, Remote(open=open_stream), version))
        self.versions[name, version] = member
        return member

    def _entered(self, name: str, version: str) -> Member:
        """The member for a version that has just been stored, with any games that it had before."""
        if (member := self.versions.get((name, version))) is None:
            member = self._member(name, version)
            member.games = archive.games_of(self._results, name, version)
        return member

    def _keep_bot_token(self, name: str, token: str | None) -> None:
        with self._refreshing:
            self.tokens.keep_bot_token(name, token)

    def _restore(self, member: Member, upload: Upload, carried: dict[str, Any] | None) -> None:
        """A bot that was `carried` from the last season keeps the terms of its entry."""
        try:
            member.bot = upload.bot(self._store, sandbox=self.settings.sandbox)
            if carried:
                limits = Limits(carried["memory"], carried["cpus"])
                confined = member.bot.sandbox or carried["sandbox"]
                member.bot = replace(member.bot, sandbox=confined, limits=limits)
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


def _not_found(name: str, hint: str) -> Refusal:
    return Refusal(StatusCode.NOT_FOUND, f"the league has no bot named {name!r}. {hint}")


def _is_current(bot: Entrant) -> bool:
    """A banned owner's bot stays current, though offline, since the ban may be undone."""
    return bot.in_table or (bot.current and bot.banned)
