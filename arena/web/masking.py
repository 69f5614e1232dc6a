"""Hiding the private parts of a fault's message from the page's visitors."""

import re
from enum import Enum, auto

from arena.model.record import Fault, FaultKind

# These are about the machines, and the cause may be a bare host name, which no pattern can spot.
_FIXED = {
    FaultKind.UNREACHABLE: "it could not be reached",
    FaultKind.STARTUP: "it could not be started",
}
_PRINTED = re.compile(r"\.? ?It printed: .*")
_SECRET = re.compile(
    r"""
      \b[a-z][a-z0-9+.-]{1,15}://[^\s'"<>)]+                       # a URL
    | (?<=['"])(?:[a-z]:|~|\.\.?)?[/\\][^'"]+(?=['"])               # a quoted path
    | (?<![\w<])(?:[a-z]:|~\w*|\.\.?)?[/\\]+[\w.][^\s/\\'"<>]*       # a path, and any more of it
      (?:(?:\ [^\s/\\'"<>]+){0,3}[/\\][^\s/\\'"<>]*)*
    | \b[\w.-]+(?:[/\\][\w.-]+)+\.[a-z]\w{0,7}\b                    # a file in a folder
    | \b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?                          # IPv4
    | \[?(?<!\w)(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}\b(?:\]:\d+|\])?  # IPv6
    | \b[a-z][\w.-]*(?<!\.py)(?<!\.js):\d{2,5}\b                    # a host and a port
    | (?<=bearer\ )\S+
    | (?<=token=)\S+ | (?<=secret=)\S+ | (?<=password=)\S+ | (?<=key=)\S+ | (?<=seed=)\S+
    | (?P<long>\b(?=[\w-]*\d)[\w-]{18,})                           # a token or a seed
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A part of a name in a program: "plant", "step2", "BestPlant", "MAX", "3rd" or "2024".
_WORD = re.compile(
    r"""
      (?:[a-z]{1,16}|[A-Z]{1,16})\d{0,3}
    | \d{1,4}(?:st|nd|rd|th)?
    | [A-Z]?[a-z]{2,16}(?:\d{0,3}(?:[A-Z][a-z]{2,16}|At|By|Id|In|Is|Of|On|To)){0,8}\d{0,3}
    """,
    re.VERBOSE,
)


class Access(Enum):
    """How much a reader may see of what a bot said: its notes and its fault messages."""

    NONE = auto()
    PUBLIC = auto()  # its notes, and its messages once they are masked
    OWNER = auto()


def masked(text: str) -> str:
    """Without what looks like a path, an address, a token, a seed or a line of a log."""
    return _SECRET.sub(_mask, _PRINTED.sub("", text))


def shown_message(fault: Fault, access: Access) -> str:
    if access is Access.PUBLIC:
        return _FIXED.get(fault.kind) or masked(fault.message)
    return fault.message if access is Access.OWNER else ""


def _mask(found: re.Match[str]) -> str:
    """A long name that is made of words and small numbers is no token."""
    parts = [part for part in re.split("[_-]", found["long"] or "") if part]
    words = sum(not part.isdigit() for part in parts)
    ordinary = 2 * words > len(parts) and all(map(_WORD.fullmatch, parts))
    return found[0] if ordinary else "[hidden]"
