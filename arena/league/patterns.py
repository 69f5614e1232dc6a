"""From the pattern of a `files` entry to the teams that it finds, and their names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from arena.errors import InputError, some_of
from arena.league.course_sites import Downloads
from arena.league.hand_ins import OTHER_ARCHIVES, HandIn, Paths, Team, fitted, unreadable
from arena.model.bots import Failed, name_key
from arena.model.leagues import MAX_BOTS
from arena.model.receipts import Attempt, Receipt
from arena.programs import paths, resolve
from arena.programs.collect import MAX_FILES, WILDCARD, matches
from arena.programs.importing import split_class

_HANDED_IN = (*paths.ARCHIVES, *OTHER_ARCHIVES, ".py", ".ipynb")
_SUFFIX = re.compile(r"\.(zip|tar\.gz|tgz|tar|py)$", re.IGNORECASE)


class Match(NamedTuple):
    """A team that a pattern has found."""

    team: Team[Paths]
    paths: list[Path]  # all that are the team's own
    fits: bool = True  # False for a student in the download whose files have another form.


class Pattern:
    """A pattern, as it was written in `folder`. Its end says which forms of hand-in it takes."""

    def __init__(self, text: str, folder: Path) -> None:
        self._text, self._folder = text, folder
        self._written = split_class(text)[0].strip()
        parts = self._parts = paths.typed_path(self._written).parts or (".",)
        last = len(parts) - 1
        self._level = next((n for n, part in enumerate(parts) if WILDCARD.search(part)), last)
        self._wild_folders = [n for n, part in enumerate(parts[:-1]) if WILDCARD.search(part)]
        self._top = paths.tidy(folder.joinpath(*parts[: self._level]))
        self._downloads = Downloads()
        if self._written.endswith(("/", "\\")):
            self._form = "folder"
        elif paths.is_archive(self._written):
            self._form = "file"
        elif self._level == last and self._written.endswith("*") and "**" not in parts:
            self._form = "hand-in"
        else:
            self._form = ".py file"

    def find(self) -> tuple[list[Match], dict[Path, Failed]]:
        """The teams, and what lies beside their files and looks like another team's."""
        found = self._matches()
        if not found:
            where = paths.locate(self._written, self._folder)
            raise InputError(f"no {self._form} matches {where}{self._advice()}")
        items = {path: self._site_item(path) for path in found}
        plain = [path for path in found if items[path] is None]
        teams = []
        for path, name in zip(plain, self._names(plain), strict=True):
            hand_in = HandIn[Paths](Attempt("/".join(self._varying(path))), {path.name: path})
            teams.append(Match(Team(name, [hand_in]), [path]))
        beside = self._neighbours()
        wanted = [*filter(None, items.values()), *filter(self._downloads.has, beside)]
        inside: dict[Path | None, list[Path]] = {}
        for path, item in items.items():
            inside.setdefault(item, []).append(path)
        for team, own in self._downloads.teams(wanted):
            hand_ins = [_narrowed(hand_in, inside) for hand_in in team.hand_ins]
            fits = any(path in inside for path in own)
            teams.append(Match(replace(team, hand_ins=hand_ins), own, fits))
        if len(teams) > MAX_BOTS:
            raise InputError(f"it matches {len(teams):,} bots, and a league may have {MAX_BOTS:,}")
        return teams, self._missed([p for p in beside if not self._downloads.has(p)], plain)

    def _matches(self) -> list[Path]:
        *folders, name = self._parts
        if self._form == "file":  # The suffix matches in any case.
            name = _SUFFIX.sub(lambda end: re.sub("[a-zA-Z]", _either_case, end[0]), name)
        found = list(filter(self._takes, matches((*folders, name), self._folder, MAX_FILES)))
        if len(found) == 1 and found[0].is_dir() and not self._site_item(found[0]):
            # A download may unpack into a folder of its own, as Gradescope's does.
            return self._downloads.within(found[0]) or found
        return found

    def _takes(self, path: Path) -> bool:
        if self._form == ".py file":
            return path.suffix.lower() == ".py"
        if path.is_dir():
            return self._form != "file"
        if self._form == "hand-in":
            return path.name.lower().endswith(_HANDED_IN) or self._downloads.has(path)
        return self._form == "file"

    def _site_item(self, path: Path) -> Path | None:
        """The file or folder that a course site has named, if the match is or lies in one."""
        depth = len(self._varying(path))
        return next(filter(self._downloads.has, reversed([path, *path.parents][:depth])), None)

    def _varying(self, path: Path) -> tuple[str, ...]:
        """The parts of a match from the pattern's first wildcard on."""
        return path.parts[len(self._top.parts) :] or (path.name,)

    def _names(self, found: list[Path]) -> list[str]:
        """A Python file is named after the last folder that a wildcard matched, or else itself.

        If that gives two bots one name, all are named after their teams, as the other forms are.
        """
        if self._form == ".py file":
            if self._wild_folders:
                names = [fitted(self._home(path).name) for path in found]
            else:
                names = [fitted(resolve.name_of(path)) for path in found]
            if len(set(map(name_key, names))) == len(names):
                return names
            if not WILDCARD.search(self._parts[-1]):
                found = [path.parent for path in found]
        return team_names([(*self._varying(path)[:-1], _stem(path)) for path in found])

    def _home(self, file: Path) -> Path:
        """The last folder above a match that a wildcard has matched."""
        return file.parents[len(self._parts) - self._wild_folders[-1] - 2]

    def _neighbours(self) -> list[Path]:
        """What is where the teams' hand-ins are, whatever its form."""
        parts = self._parts
        if "**" in parts or not WILDCARD.search(parts[self._level]):
            return []
        name = parts[self._level]
        if _SUFFIX.search(name):
            name = _SUFFIX.sub("", name).rstrip("*") + "*"
        return matches((*parts[: self._level], name), self._folder, MAX_FILES)

    def _missed(self, beside: list[Path], found: list[Path]) -> dict[Path, Failed]:
        """A row for each team that the pattern would pass over in silence."""
        parts, why = self._parts, {}
        if self._form == ".py file":
            if self._wild_folders and "**" not in parts:
                homes = set(map(self._home, found))
                for path in matches(parts[: self._wild_folders[-1] + 1], self._folder, MAX_FILES):
                    if path.is_dir() and path not in homes and not self._site_item(path):
                        why[path] = self._no_match(path)
        else:
            teams = {self._varying(path)[0] for path in found} | set(map(_stem, found))
            for path in beside:
                if path.parent == self._folder or not teams.isdisjoint([path.name, _stem(path)]):
                    continue
                if path.is_dir() and parts[self._level + 1 :]:
                    why[path] = self._no_match(path)
                elif path.name.lower().endswith(_HANDED_IN):
                    why[path] = f"{path.name} does not match {self._text}{self._advice()}"
        return {
            path: unreadable(_stem(path), text, Receipt(Attempt(path.name)))
            for path, text in why.items()
        }

    def _advice(self) -> str:
        there = [] if self._form == "hand-in" or not self._level else self._neighbours()
        if any(path.is_dir() or path.name.lower().endswith(_HANDED_IN) for path in there):
            everything = Path(*self._parts[: self._level], "*").as_posix()
            return f'. For any mix of archives, folders and .py files, write "{everything}"'
        if self._form == ".py file":
            return '. Write a pattern such as "submissions/*/bot.py"'
        return ""

    def _no_match(self, folder: Path) -> str:
        """For a folder with no match. Its file may have another name, or lie deeper."""
        near = (path for depth in ("*.py", "*/*.py") for path in sorted(folder.glob(depth)))
        others = [path.relative_to(folder).as_posix() for path in near]
        has = f" It has {some_of(others, 3)}" if others else ""
        return f"nothing in its folder matches {self._text}.{has}"


def team_names(places: Sequence[Sequence[str]]) -> list[str]:
    """A name for each path: its first part that is not common to all, and more if that is shared.

    Two paths may still get one name, if they differ only in letter case or far from their start.
    """
    while len(places) > 1 and all(path[1:] and path[0] == places[0][0] for path in places):
        places = [path[1:] for path in places]
    names = [fitted(path[0]) for path in places]
    for depth in range(2, max(map(len, places), default=0) + 1):
        uses = Counter(map(name_key, names))
        for index, path in enumerate(places):
            if uses[name_key(names[index])] > 1:
                names[index] = fitted("/".join(path[:depth]))
    return names


def _narrowed(hand_in: HandIn[Paths], inside: dict[Path | None, list[Path]]) -> HandIn[Paths]:
    """A pattern that matches one file in a student's folder says which is the bot."""
    [first, *others] = hand_in.files.values()
    if others or len(inside.get(first, ())) != 1:
        return hand_in
    return replace(hand_in, files={path.name: path for path in inside[first]})


def _either_case(letter: re.Match[str]) -> str:
    return f"[{letter[0].lower()}{letter[0].upper()}]"


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else paths.stem(path)
