"""A child on pipes as a `Stream`, for relaying a game whose referee speaks gRPC."""

import threading
from dataclasses import replace

from arena.driver import Seating
from arena.model.faults import Faulted
from arena.protocol import messages
from arena.protocol.encoding import Encoding
from arena.protocol.stream import Aborted
from arena.protocol.views import view_from
from arena.seats.pipe_child import PipeChild
from arena.v1.bot_pb2 import PlayRequest, PlayResponse
from powergrid import InvalidMove, Move, SetupError, new_game


class PipeStream:
    """One game. It checks each request, since that comes from another machine."""

    def __init__(self, child: PipeChild, encoding: Encoding) -> None:
        self._child = child
        self._encoding = encoding
        self._request = PlayRequest()
        self._seating: Seating | None = None
        self._history: list[tuple[int, Move]] = []
        self._lock = threading.Lock()
        self._waiting = self._closed = False

    def send(self, request: PlayRequest) -> None:
        self._request = request  # writing may have to wait for the child, so `receive` does it

    def receive(self) -> PlayResponse | None:
        with self._lock:
            if self._closed:
                return None
            self._waiting = True
        try:
            return self._answer(self._request)
        except Faulted as fault:
            self._child.blame(fault, starting=self._request.HasField("start"))
            return messages.failure(fault)
        except (SetupError, InvalidMove) as error:
            raise Aborted(f"the referee's request is wrong: {error}") from error
        finally:
            self._waiting = False

    def close(self) -> None:
        with self._lock:
            if self._waiting and not self._closed:
                self._child.interrupt()
            self._closed = True

    def _answer(self, request: PlayRequest) -> PlayResponse | None:
        child, encoding, seating = self._child, self._encoding, self._seating
        if (seating is None) != request.HasField("start"):
            raise SetupError("a stream has one start, and that comes first")
        if seating is None:
            self._seating = _checked(messages.seating_in(request.start))
            return messages.READY if child.begin_game(encoding, self._seating) else None
        if request.HasField("game_over"):
            self._history += messages.moves_in(request.game_over.moves)
            child.end_game(encoding, messages.result_in(request.game_over), self._history)
            return None
        decision = request.decision
        self._history += messages.moves_in(decision.moves)
        view, clock = view_from(decision.view, seating.board, seating.rules), decision.clock
        if view.seats != seating.seats:
            raise SetupError(f"its view has {view.seats} players, and its start {seating.seats}")
        sent = encoding.decision(view, self._history, clock.move_seconds, clock.bank_seconds)
        line = child.ask(sent)
        return None if line is None else messages.answer(*encoding.move(line))


def _checked(seating: Seating) -> Seating:
    """With its areas in the board's own order. Raises `SetupError` if there is no such game."""
    areas, rules = seating.areas or None, seating.rules.to_dict()
    state = new_game(seating.seats, seating.board, 0, areas, **rules)
    return replace(seating, areas=state.areas) if areas else seating
