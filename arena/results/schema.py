"""Format 1 of the results file. Any change to it needs a new number and a way to upgrade."""

import math
import struct
from collections.abc import Iterator, Mapping

from arena.model.record import Fault, SeatRecord

APPLICATION_ID = int.from_bytes(b"PGAr", "big")
FORMAT = 1
MAX_BOTS = 4000  # versions, current or not: rating them takes memory by the square

TABLES = (
    "CREATE TABLE league (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    """CREATE TABLE boards (
        id INTEGER PRIMARY KEY,
        digest TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        counts INTEGER NOT NULL DEFAULT 1,
        data TEXT NOT NULL
    )""",
    """CREATE TABLE bots (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL,
        version TEXT NOT NULL,
        owner TEXT,
        submitted INTEGER NOT NULL DEFAULT 0,
        current INTEGER NOT NULL DEFAULT 1,
        counts INTEGER NOT NULL DEFAULT 1,
        online INTEGER,
        address TEXT,
        details TEXT NOT NULL DEFAULT '{}',
        UNIQUE (name, version)
    )""",
    "CREATE TABLE deals (id INTEGER PRIMARY KEY, key INTEGER NOT NULL UNIQUE)",
    # AUTOINCREMENT: the number of a game that was dropped is never given to another.
    """CREATE TABLE games (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key INTEGER NOT NULL UNIQUE,
        deal INTEGER NOT NULL REFERENCES deals,
        board INTEGER NOT NULL REFERENCES boards,
        counts INTEGER NOT NULL,
        rounds INTEGER NOT NULL,
        truncated INTEGER NOT NULL,
        finished INTEGER NOT NULL,
        seats BLOB NOT NULL
    )""",
    # Apart from `games`, so that standings read a tenth of the file.
    """CREATE TABLE moves (
        game INTEGER PRIMARY KEY REFERENCES games,
        seed TEXT NOT NULL,
        transcript BLOB NOT NULL
    )""",
    """CREATE TABLE appearances (
        bot INTEGER NOT NULL REFERENCES bots,
        game INTEGER NOT NULL REFERENCES games,
        PRIMARY KEY (bot, game)
    ) WITHOUT ROWID""",
    """CREATE TABLE faults (
        game INTEGER NOT NULL REFERENCES games,
        seat INTEGER NOT NULL,
        bot INTEGER NOT NULL REFERENCES bots,
        kind TEXT NOT NULL,
        message TEXT NOT NULL,
        move INTEGER NOT NULL,
        round INTEGER NOT NULL,
        phase TEXT NOT NULL,
        PRIMARY KEY (game, seat)
    )""",
    "CREATE INDEX faults_by_bot ON faults (bot, game)",
)

# `games.seats` holds one of these for each seat. NumPy reads a million games of them at once,
# where a row for each seat would take ten times as long. The codes suit `struct` and NumPy alike.
SEAT_FIELDS = (
    ("bot", "H"),
    ("place", "B"),
    ("start", "B"),
    ("faulted", "B"),
    ("powered", "H"),
    ("money", "i"),
    ("decisions", "I"),
    ("think_time", "f"),
    ("longest_think", "f"),
    ("cpu_time", "f"),  # NaN when it is not known
)
SEAT = struct.Struct("<" + "".join(code for _, code in SEAT_FIELDS))


def pack_seat(bot: int, seat: SeatRecord) -> bytes:
    return SEAT.pack(
        bot,
        seat.place,
        seat.start,
        seat.fault is not None,
        seat.powered,
        seat.money,
        seat.decisions,
        seat.think_time,
        seat.longest_think,
        math.nan if seat.cpu_time is None else seat.cpu_time,
    )


def unpack_seats(
    packed: bytes, bots: Mapping[int, tuple[str, str]], faults: Mapping[int, Fault]
) -> Iterator[SeatRecord]:
    """`bots` gives a name and a version by id, and `faults` is by seat."""
    for seat, fields in enumerate(SEAT.iter_unpack(packed)):
        bot, place, start, faulted, powered, money, decisions, think, longest, cpu = fields
        if faulted != (seat in faults):
            raise ValueError(f"the fault of seat {seat} is only half there")
        if not math.isfinite(think + longest) or math.isinf(cpu):
            raise ValueError(f"the times of seat {seat} are not numbers")
        name, version = bots[bot]
        times = round(think, 6), round(longest, 6), None if math.isnan(cpu) else round(cpu, 6)
        yield SeatRecord(
            name, version, place, powered, money, start, faults.get(seat), decisions, *times
        )
