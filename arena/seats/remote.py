"""A bot at the other end of a stream, on the clock. Every isolated or remote bot is timed here."""

import contextlib
import math
import time
from collections.abc import Callable

from arena.driver import History, Seating
from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.protocol import messages
from arena.protocol.stream import Aborted, Dropped, Stream
from arena.seats.stopwatch import Stopwatch
from arena.v1.bot_pb2 import PlayRequest, PlayResponse
from powergrid import Move, Result, View

_TIMEOUT = 30.0  # for a bot that cannot be reached, when no clock says how long to try
_PREFLIGHT_TIMEOUT = 3.0  # shorter, so that a user soon learns that an address is wrong
_MAX_ABORTS = 2  # for each request
_MAX_RETRY_DELAY = 0.1  # between attempts
_ABSENCES = (FaultKind.TIMEOUT, FaultKind.UNREACHABLE)


class RemoteSeat:
    """The seat of a bot on a stream. `connect` opens one without waiting, again after each drop."""

    _game_over_timeout = 1.0  # seconds to take in the result and end the stream

    def __init__(self, connect: Callable[[], Stream]) -> None:
        self._connect = connect
        self._stream: Stream | None = None
        self._watch: Stopwatch | None = None
        self._moves_sent = 0  # how many of the game's moves this stream has carried

    def start(self, seating: Seating) -> None:
        self._seating = seating
        self._start = messages.start(seating)
        self._watch = Stopwatch(self._alarm, self._queued)
        limit = seating.clocks.start
        try:
            self._exchange(None, limit, f"it was not ready within the start-up time of {limit:g} s")
        except Faulted as fault:
            if fault.kind in (FaultKind.UNREACHABLE, FaultKind.MEMORY):
                raise
            raise Faulted(FaultKind.STARTUP, fault.message) from fault

    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        free = self._seating.clocks.move

        def ask(elapsed: float) -> PlayRequest:
            free_left, overrun = max(0.0, free - elapsed), max(0.0, elapsed - free)
            return messages.decision(view, history[self._moves_sent :], free_left, bank - overrun)

        reply, seconds = self._exchange(ask, free + bank)
        self._moves_sent = len(history)
        return messages.move_in(reply, seconds), seconds

    def finish(self, result: Result, history: History) -> None:
        assert self._watch
        if stream := self._stream:
            self._watch.start(self._game_over_timeout)
            with contextlib.suppress(Dropped, Faulted, Voided):
                stream.send(messages.game_over(result, history[self._moves_sent :]))
                stream.receive()

    def close(self) -> None:
        if self._watch:
            self._watch.close()
        self._hang_up()

    def cpu_time(self, think_time: float) -> float | None:
        return None

    def _exchange(
        self, ask: Callable[[float], PlayRequest] | None, limit: float, late: str = ""
    ) -> tuple[PlayResponse, float]:
        """Get a reply within `limit`, redialling as needed. Without `ask`, send only a start."""
        watch = self._watch
        assert watch
        request = ask(0.0) if ask else None  # built before the bot's clock starts
        watch.start(limit)
        try:
            reply = self._retry(watch, ask, request, limit)
            seconds = watch.elapsed
            if reply is None or seconds > limit:
                raise Faulted(FaultKind.TIMEOUT, late or self._timeout_message(limit))
            return reply, seconds
        except Faulted as fault:
            if fault.kind in _ABSENCES and watch.paused:
                raise Voided("this machine or process was paused during the game") from fault
            fault.seconds = watch.elapsed
            raise
        finally:
            watch.stop()

    def _retry(
        self,
        watch: Stopwatch,
        ask: Callable[[float], PlayRequest] | None,
        request: PlayRequest | None,
        limit: float,
    ) -> PlayResponse | None:
        """The reply, or None if the bot was there but time ran out."""
        lost: Dropped | None = None
        aborts, delay = 0, _MAX_RETRY_DELAY / 16
        timeout = limit if limit < math.inf else _TIMEOUT
        give_up = math.inf
        while True:
            try:
                if self._stream is None:
                    reply = self._open(watch)
                    if reply is None and lost:
                        break
                    if reply is None or ask is None:
                        return reply
                    lost, request = None, ask(watch.elapsed)
                assert request
                return self._ask(watch, request, "move")
            except Dropped as drop:
                self._hang_up()
                aborts += isinstance(drop, Aborted)
                if aborts > _MAX_ABORTS:
                    raise Faulted(FaultKind.CRASH, str(drop)) from drop
                lost = drop
            wait = _PREFLIGHT_TIMEOUT if self._seating.preflight else timeout
            give_up = min(give_up, watch.elapsed + wait)
            time.sleep(delay)
            delay = min(2 * delay, _MAX_RETRY_DELAY)
            if watch.expired or watch.elapsed > give_up:
                break
        kind = FaultKind.CRASH if isinstance(lost, Aborted) else FaultKind.UNREACHABLE
        raise Faulted(kind, f"{lost} (tried for {watch.elapsed:.1f} s)")

    def _open(self, watch: Stopwatch) -> PlayResponse | None:
        self._stream, self._moves_sent = self._connect(), 0
        if watch.expired:  # the alarm has gone off with no stream to close
            return None
        return self._ask(watch, self._start, "ready")

    def _ask(self, watch: Stopwatch, request: PlayRequest, wanted: str) -> PlayResponse | None:
        assert self._stream
        self._stream.send(request)
        reply = self._stream.receive()
        if reply is not None:
            return messages.expect(reply, wanted)
        if watch.expired:
            return None
        raise Aborted("it ended its stream without an answer")

    def _timeout_message(self, limit: float) -> str:
        free = self._seating.clocks.move
        return f"no answer within {free:g} s and the {round(limit - free, 3):g} s left in its bank"

    def _queued(self) -> float:
        """How long the bot has waited for a core of ours, in all."""
        return 0.0

    def _alarm(self) -> None:
        if stream := self._stream:
            stream.close()

    def _hang_up(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()
