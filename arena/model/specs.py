"""What the referee needs to play a game: plain values that can be sent to any worker."""

import math
import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arena.model.ranges import Range
from powergrid import Board, Phase, Rules


@dataclass(frozen=True)
class Clocks:
    """Time limits in seconds. `math.inf` turns one off."""

    move: float = 1.0
    bank: float = 10.0
    start: float = 30.0


NO_CLOCKS = Clocks(math.inf, math.inf, math.inf)


# A module's own path, and the kept copy that is run in its place, by its name if that is known.
Copies = Mapping[str, tuple[Path, Path]]


@dataclass(frozen=True)
class Plugin:
    """A bot that an installed package offers."""

    name: str
    copies: Copies = field(default_factory=dict, hash=False, repr=False)


@dataclass(frozen=True)
class File:
    """A bot in a Python file. The class may go unnamed when the file defines only one."""

    path: Path
    class_name: str | None = None
    env: Mapping[str, str] = field(default_factory=dict, hash=False)  # for its own process
    copies: Copies = field(default_factory=dict, hash=False, repr=False)


@dataclass(frozen=True)
class Command:
    """A program that serves `BotService` on `$ARENA_LISTEN`, or that speaks on its stdio."""

    argv: tuple[str, ...]
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    protocol: str = "grpc"  # or "stdio"
    build: str = ""  # for the shell, to make the program from the bot's `include`


@dataclass(frozen=True)
class Address:
    """A running `BotService`. `token_env` names the variable that holds its bearer token."""

    target: str
    tls: bool = False
    ca: Path | None = None
    token_env: str | None = None


@dataclass(frozen=True)
class Connection:
    """An entrant's bot, which only the server can reach. `open` gives a new `Stream` to it."""

    open: Callable[[], Any]


@dataclass(frozen=True)
class Object:
    """A `Bot` class or instance, or a function that makes a bot. It plays only in this process."""

    value: Any


@dataclass(frozen=True)
class Human:
    """A person. Whoever shows them the game supplies their moves."""


@dataclass(frozen=True)
class Caller:
    """A player whose moves the referee's caller supplies: an RL agent, or a stored game's seat."""


@dataclass(frozen=True)
class Takeover:
    """Two bots in one seat: `other` plays these phases for `bot`."""

    bot: "BotSpec"
    other: "BotSpec"
    phases: tuple[Phase, ...]


@dataclass(frozen=True)
class Broken:
    """A bot that cannot play. `cause` is in our own words, and `detail` may quote the bot."""

    cause: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


PythonSource = Plugin | File | Object
Source = PythonSource | Command | Address | Connection | Human | Caller | Takeover | Broken


@dataclass(frozen=True)
class Kept:
    """Where to find the bundle of a bot, and the files that it was made from."""

    store: Path
    home: Path  # the bot's folder, whatever is in it by now
    earlier: bool = False  # than the version in that folder
    newer: tuple[Path, ...] = ()  # files of a later version, which this one must not see


@dataclass(frozen=True)
class BotSpec:
    """One version of one bot, and how to reach it."""

    name: str
    source: Source
    version: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    isolate: bool = True
    include: tuple[Path, ...] = ()
    memory: int | None = None  # resident bytes
    cpus: float | None = None
    gpus: float = 0
    bundle: str = ""  # the digest of its kept files, if any are kept
    label: str | None = None  # its author's `version`, or ""; None until it is versioned
    folder: Path | None = None  # of a bot that is a whole folder; `include` then lists its files
    keep_files: bool = True  # false for `bundle = false`
    keep_versions: int = 0
    kept: Kept | None = None
    tune: Mapping[str, Range] = field(default_factory=dict)  # for `arena tune` alone
    cwd: Path | None = None  # for its process, in place of the usual one
    sandbox: bool = False  # its code runs only in a sandbox
    mount: Path | None = None  # what its sandbox shows as /bot; its paths are then those in there
    baseline: bool = False  # the others are marked against it
    owner: str | None = None  # of a bot that a league takes from a contest
    shown: str | None = None  # what that contest's organiser shows in place of its name and owner

    @property
    def private(self) -> bool:
        """Whether what it says is for its owner and the organiser alone."""
        return self.sandbox or self.owner is not None

    def broken(self, cause: str, detail: str = "") -> "BotSpec":
        """This bot with nothing to run."""
        who = {key: getattr(self, key) for key in ("sandbox", "baseline", "owner", "shown")}
        return BotSpec(self.name, Broken(cause, detail), self.version, **who)

    @staticmethod
    def of(bot: object) -> "BotSpec":
        """The spec of a Python object, named after its class. A spec is returned as it is."""
        if isinstance(bot, BotSpec):
            return bot
        return BotSpec(getattr(bot, "__name__", type(bot).__name__), Object(bot), isolate=False)


def token_names(bots: Iterable[BotSpec]) -> list[str]:
    """The environment variables that hold remote bots' tokens."""
    sources = (bot.source for bot in bots)
    return [s.token_env for s in sources if isinstance(s, Address) and s.token_env]


@dataclass(frozen=True)
class GameSpec:
    """One game to play. `bots` says who sits in each seat, with their options."""

    # Only a schedule's games have these two, of 63 bits each. The key comes from what the game is,
    # never from its place in the schedule. Games that share a deal have the same `deal`, which
    # reveals nothing about the seed.
    key: int = field(default=0, kw_only=True)
    deal: int = field(default=0, kw_only=True)
    seed: int
    board: Board
    rules: Rules
    clocks: Clocks
    bots: tuple[BotSpec, ...]

    @property
    def bot_seeds(self) -> tuple[int, ...]:
        return bot_seeds(self.seed)[: len(self.bots)]


def bot_seeds(seed: int) -> tuple[int, ...]:
    """Each seat's seed. A bot cannot work out another's, or a large game seed, from its own.

    Debugging a stored game relies on them, so they are part of the results format.
    """
    import hashlib  # a bot's own process imports this module, and can do without OpenSSL

    numbers = struct.unpack(">8Q", hashlib.sha512(b"bots %x" % seed).digest())
    return tuple([number >> 11 for number in numbers])  # 53 bits suit JSON
