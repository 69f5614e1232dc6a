"""The encoding for a Python bot's own process, and the program that such a process runs."""

import contextlib
import faulthandler
import gc
import json
import os
import pickle
import struct
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, BinaryIO

from arena.model.bots import BotSpec
from arena.model.games import Faulted, FaultKind
from arena.programs.driver import Driver, History, Seating, is_plain
from powergrid import Bid, Build, Buy, Move, Offer, Pass, PlaceTrust, Result, Run, Scrap, View
from powergrid.packing import ViewReader, pack_board, pack_view, unpack_board

# The encoding for a Python bot's own process. Both ends are this code, so it may change freely.
#
# A request is a `HEADER` and a body: a packed view for a decision, and otherwise a pickle. A reply
# comes from a process that runs a bot's code, so it is only ever a line of text:
#
#     ready, ready observing, done      to a start, and to the end of a game
#     ["Offer", 13, 15]                 a move: its class and arguments; then a tab and a note, if
# any
#     defaults {"margin": 3}            to a question about the values of the bot's options
#     failure KIND MESSAGE              in place of any of these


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
    """The `Encoding` of one game with `arena.wire.compact`."""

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


# The program that a Python bot's own process runs: the other end of `compact.Compact`.
#
# It starts once for each bot and worker, so it imports as little as it can. The bot's code runs on
# the main thread, the only one where it can use `signal`.


_LINGER = 2.0  # seconds


class _Game:
    """One game. Each method gives the line to reply with, or raises `Faulted`."""

    def __init__(self, bot: BotSpec, seating: Seating) -> None:
        self.history: list[tuple[int, Move]] = []
        self._notes: deque[str] = deque(maxlen=1)  # each replaces the one before
        self._seating = replace(seating, on_note=self._notes.append)
        self._driver = Driver(bot)

    def set_areas(self, areas: tuple[str, ...]) -> None:
        seating = self._seating
        self._views = ViewReader(seating.board, seating.seats, areas, seating.rules)

    def start(self) -> bytes:
        if self._seating.areas:  # the zone's tables are made now, and not on the bot's clock
            self.set_areas(self._seating.areas)
        self._driver.start(self._seating)
        return OBSERVING if self._driver.observes else READY

    def decide(self, body: bytes) -> bytes:
        free, bank = CLOCK.unpack_from(body)
        move, _ = self._driver.decide(self._views.read(body, CLOCK.size), self.history, bank, free)
        line = move_line(move)
        return line + b"\t" + self._notes.pop().encode() if self._notes else line

    def finish(self, result: Result) -> bytes:
        with contextlib.suppress(Faulted):  # its traceback is in the bot's log
            self._driver.finish(result, self.history)
        return DONE


def serve(requests: BinaryIO, replies: int) -> None:
    """Answer requests until there are no more. The first says which bot this is."""
    bot: BotSpec = pickle.loads(requests.read(HEADER.unpack(requests.read(HEADER.size))[1]))
    game: _Game | None = None
    while len(header := requests.read(HEADER.size)) == HEADER.size:
        kind, size = HEADER.unpack(header)
        body = requests.read(size)
        try:
            if kind == DEFAULTS:
                options, names = pickle.loads(body)
                driver = Driver(replace(bot, options=options))
                reply = defaults_line(driver.option_defaults(names))
            elif kind == START or game is None:
                options, board, *rest = pickle.loads(body)
                game = _Game(replace(bot, options=options), Seating(unpack_board(board), *rest))
                reply = game.start()
            elif kind == DECISION:
                reply = game.decide(body)
            elif kind == GAME_OVER:
                reply, game = game.finish(pickle.loads(body)), None  # which frees the bot
            elif kind == MOVES:
                game.history += pickle.loads(body)
                continue
            else:
                game.set_areas(pickle.loads(body))
                continue
        except Faulted as fault:
            reply = failure_line(fault)
        os.write(replies, reply + b"\n")


def _take_pipes() -> tuple[BinaryIO, int]:
    """Move the pipes off the standard streams, out of the reach of `print` and `input`."""
    requests, replies, nothing = os.dup(0), os.dup(1), os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    os.write(replies, b"\n")  # ends any line that Python's own start-up has printed

    def disconnect() -> None:
        os.dup2(nothing, requests, inheritable=False)
        os.dup2(nothing, replies, inheritable=False)

    if hasattr(os, "register_at_fork"):  # a forked copy of the bot must not answer for it
        os.register_at_fork(after_in_child=disconnect)
    return os.fdopen(requests, "rb"), replies


def main() -> None:
    gc.freeze()  # all that has been imported stays, so no collection need look at it
    gc.enable()
    faulthandler.enable()  # a crash in C code leaves a traceback in the log
    with contextlib.suppress(BrokenPipeError):
        serve(*_take_pipes())
    # The arena has been killed. Its guard finds the bot's own processes through this one.
    time.sleep(_LINGER)
    os._exit(0)
