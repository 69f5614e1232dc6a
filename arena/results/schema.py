"""The tables of a results file, and how a game's seats are packed. See also docs/results.md.

A change to a released format needs a new `FORMAT`, and a step in `migrate.py`. The types are held
by CHECKs, since STRICT tables need SQLite 3.37 and RHEL 9 has 3.34.
"""

import math
import sqlite3
import struct
from collections.abc import Iterator, Mapping, Sequence

from arena.model.games import Fault, SeatRecord

APPLICATION_ID = int.from_bytes(b"PGAr", "big")
FORMAT = 3

# Times are Unix times, and a column that is named after a table holds an id of it. Every `details`
# is reserved. A comment in here must hold no semicolon.
SCHEMA = """
-- Each value is JSON. The keys `settings`, `seed` and `secret` are the league's, and the others are
-- a run's own.
CREATE TABLE league (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL CHECK (typeof(value) = 'text')
) WITHOUT ROWID;

-- The first name never changes, since tokens are issued to it. `deadline` is an extension, and
-- `banned` is reserved.
CREATE TABLE owners (
    id INTEGER PRIMARY KEY,
    first_name TEXT NOT NULL UNIQUE CHECK (typeof(first_name) = 'text'),
    name TEXT NOT NULL CHECK (typeof(name) = 'text'),
    hidden INTEGER NOT NULL DEFAULT 0 CHECK (hidden IN (0, 1)),
    deadline INTEGER CHECK (typeof(deadline) IN ('integer', 'null')),
    banned INTEGER CHECK (typeof(banned) IN ('integer', 'null')),
    details TEXT NOT NULL DEFAULT '{}'
);

-- The first name never changes, since the keys of games come from it.
CREATE TABLE bots (
    id INTEGER PRIMARY KEY,
    first_name TEXT NOT NULL UNIQUE CHECK (typeof(first_name) = 'text'),
    name TEXT NOT NULL CHECK (typeof(name) = 'text'),
    hidden INTEGER NOT NULL DEFAULT 0 CHECK (hidden IN (0, 1))
);
CREATE INDEX bots_by_name ON bots (name);

-- No row is ever deleted, so the ids run from 1 without a gap.
--   number: the N of NAME@N
--   current, counts: whether it is in the table, and whether its games are rated
--   bundle: the digest of its newest code
--   private: whether what it says is only for its owner and the organiser
--   sandboxed: whether it has ever run confined
--   failure: why it could not be loaded
--   archived: its last figures as JSON, once it has left the ratings
--   status, handed_in, late: reserved
CREATE TABLE versions (
    id INTEGER PRIMARY KEY,
    bot INTEGER NOT NULL REFERENCES bots,
    version TEXT NOT NULL CHECK (typeof(version) = 'text'),
    number INTEGER NOT NULL CHECK (typeof(number) = 'integer'),
    owner INTEGER REFERENCES owners,
    submitted INTEGER NOT NULL DEFAULT 0 CHECK (submitted IN (0, 1)),
    current INTEGER NOT NULL DEFAULT 1 CHECK (current IN (0, 1)),
    counts INTEGER NOT NULL DEFAULT 1 CHECK (counts IN (0, 1)),
    online INTEGER CHECK (online IN (0, 1)),
    address TEXT,
    details TEXT NOT NULL DEFAULT '{}',
    arrived INTEGER CHECK (typeof(arrived) IN ('integer', 'null')),
    bundle TEXT NOT NULL DEFAULT '',
    private INTEGER NOT NULL DEFAULT 0 CHECK (private IN (0, 1)),
    sandboxed INTEGER NOT NULL DEFAULT 0 CHECK (sandboxed IN (0, 1)),
    baseline INTEGER NOT NULL DEFAULT 0 CHECK (baseline IN (0, 1)),
    failure TEXT,
    status TEXT,
    handed_in INTEGER CHECK (typeof(handed_in) IN ('integer', 'null')),
    late INTEGER CHECK (late IN (0, 1)),
    archived TEXT,
    UNIQUE (bot, version)
);
CREATE INDEX versions_by_owner ON versions (owner);
CREATE INDEX active_versions ON versions (id) WHERE archived IS NULL;
CREATE INDEX current_versions ON versions (bot) WHERE current;

-- `data` is the whole board as JSON.
CREATE TABLE boards (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    counts INTEGER NOT NULL DEFAULT 1 CHECK (counts IN (0, 1)),
    data TEXT NOT NULL
);

-- The limits are seconds, and infinite if they are off.
CREATE TABLE clocks (
    id INTEGER PRIMARY KEY,
    move REAL NOT NULL CHECK (typeof(move) = 'real'),
    bank REAL NOT NULL CHECK (typeof(bank) = 'real'),
    start REAL NOT NULL CHECK (typeof(start) = 'real'),
    UNIQUE (move, bank, start)
);

-- One version may play with many options, and from many bundles. `options` is JSON.
CREATE TABLE setups (
    id INTEGER PRIMARY KEY,
    options TEXT NOT NULL,
    bundle TEXT NOT NULL,
    UNIQUE (options, bundle)
);

CREATE TABLE deals (id INTEGER PRIMARY KEY, key INTEGER NOT NULL UNIQUE);

-- With AUTOINCREMENT, the number of a game that was dropped is never given to another. The key
-- follows from what the game is. `seats` and `setups` are packed, as `SEAT` and `SETUP` say.
CREATE TABLE games (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key INTEGER NOT NULL UNIQUE CHECK (typeof(key) = 'integer'),
    deal INTEGER NOT NULL REFERENCES deals,
    board INTEGER NOT NULL REFERENCES boards,
    counts INTEGER NOT NULL CHECK (counts IN (0, 1)),
    rounds INTEGER NOT NULL CHECK (typeof(rounds) = 'integer'),
    truncated INTEGER NOT NULL CHECK (truncated IN (0, 1)),
    finished INTEGER NOT NULL CHECK (typeof(finished) = 'integer'),
    seats BLOB NOT NULL CHECK (typeof(seats) = 'blob'),
    clock INTEGER REFERENCES clocks,
    setups BLOB
);

-- The moves are apart from the games, so that standings read a tenth of the file. The seed is
-- hexadecimal, and the other two are zlib-compressed JSON.
CREATE TABLE moves (
    game INTEGER PRIMARY KEY REFERENCES games,
    seed TEXT NOT NULL,
    transcript BLOB NOT NULL,
    notes BLOB
);

CREATE TABLE appearances (
    version INTEGER NOT NULL REFERENCES versions,
    game INTEGER NOT NULL REFERENCES games,
    PRIMARY KEY (version, game)
) WITHOUT ROWID;

-- `forfeit` is reserved.
CREATE TABLE faults (
    game INTEGER NOT NULL REFERENCES games,
    seat INTEGER NOT NULL,
    version INTEGER NOT NULL REFERENCES versions,
    kind TEXT NOT NULL,
    message TEXT NOT NULL CHECK (typeof(message) = 'text'),
    move INTEGER NOT NULL CHECK (typeof(move) = 'integer'),
    round INTEGER NOT NULL CHECK (typeof(round) = 'integer'),
    phase TEXT NOT NULL CHECK (typeof(phase) = 'text'),
    forfeit INTEGER NOT NULL DEFAULT 0 CHECK (forfeit IN (0, 1)),
    PRIMARY KEY (game, seat)
);
CREATE INDEX faults_by_version ON faults (version, game);

-- These games stay out of the table, whatever their bots and boards do. One that is played
-- again hands its key to the new game: the key moves here, and games.key becomes -id. The cause
-- is `void` or `replayed`.
CREATE TABLE exclusions (
    game INTEGER NOT NULL REFERENCES games,
    cause TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    key INTEGER,
    PRIMARY KEY (game, cause)
) WITHOUT ROWID;

-- The organiser's log. `arguments` is JSON, and `undone` is a time.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL CHECK (typeof(time) = 'integer'),
    action TEXT NOT NULL,
    arguments TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    undone INTEGER CHECK (typeof(undone) IN ('integer', 'null')),
    bot INTEGER REFERENCES bots,
    owner INTEGER REFERENCES owners
);

-- An upload has a version only once it is accepted. `judged` and `withdrawn` are times, and
-- `file_name` is reserved.
CREATE TABLE uploads (
    id INTEGER PRIMARY KEY,
    owner INTEGER NOT NULL REFERENCES owners,
    name TEXT NOT NULL,
    file_name TEXT NOT NULL DEFAULT '',
    arrived REAL NOT NULL CHECK (typeof(arrived) = 'real'),
    state TEXT NOT NULL CHECK (state IN ('waiting', 'accepted', 'refused', 'dropped')),
    judged INTEGER CHECK (typeof(judged) IN ('integer', 'null')),
    reason TEXT NOT NULL DEFAULT '',
    version INTEGER REFERENCES versions CHECK ((version IS NOT NULL) = (state = 'accepted')),
    bundle TEXT NOT NULL DEFAULT '',
    size INTEGER NOT NULL DEFAULT 0 CHECK (typeof(size) = 'integer'),
    withdrawn INTEGER CHECK (typeof(withdrawn) IN ('integer', 'null')),
    sandboxed INTEGER NOT NULL DEFAULT 1 CHECK (sandboxed IN (0, 1)),
    details TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX uploads_by_owner ON uploads (owner, arrived);
CREATE INDEX uploads_by_version ON uploads (version);

-- Each owner's last submission that was refused, whichever way it came.
CREATE TABLE refusals (
    owner INTEGER PRIMARY KEY REFERENCES owners,
    time INTEGER NOT NULL CHECK (typeof(time) = 'integer'),
    name TEXT NOT NULL,
    reason TEXT NOT NULL
)
"""
TABLES = tuple(line.split()[2] for line in SCHEMA.splitlines() if line.startswith("CREATE TABLE"))
CREATE = f"{SCHEMA}; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}"

