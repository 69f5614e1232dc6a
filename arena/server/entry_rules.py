"""The rules that a submission is held to, however it comes. Each check raises `Refusal`."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from grpc import StatusCode

from arena.errors import InputError
from arena.loading.sizes import written_size
from arena.model.league import MAX_BOTS, MAX_VERSIONS, Server
from arena.model.names import name_key
from arena.model.specs import BotSpec
from arena.protocol.refusals import Refusal
from arena.server.log import notices
from arena.server.registry import Member, Registry

_MINUTE = 60.0


class EntryRules:
    """The checks on a submission. Threads may share it, since it takes the registry's lock."""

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
            reason = str(refusal).partition("\n")[0]
            notices.info(
                "A submission by %s is refused: %s", self._registry.owners.now(owner), reason
            )
            raise
        finally:
            with self._registry.lock:
                del self._on_trial[name_key(name)]

    def check_return(self, owner: str, name: str, version: str, code: str = "") -> Member:
        """Refuse a bot that dials in again, unless it is still the one in the table."""
        shown = self._registry.bots.now(name)
        if (name, version) not in self._registry.versions:
            raise Refusal(StatusCode.NOT_FOUND, f"the league has never had this version of {shown}")
        self._check_name(owner, name)
        self._check_not_uploaded(name, version)
        member = self._registry.current.get(name)
        if member is None or member.bot.version != version:
            fate = "replaced by another version" if member else "withdrawn"
            raise Refusal(StatusCode.FAILED_PRECONDITION, f"{shown} was {fate} while it was away")
        self._check_code(owner, name, code)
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
        cause = ""
        if name not in current and len(own) >= most:
            names = self._registry.bots
            yours = [repr(names.now(bot)) for bot, each in current.items() if each.owner == owner]
            cause = f"bots_per_owner is {most}, and you have that many"
            if yours:  # Otherwise they are all on trial.
                cause += (
                    f". To replace a bot, submit under its name: {' or '.join(yours[:5])}. "
                    "To change names, withdraw it first"
                )
        elif name not in current and len(current) + len(self._on_trial) >= MAX_BOTS:
            cause = f"the league is full: it may have {MAX_BOTS:,} bots"
        if cause:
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
