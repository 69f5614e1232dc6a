"""The requests and replies of `BotService.Play`, with their boards, views and moves.

A board or view that cannot be read raises `SetupError`, and a move `InvalidMove`.
"""

import json
import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import starmap
from typing import Any

from google.protobuf.json_format import MessageToDict

from arena.model.bots import Clocks
from arena.model.games import Faulted, FaultKind
from arena.programs.driver import History, Seating
from arena.v1 import bot_pb2 as pb
from arena.v1 import game_pb2
from powergrid import (
    FUELS,
    Bid,
    Board,
    Build,
    Buy,
    InvalidMove,
    Move,
    Offer,
    Pass,
    PlaceTrust,
    Plant,
    Result,
    Rules,
    Run,
    Scrap,
    View,
    new_game,
)
from powergrid.written import protobuf
from powergrid.written.wire import framed

FAULT_CODES = {kind: pb.FaultKind.Value(f"FAULT_KIND_{kind.name}") for kind in FaultKind}
READY = pb.PlayResponse(ready=pb.Ready())

_REPORTED_KINDS = {FAULT_CODES[kind]: kind for kind in (FaultKind.ILLEGAL, FaultKind.MEMORY)}
_DECISION, _VIEW = pb.PlayRequest.DECISION_FIELD_NUMBER, pb.Decision.VIEW_FIELD_NUMBER
_MAX_MOVE = 1000  # characters; a longer one is wrong, and might not fit in a reply
_MAX_NOTE = 8000  # characters; more than a referee keeps, but it fits in a reply

_FUEL_CODES = {fuel: game_pb2.Fuel.Value(f"FUEL_{fuel.upper()}") for fuel in FUELS}
_FUEL_NAMES = {code: fuel for fuel, code in _FUEL_CODES.items()}
_BURNT_BY: dict[str, tuple[game_pb2.Fuel.ValueType, ...]] = {
    **{fuel: (code,) for fuel, code in _FUEL_CODES.items()},
    "hybrid": (game_pb2.FUEL_GAS, game_pb2.FUEL_OIL),
    "green": (),
}
# These fields have the same name in a board and in its message.
_SAME_NAME = ("starting_money", "plant_market_size", "dark_on_top", "remove_unsold", "step2_draws")


def start(seating: Seating, options: Mapping[str, Any] | None = None) -> pb.PlayRequest:
    # JSON has no infinity or NaN, so those become strings, as in protobuf's JSON form.
    finite = json.loads(json.dumps(dict(options or {})), parse_constant=str)
    request = pb.PlayRequest(
        start=pb.Start(
            rules=game_pb2.Rules(**seating.rules.to_dict()),
            seats=seating.seats,
            seat=seating.seat,
            seed=seating.seed,
            areas=seating.areas,
            clock=pb.Clock(move_seconds=seating.clocks.move, bank_seconds=seating.clocks.bank),
            options=json.dumps(finite),
        )
    )
    request.start.board.CopyFrom(board_message(seating.board))
    if seating.areas:
        request.start.MergeFromString(_distances(seating.board, seating.seats, seating.areas))
    return request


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


def decision(view: View, moves: History, free: float, bank: float) -> bytes:
    """A serialised `PlayRequest`. Fields merge by being joined, so each is serialised only once."""
    legal = view.legal_moves()
    fields = [
        framed(_VIEW, view_bytes(view)),
        *map(_legal, legal, map(view.cost, legal)),
        *starmap(_played, moves),
        _clock(free, bank),
    ]
    return framed(_DECISION, b"".join(fields))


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
    """The reply is shared: do not change it. Raises `Faulted` for a move that it cannot carry."""
    try:
        if len(str(move)) > _MAX_MOVE:
            raise InvalidMove("no move is that long")
        if not note:
            return _plain_answer(move)
        return pb.PlayResponse(move=move_message(move), note=note[:_MAX_NOTE])
    except InvalidMove as error:
        raise Faulted(FaultKind.ILLEGAL, f"{str(move)[:100]}: {error}") from error


@lru_cache(maxsize=4096)
def _plain_answer(move: Move) -> pb.PlayResponse:
    return pb.PlayResponse(move=move_message(move))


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


def plant_message(plant: Plant) -> game_pb2.Plant:
    return game_pb2.Plant(
        number=plant.number,
        fuels=_BURNT_BY[plant.fuel],
        burns=plant.burns,
        powers=plant.powers,
        back=game_pb2.BACK_DARK if plant.dark else game_pb2.BACK_LIGHT,
    )


