"""A submission that is dialled in or hosted: checking it, playing its trial, and admitting it."""

import ssl

from grpc import StatusCode

from arena.errors import InputError
from arena.league.trials import play_trial
from arena.model.bots import BotSpec, Remote, clean_name
from arena.model.games import Record, Voided, summary
from arena.model.leagues import (
    MAX_BOT_TOKEN_LENGTH,
    MAX_SEATS,
    MAX_VERSION_LENGTH,
    USUAL_SEATS,
    read_target,
)
from arena.reports import protobuf
from arena.server.contest import Contest
from arena.server.handling import log, notices, on_a_thread
from arena.server.inbound import Inbound
from arena.server.links import Outbound
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal
from arena.wire.streams import Stream


class Admission:
    """What takes such bots into a contest. Its public methods run on the service's event loop."""

    def __init__(self, contest: Contest) -> None:
        self._contest, self._registry, self._rules = contest, contest.registry, contest.rules

    async def submit(self, owner: str, entry: pb.Entry, link: Inbound | Outbound) -> pb.Accepted:
        """Admit a dialled-in or hosted bot, if it passes its trial."""
        try:
            entry = self._checked(entry)
            entry.name = self._rules.first_name(entry.name)
            log.info("%s submits %s", owner, _titled(entry))
            with self._rules.reserved(owner, entry.name, entry.version, entry.code_digest):
                trial = await on_a_thread(lambda: self._try(entry, link))
                with self._registry.lock:
                    accepted = self._contest.accepted(self._registry.admit(owner, entry, link))
        except (Refusal, InputError) as refusal:
            self._registry.note_refusal(owner, entry.name, refusal)
            raise
        return announced(accepted, trial)

    def resume(self, owner: str, entry: pb.Entry, link: Inbound) -> pb.Accepted:
        """Take back a bot that has dialled in again, without a trial."""
        entry = self._checked(entry)
        entry.name = self._registry.bots.first(entry.name)
        with self._registry.lock:
            if not self._rules.check_return(owner, entry).online:
                notices.info("%s is back online.", self._registry.bots.now(entry.name))
            return self._contest.accepted(self._registry.admit(owner, entry, link))

    def _checked(self, entry: pb.Entry) -> pb.Entry:
        """A copy of the entry, with its name and version cleaned and its default filled in."""
        if not self._registry.settings.dial_in:
            cause = "this league takes uploads alone. Submit the bot's code with --upload"
            raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
        name, version, code = clean_name(entry.name), entry.version.strip(), entry.code_digest
        if len(version) > MAX_VERSION_LENGTH or not version.isprintable():
            raise InputError(
                f"a version may have at most {MAX_VERSION_LENGTH} printable characters"
            )
        if not 0 <= entry.max_games <= MAX_SEATS:
            raise InputError(f"a bot may play 1 to {MAX_SEATS} games at once")
        if len(code) > MAX_VERSION_LENGTH:
            raise InputError(f"code_digest has up to {MAX_VERSION_LENGTH} characters")
        seats = entry.max_games or USUAL_SEATS
        return pb.Entry(name=name, version=version, max_games=seats, code_digest=code)

    def _try(self, entry: pb.Entry, link: Inbound | Outbound) -> Record:
        def open_stream() -> Stream:
            if not link.up:
                raise Voided("the submission was abandoned")
            return link.open()

        contest, shown = self._contest, self._registry.bots.now(entry.name)
        try:
            if isinstance(link, Outbound) and (fault := contest.health_check(link)):
                cause = summary(f"{shown} could not begin its trial game", fault)
                raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
            bot = BotSpec(entry.name, Remote(open=open_stream), entry.version)
            return play_trial(contest.league, bot, shown, contest.threads.host.report)[0]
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


def _titled(bot: pb.Entry | pb.Accepted) -> str:
    return f"{bot.name} ({bot.version})" if bot.version else bot.name


def announced(accepted: pb.Accepted, trial: Record) -> pb.Accepted:
    accepted.trial.CopyFrom(protobuf.trial_message(trial, accepted))
    notices.info("%s of %s is accepted. %s", _titled(accepted), accepted.owner, accepted.outlook)
    return accepted
