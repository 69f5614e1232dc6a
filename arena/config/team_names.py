"""Naming a bot after its team, given the path of what the team handed in."""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence

from arena.errors import InputError
from arena.model.names import MAX_NAME_LENGTH, clean_name, name_key

# How course sites name a download. The group is the team or the student.
_COURSE_SITES = (
    r"(.+?)_\d+_assignsubmission_",  # Moodle
    r"(?:.*_)?([^_]+)_attempt_\d{4}(?:-\d\d){5}",  # Blackboard
    r"\d+-\d+ - (.+?) ?- ",  # Brightspace
    r"(.+?)(?:_late)?_\d{3,}_\d{3,}_",  # Canvas
)


def team_in(name: str) -> str:
    """A file's or folder's name, less what a course site has added to it."""
    found = (re.match(site, name, re.IGNORECASE) for site in _COURSE_SITES)
    return next((match[1] for match in found if match), name)


def team_names(paths: Sequence[Sequence[str]]) -> list[str]:
    """A name for each path: its first part that is not common to all, and more if that is shared.

    Two paths may still get one name, if they differ only in letter case or far from their start.
    """
    while len(paths) > 1 and all(path[1:] and path[0] == paths[0][0] for path in paths):
        paths = [path[1:] for path in paths]
    choices = [
        ["/".join([team_in(path[0]), *path[1:depth]]) for depth in range(1, len(path) + 1)]
        for path in paths
    ]
    names = [fitted(own[0]) for own in choices]
    for depth in range(1, max(map(len, paths), default=0) + 1):
        uses = Counter(map(name_key, names))
        for index, own in enumerate(choices):
            if uses[name_key(names[index])] > 1:
                names[index] = fitted(own[depth] if own[depth:] else "/".join(paths[index]))
    return names


def fitted(text: str) -> str:
    """The nearest thing to `text` that can be a bot's name."""
    with contextlib.suppress(InputError):
        return clean_name(text)
    visible = "".join(char if char.isprintable() else " " for char in team_in(text))
    with contextlib.suppress(InputError):
        return clean_name(visible.strip()[:MAX_NAME_LENGTH])
    return "unnamed"
