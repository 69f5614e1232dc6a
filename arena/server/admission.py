"""A submission, dialled in, hosted or uploaded: reading it, playing its trial, and keeping it.

Until it is accepted, an upload lies in a folder of its own, which is removed whatever happens.
"""

import asyncio
import contextlib
import re
import secrets
import shutil
import ssl
import tempfile
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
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
from arena.programs import packing
from arena.programs.paths import is_archive, written_size
from arena.programs.store import Store, keep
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

Stage = Callable[[str], None]  # It is told what the server is doing now, from any thread.

_READ_WITHIN = 120  # seconds, to unpack an upload and find its files
_POLL_INTERVAL = 0.2
_BLOCK = 4096  # the least that a file takes of an owner's storage
_MAX_LISTED = 3000  # characters of a list of packages; a status may have 8 KB
_MISSING = re.compile(r"ModuleNotFoundError: No module named '(\w+)")
_PYTHON_FILE = re.compile(r"[^\W_][\w .()+-]{0,100}\.py", re.IGNORECASE)


class TrialFailed(Refusal):
    """The refusal of a bot that faulted in its trial. `output` is what it and its build printed."""

    def __init__(self, message: str, output: bytes) -> None:
        super().__init__(StatusCode.FAILED_PRECONDITION, message)
        self.output = output


