"""The keys of the tables that users write: how a value is read, and what is said if it cannot be.

A table is a dataclass. `Problems` reads one with pydantic, which is slow to import and so is left
out of the types. Each function that reads a value raises `ValueError` with the fix.
"""

import dataclasses
import functools
import json
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated, Any, TypeVar

from arena.errors import InputError, cannot_read, suggestion
from powergrid import SetupError
from powergrid.textfile import MaybeThousands, identifier, read_toml

_SECONDS = {
    **dict.fromkeys(("ms", "msec", "msecs", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
}
_BYTES = {
    prefix + suffix: 1024.0**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix in ("", "b", "ib")
}
_TERM = re.compile(r"\s*([0-9]+(?:[.,][0-9]+)?|\.[0-9]+)\s*([a-z]*)")
_MAX_FILE_SIZE = 2**20
_MAX_LENGTH = 60
_MAX_TEXT = 4096
_MAX_SHOWN = 50  # problems

_Table = TypeVar("_Table")


@dataclasses.dataclass(frozen=True)
class Via:
    """In an `Annotated` type, the function that a written value goes through first."""

    read: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, kind: object, handler: Callable[[object], Any]) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self.read, handler(kind))


def key(fix: str, default: object = None, **limits: Any) -> Any:
    """A key of a table. `fix` says what to write, and `limits` are those of pydantic's `Field`."""
    metadata = {"fix": fix, "limits": limits}
    if isinstance(default, dict | list):
        return dataclasses.field(default_factory=type(default), metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def count(default: int | None, most: int, least: int = 1) -> Any:
    return key(f"write a whole number from {least} to {most:,}", default, ge=least, le=most)


def flag(default: bool | None) -> Any:
    return key("write true or false", default)


def keys_of(table: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(table)}


def seconds(value: object) -> float:
    """Read "500 ms", "1.5s", "1m 30s" or a number of seconds. "off" is infinite."""
    if isinstance(value, str) and value.strip().casefold() == "off":
        return math.inf
    if isinstance(value, int | float) and not isinstance(value, bool):
        total = float(min(value, 1e9)) if value >= 0 else None
    else:
        total = _amount(value, _SECONDS)
    if total is None:
        raise ValueError('write a time such as "500ms", "2s" or "1min", or "off"')
    if total > 24 * 3600:
        raise ValueError('the limit is 24 hours. Write "off" for no limit')
    return round(total, 9)


def size(value: object) -> int:
    """Read "256MB" or "1.5 GiB" as bytes. Units step by 1,024, as they do for memory."""
    amount = _amount(value, _BYTES)
    if amount is None or not 2**20 <= amount <= 2**44:
        raise ValueError('write a size with its unit, such as "512MB" or "2GB", from 1MB to 16TB')
    return round(amount)


def _amount(value: object, units: dict[str, float]) -> float | None:
    if not isinstance(value, str) or len(value) > _MAX_LENGTH:
        return None
    text = unicodedata.normalize("NFKC", value).casefold().strip()
    terms = _TERM.findall(text)
    if not terms or _TERM.sub("", text) or any(unit not in units for _, unit in terms):
        return None
    # "1 500 ms" and "1m30" are not sums.
    if len(terms) > 1 and not all(unit for _, unit in terms):
        return None
    if re.search(r"[1-9][0-9]*,[0-9]{3}(?![0-9])", text):
        raise ValueError("the comma could mark decimals or thousands. Use a point, or leave it out")
    return sum(float(number.replace(",", ".")) * units[unit] for number, unit in terms)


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


def text(value: object) -> object:
    if isinstance(value, float):
        raise ValueError('put it in "quotes", or 1.10 would be read as 1.1')
    if isinstance(value, int | date):
        return str(value).lower()
    if isinstance(value, str) and (len(value) > _MAX_TEXT or "\0" in value):
        raise ValueError(f"write at most {_MAX_TEXT:,} characters, and no null character")
    return value


Whole = Annotated[int, Via(_whole)]
Number = Annotated[float, Via(_number)]
Text = Annotated[str, Via(text)]
Texts = Annotated[tuple[Text, ...], Via(_listed)]
Seconds = Annotated[float, Via(seconds)]
Size = Annotated[int, Via(size)]


def read_keys(path: Path, limit: int = _MAX_FILE_SIZE) -> dict[str, Any]:
    """The keys of a league file or a `bot.toml`, as they were written."""
    try:
        return read_toml(path, limit)
    except SetupError as error:
        raise InputError(str(error)) from error


def respelt(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table with each key in its usual spelling."""
    return {identifier(key): value for key, value in table.items()}


def _near_key(key: str, keys: Collection[str]) -> str:
    return f"there is no such key. {suggestion(key, keys)}"


class Problems:
    """The mistakes found so far in a file, a line each.

    `unknown` explains a wrong key, and `fixes` replace those that keys have of their own.
    """

    def __init__(
        self,
        unknown: Callable[[str, Collection[str]], str] = _near_key,
        fixes: Mapping[str, str] | None = None,
    ) -> None:
        self._unknown, self._fixes = unknown, fixes or {}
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

    def read(self, kind: type[_Table], table: Mapping[str, Any], prefix: str = "") -> _Table:
        """Validate a table that has only this kind's keys."""
        return self.check(kind, self.known(table, keys_of(kind), prefix), prefix)

    def check(self, kind: type[_Table], known: Mapping[str, Any], prefix: str) -> _Table:
        """Validate this kind's keys. A refused value leaves its default, so checking can go on."""
        from pydantic import ValidationError

        fields, values = keys_of(kind), {}
        for name, value in known.items():
            if name not in fields:
                continue
            try:
                values[name] = _validator(fields[name])(value)
            except ValidationError as refusal:
                error = refusal.errors()[0]
                own = error["type"] == "value_error" and error["ctx"]["error"]
                fix = own or self._fixes.get(name) or fields[name].metadata.get("fix")
                self.add(_setting(prefix, name, value), str(fix or error["msg"]))
        return kind(**values)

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


@functools.cache
def _validator(field: dataclasses.Field[Any]) -> Callable[[object], object]:
    from pydantic import Field, TypeAdapter

    limits = Field(**field.metadata.get("limits", {}))
    kind: Any = Annotated[field.type, limits]
    return TypeAdapter(kind).validate_python
