"""Serving one bot to many games at once, for anybody's referee."""

import contextlib
import functools
import hmac
import threading
from collections.abc import Callable, Iterator

import grpc

from arena.model.faults import Faulted, Voided
from arena.model.specs import BotSpec, Clocks
from arena.protocol import messages
from arena.protocol.connections import QUIET, keepalive
from arena.protocol.hosting import SERVICE, bot_server, play_here
from arena.protocol.serving import add_health_and_reflection, listen
from arena.protocol.stream import Aborted, Dropped
from arena.seats.pool import Pool
from arena.seats.stopwatch import Stopwatch
from arena.v1.bot_pb2 import PlayRequest, PlayResponse

_SPARE_CALLS = 8  # for health checks, reflection and refusals


class Host:
    """Each game of an isolated bot gets a child from `pool`. Other bots play on threads.

    With a `token`, a caller must bear it to play. Health and reflection need none.
    """

    def __init__(
        self, bot: BotSpec, pool: Pool, clocks: Clocks, games: int, token: str | None = None
    ) -> None:
        self._bot = bot
        self._pool = pool
        self._clocks = clocks
        self._games = games
        self._vacancies = threading.Semaphore(games)
        self._authorization = f"Bearer {token}".encode() if token else None
        # Without pings, the games of a referee that has vanished would keep their seats for hours.
        self._server = bot_server(self._play, _on_a_thread, games + _SPARE_CALLS, keepalive(QUIET))
        add_health_and_reflection(self._server, SERVICE)

    def start(self, target: str, credentials: grpc.ServerCredentials | None = None) -> int:
        """Serve on "host:port". Returns the port."""
        port = listen(self._server, target, credentials)
        self._server.start()
        return port

    def close(self) -> None:
        self._server.stop(grace=None)

    def _play(
        self, requests: Iterator[PlayRequest], context: grpc.ServicerContext
    ) -> Iterator[PlayResponse]:
        if self._authorization:
            given = dict(context.invocation_metadata()).get("authorization", "")
            if not hmac.compare_digest(str(given).encode(), self._authorization):
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is missing or wrong")
        if not self._vacancies.acquire(blocking=False):
            busy = f"it is playing {self._games} games, which is its limit"
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, busy)
        try:
            play = self._relay if self._bot.isolate else functools.partial(play_here, self._bot)
            yield from play(requests, context)
        except Faulted as fault:
            yield messages.failure(fault)
        except Aborted as error:
            context.abort(grpc.StatusCode.ABORTED, str(error))
        except (Dropped, Voided) as error:
            context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        finally:
            self._vacancies.release()

    def _relay(
        self, requests: Iterator[PlayRequest], context: grpc.ServicerContext
    ) -> Iterator[PlayResponse]:
        with contextlib.closing(self._pool.stream(self._bot, self._clocks)) as stream:
            # A referee hangs up on a bot that is out of time, and closing its stream stops it.
            # After the game it hangs up too, but the bot may be saving what it has learnt.
            over = threading.Event()
            if not context.add_callback(lambda: None if over.is_set() else stream.close()):
                return
            for request in requests:
                if request.HasField("game_over"):
                    over.set()
                    with contextlib.closing(Stopwatch(stream.close)) as watch:
                        watch.start(self._clocks.start)
                        stream.send(request)
                        stream.receive()
                    return
                if request.WhichOneof("request"):
                    stream.send(request)
                    if (reply := stream.receive()) is None:
                        return
                    yield reply


def _on_a_thread(job: Callable[[], None]) -> None:
    """Python waits for a pool's threads before it exits, and one may be stuck in the bot."""
    threading.Thread(target=job, daemon=True).start()
