"""A list of entrants, as an organiser has it: a name on each line, or a spreadsheet's CSV."""

import csv
import io
from pathlib import Path

from arena.errors import InputError
from arena.model.names import clean_name, name_key
from arena.results.tokens import MAX_OWNERS, Deliver, Tokens
from arena.standings.header import possible_headers
from powergrid.textfile import read_text

_MAX_FILE_SIZE = 4 * 2**20
_HEADINGS = ("owner", "entrant", "team", "team_name", "name")  # the first that is there is taken
_HEADER_WITHIN = 10  # lines


def issue_tokens(
    tokens: Tokens, named: list[str], roster: Path | None, deliver: Deliver
) -> tuple[dict[str, str], int]:
    """New tokens by owner, and how many of the roster were skipped because they had one before."""
    for owner in named:
        if (holder := tokens.holders.get(name_key(owner))) and not holder.revoked:
            raise InputError(
                f"{holder.owner} has a token, which cannot be shown again. To replace it, "
                "run 'arena token revoke' first"
            )
    listed = read_roster(roster) if roster else []
    new = [owner for owner in listed if name_key(owner) not in tokens.holders]
    return tokens.issue([*named, *new], deliver), len(listed) - len(new)


def read_roster(path: Path) -> list[str]:
    text = read_text(path, _MAX_FILE_SIZE).rstrip("\x1a")
    if text.count("\n") > 10 * MAX_OWNERS:
        raise InputError(f"{path} is too long: a league may have {MAX_OWNERS:,} owners")
    try:
        column = _column(text)
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as CSV: {error}") from error
    names: dict[str, tuple[int, str]] = {}
    for line, cell in _lines(path, text) if column is None else column:
        try:
            name = clean_name(cell)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        if (first := names.setdefault(name_key(name), (line, name))[0]) != line:
            raise InputError(
                f"{path}, line {line}: {name!r} is on line {first} too. Each owner needs a name "
                "of their own"
            )
    if not names:
        raise InputError(f"{path} has no names. Write one on each line")
    return [name for _, name in names.values()]


def _column(text: str) -> list[tuple[int, str]] | None:
    """The cells under a known heading, each with its line. None if there is no such heading."""
    lines = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    for start, delimiter, header in possible_headers(lines, ",;\t"):
        if heading := next((name for name in _HEADINGS if name in header), None):
            column = header.index(heading)
            rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            cells = ((rows.line_num, "".join(row[column : column + 1]).strip()) for row in rows)
            return [(number, cell) for number, cell in cells if cell and number > start]
    return None


def _lines(path: Path, text: str) -> list[tuple[int, str]]:
    lines = [(number, line.strip(" \t,;")) for number, line in enumerate(text.split("\n"), 1)]
    for number, line in lines:
        if set(line) & set(",;\t") and not (line[0] == line[-1] == '"' and line.count('"') == 2):
            raise InputError(
                f"{path}, line {number}: is this one name or several columns? Add a header "
                'with a column called owner, or put a name that holds a comma in "quotes"'
            )
    return [(number, line.strip('"')) for number, line in lines if line]
