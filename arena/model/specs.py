"""What the referee needs to play a game: plain values that can be sent to any worker."""

import math
import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from arena.model.bundle import Files
from arena.model.names import with_suffix
from arena.model.ranges import Range
from powergrid import Board, Phase, Rules


@dataclass(frozen=True)
class Clocks:
    """Time limits in seconds. `math.inf` turns one off."""

    move: float = 1.0
    bank: float = 10.0
    start: float = 30.0


NO_CLOCKS = Clocks(math.inf, math.inf, math.inf)


@dataclass(frozen=True)
class Installed:
    """A bot that an installed package offers."""

    name: str


@dataclass(frozen=True)
class Program:
    """A bot that is started from its files: a Python `file`, or else a `command`."""

    file: str = ""  # its name in the bot's folder
    class_name: str | None = None  # needed only if the file defines several bots
    command: tuple[str, ...] = ()
    protocol: str = "grpc"  # a command serves on $ARENA_LISTEN, or speaks on its "stdio"
    build: str = ""  # for the shell, to make the command's program from its files
    env: Mapping[str, str] = field(default_factory=dict, hash=False)

    def at(self, folder: Path) -> "Program":
        """A Python bot as its driver takes it, with the full path of its file."""
        return replace(self, file=str(folder / self.file))


@dataclass(frozen=True)
class Address:
    """Where a `BotService` is. `token_env` names the variable that holds its bearer token."""

    target: str
    tls: bool = False
    ca: str = field(default="", repr=False)  # the certificates to trust, as PEM
    token_env: str | None = None


@dataclass(frozen=True)
class Remote:
    """A bot on another machine. It has an `address`, or it is an entrant's, which only the server
    can reach: then `open` gives a new stream to it."""

    address: Address | None = None
    open: Callable[[], Any] | None = None


@dataclass(frozen=True)
class Object:
    """A `Bot` class or instance, or a function that makes a bot. It plays only in this process."""

    value: Any


Source = Installed | Program | Remote | Object


class Limits(NamedTuple):
    """What a bot may use of a machine."""

    memory: int | None = None  # resident bytes
    cpus: float | None = None
    gpus: float = 0


class Takeover(NamedTuple):
    """Two bots in one seat: `other` plays these phases for `bot`."""

    bot: "BotSpec"
    other: "BotSpec"
    phases: tuple[Phase, ...]


@dataclass(frozen=True)
class BotSpec:
    """One version of one bot, and how to reach it."""

    name: str
    source: Source | None = None  # a person has none, nor has any player whose moves are supplied
    version: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    files: Files | None = None
    label: str = ""  # its author's `version`, which stands for its code
    isolate: bool = True  # it has a process of its own
    sandbox: bool = False  # its code runs only in a sandbox
    limits: Limits = field(default_factory=Limits)
    tune: Mapping[str, Range] = field(default_factory=dict)  # for `arena tune` alone
    takeover: Takeover | None = None  # `arena stats --versus` has this in place of a source
    baseline: bool = False  # the others are marked against it
    owner: str | None = None  # of a bot that a league takes from a contest
    shown: str | None = None  # what that contest's organiser shows in place of its name and owner

    @property
    def private(self) -> bool:
        """Whether what it says is for its owner and the organiser alone."""
        return self.sandbox or self.owner is not None

    @property
    def bundle(self) -> str:
        """The digest of its bundle, if it has one."""
        return self.files.bundle.digest if self.files else ""

    @property
    def program(self) -> Program | None:
        return self.source if isinstance(self.source, Program) else None

    @property
    def address(self) -> Address | None:
        return self.source.address if isinstance(self.source, Remote) else None

    @property
    def is_entrants(self) -> bool:
        """Whether it plays on an entrant's machine, so that only the server can reach it."""
        return isinstance(self.source, Remote) and self.source.address is None

    @property
    def is_python(self) -> bool:
        """Whether it is a subclass of `Bot` on this machine."""
        source = self.source
        return bool(source.file) if isinstance(source, Program) else self.is_local

    @property
    def is_local(self) -> bool:
        return isinstance(self.source, Installed | Program | Object)

    def taken_over(self, other: "BotSpec", phases: tuple[Phase, ...]) -> "BotSpec":
        """A bot that is this one, except that `other` plays these phases."""
        own, theirs = self.limits, other.limits
        cpus, gpus = max(own.cpus or 0, theirs.cpus or 0) or None, max(own.gpus, theirs.gpus)
        return BotSpec(
            with_suffix(self.name, f" ({phases[-1]})"),
            version=f"{self.version}+{other.name}@{other.version}",
            isolate=self.isolate and other.isolate,
            sandbox=self.sandbox or other.sandbox,
            limits=Limits(None, cpus, gpus),
            takeover=Takeover(self, other, phases),
        )

    @staticmethod
    def of(bot: object) -> "BotSpec":
        """The spec of a Python object, named after its class. A spec is returned as it is."""
        if isinstance(bot, BotSpec):
            return bot
        return BotSpec(getattr(bot, "__name__", type(bot).__name__), Object(bot), isolate=False)


class Failed(NamedTuple):
    """A bot that only gets a row. `cause` is in our own words, and `detail` may quote the bot."""

    bot: BotSpec
    cause: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause

    @property
    def note(self) -> str:
        return f"{self.bot.shown or self.bot.name} is left out: {self.detail or self.cause}"


def token_names(bots: Iterable[BotSpec]) -> list[str]:
    """The environment variables that hold remote bots' tokens."""
    return [bot.address.token_env for bot in bots if bot.address and bot.address.token_env]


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
    forfeits: frozenset[str] = frozenset()  # these bots lose it without being asked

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
