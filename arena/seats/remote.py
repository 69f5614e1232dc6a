"""A bot at the other end of a gRPC stream, which is dialled again if it drops."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from arena.driver import History, Seating
from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.protocol import messages
from arena.protocol.stream import Aborted, Dropped, Stream
from arena.seats.stopwatch import Stopwatch
from arena.seats.timed import TimedSeat
from arena.v1.bot_pb2 import PlayRequest, PlayResponse
from powergrid import Move, Result, View

_TIMEOUT = 30.0  # for a bot that cannot be reached, when no clock says how long to try
_PREFLIGHT_TIMEOUT = 3.0  # shorter, so that a user soon learns that an address is wrong
_MAX_ABORTS = 2  # for each request
_MAX_RETRY_DELAY = 0.1  # between attempts
_GAME_OVER_TIMEOUT = 1.0  # to take in the result and end the stream


class RemoteSeat(TimedSeat):
    """The seat of a bot on a stream. `connect` opens one without waiting, again after each drop."""

    def __init__(
        self,
        connect: Callable[[], Stream],
        options: Mapping[str, Any] | None = None,
        queued: Callable[[], float] = float,
    ) -> None:
        super().__init__(queued)
        self._connect = connect
        self._options = options
        self._stream: Stream | None = None
        self._moves_sent = 0  # how many of the game's moves this stream has carried

    @property
    def expired(self) -> bool:
        """Whether the wait that is under way has run out of time."""
        return self._watch is not None and self._watch.expired

    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        free = self._seating.clocks.move

        def ask(elapsed: float) -> PlayRequest:
            free_left, overrun = max(0.0, free - elapsed), max(0.0, elapsed - free)
            return messages.decision(view, history[self._moves_sent :], free_left, bank - overrun)

        request = ask(0.0)  # built before the bot's clock starts
        retry = functools.partial(self._retry, free + bank, ask)
        reply, seconds = self._timed(retry, request, free + bank)
        self._moves_sent = len(history)
        if note := reply.note:
            self._seating.on_note(note)
        return messages.move_in(reply, seconds), seconds

    def finish(self, result: Result, history: History) -> None:
        assert self._watch
        if stream := self._stream:
            self._watch.start(_GAME_OVER_TIMEOUT)
            with contextlib.suppress(Dropped, Faulted, Voided):
                stream.send(messages.game_over(result, history[self._moves_sent :]))
                stream.receive()

    def close(self) -> None:
        super().close()
        self._hang_up()

    def _get_ready(self, seating: Seating) -> PlayResponse | None:
        self._start = messages.start(seating, self._options)
        return self._retry(seating.clocks.start, None, None)

    def _retry(
        self, limit: float, ask: Callable[[float], PlayRequest] | None, request: PlayRequest | None
    ) -> PlayResponse | None:
        """The reply, or None if the bot was there but time ran out. It redials as needed.

        Without `ask`, it sends only a start.
        """
        watch = self._watch
        assert watch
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

    def _alarm(self) -> None:
        if stream := self._stream:
            stream.close()

    def _hang_up(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()
