"""A finished game, and the two ways in which one goes wrong: by a bot's fault, or by ours."""

import functools
import json
import os
import traceback
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import powergrid
from arena.errors import ArenaError
from arena.model.bots import Clocks
from powergrid import Board, IllegalMove, Move, Rules, State, View

SHUTTING_DOWN = "the arena is shutting down"  # why a game is void
FORFEITED = "forfeited, since it failed to answer on every board and in every seat"
MAX_MESSAGE = 500

_OUR_CODE = f"{Path(__file__).parents[1]}{os.sep}"
_TICKS_PER_SECOND = 10_000
_MAX_TRANSCRIPT_SIZE = 64 * 2**20
_DAMAGE = (zlib.error, ValueError, TypeError, IndexError, OverflowError, RecursionError)


class FaultKind(StrEnum):
    ILLEGAL = "illegal"
    TIMEOUT = "timeout"
    CRASH = "crash"
    STARTUP = "startup"
    MEMORY = "memory"
    UNREACHABLE = "unreachable"


@dataclass(frozen=True)
class Fault:
    """Why a bot lost its seat. From move number `move`, counted from 0, a stand-in played it."""

    kind: FaultKind
    message: str
    move: int = 0
    round: int = 1
    phase: str = ""
    # True if the bot looked for a file of its author's that its bundle lacks. This is not stored.
    missed_file: bool = field(default=False, compare=False)

    @property
    def is_forfeit(self) -> bool:
        """Whether the bot was not asked to play."""
        return self.kind == FaultKind.TIMEOUT and self.message == FORFEITED


@dataclass(frozen=True)
class SeatRecord:
    """How one seat did. Seats that faulted share the last place."""

    bot: str
    version: str
    place: int
    powered: int
    money: int
    start: int  # position in the first player order, from 1
    fault: Fault | None = None
    decisions: int = 0
    think_time: float = 0.0  # seconds charged over the whole game
    longest_think: float = 0.0
    cpu_time: float | None = None  # None for a bot on another machine
    # Options may hold an author's secrets, so lists of games leave these two empty.
    options: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    bundle: str = ""  # the digest of the files that played, if they are kept


class Turn(NamedTuple):
    """One move, who made it, and the seconds that they were charged."""

    seat: int
    move: Move
    seconds: float

    @property
    def note(self) -> str | None:
        """What the bot said of this move. It is not a field, so a turn unpacks as three values."""
        note: str | None = getattr(self, "_note", None)
        return note


class _NotedTurn(Turn):
    _note: str


@dataclass(frozen=True)
class Record:
    """A finished game. Playing `moves` on `opening()` gives it again, on any machine."""

    key: int
    deal: int
    seed: int
    board: Board
    rules: Rules
    rounds: int
    truncated: bool
    seats: tuple[SeatRecord, ...]
    transcript: bytes = field(repr=False)  # packed where the game was played; see `pack`
    clocks: Clocks | None = None  # None if it was not stored
    notes: bytes | None = field(default=None, repr=False)  # see `pack_notes`
    id: int | None = field(default=None, compare=False)  # its number, if it was read from a file

    @property
    def moves(self) -> list[Turn]:
        """Every move of the game, in order."""
        try:
            seats, moves, ticks = _unpack(self.transcript)
            turns = [
                Turn(int(seat), powergrid.parse_move(move), tick / _TICKS_PER_SECOND)
                for seat, move, tick in zip(seats, moves, ticks, strict=True)
            ]
            for number, note in dict(_unpack(self.notes) if self.notes else {}).items():
                turns[int(number)] = noted = _NotedTurn(*turns[int(number)])
                noted._note = str(note)
        except _DAMAGE as error:
            raise ArenaError(f"the game's stored moves are damaged: {error}") from error
        return turns

    def opening(self) -> State:
        """The position before the first move."""
        return powergrid.new_game(len(self.seats), self.board, self.seed, **self.rules.to_dict())

    def positions(self) -> Iterator[tuple[State, Turn]]:
        """For each move, the position before it and its entry of `moves`. Each state is a copy."""
        return ((before, turn) for before, turn, _ in steps(self, self.opening()))


