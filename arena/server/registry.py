"""A contest's bots and their owners, and the rules for entering, replacing and withdrawing one."""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from grpc import StatusCode

from arena.errors import ArenaError, suggestion
from arena.loading.sources import read_target, written
from arena.model.league import MAX_BOTS, League
from arena.model.names import clean_name, name_key
from arena.model.specs import BotSpec, Connection
from arena.protocol.limits import USUAL_SEATS
from arena.protocol.refusals import Refusal
from arena.protocol.stream import Dropped, Stream
from arena.results.schema import MAX_BOTS as MAX_VERSIONS
from arena.results.writer import Writer
from arena.schedules.pairing import Player
from arena.server.inbound import Inbound
from arena.server.log import notices
from arena.server.outbound import Outbound
from arena.server.tokens import Tokens

_MINUTE = 60.0


@dataclass(eq=False)
class Member(Player):
    """One version of one bot. A house bot has no `connection`, nor has one yet to dial in."""

    connection: Inbound | Outbound | None = None
    online: bool = False
    code: str = ""  # the digest that its client last gave, which a label would hide
    farewell: str = ""  # why it is out of the table, once it is


class Registry:
    """Threads may share it. `edition` rises with each change that a watcher would see.

    `capacity` gives the seats that a house bot can play at once.
    """

    def __init__(
        self, league: League, results: Writer, tokens: Tokens, capacity: Callable[[BotSpec], int]
    ) -> None:
        self.lock = threading.RLock()
        self.edition = 0
        self.current: dict[str, Member] = {}  # the bots in the table, by name
        self.retiring: set[Member] = set()  # out of the table, with games to finish
        self.arrivals: list[str] = []  # the bots that have come online since this was emptied
        self.tokens, self._results, self._rules = tokens, results, league.server
        self._versions: dict[tuple[str, str], Member] = {}
        # By the name's key, its spelling and its owner. A name is never given to another owner.
        self._names: dict[str, tuple[str, str | None]] = {}
        self._on_trial: dict[str, str] = {}  # the owner, by the name's key
        self._trials: dict[str, deque[float]] = defaultdict(deque)  # recent ones, by owner
        for bot in sorted(results.entrants(), key=lambda bot: bot.current and bot.counts):
            member = self.player(bot.name, bot.version)
            self._names[name_key(bot.name)] = bot.name, bot.owner if bot.submitted else None
            if not (bot.current and bot.counts):
                continue
            self.current[bot.name] = member
            if not bot.submitted:
                member.bot, member.online = league.bot(bot.name), True
                member.seats = capacity(member.bot)
                continue
            member.owner, member.seats = bot.owner, bot.details.get("max_games", USUAL_SEATS)
            member.code = bot.details.get("code", "")
            if bot.address:
                token, ca = tokens.bot_token(bot.name), bot.details.get("ca", "")
                member.connection = Outbound(read_target(bot.address), token, ca)
            self.set_online(member, online=False)

    def player(self, name: str, version: str) -> Member:
        def open_stream() -> Stream:  # looked up each time: a bot may dial in again during a game
            if (connection := member.connection) is None:
                raise Dropped("it is offline")
            return connection.open()

        new = Member(BotSpec(name, Connection(open_stream), version))
        member = self._versions.setdefault((name, version), new)
        return member

    def online(self) -> list[Member]:
        return [member for member in self.current.values() if member.online]

    def set_online(self, member: Member, *, online: bool) -> None:
        with self.lock:
            member.online = online
            self._results.set_online(member.bot.name, online)
            self.arrivals += [member.bot.name] * online
            self.edition += 1

    def refresh_tokens(self) -> None:
        try:
            with self.lock:
                self.tokens.refresh()
        except ArenaError as error:
            notices.error("The tokens stay as they were: %s", error)

    @contextmanager
    def reserved(self, owner: str, name: str, version: str, code: str = "") -> Iterator[None]:
        """Hold a name during a trial, or refuse a submission that breaks a rule."""
        with self.lock:
            self._check_name(owner, name)
            self._check_deadline(name, version)
            self._check_code(name, code)
            self._check_room(owner, name, version)
            self._count_trial(owner)
            self._on_trial[name_key(name)] = owner
        try:
            yield
        finally:
            with self.lock:
                del self._on_trial[name_key(name)]

    def check_return(self, owner: str, name: str, version: str, code: str = "") -> Member:
        """Refuse a bot that dials in again, unless it is still the one in the table."""
        if (name, version) not in self._versions:
            raise Refusal(StatusCode.NOT_FOUND, f"the league has never had this version of {name}")
        self._check_name(owner, name)
        member = self.current.get(name)
        if member is None or member.bot.version != version:
            fate = "replaced by another version" if member else "withdrawn"
            raise Refusal(StatusCode.FAILED_PRECONDITION, f"{name} was {fate} while it was away")
        self._check_code(name, code)
        return member

    def admit(
        self,
        owner: str,
        name: str,
        version: str,
        connection: Inbound | Outbound,
        seats: int,
        code: str = "",
    ) -> Member:
        """Put a bot in the table, in place of any other version. It is stored when this returns."""
        address, token, details = None, None, dict[str, Any](max_games=seats)
        if isinstance(connection, Outbound):
            address, token = written(connection.address), connection.token
            details["ca"] = connection.ca
        with self._storing(name):
            self.tokens.keep_bot_token(name, token)
            if self._rules.closed and name in self.current:
                code = self.current[name].code or code
            details["code"] = code
            self._results.enter(name, version, owner=owner, address=address, details=details)
            member = self.player(name, version)
            member.code = code
            if (old := self.current.get(name)) and old is not member:
                self._retire(old, f"{name} has been replaced by another version.")
            if member.connection:
                member.connection.close(f"{name} has been submitted again from elsewhere.")
            self.retiring.discard(member)
            self.current[name], self._names[name_key(name)] = member, (name, owner)
            member.owner, member.connection, member.seats = owner, connection, seats
            self.set_online(member, online=True)
        return member

    def withdraw(self, owner: str, text: str) -> None:
        with self.lock:
            name, holder = self._names.get(name_key(clean_name(text)), (text, owner))
            if holder != owner:
                raise Refusal(StatusCode.PERMISSION_DENIED, f"only its owner may withdraw {name}")
            if name not in self.current:
                own = [other for other, member in self.current.items() if member.owner == owner]
                hint = suggestion(name, own) if own else "You have none in it"
                raise Refusal(StatusCode.NOT_FOUND, f"the league has no bot named {name!r}. {hint}")
            with self._storing(name):
                self.tokens.keep_bot_token(name, None)
                self._results.retire(name)
            self._retire(self.current[name], f"{name} has been withdrawn.")
        notices.info("%s has been withdrawn.", name)

    def spelling(self, text: str) -> str:
        """A bot's name as it is stored."""
        if known := self._names.get(name_key(clean_name(text))):
            return known[0]
        hint = suggestion(text, list(self.current))
        raise Refusal(StatusCode.NOT_FOUND, f"the league has no bot named {text!r}. {hint}")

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
        except ArenaError as error:  # its message has the organiser's paths
            notices.error("A change to %s could not be stored: %s", name, error)
            raise Refusal(StatusCode.UNAVAILABLE, "the server cannot store that now") from error

    def _check_name(self, owner: str, name: str) -> None:
        key = name_key(name)
        spelling, holder = self._names.get(key, (name, self._on_trial.get(key, owner)))
        if holder != owner:
            whose = "another entrant" if holder else "one of the league's own bots"
            cause = f"the name {spelling!r} belongs to {whose}. Choose another"
            raise Refusal(StatusCode.PERMISSION_DENIED, cause)
        if spelling != name:
            cause = f"{name!r} looks like your {spelling!r}. Spell it so, or choose another name"
            raise Refusal(StatusCode.ALREADY_EXISTS, cause)

    def _check_deadline(self, name: str, version: str) -> None:
        member, closes = self.current.get(name), self._rules.closes
        if closes and self._rules.closed and not (member and member.bot.version == version):
            back = f"Only the version of {name} that is in the league may come back"
            raise Refusal(
                StatusCode.FAILED_PRECONDITION,
                f"submissions closed at {closes.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
                + (f". {back}" if member else ""),
            )

    def _check_code(self, name: str, code: str) -> None:
        member = self.current.get(name)
        if self._rules.closed and member and member.code and code and code != member.code:
            raise Refusal(
                StatusCode.FAILED_PRECONDITION,
                f"submissions have closed, and this is not the code that {name} had then. "
                "Only that code may come back, whatever its label",
            )

    def _check_room(self, owner: str, name: str, version: str) -> None:
        if name_key(name) in self._on_trial:
            cause = f"a trial of {name} is under way. Wait for its verdict, or stop it"
            raise Refusal(StatusCode.ABORTED, cause)
        current, most = self.current, self._rules.bots_per_owner
        own = {name_key(other) for other, member in current.items() if member.owner == owner}
        own |= {key for key, holder in self._on_trial.items() if holder == owner}
        cause = ""
        if name not in current and len(own) >= most:
            cause = f"bots_per_owner is {most}, and you have that many. Replace or withdraw one"
        elif name not in current and len(current) + len(self._on_trial) >= MAX_BOTS:
            cause = f"the league is full: it may have {MAX_BOTS:,} bots"
        elif (name, version) not in self._versions and len(self._versions) >= MAX_VERSIONS:
            cause = f"the league is full: it may have {MAX_VERSIONS:,} versions of bots"
        if cause:
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)

    def _count_trial(self, owner: str) -> None:
        recent, now, most = (
            self._trials[owner],
            time.monotonic(),
            self._rules.submissions_per_minute,
        )
        while recent and recent[0] <= now - _MINUTE:
            recent.popleft()
        if len(recent) >= most:
            wait = math.ceil(recent[0] + _MINUTE - now)
            cause = f"submissions_per_minute is {most}, and you have made them. Try in {wait} s"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        recent.append(now)
