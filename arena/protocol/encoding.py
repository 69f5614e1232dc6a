"""What a way of writing one seat's conversation on pipes must provide."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from arena.driver import History, Seating
from powergrid import Move, Result, View


class Encoding(Protocol):
    """The referee's end of one game: requests become bytes, and each reply is one line.

    A reply is untrusted. One that is wrong, or that reports a failure, raises `Faulted`.
    """

    answers_game_over: bool  # with a line, once the bot has dealt with it
    silence: str  # a sentence on the likely cause, if the bot should fail to answer now

    def start(self, seating: Seating) -> bytes: ...

    def decision(self, view: View, history: History, free: float, bank: float) -> bytes:
        """`history` is the whole game so far. The encoding knows how much of it has been sent."""

    def game_over(self, result: Result, history: History) -> bytes: ...

    def is_ready(self, line: bytes) -> bool:
        """False for a line that is no reply at all. That goes to the log, and the next is read."""

    def move(self, line: bytes) -> tuple[Move, str]:
        """The move, which may be illegal, and its note or an empty string."""

    def why_it_ended(self, message: str, after_a_game: bool) -> str:
        """The likely cause, if any, of a process's end while it was getting ready."""


MakeEncoding = Callable[[Mapping[str, Any]], Encoding]  # from the bot's options for one game
