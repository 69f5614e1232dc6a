"""Reading a roster: a class list as a course site exports it, or a name on each line."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from arena.errors import InputError, some_of, suggestion
from arena.model.bots import clean_name, name_key
from arena.reports.spreadsheets import Table, headings, read_table
from arena.results.tokens import MAX_OWNERS
from powergrid.textfile import identifier

Row = tuple[int, list[str]]  # with the number of its line

_MAX_FILE_SIZE = 4 * 2**20
_HEADER_WITHIN = 10  # lines
# Of these headings, the first that is there is taken. A team has a row for each of its members.
_OWNERS = ("owner", "owners", "entrant", "entrants")
_TEAMS = ("team", "team_name", "teamname", "teams", "group_name")  # The last is Canvas's.
_FULL_NAME = "first and last name"
_PEOPLE = (
    *("name", "names", "student", "students", "student_name", "full_name", "participant"),
    *(_FULL_NAME, "identifier", "username", "user_name", "github_username", "login", "login_id"),
    *("sis_login_id", "student_id", "id_number", "email", "e_mail", "email_address"),
)
_GROUPS = ("group", "groups")  # These come last, since a group may be a whole class.
_MEMBERS = ("members", "member", "team_members")
_FIRST, _LAST = ("first_name", "firstname", "given_name"), ("last_name", "lastname", "surname")
_TOTAL = re.compile(r"(grand )?(totals?|sum|count)\b[:=\s]*(\d+( \w+)?)?", re.IGNORECASE)
# Canvas adds these rows to a class.
_NOBODY = {"points possible", "manual posting", "student, test", "test student"}
_EMAIL = re.compile(r"[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")


@dataclass
class Roster:
    """The owners that a file lists."""

    owners: dict[str, list[str]] = field(default_factory=dict)  # each with its e-mail addresses
    members: dict[str, list[str]] = field(default_factory=dict)  # by owner
    notes: list[str] = field(default_factory=list)  # on how it was read, and what was left out


def read_roster(path: Path, column: str | None = None, encoding: str | None = None) -> Roster:
    """Read the owners in `column`, or in a usual one. No row is left out without a note."""

    def score(header: list[str]) -> int:
        if column is None:
            return 1 if _known(header) else 0
        # If no line has the column, the widest one has the headings to suggest.
        return _MAX_FILE_SIZE if identifier(column) in header else len(set(header) - {""})

    table = read_table(path, score, within=_HEADER_WITHIN, limit=_MAX_FILE_SIZE, encoding=encoding)
    if table.text.count("\n") > 10 * MAX_OWNERS:
        raise InputError(f"{path} is too long: a league may have {MAX_OWNERS:,} owners")
    if column is not None and identifier(column) not in table.headings:
        hint = suggestion(column, filter(None, table.headings))
        raise InputError(f"{path} has no column called {column!r}. {hint}")
    roster = Roster(notes=[table.note] if table.note else [])
    header = list(table.headings) or ["owner"]
    rows = _below_header(table, roster.notes) if table.headings else list(_plain_list(table))
    rows = list(_people(header, rows, roster.notes))
    heading = identifier(column) if column else _choose(header, rows, roster.notes)
    cells = _cells(header, rows, heading)
    if blank := [line for (line, _), cell in zip(rows, cells, strict=True) if not cell]:
        roster.notes.append(f"No token for {_lines_named(blank)}, with nothing under {heading}.")
    firsts: dict[str, tuple[int, str]] = {}
    for (line, row), cell, people in zip(rows, cells, _members(header, rows), strict=True):
        if not cell:
            continue
        try:
            name = clean_name(cell)
        except InputError as error:
            raise table.refuse(line, str(error)) from error
        first, owner = firsts.setdefault(name_key(name).rstrip("."), (line, name))
        if name_key(owner) != name_key(name):
            fix = "Spell it one way, or name them further apart"
            raise table.refuse(line, f"is {name!r} the same as {owner!r} on line {first}? {fix}")
        if first != line and heading in (*_OWNERS, *_PEOPLE):
            raise table.refuse(
                line,
                f"{name!r} is on line {first} too. Each owner needs a name "
                "of their own. A column called team may repeat one, and --column names another",
            )
        emails = roster.owners.setdefault(owner, [])
        emails += [one for one in filter(_EMAIL.fullmatch, dict.fromkeys(row)) if one not in emails]
        roster.members.setdefault(owner, []).extend(" ".join(one.split()) for one in people)
    if not roster.owners:
        raise InputError(f"{path} has no names. Write one on each line")
    return roster


def _below_header(table: Table, notes: list[str]) -> list[Row]:
    """The rows of a table, without any that repeat the header."""
    titles = enumerate(itertools.islice(table.lines(), table.header_line - 1), 1)
    if above := [number for number, line in titles if line.strip(f' \n"{table.delimiter}')]:
        notes.append(f"No token for {_lines_named(above)}, above the headings.")
    return [(line, row) for line, row in table.rows() if tuple(headings(row)) != table.headings]


def _known(header: list[str]) -> list[str]:
    full = not (set(_FIRST).isdisjoint(header) or set(_LAST).isdisjoint(header))
    usual = (*_OWNERS, *_TEAMS, *_PEOPLE, *_GROUPS)
    return [name for name in usual if name in header or (full and name == _FULL_NAME)]


def _choose(header: list[str], rows: list[Row], notes: list[str]) -> str:
    """The first known heading or, if people lack or share a name, one that tells them apart."""

    def tells_apart(heading: str) -> bool:
        keys = set(map(name_key, _cells(header, rows, heading)))
        return len(keys - {""}) == len(rows)

    known = _known(header)
    if "group_name" in known[:-1] and not any(_cells(header, rows, "group_name")):
        known.remove("group_name")  # Canvas exports this column even if nobody is in a group.
    heading, *others = known
    why = ""
    better = next((h for h in (heading, *others) if h in _PEOPLE and tells_apart(h)), heading)
    if heading in _PEOPLE and better != heading:
        heading, why = better, f", since {heading} is blank or repeated in some rows"
    if why or (others and heading not in (*_OWNERS, *_TEAMS)):
        notes.append(f"The owners are named by {heading}{why}. --column names another column.")
    return heading


def _cells(header: list[str], rows: list[Row], heading: str) -> list[str]:
    names = [heading]
    if heading == _FULL_NAME:
        names = [next(name for name in part if name in header) for part in (_FIRST, _LAST)]
    columns = list(map(header.index, names))
    return [" ".join(row[at] for at in columns if at < len(row)).strip() for _, row in rows]


def _members(header: list[str], rows: list[Row]) -> list[list[str]]:
    """The people in each row: those of a column of members, or else the row's one person."""
    if listed := next((heading for heading in _MEMBERS if heading in header), None):
        lists = (re.split("[;\n]", cell) for cell in _cells(header, rows, listed))
        return [[name for name in names if name.strip()] for names in lists]
    columns = [_cells(header, rows, heading) for heading in _known(header) if heading in _PEOPLE]
    return [[column[at] for column in columns if column[at]][:1] for at in range(len(rows))]


