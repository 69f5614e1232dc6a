"""The requests and replies of `BotService.Play`: writing each, and reading it at the other end."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import starmap
from typing import Any

from arena.driver import History, Seating
from arena.model.faults import Faulted
from arena.model.record import FaultKind
from arena.model.specs import Clocks
from arena.protocol.boards import board_from, board_message
from arena.protocol.moves import move_from, move_message
from arena.protocol.views import view_bytes
from arena.v1 import bot_pb2 as pb
from arena.v1 import game_pb2
from powergrid import Board, InvalidMove, Move, Result, Rules, View, new_game

FAULT_CODES = {kind: pb.FaultKind.Value(f"FAULT_KIND_{kind.name}") for kind in FaultKind}
READY = pb.PlayResponse(ready=pb.Ready())

_REPORTED_KINDS = {FAULT_CODES[kind]: kind for kind in (FaultKind.ILLEGAL, FaultKind.MEMORY)}
_MAX_MOVE = 1000  # characters; a longer one is wrong, and might not fit in a reply
_MAX_NOTE = 8000  # characters; more than a referee keeps, but it fits in a reply


def start(seating: Seating, options: Mapping[str, Any] | None = None) -> pb.PlayRequest:
    request = pb.PlayRequest(
        start=pb.Start(
            rules=game_pb2.Rules(**seating.rules.to_dict()),
            seats=seating.seats,
            seat=seating.seat,
            seed=seating.seed,
            areas=seating.areas,
            clock=pb.Clock(move_seconds=seating.clocks.move, bank_seconds=seating.clocks.bank),
            options=_options_text(options or {}),
        )
    )
    request.start.board.CopyFrom(board_message(seating.board))
    if seating.areas:
        request.start.MergeFromString(_distances(seating.board, seating.seats, seating.areas))
    return request


def _options_text(options: Mapping[str, Any]) -> str:
    """JSON has no infinity or NaN, so those become strings, as in protobuf's JSON form."""
    return json.dumps(json.loads(json.dumps(dict(options)), parse_constant=str))


def rules_from(given: game_pb2.Rules) -> Rules:
    return Rules(
        discount_token=given.discount_token,
        uranium_start=given.uranium_start if given.HasField("uranium_start") else None,
        remove_small_plants=given.remove_small_plants,
        max_rounds=given.max_rounds,
    )


def seating_in(message: pb.Start) -> Seating:
    rules, clock = rules_from(message.rules), message.clock
    clocks = Clocks(clock.move_seconds, clock.bank_seconds, math.inf)
    board, areas = board_from(message.board), tuple(message.areas)
    return Seating(board, rules, message.seats, message.seat, message.seed, clocks, areas)


def decision(view: View, moves: History, free: float, bank: float) -> pb.PlayRequest:
    request = pb.PlayRequest()
    message, legal = request.decision, view.legal_moves()
    # Serialised messages merge by being joined, so each part is serialised once and kept.
    parts = [
        *map(_legal, legal, map(view.cost, legal)),
        *starmap(_played, moves),
        _clock(free, bank),
    ]
    message.MergeFromString(b"".join(parts))
    message.view.MergeFromString(view_bytes(view))
    return request


def game_over(result: Result, moves: History) -> pb.PlayRequest:
    played = [pb.PlayedMove(seat=seat, move=move_message(move)) for seat, move in moves]
    outcome = game_pb2.Result(**vars(result))
    return pb.PlayRequest(game_over=pb.GameOver(result=outcome, moves=played))


def result_in(message: pb.GameOver) -> Result:
    result = message.result
    return Result(
        tuple(result.places), tuple(result.powered), tuple(result.money), result.truncated
    )


def moves_in(played: Iterable[pb.PlayedMove]) -> list[tuple[int, Move]]:
    return [(each.seat, move_from(each.move)) for each in played]


def answer(move: Move, note: str = "") -> pb.PlayResponse:
    """Raises `Faulted` for a move so wrong that the protocol cannot carry it."""
    try:
        if len(str(move)) > _MAX_MOVE:
            raise InvalidMove("no move is that long")
        return pb.PlayResponse(move=move_message(move), note=note[:_MAX_NOTE])
    except InvalidMove as error:
        raise Faulted(FaultKind.ILLEGAL, f"{str(move)[:100]}: {error}") from error


def failure(fault: Faulted) -> pb.PlayResponse:
    return pb.PlayResponse(failure=pb.Failure(kind=FAULT_CODES[fault.kind], message=fault.message))


def expect(reply: pb.PlayResponse, wanted: str) -> pb.PlayResponse:
    """The reply, if it is of the `wanted` kind. Any other raises `Faulted`."""
    kind = reply.WhichOneof("response")
    if kind == wanted:
        return reply
    if kind == "failure":
        cause = _REPORTED_KINDS.get(reply.failure.kind, FaultKind.CRASH)
        raise Faulted(cause, reply.failure.message or "it gave up")
    raise Faulted(FaultKind.ILLEGAL, f"its reply holds {kind or 'nothing'} in place of {wanted}")


def move_in(reply: pb.PlayResponse, seconds: float) -> Move:
    """The move that a bot took `seconds` to choose. Raises `Faulted` if it is not one."""
    try:
        return move_from(reply.move)
    except InvalidMove as error:
        raise Faulted(FaultKind.ILLEGAL, str(error), seconds) from error


@lru_cache(maxsize=256)
def _distances(board: Board, seats: int, areas: tuple[str, ...]) -> bytes:
    state = new_game(seats, board, 0, areas)
    cities, distance = state.cities, state.distance
    rows = [pb.Distances(city=a, costs=[distance(a, b) for b in cities]) for a in cities]
    return pb.Start(distances=rows).SerializeToString()


@lru_cache(maxsize=8192)
def _legal(move: Move, cost: int) -> bytes:
    legal = pb.LegalMove(move=move_message(move), cost=cost)
    return pb.Decision(legal_moves=[legal]).SerializeToString()


@lru_cache(maxsize=8192)
def _played(seat: int, move: Move) -> bytes:
    played = pb.PlayedMove(seat=seat, move=move_message(move))
    return pb.Decision(moves=[played]).SerializeToString()


@lru_cache(maxsize=256)
def _clock(free: float, bank: float) -> bytes:
    return pb.Decision(clock=pb.Clock(move_seconds=free, bank_seconds=bank)).SerializeToString()
