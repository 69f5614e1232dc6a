"""A bot and a game before they are played: plain values that can be sent to another process."""

import functools
import json
import math
import os
import posixpath
import re
import struct
import unicodedata
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from arena.errors import InputError
from arena.model.receipts import Receipt
from powergrid import Board, Phase, Rules

DIGEST = re.compile("[0-9a-f]{64}")
MAX_NAME_LENGTH = 64
LOCAL_OWNER = "local"  # owns every bot on a server that has issued no tokens
NUMBERED = re.compile(r"(.+)@([0-9]{1,9})")  # a version of a bot, such as mine@3
EARLIER = re.compile(r"(.+)@(previous|[0-9]{1,9})", re.IGNORECASE)  # that, or mine@previous

# Controls, format characters (direction overrides among them), surrogates, private use, and line
# breaks. Unassigned characters pass: they may be newer than this Python.
_REFUSED = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
# Persian, the Indic scripts and emoji need the joiners, and flags need the tags.
_NEEDED = re.compile("[\u200c\u200d\U000e0020-\U000e007f]")
# What is allowed but draws nothing: those, variation selectors, fillers and the blank in Braille.
_UNSEEN = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200c\u200d\u2065\u2800\u3164\ufe00-\ufe0f"
    "\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]"
)


class Entry(NamedTuple):
    """One file of a bundle. Its path is relative, with `/` between its parts and no `..`."""

    path: str
    mode: int  # 0o644 or 0o755
    size: int
    digest: str


@dataclass(frozen=True, eq=False)
class Bundle:
    """A list of files with their digests. It is stored as its `manifest`."""

    files: tuple[Entry, ...] = ()
    folder: str = "."  # the bot works here; some of its files may lie beside or above this
    bot: Mapping[str, Any] = field(default_factory=dict)  # how to start it, and its options

    @functools.cached_property
    def manifest(self) -> bytes:
        parts = {"files": sorted(self.files), "folder": self.folder, "bot": self.bot}
        return json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()

    @functools.cached_property
    def digest(self) -> str:
        import hashlib  # a bot's own process imports this module, and can do without OpenSSL

        return hashlib.sha256(self.manifest).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bundle) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_manifest, (self.manifest,)  # it goes to a worker with every batch of games

    def relative(self, entry: Entry) -> str:
        """The path of one of its files, as the bot sees it from its folder."""
        return posixpath.relpath(f"/{entry.path}", f"/{self.folder}")


@functools.lru_cache(maxsize=1024)
def parse_manifest(manifest: bytes) -> Bundle:
    """Raises `ValueError` for a manifest that names anything outside its folder."""
    try:
        parts = json.loads(manifest)
        files = tuple(Entry(*row) for row in parts["files"])
        bundle = Bundle(files, parts["folder"], dict(parts["bot"]))
        paths = [Path(bundle.folder), *(Path(entry.path) for entry in files)]
        valid = all(DIGEST.fullmatch(entry.digest) for entry in files)
    except (KeyError, TypeError) as error:
        raise ValueError("it is not a manifest") from error
    if not valid or any(path.anchor or os.pardir in path.parts for path in paths):
        raise ValueError("it names a file outside its folder")
    return bundle


@dataclass(frozen=True)
class Files:
    """A bot's bundle, and where the contents of its files are.

    They are at their `origins` when the bot has just been read, and in a `store` once it is kept.
    """

    bundle: Bundle
    home: Path | None = None  # the author's folder; an archive or an earlier version has none
    root: Path | None = None  # where it was read, if the bot is a whole folder or an archive
    store: Path | None = None
    origins: Mapping[str, Path] = field(default_factory=dict, compare=False, repr=False)
    # Installed libraries and secrets, by their paths from `home`. They are linked, never copied.
    links: Mapping[str, Path] = field(default_factory=dict, compare=False, repr=False)
    in_place: bool = False  # with `bundle = false`, it plays in its `home`
    written_in: Path | None = None  # the folder of its league file, or of the command line

    def origin(self, entry: Entry) -> Path:
        """Where to read one of its files."""
        if entry.digest in self.origins or self.store is None:
            return self.origins[entry.digest]
        return self.store / "files" / entry.digest

    def located(self, value: Any) -> Any:
        """An option, a variable or a command's word, with any path in it leading into the bundle.

        A path from the bot's own folder does that as it is. The manifest lists the others.
        """
        if not (paths := self.bundle.bot.get("paths")):
            return value
        if isinstance(value, Mapping):
            return {key: self.located(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.located(item) for item in value]
        if not isinstance(value, str):
            return value
        flag, text = split_flag(value)
        if text not in paths:
            return value
        if self.in_place and self.home:
            return flag + os.path.normpath(self.home / paths[text])
        return f"{flag}{paths[text]}"


def split_flag(word: str) -> tuple[str, str]:
    """Take "--weights=w.json" apart, into "--weights=" and its value."""
    if word.startswith("-") and "=" in word:
        flag, _, value = word.partition("=")
        return f"{flag}=", value
    return "", word


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, or else a few `choices`. `start` is None until it is known."""

    low: float = 0
    high: float = 1
    log: bool = False  # equal steps are equal ratios
    choices: tuple[Any, ...] = ()
    start: Any = None

    @property
    def whole(self) -> bool:
        """Whole bounds mean whole numbers, unless the bot is known to start from a fraction."""
        fraction = isinstance(self.start, float) and not self.start.is_integer()
        return isinstance(self.low, int) and isinstance(self.high, int) and not fraction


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
    storage: int | None = None  # bytes, for all of its owner's builds; only a trial has this limit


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
    receipt: Receipt | None = field(default=None, compare=False)  # of a bot that was handed in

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
    def reason(self) -> str:
        """For the organiser. A team's status, such as "refused", is not clear from the detail."""
        has_status = self.bot.receipt and self.bot.receipt.status
        return str(self) if has_status else self.detail or self.cause

    @property
    def note(self) -> str:
        return f"{self.bot.shown or self.bot.name} is left out: {self.reason}"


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


def clean_name(text: str) -> str:
    """A name as it is stored and shown. Raises `InputError` if it cannot be one."""
    too_long = InputError(f"a name may have at most {MAX_NAME_LENGTH} characters")
    if len(text) > 8 * MAX_NAME_LENGTH:
        raise too_long
    for character in _NEEDED.sub("", text):
        if unicodedata.category(character) in _REFUSED:
            raise InputError(
                f"a name cannot hold the control or invisible character U+{ord(character):04X}"
            )
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if len(name) > MAX_NAME_LENGTH:
        raise too_long
    if not name_key(name):
        raise InputError("a name needs at least one visible character")
    return name


def name_key(name: str) -> str:
    """Equal for names that differ only by case, Unicode form, spacing or unseen characters."""
    seen = unicodedata.normalize("NFKD", _UNSEEN.sub("", name))
    return " ".join(unicodedata.normalize("NFKC", seen.casefold()).casefold().split())


def without_number(name: str) -> str:
    """`mine` for `mine@3`, which is the name of its third version."""
    return found[1] if (found := NUMBERED.fullmatch(name)) else name


def with_suffix(name: str, suffix: str) -> str:
    """The name is cut short if there is no room for both."""
    return name[: MAX_NAME_LENGTH - len(suffix)] + suffix


def free_name(wanted: str, taken: Container[str]) -> str:
    """`wanted`, or else the first of "wanted-2", "wanted-3"... whose `name_key` is not taken."""
    name, number = wanted, 1
    while name_key(name) in taken:
        number += 1
        name = f"{wanted[: MAX_NAME_LENGTH - 5]}-{number}"
    return name
