"""The referee's end of one seat's conversation, whatever carries it."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # games on pipes never load protobuf
    from arena.v1.bot_pb2 import PlayRequest, PlayResponse

MAX_REPLY = 64 * 2**10  # bytes


class Dropped(Exception):
    """The stream broke, or never opened. Another may work."""


class Aborted(Dropped):
    """The bot itself ended the stream early. A few more are tried, and then it has crashed."""


class Stream(Protocol):
    def send(self, request: "PlayRequest") -> None:
        """Queue a request without waiting. On a broken stream it is lost, and `receive` tells."""

    def receive(self) -> "PlayResponse | None":
        """Wait for a reply. None once either end has closed the stream.

        Raises `Dropped`, `Faulted` when trying again is pointless, or `Voided`.
        """

    def close(self) -> None:
        """End the stream and wake `receive`. Any thread may call it, any number of times."""
