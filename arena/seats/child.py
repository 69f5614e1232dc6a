"""A bot in a process of its own, which we start, time, and keep for its next game."""

import contextlib
import functools
import math
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from arena.model.bots import BotSpec, Clocks
from arena.model.games import SHUTTING_DOWN, Faulted, FaultKind, Voided
from arena.programs.driver import History, Seating
from arena.seats.launch import Workspace
from arena.seats.process import Process
from arena.seats.seat import Seat
from arena.seats.stopwatch import ReadUsage, Timer
from arena.wire.compact import Compact
from arena.wire.streams import Encoding, Stream
from powergrid import Move, Result, View

EXIT_TIMEOUT = 0.25  # seconds from a broken channel until the system reports the process's end
_MEMORY_CHECK_AFTER = 0.002  # seconds; a quicker decision cannot have taken much memory
_MAX_LATE_ENDS = 3  # After these, a bot that hangs in `game_over` is not waited for again.
_FATAL = (FaultKind.TIMEOUT, FaultKind.UNREACHABLE, FaultKind.MEMORY)
_FITS_IN_A_PIPE = 4096  # bytes


class Child:
    """A process that plays one bot, one game at a time, with whatever options the game has."""

    def __init__(self, bot: BotSpec, workspace: Workspace | None, process: Process) -> None:
        self.bot = bot
        self.workspace = workspace  # It is deleted once no child holds it.
        self.process = process
        self.cpu_counted: float | None = None  # up to the end of its last game
        self.deals: set[int] = set()  # those that it has met, if it is sandboxed
        self.owes_reply = False
        self.end_unanswered = False  # True if it may still be dealing with a `game_over`.
        self.broken = False
        self._stopped = False

    @property
    def reusable(self) -> bool:
        pipes = self.process.pipes
        if self.owes_reply or self.broken or self.process.fault():
            return False
        return not (pipes and pipes.unread)

    def seat(self, bot: BotSpec, usage: ReadUsage | None) -> Seat:
        """What talks to it during one game, in which it has the options of `bot`."""
        if bot.is_python:
            return _PipeSeat(self, self._compact(bot), usage)
        from arena.wire.json_lines import Stdio  # Python bots can do without protobuf.

        return _PipeSeat(self, Stdio(bot), usage)

    def option_defaults(self, bot: BotSpec, names: Sequence[str], clocks: Clocks) -> dict[str, Any]:
        """Ask a Python bot's process what `Driver.option_defaults` gives there."""
        compact = self._compact(bot)
        ask = functools.partial(self.first_reply, is_reply=compact.holds_defaults)
        with contextlib.closing(Timer(clocks, self.interrupt, self.process.tree.usage)) as timer:
            line = timer.wait_until_ready(ask, compact.ask_defaults(names))
        return compact.defaults_in(line, names)

    def ask(self, request: bytes) -> bytes | None:
        """The line that answers a request on its pipes. None after `interrupt`.

        If the child has gone, the error says what happened to its process.
        """
        process, pipes = self.process, self.process.pipes
        assert pipes
        self.owes_reply = True
        if len(request) > _FITS_IN_A_PIPE:
            process.resume()
        if request:
            pipes.send(request)
        process.resume()  # It is woken only now, so that it finds its request at once.
        line = pipes.receive()
        if self.broken:
            return None
        if line is None:
            process.wait(EXIT_TIMEOUT)
            self.check()
            cause = f"it closed its standard output. {process.last_output()}"
            raise Faulted(FaultKind.CRASH, cause.removesuffix(". "))
        self.owes_reply = False
        return line

    def first_reply(self, request: bytes, is_reply: Callable[[bytes], bool]) -> bytes | None:
        """As `ask`, for a process that may print other lines as it starts. Those are logged."""
        self.process.resume()  # It may not have read the end of its last game.
        while (line := self.ask(request)) is not None and not is_reply(line):
            request = b""
            if line:
                self.process.pass_on(line + b"\n")
        return line

    def check(self) -> None:
        """Raise the reason, if the process is gone."""
        fault = self.process.fault()
        if self._stopped:
            raise Voided(SHUTTING_DOWN)
        if fault:
            raise fault

    def interrupt(self) -> None:
        """Kill the process, which ends the wait for it. Any thread may call this."""
        self.broken = True
        self.process.stop()

    def stop(self) -> None:
        if self.end_unanswered and self.process.pipes:
            self.process.pipes.close()  # It may read the last result, and then its input ends.
            self.process.resume()
            self.process.wait(EXIT_TIMEOUT)
        self._stopped = True
        self.process.stop()
        self.process.release()

    def _compact(self, bot: BotSpec) -> Compact:
        source = bot.source
        if bot.program and self.workspace:
            source = bot.program.at(self.workspace.seen_as)
        return Compact(BotSpec(bot.name, source, options=dict(bot.options)))


class Lender(Protocol):
    """What a `ChildSeat` needs of the pool."""

    late_ends: Counter[str]

    def borrow(self, bot: BotSpec, deal: int | None) -> Child: ...

    def give_back(self, child: Child) -> None: ...


