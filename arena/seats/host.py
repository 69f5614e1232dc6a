"""Serving one bot to many games at once, for anybody's referee."""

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
from arena.seats.relay import Relay
from arena.v1.bot_pb2 import PlayRequest, PlayResponse

_SPARE_CALLS = 8  # for health checks, reflection and refusals


class Host:
    """A gRPC server for one bot. Each game gets a child from `pool` or, unisolated, a thread.

    With a `token`, a caller must send it to play. Health and reflection need none.
    """

    def __init__(
        self, bot: BotSpec, pool: Pool, clocks: Clocks, games: int, token: str | None = None
    ) -> None:
        self._bot = bot
        self._pool = pool
        self._clocks = clocks
        self._games = games
        self._free_seats = threading.Semaphore(games)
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
        if not self._free_seats.acquire(blocking=False):
            busy = f"it is playing {self._games} games, which is its limit"
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, busy)
        try:
            if not self._bot.isolate:
                yield from play_here(self._bot, requests, context)
            elif context.add_callback((relay := Relay(self._pool, self._bot, self._clocks)).cancel):
                yield from relay.replies(requests)
        except Faulted as fault:
            yield messages.failure(fault)
        except Aborted as error:
            context.abort(grpc.StatusCode.ABORTED, str(error))
        except (Dropped, Voided) as error:
            context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        finally:
            self._free_seats.release()


def _on_a_thread(job: Callable[[], None]) -> None:
    """A daemon thread, since at exit Python waits for a pool's, which may be stuck in the bot."""
    threading.Thread(target=job, daemon=True).start()
