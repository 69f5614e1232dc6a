"""A submission: reading it, playing its trial game, and the answer that its owner gets."""

import ssl
import time

from grpc import StatusCode

from arena.errors import InputError
from arena.model.endpoint import read_target
from arena.model.faults import Voided, summary
from arena.model.names import clean_name
from arena.model.record import Record
from arena.model.specs import BotSpec, Remote
from arena.protocol.limits import MAX_BOT_TOKEN_LENGTH, MAX_SEATS, MAX_VERSION_LENGTH, USUAL_SEATS
from arena.protocol.refusals import Refusal
from arena.protocol.stream import Stream
from arena.reports import messages
from arena.server.contest import Contest
from arena.server.handling import on_a_thread
from arena.server.inbound import Inbound
from arena.server.log import log, notices
from arena.server.outbound import Outbound
from arena.server.trial import play_trial
from arena.v1 import arena_pb2 as pb


class Admission:
    """Takes submissions to a contest, on the service's event loop."""

    def __init__(self, contest: Contest) -> None:
        self._contest, self._registry, self._rules = contest, contest.registry, contest.rules

    async def submit(
        self, owner: str, entry: pb.Entry, connection: Inbound | Outbound
    ) -> pb.Accepted:
        with self._registry.noting_refusal(owner, entry.name):
            name, version, seats = self._read(entry)
            known = f"{name} ({version})" if version else name
            name = self._rules.first_name(name)
            log.info("%s submits %s", owner, known)
            with self._rules.reserved(owner, name, version, _code_digest(entry)):
                trial = await on_a_thread(lambda: self._try(name, version, connection))
                accepted = self._admit(owner, name, version, connection, seats, _code_digest(entry))
        accepted.trial.CopyFrom(messages.trial_message(trial, accepted))
        notices.info("%s of %s is accepted. %s", known, accepted.owner, accepted.outlook)
        return accepted

    def resume(self, owner: str, entry: pb.Entry, connection: Inbound) -> pb.Accepted:
        name, version, seats = self._read(entry)
        name = self._registry.bots.first(name)
        with self._registry.lock:
            if not self._rules.check_return(owner, name, version, _code_digest(entry)).online:
                notices.info("%s is back online.", self._registry.bots.now(name))
            return self._admit(owner, name, version, connection, seats, _code_digest(entry))

    def _admit(
        self,
        owner: str,
        name: str,
        version: str,
        connection: Inbound | Outbound,
        seats: int,
        code: str,
    ) -> pb.Accepted:
        with self._registry.lock:
            member = self._registry.admit(owner, name, version, connection, seats, code)
            return self._contest.accepted(member)

    def _read(self, entry: pb.Entry) -> tuple[str, str, int]:
        if not self._contest.league.server.dial_in:
            cause = "this league takes uploads alone. Submit the bot's code with --upload"
            raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
        name, version = clean_name(entry.name), entry.version.strip()
        if len(version) > MAX_VERSION_LENGTH or not version.isprintable():
            raise InputError(
                f"a version may have at most {MAX_VERSION_LENGTH} printable characters"
            )
        if not 0 <= entry.max_games <= MAX_SEATS:
            raise InputError(f"a bot may play 1 to {MAX_SEATS} games at once")
        return name, version, entry.max_games or USUAL_SEATS

    def _try(self, name: str, version: str, connection: Inbound | Outbound) -> Record:
        def open_stream() -> Stream:
            if not connection.up:
                raise Voided("the submission was abandoned")
            return connection.open()

        bot = BotSpec(name, Remote(open=open_stream), version)
        try:
            if isinstance(connection, Outbound):
                if fault := self._contest.health_check(connection):
                    shown = self._registry.bots.now(name)
                    cause = summary(f"{shown} could not begin its trial game", fault)
                    raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
                connection.up, connection.checked = True, time.monotonic()
            return play_trial(self._contest, bot, self._contest.threads.host.report)[0]
        except Voided as error:
            raise Refusal(StatusCode.UNAVAILABLE, str(error)) from None


def hosted_bot(request: pb.SubmitRequest) -> Outbound:
    address, token, ca = read_target(request.address), request.bot_token, request.bot_ca
    if len(token) > MAX_BOT_TOKEN_LENGTH or not (token.isascii() and token.isprintable()):
        raise InputError(
            f"a bot's token is up to {MAX_BOT_TOKEN_LENGTH:,} printable ASCII characters"
        )
    if ca and not address.tls:
        raise InputError("a certificate is for TLS. Write the bot's address with grpcs://")
    try:
        if ca:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=ca)
    except (ssl.SSLError, ValueError, TypeError):
        raise InputError("the certificate to trust the bot by is not in PEM form") from None
    return Outbound(address, token or None, ca)


def _code_digest(entry: pb.Entry) -> str:
    if len(entry.code_digest) > MAX_VERSION_LENGTH:
        raise InputError(f"code_digest has up to {MAX_VERSION_LENGTH} characters")
    return entry.code_digest
