"""The encoding for a Python bot's own process, and the program that such a process runs.

Both ends are this code, so it may change freely. The program starts once for each bot and worker,
so it imports as little as it can.

A request is a header and a body: a packed view for a decision, and otherwise a pickle. A reply
comes from a process that runs a bot's code, so it is only ever a line of text:

    ready, ready observing, done      to a start, and to the end of a game
    ["Offer", 13, 15]                 a move's class and arguments, then perhaps a tab and a note
    defaults {"margin": 3}            to a question about the values of the bot's options
    failure KIND MESSAGE              in place of any of these
"""

import contextlib
import faulthandler
import gc
import json
import os
import pickle
import struct
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, BinaryIO

from arena.model.bots import BotSpec
from arena.model.games import Faulted, FaultKind
from arena.programs.driver import Driver, History, Seating, is_plain
from arena.wire.streams import Encoding
from powergrid import Bid, Build, Buy, Move, Offer, Pass, PlaceTrust, Result, Run, Scrap, View
from powergrid.packing import ViewReader, pack_board, pack_view, unpack_board

_START, _AREAS, _HISTORY, _DECISION, _GAME_OVER, _ASK_DEFAULTS = range(6)
_HEADER = struct.Struct("<BI")  # the kind of request, and the length of its body
_CLOCK = struct.Struct("<dd")  # A decision's body begins with the free time and the bank.
_HEADER_AND_CLOCK = struct.Struct("<BIdd")
_READY, _OBSERVING, _DONE = b"ready", b"ready observing", b"done"
_FAILURE, _DEFAULTS = b"failure ", b"defaults "
_REPORTED_KINDS = {b"illegal": FaultKind.ILLEGAL, b"memory": FaultKind.MEMORY}
_MOVES: dict[str, Any] = {
    kind.__name__: kind for kind in (Bid, Build, Buy, Offer, Pass, PlaceTrust, Run, Scrap)
}
_MAX_MOVE = 2000  # bytes; a longer one is wrong
_LINGER = 2.0  # seconds


class Compact(Encoding):
    """The referee's end of one game. `bot` must name its file as the child sees it."""

    _observes = False

    def start(self, seating: Seating) -> bytes:
        self._areas = seating.areas
        rest = seating.rules, seating.seats, seating.seat, seating.seed, seating.clocks, self._areas
        return _request(_START, (self._bot, pack_board(seating.board), *rest))

    def decision(self, view: View, history: History, free: float, bank: float) -> bytes:
        packed = pack_view(view)
        data = _HEADER_AND_CLOCK.pack(_DECISION, _CLOCK.size + len(packed), free, bank) + packed
        if view.areas != self._areas:  # Somebody else's referee need not name them at the start.
            self._areas = view.areas
            data = _request(_AREAS, self._areas) + data
        return _request(_HISTORY, self._new_moves(history)) + data if self._observes else data

    def game_over(self, result: Result, history: History) -> bytes:
        data = _request(_GAME_OVER, result)
        return _request(_HISTORY, self._new_moves(history)) + data if self._observes else data

    def is_ready(self, line: bytes) -> bool:
        if line.startswith(_FAILURE):
            raise _failure_in(line)
        self._observes = line == _OBSERVING
        return line in (_READY, _OBSERVING)

    def move(self, line: bytes) -> tuple[Move, str]:
        text, _, note = line.partition(b"\t")
        if len(text) <= _MAX_MOVE and (move := _move_in(text)) is not None:
            return move, note.decode(errors="replace") if note else ""
        raise _failure_in(line)

    def ask_defaults(self, names: Sequence[str]) -> bytes:
        """A request, in place of a start, for the values that the bot gives these options."""
        return _request(_ASK_DEFAULTS, (self._bot, names))

    def holds_defaults(self, line: bytes) -> bool:
        if line.startswith(_FAILURE):
            raise _failure_in(line)
        return line.startswith(_DEFAULTS)

    def defaults_in(self, line: bytes, names: Sequence[str]) -> dict[str, Any]:
        """The plain values that its answer has for these names."""
        try:
            values = dict(json.loads(line.removeprefix(_DEFAULTS)))
        except (ValueError, TypeError, RecursionError):
            return {}
        return {name: values[name] for name in names if is_plain(values.get(name))}


