"""Who may enter what: names and their owners, the limits, the deadline and the trial game."""

import math
import ssl
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC

from grpc import StatusCode

from arena.errors import ArenaError, InputError, suggestion
from arena.loading.sources import read_target
from arena.model.faults import Voided, summary
from arena.model.league import MAX_BOTS
from arena.model.names import clean_name, name_key
from arena.model.record import Record
from arena.protocol.limits import LONGEST_BOT_TOKEN, LONGEST_VERSION, MAX_SEATS, USUAL_SEATS
from arena.protocol.refusals import Refusal
from arena.results.schema import MAX_BOTS as MAX_VERSIONS
from arena.server.contest import Contest
from arena.server.members import Connection
from arena.server.outbound import Outbound
from arena.standings import messages
from arena.v1 import arena_pb2 as pb

_MINUTE = 60.0


class Admission:
    def __init__(self, contest: Contest) -> None:
        self._contest = contest
        self._rules = contest.league.server
        # By the name's key, its spelling and its owner. A name is never given to another owner.
        self._names: dict[str, tuple[str, str | None]] = {}
        self._versions: set[tuple[str, str]] = set()
        self._on_trial: dict[str, str] = {}  # the owner, by the name's key
        self._recent: dict[str, deque[float]] = defaultdict(deque)
        for bot in sorted(contest.results.entrants(), key=lambda bot: bot.current and bot.counts):
            self._names[name_key(bot.name)] = bot.name, bot.owner if bot.submitted else None
            self._versions.add((bot.name, bot.version))

    async def submit(self, owner: str, entry: pb.Entry, line: Connection) -> pb.Accepted:
        name, version, seats = _read(entry)
        self._check_name(owner, name)
        self._check_deadline(name, version)
        self._check_room(owner, name, version)
        self._count(owner)
        self._on_trial[name_key(name)] = owner
        try:
            trial = await self._try(name, version, line)
        except Refusal as refusal:
            self._contest.notice(f"A submission by {owner} is refused: {refusal}")
            raise
        finally:
            del self._on_trial[name_key(name)]
        accepted = self._admit(owner, name, version, line, seats)
        accepted.trial.CopyFrom(messages.trial_message(trial, owner))
        known = f" ({version})" if version else ""
        self._contest.notice(f"{name}{known} of {owner} is accepted. {accepted.outlook}")
        return accepted

    def resume(self, owner: str, entry: pb.Entry, line: Connection) -> pb.Accepted:
        name, version, seats = _read(entry)
        if (name, version) not in self._versions:
            raise Refusal(StatusCode.NOT_FOUND, f"the league has never had this version of {name}")
        self._check_name(owner, name)
        member = self._contest.current.get(name)
        if member is None or member.version != version:
            fate = "replaced by another version" if member else "withdrawn"
            raise Refusal(StatusCode.FAILED_PRECONDITION, f"{name} was {fate} while it was away")
        if not member.online:
            self._contest.notice(f"{name} is back online.")
        return self._admit(owner, name, version, line, seats)

    def withdraw(self, owner: str, text: str) -> None:
        contest = self._contest
        name, holder = self._names.get(name_key(clean_name(text)), (text, owner))
        if holder != owner:
            raise Refusal(StatusCode.PERMISSION_DENIED, f"only its owner may withdraw {name}")
        if name not in contest.current:
            own = [bot.name for bot in contest.current.values() if bot.owner == owner]
            hint = suggestion(name, own) if own else "You have none in it"
            raise Refusal(StatusCode.NOT_FOUND, f"the league has no bot named {name!r}. {hint}")
        with self._storing(name):
            contest.withdraw(contest.current[name])
        contest.notice(f"{name} has been withdrawn.")

    def spelling(self, text: str) -> str:
        """A bot's name as it is stored."""
        if known := self._names.get(name_key(clean_name(text))):
            return known[0]
        hint = suggestion(text, list(self._contest.current))
        raise Refusal(StatusCode.NOT_FOUND, f"the league has no bot named {text!r}. {hint}")

    def _admit(
        self, owner: str, name: str, version: str, line: Connection, seats: int
    ) -> pb.Accepted:
        with self._storing(name):
            member = self._contest.admit(name, version, owner, line, seats)
        self._names[name_key(name)] = name, owner
        self._versions.add((name, version))
        games, outlook = member.games - member.under_way, self._contest.outlook(member)
        return pb.Accepted(name=name, version=version, owner=owner, games=games, outlook=outlook)

    @contextmanager
    def _storing(self, name: str) -> Iterator[None]:
        try:
            yield
        except ArenaError as error:  # its message has the organiser's paths
            self._contest.notice(f"A change to {name} could not be stored: {error}")
            raise Refusal(StatusCode.UNAVAILABLE, "the server cannot store that now") from error

    async def _try(self, name: str, version: str, line: Connection) -> Record:
        games = self._contest.games
        try:
            if isinstance(line, Outbound):
                if fault := await games.call(line):
                    cause = summary(f"{name} could not begin its trial game", fault)
                    raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
                line.up = True
            record = await games.trial(name, version, line)
        except Voided as error:
            raise Refusal(StatusCode.UNAVAILABLE, f"the trial is void: {error}") from None
        if fault := record.seats[0].fault:
            cause = summary(f"{name} failed its trial game", fault)
            raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
        return record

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
        member, closes = self._contest.current.get(name), self._rules.closes
        if closes and self._contest.closed and not (member and member.version == version):
            back = f"Only the version of {name} that is in the league may come back"
            raise Refusal(
                StatusCode.FAILED_PRECONDITION,
                f"submissions closed at {closes.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
                + (f". {back}" if member else ""),
            )

    def _check_room(self, owner: str, name: str, version: str) -> None:
        if name_key(name) in self._on_trial:
            cause = f"a trial of {name} is under way. Wait for its verdict, or stop it"
            raise Refusal(StatusCode.ABORTED, cause)
        current, most = self._contest.current, self._rules.bots_per_owner
        own = {name_key(bot.name) for bot in current.values() if bot.owner == owner}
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

    def _count(self, owner: str) -> None:
        """Count a submission that gets as far as its trial."""
        recent, now, most = (
            self._recent[owner],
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


def hosted_line(request: pb.SubmitRequest) -> Outbound:
    address, token, ca = read_target(request.address), request.bot_token, request.bot_ca
    if len(token) > LONGEST_BOT_TOKEN or not (token.isascii() and token.isprintable()):
        raise InputError(f"a bot's token is up to {LONGEST_BOT_TOKEN:,} printable ASCII characters")
    if ca and not address.tls:
        raise InputError("a certificate is for TLS. Write the bot's address with grpcs://")
    try:
        if ca:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=ca)
    except (ssl.SSLError, ValueError, TypeError):
        raise InputError("the certificate to trust the bot by is not in PEM form") from None
    return Outbound(address, token or None, ca)


def _read(entry: pb.Entry) -> tuple[str, str, int]:
    name, version = clean_name(entry.name), entry.version.strip()
    if len(version) > LONGEST_VERSION or not version.isprintable():
        raise InputError(f"a version may have at most {LONGEST_VERSION} printable characters")
    if not 0 <= entry.max_games <= MAX_SEATS:
        raise InputError(f"a bot may play 1 to {MAX_SEATS} games at once")
    return name, version, entry.max_games or USUAL_SEATS
