"""Checking the values in a board or a position. `where` names the value in the error."""

import difflib
import operator
from collections.abc import Collection, Mapping
from typing import Any

from powergrid.errors import SetupError
from powergrid.textfile import identifier


def shown(value: object) -> str:
    """A value as an error quotes it: escaped, and cut short."""
    try:
        text = repr(value)
    except (ValueError, RecursionError):
        return "a value too large to show"
    return text if len(text) <= 60 else text[:57] + "..."


def suggestion(word: str, known: Collection[str]) -> str:
    """The end of an error message: the nearest known word, or a few of them."""
    close = difflib.get_close_matches(identifier(word[:100]), known, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    listed = ", ".join(list(known)[:16])
    return f"Use one of: {listed}{', ...' if len(known) > 16 else ''}"


def whole(value: Any, where: str, low: int, high: int) -> int:
    if not isinstance(value, bool) and (isinstance(value, int) or hasattr(value, "__index__")):
        number: int = value if type(value) is int else operator.index(value)
        if low <= number <= high:
            return number
    raise SetupError(f"{where} must be a whole number from {low} to {high:,}, not {shown(value)}")


def flag(value: object, where: str) -> bool:
    if not isinstance(value, bool):
        raise SetupError(f"{where} must be true or false, not {shown(value)}")
    return value


def text(value: object, where: str) -> str:
    if not isinstance(value, str) or not 0 < len(value.strip()) <= 60 or not value.isprintable():
        raise SetupError(f"{where} must be 1 to 60 printable characters, not {shown(value)}")
    return value.strip()


def choice(value: object, where: str, known: Collection[str]) -> str:
    """One of the `known` words, however it is spelt."""
    if isinstance(value, str) and value in known:
        return str(value)
    word = identifier(text(value, where))
    if word not in known:
        raise SetupError(f"{where} cannot be {shown(value)}. {suggestion(word, known)}")
    return word


def items(value: object, where: str, low: int, high: int) -> list[Any]:
    if not isinstance(value, list) and not isinstance(value, tuple):
        raise SetupError(f"{where} must be a list, not {shown(value)}")
    if not low <= len(value) <= high:
        size = f"{low}" if low == high else f"{low} to {high:,}"
        raise SetupError(f"{where} must have {size} entries, not {len(value):,}")
    return list(value)


def table(value: object, where: str, keys: Collection[str]) -> dict[str, Any]:
    """A mapping with no other keys than these. A key whose value is null counts as left out."""
    if not isinstance(value, dict) and not isinstance(value, Mapping):
        raise SetupError(f"{where} must be a table of keys and values, not {shown(value)}")
    given: dict[Any, Any] = value if type(value) is dict else dict(value)
    for key, entry in given.items():
        if entry is None or key not in keys:
            return _tidied(given, where, keys)
    return given.copy()


def _tidied(given: dict[Any, Any], where: str, keys: Collection[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, entry in given.items():
        name = key
        if key not in keys:
            name = identifier(key if isinstance(key, str) else shown(key))
            if name not in keys:
                raise SetupError(f"{where} has no key {shown(key)}. {suggestion(name, keys)}")
        if name in found:
            raise SetupError(f"{where} has the key {name!r} twice, spelt in two ways")
        if entry is not None:
            found[name] = entry
    return found


def required(values: dict[str, Any], key: str, where: str) -> Any:
    if key not in values:
        raise SetupError(f"{where} needs the key {key!r}")
    return values[key]
