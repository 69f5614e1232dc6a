"""`<stem>.secrets`: hashes of the tokens and the invite, and the tokens that hosted bots ask of us.

It is apart from the results, which people share. `arena token` and a server may use it at once.
"""

import hashlib
import json
import os
import secrets
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import filelock

from arena.errors import ArenaError, InputError, suggestion
from arena.model.bots import LOCAL_OWNER, name_key
from arena.model.leagues import LeagueFiles
from arena.results.rows import iso_time

Deliver = Callable[[dict[str, str]], None]

MAX_OWNERS = 10_000

_FORMAT = 1
_TIMEOUT = 10  # seconds to wait for another writer


@dataclass(frozen=True)
class Holder:
    """An owner and their one token. Times are in ISO 8601."""

    owner: str
    digest: str  # a token is 192 random bits, so a slow or salted hash would add nothing
    issued: str
    revoked: str | None = None
    members: list[str] = field(default_factory=list)  # from the roster
    signed_up: bool = False  # They chose the name themselves.

    @property
    def changed(self) -> str:
        return self.revoked or self.issued


@dataclass(frozen=True)
class Invite:
    """What lets anyone sign up."""

    digest: str  # A code is 80 random bits.
    issued: str

    def has(self, code: str) -> bool:
        return secrets.compare_digest(self.digest.encode(), _code_digest(code).encode())


