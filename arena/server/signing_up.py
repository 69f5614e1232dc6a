"""Signing up: whoever has the invite's code takes a name, and gets its token."""

from contextlib import suppress
from ipaddress import ip_network

from grpc import StatusCode

from arena.errors import ArenaError
from arena.model.bots import LOCAL_OWNER, clean_name, name_key
from arena.model.leagues import parse_ip
from arena.results.arrivals import DAY
from arena.results.reader import Results
from arena.results.tokens import MAX_OWNERS, Invite, Tokens
from arena.server.entry_rules import MINUTE, Recent
from arena.server.handling import notices, reading
from arena.server.registry import Registry
from arena.terminal.text import duration
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal

_GUESSES_EACH, _GUESSES_IN_ALL = 10, 1000  # a minute
_SIGN_UPS_EACH, _SIGN_UPS_IN_ALL = 60, 1000  # a day; a whole class may be behind one address
_IPV6_SITE = 48  # One subscriber may have all the addresses that share this many bits.


class Door:
    """The limits on those who come with a code. Each check raises `Refusal`."""

    def __init__(self, invite: Invite | None) -> None:
        self.invite = invite
        self._guesses, self._sign_ups = Recent(MINUTE), Recent(DAY)

    def check(self, address: str, code: str) -> None:
        if self.invite is None:
            cause = "this league takes no sign-ups. Ask the organiser for a token"
            raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
        caller, guesses, sign_ups = _network(address), self._guesses, self._sign_ups
        # However many guess, a caller who has not guessed wrongly is still heard.
        most = _GUESSES_EACH if guesses.count() < _GUESSES_IN_ALL else 1
        if guesses.count(caller) >= most:
            wait = duration(guesses.seconds_left(caller))
            cause = f"too many wrong codes have come from your address. Try again in {wait}"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        if not self.invite.has(code):
            guesses.add(caller)
            cause = "that code is wrong, or has ended. Ask the organiser for today's"
            raise Refusal(StatusCode.PERMISSION_DENIED, cause)
        for who, most, where in (
            (caller, _SIGN_UPS_EACH, "from your address"),
            (None, _SIGN_UPS_IN_ALL, "in all"),
        ):
            if sign_ups.count(who) >= most:
                wait = duration(sign_ups.seconds_left(who))
                raise Refusal(
                    StatusCode.RESOURCE_EXHAUSTED,
                    f"the limit is {most:,} sign-ups a day {where}. Try again in {wait}, "
                    "or ask the organiser for a new code",
                )

    def count_sign_up(self, address: str) -> None:
        self._sign_ups.add(_network(address))


class SignUps:
    """A server's sign-ups. `join` writes a file, so call it on one thread, off the event loop."""

    def __init__(self, registry: Registry, results: Results) -> None:
        self._registry, self._results = registry, results
        self._tokens: Tokens | None = None  # This is its own copy, so a write delays no other call.
        self._door = Door(None)

    def join(self, address: str, request: pb.JoinRequest) -> pb.JoinResponse:
        registry = self._registry
        registry.refresh()
        if (invite := registry.tokens.invite) != self._door.invite:
            self._door = Door(invite)  # A new code begins the counts again.
        self._door.check(address, request.code)
        name = clean_name(request.name)
        self._check_name(name)
        if closed := registry.closed(name):
            raise Refusal(StatusCode.FAILED_PRECONDITION, closed)
        if len(registry.tokens.holders) >= MAX_OWNERS:
            cause = f"the league is full: it may have {MAX_OWNERS:,} owners"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        token = self._issue(name)
        self._door.count_sign_up(address)
        registry.refresh()
        notices.info("%s has signed up, from %s.", name, address)
        return pb.JoinResponse(owner=name, token=token)

    def _check_name(self, name: str) -> None:
        """An owner with no token may still have bots, which must not pass to a stranger."""
        with reading():
            owners, bots = self._results.owner_names(), self._results.bot_names()
        if name_key(name) in (LOCAL_OWNER, *self._registry.tokens.holders) or any(
            names.find(name) or names.hides(name) for names in (owners, bots)
        ):
            raise _taken(name)

    def _issue(self, name: str) -> str:
        try:
            self._tokens = self._tokens or Tokens(self._results.path)
            token = self._tokens.sign_up(name)
        except ArenaError as error:  # Its message has the organiser's paths.
            notices.error("A sign-up could not be stored: %s", error)
            raise Refusal(StatusCode.UNAVAILABLE, "the server cannot store that now") from error
        if token is None:
            raise _taken(name)
        return token


def _taken(name: str) -> Refusal:
    cause = f"the name {name!r} is taken. Choose another. For a lost token, ask the organiser"
    return Refusal(StatusCode.ALREADY_EXISTS, cause)


def _network(address: str) -> str:
    """Who counts as one caller."""
    with suppress(ValueError):
        ip = parse_ip(address)
        return str(ip if ip.version == 4 else ip_network((ip, _IPV6_SITE), strict=False))
    return "unknown"