@lru_cache(maxsize=16)
def board_message(board: Board) -> game_pb2.Board:
    """The message is shared: do not change it."""
    spaces = board.to_dict()["market"]["spaces"]
    return game_pb2.Board(
        id=board.id,
        name=board.name,
        areas=[game_pb2.Area(**area._asdict()) for area in board.areas],
        cities=[game_pb2.City(**city._asdict()) for city in board.cities],
        connections=[game_pb2.Connection(**link._asdict()) for link in board.connections],
        metropolises=[game_pb2.Metropolis(**each._asdict()) for each in board.metropolises],
        plants=map(plant_message, board.plants),
        payout=board.payout,
        slot_costs=board.slot_costs,
        tracks=[
            game_pb2.Track(
                fuel=code,
                spaces=spaces[fuel],
                start_price=board.start_prices[fuel],
                tokens=board.tokens[fuel],
            )
            for fuel, code in _FUEL_CODES.items()
        ],
        setups=[_setup_message(board, seats) for seats in board.limits],
        max_cities=board.max_cities,
        **{name: getattr(board, name) for name in _SAME_NAME},
    )


def _setup_message(board: Board, seats: int) -> game_pb2.Setup:
    refills = board.refills[seats]
    steps = [game_pb2.Fuels(**{fuel: refills[fuel][step] for fuel in FUELS}) for step in range(3)]
    return game_pb2.Setup(seats=seats, refills=steps, **board.limits[seats]._asdict())


def board_from(message: game_pb2.Board) -> Board:
    return _board_from_bytes(message.SerializeToString())


@lru_cache(maxsize=16)
def _board_from_bytes(data: bytes) -> Board:
    board = game_pb2.Board.FromString(data)
    written = MessageToDict(
        board, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    return Board.from_dict(written)


@lru_cache(maxsize=4096)
def move_message(move: Move) -> game_pb2.Move:
    """The message is shared: do not change it."""
    try:
        match move:
            case Offer(plant, bid):
                return game_pb2.Move(offer=game_pb2.Offer(plant=plant, bid=bid))
            case Bid(amount):
                return game_pb2.Move(bid=game_pb2.Bid(amount=amount))
            case Pass():
                return game_pb2.Move(pass_turn=game_pb2.Pass())
            case Scrap(plant, gas):
                return game_pb2.Move(scrap=game_pb2.Scrap(plant=plant, gas=gas))
            case Buy(fuel, count) if fuel in _FUEL_CODES:
                return game_pb2.Move(buy=game_pb2.Buy(fuel=_FUEL_CODES[fuel], count=count))
            case Buy():
                raise InvalidMove(f"the fuels are {', '.join(_FUEL_CODES)}")
            case Build(city):
                return game_pb2.Move(build=game_pb2.Build(city=city))
            case PlaceTrust(city):
                return game_pb2.Move(place_trust=game_pb2.PlaceTrust(city=city))
            case Run(plants, gas):
                return game_pb2.Move(run=game_pb2.Run(plants=plants, gas=gas))
    except InvalidMove:
        raise
    except ValueError as error:  # A number is beyond 32 bits, or text is not Unicode.
        raise InvalidMove(f"no move has such a value ({error})") from error
    raise InvalidMove("it is none of the game's moves")


def move_from(message: game_pb2.Move) -> Move:
    match message.WhichOneof("kind"):
        case "pass_turn":
            return Pass()
        case "offer":
            return Offer(message.offer.plant, message.offer.bid)
        case "bid":
            return Bid(message.bid.amount)
        case "buy" if message.buy.fuel in _FUEL_NAMES:
            return Buy(_FUEL_NAMES[message.buy.fuel], message.buy.count)
        case "buy":
            raise InvalidMove("its buy names no fuel")
        case "build":
            return Build(message.build.city)
        case "place_trust":
            return PlaceTrust(message.place_trust.city)
        case "scrap":
            return Scrap(message.scrap.plant, _gas(message.scrap))
        case "run":
            return Run(message.run.plants, _gas(message.run))
    raise InvalidMove("its move is empty. Set one of its fields, such as pass_turn")


def _gas(message: game_pb2.Scrap | game_pb2.Run) -> int | None:
    return message.gas if message.HasField("gas") else None


def view_bytes(view: View) -> bytes:
    """A serialised `View` message."""
    return protobuf.write_view(view._game, view.seat)


def view_from(message: game_pb2.View, board: Board, rules: Rules, last: View | None = None) -> View:
    """Raises `SetupError` if it is not a position. The game's `last` view makes it quicker."""
    values = protobuf.read_view(message.SerializeToString())
    values["board"], values["rules"] = board if last is None else last._game.layout, rules
    return View.from_dict(values)