SETUP = struct.Struct("<I")  # an id of `setups`, or 0 for no options and no bundle

# `games.seats` holds one of these for each seat. NumPy reads a million games of them at once,
# where a row for each seat would take ten times as long. The codes suit `struct` and NumPy alike.
SEAT_FIELDS = (
    ("bot", "I"),  # an id of `versions`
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


def run(connection: sqlite3.Connection, script: str) -> None:
    """Unlike `executescript`, this stays inside the transaction."""
    for statement in script.split(";"):
        connection.execute(statement)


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
    packed: bytes, bots: Sequence[tuple[str, str]], faults: Mapping[int, Fault]
) -> Iterator[SeatRecord]:
    """`bots`, each a name and a version, and `faults` are by seat."""
    for seat, fields in enumerate(SEAT.iter_unpack(packed)):
        _, place, start, faulted, powered, money, decisions, think, longest, cpu = fields
        if faulted != (seat in faults):
            raise ValueError(f"the fault of seat {seat} is only half there")
        if not math.isfinite(think + longest) or math.isinf(cpu):
            raise ValueError(f"the times of seat {seat} are not numbers")
        name, version = bots[seat]
        times = round(think, 6), round(longest, 6), None if math.isnan(cpu) else round(cpu, 6)
        yield SeatRecord(
            name, version, place, powered, money, start, faults.get(seat), decisions, *times
        )


def storable(text: str) -> str:
    """Text from a bot or a command line may hold half a surrogate pair, which SQLite refuses."""
    return text.encode(errors="backslashreplace").decode()
