"""The encoding for a Python bot's own process, and the program that such a process runs.

Both ends are this code, so it may change freely. The program starts once for each bot and worker,
so it imports as little as it can.

Most requests are a zero byte and a packed view. Any other is a header and a pickle. A reply comes
from a process that runs a bot's code, so it is only ever a line of text:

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
import sys
import time
from collections import deque
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, ClassVar

from arena.model.bots import Clocks
from arena.model.games import Faulted, FaultKind
from arena.programs.driver import Driver, History, Seating, is_plain
from arena.wire.streams import Encoding
from powergrid import (
    Bid,
    Board,
    Build,
    Buy,
    Move,
    Offer,
    Pass,
    PlaceTrust,
    Result,
    Rules,
    Run,
    Scrap,
    View,
)
from powergrid.packing import ViewReader, pack_board, pack_view, unpack_board

_VIEW, _START, _DECISION, _GAME_OVER, _ASK_DEFAULTS = range(5)
_VIEW_FOLLOWS = bytes([_VIEW])
_HEADER = struct.Struct("<BI")  # the kind of request, and the length of its pickle
_READY, _OBSERVING, _DONE = b"ready", b"ready observing", b"done"
_FAILURE, _DEFAULTS = b"failure ", b"defaults "
_REPORTED_KINDS = {b"illegal": FaultKind.ILLEGAL, b"memory": FaultKind.MEMORY}
_MOVES: dict[str, Any] = {
    kind.__name__: kind for kind in (Bid, Build, Buy, Offer, Pass, PlaceTrust, Run, Scrap)
}
_MAX_MOVE = 2000  # bytes; a longer one is wrong
_MAX_LINES = 8192
_LINGER = 2.0  # seconds


class Compact(Encoding):
    """The referee's end of one game. `bot` must name its file as the child sees it."""

    plain_moves: ClassVar = {}
    _observes = False
    # These are as the bot was last told them.
    _areas: tuple[str, ...] = ()
    _free = _bank = -1.0

    def start(self, seating: Seating) -> bytes:
        terms = _packed_terms(seating.board, seating.rules, seating.seats, seating.clocks)
        bot = pickle.dumps(self._bot)
        return _request(_START, (bot, terms, seating.seat, seating.seed, seating.areas))

    def decision(self, view: View, history: History, free: float, bank: float) -> bytes:
        same_clock = free == self._free and bank == self._bank
        if same_clock and view.areas is self._areas and not self._observes:
            return _VIEW_FOLLOWS + pack_view(view)
        # The areas go too, since somebody else's referee need not name them at the start.
        self._areas, self._free, self._bank = view.areas, free, bank
        request = _VIEW_FOLLOWS + pack_view(view)
        return _request(_DECISION, (request, free, bank, view.areas, self._observed(history)))

    def game_over(self, result: Result, history: History) -> bytes:
        return _request(_GAME_OVER, (result, self._observed(history)))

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

    def _observed(self, history: History) -> History:
        return self._new_moves(history) if self._observes else ()


def _request(kind: int, value: object) -> bytes:
    body = pickle.dumps(value)
    return _HEADER.pack(kind, len(body)) + body


@lru_cache(maxsize=16)
def _packed_terms(board: Board, rules: Rules, seats: int, clocks: Clocks) -> bytes:
    """What many games have in common, so that neither end need work on it each time."""
    return pickle.dumps((pack_board(board), rules, seats, clocks))


_unpickled = lru_cache(maxsize=32)(pickle.loads)


def move_line(move: Move) -> bytes:
    """A move as a reply. The notation's reader would make the illegal `Build("Berlin")` legal."""
    kind, arguments = move.__reduce__()
    line = json.dumps([kind.__name__, *arguments]).encode()
    if _MOVES.get(kind.__name__) is not kind or len(line) > _MAX_MOVE:
        raise Faulted(FaultKind.ILLEGAL, f"{str(move)[:100]}: it is none of the game's moves")
    return line


@lru_cache(maxsize=4096)  # A line with a note is not among the `plain_moves`.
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


class _Lines(dict[Move, bytes]):
    """The lines of the moves that the bot has made. This is quicker than `lru_cache`."""

    def __missing__(self, move: Move) -> bytes:
        if len(self) >= _MAX_LINES:
            self.clear()
        line = self[move] = move_line(move) + b"\n"
        return line


