"""Reading a table that a person or a spreadsheet saved as CSV, such as results or a roster."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from arena.errors import InputError
from powergrid import SetupError
from powergrid.textfile import identifier, read_text

if TYPE_CHECKING:
    from _csv import Reader

# A spreadsheet saves plain "CSV" in the code page of its country's Windows.
_CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp874", "cp932", "cp949", "gb18030", "big5"),
)
_DELIMITERS = ",;\t|"
_LONGEST_HEADER = 2**16  # characters
_CHUNK = 2**16  # characters


@dataclass(frozen=True)
class Table:
    """The text of a CSV file, and where its header is. One without a header has no `headings`."""

    path: Path
    text: str
    note: str  # It names the encoding, if that had to be guessed.
    header_line: int = 0
    delimiter: str = ","
    headings: tuple[str, ...] = ()  # Each is in lower case, with _ between its words.

    def lines(self) -> Iterator[str]:
        # One StringIO of the whole text would take four bytes a character.
        return itertools.chain.from_iterable(map(io.StringIO, _chunks(self.text)))

    def reader(self) -> "Reader":
        """The rows below the header as they stand, for a caller that reads millions."""
        lines = itertools.islice(self.lines(), self.header_line, None)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header that is not empty, after the number of its line."""
        reader = self.reader()
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield self.header_line + reader.line_num, cells
        except csv.Error as error:
            raise self.unreadable(reader, error) from error

    def refuse(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}")

    def unreadable(self, reader: "Reader", error: csv.Error) -> InputError:
        hint = 'Is a quotation mark (") left open on this line or above it?'
        return self.refuse(self.header_line + reader.line_num, f"{error}. {hint}")


def read_table(
    path: Path,
    score: Callable[[list[str]], int],
    *,
    within: int,
    limit: int,
    encoding: str | None = None,
) -> Table:
    """Read a file of at most `limit` bytes, whose header is `within` its first lines.

    The header is the first line whose cells get the highest `score`, with any delimiter, so a
    title above it does no harm. If every line scores 0, the table has no header.
    """
    _refuse_other_formats(path)
    try:
        text, used = read_text(path, limit, encoding, _CODE_PAGES)
    except SetupError as error:
        raise InputError(str(error)) from error
    guessed = not (encoding or used.lower().startswith("utf") or text.isascii())
    table = Table(path, text, _encoding_note(path, text, used) if guessed else "")
    best = 0
    for number, line in enumerate(itertools.islice(table.lines(), within), 1):
        start = line[:_LONGEST_HEADER]
        for delimiter in sorted(_DELIMITERS, key=start.count, reverse=True):
            cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
            names = headings(cells)
            if (points := score(names)) > best:
                best = points
                table = replace(table, header_line=number, delimiter=delimiter, headings=(*names,))
    return table


def headings(cells: list[str]) -> list[str]:
    """The cells of a row, spelt as `Table.headings` are."""
    return [identifier(cell.lstrip("#")) for cell in cells]


def _refuse_other_formats(path: Path) -> None:
    try:
        if not path.is_file():  # A pipe can be read only once.
            return
        with path.open("rb") as file:
            start = file.read(6)
    except OSError:
        return  # `read_text` says why.
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a spreadsheet's own format. Save it as CSV")
    if start == b"SQLite":
        raise InputError(f"{path} is not CSV. 'arena standings' rates a results file")


def _encoding_note(path: Path, text: str, encoding: str) -> str:
    """The note quotes a few words, since a wrong guess shows in them."""
    words = (word for word in re.split(r'[\s,;|"]+', text[:_CHUNK]) if not word.isascii())
    examples = ", ".join(list(dict.fromkeys(words))[:3])[:100]
    sample = f": {examples}" if examples else ""
    other = "windows-1250" if "1252" in encoding else "windows-1252"
    return (
        f"{path} is not Unicode, and was read as {encoding}{sample}. "
        f"If that is wrong, name its encoding, as in --encoding {other}."
    )


def _chunks(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + _CHUNK) + 1 or len(text)
        yield text[start:end]
        start = end
