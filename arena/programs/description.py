"""The one description of a bot, as a league's entry, a `bot.toml` or a command line gives it.

A check of an option, a variable or a range raises `ValueError`.
"""

import json
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeGuard

from arena.errors import InputError, suggestion
from arena.model.bots import Range
from arena.model.keys import Problems, Text, Texts, Via, key, read_keys, respelt, word
from arena.programs import paths

BOT_TOML = "bot.toml"
MAX_RANGES = 500

_IN_BOT_TOML = ("file", "command", "protocol", "build", "options", "env", "include", "tune")
_MAX_BOT_TOML = 2**17  # bytes
_MAX_SIZE = 64 * 1024
_VARIABLE = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_KEY = r"\s*([^\W\d][\w-]*)\s*="
_SUFFIX = re.compile(rf":(?:([^\W\d]\w*),)?(?={_KEY})")
_MAX_COMMAS = 2000
_MAX_CHOICES = 100
_LARGEST = 10**15  # a float holds every whole number up to here
_KEYS = ("range", "log", "choices", "start")
_FORMS = 'write [0, 10], { range = [0.1, 10.0], log = true } or { choices = ["coal", "wind"] }'


def _check_options(options: object) -> dict[str, Any]:
    if not isinstance(options, dict):
        raise ValueError("write a table, such as { playouts = 400 }")
    try:
        text = json.dumps(options, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise ValueError("options hold text, finite numbers, flags, lists and tables") from None
    if len(text) > _MAX_SIZE:
        raise ValueError("the limit is 64 KB. Put larger data in a file, and list it in include")
    return dict(json.loads(text))  # plain values, as every bot gets them


def _check_variable(name: object) -> str:
    if not (isinstance(name, str) and _VARIABLE.fullmatch(name)):
        raise ValueError("a variable's name has only letters, digits and _")
    return name


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """Take "bot.py:Class,margin=8,style=wind" apart, into "bot.py:Class" and its options."""
    if not (found := _SUFFIX.search(text)):
        return text, {}
    bot = text[: found.start()] + (f":{found[1]}" if found[1] else "")
    try:
        return bot, _check_options(_read_options(text[found.end() :]))
    except ValueError as error:
        raise InputError(f"the options of {bot}: {error}") from error


def _read_options(text: str) -> dict[str, Any]:
    if len(text) > _MAX_SIZE or text.count(",") > _MAX_COMMAS:
        raise ValueError("there are too many for a command line. Put them in a league file")
    options: dict[str, Any] = {}
    pieces = text.rstrip(", ").split(",")
    while pieces:
        if not (key := re.match(_KEY, pieces[0])):
            raise ValueError(f"write {pieces[0][:40]!r} as NAME=VALUE, or put its value in quotes")
        if key[1] in options:
            raise ValueError(f"{key[1]} is set twice. Remove one")
        pieces[0] = pieces[0][key.end() :].lstrip()
        options[key[1]], used = _value(key[1], pieces)
        del pieces[:used]
    return options


def _value(key: str, pieces: list[str]) -> tuple[Any, int]:
    """The value that begins with the first piece, and how many pieces it takes up."""
    nested = pieces[0].startswith(("[", "{", '"', "'"))
    for used in range(1, len(pieces) + 1 if nested else 2):
        text = ",".join(pieces[:used]).strip()
        if nested and not text.endswith(("]", "}", '"', "'")):
            continue
        try:
            value = tomllib.loads(f"value = [{text}]")["value"]  # so that a # is no comment
            [value] = _check_options({key: value})[key]
        except (ValueError, RecursionError):
            continue
        return value, used
    if nested:
        raise ValueError(
            f"the value of {key} is not TOML. Close its brackets and put text in quotes, "
            "and quote the whole BOT for the shell"
        )
    if (text := pieces[0].strip()) in ("True", "False"):  # as text, both would be true
        raise ValueError(f"write {key}={text.lower()}")
    return text, 1


def written_value(value: object) -> str:
    """An option's value as TOML."""
    if isinstance(value, dict):
        pairs = (f"{_written_key(key)} = {written_value(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(written_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _written_key(key: str) -> str:
    return key if re.fullmatch("[A-Za-z0-9_-]+", key) else written_value(key)


def check_ranges(table: object) -> dict[str, Range]:
    """The table `tune`."""
    if not isinstance(table, dict):
        raise ValueError("write a table of ranges, such as { margin = [0, 10] }")
    if len(table) > MAX_RANGES:
        raise ValueError(f"at most {MAX_RANGES} options can be tuned at once")
    ranges = {}
    for name, written in _check_options(table).items():
        try:
            ranges[name] = _range(written if isinstance(written, dict) else {"range": written})
        except ValueError as error:
            raise ValueError(f"{name[:80]}: {error}") from None
    return ranges


def read_range(text: str) -> tuple[str, Range]:
    """One `NAME=LOW..HIGH`."""
    found = re.fullmatch(r"\s*([^\s=]+)\s*=([^=]*?[^.=])\.\.([^.=][^=]*)", text[:500])
    if not found:
        raise ValueError(
            "write NAME=LOW..HIGH, such as margin=0..10 or greed=0.5..2.0. "
            "Choices and logarithmic ranges go under [bots.tune] in a league file"
        )
    return found[1], _range({"range": [_number(found[2]), _number(found[3])]})


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= _LARGEST


def _number(text: str) -> float:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    raise ValueError(f"{text.strip()[:40]!r} is not a number. Write one such as 10 or 0.5")


def _range(written: dict[str, Any]) -> Range:
    keys = respelt(written)
    if unknown := [key for key in keys if key not in _KEYS]:
        hint = suggestion(unknown[0], _KEYS, f"It takes {', '.join(_KEYS)}")
        raise ValueError(f"there is no key {unknown[0][:80]!r}. {hint}")
    if "choices" in keys:
        return _choices(keys)
    bounds, log, start = keys.get("range"), keys.get("log", False), keys.get("start")
    if not (isinstance(bounds, list) and len(bounds) == 2):
        raise ValueError(_FORMS)
    if not all(map(is_number, bounds)):
        raise ValueError(f"the ends of a range are numbers of 15 digits at most: {_FORMS}")
    low, high = bounds
    if low >= high:
        raise ValueError(f"write the lower end first, and below the other: not {low} and {high}")
    if not isinstance(log, bool):
        raise ValueError("write log = true or log = false")
    if log and low <= 0:
        raise ValueError(f"with log = true the range must begin above 0, not at {low}")
    if start is not None and not (is_number(start) and low <= start <= high):
        raise ValueError(f"write a start from {low} to {high}, or leave it out")
    return Range(low, high, log, start=start)


def _choices(keys: dict[str, Any]) -> Range:
    choices, start = keys["choices"], keys.get("start")
    if other := next((key for key in ("range", "log") if key in keys), None):
        raise ValueError(f"it has choices and {other}. Keep one of them")
    if not (isinstance(choices, list) and 2 <= len(choices) <= _MAX_CHOICES):
        raise ValueError(f'list 2 to {_MAX_CHOICES} choices, as in ["coal", "wind"]')
    if len({json.dumps(choice, sort_keys=True) for choice in choices}) < len(choices):
        raise ValueError("a choice is listed twice. Remove one")
    if start is not None and start not in choices:
        raise ValueError("write a start that is one of the choices, or leave it out")
    return Range(choices=tuple(choices), start=start)


def _shell_line(line: object) -> str:
    if not isinstance(line, str) or not line.strip() or "\0" in line:
        raise ValueError('write a command for the shell in quotes, such as "make"')
    return line.strip()


_Variable = Annotated[str, Via(_check_variable)]


@dataclass(frozen=True)
class BotConfig:
    """A bot: where its code is, how that is started, and its options."""

    plugin: Text | None = key("write an installed bot's name in quotes")
    file: Text | None = key('write a path in quotes, such as "my_bot.py"')
    command: str | tuple[Text, ...] | None = key(
        'write "node bot.js", or a list of words in quotes'
    )
    protocol: Annotated[Literal["grpc", "stdio"], Via(word)] = key(
        'write "stdio" or "grpc"', "grpc"
    )
    build: Annotated[str, Via(_shell_line)] = ""
    address: Text | None = key('write an address in quotes, such as "grpc://127.0.0.1:50051"')
    ca: Text | None = key("write a path in quotes")
    token_env: _Variable | None = key("write the name of the variable that holds the token")
    options: Annotated[dict[str, Any], Via(_check_options)] = key("write a table", {})
    tune: Annotated[dict[str, Any], Via(check_ranges)] = key("write a table of ranges", {})
    env: dict[_Variable, Text] = key('write a table, such as { LEVEL = "3" }', {}, max_length=1000)
    include: Texts = key('list paths in quotes, as in ["policy.npz"]', (), max_length=1000)


def read_bot_toml(path: Path) -> BotConfig:
    """It may be a stranger's, so it has no key that would reach beyond the bot's own folder."""
    if not paths.is_inside(path, path.parent):
        raise InputError(f"{path} is a link to a file outside the bot's folder")
    problems = Problems()
    written = problems.known(read_keys(path, _MAX_BOT_TOML), _IN_BOT_TOML, "")
    config = problems.check(BotConfig, written, "")
    problems.raise_any(path)
    if config.file is not None and config.command is not None:
        raise InputError(f"{path}: it has file and command. Keep one of them")
    for name in ("protocol", "build"):
        if name in written and config.command is None:
            fix = 'Add one, such as command = "./bot"'
            raise InputError(f"{path}: {name} goes with a command. {fix}")
    return config