class ChildSeat(Seat):
    """The seat of a bot in a child process, which it borrows from the pool for one game."""

    own_process = True

    def __init__(self, bot: BotSpec, pool: Lender) -> None:
        self.confined = bot.sandbox
        self._bot, self._pool = bot, pool
        self._child: Child | None = None
        self._lock = threading.Lock()  # `interrupt` must not reach a child that was given back.
        self._interrupted = False
        self._cpu_time = 0.0

    def start(self, seating: Seating) -> None:
        child = self._pool.borrow(self._bot, seating.deal)
        process = child.process
        # Usage excuses its waits for a core. That is slow to read, and a relay charges no time.
        self._inner = child.seat(self._bot, process.tree.usage if seating.timed else None)
        with self._lock:
            if self._interrupted:
                self._pool.give_back(child)
                raise Voided("the game was cancelled")
            self._child = child
        self._usual_output = process.output
        process.output = output = seating.output or process.output
        if workspace := child.workspace:
            process.output = lambda data: output(workspace.with_authors_paths(data))
        try:
            self._inner.start(seating)
            process.pause()
            process.check_memory()
        except Faulted as fault:
            child.broken = True
            kind = FaultKind.MEMORY if fault.kind is FaultKind.MEMORY else FaultKind.STARTUP
            raise _explained(child, Faulted(kind, fault.message)) from fault
        if child.cpu_counted is None:
            child.cpu_counted = process.cpu_time()

    def decide(
        self, view: View, history: History, bank: float, free: float | None = None
    ) -> tuple[Move, float]:
        child = self._child
        assert child
        try:
            answer = self._inner.decide(view, history, bank, free)
        except Faulted as fault:
            child.broken |= fault.kind in _FATAL
            raise _explained(child, fault) from fault
        if answer[1] > _MEMORY_CHECK_AFTER:
            child.process.check_memory(answer[1])
        return answer

    def finish(self, result: Result, history: History) -> None:
        child, name, late_ends = self._child, self._bot.name, self._pool.late_ends
        assert child
        if late_ends[name] >= _MAX_LATE_ENDS:
            child.broken = True  # It is still in this game, so it cannot play another.
            return
        self._inner.finish(result, history)
        child.process.pause()
        late_ends[name] = late_ends[name] + 1 if child.broken else 0

    def stream(self) -> Stream | None:
        return self._inner.stream()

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
        self._inner.close()
        if child.cpu_counted is not None:
            before, child.cpu_counted = child.cpu_counted, child.process.cpu_time()
            self._cpu_time = child.cpu_counted - before
        if not child.reusable:
            child.process.stop()  # Its last output then goes to this game's log.
        child.process.drain_output()
        child.process.output = self._usual_output
        self._pool.give_back(child)

    def cpu_time(self, think_time: float) -> float:
        return self._cpu_time


class _PipeSeat(Seat):
    """One game with a child that is asked on its standard input, and answers on its output."""

    def __init__(self, child: Child, encoding: Encoding, usage: ReadUsage | None) -> None:
        self._child, self._encoding, self._usage = child, encoding, usage

    def start(self, seating: Seating) -> None:
        self._seating = seating
        self._timer = Timer(seating.clocks, self._child.interrupt, self._usage)
        self._timer.wait_until_ready(self._get_ready, seating, self._encoding.silence)

    def decide(
        self, view: View, history: History, bank: float, free: float | None = None
    ) -> tuple[Move, float]:
        encoding, seating = self._encoding, self._seating
        if free is None:
            free = seating.clocks.move
        request = encoding.decision(view, history, free, bank)
        limit = free + bank if seating.timed else math.inf
        line, seconds = self._timer.wait(self._child.ask, request, limit, encoding.silence)
        try:
            move, note = encoding.move(line)
        except Faulted as fault:
            fault.seconds = seconds
            raise
        if note:
            seating.on_note(note)
        return move, seconds

    def finish(self, result: Result, history: History) -> None:
        child, request = self._child, self._encoding.game_over(result, history)
        self._timer.start(self._seating.clocks.start)  # It may save what it has learnt.
        if self._encoding.answers_game_over:
            with contextlib.suppress(Faulted, Voided):
                child.ask(request)
        elif pipes := child.process.pipes:
            child.process.resume()
            pipes.send(request)
            child.end_unanswered = True
        self._timer.stop()

    def close(self) -> None:
        self._timer.close()

    def _get_ready(self, seating: Seating) -> bytes | None:
        child, encoding = self._child, self._encoding
        after_a_game, child.end_unanswered = child.end_unanswered, False
        try:
            return child.first_reply(encoding.start(seating), encoding.is_ready)
        except Faulted as fault:
            hint = encoding.why_it_ended(fault.message, after_a_game)
            if fault.kind is FaultKind.CRASH and hint:
                raise Faulted(fault.kind, f"{fault.message}. {hint}") from fault
            raise


def _explained(child: Child, fault: Faulted) -> Faulted:
    """The fault in its author's terms, once all that the bot printed before it is in the log."""
    child.process.drain_output()
    return child.workspace.explained(fault) if child.workspace else fault
