"""A checked league, as plain values. The defaults are those of the league file."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated

import powergrid
from arena.errors import InputError, suggestion
from arena.model.keys import Size, Texts, Via, Whole, count, deadline, flag, key
from arena.model.names import name_key
from arena.model.specs import BotSpec, Clocks, Failed
from powergrid import Board, Rules

MAX_BOTS = 1000
MAX_VERSIONS = 4000  # of all bots, current or not: memory for rating grows with its square
MAX_GAMES = 10_000_000


@dataclass(frozen=True)
class Server:
    """The `[server]` table, which only `arena serve` reads."""

    # These are the private targets at which a submitted bot may be dialled.
    allow: Texts = key('list targets in quotes, as in ["10.0.0.0/8"]', (), max_length=1000)
    closes: Annotated[datetime, Via(deadline)] | None = None  # always with its time zone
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
        named = (b for b in self.bots if key in (name_key(b.name), b.shown and name_key(b.shown)))
        return next(named, None)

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
