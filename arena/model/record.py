"""A finished game: its setup, every move, the time each took, and the faults."""

import functools
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import powergrid
from arena.errors import ArenaError
from arena.model.specs import Clocks
from powergrid import Board, IllegalMove, Move, Rules, State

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
        state = self.opening()
        for number, turn in enumerate(self.moves, 1):
            before = state.copy()
            try:
                if turn.seat != state.to_move:
                    raise IllegalMove(f"it is not seat {turn.seat}'s turn")
                state.play(turn.move)
            except IllegalMove as error:
                raise ArenaError(f"the game's stored move {number} is damaged: {error}") from error
            yield before, turn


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
    columns = (seats, list(map(str, moves)), ticks)
    return _pack(columns)


def pack_notes(notes: Mapping[int, str]) -> bytes | None:
    """Make a record's notes: deflated JSON of each text, by its move's number from 0."""
    return _pack(notes) if notes else None


def _pack(value: object) -> bytes:
    return zlib.compress(json.dumps(value, separators=(",", ":")).encode())


def _unpack(data: bytes) -> Any:
    return json.loads(_inflate(data))


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, _MAX_TRANSCRIPT_SIZE)
