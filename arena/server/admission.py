"""A submission, dialled in, hosted or uploaded: reading it, playing its trial, and keeping it."""

import asyncio
import contextlib
import functools
import re
import secrets
import shutil
import ssl
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import cast

from grpc import StatusCode

from arena import helper_process
from arena.errors import ArenaError, InputError
from arena.model.bots import BotSpec, GameSpec, Remote, clean_name
from arena.model.games import Fault, Record, Voided, summary
from arena.model.leagues import (
    MAX_BOT_TOKEN_LENGTH,
    MAX_SEATS,
    MAX_VERSION_LENGTH,
    UPLOAD_PAUSE,
    USUAL_SEATS,
    LeagueFiles,
    read_target,
)
from arena.programs import bundles, resolve
from arena.programs.bundles import Store
from arena.programs.paths import written_size
from arena.referee import STAND_IN, built_in
from arena.reports import protobuf
from arena.schedules.matchmaker import secret_deal
from arena.seats.logs import LogFolder
from arena.server.contest import Contest
from arena.server.handling import log, notices, on_a_thread
from arena.server.links import Inbound, Outbound
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal
from arena.wire.streams import Stream
from arena.workers.executor import Report, Software, cores


class TrialFailed(Refusal):
    """The refusal of a bot that faulted in its trial. `output` is what it and its build printed."""

    def __init__(self, message: str, output: bytes) -> None:
        super().__init__(StatusCode.FAILED_PRECONDITION, message)
        self.output = output


def play_trial(
    contest: Contest,
    bot: BotSpec,
    play: Callable[[GameSpec], Report],
    advice: Callable[[Fault], str] = lambda fault: "",
) -> tuple[Record, bytes]:
    """The game, with the bot in seat 0, and what it printed. Raises `TrialFailed` or `Voided`."""
    league = contest.league
    rivals = [built_in(STAND_IN)] * (league.seats - 1)
    game = secret_deal(league, [bot, *rivals], secrets.choice(league.boards))
    report = play(game)
    if not report.records:
        raise Voided(f"the trial is void: {report.lost[game.key]}")
    # A log names a game by its key until the game is stored, and a trial has no key.
    output = report.output.get(bot.name, b"").replace(b"game ?00000000", b"the trial")
    if fault := report.records[0].seats[0].fault:
        cause = summary(f"{contest.registry.bots.now(bot.name)} failed its trial game", fault)
        raise TrialFailed(cause + advice(fault), output)
    return report.records[0], output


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
        accepted.trial.CopyFrom(protobuf.trial_message(trial, accepted))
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


# An upload: receiving it, reading it, playing its trial, and keeping it.
#
# Until it is accepted, an upload lies in a folder of its own, which is removed whatever happens.


Stage = Callable[[str], None]  # It is told what the server is doing now, from any thread

_READ_WITHIN = 120  # seconds, to unpack an upload and find its files
_POLL_INTERVAL = 0.2
_BLOCK = 4096  # the least that a file takes of an owner's storage
_MAX_LISTED = 3000  # characters of a list of packages; a status may have 8 KB
_MISSING = re.compile(r"ModuleNotFoundError: No module named '(\w+)")
_PYTHON_FILE = re.compile(r"[^\W_][\w .()+-]{0,100}\.py", re.IGNORECASE)


