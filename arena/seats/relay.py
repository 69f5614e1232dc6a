"""Passing a remote referee's requests to a bot in a child process, for `host` and `submit`."""

import contextlib
import threading
from collections.abc import Iterable, Iterator

from arena.model.specs import BotSpec, Clocks
from arena.protocol.messages import options_text
from arena.protocol.stream import Stream
from arena.seats.pool import Pool
from arena.seats.stopwatch import Stopwatch
from arena.v1.bot_pb2 import PlayRequest, PlayResponse


class Relay:
    """One game between a referee elsewhere, which keeps the clocks, and a child from `pool`."""

    def __init__(self, pool: Pool, bot: BotSpec, clocks: Clocks) -> None:
        self._pool, self._bot, self._clocks = pool, bot, clocks
        self._stream: Stream | None = None
        self.ended = False  # by the referee: the game is over or cancelled

    def replies(self, requests: Iterable[PlayRequest]) -> Iterator[PlayResponse]:
        """The bot's answers, until either side ends. Raises what a `Stream` does."""
        if self.ended:
            return
        with contextlib.closing(self._pool.stream(self._bot, self._clocks)) as stream:
            self._stream = stream
            for request in requests:
                if self.ended:
                    return
                if request.HasField("game_over"):
                    self.ended = True
                    with contextlib.closing(Stopwatch(stream.close)) as watch:
                        watch.start(self._clocks.start)
                        stream.send(request)
                        stream.receive()
                    return
                if request.HasField("start"):  # they are its owner's to choose, not the referee's
                    request.start.options = options_text(self._bot.options)
                if request.WhichOneof("request"):
                    stream.send(request)
                    if (reply := stream.receive()) is None:
                        return
                    yield reply

    def cancel(self) -> None:
        """Stop a bot that owes a move. After the game it may be saving, and is left to finish."""
        ended, self.ended = self.ended, True
        if self._stream and not ended:
            # Stopping a hung child takes time, and other games' clocks are running.
            threading.Thread(target=self._stream.close, daemon=True).start()
