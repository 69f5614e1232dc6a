"""A bot in a process of its own, which we start, time, and keep for its next game."""

import contextlib
import functools
import math
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from arena.model.bots import BotSpec, Clocks
from arena.model.games import SHUTTING_DOWN, Faulted, FaultKind, Voided
from arena.programs.driver import History, Seating
from arena.seats.launch import Workspace
from arena.seats.process import Process
from arena.seats.seat import Seat, Timer
from arena.seats.stopwatch import Usage
from arena.wire import compact
from arena.wire.streams import MakeEncoding, Stream
from powergrid import Move, Result, View

EXIT_TIMEOUT = 0.25  # seconds from a broken channel until the system reports the process's end
_MEMORY_CHECK_AFTER = 0.002  # seconds; a quicker decision cannot have taken much memory
_MAX_LATE_ENDS = 3  # After these, a bot that hangs in `game_over` is not waited for again.
_FATAL = (FaultKind.TIMEOUT, FaultKind.UNREACHABLE, FaultKind.MEMORY)
_FITS_IN_A_PIPE = 4096  # bytes


class Child(ABC):
    """A process that plays one bot, one game at a time, with whatever options the game has."""

    def __init__(self, bot: BotSpec, workspace: Workspace | None, process: Process) -> None:
        self.bot = bot
        self.workspace = workspace  # It is deleted once no child holds it.
        self.process = process
        self.cpu_counted: float | None = None  # up to the end of its last game
        self.deals: set[int] = set()  # those that it has met, if it is sandboxed
        self.owes_reply = False
        self.broken = False
        self._stopped = False

    @property
    def reusable(self) -> bool:
        return not (self.owes_reply or self.broken or self.process.fault())

    @abstractmethod
    def start(self, seating: Seating, options: Mapping[str, Any]) -> None:
        """Begin a game. Whatever comes of that, `leave_game` must follow."""

    @abstractmethod
    def decide(self, view: View, history: History, bank: float, free: float) -> tuple[Move, float]:
        """As `Seat.decide`."""

    @abstractmethod
    def finish(self, result: Result, history: History) -> None:
        """Tell the bot the result. It is too late for anything to be its fault."""

    @abstractmethod
    def leave_game(self) -> None:
        """Release what `start` took."""

    def stream(self) -> Stream | None:
        """As `Seat.stream`."""
        return None

    def check(self) -> None:
        """Raise the reason, if the process is gone."""
        fault = self.process.fault()
        if self._stopped:
            raise Voided(SHUTTING_DOWN)
        if fault:
            raise fault

    def pass_on(self, output: Callable[[bytes], None], data: bytes) -> None:
        output(self.workspace.with_authors_paths(data) if self.workspace else data)

    def explained(self, fault: Faulted) -> Faulted:
        return self.workspace.explained(fault) if self.workspace else fault

    def interrupt(self) -> None:
        """Kill the process, which ends the wait for it. Any thread may call this."""
        self.broken = True
        self.process.stop()

    def stop(self) -> None:
        self._stopped = True
        self.process.stop()
        self.process.release()

    def _usage(self, seating: Seating) -> Callable[[], Usage] | None:
        """What excuses its waits for a core. That is slow to read, and a relay charges no time."""
        return self.process.usage if seating.timed else None


class PipeChild(Child):
    """A process and an encoding. It is asked on its standard input, and answers on its output."""

    def __init__(
        self, bot: BotSpec, workspace: Workspace | None, process: Process, encoding: MakeEncoding
    ) -> None:
        super().__init__(bot, workspace, process)
        assert process.pipes
        self._pipes = process.pipes
        self._make_encoding = encoding
        self._end_unanswered = False  # True if it may still be dealing with a `game_over`.

    @property
    def reusable(self) -> bool:
        return super().reusable and not self._pipes.unread

    def start(self, seating: Seating, options: Mapping[str, Any]) -> None:
        self._seating = seating
        self._encoding = encoding = self._make_encoding(options)
        self._timer = Timer(seating.clocks, self.interrupt, self._usage(seating))
        self._timer.wait_until_ready(self._get_ready, seating, encoding.silence)

    def decide(self, view: View, history: History, bank: float, free: float) -> tuple[Move, float]:
        encoding = self._encoding
        request = encoding.decision(view, history, free, bank)
        limit = free + bank if self._seating.timed else math.inf
        try:
            line, seconds = self._timer.wait(self._ask, request, limit)
        except Faulted as fault:
            if fault.kind is FaultKind.TIMEOUT and (cause := encoding.silence):
                raise Faulted(fault.kind, f"{fault.message}. {cause}", fault.seconds) from fault
            raise
        try:
            move, note = encoding.move(line)
        except Faulted as fault:
            fault.seconds = seconds
            raise
        if note:
            self._seating.on_note(note)
        return move, seconds

    def finish(self, result: Result, history: History) -> None:
        request = self._encoding.game_over(result, history)
        self._timer.watch.start(self._seating.clocks.start)  # It may save what it has learnt.
        if self._encoding.answers_game_over:
            with contextlib.suppress(Faulted, Voided):
                self._ask(request)
        else:
            self.process.resume()
            self._pipes.send(request)
            self._end_unanswered = True
        self._timer.watch.stop()

    def leave_game(self) -> None:
        self._timer.close()

    def option_defaults(
        self, options: Mapping[str, Any], names: Sequence[str], clocks: Clocks
    ) -> dict[str, Any]:
        """Ask a Python bot's process what `Driver.option_defaults` gives there."""

        def ask(request: bytes) -> bytes | None:
            return self._first_reply(request, compact.holds_defaults)

        request = compact.request(compact.DEFAULTS, (dict(options), names))
        with contextlib.closing(Timer(clocks, self.interrupt, self.process.usage)) as timer:
            return compact.defaults_in(timer.wait_until_ready(ask, request), names)

    def stop(self) -> None:
        if self._end_unanswered:  # Let it read the last result, and then the end of its input.
            self._pipes.close()
            self.process.resume()
            self.process.wait(EXIT_TIMEOUT)
        super().stop()
        self._pipes.close()

    def _get_ready(self, seating: Seating) -> bytes | None:
        after_a_game, self._end_unanswered = self._end_unanswered, False
        try:
            return self._first_reply(self._encoding.start(seating), self._encoding.is_ready)
        except Faulted as fault:
            hint = self._encoding.why_it_ended(fault.message, after_a_game)
            if fault.kind is FaultKind.CRASH and hint:
                raise Faulted(fault.kind, f"{fault.message}. {hint}") from fault
            raise

    def _first_reply(self, request: bytes, is_reply: Callable[[bytes], bool]) -> bytes | None:
        """As `_ask`, for a process that may print other lines as it starts. Those are logged."""
        request, self._pipes.preamble = self._pipes.preamble + request, b""
        self.process.resume()  # It may not have read the end of its last game.
        while (line := self._ask(request)) is not None and not is_reply(line):
            request = b""
            if line:
                self.process.pass_on(line + b"\n")
        return line

    def _ask(self, request: bytes) -> bytes | None:
        """The line that answers a request. None after `interrupt`.

        If the child has gone, the error says what happened to its process.
        """
        self.owes_reply = True
        if len(request) > _FITS_IN_A_PIPE:
            self.process.resume()
        if request:
            self._pipes.send(request)
        self.process.resume()  # It is woken only now, so that it finds its request at once.
        line = self._pipes.receive()
        if self.broken:
            return None
        if line is None:
            self.process.wait(EXIT_TIMEOUT)
            self.check()
            cause = f"it closed its standard output. {self.process.last_output()}"
            raise Faulted(FaultKind.CRASH, cause.removesuffix(". "))
        self.owes_reply = False
        return line


