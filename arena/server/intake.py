"""An upload's way through a server: it is received, kept on disk, queued and judged.

The time of its last byte decides whether it is late. So that this is read on time, nothing here
makes the event loop wait for a lock or for the results.
"""

import asyncio
import contextlib
import re
import secrets
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from pathlib import Path

from grpc import StatusCode

from arena.errors import ArenaError, InputError
from arena.league.trials import Judge, TrialFailed
from arena.model.bots import clean_name
from arena.model.leagues import UPLOAD_PAUSE
from arena.programs.paths import is_archive, written_size
from arena.results import arrivals
from arena.results.arrivals import Arrival
from arena.results.writer import Writer
from arena.server.admission import announced
from arena.server.contest import Contest
from arena.server.disk import SHORT
from arena.server.handling import UnderWay, log, notices, on_a_thread
from arena.server.teams import upload_message
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal
from arena.workers.executor import cores

News = pb.UploadResponse | ArenaError  # An error or `accepted` is the last.
Tell = Callable[[News], None]  # Any thread may call it.

_MAX_RECEIVING = 5  # uploads of one owner at once
_TOO_MANY = f"{_MAX_RECEIVING} uploads of yours are being sent. Wait for one, or stop it"
_POLL_INTERVAL = 0.5  # seconds, as are the next three
_PATIENCE = 2.0  # for the trials under way to clear up, when the server stops
_FIRST_PAUSE, _MAX_PAUSE = 2.0, 600.0  # before a trial that failed through our fault is repeated
_PYTHON_FILE = re.compile(r"[^\W_][\w .()+-]{0,100}\.py", re.IGNORECASE)


