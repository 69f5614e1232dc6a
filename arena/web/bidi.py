"""Keeping a name that is written right to left from reordering the sentence around it."""

import re
import unicodedata
from collections.abc import Iterable


def isolate_names(text: str, names: Iterable[str]) -> str:
    """Put each such name between Unicode's isolate marks, which the page turns into `<bdi>`."""
    if text.isascii():
        return text
    found = sorted(filter(_is_right_to_left, names), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, found)), "\u2068\\g<0>\u2069", text) if found else text


def _is_right_to_left(name: str) -> bool:
    return any(unicodedata.bidirectional(letter) in ("R", "AL", "AN") for letter in name)
