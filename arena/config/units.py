"""Times and sizes as people write them. Each parser raises `ValueError` with the fix."""

import math
import re
import unicodedata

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
_MAX_LENGTH = 60


def seconds(value: object) -> float:
    """Read "500 ms", "1.5s", "1m 30s" or a number of seconds. "off" is infinite."""
    if isinstance(value, str) and value.strip().casefold() == "off":
        return math.inf
    if isinstance(value, int | float) and not isinstance(value, bool):
        time = float(min(value, 1e9)) if value >= 0 else None
    else:
        time = _amount(value, _SECONDS)
    if time is None:
        raise ValueError('write a time such as "500ms", "2s" or "1min", or "off"')
    if time > 24 * 3600:
        raise ValueError('the limit is 24 hours. Write "off" for no limit')
    return round(time, 9)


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
