"""The trial of a submission, and the judging of the uploads that wait for one.

A server judges them while it runs. A final first judges whatever its contest's server has left.
"""

import contextlib
import re
import secrets
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from grpc import StatusCode

from arena import helper_process
from arena.errors import ArenaError, InputError
from arena.model.bots import BotSpec, Clocks, GameSpec
from arena.model.games import Fault, Record, Voided, summary
from arena.model.leagues import League, LeagueFiles, Server
from arena.programs import packing
from arena.programs.paths import shown, written_size
from arena.programs.store import Store, keep
from arena.referee import STAND_IN, built_in
from arena.results import arrivals
from arena.results.admin import InForce
from arena.results.arrivals import Arrival, uploads
from arena.results.guard import InUse
from arena.results.reader import Results
from arena.results.rows import Entrant
from arena.results.versions import first_names, stored_version
from arena.results.writer import Writer
from arena.schedules.matchmaker import secret_deal
from arena.seats.logs import LogFolder
from arena.wire.connections import Refusal
from arena.workers.executor import (
    Executor,
    Inline,
    Report,
    Software,
    check_sandbox,
    cores,
    installed,
)

Stage = Callable[[str], None]  # It is told what is being done now.

_READ_WITHIN = 120  # seconds, to unpack an upload and find its files
_MAX_LISTED = 3000  # characters of a list of packages; a status may have 8 KB
_MAX_OUTPUT = 16 * 2**10  # bytes that are kept of what a refused upload has printed
_MISSING = re.compile(r"ModuleNotFoundError: No module named '(\w+)")


class TrialFailed(Refusal):
    """The refusal of a bot that faulted in its trial. `output` is what it and its build printed."""

    def __init__(self, message: str, fault: Fault, output: bytes) -> None:
        super().__init__(StatusCode.FAILED_PRECONDITION, message)
        self.fault, self.output = fault, output


class Passed(NamedTuple):
    """An upload that has passed its trial, and whose bundle is in the store."""

    bot: BotSpec
    size: int  # what it takes of its owner's storage
    trial: Record
    output: bytes


def play_trial(
    league: League, bot: BotSpec, called: str, play: Callable[[GameSpec], Report]
) -> tuple[Record, bytes]:
    """The game, with the bot in seat 0, and its output. Raises `TrialFailed` or `Voided`."""
    rivals = [built_in(STAND_IN)] * (league.seats - 1)
    game = secret_deal(league, [bot, *rivals], secrets.choice(league.boards))
    report = play(game)
    if not report.records:
        raise Voided(f"the trial is void: {report.lost[game.key]}")
    # A log names a game by its key until the game is stored, and a trial has no key.
    output = report.output.get(bot.name, b"").replace(b"game ?00000000", b"the trial")
    if fault := report.records[0].seats[0].fault:
        raise TrialFailed(summary(f"{called} failed its trial game", fault), fault, output)
    return report.records[0], output


def refused_output(results: Path, owner: str) -> Path:
    """The file with what an owner's last refused upload printed. No bot's log is in its folder."""
    return LogFolder(LeagueFiles.of(results).logs / "refused").path(owner)


