"""The bot's end of the stream: serving `BotService` for a Python bot."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from typing import Any, cast

import grpc

from arena.driver import Driver, Seating
from arena.model.faults import Faulted
from arena.model.specs import BotSpec
from arena.protocol import messages
from arena.protocol.serving import SERVER_OPTIONS
from arena.protocol.views import view_from
from arena.v1.bot_pb2 import Decision, GameOver, PlayedMove, PlayRequest, PlayResponse
from powergrid import InvalidMove, Move, SetupError, new_game

SERVICE = "arena.v1.BotService"

Play = Callable[[Iterator[PlayRequest], grpc.ServicerContext], Iterator[PlayResponse]]
Run = Callable[[Callable[[], None]], None]  # hands a call's work to some thread, without waiting


class _Threads(Executor):
    def __init__(self, run: Run) -> None:
        self._run = run

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._run(lambda: future.set_result(function(*args, **kwargs)))
        return future


def bot_server(
    play: Play,
    run: Run,
    max_calls: int | None = None,
    options: Sequence[tuple[str, Any]] = (),
) -> grpc.Server:
    """A server whose `BotService.Play` is `play`. It has yet to listen and start."""
    handler: Any = grpc.stream_stream_rpc_method_handler(
        play, PlayRequest.FromString, PlayResponse.SerializeToString
    )
    handlers = [grpc.method_handlers_generic_handler(SERVICE, {"Play": handler})]
    options = [*SERVER_OPTIONS, *options]
    return grpc.server(
        cast(Any, _Threads(run)), handlers, options=options, maximum_concurrent_rpcs=max_calls
    )


def play_here(
    bot: BotSpec, requests: Iterator[PlayRequest], context: grpc.ServicerContext
) -> Iterator[PlayResponse]:
    """Play one game with a bot that runs on the calling thread."""
    game: _Game | None = None
    try:
        for request in requests:
            kind = request.WhichOneof("request")
            if kind is None:
                continue
            if (game is None) != (kind == "start"):
                raise SetupError("a stream has one start, and that comes first")
            if game is None:
                game = _Game(bot, messages.seating_in(request.start))
                yield messages.READY
            elif kind == "decision":
                yield game.decide(request.decision)
            else:
                game.finish(request.game_over)
                return
    except Faulted as fault:
        yield messages.failure(fault)
    except (SetupError, InvalidMove) as error:
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))


class _Game:
    def __init__(self, bot: BotSpec, seating: Seating) -> None:
        # The engine works out the zone's tables now, and not on the bot's clock.
        new_game(seating.seats, seating.board, 0, seating.areas or None, **seating.rules.to_dict())
        self._seating = seating
        self._history: list[tuple[int, Move]] = []
        self._driver = Driver(bot)
        self._note = ""
        self._driver.start(replace(seating, on_note=self._keep_note))

    def decide(self, decision: Decision) -> PlayResponse:
        self._add_moves(decision.moves)
        view = view_from(decision.view, self._seating.board, self._seating.rules)
        clock, self._note = decision.clock, ""
        move, _ = self._driver.decide(view, self._history, clock.bank_seconds, clock.move_seconds)
        return messages.answer(move, self._note)

    def finish(self, game_over: GameOver) -> None:
        self._add_moves(game_over.moves)
        with contextlib.suppress(Faulted):  # its traceback is in the bot's log
            self._driver.finish(messages.result_in(game_over), self._history)

    def _keep_note(self, note: str) -> None:
        self._note = note

    def _add_moves(self, moves: Sequence[PlayedMove]) -> None:
        if self._driver.observes:
            self._history += messages.moves_in(moves)
