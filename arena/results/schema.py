"""The results file's tables. Format 2 is format 1 with more tables and columns.

Any change to a released format needs a new number and a way to upgrade.
"""

import math
import struct
from collections.abc import Iterator, Mapping

from arena.model.record import Fault, SeatRecord

APPLICATION_ID = int.from_bytes(b"PGAr", "big")
FORMAT = 2
MAX_VERSIONS = 4000  # of all bots, current or not: memory for rating grows with its square

FORMAT_1 = (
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
FORMAT_1_NAMES = tuple(sql.split()[2] for sql in FORMAT_1 if sql.startswith("CREATE TABLE"))

# By table: each new column's name, its definition, and its value in a file of format 1.
ADDED_COLUMNS = {
    "bots": (
        (
            "arrived",  # Unix time. Format 1 has only the time of a version's first game
            "INTEGER",
            "(SELECT finished FROM main.games WHERE games.id = "
            "(SELECT min(game) FROM appearances WHERE bot = bots.id))",
        ),
        ("bundle", "TEXT NOT NULL DEFAULT ''", "''"),  # the digest of its newest one
        # Its notes, output and fault messages are for its owner and the organiser alone.
        ("private", "INTEGER NOT NULL DEFAULT 0", "owner IS NOT NULL"),
        ("baseline", "INTEGER NOT NULL DEFAULT 0", "0"),
        ("failure", "TEXT", "NULL"),  # why it could not be loaded
    ),
    "games": (
        ("clock", "INTEGER REFERENCES clocks", "NULL"),
        ("setups", "BLOB", "NULL"),  # a `SETUP` for each seat, or NULL if all would be 0
    ),
    "moves": (("notes", "BLOB", "NULL"),),  # deflated JSON: the text, by move number from 0
}

ADDED_TABLES = {
    "clocks": """(
        id INTEGER PRIMARY KEY,
        move REAL NOT NULL,
        bank REAL NOT NULL,
        start REAL NOT NULL,
        UNIQUE (move, bank, start)
    )""",
    # Apart from `bots`, since one version may play with many options, and from many bundles.
    "setups": """(
        id INTEGER PRIMARY KEY,
        options TEXT NOT NULL,
        bundle TEXT NOT NULL,
        UNIQUE (options, bundle)
    )""",
    # Games that stay out of the table whatever their bots and boards do. `cause` is 'void' or
    # 'replayed'. A replayed game hands its `key` to the new one, and has -id in `games.key`.
    "exclusions": """(
        game INTEGER NOT NULL REFERENCES games,
        cause TEXT NOT NULL,
        reason TEXT NOT NULL DEFAULT '',
        key INTEGER,
        PRIMARY KEY (game, cause)
    ) WITHOUT ROWID""",
    # The organiser's log. `arguments` is JSON, and `undone` is a time.
    "actions": """(
        id INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        action TEXT NOT NULL,
        arguments TEXT NOT NULL,
        reason TEXT NOT NULL DEFAULT '',
        undone INTEGER
    )""",
    # `kind` is 'bot' or 'owner', and `name` is as the table `bots` has it.
    "display_names": """(
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        shown TEXT,
        hidden INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (kind, name)
    ) WITHOUT ROWID""",
    # Each owner's last submission that was refused.
    "refusals": """(
        owner TEXT PRIMARY KEY,
        time INTEGER NOT NULL,
        name TEXT NOT NULL,
        reason TEXT NOT NULL
    ) WITHOUT ROWID""",
    # Accepted uploads. `size` is in bytes, and `withdrawn` is a time.
    "uploads": """(
        id INTEGER PRIMARY KEY,
        bot INTEGER NOT NULL REFERENCES bots,
        bundle TEXT NOT NULL,
        size INTEGER NOT NULL,
        time INTEGER NOT NULL,
        withdrawn INTEGER,
        sandboxed INTEGER NOT NULL DEFAULT 1
    )""",
}

SETUP = struct.Struct("<I")  # an id of `setups`, or 0 for no options and no bundle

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


def storable(text: str) -> str:
    """Text from a bot or a command line may hold half a surrogate pair, which SQLite refuses."""
    return text.encode(errors="backslashreplace").decode()
