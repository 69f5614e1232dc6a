"""A checked league, its addresses and its files, as plain values.

The defaults are those of the league file.
"""

import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path, PurePosixPath
from typing import Annotated, NamedTuple, Self

import powergrid
from arena.errors import InputError, suggestion
from arena.model.bots import Address, BotSpec, Clocks, Failed, name_key
from arena.model.keys import Size, Texts, Via, Whole, count, deadline, flag, key
from powergrid import Board, Rules

MAX_BOTS = 1000
MAX_VERSIONS = 4000  # in one fit: memory for rating grows with its square
MAX_GAMES = 10_000_000

# These limits and defaults of `ArenaService` are fixed. Others are in `Server`.
DEFAULT_ADDRESS = "127.0.0.1:50050"
GAMES_PER_BOT = 200  # where the league does not say
GAMES_PER_NEWCOMER = 100  # likewise, on a continuous ladder
SUBMISSIONS_PER_DAY = 20  # likewise
MAX_MESSAGE_BYTES = 64 * 2**10  # to the server
MAX_VERSION_LENGTH = 64
MAX_BOT_TOKEN_LENGTH = 1024
USUAL_SEATS, MAX_SEATS = 4, 16  # that one bot plays at once
CHUNK_BYTES = 60 * 2**10  # of an upload or a download, in one message
UPLOAD_PAUSE = 60  # seconds, at most, between two messages of an upload
USUAL_PAGE, MAX_PAGE = 50, 200  # games

IP = IPv4Address | IPv6Address
UNIX = "unix:"