class Intake:
    """A server's waiting uploads, and the threads that judge them, from `start` to `close`.

    Each owner has one on trial at a time, in the order of their arrival. Owners take turns, so
    that nobody holds up the others.
    """

    def __init__(self, contest: Contest, results: Writer, stopping: Callable[[], bool]) -> None:
        self._contest, self._registry, self._rules = contest, contest.registry, contest.rules
        self._results = results
        self._judge = Judge(contest.league, results, contest.threads, stopping)
        self.page_key = secrets.token_hex(16)  # It shows that a call is from this server's page.
        self._receiving = UnderWay()  # by owner
        self._stopping, self._closed = stopping, False
        self._threads: list[threading.Thread] = []
        # The registry's lock guards the rest.
        self._changed = threading.Condition(self._registry.lock)
        self._senders: dict[int, Tell] = {}  # by the upload's id, as is the next
        self._pauses: dict[int, tuple[float, float]] = {}  # the last pause, and when it ends
        self._on_trial: set[str] = set()  # owners
        self._last_turn: dict[str, float] = {}  # when each owner's last trial ended

    def start(self) -> None:
        if waiting := len(self._registry.waiting):
            notices.info("Uploads that still wait for their trial: %s.", f"{waiting:,}")
        for _ in range(max(2, cores())):  # More would take the cores from the rated games.
            self._threads.append(threading.Thread(None, self._keep_judging, "judge", daemon=True))
            self._threads[-1].start()

    def close(self) -> None:
        """Whatever has no verdict yet goes on waiting, on disk."""
        self._judge.close()
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        until = time.monotonic() + _PATIENCE
        for thread in self._threads:
            thread.join(until - time.monotonic())

    async def take(
        self,
        owner: str,
        header: pb.UploadHeader,
        chunks: AsyncIterator[bytes],
        tell: Tell,
        arrived: float | None,
    ) -> None:
        """Receive an upload. Once its last byte is here, it is kept even if this is cancelled.

        One that comes through the page may have `arrived` there already.
        """
        try:
            name = self._rules.first_name(clean_name(header.name))
            upload = self._described(owner, name, header, arrived or time.time())
            self._rules.check_upload(upload)
            self._rules.count_submission(owner)
            log.info("%s uploads %s as %s", owner, upload.file_name, name)
            with _own_failure():
                file = self._judge.scratch / secrets.token_hex(8)
                with self._receiving.limited(owner, _MAX_RECEIVING, _TOO_MANY):
                    tell(pb.UploadResponse(stage="receiving"))
                    await _receive(chunks, header.size, file)
                upload = replace(upload, time=arrived or time.time())
                await on_a_thread(lambda: self._keep(upload, file, tell))
        except (Refusal, InputError) as error:
            refusal = error
            await on_a_thread(lambda: self._registry.note_refusal(owner, header.name, refusal))
            raise

    def _described(self, owner: str, name: str, header: pb.UploadHeader, at: float) -> Arrival:
        server = self._registry.settings
        if not server.uploads:
            cause = "this league takes no uploads. Submit without --upload, and keep that running"
            raise Refusal(StatusCode.FAILED_PRECONDITION, cause)
        if self._contest.disk.short:
            cause = f"{SHORT}, so it takes no upload now. Try again later, or tell the organiser"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        if header.size <= 0:
            raise InputError("the upload is empty, or its header does not give its size")
        if header.size > (most := server.max_upload):
            cause = f"it has {written_size(header.size)}, and max_upload is {written_size(most)}"
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
        return Arrival(
            owner,
            name,
            _file_name(header.file_name),
            at,
            header.size,
            max_upload=most,
            storage_per_owner=server.storage_per_owner,
        )

    def _keep(self, upload: Arrival, file: Path, tell: Tell) -> None:
        try:
            upload = arrivals.keep_file(self._results.path, upload, file)
        finally:
            file.unlink(missing_ok=True)
        with self._changed:
            try:
                self._rules.check_upload(upload)
                if self._closed:
                    raise Refusal(StatusCode.UNAVAILABLE, "the server is stopping. Send it again")
                upload = self._registry.add_waiting(upload)
            except ArenaError:
                upload.file(self._results.path).unlink(missing_ok=True)
                raise
            log.info("Upload %s, of %s, has arrived", upload.id, upload.owner)
            self._senders[upload.id] = tell
            tell(pb.UploadResponse(received=upload_message(self._registry, upload)))
            if len(self._registry.waiting) > 1:
                tell(pb.UploadResponse(stage="waiting for other trials to end"))
            self._changed.notify()

    def _keep_judging(self) -> None:
        while upload := self._next():
            try:
                self._decide(upload)
            except Exception as error:
                self._postpone(upload, error)

    def _next(self) -> Arrival | None:
        """Wait for an upload whose turn it is. None once the server stops."""
        with self._changed:
            while not self._closed:
                self._tell_the_dropped()
                ready = filter(self._is_ready, self._registry.waiting.values())
                if upload := min(ready, key=self._place_in_line, default=None):
                    self._on_trial.add(upload.owner)
                    return upload
                self._changed.wait(_POLL_INTERVAL)  # A pause or a ban may end.
        return None

    def _is_ready(self, upload: Arrival) -> bool:
        _, until = self._pauses.get(upload.id, (0, 0))
        held = upload.owner in self._on_trial or upload.owner in self._registry.actions.banned
        return not (held or self._contest.disk.short) and time.monotonic() >= until

    def _place_in_line(self, upload: Arrival) -> tuple[float, float]:
        return max(upload.time, self._last_turn.get(upload.owner, 0)), upload.time

    def _tell_the_dropped(self) -> None:
        for id in self._senders.keys() - self._registry.waiting.keys():
            self._senders.pop(id)(_withdrawn())

    def _decide(self, upload: Arrival) -> None:
        def stage(text: str) -> None:
            with self._changed:
                registry.stages[upload.id] = text
                registry.edition += 1
                if tell := self._senders.get(upload.id):
                    tell(pb.UploadResponse(stage=text))

        registry = self._registry
        try:
            passed = self._judge.examine(upload, stage)
        except (Refusal, InputError) as refusal:
            registry.announce_refusal(upload.owner, refusal)
            self._conclude(upload, refusal)
            return
        with self._changed:
            withdrawn = upload.id not in registry.waiting
            current = self._judge.accept(upload, passed)
            member = registry.admit_upload(upload.owner, passed.bot, passed.size, current=current)
            accepted = self._contest.accepted(member)
            if not current:
                accepted.outlook = "An upload of yours that came later plays in its place."
            if withdrawn:
                self._conclude(upload, _withdrawn())
            else:
                self._conclude(
                    upload, pb.UploadResponse(accepted=announced(accepted, passed.trial))
                )

    def _conclude(self, upload: Arrival, verdict: News) -> None:
        with self._changed:
            self._registry.waiting.pop(upload.id, None)
            self._pauses.pop(upload.id, None)
            self._end_turn(upload, verdict)

    def _postpone(self, upload: Arrival, error: Exception) -> None:
        if not (self._closed or self._stopping()):
            owner = self._registry.owners.now(upload.owner)
            notices.error("The upload of %s is kept, but could not be judged: %s", owner, error)
        cause = "the server could not play its trial just now"
        with self._changed:
            last, _ = self._pauses.get(upload.id, (0, 0))
            pause = min(max(2 * last, _FIRST_PAUSE), _MAX_PAUSE)
            self._pauses[upload.id] = pause, time.monotonic() + pause
            self._end_turn(upload, Refusal(StatusCode.UNAVAILABLE, cause))

    def _end_turn(self, upload: Arrival, news: News) -> None:
        self._registry.stages.pop(upload.id, None)
        self._registry.edition += 1
        self._on_trial.remove(upload.owner)
        self._last_turn[upload.owner] = time.time()
        if (tell := self._senders.pop(upload.id, None)) and not self._closed:
            if isinstance(news, TrialFailed):
                tell(pb.UploadResponse(output=news.output))
            tell(news)


def _withdrawn() -> Refusal:
    return Refusal(StatusCode.ABORTED, "its bot was withdrawn before the verdict")


def _file_name(given: str) -> str:
    """What to call an upload's file."""
    name = re.split(r"[/\\]", given)[-1]
    if name.lower().endswith(".py"):
        return name if _PYTHON_FILE.fullmatch(name) and len(name.encode()) < 200 else "bot.py"
    if name and not is_archive(name):
        raise InputError("an upload is a .py file, or a .zip or .tar.gz of the bot's folder")
    return name if name.isprintable() and 0 < len(name) < 100 else "the upload"


async def _receive(chunks: AsyncIterator[bytes], size: int, path: Path) -> None:
    """Unless all of it comes, no file is left."""
    path.parent.mkdir(exist_ok=True)
    try:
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
    except BaseException:
        path.unlink(missing_ok=True)
        raise


@contextlib.contextmanager
def _own_failure() -> Iterator[None]:
    """A failure of the server's has the organiser's paths, and is not the entrant's to mend."""
    try:
        yield
    except OSError as error:
        notices.error("An upload could not be taken: %s", error)
        cause = "the server could not take the upload. Try again, or tell the organiser"
        raise Refusal(StatusCode.UNAVAILABLE, cause) from error
