"""Starting a server, running its games beside its calls, and stopping it."""

import errno
import gc
import os
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, cast

import grpc
from anyio.from_thread import start_blocking_portal
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from arena.errors import ArenaError
from arena.league import play
from arena.league.loop import Tournament
from arena.league.signals import Stop
from arena.model.leagues import MAX_MESSAGE_BYTES, Endpoint, League
from arena.model.vitals import Vitals
from arena.reports.league_reader import ReaderProcess
from arena.reports.standings import Snapshot
from arena.results.arrivals import uploads, waiting
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.rows import Kind, Progress
from arena.results.tokens import Tokens
from arena.results.versions import as_stored
from arena.results.writer import Writer
from arena.schedules.matchmaker import Matchmaker
from arena.seats.process import max_open_files
from arena.seats.sandbox import require_sandbox
from arena.server import season
from arena.server.broadcast import Broadcast
from arena.server.contest import Contest
from arena.server.handling import log, notices, shown_by, written_to
from arena.server.health import Pulse, reporting
from arena.server.intake import Intake
from arena.server.links import allowances
from arena.server.service import SERVICE, Service
from arena.server.settings import LeagueWatch
from arena.server.teams import read_about
from arena.terminal.live import LiveDisplay
from arena.wire.connections import QUIET, SERVER_OPTIONS, keepalive, listen, tls_credentials
from arena.workers.executor import Inline
from arena.workers.threads import Threads

_OPTIONS = (
    *SERVER_OPTIONS,
    *keepalive(QUIET),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
)
# Python lets a busy thread keep the others waiting for 5 ms, and a bot's clock would be running.
_SWITCH_INTERVAL = 0.001
_SPARE_FILES = 16
_LOOK_EVERY, _WARN_EVERY = 1.0, 600.0  # seconds