class Judge:
    """What gives the waiting uploads of one contest their verdicts. Threads may share it.

    `stopping` says whether a signal has come. That may have killed a bot too, which is then not
    the bot's fault.
    """

    def __init__(
        self,
        league: League,
        results: Writer,
        executor: Executor,
        stopping: Callable[[], bool] = lambda: False,
    ) -> None:
        self._league, self._results, self._executor = league, results, executor
        self._stopping, self._closed = stopping, False
        self._stops: set[threading.Event] = set()  # one for each upload on trial
        path = results.path
        self._store, self._logs = Store.beside(path), LogFolder(LeagueFiles.of(path).logs)
        self.scratch = path.with_name(f".{path.name}.incoming")
        shutil.rmtree(self.scratch, ignore_errors=True)  # A killed server leaves it behind.

    def close(self) -> None:
        """Abandon the trials under way. Their uploads go on waiting."""
        self._closed = True
        for stop in self._stops.copy():
            stop.set()

    def examine(self, upload: Arrival, stage: Stage = lambda text: None) -> Passed:
        """Play an upload's trial. One that passes still waits, until it is given to `accept`.

        A `Refusal` or an `InputError` is its verdict, and has been recorded. Any other error is
        ours, and leaves it waiting.
        """
        self._stops.add(stop := threading.Event())
        try:
            self._check_going()
            self.scratch.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                stage("unpacking it")
                return self._try(upload, self._read(upload, Path(folder), stop), stage, stop)
        except (Refusal, InputError) as refusal:
            self._check_going()
            self._refuse(upload, refusal)
            raise
        finally:
            stop.set()
            self._stops.remove(stop)

    def accept(self, upload: Arrival, passed: Passed) -> bool:
        """Record the verdict, and return whether the bot is now the one in the table."""
        bot = passed.bot
        # Before a --restart, another owner may have had this name, and so these logs.
        if not uploads(self._results, name=bot.name):
            for path in self._logs.files(bot.name):
                path.unlink(missing_ok=True)
        if passed.output:
            heading = f"=== the trial of {bot.version} ===\n".encode()
            self._logs.append(bot.name, heading + passed.output)
        return arrivals.accept(self._results, upload, bot, passed.size)

    def _check_going(self) -> None:
        if self._closed or self._stopping():
            raise Voided("the trial was stopped")

    def _read(self, upload: Arrival, folder: Path, stop: threading.Event) -> BotSpec:
        """Parse an upload in another process, since that may take any time and memory."""

        def limit() -> None:
            if not stop.wait(_READ_WITHIN):
                too_slow.set()
            helper.kill()

        file, called = upload.file(self._results.path), upload.file_name
        if file.parent.is_dir() and not file.exists():
            raise InputError("its file has been deleted from the server. Send it again")
        shutil.copyfile(file, folder / "upload")
        given = folder / "upload", called, folder / "bundles", upload.max_upload
        too_slow = threading.Event()
        with helper_process.start(packing.read_in_helper, *map(str, given)) as helper:
            threading.Thread(target=limit, daemon=True).start()
            try:
                return cast(BotSpec, helper_process.receive(helper, f"{called} could not be read"))
            except InputError:
                raise
            except ArenaError as error:
                # After a failure of ours it exits with 0. A crash or a hang would only recur.
                if helper.wait() > 0 or too_slow.is_set():
                    raise InputError(f"{called} could not be read. Pack it afresh") from error
                raise

    def _try(self, upload: Arrival, bot: BotSpec, stage: Stage, stop: threading.Event) -> Passed:
        def play(game: GameSpec) -> Report:
            return self._executor.trial(league, game, stop)

        league = self._league
        with _our_failure():
            bot = self._as_stored(replace(bot, name=upload.name, sandbox=league.server.sandbox))
            assert bot.files and bot.program  # noqa: PT018
            size = sum(max(entry.size, arrivals.BLOCK) for entry in bot.files.bundle.files)
            self._check_room(upload, bot, size)
            stage(f"{'building it, and ' if bot.program.build else ''}playing its trial game")
            called = self._results.bot_names().now(bot.name)
            limits = bot.limits._replace(storage=upload.storage_per_owner)
            limited = replace(bot, owner=upload.owner, limits=limits)
            try:
                trial, output = play_trial(league, limited, called, play)
            except TrialFailed as failed:
                self._check_going()
                failed.args = (f"{failed}{_advice(failed.fault, self._software)}",)
                raise
            self._check_going()
            return Passed(keep(bot, self._store), size, trial, output)

    def _software(self) -> Software:
        return self._executor.call(installed, self._league.server.sandbox)

    def _as_stored(self, bot: BotSpec) -> BotSpec:
        """If the contest has this version already, that copy serves.

        Files can differ in ways that do not count, and an owner's storage is counted by version.
        """
        rated = [each for each in self._versions_of(bot) if not each.archived]
        bot = replace(bot, version=stored_version(bot, rated, self._store))
        for upload in uploads(self._results, name=bot.name):
            if upload.version == bot.version:
                with contextlib.suppress(ArenaError):  # It is damaged, and the new one replaces it.
                    return upload.bot(self._store, sandbox=bot.sandbox)
        return bot

    def _versions_of(self, bot: BotSpec) -> list[Entrant]:
        return first_names(self._results.entrants(self._results.bot_names().now(bot.name)))

    def _check_room(self, upload: Arrival, bot: BotSpec, size: int) -> None:
        """The rules that an upload can be held to only once it has been read."""
        stored = self._versions_of(bot)
        sent = uploads(self._results, owner=upload.owner)
        own = {(each.name, each.version): each.size for each in sent}
        if any(each.name == bot.name and each.current and not each.submitted for each in stored):
            cause = "its name now belongs to one of the league's own bots. Choose another"
            raise Refusal(StatusCode.PERMISSION_DENIED, cause)
        if (bot.name, bot.version) in own:
            return
        if any(each.key == (bot.name, bot.version) for each in stored):
            cause = f"{bot.version} is the label of a bot that was not uploaded. Edit any file"
            raise Refusal(StatusCode.ALREADY_EXISTS, cause)
        if (used := sum(own.values())) + size > upload.storage_per_owner:
            raise Refusal(
                StatusCode.RESOURCE_EXHAUSTED,
                f"storage_per_owner is {written_size(upload.storage_per_owner)}. Your versions "
                f"take {written_size(used)}, and this one would take {written_size(size)}. Make it "
                "smaller, or ask the organiser for more",
            )

    def _refuse(self, upload: Arrival, refusal: ArenaError) -> None:
        """Its sender may have hung up, so the advice and the output are kept for them."""
        reason, _, advice = str(refusal).partition("\n")
        output = refusal.output[-_MAX_OUTPUT:] if isinstance(refusal, TrialFailed) else b""
        with contextlib.suppress(OSError):
            path = refused_output(self._results.path, upload.owner)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(output + advice.encode(errors="replace"))
        with _our_failure():
            arrivals.refuse(self._results, upload, reason)