_MAX_SOCKET_PATH = 100  # bytes; the system's limit for a socket is a little more
_ENDPOINT = re.compile(
    r"(?:(?P<scheme>grpcs?)://)?(?P<host>\[[^\]]+\]|[\w.-]{1,253}):(?P<port>[0-9]{1,5})/?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Server:
    """The `[server]` table, which only `arena serve` reads."""

    # These are the private targets at which a submitted bot may be dialled.
    allow: Texts = key('list targets in quotes, as in ["10.0.0.0/8"]', (), max_length=1000)
    closes: Annotated[datetime, Via(deadline)] | None = None  # always with its time zone
    continuous: bool = flag(False)  # the server never idles
    max_games: Whole = count(64, 1000)
    bots_per_owner: Whole = count(5, MAX_BOTS)
    submissions_per_minute: Whole = count(10, 100_000)
    max_watchers: Whole = count(500, 100_000)
    watch_needs_token: bool = flag(False)
    tls_cert: Path | None = key("write a path in quotes")
    tls_key: Path | None = key("write a path in quotes")
    uploads: bool = flag(False)
    dial_in: bool = flag(True)  # false takes no bot that plays elsewhere, dialled in or hosted
    sandbox: bool = flag(True)  # for uploads
    max_upload: Size = 50 * 2**20
    storage_per_owner: Size = 2**30
    submissions_per_day: Whole | None = count(None, 100_000)
    about: Path | None = key('write the path of a Markdown file in quotes, such as "rules.md"')

    @property
    def daily_limit(self) -> int | None:
        """The submissions that one owner may make in a day. A ladder always has a limit."""
        return self.submissions_per_day or (SUBMISSIONS_PER_DAY if self.continuous else None)

    @property
    def closed(self) -> bool:
        """Whether the deadline for submissions has passed."""
        return self.closes is not None and time.time() > self.closes.timestamp()


def _both_boards() -> tuple[Board, ...]:
    return tuple(map(powergrid.load_board, powergrid.BOARDS))


@dataclass(frozen=True)
class League:
    """Who plays, and how. Change one with `dataclasses.replace`."""

    name: str = "League"
    bots: tuple[BotSpec, ...] = ()
    seed: int | None = None
    seats: int = 4
    boards: tuple[Board, ...] = field(default_factory=_both_boards)
    games_per_bot: int | None = None
    shared_deals: bool = False
    schedule: str = "round_robin"  # the name under which a plugin offers it
    forfeit: bool = False  # no game is postponed, and no bot that fails to load stops a run
    sandbox: bool = False  # bots are sandboxed unless they say otherwise, so it must work
    failed: tuple[Failed, ...] = ()
    contests: tuple[Path, ...] = ()  # the results that its `entrants` name
    carried: tuple[BotSpec, ...] = ()  # the bots of those contests, which a server keeps apart
    keep_versions: Mapping[str, int] = field(default_factory=dict)  # by the bot's name
    anchor: str | None = None
    rules: Rules = field(default_factory=Rules)
    clocks: Clocks = field(default_factory=Clocks)
    server: Server = field(default_factory=Server)
    path: Path | None = field(default=None, compare=False)  # of its file
    notes: tuple[str, ...] = ()  # sentences about the file that whoever runs it should see

    @property
    def gauntlet(self) -> bool:
        """Whether each bot plays only against the baselines."""
        return self.schedule == "gauntlet"

    def find(self, name: str) -> BotSpec | None:
        """The bot of this name, in whatever letter case."""
        key = name_key(name)
        for bot in self.bots:
            if key in (name_key(bot.name), name_key(bot.shown or bot.name)):
                return bot
        return None

    def bot(self, name: str) -> BotSpec:
        """As `find`, but a name that is not there is an `InputError`."""
        if bot := self.find(name):
            return bot
        hint = suggestion(name, [bot.name for bot in self.bots])
        raise InputError(f"the league has no bot named {name!r}. {hint}")

    @property
    def listed(self) -> tuple[BotSpec | Failed, ...]:
        """Every bot that has a row in the table."""
        return self.bots + self.failed

    def without(self, names: Collection[str]) -> "League":
        """The league less some bots. If one is the anchor, the field's mean takes its place."""
        bots = tuple(bot for bot in self.bots if bot.name not in names)
        return replace(self, bots=bots, anchor=None if self.anchor in names else self.anchor)


class LeagueFiles(NamedTuple):
    """A results file, and the paths beside it. None of them need exist."""

    results: Path
    secrets: Path
    bundles: Path
    logs: Path

    @classmethod
    def of(cls, results: Path) -> Self:
        return cls(results, *map(results.with_suffix, (".secrets", ".bundles", ".logs")))


class Endpoint(NamedTuple):
    host: str  # an IPv6 address has no brackets here
    port: int
    tls: bool | None  # None when no scheme was written

    @property
    def target(self) -> str:
        """As gRPC and URLs write it."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def endpoint(text: str) -> Endpoint:
    """Read HOST:PORT, after an optional grpc:// or grpcs://. Port 0 asks for any free one."""
    match = _ENDPOINT.fullmatch(text.strip())
    if not match or int(match["port"]) > 65535 or not _is_host(match["host"]):
        page = " for gRPC, but a web page's" if re.match(r"(?i)\s*https?://", text) else ""
        raise InputError(
            f"{text[:300]!r} is not an address{page}. Write HOST:PORT, as in 127.0.0.1:50051 or "
            "[::1]:50051, after grpc:// if you like, or grpcs:// for TLS"
        )
    tls = match["scheme"].lower() == "grpcs" if match["scheme"] else None
    return Endpoint(match["host"].strip("[]").lower(), int(match["port"]), tls)


def read_address(text: str, ca: str = "", token_env: str | None = None) -> Address:
    where = endpoint(text)
    if not where.port:
        raise InputError("a bot cannot be at port 0. Write the port that it listens on")
    if ca and not where.tls:
        raise InputError(f"ca is for TLS. Write grpcs://{where.target}, or remove ca")
    return Address(where.target, bool(where.tls), ca, token_env)


def read_target(text: str) -> Address:
    """A submitted address. Of gRPC's own schemes, only a socket's path gets through."""
    path = text.strip().removeprefix("grpc://")
    if not path.startswith(UNIX):
        found = read_address(text)
        if not re.fullmatch(r"[\w.:%\[\]-]+", found.target, re.ASCII):  # it goes into a header
            raise InputError("write the bot's host in ASCII: a name in another script as xn--...")
        return found
    path = "/" + path.removeprefix(UNIX).lstrip("/") if path.startswith(f"{UNIX}/") else ""
    # gRPC reads a target as a URI, in which these would make it another path than the one judged.
    if not (path and path.isprintable()) or set(path) & set("%?#") or ".." in path.split("/"):
        raise InputError("write a socket as unix: and its plain path from the root")
    if len(path.encode()) > _MAX_SOCKET_PATH:
        raise InputError(f"a socket's path may have {_MAX_SOCKET_PATH} bytes")
    return Address(f"{UNIX}{PurePosixPath(path)}")


def written_address(address: Address) -> str:
    """The reverse of `read_target`."""
    scheme = "" if address.target.startswith(UNIX) else "grpcs://" if address.tls else "grpc://"
    return scheme + address.target


def is_loopback(host: str) -> bool:
    """Without a look-up, so any name but "localhost" is taken to lead elsewhere."""
    try:
        return parse_ip(host).is_loopback
    except ValueError:
        return host == "localhost"


def parse_ip(text: str) -> IP:
    ip = ip_address(text.partition("%")[0])
    return ip.ipv4_mapped or ip if isinstance(ip, IPv6Address) else ip


def _is_host(host: str) -> bool:
    if not host.startswith("["):
        # gRPC would take these for its own schemes, and "unix:80" for a socket's path.
        return host.lower() not in ("unix", "unix-abstract", "vsock", "dns", "xds", "ipv4", "ipv6")
    try:
        IPv6Address(host[1:-1])
    except ValueError:
        return False
    return True


class ContestSettings(NamedTuple):
    """Who may see a contest's page, and its TLS. These are known before the server starts."""

    watch_needs_token: bool = False
    waive_tls: bool = False  # Tokens may travel in the clear.
    cert: str = ""  # the paths of the certificate and its key, if the page has HTTPS
    key: str = ""
    host: str = ""  # the name that the certificate is for


class ServiceAddress(NamedTuple):
    """How the page and the entrants reach the server. This is known once it listens."""

    target: str  # its gRPC service, on loopback and without TLS
    command: str  # what an entrant would type to enter
    key: str = ""  # With this secret, the page tells the server when an upload reached it.