class Uploads:
    """Takes uploads to a contest, on the service's event loop."""

    def __init__(self, contest: Contest, results: Path) -> None:
        self._contest, self._registry, self._rules = contest, contest.registry, contest.rules
        self._server = contest.league.server
        self._store, self._logs = Store.beside(results), LogFolder(LeagueFiles.of(results).logs)
        self._incoming = results.with_name(f".{results.name}.incoming")
        shutil.rmtree(self._incoming, ignore_errors=True)  # A killed server leaves it behind.
        # Builds take cores from the rated games. An owner has one trial at a time, so that nobody
        # holds up all the others.
        self._trials = threading.Semaphore(max(2, cores()))
        self._own_trial: dict[str, threading.Semaphore] = defaultdict(threading.Semaphore)

    async def submit(
        self, owner: str, header: pb.UploadHeader, chunks: AsyncIterator[bytes], stage: Stage
    ) -> pb.Accepted:
        """The bot is stored when this returns. If it is cancelled before, nothing is."""
        registry, stop = self._registry, threading.Event()
        with registry.noting_refusal(owner, header.name), contextlib.ExitStack() as held:
            name, called = self._rules.first_name(clean_name(header.name)), self._check(header)
            held.enter_context(self._rules.reserved(owner, name, None))
            log.info("%s uploads %s as %s", owner, called, name)
            with _own_failure():
                self._incoming.mkdir(exist_ok=True)
                folder = Path(tempfile.mkdtemp(dir=self._incoming))
                held.callback(shutil.rmtree, folder, ignore_errors=True)
                stage("receiving")
                await _receive(chunks, header.size, folder / "upload")
            self._rules.check_deadline(owner, name, None)  # the last byte must arrive in time
            verdict: Future[pb.Accepted] = Future()
            verdict.set_running_or_notify_cancel()
            judge = functools.partial(self._judge, owner, name, folder, called, stage, stop)
            # The thread keeps the name and the folder until it has stopped.
            arguments = judge, held.pop_all(), verdict
            threading.Thread(target=_work, args=arguments, name="trial", daemon=True).start()
            try:
                return await asyncio.wrap_future(verdict)
            finally:
                stop.set()

    def _check(self, header: pb.UploadHeader) -> str:
        """Returns what to call the file."""
        if not self._server.uploads:
            cause = "this league takes no uploads. Submit without --upload, and keep that running"
            raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
        if header.size <= 0:
            raise InputError("the upload is empty, or its header does not give its size")
        if header.size > (most := self._server.max_upload):
            cause = f"it has {written_size(header.size)}, and max_upload is {written_size(most)}"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        name = re.split(r"[/\\]", header.file_name)[-1]
        if name.lower().endswith(".py"):
            return name if _PYTHON_FILE.fullmatch(name) and len(name.encode()) < 200 else "bot.py"
        if name and not name.lower().endswith(".zip"):
            raise InputError("an upload is a .py file, or a .zip of the bot's folder")
        return name if name.isprintable() and 0 < len(name) < 100 else "the upload"

    def _judge(
        self, owner: str, name: str, folder: Path, called: str, stage: Stage, stop: threading.Event
    ) -> pb.Accepted:
        registry, draft = self._registry, Store(folder / "bundles")
        with _queued(self._own_trial[owner], stage, stop), _queued(self._trials, stage, stop):
            stage("unpacking")
            bot = self._read(folder / "upload", called, draft)
            bot = registry.as_uploaded(replace(bot, name=name, sandbox=self._server.sandbox))
            assert bot.files and bot.program  # noqa: PT018
            size = sum(max(entry.size, _BLOCK) for entry in bot.files.bundle.files)
            self._rules.check_upload(owner, bot, size)
            stage(f"{'building it, and ' if bot.program.build else ''}playing its trial game")
            trial, output = self._try(bot, stop)
            _check_wanted(stop)
            self._rules.check_upload(owner, bot, size)
            bot = bundles.keep(bot, self._store)
            with registry.lock:
                # Before a --restart, another owner may have had this name, and so these logs.
                if not registry.has_upload(name):
                    for path in self._logs.files(name):
                        path.unlink(missing_ok=True)
                accepted = self._contest.accepted(registry.admit_upload(owner, bot, size))
        if output:
            self._logs.append(name, f"=== the trial of {bot.version} ===\n".encode() + output)
        accepted.trial.CopyFrom(protobuf.trial_message(trial, accepted))
        said = accepted.name, bot.version, accepted.owner, accepted.outlook
        notices.info("%s (%s) of %s is accepted. %s", *said)
        return accepted

    def _read(self, upload: Path, called: str, draft: Store) -> BotSpec:
        """In another process, since parsing a stranger's files may take any time and memory."""
        given = str(upload), called, str(draft.path), str(self._server.max_upload)
        with helper_process.start(resolve.read_in_helper, *given) as helper:
            timer = threading.Timer(_READ_WITHIN, helper.kill)
            timer.daemon = True
            timer.start()
            try:
                return cast(BotSpec, helper_process.receive(helper, f"{called} could not be read"))
            finally:
                timer.cancel()

    def _try(self, bot: BotSpec, stop: threading.Event) -> tuple[Record, bytes]:
        contest = self._contest

        def play(game: GameSpec) -> Report:
            report = contest.threads.trial(contest.league, game, stop)
            _check_wanted(stop)
            return report

        return play_trial(contest, bot, play, lambda fault: _advice(fault, contest.software))


async def _receive(chunks: AsyncIterator[bytes], size: int, path: Path) -> None:
    with path.open("xb") as file:
        while file.tell() < size:
            try:
                async with asyncio.timeout(UPLOAD_PAUSE):
                    while not (data := await anext(chunks)):
                        pass
            except (TimeoutError, StopAsyncIteration):
                got = f"{file.tell():,} of its {size:,} bytes"
                raise InputError(f"the upload stopped after {got}. Send it again") from None
            if file.tell() + len(data) > size:
                raise InputError(f"the upload is longer than the {size:,} bytes in its header")
            file.write(data)


def _work(
    judge: Callable[[], pb.Accepted], held: contextlib.ExitStack, verdict: Future[pb.Accepted]
) -> None:
    try:
        with held, _own_failure():
            accepted = judge()
    except Exception as error:
        verdict.set_exception(error)
    else:
        verdict.set_result(accepted)


@contextlib.contextmanager
def _own_failure() -> Iterator[None]:
    """A failure of the server's has the organiser's paths, and is not the entrant's to mend."""
    try:
        yield
    except (Refusal, InputError):
        raise
    except (ArenaError, OSError) as error:
        notices.error("An upload could not be taken: %s", error)
        cause = "the server could not take the upload. Try again, or tell the organiser"
        raise Refusal(StatusCode.UNAVAILABLE, cause) from error


@contextlib.contextmanager
def _queued(places: threading.Semaphore, stage: Stage, stop: threading.Event) -> Iterator[None]:
    if not places.acquire(blocking=False):
        stage("waiting for other trials to end")
        while not places.acquire(timeout=_POLL_INTERVAL):
            _check_wanted(stop)
    try:
        yield
    finally:
        places.release()


def _check_wanted(stop: threading.Event) -> None:
    if stop.is_set():
        raise Refusal(StatusCode.CANCELLED, "the upload was abandoned")


def _advice(fault: Fault, software: Software) -> str:
    if missing := _MISSING.search(fault.message):
        listed = ", ".join(f"{name} {version}" for name, version in software.packages.items())
        if len(listed) > _MAX_LISTED:
            listed = listed[:_MAX_LISTED].rpartition(", ")[0] + ", ... (see 'arena watch --about')"
        return (
            f"\nThe server has no package {missing[1]!r}. Do without it, put its source in the "
            f"bot's folder, or ask the organiser. The server has Python {software.python} with: "
            f"{listed}"
        )
    if "FileNotFoundError" in fault.message:
        return "\nThe bot has only the files that were sent. To send its data, upload its folder"
    return ""
