"""Ranges to tune, from a league file, `bot.toml` or `--option`. A check raises `ValueError`."""

import json
import re
from contextlib import suppress
from typing import Any, TypeGuard

from arena.errors import suggestion
from arena.loading.options import check_options
from arena.model.ranges import Range
from powergrid.textfile import identifier

MAX_RANGES = 500
MAX_CHOICES = 100
_LARGEST = 10**15  # a float holds every whole number up to here
_KEYS = ("range", "log", "choices", "start")
_FORMS = 'write [0, 10], { range = [0.1, 10.0], log = true } or { choices = ["coal", "wind"] }'


def check_ranges(table: object) -> dict[str, Range]:
    """The table `tune`."""
    if not isinstance(table, dict):
        raise ValueError("write a table of ranges, such as { margin = [0, 10] }")
    if len(table) > MAX_RANGES:
        raise ValueError(f"at most {MAX_RANGES} options can be tuned at once")
    ranges = {}
    for name, written in check_options(table).items():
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
    keys = {identifier(key): value for key, value in written.items()}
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
    if not (isinstance(choices, list) and 2 <= len(choices) <= MAX_CHOICES):
        raise ValueError(f'list 2 to {MAX_CHOICES} choices, as in ["coal", "wind"]')
    if len({json.dumps(choice, sort_keys=True) for choice in choices}) < len(choices):
        raise ValueError("a choice is listed twice. Remove one")
    if start is not None and start not in choices:
        raise ValueError("write a start that is one of the choices, or leave it out")
    return Range(choices=tuple(choices), start=start)
