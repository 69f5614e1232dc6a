"""The encoding of a `stdio` bot: each request is a line of JSON, and each reply a line of text."""

from collections.abc import Mapping
from typing import Any

from arena.driver import History, Seating
from arena.model.faults import Faulted
from arena.model.record import FaultKind
from arena.protocol import messages
from arena.protocol.json_form import json_line
from powergrid import InvalidMove, Move, Result, View, parse_move

_VERBS = ("pass", "offer", "bid", "scrap", "buy", "build", "trust", "run")
_STRAY = "Is that a stray print? Standard output is for answers: print to standard error instead"
_FLUSH = "Does it end each answer with a newline, and flush its standard output?"
_IF_GRPC = 'If it serves gRPC, leave out protocol = "stdio", or write cmd: in place of stdio:'


class Stdio:
    """The `Encoding` of one game with a program in any language."""

    answers_game_over = False

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._moves_sent = 0
        self.silence = f"It must answer a start with 'ready'. {_FLUSH} {_IF_GRPC}"

    def start(self, seating: Seating) -> bytes:
        return json_line(messages.start(seating, self._options))

    def decision(self, view: View, history: History, free: float, bank: float) -> bytes:
        return json_line(messages.decision(view, self._new_moves(history), free, bank))

    def game_over(self, result: Result, history: History) -> bytes:
        return json_line(messages.game_over(result, self._new_moves(history)))

    def is_ready(self, line: bytes) -> bool:
        text = _decoded(line)
        if text.partition("#")[0].strip().lower() == "ready":
            self.silence = _FLUSH
            return True
        if not text:
            return False
        cause = f"it printed {_quoted(text)} in place of 'ready'"
        if _verb(text):
            raise Faulted(FaultKind.STARTUP, f"{cause}. Only a decision is answered with a move")
        raise Faulted(FaultKind.STARTUP, f"{cause}. {_STRAY}. {_IF_GRPC}")

    def move(self, line: bytes) -> tuple[Move, str]:
        self.silence = ""  # it does flush
        text, _, note = (whole := _decoded(line)).partition("#")
        try:
            return parse_move(text.strip()), note.strip()
        except InvalidMove as error:
            raise Faulted(FaultKind.ILLEGAL, _not_a_move(whole, error)) from None

    def why_it_ended(self, message: str, after_a_game: bool) -> str:
        if after_a_game:
            return "After a game_over it must go on reading, since another start may come"
        return _IF_GRPC if "ARENA_LISTEN" in message else ""

    def _new_moves(self, history: History) -> History:
        moves, self._moves_sent = history[self._moves_sent :], len(history)
        return moves


def _not_a_move(text: str, error: InvalidMove) -> str:
    if _verb(text):
        return str(error)
    cause = f"it printed {_quoted(text) if text else 'an empty line'} in place of a move"
    if text.startswith(("{", '"')):
        return f'{cause}. A move is plain text, as in each legal move\'s "text". {_STRAY}'
    return f"{cause}, such as 'build berlin'. {_STRAY}"


def _decoded(line: bytes) -> str:
    return line.decode(errors="replace").lstrip("\ufeff").strip()  # .NET may begin with a BOM


def _verb(text: str) -> bool:
    return text.partition(" ")[0].lower() in _VERBS


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
