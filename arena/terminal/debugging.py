"""Taking a Python bot through a stored game again, in this process, up to where it failed."""

import contextlib
import faulthandler
import os
import pdb
import sys
from collections.abc import Iterator
from types import TracebackType

from rich.text import Text

from arena import driver
from arena.driver import Driver, Seating
from arena.errors import ArenaError, InputError
from arena.model.faults import Faulted, summary
from arena.model.record import Fault, FaultKind, Record
from arena.model.specs import BotSpec, Clocks, GameSpec
from arena.narration import Scene, scenes, seat_names
from arena.referee.game import is_forced
from arena.terminal.commentary import heading
from arena.terminal.exhibition import in_its_folder
from arena.terminal.folding import say
from arena.terminal.position import move_lines, position_lines
from arena.terminal.screen import Lines, console, show
from arena.terminal.text import plain, plural
from powergrid import IllegalMove, Move, Result, View


def debug(record: Record, seat: int, bot: BotSpec, clocks: Clocks, at: int | None) -> None:
    """Give `bot` the views and the seed that `seat` had, until its fault or move number `at`.

    The game follows the stored moves, whatever the bot answers. If the bot fails, this raises
    `ArenaError`, after a post-mortem if there is a terminal to hold one in.
    """
    if at is not None:
        _check_stop(record, seat, at)
    session = _Session(record, seat, bot, clocks, at)
    try:
        with in_its_folder(bot):
            session.run()
    except Faulted as fault:
        if _can_stop() and (frames := _bots_frames(fault.__cause__)):
            _say("This is where it failed. 'p view' prints, 'w' shows the stack and 'q' quits.")
            pdb.post_mortem(frames)
        raise ArenaError(session.describe(fault)) from fault


class _Session:
    def __init__(
        self, record: Record, seat: int, bot: BotSpec, clocks: Clocks, at: int | None
    ) -> None:
        self._record, self._seat, self._bot, self._clocks = record, seat, bot, clocks
        self._fault = fault = record.seats[seat].fault
        self._stop = at or (fault.move + 1 if fault and fault.phase else None)
        self._asked_to_stop = at is not None
        self._driver = _Stoppable(bot)
        self._scene: Scene | None = None
        self._decisions = self._differences = 0

    def run(self) -> None:
        record, fault, seats = self._record, self._fault, len(self._record.seats)
        game = GameSpec(
            0, 0, record.seed, record.board, record.rules, self._clocks, (self._bot,) * seats
        )
        seed = game.bot_seeds[self._seat]
        with _watchdog(self._clocks.start if fault and not fault.phase else None):
            self._driver.start(
                Seating(record.board, record.rules, seats, self._seat, seed, self._clocks)
            )
        history: list[tuple[int, Move]] = []
        bank = self._clocks.bank
        for number, scene in enumerate(scenes(record), 1):
            if _is_decision(scene, self._seat):
                self._decide(number, scene, history, bank)
                bank = max(0.0, bank - max(0.0, scene.turn.seconds - self._clocks.move))
            if number == self._stop:
                break
            history.append((scene.turn.seat, scene.turn.move))
        else:
            places, powered, money = zip(
                *((seat.place, seat.powered, seat.money) for seat in record.seats), strict=True
            )
            self._driver.finish(Result(places, powered, money, record.truncated), history)
        differed = f" It chose differently in {self._differences}." * bool(self._differences)
        decisions = plural(self._decisions, "decision")
        _say(f"{self._bot.name} made {decisions} and did not fail.{differed}")

    def describe(self, fault: Faulted) -> str:
        if self._scene is None:
            return summary(self._bot.name, Fault(fault.kind, fault.message))
        when = self._scene.before
        return summary(self._bot.name, Fault(fault.kind, fault.message, 0, when.round, when.phase))

    def _decide(self, number: int, scene: Scene, history: driver.History, bank: float) -> None:
        self._scene, last, patience = scene, number == self._stop, None
        if last:
            self._show(number, scene)
            # An exception brings its own frames. Any other fault leaves none to look at afterwards.
            kind = self._fault.kind if self._fault else None
            if _can_stop() and (self._asked_to_stop or kind != FaultKind.CRASH):
                _say("This is the start of act. 'n' steps, 'c' goes on (then Ctrl-C stops it).")
                self._driver.stop_in_next_act()
            elif kind == FaultKind.TIMEOUT and not self._asked_to_stop:
                patience = scene.turn.seconds + 1
        with _watchdog(patience):
            move, _ = self._driver.decide(scene.before.view(self._seat), history, bank)
        try:
            scene.before.copy().play(move)
        except IllegalMove as error:
            raise Faulted(FaultKind.ILLEGAL, f"{move}: {error}") from None
        self._decisions += 1
        if last:
            _say(f"It plays '{move}'.")
        elif move != scene.turn.move and not _was_replaced(self._fault, number):
            self._differences += 1
            if self._differences == 1:
                _say(
                    f"At move {number} it plays '{move}', and the game goes on with the stored "
                    f"'{scene.turn.move}'. If its code is the same, it depends on the time, on "
                    "dice other than self.rng, or on the order of a set (set PYTHONHASHSEED=0)."
                )

    def _show(self, number: int, scene: Scene) -> None:
        names = seat_names([seat.bot for seat in self._record.seats])
        title = Text(f"Move {number}. {heading(scene.before)}", "bold")
        width = console().width
        lines = [*position_lines(scene.before, names, width), *move_lines(scene.before, width)]
        show(Lines([Text(), title, *lines, Text()]))


class _Stoppable(Driver):
    def stop_in_next_act(self) -> None:
        def act(view: View) -> Move:
            self._observe()
            debugger = _Debugger()
            move: Move = debugger.runcall(self._bot.act, view)  # type: ignore[assignment]
            if debugger.left:
                raise KeyboardInterrupt
            return move

        self._act = act


class _Debugger(pdb.Pdb):
    left = False  # `runcall` answers None both for a quit and for a bot that returns None

    def set_quit(self) -> None:
        self.left = True
        super().set_quit()


def _check_stop(record: Record, seat: int, at: int) -> None:
    numbers = [n for n, scene in enumerate(scenes(record), 1) if _is_decision(scene, seat)]
    if at not in numbers:
        nearest = min(numbers, key=lambda number: abs(number - at), default=None)
        raise InputError(f"move {at} is not a choice of seat {seat}. The nearest is move {nearest}")


def _is_decision(scene: Scene, seat: int) -> bool:
    return scene.turn.seat == seat and not is_forced(scene.before, scene.before.legal_moves())


def _was_replaced(fault: Fault | None, number: int) -> bool:
    return fault is not None and number > fault.move


def _can_stop() -> bool:
    """Whether somebody is there to use pdb, and has neither another debugger nor turned it off."""
    wanted = os.environ.get("PYTHONBREAKPOINT") != "0" and "pydevd" not in sys.modules
    return wanted and os.isatty(0) and os.isatty(1)


def _bots_frames(error: BaseException | None) -> TracebackType | None:
    frames = error.__traceback__ if error and not isinstance(error, ArenaError) else None
    while frames and frames.tb_frame.f_code.co_filename == driver.__file__:
        frames = frames.tb_next
    return frames


@contextlib.contextmanager
def _watchdog(seconds: float | None) -> Iterator[None]:
    """With nobody to press Ctrl-C, a bot that hangs, even in C, ends in its stack and status 1."""
    if seconds is None or seconds > 86_400 or os.isatty(0):
        yield
        return
    sys.stdout.flush()
    faulthandler.dump_traceback_later(seconds, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _say(text: str) -> None:
    say(plain(text))
