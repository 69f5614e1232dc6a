"""A bot's process that is asked on its standard input, and answers on its standard output."""

import contextlib
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from arena.driver import History, Seating
from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.model.specs import BotSpec
from arena.protocol.encoding import Encoding, MakeEncoding
from arena.seats.child import EXIT_TIMEOUT, Child
from arena.seats.launch import launch
from arena.seats.timed import TimedSeat
from powergrid import Move, Result, View

if TYPE_CHECKING:
    from arena.protocol.stream import Stream

_FITS_IN_A_PIPE = 4096  # bytes


class PipeChild(Child):
    """A child on two pipes, in any encoding. Its standard error is its log."""

    def __init__(
        self,
        bot: BotSpec,
        hidden: Collection[str],
        output: Callable[[bytes], None],
        encoding: MakeEncoding,
    ) -> None:
        super().__init__(bot, launch(bot, hidden, output))
        assert self.process.pipes
        self.pipes = self.process.pipes
        self.encoding = encoding
        self._interrupted = False

    @property
    def reusable(self) -> bool:
        return super().reusable and not self.pipes.unread

    def seat(self, bot: BotSpec) -> "PipeSeat":
        return PipeSeat(self, self.encoding(bot.options))

    def stream(self, bot: BotSpec, expired: Callable[[], bool]) -> "Stream":
        from arena.seats.pipe_stream import PipeStream  # only a relay needs protobuf

        return PipeStream(self, self.encoding(bot.options))

    def ask(self, request: bytes) -> bytes | None:
        """The line that answers a request. None after `interrupt`.

        If the child has gone, the error says what happened to its process.
        """
        self.owes_reply = True
        if len(request) > _FITS_IN_A_PIPE:
            self.process.resume()
        if request:
            self.pipes.send(request)
        self.process.resume()  # only now, so that it wakes once and finds its request
        line = self.pipes.receive()
        if self._interrupted:
            return None
        if line is None:
            self.process.wait(EXIT_TIMEOUT)
            self.check()
            cause = f"it closed its standard output. {self.process.last_output()}"
            raise Faulted(FaultKind.CRASH, cause.removesuffix(". "))
        self.owes_reply = False
        return line

    def begin_game(self, encoding: Encoding, seating: Seating) -> bool:
        """Wait until the bot is ready to play. False after `interrupt`."""
        request, self.pipes.preamble = self.pipes.preamble + encoding.start(seating), b""
        self.process.resume()  # it may not have read the end of its last game
        while (line := self.ask(request)) is not None:
            if encoding.is_ready(line):
                return True
            request = b""
            if line:
                self.process.pass_on(line + b"\n")
        return False

    def end_game(self, encoding: Encoding, result: Result, history: History) -> None:
        """Tell the bot the result. It is too late for anything to be its fault."""
        request = encoding.game_over(result, history)
        with contextlib.suppress(Faulted, Voided):
            if encoding.answers_game_over:
                self.ask(request)
            else:
                self.process.resume()
                self.pipes.send(request)

    def interrupt(self) -> None:
        """Kill a child that is out of time, which ends the wait for it. Any thread may call it."""
        self._interrupted = self.broken = True
        self.process.stop()

    def stop(self) -> None:
        super().stop()
        self.pipes.close()


class PipeSeat(TimedSeat):
    """One game with a `PipeChild`."""

    def __init__(self, child: PipeChild, encoding: Encoding) -> None:
        super().__init__(child.process.queueing_time)
        self._child = child
        self._encoding = encoding
        self._closed = False

    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        free = self._seating.clocks.move
        request = self._encoding.decision(view, history, free, bank)
        try:
            line, seconds = self._timed(self._child.ask, request, free + bank)
        except Faulted as fault:
            if fault.kind is FaultKind.TIMEOUT and (cause := self._encoding.silence):
                raise Faulted(fault.kind, f"{fault.message}. {cause}", fault.seconds) from fault
            raise
        try:
            move, note = self._encoding.move(line)
        except Faulted as fault:
            fault.seconds = seconds
            raise
        if note:
            self._seating.on_note(note)
        return move, seconds

    def finish(self, result: Result, history: History) -> None:
        assert self._watch
        self._watch.start(self._seating.clocks.start)  # it may save what it has learnt
        self._child.end_game(self._encoding, result, history)
        self._watch.stop()

    def close(self) -> None:
        self._closed = True
        super().close()

    def _get_ready(self, seating: Seating) -> bool | None:
        return self._child.begin_game(self._encoding, seating) or None

    def _not_ready(self, limit: float) -> str:
        return f"{super()._not_ready(limit)}. {self._encoding.silence}".removesuffix(". ")

    def _alarm(self) -> None:
        if not self._closed:  # or the child may be in another game by now
            self._child.interrupt()