def _request(kind: int, value: object) -> bytes:
    body = pickle.dumps(value)
    return _HEADER.pack(kind, len(body)) + body


@lru_cache(maxsize=4096)
def move_line(move: Move) -> bytes:
    """A move as a reply. The notation's reader would make the illegal `Build("Berlin")` legal."""
    kind, arguments = move.__reduce__()
    line = json.dumps([kind.__name__, *arguments]).encode()
    if _MOVES.get(kind.__name__) is not kind or len(line) > _MAX_MOVE:
        raise Faulted(FaultKind.ILLEGAL, f"{str(move)[:100]}: it is none of the game's moves")
    return line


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


class _Game:
    """The bot's end of one game, which it is ready for once this is made."""

    def __init__(self, bot: BotSpec, seating: Seating) -> None:
        self.history: list[tuple[int, Move]] = []
        self._notes: deque[str] = deque(maxlen=1)  # Each replaces the one before.
        self._seating = seating
        if seating.areas:  # The zone's tables are made now, and not on the bot's clock.
            self.set_areas(seating.areas)
        self.driver = Driver(bot)
        self.driver.start(replace(seating, on_note=self._notes.append))

    def set_areas(self, areas: tuple[str, ...]) -> None:
        seating = self._seating
        self._views = ViewReader(seating.board, seating.seats, areas, seating.rules)

    def decide(self, body: bytes) -> bytes:
        free, bank = _CLOCK.unpack_from(body)
        move, _ = self.driver.decide(self._views.read(body, _CLOCK.size), self.history, bank, free)
        line = move_line(move)
        return line + b"\t" + self._notes.pop().encode() if self._notes else line


def _serve(requests: BinaryIO, replies: int) -> None:
    """Answer requests until there are no more."""
    game: _Game | None = None
    while len(header := requests.read(_HEADER.size)) == _HEADER.size:
        kind, size = _HEADER.unpack(header)
        body = requests.read(size)
        try:
            if kind == _ASK_DEFAULTS:
                bot, names = pickle.loads(body)
                reply = _DEFAULTS + json.dumps(Driver(bot).option_defaults(names)).encode()
            elif kind == _START or game is None:
                game = None  # This frees the bot of a game that was never finished.
                bot, board, *rest = pickle.loads(body)
                game = _Game(bot, Seating(unpack_board(board), *rest))
                reply = _OBSERVING if game.driver.observes else _READY
            elif kind == _DECISION:
                reply = game.decide(body)
            elif kind == _GAME_OVER:
                with contextlib.suppress(Faulted):  # Its traceback is in the bot's log.
                    game.driver.finish(pickle.loads(body), game.history)
                reply, game = _DONE, None
            elif kind == _HISTORY:
                game.history += pickle.loads(body)
                continue
            else:
                game.set_areas(pickle.loads(body))
                continue
        except Faulted as fault:
            reply = _FAILURE + f"{fault.kind} {fault.message}".encode()
        os.write(replies, reply + b"\n")


def _take_pipes() -> tuple[BinaryIO, int]:
    """Move the pipes off the standard streams, out of the reach of `print` and `input`."""
    requests, replies, nothing = os.dup(0), os.dup(1), os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    os.write(replies, b"\n")  # This ends any line that Python's own start-up has printed.

    def disconnect() -> None:
        os.dup2(nothing, requests, inheritable=False)
        os.dup2(nothing, replies, inheritable=False)

    if hasattr(os, "register_at_fork"):  # A forked copy of the bot must not answer for it.
        os.register_at_fork(after_in_child=disconnect)
    return os.fdopen(requests, "rb"), replies


def main() -> None:
    """Run the bot's code on the main thread, the only one where it can use `signal`."""
    gc.freeze()  # All that has been imported stays, so no collection need look at it.
    gc.enable()
    faulthandler.enable()  # A crash in C code leaves a traceback in the log.
    with contextlib.suppress(BrokenPipeError):
        _serve(*_take_pipes())
    # The arena has been killed. Its guard finds the bot's own processes through this one.
    time.sleep(_LINGER)
    os._exit(0)
