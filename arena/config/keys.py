"""The keys of a league file. Those of `[server]` are in `Server`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from arena.errors import suggestion
from arena.loading.description import BotConfig
from arena.model.keys import (
    Number,
    Seconds,
    Size,
    Text,
    Texts,
    Via,
    Whole,
    count,
    flag,
    key,
    keys_of,
    text,
    word,
)
from arena.model.league import MAX_BOTS, MAX_GAMES, League, Server
from arena.model.specs import Clocks
from powergrid import Rules

MAX_BOARDS = 16
MAX_FILE_SIZE = 2**20

_SYNONYMS = {
    "players": "seats",
    "games": "games_per_bot",
    "map": "boards",
    "maps": "boards",
    "path": "file",
    "cmd": "command",
    "url": "address",
    "token": "token_env",
    "timeout": "move",
    "deadline": "closes",
    "params": "options",
    "args": "options",
}
# What people look for in the file, though it is done elsewhere.
_ELSEWHERE = {
    "exclude": "To leave a bot out, move it away or start its folder's name with a dot",
    "workers": "Give it to the command: --workers N",
    "port": "Give it to 'arena serve': --listen HOST:PORT",
    "listen": "Give it to 'arena serve': --listen HOST:PORT",
    "tokens": "'arena token issue' makes them",
}


def _label(value: object) -> str:
    if (
        not isinstance(version := text(value), str)
        or len(version) > 40
        or not version.isprintable()
    ):
        raise ValueError("write at most 40 visible characters")
    return version.strip()


@dataclass(frozen=True)
class LeagueConfig:
    name: Text | None = key("write the league's name in quotes")
    seed: Whole | None = key("write a whole number, or leave it out", gt=-(2**256), lt=2**256)
    seats: Whole = count(League.seats, 6, least=2)
    boards: Texts | None = key(
        f'list 1 to {MAX_BOARDS} boards, as in ["north_america", "europe"]',
        min_length=1,
        max_length=MAX_BOARDS,
    )
    games_per_bot: Whole | None = count(None, MAX_GAMES)
    deals: Annotated[Literal["independent", "shared"], Via(word)] = key(
        'write "independent" or "shared"', "independent"
    )
    schedule: Text = key(
        'write "round-robin", "gauntlet" or the name of a plugin\'s schedule', League.schedule
    )
    forfeit: bool = flag(False)
    sandbox: bool = flag(False)
    anchor: Text | None = key("write one bot's name in quotes")
    rules: dict[str, Any] = key("put the rule options under a line [rules]", {})
    clock: dict[str, Any] = key("put move, bank and start under a line [clock]", {})
    server: dict[str, Any] = key("put the server's settings under a line [server]", {})
    bots: list[Any] = key(
        f"start each bot with a line [[bots]], in double brackets; at most {MAX_BOTS:,} of them",
        [],
        max_length=MAX_BOTS,
    )


@dataclass(frozen=True)
class ClockConfig:
    move: Seconds = Clocks.move
    bank: Seconds = Clocks.bank
    start: Seconds = key("loading takes time: write more than 0", Clocks.start, gt=0)


@dataclass(frozen=True)
class EntryConfig:
    """The keys of a `[[bots]]` entry that say how the league treats its bots.

    The entry's other keys describe the bot, and are those of `BotConfig`.
    """

    name: Text | None = key("write the bot's name in quotes")
    files: Text | None = key('write one pattern in quotes, such as "submissions/*/bot.py"')
    entrants: Text | None = key('write a contest\'s league file in quotes: "contest.toml"')
    version: Annotated[str, Via(_label)] = key('write a label, such as "v2"', "")
    keep_versions: Whole = count(0, 100, least=0)
    baseline: bool = flag(False)
    bundle: bool = flag(True)
    isolate: bool | None = flag(None)
    sandbox: bool | None = flag(None)
    memory: Size | None = None
    cpus: Number | None = key("write a number above 0, up to 1,024", gt=0, le=1024)
    gpus: Number = key("write a number from 0 to 64", 0, ge=0, le=64)


ENTRY_KEYS = (*keys_of(EntryConfig), *keys_of(BotConfig))


def unknown_key(name: str, keys: Collection[str]) -> str:
    """What to say of a key that its table does not have."""
    homes: dict[str, Collection[str]] = {
        "at the top of the file, above the first line in [brackets]": keys_of(LeagueConfig),
        "under [rules]": Rules().to_dict(),
        "under [clock]": keys_of(ClockConfig),
        "under [server]": keys_of(Server),
        "under a [[bots]] line": ENTRY_KEYS,
    }
    meant = _SYNONYMS.get(name, name)
    for home, others in homes.items():
        if name in others:
            return f"this key belongs {home}"
        if meant in others and meant not in keys:
            return f"there is no such key. Did you mean {meant!r}, {home}?"
    return f"there is no such key. {_ELSEWHERE.get(name) or suggestion(meant, keys)}"