class _Game:
    """The bot's end of one game, which it is ready for once this is made."""

    def __init__(
        self, bot: bytes, terms: bytes, seat: int, seed: int, areas: tuple[str, ...]
    ) -> None:
        self.history: list[tuple[int, Move]] = []
        self.notes: deque[str] = deque(maxlen=1)  # Each replaces the one before.
        board, rules, seats, clocks = _unpickled(terms)
        self._seating = Seating(
            unpack_board(board), rules, seats, seat, seed, clocks, areas, on_note=self.notes.append
        )
        self._areas: tuple[str, ...] = ()
        self.hear(areas, ())  # The zone's tables are made now, and not on the bot's clock.
        self.driver = Driver(_unpickled(bot), alone=True)
        self.driver.start(self._seating)

    def hear(self, areas: tuple[str, ...], moves: History) -> None:
        self.history += moves
        if areas != self._areas:
            self._areas, seating = areas, self._seating
            self.views = ViewReader(seating.board, seating.seats, areas, seating.rules)

    def finish(self, result: Result, moves: History) -> None:
        with contextlib.suppress(Faulted):  # Its traceback is in the bot's log.
            self.driver.finish(result, [*self.history, *moves])


def _serve(requests: int, replies: int) -> None:
    """Answer requests until there are no more. None is sent before the last has its reply."""
    game: Any = None
    lines, size = _Lines(), _HEADER.size
    # A view is written at once, and each game's first decision tells its size, so one read gets it.
    while request := os.read(requests, size):
        try:
            if kind := request[0]:
                told = _rest_of(request, requests)
                if kind == _DECISION:
                    request, free, bank, areas, moves = told
                    game.hear(areas, moves)
                    size = len(request)
                elif kind == _START:
                    game = None  # This frees the bot of a game that was never finished.
                    game = _Game(*told)
                    os.write(replies, (_OBSERVING if game.driver.observes else _READY) + b"\n")
                    continue
                elif kind == _GAME_OVER:
                    game.finish(*told)
                    game = None
                    os.write(replies, _DONE + b"\n")
                    continue
                else:
                    bot, names = told
                    defaults = json.dumps(Driver(bot).option_defaults(names))
                    os.write(replies, _DEFAULTS + f"{defaults}\n".encode())
                    continue
            move, _ = game.driver.decide(game.views.read(request, 1), game.history, bank, free)
            reply = lines[move]
            if game.notes:
                reply = b"%b\t%b\n" % (reply[:-1], game.notes.pop().encode())
        except Faulted as fault:
            reply = _FAILURE + f"{fault.kind} {fault.message}\n".encode()
        os.write(replies, reply)


def _rest_of(request: bytes, requests: int) -> Any:
    """What is in the pickle of a request whose beginning has been read."""
    end = _HEADER.size + _HEADER.unpack_from(request)[1]
    while len(request) < end:
        if not (more := os.read(requests, end - len(request))):
            raise BrokenPipeError
        request += more
    return pickle.loads(request[_HEADER.size :])


def _take_pipes() -> tuple[int, int]:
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
    return requests, replies


def _keep_cores_in_reach() -> None:
    """A quick bot is kept to its referee's core. One that counts its cores, or forks, has them all.

    The referee gives them back too, but only once it has seen a thread or a process.
    """
    if sys.platform != "linux":
        return
    read, write = os.sched_getaffinity, os.sched_setaffinity
    usual = read(0)

    def take_back() -> None:
        with contextlib.suppress(OSError):
            if usual and len(read(0)) == 1:
                write(0, usual)

    def sched_getaffinity(pid: int, /) -> set[int]:
        take_back()
        return read(pid)

    def sched_setaffinity(pid: int, mask: Iterable[int], /) -> None:
        take_back()
        usual.clear()  # The bot's own choice stands.
        write(pid, mask)

    os.sched_getaffinity, os.sched_setaffinity = sched_getaffinity, sched_setaffinity
    os.register_at_fork(before=take_back)


def main() -> None:
    """Run the bot's code on the main thread, the only one where it can use `signal`."""
    gc.freeze()  # All that has been imported stays, so no collection need look at it.
    gc.enable()
    faulthandler.enable()  # A crash in C code leaves a traceback in the log.
    _keep_cores_in_reach()
    with contextlib.suppress(BrokenPipeError):
        _serve(*_take_pipes())
    # The arena has been killed. Its guard finds the bot's own processes through this one.
    time.sleep(_LINGER)
    os._exit(0)
