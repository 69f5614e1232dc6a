"""The one rule for bots' names, in league files, on the command line and on a server."""

import re
import unicodedata
from collections.abc import Container

from arena.errors import InputError

MAX_NAME_LENGTH = 64
LOCAL_OWNER = "local"  # owns every bot on a server that has issued no tokens
NUMBERED = re.compile(r"(.+)@([0-9]{1,9})")  # a version of a bot, such as mine@3

# Controls, format characters (direction overrides among them), surrogates, private use, and line
# breaks. Unassigned characters pass: they may be newer than this Python.
_REFUSED = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
# Persian, the Indic scripts and emoji need the joiners, and flags need the tags.
_NEEDED = re.compile("[\u200c\u200d\U000e0020-\U000e007f]")
# What is allowed but draws nothing: those, variation selectors, fillers and the blank in Braille.
_UNSEEN = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200c\u200d\u2065\u2800\u3164\ufe00-\ufe0f"
    "\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]"
)


def clean_name(text: str) -> str:
    """A name as it is stored and shown. Raises `InputError` if it cannot be one."""
    too_long = InputError(f"a name may have at most {MAX_NAME_LENGTH} characters")
    if len(text) > 8 * MAX_NAME_LENGTH:
        raise too_long
    for character in _NEEDED.sub("", text):
        if unicodedata.category(character) in _REFUSED:
            raise InputError(
                f"a name cannot hold the control or invisible character U+{ord(character):04X}"
            )
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if len(name) > MAX_NAME_LENGTH:
        raise too_long
    if not name_key(name):
        raise InputError("a name needs at least one visible character")
    return name


def name_key(name: str) -> str:
    """Equal for names that differ only by case, Unicode form, spacing or unseen characters."""
    seen = unicodedata.normalize("NFKD", _UNSEEN.sub("", name))
    return " ".join(unicodedata.normalize("NFKC", seen.casefold()).casefold().split())


def without_number(name: str) -> str:
    """`mine` for `mine@3`, which is the name of its third version."""
    return found[1] if (found := NUMBERED.fullmatch(name)) else name


def with_suffix(name: str, suffix: str) -> str:
    """The name is cut short if there is no room for both."""
    return name[: MAX_NAME_LENGTH - len(suffix)] + suffix


def free_name(wanted: str, taken: Container[str]) -> str:
    """`wanted`, or else the first of "wanted-2", "wanted-3"... whose `name_key` is not taken."""
    name, number = wanted, 1
    while name_key(name) in taken:
        number += 1
        name = f"{wanted[: MAX_NAME_LENGTH - 5]}-{number}"
    return name
