"""Starting a server, and stopping it."""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import grpc
from anyio.from_thread import start_blocking_portal
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from arena.errors import ArenaError
from arena.executors.inline import Inline
from arena.executors.threads import Threads
from arena.model.endpoint import Endpoint
from arena.model.league import League
from arena.protocol.connections import QUIET, keepalive
from arena.protocol.limits import MAX_MESSAGE_BYTES
from arena.protocol.serving import SERVER_OPTIONS, listen, tls_credentials
from arena.reports.process import ReaderProcess
from arena.reports.values import Snapshot
from arena.results.reader import Results
from arena.results.tokens import Tokens
from arena.results.uploads import uploads
from arena.results.values import Kind, Progress
from arena.results.versions import Versions
from arena.results.writer import Writer
from arena.schedules.matchmaker import Matchmaker
from arena.seats.sandbox import require_sandbox
from arena.server import open_files
from arena.server.broadcast import Broadcast
from arena.server.contest import Contest
from arena.server.log import log, notices, shown_by, written_to
from arena.server.service import Service
from arena.server.targets import allowances
from arena.terminal.live import LiveDisplay
from arena.tournament import jobs
from arena.tournament.loop import Tournament
from arena.tournament.stopping import Stop
from arena.v1.arena_pb2_grpc import add_ArenaServiceServicer_to_server

SERVICE = "arena.v1.ArenaService"

_OPTIONS = (
    *SERVER_OPTIONS,
    *keepalive(QUIET),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
)
# Python lets a busy thread keep the others waiting for 5 ms, and a bot's clock would be running.
_SWITCH_INTERVAL = 0.001


@dataclass
class Serving(jobs.Job):
    """A contest's games, and the gRPC server that lives for as long as they go on."""

    kind = Kind.CONTEST

    tokens: Tokens
    address: Endpoint
    display: LiveDisplay
    page: ReaderProcess | None  # The page's process calls the server, and rates for it.
    # This is given the server's address, and the one at which its page may call it.
    started: Callable[[Endpoint, str], None]

    def serve(self, stop: Stop) -> None:
        """Serve until a signal raises `KeyboardInterrupt`. Games under way are then void.

        The tournament loop runs on this thread, the main one, and gRPC on an event loop beside it.
        """
        sys.setswitchinterval(_SWITCH_INTERVAL)
        open_files.raise_limit()
        enter = stop.cleanup.enter_context
        enter(shown_by(self.display.notice))
        # Whatever can be refused comes before the results file is touched.
        allowances(self.league.server.allow)
        self._portal = enter(start_blocking_portal())
        bound = self._portal.wrap_async_context_manager(_bound(self.league, self.address))
        self._server, self._where = enter(bound)
        # The certificate is seldom for this machine's address, so the page gets a port without it.
        self._inside = listen(cast(grpc.Server, self._server), "127.0.0.1:0") if self.page else 0
        if not self.options.restart:
            self.league = Versions(self.league, self.options.results).league
        options = self.options
        if self.league.server.uploads or (not options.restart and _has_uploads(options.results)):
            self.league = _confining(self.league, options.results)
        elif not (options.workers or options.ray):
            self.options = replace(options, workers=1)
        jobs.play(self, _Screen(self.display), stop)

    def executor(self, notice: Callable[[str], None]) -> Threads:
        workers = super().executor(notice)
        others = None if isinstance(workers, Inline) else workers
        self._threads = Threads(self.league, self.options.logs, others)
        return self._threads

    def begin(self, tournament: Tournament, results: Writer) -> Matchmaker:
        tournament.stop.cleanup.enter_context(written_to(self.options.logs))
        for change in results.changes:
            notices.info(change)
        self._contest = Contest(self.league, results, self.tokens, self._threads)
        return self._contest.matchmaker

    def follow(self, tournament: Tournament, steps: jobs.Steps) -> None:
        contest, cleanup = self._contest, tournament.stop.cleanup
        playing = contest.follow(tournament, steps)
        next(playing)  # Ray, if it is used, has started before anybody can call.
        if self.league.server.uploads:
            log.info("Uploads are played with Python %s", contest.software.python)
        opened = _open(self._server, contest, self.options.results, self.display, self.page)
        broadcast = cleanup.enter_context(self._portal.wrap_async_context_manager(opened))
        cleanup.callback(contest.close)
        log.info("Serving %s at %s", self.league.name, self._where.target)
        self.started(self._where, f"127.0.0.1:{self._inside}")
        shortage = open_files.Shortage()
        try:
            for _ in playing:
                if warning := shortage.warning():
                    notices.warning(warning)
                broadcast.check()
        except Exception as error:
            log.error("The server has failed: %s", error)
            raise
        finally:
            log.info("Stopped")


def _has_uploads(path: Path) -> bool:
    """Stored uploads go on playing, even if the league now takes no new ones."""
    with suppress(ArenaError), Results(path) as results:
        return bool(uploads(results))
    return False


def _confining(league: League, path: Path) -> League:
    """The league, so that every machine that is to play it tries the sandbox first."""
    if not league.server.sandbox:
        notices.warning(
            "Warning: [server] has sandbox = false, so uploaded code runs with the server's own "
            "rights. It can read the results, the tokens' file and other entrants' code."
        )
        return league
    require_sandbox(path, *filter(None, [league.server.tls_key]), uploads=True)
    return replace(league, sandbox=True)


class _Screen(NamedTuple):
    """The loop's notices go to the log as well as to the display."""

    display: LiveDisplay

    def update(self, *, progress: Progress) -> None:
        self.display.update(progress=progress)

    def notice(self, text: str) -> None:
        notices.info(text)


@asynccontextmanager
async def _bound(
    league: League, where: Endpoint
) -> AsyncIterator[tuple[grpc.aio.Server, Endpoint]]:
    cert, key = league.server.tls_cert, league.server.tls_key
    credentials = tls_credentials(cert, key) if cert and key else None
    server = grpc.aio.server(options=_OPTIONS)
    try:
        port = listen(cast(grpc.Server, server), where.target, credentials)
        yield server, where._replace(port=port, tls=credentials is not None)
    finally:
        await server.stop(None)


@asynccontextmanager
async def _open(
    server: grpc.aio.Server,
    contest: Contest,
    path: Path,
    display: LiveDisplay,
    page: ReaderProcess | None,
) -> AsyncIterator[Broadcast]:
    """Answer calls, and publish the standings."""

    def show(new: Snapshot) -> None:
        display.update(standings=new.standings, games=new.games)

    async with AsyncExitStack() as stack:
        broadcast = await stack.enter_async_context(Broadcast(path, contest, show, page))
        service = Service(contest, broadcast, stack.enter_context(Results(path)))
        stack.callback(service.close)
        stack.push_async_callback(server.stop, None)
        await broadcast.current()
        await _start(server, service)
        yield broadcast


async def _start(server: grpc.aio.Server, service: Service) -> None:
    add_ArenaServiceServicer_to_server(cast(Any, service), server)
    # The plain servicers would each hold a thread for as long as a call lasts.
    checks = health.aio.HealthServicer()
    await checks.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        (SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME), server
    )
    await server.start()
