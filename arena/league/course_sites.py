"""Reading a course site's download: whose each file is, and to which attempt it belongs."""

import contextlib
import functools
import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from arena.errors import InputError, some_of
from arena.league.hand_ins import REPORTS, HandIn, Paths, Team, fitted
from arena.model.bots import name_key
from arena.model.receipts import Attempt
from arena.programs import collect, paths

_MOODLE = re.compile(r"(.+?)_(\d+)_assignsubmission_([a-z]*)_?(.*)", re.DOTALL)
_BLACKBOARD = re.compile(r"(.+?)_attempt_(\d{4}(?:-\d\d){5})(?:_(.*)|\..*)?", re.DOTALL)
_BRIGHTSPACE = re.compile(r"(\d+)-\d+ - (.+?) ?- (.+)", re.DOTALL)
_CANVAS = re.compile(
    r"(.+?)(_late)?_([1-9]\d{2,})_(?:([1-9]\d{3,})_(.+)|(?:text|link)\.html)", re.IGNORECASE
)
_GRADESCOPE = "submission_metadata.yml"
_BRIGHTSPACE_DATES = ("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%Y-%m-%d")
_MAX_NAMED = 4  # files, in the name of an attempt
_MOST = 100_000  # files in one folder
_BLIND = "Participant"  # is every student's name while Moodle hides them


@dataclass(frozen=True)
class _Item:
    """One file or folder of a download."""

    path: Path
    site: str
    team: str
    id: str  # the site's own, which tells apart two students of one name
    name: str = ""  # what the student called the file
    batch: str = ""  # is the same for the files of one attempt
    time: int | None = None
    number: int = 0  # Canvas gives no time, but it counts its files.
    late: bool | None = None
    members: tuple[str, ...] = ()
    is_text: bool = False  # True for a receipt, or for what the student typed into the site.


class Downloads:
    """The course sites' files in any folders. Each folder is read once."""

    def __init__(self) -> None:
        self._items = functools.cache(_items_in)

    def has(self, path: Path) -> bool:
        """Whether a course site has named this file or folder."""
        return path in self._items(path.parent)

    def within(self, folder: Path) -> list[Path]:
        """The hand-ins in a folder, if it is a download and holds little else."""
        items = self._items(folder)
        others = (path for path in collect.matches(("*",), folder, _MOST) if path not in items)
        return list(items) if all(path.suffix in (".html", ".yml") for path in others) else []

    def teams(self, wanted: Iterable[Path]) -> Iterator[tuple[Team[Paths], list[Path]]]:
        """Each team that has any of these paths, with all that is its own in their folders."""
        wanted = set(wanted)
        by_student = defaultdict(list)
        for folder in sorted({path.parent for path in wanted}):
            for item in self._items(folder).values():
                by_student[item.site, item.team, item.id].append(item)
        groups = _without_copies(list(by_student.values()))
        uses = Counter(name_key(fitted(items[0].team)) for items, _ in groups)
        for items, own in groups:
            if not wanted.isdisjoint(own):
                name = fitted(items[0].team)
                if uses[name_key(name)] > 1 or name == _BLIND:
                    name = fitted(f"{name[:30]} {items[0].id[-30:]}")
                members = dict.fromkeys(member for item in items for member in item.members)
                hand_ins = list(map(_hand_in, _attempts(items)))
                yield Team(name, hand_ins, tuple(members), from_site=True), own


def _items_in(folder: Path) -> dict[Path, _Item]:
    found = (_item(path) for path in collect.matches(("*",), folder, _MOST))
    return {item.path: item for item in (*found, *_gradescope(folder)) if item}


def _item(path: Path) -> _Item | None:
    if match := _MOODLE.fullmatch(path.name):
        team, id, part, name = match.groups()
        return _Item(path, "Moodle", team, id, name, is_text=part in ("onlinetext", "comments"))
    if match := _BLACKBOARD.fullmatch(path.name):
        # The assignment's title comes first, and a user's name may have a _ in it too.
        who, when, name = match.groups()
        time = _time(when, ["%Y-%m-%d-%H-%M-%S"])
        item = _Item(path, "Blackboard", who.rpartition("_")[2], who, name or "", when, time)
        if path.name == f"{who}_attempt_{when}.txt":
            return replace(item, members=_named_in_receipt(path), is_text=True)
        return item
    if match := _BRIGHTSPACE.fullmatch(path.name):
        id, team, rest = match.groups()
        parts = rest.split(" - ")  # A group's folder has its sender before the date.
        at = next((at for at, part in enumerate(parts) if re.search(r"\d{4}", part)), 0)
        name, time = " - ".join(parts[at + 1 :]), _brightspace_time(parts[at])
        return _Item(path, "Brightspace", team, id, name, parts[at], time)
    if match := _CANVAS.fullmatch(path.name):
        team, late, id, number, name = match.groups()
        item = _Item(path, "Canvas", team, id, name or "", late=bool(late), is_text=not name)
        return replace(item, batch=late or "", number=int(number or 0))
    return None


def _time(text: str, formats: Iterable[str]) -> int | None:
    """These sites write no time zone, so this machine's is taken."""
    for each in formats:
        with contextlib.suppress(ValueError, OverflowError, OSError):
            return int(datetime.strptime(text, each).astimezone().timestamp())
    return None


