"""Errors that are shown to the user as a message, never as a traceback."""

import difflib
from collections.abc import Callable, Iterable, Sequence

from powergrid.textfile import identifier


class ArenaError(Exception):
    """A run or a check failed. The message names the cause and the fix."""

    exit_status = 1


class InputError(ArenaError):
    """A file or an argument cannot be used as it is."""

    exit_status = 2


def cannot_read(error: OSError) -> str:
    return f"cannot read {error.filename}: {error.strerror}"


def suggestion(
    word: str,
    known: Iterable[str],
    otherwise: str | None = None,
    *,
    spell: Callable[[str], str] = repr,
    cutoff: float = 0.6,
) -> str:
    """What to say after "there is no such name": the nearest, else `otherwise`, else a few."""
    names = {identifier(name): name for name in known}
    if close := difflib.get_close_matches(identifier(word[:100]), names, 1, cutoff):
        return f"Did you mean {spell(names[close[0]])}?"
    if otherwise is not None:
        return otherwise
    return f"Use one of: {some_of(list(names.values()), 16)}" if names else "There are none"


def some_of(items: Sequence[object], most: int) -> str:
    """The first few, as "a, b, ..."."""
    return ", ".join(map(str, items[:most])) + (", ..." if len(items) > most else "")
