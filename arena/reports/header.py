"""Finding a CSV file's header, which may be below a title and use any of several delimiters."""

import csv
from collections.abc import Iterable, Iterator

from powergrid.textfile import identifier

_MAX_LENGTH = 2**16  # characters


def possible_headers(lines: Iterable[str], delimiters: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each way to read a line as a header: its number from 1, the delimiter and the names."""
    for number, line in enumerate(lines, 1):
        start = line[:_MAX_LENGTH]
        for delimiter in sorted(delimiters, key=start.count, reverse=True):
            cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
            yield number, delimiter, [identifier(cell.lstrip("#")) for cell in cells]