class Admission:
    """What takes submissions to a contest. Its public methods run on the service's event loop."""

    def __init__(self, contest: Contest, results: Path) -> None:
        self._contest, self._registry, self._rules = contest, contest.registry, contest.rules
        self._server = contest.league.server
        self._store, self._logs = Store.beside(results), LogFolder(LeagueFiles.of(results).logs)
        self._incoming = results.with_name(f".{results.name}.incoming")
        shutil.rmtree(self._incoming, ignore_errors=True)  # A killed server leaves it behind.
        # Builds take cores from the rated games. An owner has one upload on trial at a time, so
        # that nobody holds up all the others.
        self._trials = threading.Semaphore(max(2, cores()))
        self._own_trial: dict[str, threading.Semaphore] = defaultdict(threading.Semaphore)

    async def submit(self, owner: str, entry: pb.Entry, link: Inbound | Outbound) -> pb.Accepted:
        """Admit a dialled-in or hosted bot, if it passes its trial."""
        with self._registry.noting_refusal(owner, entry.name):
            entry = self._checked(entry)
            entry.name = self._rules.first_name(entry.name)
            log.info("%s submits %s", owner, _titled(entry))
            with self._rules.reserved(owner, entry.name, entry.version, entry.code_digest):
                trial = await on_a_thread(lambda: self._try_remote(entry, link))
                with self._registry.lock:
                    accepted = self._contest.accepted(self._registry.admit(owner, entry, link))
        return _announced(accepted, trial)

    def resume(self, owner: str, entry: pb.Entry, link: Inbound) -> pb.Accepted:
        """Take back a bot that has dialled in again, without a trial."""
        entry = self._checked(entry)
        entry.name = self._registry.bots.first(entry.name)
        with self._registry.lock:
            if not self._rules.check_return(owner, entry).online:
                notices.info("%s is back online.", self._registry.bots.now(entry.name))
            return self._contest.accepted(self._registry.admit(owner, entry, link))

    async def upload(
        self, owner: str, header: pb.UploadHeader, chunks: AsyncIterator[bytes], stage: Stage
    ) -> pb.Accepted:
        """The bot is stored when this returns. If it is cancelled before, nothing is."""

        def judge() -> pb.Accepted:
            with kept, _own_failure():
                return self._judge(owner, name, folder, called, stage, stop)

        with self._registry.noting_refusal(owner, header.name), contextlib.ExitStack() as held:
            name, called = self._rules.first_name(clean_name(header.name)), self._file_name(header)
            held.enter_context(self._rules.reserved(owner, name, None))
            log.info("%s uploads %s as %s", owner, called, name)
            with _own_failure():
                self._incoming.mkdir(exist_ok=True)
                folder = Path(tempfile.mkdtemp(dir=self._incoming))
                held.callback(shutil.rmtree, folder, ignore_errors=True)
                stage("receiving")
                await _receive(chunks, header.size, folder / "upload")
            self._rules.check_deadline(owner, name, None)  # The last byte must arrive in time.
            # The thread keeps the name and the folder until it has stopped.
            kept, stop = held.pop_all(), threading.Event()
            try:
                return await on_a_thread(judge)
            finally:
                stop.set()

    def _checked(self, entry: pb.Entry) -> pb.Entry:
        """A copy of the entry, with its name and version cleaned and its default filled in."""
        if not self._server.dial_in:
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

    def _try_remote(self, entry: pb.Entry, link: Inbound | Outbound) -> Record:
        def open_stream() -> Stream:
            if not link.up:
                raise Voided("the submission was abandoned")
            return link.open()

        try:
            if isinstance(link, Outbound) and (fault := self._contest.health_check(link)):
                shown = self._registry.bots.now(entry.name)
                cause = summary(f"{shown} could not begin its trial game", fault)
                raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
            bot = BotSpec(entry.name, Remote(open=open_stream), entry.version)
            return self._play_trial(bot, self._contest.threads.host.report)[0]
        except Voided as error:
            raise Refusal(StatusCode.UNAVAILABLE, str(error)) from None

    def _play_trial(self, bot: BotSpec, play: Callable[[GameSpec], Report]) -> tuple[Record, bytes]:
        """The game, with the bot in seat 0, and its output. Raises `TrialFailed` or `Voided`."""
        league = self._contest.league
        rivals = [built_in(STAND_IN)] * (league.seats - 1)
        game = secret_deal(league, [bot, *rivals], secrets.choice(league.boards))
        report = play(game)
        if not report.records:
            raise Voided(f"the trial is void: {report.lost[game.key]}")
        # A log names a game by its key until the game is stored, and a trial has no key.
        output = report.output.get(bot.name, b"").replace(b"game ?00000000", b"the trial")
        if fault := report.records[0].seats[0].fault:
            cause = summary(f"{self._registry.bots.now(bot.name)} failed its trial game", fault)
            if bot.files:
                cause += _advice(fault, self._contest.software)
            raise TrialFailed(cause, output)
        return report.records[0], output

    def _file_name(self, header: pb.UploadHeader) -> str:
        """Check an upload's header, and return what to call its file."""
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
        if name and not is_archive(name):
            raise InputError("an upload is a .py file, or a .zip or .tar.gz of the bot's folder")
        return name if name.isprintable() and 0 < len(name) < 100 else "the upload"

    def _judge(
        self, owner: str, name: str, folder: Path, called: str, stage: Stage, stop: threading.Event
    ) -> pb.Accepted:
        def play(game: GameSpec) -> Report:
            report = self._contest.threads.trial(self._contest.league, game, stop)
            _check_wanted(stop)
            return report

        registry = self._registry
        with _queued(self._own_trial[owner], stage, stop), _queued(self._trials, stage, stop):
            stage("unpacking")
            bot = self._read(folder, called)
            bot = registry.as_uploaded(replace(bot, name=name, sandbox=self._server.sandbox))
            assert bot.files and bot.program  # noqa: PT018
            size = sum(max(entry.size, _BLOCK) for entry in bot.files.bundle.files)
            self._rules.check_upload(owner, bot, size)
            stage(f"{'building it, and ' if bot.program.build else ''}playing its trial game")
            trial, output = self._play_trial(bot, play)
            self._rules.check_upload(owner, bot, size)
            bot = keep(bot, self._store)
            with registry.lock:
                # Before a --restart, another owner may have had this name, and so these logs.
                if not registry.has_upload(name):
                    for path in self._logs.files(name):
                        path.unlink(missing_ok=True)
                accepted = self._contest.accepted(registry.admit_upload(owner, bot, size))
        if output:
            self._logs.append(name, f"=== the trial of {bot.version} ===\n".encode() + output)
        return _announced(accepted, trial)

    def _read(self, folder: Path, called: str) -> BotSpec:
        """Parse an upload in another process, since that may take any time and memory."""
        given = folder / "upload", called, folder / "bundles", self._server.max_upload
        with helper_process.start(packing.read_in_helper, *map(str, given)) as helper:
            timer = threading.Timer(_READ_WITHIN, helper.kill)
            timer.daemon = True
            timer.start()
            try:
                return cast(BotSpec, helper_process.receive(helper, f"{called} could not be read"))
            finally:
                timer.cancel()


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


def _announced(accepted: pb.Accepted, trial: Record) -> pb.Accepted:
    accepted.trial.CopyFrom(protobuf.trial_message(trial, accepted))
    notices.info("%s of %s is accepted. %s", _titled(accepted), accepted.owner, accepted.outlook)
    return accepted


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
