"""Hanging up on a visitor who sends nothing. Uvicorn alone would keep the connection for ever."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from arena.model.leagues import UPLOAD_PAUSE


class Impatient(H11Protocol):
    """A connection with a time limit for each request's head, and for each pause in its body."""

    for_the_head = 10.0  # seconds
    for_a_pause = 2.0 * UPLOAD_PAUSE  # The server's own refusal of an upload comes first.
    _limit: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._set_limit()

    def data_received(self, data: bytes) -> None:
        was_idle = self.conn.their_state is h11.IDLE
        super().data_received(data)
        if not (was_idle and self.conn.their_state is h11.IDLE):  # A trickle buys a head no time.
            self._set_limit()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._set_limit()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._limit:
            self._limit.cancel()

    def _set_limit(self) -> None:
        """There is none while the visitor waits for us."""
        if self._limit:
            self._limit.cancel()
        if self.conn.their_state is h11.IDLE:
            self._limit = self.loop.call_later(self.for_the_head, self.transport.close)
        elif self.conn.their_state is h11.SEND_BODY:
            self._limit = self.loop.call_later(self.for_a_pause, self.transport.close)
