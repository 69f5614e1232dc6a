"""The program that a Python bot's own process runs: the other end of `compact.Compact`.

It starts once for each bot and worker, so it imports as little as it can. The bot's code runs on
the main thread, the only one where it can use `signal`.
"""

import contextlib
import faulthandler
import gc
import os
import pickle
import time
from collections import deque
from dataclasses import replace
from typing import BinaryIO

from arena.driver import Driver, Seating
from arena.model.faults import Faulted
from arena.model.specs import BotSpec
from arena.protocol import compact
from arena.protocol.compact import CLOCK, DECISION, HEADER
from powergrid import Move, Result
from powergrid.packing import ViewReader, unpack_board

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
        return compact.OBSERVING if self._driver.observes else compact.READY

    def decide(self, body: bytes) -> bytes:
        free, bank = CLOCK.unpack_from(body)
        move, _ = self._driver.decide(self._views.read(body, CLOCK.size), self.history, bank, free)
        line = compact.move_line(move)
        return line + b"\t" + self._notes.pop().encode() if self._notes else line

    def finish(self, result: Result) -> bytes:
        with contextlib.suppress(Faulted):  # its traceback is in the bot's log
            self._driver.finish(result, self.history)
        return compact.DONE


def serve(requests: BinaryIO, replies: int) -> None:
    """Answer requests until there are no more. The first says which bot this is."""
    bot: BotSpec = pickle.loads(requests.read(HEADER.unpack(requests.read(HEADER.size))[1]))
    game: _Game | None = None
    while len(header := requests.read(HEADER.size)) == HEADER.size:
        kind, size = HEADER.unpack(header)
        body = requests.read(size)
        try:
            if kind == compact.DEFAULTS:
                options, names = pickle.loads(body)
                driver = Driver(replace(bot, options=options))
                reply = compact.defaults_line(driver.option_defaults(names))
            elif kind == compact.START or game is None:
                options, board, *rest = pickle.loads(body)
                game = _Game(replace(bot, options=options), Seating(unpack_board(board), *rest))
                reply = game.start()
            elif kind == DECISION:
                reply = game.decide(body)
            elif kind == compact.GAME_OVER:
                reply, game = game.finish(pickle.loads(body)), None  # which frees the bot
            elif kind == compact.MOVES:
                game.history += pickle.loads(body)
                continue
            else:
                game.set_areas(pickle.loads(body))
                continue
        except Faulted as fault:
            reply = compact.failure_line(fault)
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
