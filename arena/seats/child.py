"""A bot in a process of its own, which we start, time, and keep for its next game."""

import contextlib
import functools
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

from arena.model.bots import BotSpec, Clocks
from arena.model.games import SHUTTING_DOWN, Faulted, FaultKind, Voided
from arena.programs.driver import History, Seating
from arena.seats.launch import Workspace
from arena.seats.process import Process
from arena.seats.seat import Seat
from arena.seats.stopwatch import NO_READING, ReadUsage, Timer
from arena.wire.compact import Compact
from arena.wire.streams import Encoding, Stream
from powergrid import Move, Result, View

EXIT_TIMEOUT = 0.25  # seconds from a broken channel until the system reports the process's end
_MEMORY_CHECK_AFTER = 0.002  # seconds; a quicker decision cannot have taken much memory
_MAX_LATE_ENDS = 3  # After these, a bot that hangs in `game_over` is not waited for again.
_FATAL = (FaultKind.TIMEOUT, FaultKind.UNREACHABLE, FaultKind.MEMORY)
_QUICK = 0.0002  # CPU seconds for each move of a game. A slower bot gains little on our core.


class Child:
    """A process that plays one bot, one game at a time, with whatever options the game has."""

    def __init__(self, bot: BotSpec, workspace: Workspace | None, process: Process) -> None:
        self.bot = bot
        self.workspace = workspace  # It is deleted once no child holds it.
        self.process = process
        if process.pipes:
            self.pipes = process.pipes
            self.pipes.on_silence = self._explain_silence
        self.cpu_counted: float | None = None  # up to the end of its last game
        self.deals: set[int] = set()  # those that it has met, if it is sandboxed
        self.reading = NO_READING  # the last of its usage
        self.quick = False  # True if it hardly had to think in its last game.
        self.owes_reply = False  # on a stream
        self.end_unanswered = False  # True if it may still be dealing with a `game_over`.
        self.broken = False
        self._stopped = False

    @property
    def reusable(self) -> bool:
        pipes = self.process.pipes
        if self.owes_reply or self.broken or self.process.fault():
            return False
        return not (pipes and (pipes.owed or pipes.unread))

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
        with contextlib.closing(Timer(clocks, self.interrupt, self.process.usage)) as timer:
            line = timer.wait_until_ready(ask, compact.ask_defaults(names))
        return compact.defaults_in(line, names)

    def first_reply(self, request: bytes, is_reply: Callable[[bytes], bool]) -> bytes | None:
        """The line that answers a request, without its newline. None after `interrupt`.

        A process may print other lines as it starts. Those are logged.
        """
        while (line := self.pipes.ask(request)) and not self.broken:
            if is_reply(text := line[:-1]):
                return text
            request = b""
            if text:
                self.process.pass_on(line)
        return None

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

    def _explain_silence(self) -> None:
        """Raise what has become of the process, unless we have interrupted it."""
        if not self.broken:
            self.process.wait(EXIT_TIMEOUT)
            self.check()
            cause = f"it closed its standard output. {self.process.last_output()}"
            raise Faulted(FaultKind.CRASH, cause.removesuffix(". "))

    def _compact(self, bot: BotSpec) -> Compact:
        if bot.options:
            return Compact(replace(self._as_seen, options=dict(bot.options)))
        return Compact(self._as_seen)

    @functools.cached_property
    def _as_seen(self) -> BotSpec:
        """All that a Python bot's process needs to know of it, but for its options."""
        bot = self.bot
        if bot.program and self.workspace:
            return BotSpec(bot.name, bot.program.at(self.workspace.seen_as))
        return BotSpec(bot.name, bot.source)


class Lender(Protocol):
    """What a `ChildSeat` needs of the pool."""

    late_ends: Counter[str]

    def borrow(self, bot: BotSpec, deal: int | None) -> Child: ...

    def borrow_idle(self, bot: BotSpec, deal: int | None) -> Child | None: ...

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
        self._reserved: Child | None = None
        self._core: int | None = None
        self._moves = 0  # those of the whole game, once it is over
        self._cpu_time = 0.0

    def fits_one_core(self, deal: int) -> bool:
        if (self._bot.limits.cpus or 1) > 1:
            return False
        self._reserved = child = self._pool.borrow_idle(self._bot, deal)
        return bool(child and child.quick and child.process.pipes and child.process.tree.alone)

    def keep_to(self, core: int) -> None:
        self._core = core

    def start(self, seating: Seating) -> None:
        child, self._reserved = self._reserved, None
        child = child or self._pool.borrow(self._bot, seating.deal)
        process = child.process
        process.keep_to(self._core)
        # Usage excuses its waits for a core. That is slow to read, and a relay charges no time.
        self._inner = child.seat(self._bot, process.usage if seating.timed else None)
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
            began = time.perf_counter()
            self._inner.start(seating)
            process.pause()
            if time.perf_counter() - began > _MEMORY_CHECK_AFTER or child.cpu_counted is None:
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
        self._moves = len(history)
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
        if unused := self._reserved:
            self._reserved = None
            self._pool.give_back(unused)
        with self._lock:
            child, self._child = self._child, None
        if not child:
            return
        self._inner.close()
        if child.cpu_counted is not None:
            before, child.cpu_counted = child.cpu_counted, child.process.cpu_time()
            self._cpu_time = child.cpu_counted - before
        child.quick = self._cpu_time < _QUICK * self._moves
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
        self._free = seating.clocks.move
        self._grace = 0.0 if seating.timed else math.inf
        child = self._child
        self._ask = child.pipes.ask
        self._plain_moves = child.pipes.known_lines = self._encoding.plain_moves
        self._timer = Timer(seating.clocks, child.interrupt, self._usage, child.reading)
        self._timer.wait_until_ready(self._get_ready, seating, self._encoding.silence)

    def decide(
        self, view: View, history: History, bank: float, free: float | None = None
    ) -> tuple[Move, float]:
        encoding = self._encoding
        if free is None:
            free = self._free
        request = encoding.decision(view, history, free, bank)
        limit = free + bank + self._grace
        line, seconds = self._timer.wait(self._ask, request, limit, encoding.silence)
        encoding.silence = ""  # It has shown that it can answer.
        return self._plain_moves.get(line) or self._read(line, seconds), seconds

    def finish(self, result: Result, history: History) -> None:
        child, request = self._child, self._encoding.game_over(result, history)
        self._timer.start(self._seating.clocks.start)  # It may save what it has learnt.
        if self._encoding.answers_game_over:
            with contextlib.suppress(Faulted, Voided):
                child.pipes.ask(request)
        else:
            child.pipes.send(request)
            child.end_unanswered = True
        self._timer.stop()

    def close(self) -> None:
        self._timer.close()
        self._child.reading = self._timer.reading

    def _read(self, line: bytes, seconds: float) -> Move:
        try:
            move, note = self._encoding.move(line[:-1])
        except Faulted as fault:
            fault.seconds = seconds
            raise
        if note:
            self._seating.on_note(note)
        else:
            self._encoding.remember(line, move)
        return move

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
