"""The encoding for a Python bot's own process. Both ends are this code, so it may change freely.

A request is a `HEADER` and a body: a packed view for a decision, and otherwise a pickle. A reply
comes from a process that runs a bot's code, so it is only ever a line of text:

    ready, ready observing, done      to a start, and to the end of a game
    ["Offer", 13, 15]                 a move: its class and arguments; then a tab and a note, if any
    defaults {"margin": 3}            to a question about the values of the bot's options
    failure KIND MESSAGE              in place of any of these
"""

import json
import pickle
import struct
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from arena.driver import History, Seating, is_plain
from arena.model.faults import Faulted
from arena.model.record import FaultKind
from powergrid import Bid, Build, Buy, Move, Offer, Pass, PlaceTrust, Result, Run, Scrap, View
from powergrid.packing import pack_board, pack_view

BOT, START, AREAS, MOVES, DECISION, GAME_OVER, DEFAULTS = range(7)
HEADER = struct.Struct("<BI")  # the kind of request, and the length of its body
CLOCK = struct.Struct("<dd")  # a decision's body begins with the free time and the bank
READY, OBSERVING, DONE = b"ready", b"ready observing", b"done"

_FAILURE, _DEFAULTS = b"failure ", b"defaults "
_REPORTED_KINDS = {b"illegal": FaultKind.ILLEGAL, b"memory": FaultKind.MEMORY}
_DECISION_HEADER = struct.Struct("<BIdd")
_MOVES: dict[str, Any] = {
    kind.__name__: kind for kind in (Bid, Build, Buy, Offer, Pass, PlaceTrust, Run, Scrap)
}
_MAX_MOVE = 2000  # bytes; a longer one is wrong


class Compact:
    """The `Encoding` of one game with `arena.protocol.child`."""

    answers_game_over = True
    silence = ""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = dict(options)
        self._areas: tuple[str, ...] = ()
        self._observes = False
        self._moves_sent = 0

    def start(self, seating: Seating) -> bytes:
        self._areas = seating.areas
        rest = seating.rules, seating.seats, seating.seat, seating.seed, seating.clocks, self._areas
        return request(START, (self._options, pack_board(seating.board), *rest))

    def decision(self, view: View, history: History, free: float, bank: float) -> bytes:
        packed = pack_view(view)
        data = _DECISION_HEADER.pack(DECISION, CLOCK.size + len(packed), free, bank) + packed
        if view.areas != self._areas:  # somebody else's referee need not name them at the start
            self._areas = view.areas
            data = request(AREAS, self._areas) + data
        return self._new_moves(history) + data if self._observes else data

    def game_over(self, result: Result, history: History) -> bytes:
        return (self._new_moves(history) if self._observes else b"") + request(GAME_OVER, result)

    def is_ready(self, line: bytes) -> bool:
        if line.startswith(_FAILURE):
            raise _failure_in(line)
        self._observes = line == OBSERVING
        return line in (READY, OBSERVING)

    def move(self, line: bytes) -> tuple[Move, str]:
        text, _, note = line.partition(b"\t")
        if len(text) <= _MAX_MOVE and (move := _move_in(text)) is not None:
            return move, note.decode(errors="replace") if note else ""
        raise _failure_in(line)

    def why_it_ended(self, message: str, after_a_game: bool) -> str:
        return ""

    def _new_moves(self, history: History) -> bytes:
        moves, self._moves_sent = history[self._moves_sent :], len(history)
        return request(MOVES, moves)


def request(kind: int, value: object) -> bytes:
    body = pickle.dumps(value)
    return HEADER.pack(kind, len(body)) + body


@lru_cache(maxsize=4096)
def move_line(move: Move) -> bytes:
    """Not the notation, whose reader would make the illegal `Build("Berlin")` legal."""
    kind, arguments = move.__reduce__()
    line = json.dumps([kind.__name__, *arguments]).encode()
    if _MOVES.get(kind.__name__) is not kind or len(line) > _MAX_MOVE:
        raise Faulted(FaultKind.ILLEGAL, f"{str(move)[:100]}: it is none of the game's moves")
    return line


def defaults_line(values: Mapping[str, Any]) -> bytes:
    return _DEFAULTS + json.dumps(values).encode()


def holds_defaults(line: bytes) -> bool:
    if line.startswith(_FAILURE):
        raise _failure_in(line)
    return line.startswith(_DEFAULTS)


def defaults_in(line: bytes, names: Sequence[str]) -> dict[str, Any]:
    """The plain values that the line has for these names."""
    try:
        values = dict(json.loads(line.removeprefix(_DEFAULTS)))
    except (ValueError, TypeError, RecursionError):
        return {}
    return {name: values[name] for name in names if is_plain(values.get(name))}


def failure_line(fault: Faulted) -> bytes:
    return _FAILURE + f"{fault.kind} {fault.message}".encode()


@lru_cache(maxsize=4096)
def _move_in(text: bytes) -> Move | None:
    try:
        kind, *arguments = json.loads(text)
        move: Move = _MOVES[kind](*arguments)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return move


def _failure_in(line: bytes) -> Faulted:
    if not line.startswith(_FAILURE):
        return Faulted(FaultKind.ILLEGAL, f"its reply is not a move: {line[:100]!r}")
    kind, _, message = line.removeprefix(_FAILURE).partition(b" ")
    return Faulted(_REPORTED_KINDS.get(kind, FaultKind.CRASH), message.decode(errors="replace"))
