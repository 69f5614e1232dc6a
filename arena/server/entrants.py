"""An organiser's lists of entrants: the roster, the sheet of tokens, and where each stands."""

import io
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from arena.errors import ArenaError, InputError, suggestion
from arena.model.bots import clean_name, name_key
from arena.programs.description import BOT_TOML
from arena.programs.store import Store
from arena.reports.spreadsheets import Table, headings, read_table
from arena.reports.standings import write_csv
from arena.results.admin import InForce
from arena.results.database import NoResults
from arena.results.reader import Refused, Results, refusals, uploads
from arena.results.rows import Entrant
from arena.results.tokens import MAX_OWNERS, Deliver, Tokens
from powergrid.textfile import identifier

Row = tuple[int, list[str]]  # with the number of its line
Emails = Mapping[str, list[str]]  # by owner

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
_FIRST, _LAST = ("first_name", "firstname", "given_name"), ("last_name", "lastname", "surname")
_TOTAL = re.compile(r"(grand )?(totals?|sum|count)\b[:=\s]*(\d+( \w+)?)?", re.IGNORECASE)
# Canvas adds these rows to a class.
_NOBODY = {"points possible", "manual posting", "student, test", "test student"}
_EMAIL = re.compile(r"[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_HEADER = "owner,token"
_PROSE = (".md", ".txt", ".rst", ".pdf")


@dataclass
class Roster:
    """The owners that a file lists."""

    owners: dict[str, list[str]] = field(default_factory=dict)  # each with its e-mail addresses
    notes: list[str] = field(default_factory=list)  # on how it was read, and what was left out


def issue_tokens(
    tokens: Tokens, named: list[str], listed: Sequence[str], deliver: Deliver
) -> tuple[dict[str, str], int]:
    """New tokens by owner, and how many of the `listed` were skipped since they had one before."""
    for owner in named:
        if (holder := tokens.holders.get(name_key(owner))) and not holder.revoked:
            raise InputError(
                f"{holder.owner} has a token, which cannot be shown again. 'arena token replace' "
                "gives a new one in its place, and 'arena token revoke' ends it"
            )
    new = [owner for owner in listed if name_key(owner) not in tokens.holders]
    return tokens.issue([*named, *new], deliver), len(listed) - len(new)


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
    for (line, row), cell in zip(rows, cells, strict=True):
        if not cell:
            continue
        try:
            name = clean_name(cell)
        except InputError as error:
            raise table.refuse(line, str(error)) from error
        first, owner = firsts.setdefault(name_key(name), (line, name))
        if first != line and heading in (*_OWNERS, *_PEOPLE):
            raise table.refuse(
                line,
                f"{name!r} is on line {first} too. Each owner needs a name "
                "of their own. A column called team may repeat one, and --column names another",
            )
        emails = roster.owners.setdefault(owner, [])
        emails += [one for one in filter(_EMAIL.fullmatch, dict.fromkeys(row)) if one not in emails]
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
    listed = ", ".join(map(str, numbers[:20]))
    if len(numbers) > 20:
        listed += ", ..."
    return f"{len(numbers):,} lines ({listed})" if numbers[1:] else f"line {listed}"


def token_rows(issued: dict[str, str], emails: Emails | None) -> Iterator[tuple[str, ...]]:
    """A header and the tokens, with a third column if there are `emails`."""
    if emails is None:
        yield "owner", "token"
        yield from issued.items()
    else:
        yield "owner", "token", "email"
        for owner, token in issued.items():
            yield owner, token, "; ".join(emails.get(owner, ()))


@contextmanager
def token_sheet(path: Path, emails: Emails | None = None) -> Iterator[Deliver]:
    """Yields what adds tokens to the file. If issuing them then fails, they are taken out again."""
    size: int | None = None

    def add(issued: dict[str, str]) -> None:
        nonlocal size
        try:
            header, opening = _opening(path)
            if header:  # A file keeps the columns that it began with.
                _, *rows = token_rows(issued, (emails or {}) if "email" in header else None)
            else:
                rows = list(token_rows(issued, emails))
            with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                size, text = file.tell(), io.StringIO()
                write_csv(text, rows)
                file.write((opening + text.getvalue()).encode(errors="backslashreplace"))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise ArenaError(
                f"cannot write {path}: {error.strerror}. No token was issued"
            ) from error

    try:
        yield add
    except ArenaError:
        if size is not None:
            with suppress(OSError):
                os.truncate(path, size)
        raise


def _opening(path: Path) -> tuple[str, str]:
    """The file's header if it has one, and the end of its last line if it lacks that."""
    if not (path.is_file() and path.stat().st_size):
        return "", ""
    with path.open("rb") as file:
        first = file.readline(200).decode("utf-8-sig", "replace")
        if not first.replace('"', "").lower().startswith(_HEADER):
            raise InputError(
                f"{path} is not a file of tokens: its first line is not {_HEADER}. "
                "Name a new file with --out. No token was issued"
            )
        file.seek(-1, os.SEEK_END)
        return first.lower(), "" if file.read() == b"\n" else "\n"


@dataclass(frozen=True)
class Entered:
    """A bot that is in the table."""

    name: str
    version: str
    how: str  # "upload", "dial-in" or "hosted"
    time: int | None  # Unix time
    same_code_as: list[str] = field(default_factory=list)  # other owners


@dataclass
class OwnerStatus:
    """Where one owner stands, under today's names."""

    owner: str
    revoked: bool = False
    bots: list[Entered] = field(default_factory=list)
    has_entered: bool = False  # ever
    refused: Refused | None = None  # unless a later submission was accepted
    extended_to: int | None = None  # Unix time

    @property
    def status(self) -> str:
        if self.bots:
            return "in"
        if self.refused:
            return "refused"
        return "withdrawn" if self.has_entered else "never submitted"


def owner_statuses(path: Path) -> list[OwnerStatus]:
    """One for each holder of a token, and for any other owner of a bot, by name."""
    holders = Tokens(path).holders.values()
    rows = {each.owner: OwnerStatus(each.owner, bool(each.revoked)) for each in holders}
    try:
        with Results(path) as results, results.database.transaction():
            _fill(rows, results)
    except NoResults:  # The server has not been started yet.
        if not rows:
            raise
    return sorted(rows.values(), key=lambda row: name_key(row.owner))


def _fill(rows: dict[str, OwnerStatus], results: Results) -> None:
    def row(owner: str) -> OwnerStatus:
        return rows.setdefault(owner, OwnerStatus(owner))

    _, owners, deadlines, _ = InForce.read(results)
    sent = {(upload.name, upload.version): upload.time for upload in uploads(results)}
    accepted: dict[str, int] = defaultdict(int)
    alike: dict[object, list[tuple[str, Entered]]] = defaultdict(list)
    for bot in results.entrants():
        if not bot.owner_id:
            continue
        if not (bot.submitted or results.settings.served):
            raise InputError(
                f"{results.path} holds a run, to which nobody submits. Give the contest's league "
                "file, or see these bots with 'arena standings'"
            )
        owner, upload = owners.by_id[bot.owner_id].first_name, sent.get(bot.key)
        row(owner).has_entered, came = True, upload or bot.arrived
        accepted[owner] = max(accepted[owner], came or 0)
        if bot.in_table:
            remote = "hosted" if bot.address else "dial-in"
            entered = Entered(bot.name, bot.version, "upload" if upload else remote, came)
            row(owner).bots.append(entered)
            if code := _code(bot, Store.beside(results.path)):
                alike[code].append((owner, entered))
    for bots in alike.values():
        for owner, entered in bots:
            entered.same_code_as.extend(sorted({owners.now(o) for o, _ in bots if o != owner}))
    for owner, refused in refusals(results).items():
        if refused.time >= accepted[owner]:
            row(owner).refused = refused
    for owner, status in rows.items():
        status.owner, status.extended_to = owners.now(owner), deadlines.get(owner)


def _code(bot: Entrant, store: Store) -> object:
    """A value that is equal for equal code, whatever its files are called. None if unknown."""
    if not bot.bundle:
        digest = bot.details.get("code") or bot.key[1]  # Its client gave this.
        return digest if re.fullmatch("[0-9a-f]{12}", digest) else None
    with suppress(ArenaError):
        files = store.bundle(bot.bundle).files
        code = frozenset(e.digest for e in files if e.size and _is_code(PurePosixPath(e.path)))
        return code or bot.bundle
    return None


def _is_code(path: PurePosixPath) -> bool:
    return path.name != BOT_TOML and path.suffix.lower() not in _PROSE
