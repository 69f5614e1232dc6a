"""Standings, games and replays as messages of `ArenaService`, and back."""

import functools
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, TypeVar, cast

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from arena.model.bots import Clocks, bot_seeds
from arena.model.games import Fault, FaultKind, Record, SeatRecord, SeenRecord, pack, pack_notes
from arena.reports.league_reader import Query, Report
from arena.reports.standings import ROW_FIELDS, Matchup, Row, Snapshot, Standings, Version
from arena.results.rows import Cause, Entrant, Game, Progress
from arena.v1 import arena_pb2 as pb
from arena.v1 import game_pb2
from arena.wire.messages import (
    FAULT_CODES,
    board_from,
    board_message,
    move_from,
    move_message,
    rules_from,
    view_bytes,
    view_from,
)
from powergrid import Phase

T = TypeVar("T")

_VERSION = ("name", "version", "number")
_SEAT = ("bot", "version", "place", "powered", "money", "start")
_SEAT_TIMES = ("decisions", "think_time", "longest_think", "cpu_time")
_GAME = ("id", "deal", "board", "rounds", "truncated")
_PROGRESS = ("done", "total", "rate", "waiting")
_FAULT_KINDS = {code: kind for kind, code in FAULT_CODES.items()}
_PHASE_CODES = {phase.value: game_pb2.Phase.Value(f"PHASE_{phase.name}") for phase in Phase}
_PHASES = {code: phase for phase, code in _PHASE_CODES.items()}


def snapshot_message(snapshot: Snapshot) -> pb.WatchStandingsResponse:
    """It leaves out the retired bots, and each row's details."""
    table = snapshot.standings
    rows = [pb.Standing(**_pick(row, *ROW_FIELDS)) for row in table.bots]
    return pb.WatchStandingsResponse(
        standings=pb.Standings(bots=rows, **_pick(table, "name", "games", "anchor", "copies")),
        progress=pb.Progress(**_pick(snapshot.progress, *_PROGRESS)),
        latest=map(game_message, snapshot.games),
    )


def snapshot_from(message: pb.WatchStandingsResponse) -> Snapshot:
    standings, progress = _value(Standings, message.standings), _value(Progress, message.progress)
    return Snapshot(standings, progress, list(map(game_from, message.latest)))


def report_message(report: Report) -> pb.GetStandingsResponse:
    """The messages' fields are the list of what is public: a value with another is refused."""
    return pb.GetStandingsResponse(
        standings=pb.Standings(**asdict(report.standings)),
        versions=[version_message(each.bot, each.row) for each in report.versions or ()],
        head_to_head=[pb.Matchup(**vars(pair)) for pair in report.head_to_head or ()],
        close=[pb.Matchup(**vars(pair)) for pair in report.close or ()],
    )


def report_from(message: pb.GetStandingsResponse, query: Query) -> Report:
    return Report(
        _value(Standings, message.standings),
        [_value(Matchup, pair) for pair in message.head_to_head] if query.head_to_head else None,
        [_value(Matchup, pair) for pair in message.close] if query.close else None,
        list(map(_version_from, message.versions)) if query.versions else None,
    )


def version_message(bot: Entrant, row: Row | None = None) -> pb.Version:
    standing = pb.Standing(**asdict(row)) if row else None
    message = pb.Version(current=bot.in_table, standing=standing, **_pick(bot, *_VERSION))
    if bot.arrived:
        message.arrived.FromSeconds(bot.arrived)
    return message


def game_message(game: Game, reader: int = 0) -> pb.Game:
    """A fault's message may hold paths or code, so it is included only for the bot's owner.

    `reader` is the id of the owner who asks, or 0 for a visitor.
    """
    own = _own_seats(game, reader)
    seats = [
        _seat_message(seat, owner, private=index in own)
        for index, (seat, owner) in enumerate(zip(game.seats, game.owners, strict=True))
    ]
    message = pb.Game(
        seats=seats,
        clock=clocks_message(game.clocks) if game.clocks else None,
        excluded=game.cause or "",
        reason=game.reason if own else "",
        **_pick(game, *_GAME),
    )
    message.finished.FromSeconds(game.finished)
    return message


def clocks_message(clocks: Clocks) -> pb.TimeLimits:
    return pb.TimeLimits(**{f"{name}_seconds": limit for name, limit in vars(clocks).items()})


def trial_message(record: Record, accepted: pb.Accepted) -> pb.Game:
    own, *rivals = record.seats
    own = replace(own, bot=accepted.name)
    seats = [_seat_message(own, accepted.owner), *(_seat_message(seat, None) for seat in rivals)]
    return pb.Game(board=record.board.id, seats=seats, **_pick(record, "rounds", "truncated"))


