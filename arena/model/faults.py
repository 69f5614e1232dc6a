"""The two ways in which a game goes wrong: by a bot's fault, or by ours."""

import os
import traceback
from pathlib import Path

from arena.errors import ArenaError
from arena.model.record import Fault, FaultKind

SHUTTING_DOWN = "the arena is shutting down"  # why a game is void
MAX_MESSAGE = 500
_OUR_CODE = f"{Path(__file__).parents[1]}{os.sep}"


class Faulted(Exception):
    """A bot has lost its seat. `seconds` is what the failed decision is charged."""

    def __init__(self, kind: FaultKind, message: str, seconds: float = 0.0) -> None:
        self.kind = kind
        self.message = one_line(message)
        self.seconds = seconds
        super().__init__(self.message)


class Voided(ArenaError):
    """The game failed for a reason of ours. Nobody is blamed, and it can be played again."""


class Damaged(Voided):
    """A bot's files cannot be had as its bundle lists them."""


def summary(bot: str, fault: Fault) -> str:
    """Who failed, how, when and why, in a line."""
    when = f" in round {fault.round}, {fault.phase}" if fault.phase else ""
    why = f": {fault.message}" if fault.message else ""  # a server tells only its owner
    return f"{bot}: {fault.kind}{when}{why}"


def one_line(text: str) -> str:
    """Make a bot's words short, printable and one line, so they are safe to store and show."""
    line = " ".join(text[: 4 * MAX_MESSAGE].split())
    if not line.isprintable():
        line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    return line if len(line) <= MAX_MESSAGE else line[: MAX_MESSAGE - 3] + "..."


def describe(error: BaseException, file: Path | None = None) -> str:
    """An exception, and where it was raised: in the bot's own `file` if it passed through it."""
    if isinstance(error, ArenaError):
        return str(error)
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} {_place(error.filename, error.lineno)}"
    # This survives an exception whose __str__ raises.
    raised = traceback.TracebackException.from_exception(error, lookup_lines=False)
    text = f"{type(error).__name__}: {str(raised)[:400]}".removesuffix(": ")
    frames = [frame for frame in raised.stack if not is_ours(frame.filename)]
    own = [frame for frame in frames if file and Path(frame.filename).parent == file.parent]
    if not frames:
        return text
    frame = (own or frames)[-1]
    return f"{text} {_place(frame.filename, frame.lineno)}"


def is_ours(filename: str) -> bool:
    """Whether a frame is in the arena's code, or in no file, like the import system's."""
    return filename.startswith((_OUR_CODE, "<"))


def _place(filename: str, line: int | None) -> str:
    return f"({Path(filename).name}, line {line})"
