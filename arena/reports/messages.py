"""Standings, games and replays as messages of `ArenaService`, and back."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from google.protobuf.message import Message

from arena.model.record import Fault, FaultKind, Record, SeatRecord, pack, pack_notes
from arena.model.seen import SeenRecord
from arena.model.specs import Clocks, bot_seeds
from arena.protocol.boards import board_from, board_message
from arena.protocol.messages import FAULT_CODES, rules_from
from arena.protocol.moves import move_from, move_message
from arena.protocol.views import view_bytes, view_from
from arena.reports.values import ROW_FIELDS, Row, Snapshot, Split, Standings, Times
from arena.results.values import Cause, Game, Progress
from arena.v1 import arena_pb2 as pb
from arena.v1 import game_pb2
from powergrid import Phase

_SEAT = ("bot", "version", "place", "powered", "money", "start")
_SEAT_TIMES = ("decisions", "think_time", "longest_think", "cpu_time")
_GAME = ("id", "deal", "board", "rounds", "truncated")
_PROGRESS = ("done", "total", "rate", "waiting")
_FAULT_KINDS = {code: kind for kind, code in FAULT_CODES.items()}
_PHASE_CODES = {phase.value: game_pb2.Phase.Value(f"PHASE_{phase.name}") for phase in Phase}
_PHASES = {code: phase for phase, code in _PHASE_CODES.items()}


def snapshot_message(snapshot: Snapshot) -> pb.WatchStandingsResponse:
    return pb.WatchStandingsResponse(
        standings=standings_message(snapshot.standings, whole=False),
        progress=pb.Progress(**_pick(snapshot.progress, *_PROGRESS)),
        latest=map(game_message, snapshot.games),
    )


def snapshot_from(message: pb.WatchStandingsResponse) -> Snapshot:
    progress = Progress(**_read(message.progress, *_PROGRESS))
    return Snapshot(
        standings_from(message.standings), progress, list(map(game_from, message.latest))
    )


def standings_message(standings: Standings, *, whole: bool) -> pb.Standings:
    """Without `whole`, retired bots and each row's details are left out."""
    return pb.Standings(
        name=standings.name,
        games=standings.games,
        anchor=standings.anchor,
        copies=standings.copies,
        bots=[_row_message(row, whole) for row in standings.bots],
        retired=[_row_message(row, whole) for row in standings.retired if whole],
    )


def standings_from(message: pb.Standings) -> Standings:
    bots, retired = (tuple(map(_row_from, rows)) for rows in (message.bots, message.retired))
    return Standings(
        bots=bots, retired=retired, **_read(message, "name", "games", "anchor", "copies")
    )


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
    views = [*(turn.view for turn in turns), message.last_view] * message.HasField("last_view")
    moves = [move_from(turn.move) for turn in turns]
    return game, SeenRecord(
        *(0, game.deal, 0, board, rules, game.rounds, game.truncated, game.seats),
        transcript=pack([turn.seat for turn in turns], moves, [turn.seconds for turn in turns]),
        clocks=game.clocks,
        notes=pack_notes({number: turn.note for number, turn in enumerate(turns) if turn.note}),
        id=game.id,
        views=[view_from(view, board, rules) for view in views],
        seeds=dict(message.seeds),
    )


def _own_seats(game: Game, reader: int) -> list[int]:
    return [seat for seat, owner in enumerate(game.owner_ids) if owner == reader]


def _row_message(row: Row, whole: bool) -> pb.Standing:
    if not whole:
        return pb.Standing(**_pick(row, *ROW_FIELDS))
    return pb.Standing(
        by_board=_split_messages(row.by_board),
        by_start=_split_messages(row.by_start),
        times=pb.Times(**vars(row.times)),
        **_pick(row, *ROW_FIELDS),
    )


def _row_from(message: pb.Standing) -> Row:
    figures = _read(message, *ROW_FIELDS)
    return Row(
        by_board=_splits_from(message.by_board),
        by_start=_splits_from(message.by_start),
        times=Times(**_read(message.times, *vars(Times()))),
        **figures,
    )


def _split_messages(splits: Mapping[Any, Split]) -> dict[Any, pb.Split]:
    return {key: pb.Split(**vars(split)) for key, split in splits.items()}


def _splits_from(splits: Mapping[Any, pb.Split]) -> dict[Any, Split]:
    return {key: Split(s.games, s.win_rate, s.mean_place) for key, s in sorted(splits.items())}


def _seat_message(seat: SeatRecord, owner: str | None, *, private: bool = False) -> pb.Seat:
    message = pb.Seat(owner=owner, **_pick(seat, *_SEAT, *_SEAT_TIMES))
    if fault := seat.fault:
        message.fault.CopyFrom(
            pb.Fault(
                kind=FAULT_CODES[fault.kind],
                message=fault.message if private else "",
                phase=_PHASE_CODES.get(fault.phase, game_pb2.PHASE_UNSPECIFIED),
                **_pick(fault, "move", "round"),
            )
        )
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
    optional = (name for name in names if message.DESCRIPTOR.fields_by_name[name].has_presence)
    return _pick(message, *names) | {name: None for name in optional if not message.HasField(name)}
