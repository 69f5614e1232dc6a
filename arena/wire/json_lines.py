"""The encoding of a `stdio` bot: each request is a line of protobuf's JSON form.

Fields keep their own names, zero values are written, and each legal move gains `text`, its
notation. Protobuf's own writer takes milliseconds for a decision. So the engine writes the view,
and the text of each move, clock and start is kept for the next time that it is sent.
"""

import json
import math
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import starmap
from typing import Any, ClassVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message_factory import GetMessageClass

from arena.model.bots import Clocks
from arena.model.games import Faulted, FaultKind
from arena.programs.driver import History, Seating
from arena.v1.bot_pb2 import Clock, LegalMove, PlayedMove, Start
from arena.wire import messages
from arena.wire.streams import Encoding
from powergrid import Board, InvalidMove, Move, Result, Rules, View, parse_move
from powergrid.written.protobuf import write_view

_Writer = Callable[[Any], str]

_DECISION = b'{"decision":{"view":%b,"legal_moves":[%b],"moves":[%b],"clock":%b}}\n'
_GAME_OVER = b'{"game_over":{"result":%b,"moves":[%b]}}\n'
_SEAT = b'"seat":%d,"seed":"%d"'
_CACHED_PARTS = 2048  # of each type
_VERBS = ("pass", "offer", "bid", "scrap", "buy", "build", "trust", "run")
_STRAY = "Is that a stray print? Standard output is for answers: print to standard error instead"
_FLUSH = "Does it end each answer with a newline, and flush its standard output?"
_IF_GRPC = 'If it serves gRPC, leave out protocol = "stdio", or write cmd: in place of stdio:'


class Stdio(Encoding):
    """The encoding of one game with a program in any language."""

    answers_game_over = False
    plain_moves: ClassVar = {}
    silence = f"It must answer a start with 'ready'. {_FLUSH} {_IF_GRPC}"

    def start(self, seating: Seating) -> bytes:
        options = json.dumps(dict(self._bot.options))
        before, after = _start(
            seating.board, seating.rules, seating.seats, seating.clocks, seating.areas, options
        )
        return before + _SEAT % (seating.seat, seating.seed) + after

    def decision(self, view: View, history: History, free: float, bank: float) -> bytes:
        legal = view.legal_moves()
        return _DECISION % (
            write_view(view._game, view.seat, True),
            b",".join(map(_legal, legal, map(view.cost, legal))),
            b",".join(starmap(_played, self._new_moves(history))),
            _clock(free, bank),
        )

    def game_over(self, result: Result, history: History) -> bytes:
        outcome = _json(messages.game_over(result, ()).game_over.result)
        return _GAME_OVER % (outcome, b",".join(starmap(_played, self._new_moves(history))))

    def is_ready(self, line: bytes) -> bool:
        text = _decoded(line)
        if text.partition("#")[0].strip().lower() == "ready":
            self.silence = _FLUSH
            return True
        if not text:
            return False
        cause = f"it printed {_quoted(text)} in place of 'ready'"
        if _begins_as_a_move(text):
            raise Faulted(FaultKind.STARTUP, f"{cause}. Only a decision is answered with a move")
        raise Faulted(FaultKind.STARTUP, f"{cause}. {_STRAY}. {_IF_GRPC}")

    def move(self, line: bytes) -> tuple[Move, str]:
        whole = _decoded(line)
        text, _, note = whole.partition("#")
        try:
            return parse_move(text.strip()), note.strip()
        except InvalidMove as error:
            raise Faulted(FaultKind.ILLEGAL, _not_a_move(whole, error)) from None

    def why_it_ended(self, message: str, after_a_game: bool) -> str:
        if after_a_game:
            return "After a game_over it must go on reading, since another start may come"
        return _IF_GRPC if "ARENA_LISTEN" in message else ""


def _not_a_move(text: str, error: InvalidMove) -> str:
    if _begins_as_a_move(text):
        return str(error)
    cause = f"it printed {_quoted(text) if text else 'an empty line'} in place of a move"
    if text.startswith(("{", '"')):
        return f'{cause}. A move is plain text, as in each legal move\'s "text". {_STRAY}'
    return f"{cause}, such as 'build berlin'. {_STRAY}"


def _decoded(line: bytes) -> str:
    return line.decode(errors="replace").lstrip("\ufeff").strip()  # .NET may begin with a BOM.


def _begins_as_a_move(text: str) -> bool:
    return text.partition(" ")[0].lower() in _VERBS


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


@lru_cache(maxsize=256)
def _start(
    board: Board, rules: Rules, seats: int, clocks: Clocks, areas: tuple[str, ...], options: str
) -> tuple[bytes, bytes]:
    """A start's line, before and after the bot's seat and seed."""
    seating = Seating(board, rules, seats, 0, 0, clocks, areas)
    line = _json(messages.start(seating, json.loads(options))) + b"\n"
    before, _, after = line.partition(_SEAT % (0, 0))
    return before, after


@lru_cache(maxsize=8192)
def _legal(move: Move, cost: int) -> bytes:
    fields = _json(LegalMove(move=messages.move_message(move), cost=cost)).removesuffix(b"}")
    return b'%b,"text":%b}' % (fields, json.dumps(str(move)).encode())


@lru_cache(maxsize=8192)
def _played(seat: int, move: Move) -> bytes:
    return _json(PlayedMove(seat=seat, move=messages.move_message(move)))


@lru_cache(maxsize=256)
def _clock(free: float, bank: float) -> bytes:
    return _json(Clock(move_seconds=free, bank_seconds=bank))


def _json(message: Any) -> bytes:
    return _message_writer(message.__class__)(message).encode()


@cache
def _message_writer(kind: Any) -> _Writer:
    fields = [
        (field.name, f'"{field.name}":', field.has_presence, _field_writer(field))
        for field in kind.DESCRIPTOR.fields
    ]

    def write(message: Any) -> str:
        members = [
            key + written(getattr(message, name))
            for name, key, optional, written in fields
            if not optional or message.HasField(name)
        ]
        return f"{{{','.join(members)}}}"

    return write


@cache
def _part_writer(kind: Any) -> Callable[[bytes], str]:
    """A part such as the board is written once, though a tuning changes the options around it."""
    write = _message_writer(kind)
    return lru_cache(_CACHED_PARTS)(lambda data: write(kind.FromString(data)))


def _field_writer(field: Any) -> _Writer:
    if field.message_type is None:
        write = _value_writer(field)
        return (lambda values: f"[{','.join(map(write, values))}]") if field.is_repeated else write
    kind: Any = GetMessageClass(field.message_type)
    if kind is Start:
        return _message_writer(kind)
    part = _part_writer(kind)
    if field.is_repeated:
        return lambda parts: f"[{','.join([part(each.SerializeToString()) for each in parts])}]"
    return lambda message: part(message.SerializeToString())


def _value_writer(field: Any) -> _Writer:
    if field.enum_type:
        names = {value.number: f'"{value.name}"' for value in field.enum_type.values}
        return lambda number: names.get(number) or str(number)
    writers: dict[int, _Writer] = {
        FieldDescriptor.TYPE_BOOL: lambda value: "true" if value else "false",
        FieldDescriptor.TYPE_INT32: str,
        FieldDescriptor.TYPE_UINT64: '"{}"'.format,
        FieldDescriptor.TYPE_DOUBLE: _double,
        FieldDescriptor.TYPE_STRING: json.encoder.encode_basestring_ascii,
    }
    return writers[field.type]


def _double(number: float) -> str:
    return repr(number) if math.isfinite(number) else f'"{json.dumps(number)}"'
