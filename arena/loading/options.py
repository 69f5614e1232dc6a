"""A bot's options and variables, wherever they are written. A check raises `ValueError`."""

import json
import re
import tomllib
from typing import Any

from arena.errors import InputError

MAX_SIZE = 64 * 1024
_VARIABLE = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_KEY = r"\s*([^\W\d][\w-]*)\s*="
_SUFFIX = re.compile(rf":(?:([^\W\d]\w*),)?(?={_KEY})")
_MAX_COMMAS = 2000


def check_options(options: object) -> dict[str, Any]:
    if not isinstance(options, dict):
        raise ValueError("write a table, such as { playouts = 400 }")
    try:
        text = json.dumps(options, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise ValueError("options hold text, finite numbers, flags, lists and tables") from None
    if len(text) > MAX_SIZE:
        raise ValueError("the limit is 64 KB. Put larger data in a file, and list it in include")
    return dict(json.loads(text))  # plain values, as every bot gets them


def check_variable(name: object) -> str:
    if not (isinstance(name, str) and _VARIABLE.fullmatch(name)):
        raise ValueError("a variable's name has only letters, digits and _")
    return name


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """Take "bot.py:Class,margin=8,style=wind" apart, into "bot.py:Class" and its options."""
    if not (found := _SUFFIX.search(text)):
        return text, {}
    bot = text[: found.start()] + (f":{found[1]}" if found[1] else "")
    try:
        return bot, check_options(_read(text[found.end() :]))
    except ValueError as error:
        raise InputError(f"the options of {bot}: {error}") from error


def _read(text: str) -> dict[str, Any]:
    if len(text) > MAX_SIZE or text.count(",") > _MAX_COMMAS:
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
            [value] = check_options({key: value})[key]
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