@dataclass(frozen=True)
class SeenRecord(Record):
    """A game whose deck is secret, so that it is known only by its views.

    Each of its states agrees with a view, and has a made-up order of the unseen cards. So a move
    that draws a card does not lead to the next state: take that from `state`.
    """

    views: Sequence[View] = field(default=(), repr=False)  # before each move, and after the last
    seeds: Mapping[int, int] = field(default_factory=dict, repr=False)  # of the reader's own seats

    def state(self, moves: int) -> State:
        """The position after so many moves."""
        return self.views[moves].sample(0)

    def opening(self) -> State:
        return self.state(0)


@dataclass(frozen=True, kw_only=True)
class ContinuedRecord(Record):
    """A game that was played on from a position, which its seed does not give. It is not stored."""

    start: State = field(repr=False)

    def opening(self) -> State:
        return self.start.copy()


def steps(record: Record, opening: State) -> Iterator[tuple[State, Turn, State]]:
    """Each move between the positions before and after it. The latter is the next one's former."""
    before, seen = opening, record if isinstance(record, SeenRecord) else None
    for number, turn in enumerate(record.moves, 1):
        if seen:
            after = seen.state(number)
        else:
            after = before.copy()
            try:
                if turn.seat != after.to_move:
                    raise IllegalMove(f"it is not seat {turn.seat}'s turn")
                after.play(turn.move)
            except IllegalMove as error:
                raise ArenaError(f"the game's stored move {number} is damaged: {error}") from error
        yield before, turn, after
        before = after


def bare_moves(record: Record) -> list[Move]:
    """The moves alone, several times as fast as `Record.moves`.

    Decoding the JSON would take most of the time. The moves are its only strings, so unless one
    holds an escaped character they can be cut out of the text.
    """
    try:
        text = _inflate(record.transcript)
        if b"\\" in text:
            return [turn.move for turn in record.moves]
        return list(map(_stored_move, text[text.index(b'"') + 1 : text.rindex(b'"')].split(b'","')))
    except _DAMAGE as error:
        raise ArenaError(f"the game's stored moves are damaged: {error}") from error


@functools.lru_cache(16384)
def _stored_move(text: bytes) -> Move:
    return powergrid.parse_move(text.decode())


def failed_to_answer(record: Record) -> dict[str, Fault]:
    """The bots that timed out, did not start or could not be reached, with their faults."""
    kinds = FaultKind.TIMEOUT, FaultKind.STARTUP, FaultKind.UNREACHABLE
    return {s.bot: s.fault for s in record.seats if s.fault and s.fault.kind in kinds}


def pack(seats: Sequence[int], moves: Sequence[Move], seconds: Sequence[float]) -> bytes:
    """Make a record's transcript: deflated JSON of seats, moves and tenths of a millisecond."""
    ticks = [round(time * _TICKS_PER_SECOND) for time in seconds]
    return _pack((seats, list(map(str, moves)), ticks))


def pack_notes(notes: Mapping[int, str]) -> bytes | None:
    """Make a record's notes: deflated JSON of each text, by its move's number from 0."""
    return _pack(notes) if notes else None


def _pack(value: object) -> bytes:
    return zlib.compress(json.dumps(value, separators=(",", ":")).encode())


def _unpack(data: bytes) -> Any:
    return json.loads(_inflate(data))


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, _MAX_TRANSCRIPT_SIZE)


class Faulted(Exception):
    """A bot has lost its seat. `seconds` is what the failed decision is charged."""

    def __init__(
        self, kind: FaultKind, message: str, seconds: float = 0.0, missed_file: bool = False
    ) -> None:
        self.kind = kind
        self.message = one_line(message)
        self.seconds = seconds
        self.missed_file = missed_file
        super().__init__(self.message)

    def to_fault(self, move: int = 0, round: int = 1, phase: str = "") -> Fault:
        """What is recorded of it. By default it came before the first move."""
        return Fault(self.kind, self.message, move, round, phase, self.missed_file)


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
