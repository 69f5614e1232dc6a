"""Named columns of a CSV file, however a person or a spreadsheet saved it."""

import csv
import io
import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from arena.errors import InputError
from arena.ratings.tally import Flags, Ints
from arena.reports.encodings import read_spreadsheet_text
from arena.reports.header import possible_headers

if TYPE_CHECKING:
    from _csv import Reader

MAX_FILE_SIZE = 2**30
MAX_ROWS = 10_000_000

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_BATCH = 256  # rows; more would keep the garbage collector busy
_CHUNK = 2**16  # characters


class Column(NamedTuple):
    """Each different value once, and for every row the index of its value."""

    values: list[str]
    codes: Ints

    def blanks(self) -> Flags:
        """Which rows have nothing in this column."""
        blank: Flags = self.codes == (self.values.index("") if "" in self.values else -1)
        return blank

    def __call__(self, row: int) -> str:
        return self.values[int(self.codes[row])]


class Sheet:
    """The wanted columns of a CSV file. A title above the header and empty rows are skipped."""

    def __init__(
        self, path: Path, required: Mapping[str, Sequence[str]], optional: Sequence[str]
    ) -> None:
        """`required` has, for each column's name, the other headings that it may go by."""
        self.path = path
        self._text, self.note = _read(path)  # which says so if the encoding was guessed
        self._start, self._delimiter, self._header = self._find_header(required)
        wanted = [name for name in (*required, *optional) if name in self._header]
        for name in wanted:
            if self._header.count(name) > 1:
                raise InputError(f"{path}, line {self._start}: two columns are called {name}")
        columns = self._read_columns(wanted)
        blank = np.logical_and.reduce([columns[name].blanks() for name in required])
        self._kept = np.flatnonzero(~blank)
        self.columns = {name: Column(c.values, c.codes[self._kept]) for name, c in columns.items()}

    def refuse(self, row: int, problem: str) -> InputError:
        """An error that names the line of a row."""
        return self._refuse(int(self._kept[row]), problem)

    def _refuse(self, row: int, problem: str) -> InputError:
        reader, line = self._reader(), 0
        for _ in itertools.islice(reader, row):
            line = reader.line_num
        return InputError(f"{self.path}, line {self._start + line + 1}: {problem}")

    def _find_header(self, required: Mapping[str, Sequence[str]]) -> tuple[int, str, list[str]]:
        """The header's line number, delimiter and column names."""
        best: list[str] = []
        lines = itertools.islice(self._lines(), _HEADER_WITHIN)
        for number, delimiter, header in possible_headers(lines, _DELIMITERS):
            for name, others in required.items():
                if heading := next((each for each in (name, *others) if each in header), None):
                    header[:] = [name if each == heading else each for each in header]
            found = [name for name in required if name in header]
            if len(found) == len(required):
                return number, delimiter, header
            best = max(best, found, key=len)
        missing = " or ".join(name for name in required if name not in best)
        cause = f"there is no column called {missing}" if self._text.strip() else "it is empty"
        raise InputError(
            f"cannot use {self.path}: {cause}. It needs a header such as {','.join(required)} "
            f"within its first {_HEADER_WITHIN} lines"
        )

    def _read_columns(self, names: Sequence[str]) -> dict[str, Column]:
        """Millions of rows hold few different values, so no Python code runs for a single row."""
        width = len(self._header)
        getters = [itemgetter(self._header.index(name)) for name in names]
        seen = [defaultdict[str, int](itertools.count().__next__) for _ in names]
        codes = [array("i") for _ in names]
        reader = self._reader()
        try:
            while rows := list(itertools.islice(reader, _BATCH)):
                if len(codes[0]) + len(rows) > MAX_ROWS:
                    raise InputError(f"{self.path} has more than the limit of {MAX_ROWS:,} rows")
                if set(map(len, rows)) != {width}:
                    rows = [self._pad(row, at) for at, row in enumerate(rows, len(codes[0]))]
                for getter, known, column in zip(getters, seen, codes, strict=True):
                    column.fromlist(list(map(known.__getitem__, map(getter, rows))))
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {self._start + reader.line_num}: {error}. "
                'Is a quotation mark (") left open on this line or above it?'
            ) from error
        return {name: _trim(list(k), c) for name, k, c in zip(names, seen, codes, strict=True)}

    def _pad(self, row: list[str], number: int) -> list[str]:
        width = len(self._header)
        if any(cell.strip() for cell in row[width:]):
            raise self._refuse(
                number,
                f"it has {len(row)} cells and the header has {width}. "
                f"Put a value that holds {self._delimiter!r} in double quotes",
            )
        return row + [""] * (width - len(row))

    def _reader(self) -> "Reader":
        lines = itertools.islice(self._lines(), self._start, None)
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)

    def _lines(self) -> Iterator[str]:
        return itertools.chain.from_iterable(map(io.StringIO, self._chunks()))

    def _chunks(self) -> Iterator[str]:
        # One StringIO of the whole text would take four bytes a character.
        start = 0
        while start < len(self._text):
            end = self._text.find("\n", start + _CHUNK) + 1 or len(self._text)
            yield self._text[start:end]
            start = end


def _read(path: Path) -> tuple[str, str]:
    if path.is_file():
        if path.stat().st_size > MAX_FILE_SIZE:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_SIZE // 2**30} GB")
        with path.open("rb") as file:
            start = file.read(6)
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise InputError(f"{path} is a spreadsheet's own format. Save it as CSV")
        if start == b"SQLite":
            raise InputError(f"{path} is not CSV. 'arena standings' rates a results file")
    text, note = read_spreadsheet_text(path, MAX_FILE_SIZE)
    return text.rstrip("\x1a\0"), note


def _trim(values: list[str], codes: "array[int]") -> Column:
    """Values that differ only in the space around them are one value."""
    numbers = np.array(codes, np.int32)
    trimmed = list(map(str.strip, values))
    if trimmed == values:
        return Column(values, numbers)
    index = {value: code for code, value in enumerate(dict.fromkeys(trimmed))}
    return Column(list(index), np.array([index[value] for value in trimmed], np.int32)[numbers])