class ChildSeat(Seat):
    """The seat of a bot in a child process, which it borrows from the pool for one game."""

    own_process = True

    def __init__(
        self,
        bot: BotSpec,
        take: Callable[[BotSpec, int | None], Child],
        give_back: Callable[[Child], None],
        late_ends: Counter[str],
    ) -> None:
        """`late_ends` counts, for each bot, the games in a row whose `game_over` timed out."""
        self.confined = bot.sandbox
        self._bot, self._late_ends = bot, late_ends
        self._take, self._give_back = take, give_back
        self._child: Child | None = None
        self._lock = threading.Lock()  # `interrupt` must not reach a child that was given back.
        self._interrupted = False
        self._cpu_time = 0.0

    def start(self, seating: Seating) -> None:
        child = self._take(self._bot, seating.deal)
        with self._lock:
            if self._interrupted:
                self._give_back(child)
                raise Voided("the game was cancelled")
            self._child = child
        self._free = seating.clocks.move
        self._usual_output = child.process.output
        child.process.output = functools.partial(
            child.pass_on, seating.output or self._usual_output
        )
        try:
            child.start(seating, self._bot.options)
            child.process.pause()
            _check_memory(child.process, 0.0)
        except Faulted as fault:
            child.broken = True
            child.process.drain_output()
            if fault.kind is FaultKind.MEMORY:
                raise
            raise child.explained(Faulted(FaultKind.STARTUP, fault.message)) from fault
        if child.cpu_counted is None:
            child.cpu_counted = child.process.cpu_time()

    def decide(
        self, view: View, history: History, bank: float, free: float | None = None
    ) -> tuple[Move, float]:
        child = self._child
        assert child
        try:
            answer = child.decide(view, history, bank, self._free if free is None else free)
        except Faulted as fault:
            child.broken |= fault.kind in _FATAL
            child.process.drain_output()
            raise child.explained(fault) from fault
        if answer[1] > _MEMORY_CHECK_AFTER:
            _check_memory(child.process, answer[1])
        return answer

    def finish(self, result: Result, history: History) -> None:
        child, name = self._child, self._bot.name
        assert child
        if self._late_ends[name] >= _MAX_LATE_ENDS:
            child.broken = True  # It is still in this game, so it cannot play another.
            return
        child.finish(result, history)
        child.process.pause()
        self._late_ends[name] = self._late_ends[name] + 1 if child.broken else 0

    def stream(self) -> Stream | None:
        return self._child.stream() if self._child else None

    def pause(self) -> None:
        if self._child:
            self._child.process.pause()

    def interrupt(self) -> None:
        with self._lock:
            self._interrupted = True
            if self._child:
                self._child.interrupt()

    def close(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        if not child:
            return
        child.leave_game()
        if child.cpu_counted is not None:
            before, child.cpu_counted = child.cpu_counted, child.process.cpu_time()
            self._cpu_time = child.cpu_counted - before
        if not child.reusable:
            child.process.stop()  # Its last output then goes to this game's log.
        child.process.drain_output()
        child.process.output = self._usual_output
        self._give_back(child)

    def cpu_time(self, think_time: float) -> float:
        return self._cpu_time


def _check_memory(process: Process, seconds: float) -> None:
    """Look now, so that the move which broke the cap is the one that is blamed."""
    process.check_memory()
    if process.verdict and process.verdict[0] is FaultKind.MEMORY:
        process.stop()
        raise Faulted(*process.verdict, seconds)
