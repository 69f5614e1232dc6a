"""The keys of a league file. A key's description is what to write when its value is refused."""

import re
from collections.abc import Collection
from datetime import date, datetime, time
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from arena.config import units
from arena.errors import suggestion
from arena.loading.description import BotConfig, Config, Number, Text, Texts, Whole, key, word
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


def deadline(value: object) -> datetime:
    """A date alone lasts until its end, and a time without a zone is this machine's."""
    try:
        if isinstance(value, str):
            text = re.sub(r"\s*(UTC|GMT|Z)$", "Z", value.strip().upper())
            value = (date if len(text) <= 10 else datetime).fromisoformat(text)
        if isinstance(value, datetime):
            return value if value.tzinfo else value.astimezone()
        if isinstance(value, date):
            return datetime.combine(value, time(23, 59, 59)).astimezone()
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError("write a date and time with its zone, such as 2030-06-30T18:00:00+02:00")


def _label(version: str) -> str:
    if len(version) > 40 or not version.isprintable():
        raise ValueError("write at most 40 visible characters")
    return version.strip()


def _count(default: int | None, most: int, least: int = 1) -> Any:
    return key(f"write a whole number from {least} to {most:,}", default, ge=least, le=most)


Seconds = Annotated[float, BeforeValidator(units.seconds)]
Size = Annotated[int, BeforeValidator(units.size)]
_PATH = "write a path in quotes"
_FLAG = "write true or false"


class LeagueConfig(Config):
    name: Text | None = key("write the league's name in quotes")
    seed: Whole | None = key("write a whole number, or leave it out", gt=-(2**256), lt=2**256)
    seats: Whole = _count(League.seats, 6, least=2)
    boards: Texts | None = key(
        f'list 1 to {MAX_BOARDS} boards, as in ["north_america", "europe"]',
        min_length=1,
        max_length=MAX_BOARDS,
    )
    games_per_bot: Whole | None = _count(None, MAX_GAMES)
    deals: Annotated[Literal["independent", "shared"], BeforeValidator(word)] = key(
        'write "independent" or "shared"', "independent"
    )
    schedule: Text = key(
        'write "round-robin", "gauntlet" or the name of a plugin\'s schedule', League.schedule
    )
    forfeit: bool = key(_FLAG, False)
    sandbox: bool = key(_FLAG, False)
    anchor: Text | None = key("write one bot's name in quotes")
    rules: dict[str, Any] = key("put the rule options under a line [rules]", {})
    clock: dict[str, Any] = key("put move, bank and start under a line [clock]", {})
    server: dict[str, Any] = key("put the server's settings under a line [server]", {})
    bots: list[Any] = key(
        f"start each bot with a line [[bots]], in double brackets; at most {MAX_BOTS:,} of them",
        [],
        max_length=MAX_BOTS,
    )


class ClockConfig(Config):
    move: Seconds = Clocks.move
    bank: Seconds = Clocks.bank
    start: Seconds = key("loading takes time: write more than 0", Clocks.start, gt=0)


class EntryConfig(Config):
    """The keys of a `[[bots]]` entry that say how the league treats its bots.

    The entry's other keys describe the bot, and are those of `BotConfig`.
    """

    name: Text | None = key("write the bot's name in quotes")
    files: Text | None = key('write one pattern in quotes, such as "submissions/*/bot.py"')
    entrants: Text | None = key('write a contest\'s league file in quotes: "contest.toml"')
    version: Annotated[Text, AfterValidator(_label)] = key('write a label, such as "v2"', "")
    keep_versions: Whole = _count(0, 100, least=0)
    baseline: bool = key(_FLAG, False)
    bundle: bool = key(_FLAG, True)
    isolate: bool | None = key(_FLAG)
    sandbox: bool | None = key(_FLAG)
    memory: Size | None = None
    cpus: Number | None = key("write a number above 0, up to 1,024", gt=0, le=1024)
    gpus: Number = key("write a number from 0 to 64", 0, ge=0, le=64)


class ServerConfig(Config):
    allow: Texts = key('list targets in quotes, as in ["10.0.0.0/8"]', [], max_length=1000)
    closes: Annotated[datetime, BeforeValidator(deadline)] | None = None
    max_games: Whole = _count(Server.max_games, 1000)
    bots_per_owner: Whole = _count(Server.bots_per_owner, MAX_BOTS)
    submissions_per_minute: Whole = _count(Server.submissions_per_minute, 100_000)
    max_watchers: Whole = _count(Server.max_watchers, 100_000)
    watch_needs_token: bool = key(_FLAG, Server.watch_needs_token)
    tls_cert: Text | None = key(_PATH)
    tls_key: Text | None = key(_PATH)
    uploads: bool = key(_FLAG, Server.uploads)
    dial_in: bool = key(_FLAG, Server.dial_in)
    sandbox: bool = key(_FLAG, Server.sandbox)
    max_upload: Size = Server.max_upload
    storage_per_owner: Size = Server.storage_per_owner


ENTRY_KEYS = (*EntryConfig.model_fields, *BotConfig.model_fields)


def unknown_key(name: str, keys: Collection[str]) -> str:
    """What to say of a key that its table does not have."""
    homes: dict[str, Collection[str]] = {
        "at the top of the file, above the first line in [brackets]": LeagueConfig.model_fields,
        "under [rules]": Rules().to_dict(),
        "under [clock]": ClockConfig.model_fields,
        "under [server]": ServerConfig.model_fields,
        "under a [[bots]] line": ENTRY_KEYS,
    }
    meant = _SYNONYMS.get(name, name)
    for home, others in homes.items():
        if name in others:
            return f"this key belongs {home}"
        if meant in others and meant not in keys:
            return f"there is no such key. Did you mean {meant!r}, {home}?"
    return f"there is no such key. {_ELSEWHERE.get(name) or suggestion(meant, keys)}"
