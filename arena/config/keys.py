"""The keys of a league file. A key's description is what to write when its value is refused."""

import re
from datetime import date, datetime, time
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from arena.config import units
from arena.loading.options import check_options, check_variable
from arena.loading.ranges import check_ranges
from arena.loading.sources import check_build, check_protocol
from arena.model.league import MAX_BOTS, MAX_GAMES, League, Server
from arena.model.specs import Clocks
from powergrid.textfile import MaybeThousands, identifier

MAX_BOARDS = 16
MAX_FILE_SIZE = 2**20


def _number(value: object) -> object:
    if isinstance(value, bool):  # which pydantic would take for 1 or 0
        raise ValueError("write a number")
    return value


def _whole(value: object) -> object:
    if isinstance(value, MaybeThousands) or (isinstance(value, str) and "." in value):
        raise ValueError("write a whole number, with digits alone: a thousand is 1000")
    return _number(value)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _word(value: object) -> object:
    return identifier(value) if isinstance(value, str) else value


def _text(value: object) -> object:
    if isinstance(value, float):
        raise ValueError('put it in "quotes", or 1.10 would be read as 1.1')
    if isinstance(value, int | date):
        return str(value).lower()
    return value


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


def _field(fix: str, default: object = None, **limits: Any) -> Any:
    return Field(default, description=fix, **limits)


def _count(default: int | None, most: int, least: int = 1) -> Any:
    return _field(f"write a whole number from {least} to {most:,}", default, ge=least, le=most)


Whole = Annotated[int, BeforeValidator(_whole)]
Number = Annotated[float, BeforeValidator(_number)]
Text = Annotated[str, BeforeValidator(_text), Field(max_length=4096)]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Seconds = Annotated[float, BeforeValidator(units.seconds)]
Variable = Annotated[str, AfterValidator(check_variable)]
_PATH = "write a path in quotes"
_FLAG = "write true or false"


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class LeagueConfig(Config):
    name: Text | None = _field("write the league's name in quotes")
    seed: Whole | None = _field("write a whole number, or leave it out", gt=-(2**256), lt=2**256)
    seats: Whole = _count(League.seats, 6, least=2)
    boards: Texts | None = _field(
        f'list 1 to {MAX_BOARDS} boards, as in ["north_america", "europe"]',
        min_length=1,
        max_length=MAX_BOARDS,
    )
    games_per_bot: Whole | None = _count(None, MAX_GAMES)
    deals: Annotated[Literal["independent", "shared"], BeforeValidator(_word)] = _field(
        'write "independent" or "shared"', "independent"
    )
    schedule: Text = _field(
        'write "round-robin", "gauntlet" or the name of a plugin\'s schedule', League.schedule
    )
    forfeit: bool = _field(_FLAG, False)
    sandbox: bool = _field(_FLAG, False)
    anchor: Text | None = _field("write one bot's name in quotes")
    rules: dict[str, Any] = _field("put the rule options under a line [rules]", {})
    clock: dict[str, Any] = _field("put move, bank and start under a line [clock]", {})
    server: dict[str, Any] = _field("put the server's settings under a line [server]", {})
    bots: list[Any] = _field(
        f"start each bot with a line [[bots]], in double brackets; at most {MAX_BOTS:,} of them",
        [],
        max_length=MAX_BOTS,
    )


class ClockConfig(Config):
    move: Seconds = Clocks.move
    bank: Seconds = Clocks.bank
    start: Seconds = _field("loading takes time: write more than 0", Clocks.start, gt=0)


class BotConfig(Config):
    name: Text | None = _field("write the bot's name in quotes")
    plugin: Text | None = _field("write an installed bot's name in quotes")
    file: Text | None = _field('write a path in quotes, such as "my_bot.py"')
    files: Text | None = _field('write one pattern in quotes, such as "submissions/*/bot.py"')
    entrants: Text | None = _field('write a contest\'s league file in quotes: "contest.toml"')
    command: str | list[Text] | None = _field('write "node bot.js", or a list of words in quotes')
    protocol: Annotated[str, BeforeValidator(check_protocol)] = "grpc"
    build: Annotated[str, BeforeValidator(check_build)] = ""
    address: Text | None = _field('write an address in quotes, such as "grpc://127.0.0.1:50051"')
    options: Annotated[dict[str, Any], AfterValidator(check_options)] = _field(
        "write a table, such as { playouts = 400 }", {}
    )
    tune: Annotated[dict[str, Any], BeforeValidator(check_ranges)] = {}
    version: Annotated[Text, AfterValidator(_label)] = _field('write a label, such as "v2"', "")
    include: Texts = _field('list paths in quotes, as in ["policy.npz"]', [], max_length=1000)
    keep_versions: Whole = _count(0, 100, least=0)
    baseline: bool = _field(_FLAG, False)
    bundle: bool = _field(_FLAG, True)
    isolate: bool | None = _field(_FLAG)
    sandbox: bool | None = _field(_FLAG)
    memory: Annotated[int, BeforeValidator(units.size)] | None = None
    cpus: Number | None = _field("write a number above 0, up to 1,024", gt=0, le=1024)
    gpus: Number = _field("write a number from 0 to 64", 0, ge=0, le=64)
    env: dict[Variable, Text] = _field(
        'write a table, such as { LEVEL = "3" }', {}, max_length=1000
    )
    ca: Text | None = _field(_PATH)
    token_env: Variable | None = _field("write the name of the variable that holds the token")


class ServerConfig(Config):
    allow: Texts = _field('list targets in quotes, as in ["10.0.0.0/8"]', [], max_length=1000)
    closes: Annotated[datetime, BeforeValidator(deadline)] | None = None
    max_games: Whole = _count(Server.max_games, 1000)
    bots_per_owner: Whole = _count(Server.bots_per_owner, MAX_BOTS)
    submissions_per_minute: Whole = _count(Server.submissions_per_minute, 100_000)
    max_watchers: Whole = _count(Server.max_watchers, 100_000)
    watch_needs_token: bool = _field(_FLAG, Server.watch_needs_token)
    tls_cert: Text | None = _field(_PATH)
    tls_key: Text | None = _field(_PATH)
    uploads: bool = _field(_FLAG, Server.uploads)
    dial_in: bool = _field(_FLAG, Server.dial_in)
    sandbox: bool = _field(_FLAG, Server.sandbox)
    max_upload: Annotated[int, BeforeValidator(units.size)] = Server.max_upload
    storage_per_owner: Annotated[int, BeforeValidator(units.size)] = Server.storage_per_owner