class Tokens:
    """The file as it was at the last `refresh`.

    Tokens are `required` once any has been issued, or an invite. Neither revoking them all nor
    deleting the file throws a running server open.
    """

    def __init__(self, results: Path, shown: Callable[[str], str] = str) -> None:
        self._shown = shown  # an owner's name as the organiser has changed it, for messages
        self.path = LeagueFiles.of(results).secrets
        self.required = False
        self.holders: dict[str, Holder] = {}  # by the key of the owner's name
        self.invite: Invite | None = None
        self._bot_tokens: dict[str, str] = {}  # by the bot's name
        self._owners: dict[str, str] = {}  # by digest
        self._seen: object = None
        self._failure: str | None = None
        self.refresh()

    def refresh(self) -> None:
        """Read the file if it has changed.

        If that fails, raise once, keep what is known, and try again at the next call.
        """
        try:
            if (edition := self._edition()) != self._seen:
                self._read()
                self._seen = edition
        except ArenaError as error:
            reported, self._failure = self._failure, str(error)
            if reported != self._failure:
                raise
        else:
            self._failure = None

    def owner(self, token: str | None) -> str | None:
        """Whose token this is, if it is good."""
        if not self.required:
            return LOCAL_OWNER
        return self._owners.get(_digest(token)) if token else None

    def admits(self, owner: str) -> bool:
        if not self.required:
            return owner == LOCAL_OWNER
        holder = self.holders.get(name_key(owner))
        return holder is not None and not holder.revoked

    def left_out(self, owner: str) -> bool:
        """Whether this owner only stands for the tests that were made before the first token."""
        return self.required and owner == LOCAL_OWNER and name_key(owner) not in self.holders

    def issue(
        self, owners: Sequence[str], deliver: Deliver = lambda issued: None
    ) -> dict[str, str]:
        """A new token for each owner who has none, or whose token was revoked.

        They take effect only if `deliver`, which writes down their only copy, succeeds.
        """
        issued = {}
        with self._editing():
            for owner in owners:
                known = self.holders.get(name_key(owner))
                if known is None or known.revoked:
                    name = known.owner if known else owner  # their bots are stored under it
                    issued[name] = self._new_token(name)
            if len(self.holders) > MAX_OWNERS:
                raise InputError(f"a league may have {MAX_OWNERS:,} owners")
            deliver(issued)
        return issued

    def new_invite(self, deliver: Callable[[str], None]) -> None:
        """End any earlier code, if `deliver`, which writes down the new one, succeeds."""
        code = secrets.token_bytes(10).hex("-", 2)
        with self._editing():
            self.invite = Invite(_code_digest(code), _now())
            deliver(code)

    def sign_up(self, owner: str) -> str | None:
        """The token of a new owner, or None if the name has ever had one."""
        with self._editing():
            if (key := name_key(owner)) in self.holders:
                return None
            token = self._new_token(owner)
            self.holders[key] = replace(self.holders[key], signed_up=True)
        return token

    def take_over(self, earlier: "Tokens", banned: Collection[str]) -> set[str]:
        """Add the last season's owners who are not here yet. The `banned` come as revoked.

        Returns those whose names others have signed up with.
        """
        if earlier.holders.keys() - self.holders.keys():
            with self._editing():
                for key, holder in earlier.holders.items():
                    revoked = holder.revoked or (_now() if holder.owner in banned else None)
                    self.holders.setdefault(key, replace(holder, revoked=revoked, signed_up=False))
        return {
            holder.owner
            for key, holder in earlier.holders.items()
            if self.holders[key].signed_up and self.holders[key].digest != holder.digest
        }

    def replace(self, owner: str, deliver: Deliver = lambda issued: None) -> dict[str, str]:
        """A new token in place of an owner's own, with no moment at which they have none."""
        name = self._holder(owner).owner
        with self._editing():
            deliver(issued := {name: self._new_token(name)})
        return issued

    def revoke(self, owners: Sequence[str]) -> list[str]:
        """All of them, or none if one is unknown. Returns their names as they are stored."""
        keys = list(dict.fromkeys(name_key(self._holder(owner).owner) for owner in owners))
        with self._editing():
            for key in keys:
                holder = self.holders[key]
                self.holders[key] = replace(holder, revoked=holder.revoked or _now())
        return [self.holders[key].owner for key in keys]

    def keep_members(self, members: Mapping[str, list[str]]) -> None:
        """Remember who is in each of these teams, for the mark sheet."""
        if any(members.values()):
            with self._editing():
                for owner, people in members.items():
                    self.holders[name_key(owner)] = replace(self._holder(owner), members=people)

    def keep_later_changes(self, other: "Tokens") -> None:
        """Take over what `other` has revoked or replaced since, so that no ended token returns.

        The same goes for the invite.
        """
        later = {
            key: theirs
            for key, theirs in other.holders.items()
            if (ours := self.holders.get(key)) and theirs != ours and theirs.changed >= ours.changed
        }
        invites = filter(None, [other.invite, self.invite])
        invite = max(invites, key=lambda each: each.issued, default=None)
        if later or invite != self.invite:
            with self._editing():
                self.holders |= later
                self.invite = invite

    def bot_token(self, name: str) -> str | None:
        return self._bot_tokens.get(name)

    def keep_bot_token(self, name: str, token: str | None) -> None:
        if token != self.bot_token(name):
            with self._editing():
                if token:
                    self._bot_tokens[name] = token
                else:
                    self._bot_tokens.pop(name, None)

    def _holder(self, owner: str) -> Holder:
        if holder := self.holders.get(name_key(owner)):
            return holder
        known = [self._shown(holder.owner) for holder in self.holders.values()]
        hint = suggestion(owner, known) if known else "None has been issued"
        raise InputError(f"{owner!r} has no token. {hint}")

    def _new_token(self, owner: str) -> str:
        token = f"pga_{secrets.token_hex(24)}"
        holder = self.holders.get(name_key(owner)) or Holder(owner, "", "")
        renewed = replace(holder, digest=_digest(token), issued=_now(), revoked=None)
        self.holders[name_key(owner)] = renewed
        return token

    def _edition(self) -> object:
        try:
            facts = self.path.stat()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise ArenaError(f"cannot read {self.path}: {error.strerror}") from error
        return facts.st_ino, facts.st_mtime_ns, facts.st_size

    def _read(self) -> None:
        try:
            data = json.loads(self.path.read_bytes())
            if data["format"] != _FORMAT:
                raise ValueError(f"its format is {data['format']}, not {_FORMAT}")
            listed = [Holder(**holder) for holder in data["holders"]]
            owners = {holder.digest: holder.owner for holder in listed if not holder.revoked}
            holders, bots = {name_key(each.owner): each for each in listed}, dict(data["bots"])
            invite = Invite(**data["invite"]) if data.get("invite") else None
        except FileNotFoundError:
            owners, holders, bots, invite = {}, {}, {}, None
        except OSError as error:
            raise ArenaError(f"cannot read {self.path}: {error.strerror}") from error
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{self.path} is damaged ({error}). Put back a backup with 'arena restore', "
                "or delete it and issue the tokens again"
            ) from error
        self._owners, self.holders, self._bot_tokens = owners, holders, bots
        self.invite = invite
        self.required |= bool(holders or invite)

    @contextmanager
    def _editing(self) -> Iterator[None]:
        lock = self.path.with_name(f".{self.path.name}.lock")
        try:
            with filelock.FileLock(lock, timeout=_TIMEOUT):
                self._read()
                try:
                    yield
                    self._write()
                finally:
                    self._read()
        except OSError as error:
            raise ArenaError(f"cannot write {self.path}: {error.strerror or error}") from error

    def _write(self) -> None:
        holders, bots = list(self.holders.values()), self._bot_tokens
        data = {"format": _FORMAT, "holders": holders, "bots": bots, "invite": self.invite}
        text = json.dumps(data, default=vars)
        # mkstemp gives mode 0600 from the first moment.
        descriptor, name = tempfile.mkstemp(dir=self.path.parent, prefix=f".{self.path.name}.")
        try:
            with os.fdopen(descriptor, "w", encoding="ascii") as file:
                file.write(text)
                file.flush()
                os.fsync(descriptor)
            Path(name).replace(self.path)
        finally:
            Path(name).unlink(missing_ok=True)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _code_digest(code: str) -> str:
    """A code may be copied from a slide, so only its letters and digits count."""
    return _digest("".join(filter(str.isalnum, code.lower())))


def _now() -> str:
    return iso_time(time.time())
