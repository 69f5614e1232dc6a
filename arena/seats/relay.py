"""The bot's end of the conversation in `host` and `submit`: a far referee asks a seat here."""

import contextlib
import hmac
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import replace
from typing import Any, cast

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from arena.errors import InputError
from arena.model.bots import BotSpec, Clocks
from arena.model.games import Faulted, FaultKind, Voided
from arena.seats.pool import Pool
from arena.seats.seat import Seat
from arena.seats.stopwatch import Stopwatch
from arena.v1.bot_pb2 import Decision, GameOver, PlayedMove, PlayRequest, PlayResponse, Start
from arena.wire import messages
from arena.wire.connections import QUIET, SERVER_OPTIONS, keepalive, listen
from arena.wire.streams import Dropped, Stream
from powergrid import InvalidMove, Move, SetupError, View, new_game

_SERVICE = "arena.v1.BotService"
_SPARE_CALLS = 8  # for health checks, reflection and refusals


class Relay:
    """One game between a seat and a referee elsewhere, which keeps the clocks of the moves.

    The bot has `start_time` seconds to get ready, and `end_time` to deal with the result.
    """

    def __init__(self, seat: Seat, start_time: float, end_time: float) -> None:
        self._seat = seat
        self._start_time, self._end_time = start_time, end_time
        self._history: list[tuple[int, Move]] = []
        self._note = ""
        self._view: View | None = None  # the last
        self._lock = threading.Lock()
        self._started = self._waiting = self._cancelled = False

    def replies(self, requests: Iterable[PlayRequest]) -> Iterator[PlayResponse]:
        """The bot's answers, until the game is over or cancelled, or the bot has failed.

        Raises `InputError` for a request that makes no sense, and `Voided` if we failed.
        """
        try:
            for request in requests:
                if not (kind := request.WhichOneof("request")):
                    continue  # A newer referee may have other kinds of request.
                if self._started == (kind == "start"):
                    raise SetupError("a stream has one start, and that comes first")
                if kind == "game_over":
                    self._finish(request.game_over)
                    return
                if not (reply := self._reply(request)):
                    return
                yield reply
                if reply.HasField("failure"):
                    return
        except (SetupError, InvalidMove) as error:
            raise InputError(f"the referee's request is wrong: {error}") from error
        finally:
            self._seat.close()

    def cancel(self) -> None:
        """Stop a bot that owes an answer. After the game it may be saving, so it may go on."""
        with self._lock:
            self._cancelled = True
            if self._waiting:
                # Stopping a hung child takes time, and other games' clocks are running.
                threading.Thread(target=self._seat.interrupt, daemon=True).start()

    def _reply(self, request: PlayRequest) -> PlayResponse | None:
        """The answer to a start or a decision. None if the game is cancelled."""
        with self._lock:
            if self._cancelled:
                return None
            self._waiting = True
        try:
            if not self._started:
                reply = self._start(request.start)
            elif stream := self._seat.stream():
                reply = _forward(request, stream)
            else:
                reply = self._decide(request.decision)
            self._seat.pause()
        except Faulted as fault:
            reply = messages.failure(fault)
        except Voided:
            if not self._cancelled:
                raise
        finally:
            self._waiting = False
        return None if self._cancelled else reply

    def _start(self, start: Start) -> PlayResponse:
        """The options in it are ignored, since they are for the bot's owner to choose."""
        told = messages.seating_in(start)
        # This checks that there is such a game, and makes the zone's tables off the bot's clock.
        state = new_game(told.seats, told.board, 0, told.areas or None, **told.rules.to_dict())
        self._seating = replace(
            told,
            areas=state.areas if told.areas else (),  # in the board's own order
            clocks=replace(told.clocks, start=self._start_time),
            timed=False,
            on_note=self._keep_note,
        )
        self._started = True
        self._seat.start(self._seating)
        return messages.READY

    def _decide(self, decision: Decision) -> PlayResponse:
        seating, clock = self._seating, decision.clock
        self._add_moves(decision.moves)
        view = messages.view_from(decision.view, seating.board, seating.rules, self._view)
        if view.seats != seating.seats:
            raise SetupError(f"its view has {view.seats} players, and its start {seating.seats}")
        self._view, self._note = view, ""
        move, _ = self._seat.decide(view, self._history, clock.bank_seconds, clock.move_seconds)
        return messages.answer(move, self._note)

    def _finish(self, game_over: GameOver) -> None:
        self._add_moves(game_over.moves)
        with contextlib.closing(Stopwatch(self._seat.interrupt)) as watch:
            watch.start(self._end_time)
            with contextlib.suppress(Faulted):  # Its traceback is in the bot's log.
                self._seat.finish(messages.result_in(game_over), self._history)

    def _add_moves(self, moves: Iterable[PlayedMove]) -> None:
        if self._seat.observes:
            self._history += messages.moves_in(moves)

    def _keep_note(self, note: str) -> None:
        self._note = note


def _forward(decision: PlayRequest, stream: Stream) -> PlayResponse:
    """Pass a decision on unread, which is much quicker than to read it and write it again."""
    stream.send(decision.SerializeToString())
    try:
        reply = stream.receive()
    except Dropped as drop:
        raise Voided(str(drop)) from drop
    if reply is None:
        raise Faulted(FaultKind.CRASH, "it ended its stream without an answer")
    return reply


class BotServer:
    """A gRPC server for one bot, which relays each game to a seat from `pool`.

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
        play: Any = grpc.stream_stream_rpc_method_handler(
            self._play, PlayRequest.FromString, PlayResponse.SerializeToString
        )
        self._server = grpc.server(
            cast(Any, _DaemonThreads()),
            [grpc.method_handlers_generic_handler(_SERVICE, {"Play": play})],
            # Without pings, the games of a vanished referee would keep their seats for hours.
            options=[*SERVER_OPTIONS, *keepalive(QUIET)],
            maximum_concurrent_rpcs=games + _SPARE_CALLS,
        )
        # With these, grpcurl and load balancers can find the service.
        checks = health.HealthServicer()
        checks.set(_SERVICE, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(checks, self._server)
        names = (_SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME)
        reflection.enable_server_reflection(names, self._server)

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
            # We are not told the referee's start-up time. It hangs up when that has run out.
            relay = Relay(self._pool.seat(self._bot), math.inf, self._clocks.start)
            if context.add_callback(relay.cancel):
                yield from relay.replies(requests)
        except InputError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except Voided as error:
            context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        finally:
            self._free_seats.release()


class _DaemonThreads(Executor):
    """A thread for each call. At exit Python would wait for a pool's, which a bot may hold up."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        threading.Thread(
            target=lambda: future.set_result(function(*args, **kwargs)), daemon=True
        ).start()
        return future