def _brightspace_time(text: str) -> int | None:
    """It writes "Mar 1, 2030 900 AM", with no colon, since a file's name can have none."""
    match = re.fullmatch(r"(.+) (\d\d?)[:_]?(\d\d)\s?([AP]M)?", text.replace(",", "").upper())
    if not match:
        return None
    day, hour, minute, half = match.groups("")
    clock = "%I:%M%p" if half else "%H:%M"
    return _time(f"{day} {hour}:{minute}{half}", (f"{d} {clock}" for d in _BRIGHTSPACE_DATES))


def _named_in_receipt(path: Path) -> tuple[str, ...]:
    with contextlib.suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        if match := re.match(r"Name: *(.+?) *\(", file.readline(300)):
            return (match[1],)
    return ()


def _gradescope(folder: Path) -> Iterator[_Item]:
    path = folder / _GRADESCOPE
    if not paths.is_file(path):
        return
    import yaml  # type: ignore[import-untyped, unused-ignore]

    # A base loader gives only text, lists and tables, whatever Ruby's tags say.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        for name, about in yaml.load(path.read_bytes(), loader).items():
            members = tuple(person[":name"].strip() for person in about[":submitters"])
            team, id = ", ".join(members) or name, name.removeprefix("submission_")
            if Path(name).name == name and name != id and paths.exists(folder / name):
                time = _gradescope_time(about.get(":created_at", ""))
                yield _Item(folder / name, "Gradescope", team, id, time=time, members=members)
    except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        fix = "Export the submissions again, or delete it to name the bots by their folders"
        raise InputError(f"{where}: this is not as Gradescope writes it. {fix}") from error


def _gradescope_time(text: str) -> int | None:
    with contextlib.suppress(ValueError, OverflowError, OSError):
        return int(datetime.fromisoformat(re.sub(r" (?=[Z+-])", "", text)).timestamp())
    return None


def _attempts(items: list[_Item]) -> list[list[_Item]]:
    """A student's files by attempt. In Canvas, a file that comes again begins a new one."""
    batches: dict[tuple[Path, str], list[list[_Item]]] = defaultdict(lambda: [[]])
    for item in sorted(items, key=lambda item: item.number):
        attempts = batches[item.path.parent, item.batch]
        is_main = item.name.lower().endswith((".py", ".toml", *paths.ARCHIVES))
        if is_main and _first_name(item) in map(_first_name, attempts[-1]):
            attempts.append([])
        attempts[-1].append(item)
    return [attempt for attempts in batches.values() for attempt in attempts]


def _first_name(item: _Item) -> str:
    """Canvas calls a student's second `tools.py` `tools-1.py`, which no bot could import."""
    name = item.name if item.name.strip(". ") else item.path.name
    if item.site == "Canvas":
        return re.sub(r"-\d{1,2}(?=(\.tar)?\.\w+$)", "", name)
    return name


def _hand_in(items: list[_Item]) -> HandIn[Paths]:
    own = [i for i in items if not (i.is_text or i.path.suffix.lower() in REPORTS)] or items
    uses = Counter(map(_first_name, own))
    files = {_first_name(i) if uses[_first_name(i)] == 1 else i.name: i.path for i in own}
    sent = [name for item in own if not item.is_text for name in _sent(item)]
    # A report that comes later must not displace a bot.
    has_code = not all(name.lower().endswith((*REPORTS, ".txt")) for name in sent)
    names, last = some_of(sent, _MAX_NAMED), own[-1]
    attempt = Attempt(names or last.path.name, last.time, last.late, "" if has_code else "no code")
    return HandIn(attempt, files, last.time or last.number)


def _sent(item: _Item) -> list[str]:
    """The names of its files, as the student knows them."""
    if item.path.is_dir():
        with contextlib.suppress(InputError, OSError):
            files = collect.files_in(item.path)
            return sorted(file.relative_to(item.path).as_posix() for file in files)
    return [item.name or item.path.name]


def _without_copies(students: list[list[_Item]]) -> list[tuple[list[_Item], list[Path]]]:
    """The items that are read for each team, and all of its paths.

    Moodle before 4.1 gives each member of a group a copy of its files, as "Group-Member". Only
    then does every name have a hyphen, so two students who hand in the same stay two.
    """
    moodle = [items for items in students if items[0].site == "Moodle"]
    in_groups = all(re.search(r".-(.* |Participant)", items[0].team) for items in moodle)
    alike = defaultdict(list)
    for number, items in enumerate(students):
        if in_groups and items[0].site == "Moodle":
            alike[items[0].team.partition("-")[0], _digests(items)].append(items)
        else:
            alike[str(number), frozenset()].append(items)
    teams = []
    for copies in alike.values():
        items = copies[0]
        if len(copies) > 1:
            names = [copy[0].team for copy in copies]
            group = os.path.commonprefix(names).rpartition("-")[0]  # noqa: RUF071 - not paths
            members = tuple(name[len(group) + 1 :] for name in names)
            items = [replace(item, team=group, members=members) for item in items]
        teams.append((items, [item.path for copy in copies for item in copy]))
    return teams


def _digests(items: Sequence[_Item]) -> frozenset[object]:
    found: set[object] = set()
    try:
        for item in items:
            for path in collect.files_in(item.path) if item.path.is_dir() else [item.path]:
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").digest()
                found.add((item.name, path.relative_to(item.path), digest))
    except (InputError, OSError):  # Reading the bot will say so.
        return frozenset([items[0].path])
    return frozenset(found)
