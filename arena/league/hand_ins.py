"""Other people's bots: those that `files` matches, and the uploads that `entrants` names."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arena.errors import ArenaError, InputError, cannot_read
from arena.model.bots import MAX_NAME_LENGTH, BotSpec, Failed, clean_name, name_key
from arena.model.leagues import MAX_BOTS
from arena.programs import collect, paths, resolve
from arena.programs.collect import MAX_FILES, WILDCARD, ImportsRival, matches
from arena.programs.description import BotConfig
from arena.programs.importing import split_class
from arena.programs.store import Store
from arena.results.database import NoResults
from arena.results.reader import Results, last_uploads, refusals
from arena.results.tokens import Tokens

# How course sites name a download. The group is the team or the student.
_COURSE_SITES = (
    r"(.+?)_\d+_assignsubmission_",  # Moodle
    r"(?:.*_)?([^_]+)_attempt_\d{4}(?:-\d\d){5}",  # Blackboard
    r"\d+-\d+ - (.+?) ?- ",  # Brightspace
    r"(.+?)(?:_late)?_\d{3,}_\d{3,}_",  # Canvas
)
_HANDED_IN = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".py", ".ipynb")

_Matches = tuple[dict[Path, str], dict[Path, Failed]]


def find(pattern: str, folder: Path) -> _Matches:
    """The matches with their bots' names, and what lies beside them and looks like a team's."""
    if pattern.strip().lower().endswith(("/", "\\", ".zip")):
        return _folders_or_zips(pattern, folder)
    return _python_files(pattern, folder)


def read(
    path: Path, name: str, config: BotConfig, folder: Path, terms: resolve.Terms
) -> BotSpec | Failed:
    """The bot at one match. One that cannot be read has `Failed`, and stops no other."""
    inner = None
    try:
        inner = _only_zip(path)
        bot = resolve.read_bot(config, folder, terms, inner or path)
    except ImportsRival as error:
        return Failed(BotSpec(name), "it imports another bot", str(error))
    except (InputError, OSError) as error:
        text = cannot_read(error) if isinstance(error, OSError) else str(error)
        if inner and not path.is_dir():
            text = text.replace(str(inner), str(path / inner.name))
        return _unreadable(name, text.replace(f"{folder}{os.sep}", ""))
    return replace(bot, name=name)


def entrants(text: str, folder: Path) -> list[BotSpec | Failed]:
    """A bot for each owner, named after them. An owner with no upload has `Failed`.

    `text` names the contest's league file, or its results file.
    """
    path = paths.results_file(paths.existing_file(text, folder))
    store = Store.beside(path)
    try:
        with Results(path) as results:
            uploads, refused = last_uploads(results), refusals(results)
            names = results.owner_names()
            owners = {names.by_id[e.owner_id].first_name for e in results.entrants() if e.owner_id}
        owners.update(holder.owner for holder in Tokens(path).holders.values())
        bots: list[BotSpec | Failed] = []
        for owner in sorted(owners, key=name_key):
            shown = None if names.now(owner) == owner else names.now(owner)
            who = BotSpec(owner, owner=owner, shown=shown)
            why = f"its last try was refused: {refused[owner].reason}" if owner in refused else ""
            if not (upload := uploads.get(owner)):
                bots.append(Failed(who, "it has no accepted upload", why))
                continue
            try:
                bot = upload.bot(store)
            except ArenaError as error:
                if not store.path.is_dir():  # That is no team's failure.
                    raise
                bots.append(Failed(who, "its upload is damaged", str(error)))
            else:
                bots.append(replace(bot, name=owner, owner=owner, shown=shown))
    except NoResults as error:
        raise InputError(f"there is no {path.name} yet. 'arena serve {text}' makes it") from error
    except ArenaError as error:
        raise InputError(str(error)) from error
    if not uploads:
        raise InputError(
            f"no team has uploaded a bot to {text}. A bot that dials in leaves no code: set "
            "uploads = true under its [server], or collect the code and match it with files"
        )
    return bots


def _team_in(name: str) -> str:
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
        ["/".join([_team_in(path[0]), *path[1:depth]]) for depth in range(1, len(path) + 1)]
        for path in paths
    ]
    names = [_fitted(own[0]) for own in choices]
    for depth in range(1, max(map(len, paths), default=0) + 1):
        uses = Counter(map(name_key, names))
        for index, own in enumerate(choices):
            if uses[name_key(names[index])] > 1:
                names[index] = _fitted(own[depth] if own[depth:] else "/".join(paths[index]))
    return names


def _fitted(text: str) -> str:
    """The nearest thing to `text` that can be a bot's name."""
    with contextlib.suppress(InputError):
        return clean_name(text)
    visible = "".join(char if char.isprintable() else " " for char in _team_in(text))
    with contextlib.suppress(InputError):
        return clean_name(visible.strip()[:MAX_NAME_LENGTH])
    return "unnamed"