def _people(header: list[str], rows: list[Row], notes: list[str]) -> Iterator[Row]:
    """The rows without a closing total, and without those that a course site adds."""
    names = [_cells(header, rows, heading) for heading in _known(header) if heading in _PEOPLE]
    for (line, row), *own_names in zip(rows, *names, strict=True):
        first = next(filter(None, row), "")
        nobody = [name for name in (first, *own_names) if name.casefold() in _NOBODY]
        if line == rows[-1][0] and _TOTAL.fullmatch(first):
            nobody.append(first)
        if nobody:
            notes.append(f"No token for line {line}, {nobody[0]!r}, which is taken to be nobody.")
        else:
            yield line, row


def _plain_list(table: Table) -> Iterator[Row]:
    for number, whole in enumerate(table.lines(), 1):
        line = whole.strip(" \t\n,;")
        if set(line) & set(",;\t") and not (line[0] == line[-1] == '"' and line.count('"') == 2):
            raise table.refuse(
                number,
                "is this one name or several columns? Name the owners' column with --column, add "
                'a header with a column called owner, or put a name that holds a comma in "quotes"',
            )
        if line.strip('"'):
            yield number, [line.strip('"')]


def _lines_named(numbers: list[int]) -> str:
    listed = some_of(numbers, 20)
    return f"{len(numbers):,} lines ({listed})" if numbers[1:] else f"line {listed}"