@contextlib.contextmanager
def _our_failure() -> Iterator[None]:
    """Here an `InputError` is about the organiser's files or machine, so it is no verdict."""
    try:
        yield
    except InputError as error:
        raise ArenaError(str(error)) from error


def _advice(fault: Fault, software: Callable[[], Software]) -> str:
    if missing := _MISSING.search(fault.message):
        there = software()
        listed = ", ".join(f"{name} {version}" for name, version in there.packages.items())
        if len(listed) > _MAX_LISTED:
            listed = listed[:_MAX_LISTED].rpartition(", ")[0] + ", ... (--about lists all)"
        return (
            f"\nThe server has no package {missing[1]!r}. Do without it, put its source in the "
            f"bot's folder, or ask the organiser. The server has Python {there.python} with: "
            f"{listed}"
        )
    if "FileNotFoundError" in fault.message:
        return "\nThe bot has only the files that were sent. To send its data, upload its folder"
    return ""


def judge_waiting(path: Path, notice: Callable[[str], None], *, sandbox: bool) -> None:
    """Return once each upload that now waits in this contest has its verdict.

    While the contest's server runs, this leaves them to it.
    """

    def pending() -> list[Arrival]:
        with Results(path) as results:
            banned = InForce.read(results).banned
            return [each for each in arrivals.waiting(results) if each.owner not in banned]

    ids = set()
    with contextlib.suppress(InputError):  # Reading the final will say what is wrong with the file.
        ids = {each.id for each in pending()}
    if not ids:
        return
    notice(f"Uploads that still wait for their trial in {shown(path)}: {len(ids):,}.")
    told = False
    while any(each.id in ids for each in pending()):
        try:
            with Writer.as_it_is(path) as results:
                _judge_all(results, pending(), notice, sandbox=sandbox)
        except InUse:  # Trying the lock has taken a second.
            if not told:
                notice("Waiting for its server to judge them.")
            told = True


def _judge_all(
    results: Writer, waiting: list[Arrival], notice: Callable[[str], None], *, sandbox: bool
) -> None:
    """Each owner's uploads are judged in turn, under the contest's own clock and rules."""

    def judge_own(own: list[Arrival]) -> None:
        for upload in own:
            whose = f"The upload of {owners.now(upload.owner)}"
            try:
                passed = judge.examine(upload)
            except (Refusal, InputError) as refusal:
                notice(f"{whose} is refused: {str(refusal).splitlines()[0]}")
            except (ArenaError, OSError) as error:
                raise ArenaError(
                    f"{whose} could not be judged: {error}. It is kept, so mend that and run "
                    f"again. To go on without it, delete {shown(upload.file(results.path))}"
                ) from error
            else:
                judge.accept(upload, passed)
                notice(f"{whose} is accepted.")

    settings, owners = results.settings, results.owner_names()
    league = League(
        seats=settings.seats,
        boards=results.boards(),
        sandbox=sandbox,
        rules=settings.rules,
        clocks=settings.clocks or Clocks(),
        server=Server(sandbox=sandbox),
        path=results.path,
    )
    check_sandbox(league)
    by_owner = defaultdict(list)
    for upload in waiting:
        by_owner[upload.owner].append(upload)
    judge = Judge(league, results, Inline(LeagueFiles.of(results.path).logs))
    with ThreadPoolExecutor(cores()) as threads, contextlib.closing(judge):
        list(threads.map(judge_own, by_owner.values()))
