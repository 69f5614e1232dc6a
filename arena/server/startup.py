"""Starting a server, and stopping it."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from arena.model.endpoint import Endpoint
from arena.model.league import League
from arena.protocol.connections import QUIET, keepalive
from arena.protocol.limits import LARGEST_MESSAGE
from arena.protocol.serving import SERVER_OPTIONS, listen, tls_credentials
from arena.results.reader import Results
from arena.results.values import Settings
from arena.results.writer import Writer
from arena.server.contest import Contest
from arena.server.feed import Feed
from arena.server.house import House
from arena.server.service import Service
from arena.server.targets import allowances
from arena.server.tokens import Tokens
from arena.standings.values import Snapshot
from arena.v1.arena_pb2_grpc import add_ArenaServiceServicer_to_server

SERVICE = "arena.v1.ArenaService"

_OPTIONS = (
    *SERVER_OPTIONS,
    *keepalive(QUIET),
    ("grpc.max_receive_message_length", LARGEST_MESSAGE),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
)
# Python lets a busy thread keep the others waiting for 5 ms, and a bot's clock would be running.
_SWITCH_INTERVAL = 0.001


@dataclass(frozen=True)
class Hooks:
    """What the organiser is shown. Only `show` is called on the event loop."""

    started: Callable[[Endpoint], None]
    show: Callable[[Snapshot], None]
    notice: Callable[[str], None]


def serve(
    league: League, path: Path, tokens: Tokens, where: Endpoint, hooks: Hooks, *, restart: bool
) -> None:
    """Serve until a signal comes, on the main thread. Games under way are then void."""
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        asyncio.run(_serve(league, path, tokens, where, hooks, restart))
    except ExceptionGroup as errors:
        error: BaseException = errors
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from None


async def _serve(
    league: League, path: Path, tokens: Tokens, where: Endpoint, hooks: Hooks, restart: bool
) -> None:
    async with contextlib.AsyncExitStack() as stack:
        # Whatever can be refused comes before the results file is touched.
        allowances(league.server.allow)
        server, where = _bind(league, where)
        stack.push_async_callback(server.stop, None)
        house = stack.enter_context(contextlib.closing(House(league, path.with_suffix(".logs"))))
        await asyncio.to_thread(house.load)
        settings = Settings(league.name, league.seats, league.rules, None, league.anchor, True)
        results = stack.enter_context(
            Writer.open(path, settings, league.bots, league.boards, restart=restart)
        )
        # A terminal that has stopped reading must not stop the games.
        voice = stack.enter_context(ThreadPoolExecutor(1, "voice"))

        def notice(text: str) -> None:
            voice.submit(hooks.notice, text)

        contest = Contest(league, results, tokens, house, notice)
        feed = await stack.enter_async_context(Feed(path, contest, hooks.show))
        service = Service(contest, feed, stack.enter_context(Results(path)))
        stack.callback(service.close)
        stack.push_async_callback(contest.games.close)
        stack.push_async_callback(server.stop, None)
        await _start(server, service)
        stopped = _signalled()
        async with asyncio.TaskGroup() as group:
            failing = group.create_task(feed.after(sys.maxsize))  # ends only if the feed fails
            await feed.current()
            await asyncio.to_thread(hooks.started, where)
            for change in results.changes:
                notice(change)
            playing = group.create_task(contest.run())
            await stopped.wait()
            playing.cancel()
            await asyncio.wait([playing])
            await server.stop(None)
            await contest.games.close()
            failing.cancel()


def _bind(league: League, where: Endpoint) -> tuple[grpc.aio.Server, Endpoint]:
    cert, key = league.server.tls_cert, league.server.tls_key
    credentials = tls_credentials(cert, key) if cert and key else None
    server = grpc.aio.server(options=_OPTIONS)
    port = listen(cast(grpc.Server, server), where.target, credentials)
    return server, where._replace(port=port, tls=credentials is not None)


async def _start(server: grpc.aio.Server, service: Service) -> None:
    add_ArenaServiceServicer_to_server(cast(Any, service), server)
    # The servicers of `add_health_and_reflection` would each hold a thread for as long as a call.
    checks = health.aio.HealthServicer()
    await checks.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        (SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME), server
    )
    await server.start()


def _signalled() -> asyncio.Event:
    event, loop = asyncio.Event(), asyncio.get_running_loop()

    def handle(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process, which loses nothing
        loop.call_soon_threadsafe(event.set)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return event