def _python_files(text: str, folder: Path) -> _Matches:
    """A bot is named after the last folder that a wildcard matched, or else after its file.

    If that gives two bots one name, all are named after their teams.
    """
    written, _ = split_class(text)
    parts = paths.typed_path(written).parts
    found = matches(parts, folder, MAX_BOTS)
    files = [path for path in found if path.suffix.lower() == ".py"]
    if not files:
        advice = (
            _better_pattern(parts, folder) or '. Write a pattern such as "submissions/*/bot.py"'
        )
        raise InputError(f"no .py file matches {paths.locate(written, folder)}{advice}")
    names, empty = [resolve.name_of(path) for path in files], []
    if wild := [place for place, part in enumerate(parts[:-1]) if WILDCARD.search(part)]:
        homes = [path.parents[len(parts) - wild[-1] - 2] for path in files]
        names = [home.name for home in homes]
        near = [] if "**" in parts else matches(parts[: wild[-1] + 1], folder, MAX_FILES)
        empty = [path for path in near if path.is_dir() and path not in homes]
    names = list(map(_fitted, names))
    if len(set(map(name_key, names))) < len(names):
        own = [path if WILDCARD.search(parts[-1]) else path.parent for path in files]
        names = team_names([_varying(path, parts, folder) for path in own])
    missed = {path: _unreadable(path.name, _no_match(path, text)) for path in empty}
    for path in found:
        if path.suffix.lower() == ".zip":
            why = f"{text} takes only .py files{_second_entry(path, parts)}"
            missed[path] = _unreadable(_team_in(path.stem), why)
    return dict(zip(files, names, strict=True)), missed


def _folders_or_zips(text: str, folder: Path) -> _Matches:
    """Each is a bot that is named after its team."""
    parts, zips = paths.typed_path(text).parts, text.strip().lower().endswith(".zip")
    pattern = (*parts[:-1], f"{parts[-1][:-3]}[zZ][iI][pP]") if zips else parts
    found = [
        path
        for path in matches(pattern, folder, MAX_FILES)
        # Moodle makes a second folder for the text that a team has typed in.
        if path.is_dir() != zips and path.suffix != ".logs" and "_onlinetext" not in path.name
    ]
    if not found:
        where, advice = paths.locate(text, folder), _better_pattern(parts, folder)
        raise InputError(f"no {'file' if zips else 'folder'} matches {where}{advice}")
    if len(found) > MAX_BOTS:
        raise InputError(f"it matches {len(found):,} bots, and a league may have {MAX_BOTS:,}")
    places = [_varying(path, parts, folder) for path in found]
    teams, missed = {_team_in(place[0]) for place in places}, {}
    level = parts[: _first_wildcard(parts) + 1]
    for path in _neighbours(parts, folder):
        if (team := _team_in(_stem(path))) not in teams:
            teams.add(team)
            if path.is_dir():
                why = _no_match(path, text)
            else:
                why = f"{path.name} does not match {text}{_second_entry(path, level)}"
            missed[path] = _unreadable(team, why)
    return dict(zip(found, team_names(places), strict=True)), missed


def _only_zip(path: Path) -> Path | None:
    """The zip file that a course site has put in a folder, or in a zip file of its own."""
    if path.suffix.lower() == ".py":
        return None
    files = collect.files_in(path if path.is_dir() else resolve.unzipped(path))
    zips = [file for file in files if file.suffix.lower() == ".zip"]
    wrapped = len(zips) == 1 and not any(f.suffix.lower() in (".py", ".toml") for f in files)
    return zips[0] if wrapped else None


def _unreadable(name: str, detail: str) -> Failed:
    return Failed(BotSpec(_fitted(name)), "its files cannot be read as a bot", detail)


def _first_wildcard(parts: Sequence[str]) -> int:
    return next((n for n, part in enumerate(parts) if WILDCARD.search(part)), len(parts) - 1)


def _varying(path: Path, parts: Sequence[str], folder: Path) -> tuple[str, ...]:
    """The parts of a match from the pattern's first wildcard on."""
    fixed = paths.tidy(folder.joinpath(*parts[: _first_wildcard(parts)]))
    return (*path.parts[len(fixed.parts) : -1], _stem(path))


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else path.stem.removesuffix(".tar")


def _neighbours(parts: tuple[str, ...], folder: Path) -> list[Path]:
    """What is where the teams' submissions are, and may be one."""
    level = _first_wildcard(parts)
    if "**" in parts or not (parts and WILDCARD.search(parts[level])):
        return []
    name = parts[level]
    name = name[:-4].rstrip("*") + "*" if name.lower().endswith(".zip") else name
    return [
        path
        for path in matches((*parts[:level], name), folder, MAX_FILES)
        if _team_in(path.name) != path.name
        or (path.parent != folder and path.suffix.lower() in _HANDED_IN)
        or (path.parent != folder and path.is_dir() and parts[level + 1 :])
    ]


def _better_pattern(parts: Sequence[str], folder: Path) -> str:
    """Advice for "lms/*.zip" and the like, if the course site has delivered another form."""
    if _first_wildcard(parts) < len(parts) - 1 or len(parts) < 2:
        return ""
    everything = (*parts[:-1], "*")
    there, start = matches(everything, folder, MAX_FILES), Path(*everything).as_posix()
    if any(path.suffix.lower() == ".zip" for path in there):
        return f'. For the zip files that are there, write "{start}.zip"'
    if any(path.is_dir() for path in there):
        return f'. For the folders that are there, write "{start}/"'
    return ""


def _second_entry(path: Path, parts: Sequence[str]) -> str:
    """Advice for a file that another pattern would take."""
    if path.suffix.lower() not in (".py", ".zip"):
        return ""
    return f'. Add an entry with files = "{Path(*parts[:-1], "*").as_posix()}{path.suffix}"'


def _no_match(folder: Path, pattern: str) -> str:
    """For a folder with no match. Its file may have another name, or lie deeper."""
    near = (path for depth in ("*.py", "*/*.py") for path in sorted(folder.glob(depth)))
    others = [path.relative_to(folder).as_posix() for path in near]
    if len(others) > 3:
        others[3:] = ["..."]
    has = f" It has {', '.join(others)}" if others else ""
    return f"nothing in its folder matches {pattern}.{has}"