def game_from(message: pb.Game) -> Game:
    clock, cause = message.clock, message.excluded
    clocks = Clocks(clock.move_seconds, clock.bank_seconds, clock.start_seconds)
    return Game(
        counts=not cause,
        cause=Cause(cause) if cause in list(Cause) else None,
        reason=message.reason,
        clocks=clocks if message.HasField("clock") else None,
        seats=tuple(map(_seat_from, message.seats)),
        owners=tuple(seat.owner or None for seat in message.seats),
        finished=message.finished.seconds,
        **_read(message, *_GAME),
    )


def replay_message(
    game: Game, record: Record, reader: int, *, views: bool, seeds: bool
) -> pb.GetReplayResponse:
    """A bot's notes and its seed are included only for its owner."""
    own, state = _own_seats(game, reader), record.opening()
    replay = pb.GetReplayResponse(
        game=game_message(game, reader),
        board=board_message(record.board),
        rules=game_pb2.Rules(**record.rules.to_dict()),
        seeds={seat: bot_seeds(record.seed)[seat] for seat in own if seeds},
    )
    for played in record.moves:
        seat, move, seconds = played
        turn = replay.turns.add(seat=seat, move=move_message(move), text=str(move), seconds=seconds)
        if played.note and seat in own:
            turn.note = played.note
        if views:
            turn.view.MergeFromString(view_bytes(state.view(seat)))
            state.play(move)
    if views:
        replay.last_view.MergeFromString(view_bytes(state.view(0)))
    return replay


def replay_from(message: pb.GetReplayResponse) -> tuple[Game, SeenRecord]:
    """The record has positions only if the message has views."""
    game, turns = game_from(message.game), message.turns
    board, rules = board_from(message.board), rules_from(message.rules)
    views = []
    if message.HasField("last_view"):
        views = [*(turn.view for turn in turns), message.last_view]
    moves = [move_from(turn.move) for turn in turns]
    return game, SeenRecord(
        key=0,
        seed=0,
        board=board,
        rules=rules,
        transcript=pack([turn.seat for turn in turns], moves, [turn.seconds for turn in turns]),
        notes=pack_notes({number: turn.note for number, turn in enumerate(turns) if turn.note}),
        views=[view_from(view, board, rules) for view in views],
        seeds=dict(message.seeds),
        **_pick(game, "id", "deal", "rounds", "truncated", "seats", "clocks"),
    )


def _own_seats(game: Game, reader: int) -> list[int]:
    return [seat for seat, owner in enumerate(game.owner_ids) if owner == reader]


def _version_from(message: pb.Version) -> Version:
    arrived = message.arrived.seconds or None
    bot = Entrant(id=0, arrived=arrived, **_pick(message, *_VERSION, "current"))
    return Version(bot, _value(Row, message.standing) if message.HasField("standing") else None)


def _value(kind: type[T], message: Message) -> T:
    """The dataclass whose fields have the same names as the message's."""
    data = MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    # A message's maps have no order, and a row's splits are in the order of their labels.
    return cast(T, _validator(cast(Any, kind))(json.dumps(data, sort_keys=True)))


@functools.cache
def _validator(kind: Any) -> Callable[[str], Any]:
    from pydantic import TypeAdapter  # A bot that dials in does not wait for it.

    return TypeAdapter[Any](kind).validate_json


def _seat_message(seat: SeatRecord, owner: str | None, *, private: bool = False) -> pb.Seat:
    message = pb.Seat(owner=owner, **_pick(seat, *_SEAT, *_SEAT_TIMES))
    if fault := seat.fault:
        message.fault.kind = FAULT_CODES[fault.kind]
        message.fault.message = fault.message if private else ""
        message.fault.phase = _PHASE_CODES.get(fault.phase, game_pb2.PHASE_UNSPECIFIED)
        message.fault.move, message.fault.round = fault.move, fault.round
    return message


def _seat_from(message: pb.Seat) -> SeatRecord:
    fault, given = None, message.fault
    if message.HasField("fault"):
        kind, phase = _FAULT_KINDS.get(given.kind, FaultKind.CRASH), _PHASES.get(given.phase, "")
        fault = Fault(kind, given.message, given.move, given.round, phase)
    return SeatRecord(fault=fault, **_read(message, *_SEAT, *_SEAT_TIMES))


def _pick(value: object, *names: str) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names}


def _read(message: Message, *names: str) -> dict[str, Any]:
    """An optional field that is not set is None."""
    fields = message.DESCRIPTOR.fields_by_name
    unset = [name for name in names if fields[name].has_presence and not message.HasField(name)]
    return _pick(message, *names) | dict.fromkeys(unset)
