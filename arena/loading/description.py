"""The one description of a bot, as a league's entry, a `bot.toml` or a command line gives it.

Here too is what every table that users write has in common: how values are read, and how all of a
file's mistakes are gathered for one message.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from arena.errors import InputError, cannot_read, suggestion
from arena.loading import paths
from arena.loading.options import check_options, check_variable, written_value
from arena.loading.ranges import check_ranges
from powergrid import SetupError
from powergrid.textfile import MaybeThousands, identifier, read_toml

BOT_TOML = "bot.toml"

_IN_BOT_TOML = ("file", "command", "protocol", "build", "options", "env", "include", "tune")
_MAX_BOT_TOML = 2**17  # bytes
_MAX_SHOWN = 50  # problems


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


def word(value: object) -> object:
    return identifier(value) if isinstance(value, str) else value


def _text(value: object) -> object:
    if isinstance(value, float):
        raise ValueError('put it in "quotes", or 1.10 would be read as 1.1')
    if isinstance(value, int | date):
        return str(value).lower()
    return value


def _shell_line(line: object) -> str:
    if not isinstance(line, str) or not line.strip() or "\0" in line:
        raise ValueError('write a command for the shell in quotes, such as "make"')
    return line.strip()


def key(fix: str, default: object = None, **limits: Any) -> Any:
    """A key of a table. `fix` says what to write when its value is refused."""
    return Field(default, description=fix, **limits)


Whole = Annotated[int, BeforeValidator(_whole)]
Number = Annotated[float, BeforeValidator(_number)]
Text = Annotated[str, BeforeValidator(_text), Field(max_length=4096, pattern="^[^\\x00]*$")]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Variable = Annotated[str, AfterValidator(check_variable)]


class Config(BaseModel):
    """A table that users write."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class BotConfig(Config):
    """A bot: where its code is, how that is started, and its options."""

    plugin: Text | None = key("write an installed bot's name in quotes")
    file: Text | None = key('write a path in quotes, such as "my_bot.py"')
    command: str | list[Text] | None = key('write "node bot.js", or a list of words in quotes')
    protocol: Annotated[Literal["grpc", "stdio"], BeforeValidator(word)] = key(
        'write "stdio" or "grpc"', "grpc"
    )
    build: Annotated[str, BeforeValidator(_shell_line)] = ""
    address: Text | None = key('write an address in quotes, such as "grpc://127.0.0.1:50051"')
    ca: Text | None = key("write a path in quotes")
    token_env: Variable | None = key("write the name of the variable that holds the token")
    options: Annotated[dict[str, Any], AfterValidator(check_options)] = key(
        "write a table, such as { playouts = 400 }", {}
    )
    tune: Annotated[dict[str, Any], BeforeValidator(check_ranges)] = {}
    env: dict[Variable, Text] = key('write a table, such as { LEVEL = "3" }', {}, max_length=1000)
    include: Texts = key('list paths in quotes, as in ["policy.npz"]', [], max_length=1000)


_Config = TypeVar("_Config", bound=Config)


def _near_key(key: str, keys: Collection[str]) -> str:
    return f"there is no such key. {suggestion(key, keys)}"


class Problems:
    """The mistakes found so far in a file, a line each. `unknown` words that of a wrong key."""

    def __init__(self, unknown: Callable[[str, Collection[str]], str] = _near_key) -> None:
        self._unknown = unknown
        self.lines: list[str] = []

    def add(self, where: str, message: str) -> None:
        self.lines.append(f"{where}: {message}")

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        """Note a refusal from the code inside, and carry on after it."""
        try:
            yield
        except (InputError, SetupError) as error:
            self.add(where, str(error))
        except OSError as error:
            self.add(where, cannot_read(error))

    def known(self, table: Mapping[str, Any], keys: Collection[str], prefix: str) -> dict[str, Any]:
        """The part of a table that has these keys, however they were spelt."""
        found = {}
        for written, value in table.items():
            key = identifier(written)
            if key not in keys:
                self.add(prefix + written[:80], self._unknown(key[:80], keys))
            elif key in found:
                self.add(prefix + written, f"{key} is set twice. Remove one")
            else:
                found[key] = value
        return found

    def read(self, config: type[_Config], table: Mapping[str, Any], prefix: str = "") -> _Config:
        """Validate a table. A refused value leaves its default, so that checking can go on."""
        values = self.known(table, config.model_fields, prefix)
        try:
            return config.model_validate(values)
        except ValidationError as refusal:
            errors = refusal.errors()
        for error in errors:
            key = str(error["loc"][0])
            if key in values:
                own = error["type"] == "value_error" and error["ctx"]["error"]
                fix = own or config.model_fields[key].description or error["msg"]
                self.add(_setting(prefix, key, values.pop(key)), str(fix))
        return config.model_validate(values)

    def raise_any(self, path: Path) -> None:
        if len(self.lines) == 1:
            raise InputError(f"{path}: {self.lines[0]}")
        if self.lines:
            shown = self.lines[:_MAX_SHOWN]
            if more := len(self.lines) - len(shown):
                shown.append(f"and {more:,} more")
            raise InputError("\n  ".join([f"{path} has {len(self.lines):,} problems:", *shown]))


def _setting(prefix: str, key: str, value: object) -> str:
    """The key, with its value where that is short and unlikely to be a secret."""
    if isinstance(value, dict | list) or key == "token_env":
        return prefix + key
    if isinstance(value, int) and value.bit_length() > 128:
        return prefix + key
    if isinstance(value, MaybeThousands):
        return f"{prefix}{key} = {value:.3f}"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return f"{prefix}{key} = {text}" if len(text) <= 40 else prefix + key


def read_bot_toml(path: Path) -> BotConfig:
    """It may be a stranger's, so it has no key that would reach beyond the bot's own folder."""
    if not paths.is_inside(path, path.parent):
        raise InputError(f"{path} is a link to a file outside the bot's folder")
    try:
        table = read_toml(path, _MAX_BOT_TOML)
    except SetupError as error:
        raise InputError(str(error)) from error
    problems = Problems()
    config = problems.read(BotConfig, problems.known(table, _IN_BOT_TOML, ""))
    problems.raise_any(path)
    if config.file is not None and config.command is not None:
        raise InputError(f"{path}: it has file and command. Keep one of them")
    for name in ("protocol", "build"):
        if name in config.model_fields_set and config.command is None:
            fix = 'Add one, such as command = "./bot"'
            raise InputError(f"{path}: {name} goes with a command. {fix}")
    return config


def written_bot_toml(config: BotConfig) -> bytes:
    table = config.model_dump(exclude_defaults=True)
    return "".join(f"{name} = {written_value(value)}\n" for name, value in table.items()).encode()