@dataclass
class Serving(play.Job):
    """A contest's games, and the gRPC server that lives for as long as they go on."""

    kind = Kind.CONTEST
    head_start = False  # This process has entrants' clocks to keep, and its loop must not wait.

    tokens: Tokens
    address: Endpoint
    display: LiveDisplay
    page: ReaderProcess | None  # The page's process calls the server, and rates for it.
    # This is given the server's address, the one at which its page may call it, and the page's key.
    started: Callable[[Endpoint, str, str], None]
    monitor: Callable[[Vitals], None] | None  # It is told twice a second how the server is.

    def serve(self, stop: Stop) -> None:
        """Serve until a signal raises `KeyboardInterrupt`. Games under way are then void.

        The tournament loop runs on this thread, the main one, and gRPC on an event loop beside it.
        """
        sys.setswitchinterval(_SWITCH_INTERVAL)
        enter = stop.cleanup.enter_context
        enter(shown_by(self.display.notice))
        # Whatever can be refused comes before the results file is touched.
        allowances(self.league.server.allow)
        read_about(self.league.server.about)
        self._watch = self.league.path and LeagueWatch(self.league.path)
        self._portal = enter(start_blocking_portal())
        enter(self._portal.wrap_async_context_manager(self._listening()))
        options = self.options
        if not options.restart:
            with suppress(NoResults), Results(options.results) as results:
                self.league = as_stored(self.league, results)
        has_code = self.league.server.uploads or self.league.carried
        if has_code or (not options.restart and _has_uploads(options.results)):
            self.league = _confining(self.league, options.results)
        elif not (options.workers or options.ray):
            self.options = replace(options, workers=1)
        play.play(self, _Screen(self.display), stop)

    def executor(self, notice: Callable[[str], None]) -> Threads:
        workers = super().executor(notice)
        others = None if isinstance(workers, Inline) else workers
        self._threads = Threads(self.league, self.options.logs, others)
        return self._threads

    def begin(self, tournament: Tournament, results: Writer) -> Matchmaker:
        tournament.stop.cleanup.enter_context(written_to(self.options.logs))
        for change in results.changes:
            notices.info(change)
        stop = tournament.stop
        reader = stop.cleanup.enter_context(Results(results.path))
        season.begin(self.league, results, self.tokens)
        self._contest = Contest(self.league, results, reader, self.tokens, self._threads)
        self._intake = Intake(self._contest, results, lambda: stop.asked)
        return self._contest.matchmaker

    def follow(self, tournament: Tournament, steps: play.Steps) -> None:
        contest, cleanup = self._contest, tournament.stop.cleanup
        playing = contest.follow(tournament, steps)
        next(playing)  # The executor has started before anybody can call. Ray may not be up yet.
        if self.league.server.uploads:
            log.info("Uploads are played with Python %s", contest.software.python)
        broadcast = cleanup.enter_context(self._portal.wrap_async_context_manager(self._open()))
        cleanup.callback(contest.close)
        cleanup.callback(self._intake.close)
        log.info("Serving %s at %s", self.league.name, self.address.target)
        pulse = Pulse(self.league, time.monotonic())
        if self.monitor:
            cleanup.enter_context(reporting(contest, pulse, self.options.results, self.monitor))
        self.started(self.address, f"127.0.0.1:{self._page_port}", self._intake.page_key)
        self._intake.start()
        gc.freeze()  # A collection stops every game, so it should not look at all that is imported.
        due = 0.0
        try:
            for _ in playing:
                if (now := time.monotonic()) >= due:
                    due = now + (_WARN_EVERY if _warn_of_few_files() else _LOOK_EVERY)
                pulse.beat(
                    now,
                    games=contest.matchmaker.done,
                    voids=tournament.void_games,
                    under_way=contest.matchmaker.under_way,
                    workers=contest.threads.ready,
                )
                if self._watch and (new := self._watch.changed(contest.registry.settings)):
                    contest.change(new)
                broadcast.check()
        except Exception as error:
            log.error("The server has failed: %s", error)
            raise
        finally:
            log.info("Stopped")

    @asynccontextmanager
    async def _listening(self) -> AsyncIterator[None]:
        """Take the ports. `address` then says which was given, and whether it has TLS."""
        cert, key = self.league.server.tls_cert, self.league.server.tls_key
        credentials = tls_credentials(cert, key) if cert and key else None
        self._server = grpc.aio.server(options=_OPTIONS)
        server = cast(grpc.Server, self._server)
        try:
            port = listen(server, self.address.target, credentials)
            self.address = self.address._replace(port=port, tls=credentials is not None)
            # The certificate is seldom for loopback, so the page gets a port without it.
            self._page_port = listen(server, "127.0.0.1:0") if self.page else 0
            yield
        finally:
            await self._server.stop(None)

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[Broadcast]:
        """Answer calls, and publish the standings."""

        def show(new: Snapshot) -> None:
            self.display.update(standings=new.standings, games=new.games)

        server, contest, path = self._server, self._contest, self.options.results
        async with Broadcast(path, contest, show, self.page) as broadcast:
            with (
                Results(path) as results,
                closing(Service(contest, self._intake, broadcast, results)) as service,
            ):
                await broadcast.current()
                service.add_to(server)
                await _add_health_and_reflection(server)
                try:
                    await server.start()
                    yield broadcast
                finally:
                    await server.stop(None)


async def _add_health_and_reflection(server: grpc.aio.Server) -> None:
    # The plain servicers would each hold a thread for as long as a call lasts.
    checks = health.aio.HealthServicer()
    await checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    names = SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME
    reflection.enable_server_reflection(names, server)


def _has_uploads(path: Path) -> bool:
    """Stored uploads go on playing, even if the league now takes no new ones."""
    with suppress(ArenaError), Results(path) as results:
        return bool(uploads(results, current=True) or waiting(results))
    return False


def _confining(league: League, path: Path) -> League:
    """The league, so that every machine that is to play it tries the sandbox first."""
    if not league.server.sandbox:
        notices.warning(
            "Warning: [server] has sandbox = false, so uploaded code runs with the server's own "
            "rights. It can read the results, the tokens' file and other entrants' code."
        )
        if any(bot.sandbox for bot in league.carried):
            require_sandbox(path)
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


def _warn_of_few_files() -> bool:
    """Warn if open files are running out, since gRPC would just leave new callers waiting."""
    try:
        os.close(lowest_free := os.open(os.devnull, os.O_RDONLY))
        short = lowest_free >= max_open_files() - _SPARE_FILES
    except OSError as error:
        short = error.errno in (errno.EMFILE, errno.ENFILE)
    if short:
        notices.warning(
            f"Warning: the server has used up the {max_open_files():,} files and connections that "
            "it may have open, so new callers may hang. Raise the limit that 'ulimit -Hn' shows, "
            "and restart it, or lower max_watchers."
        )
    return short
