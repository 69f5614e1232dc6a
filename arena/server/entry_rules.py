"""The rules that a submission to a contest is held to before its trial."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

from grpc import StatusCode

from arena.errors import InputError
from arena.model.bots import name_key
from arena.model.leagues import MAX_BOTS
from arena.programs.paths import written_size
from arena.results.arrivals import BLOCK, DAY, Arrival
from arena.results.rows import written_time
from arena.server.registry import Member, Registry
from arena.terminal.text import duration
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal

MINUTE = 60  # seconds

_MAX_WAITING = 20  # uploads of one owner


class Recent:
    """A count of what each caller has done in the last `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._events = deque[tuple[float, str]]()  # when each is forgotten, and whose it is
        self._counts = Counter[str]()

    def add(self, caller: str) -> None:
        self._events.append((time.monotonic() + self._seconds, caller))
        self._counts[caller] += 1

    def count(self, caller: str | None = None) -> int:
        """One caller's, or everybody's."""
        while self._events and self._events[0][0] <= time.monotonic():
            _, old = self._events.popleft()
            self._counts[old] -= 1
            if not self._counts[old]:
                del self._counts[old]
        return len(self._events) if caller is None else self._counts[caller]

    def seconds_left(self, caller: str | None) -> int:
        """How long it is until that count falls."""
        until = next(until for until, who in self._events if caller in (who, None))
        return max(1, math.ceil(until - time.monotonic()))


class EntryRules:
    """The checks on a submission, however it comes. Each raises `Refusal`."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._on_trial: dict[str, tuple[str, str]] = {}  # as the registry's `holders`
        self._submissions = Recent(MINUTE)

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
    def reserved(self, owner: str, name: str, version: str, code: str) -> Iterator[None]:
        """Hold a name during the trial of a bot that is not uploaded, or refuse that bot."""
        with self._registry.lock:
            self._check_owner(owner)
            self._check_name(owner, name)
            self._check_deadline(owner, name, version)
            self._check_not_uploaded(name, version)
            self._check_code(owner, name, code)
            if name_key(name) in self._claims():
                shown = self._registry.bots.now(name)
                cause = f"a trial of {shown} is under way. Wait for its verdict, or stop it"
                raise Refusal(StatusCode.ABORTED, cause)
            self._check_room(owner, name)
            member = self._registry.current.get(name)
            is_new = member is None or member.bot.version != version
            if is_new:  # The version that is in the table may always come back.
                self._check_day(owner)
            self.count_submission(owner)
            if is_new:
                self._registry.note_submission(owner)
            self._on_trial[name_key(name)] = name, owner
        try:
            yield
        except (Refusal, InputError) as refusal:
            self._registry.announce_refusal(owner, refusal)
            raise
        finally:
            with self._registry.lock:
                del self._on_trial[name_key(name)]

    def check_upload(self, upload: Arrival) -> None:
        """Refuse an upload that may not wait for a trial.

        Without the registry's lock, this is only a first look. It reads copies, so that is safe.
        """
        owner, registry = upload.owner, self._registry
        self._check_owner(owner)
        self._check_name(owner, upload.name)
        self._check_deadline(owner, upload.name, None, upload.time)
        self._check_room(owner, upload.name)
        self._check_day(owner)
        own = [each for each in registry.waiting.copy().values() if each.owner == owner]
        if len(own) >= _MAX_WAITING:
            cause = f"{len(own)} uploads of yours wait for their trial. Send this after a verdict"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        # One may always wait, since it may turn out to be a version that is stored already.
        used = registry.stored_bytes(owner) + sum(max(each.size, BLOCK) for each in own)
        if own and used + upload.size > upload.storage_per_owner:
            raise Refusal(
                StatusCode.RESOURCE_EXHAUSTED,
                f"storage_per_owner is {written_size(upload.storage_per_owner)}. Your versions and "
                f"the uploads that wait take {written_size(used)}. Send this after their verdict",
            )

    def count_submission(self, owner: str) -> None:
        """Only the event loop calls this."""
        most = self._registry.settings.submissions_per_minute
        if self._submissions.count(owner) >= most:
            wait = self._submissions.seconds_left(owner)
            cause = f"submissions_per_minute is {most}, and you have made them. Try in {wait} s"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        self._submissions.add(owner)

    def check_return(self, owner: str, entry: pb.Entry) -> Member:
        """Refuse a bot that dials in again, unless it is still the one in the table."""
        name, version, shown = entry.name, entry.version, self._registry.bots.now(entry.name)
        if all(bot.key[1] != version for bot in self._registry.stored_versions(name)):
            raise Refusal(StatusCode.NOT_FOUND, f"the league has never had this version of {shown}")
        self._check_owner(owner)
        self._check_name(owner, name)
        self._check_not_uploaded(name, version)
        member = self._registry.current.get(name)
        if member is None or member.bot.version != version:
            fate = "replaced by another version" if member else "withdrawn"
            raise Refusal(StatusCode.FAILED_PRECONDITION, f"{shown} was {fate} while it was away")
        self._check_code(owner, name, entry.code_digest)
        return member

    def _check_owner(self, owner: str) -> None:
        if owner in self._registry.actions.banned:
            cause = "the organiser has taken you out of this league. Ask them why"
            raise Refusal(StatusCode.PERMISSION_DENIED, cause)

    def _check_day(self, owner: str) -> None:
        most, made = self._registry.settings.daily_limit, self._registry.submissions(owner)
        if most and len(made) >= most:
            free = made[-most] + DAY
            wait = duration(max(1, math.ceil(free - time.time())))
            raise Refusal(
                StatusCode.RESOURCE_EXHAUSTED,
                f"submissions_per_day is {most:,}, and you have made them. Try again in {wait}, "
                f"at {written_time(free)}",
            )

    def _claims(self) -> dict[str, tuple[str, str]]:
        """The names of the bots that wait for a verdict, as the registry's `holders` has them."""
        waiting = self._registry.waiting.copy().values()
        return self._on_trial | {name_key(each.name): (each.name, each.owner) for each in waiting}

    def _check_deadline(
        self, owner: str, name: str, version: str | None, at: float | None = None
    ) -> None:
        member = self._registry.current.get(name)
        closed = self._registry.closed(owner, at)
        if not closed or (member and member.bot.version == version):
            return
        if member and not member.stored_bytes:
            closed += ". Only the version that is in the league may come back"
        raise Refusal(StatusCode.FAILED_PRECONDITION, closed)

    def _check_name(self, owner: str, name: str) -> None:
        key = name_key(name)
        spelling, holder = self._registry.holders.get(key) or self._claims().get(key, (name, owner))
        shown = self._registry.bots.now(spelling)
        if holder != owner:
            whose = "another entrant" if holder else "one of the league's own bots"
            cause = f"the name {shown!r} belongs to {whose}. Choose another, with --name"
            raise Refusal(StatusCode.PERMISSION_DENIED, cause)
        if spelling != name:
            cause = f"{name!r} looks like your {shown!r}. Spell it so, or choose another name"
            raise Refusal(StatusCode.ALREADY_EXISTS, cause)

    def _check_not_uploaded(self, name: str, version: str) -> None:
        """Refuse an upload's version, or unseen code could play under that upload's rating."""
        if self._registry.was_uploaded(name, version):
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

    def _check_room(self, owner: str, name: str) -> None:
        bots = dict(self._claims().values())
        bots |= {
            other: member.owner or "" for other, member in self._registry.current.copy().items()
        }
        if name in bots:
            return
        own = [
            repr(self._registry.bots.now(bot)) for bot, holder in bots.items() if holder == owner
        ]
        if len(own) >= (most := self._registry.settings.bots_per_owner):
            raise Refusal(
                StatusCode.RESOURCE_EXHAUSTED,
                f"bots_per_owner is {most}, and you have that many. To replace a bot, submit under "
                f"its name: {' or '.join(own[:5])}. To change names, withdraw it first",
            )
        if len(bots) >= MAX_BOTS:
            cause = f"the league is full: it may have {MAX_BOTS:,} bots"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
