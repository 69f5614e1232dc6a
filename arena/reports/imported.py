"""Rating anyone's results, from a CSV file with a row for each player of each game."""

import csv
import itertools
import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arena.errors import InputError
from arena.model.leagues import MAX_VERSIONS
from arena.ratings.tally import Flags, Floats, Ints
from arena.reports.rater import Rater
from arena.reports.spreadsheets import Table, read_table
from arena.reports.standings import restore
from arena.results.rows import Entrant

MAX_FILE_SIZE = 2**30
MAX_ROWS = 10_000_000
MAX_PLAYERS = 200  # in one game

_HEADER_WITHIN = 50  # lines
_BATCH = 256  # rows; more would keep the garbage collector busy
_MAX_NAME = 200
_PLACE = re.compile(r"[=t#']?\s*([0-9]{1,6})(?:[.,]([0-9]{0,15}))?\s*(?:st|nd|rd|th|=)?", re.I)
# Other headings that people give the columns. The first that a file has is taken.
_HEADINGS = {
    "game": "game_id gameid game_number game_no match match_id race race_id table",
    "bot": "player players player_name player_id bot_name bots name team agent entrant",
    "place": "rank position placing placement finish pos ranking places",
}
_OPTIONAL = ("deal", "version", "fault", "seat")
_NO_FAULT = ("", "0", "false", "no", "none", "null", "na", "n/a", "nan", "-")


class Column(NamedTuple):
    """Each different value once, and for every row the index of its value."""

    values: list[str]
    codes: Ints

    def blanks(self) -> Flags:
        """Which rows have nothing in this column."""
        blank: Flags = self.codes == (self.values.index("") if "" in self.values else -1)
        return blank

    def cell(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def quoted(self, row: int) -> str:
        """The start of a cell, for a message."""
        return repr(self.cell(row)[:40])


class _Sheet:
    """The columns that rating needs, without the empty rows."""

    def __init__(self, table: Table) -> None:
        self.path, self._table = table.path, table
        header = _usual_headings(table.headings)
        if missing := " or ".join(name for name in _HEADINGS if name not in header):
            cause = f"there is no column called {missing}" if table.text.strip() else "it is empty"
            raise InputError(
                f"cannot use {self.path}: {cause}. It needs a header such as "
                f"{','.join(_HEADINGS)} within its first {_HEADER_WITHIN} lines"
            )
        wanted = [name for name in (*_HEADINGS, *_OPTIONAL) if name in header]
        for name in wanted:
            if header.count(name) > 1:
                raise table.refuse(table.header_line, f"two columns are called {name}")
        columns = dict(zip(wanted, self._read(list(map(header.index, wanted))), strict=True))
        blank = np.logical_and.reduce([columns[name].blanks() for name in _HEADINGS])
        self._kept = np.flatnonzero(~blank)
        self.columns = {name: Column(c.values, c.codes[self._kept]) for name, c in columns.items()}

    def refuse(self, row: int, problem: str) -> InputError:
        """An error that names the line of a row."""
        return self._refuse(int(self._kept[row]), problem)

    def refuse_any(self, wrong: Flags, problem: Callable[..., str]) -> None:
        """Raise for the first row that is wrong, with the `problem` that it has."""
        if wrong.any():
            row = int(wrong.argmax())
            raise self.refuse(row, problem(row))

    def _refuse(self, row: int, problem: str) -> InputError:
        reader, line = self._table.reader(), 0
        for _ in itertools.islice(reader, row):
            line = reader.line_num
        return self._table.refuse(self._table.header_line + line + 1, problem)

    def _read(self, indexes: list[int]) -> list[Column]:
        """Millions of rows hold few different values, so no Python code runs for a single row."""
        seen = [defaultdict[str, int](itertools.count().__next__) for _ in indexes]
        codes = [array("i") for _ in indexes]
        reader = self._table.reader()
        try:
            while rows := list(itertools.islice(reader, _BATCH)):
                if len(codes[0]) + len(rows) > MAX_ROWS:
                    raise InputError(f"{self.path} has more than the limit of {MAX_ROWS:,} rows")
                if set(map(len, rows)) != {len(self._table.headings)}:
                    rows = [self._pad(row, at) for at, row in enumerate(rows, len(codes[0]))]
                for index, known, column in zip(indexes, seen, codes, strict=True):
                    column.fromlist(list(map(known.__getitem__, map(itemgetter(index), rows))))
        except csv.Error as error:
            raise self._table.unreadable(reader, error) from error
        return [_trim(list(known), column) for known, column in zip(seen, codes, strict=True)]

    def _pad(self, row: list[str], number: int) -> list[str]:
        width = len(self._table.headings)
        if any(cell.strip() for cell in row[width:]):
            raise self._refuse(
                number,
                f"it has {len(row)} cells and the header has {width}. "
                f"Put a value that holds {self._table.delimiter!r} in double quotes",
            )
        return row + [""] * (width - len(row))


def read_results(
    path: Path, say: Callable[[str], None] = lambda note: None, encoding: str | None = None
) -> tuple[Rater, list[Entrant]]:
    """The columns are `game`, `bot` and `place`, and optionally `deal`, `version` and `fault`."""

    def score(header: list[str]) -> int:
        return len(_HEADINGS.keys() & _usual_headings(header))

    table = read_table(path, score, within=_HEADER_WITHIN, limit=MAX_FILE_SIZE, encoding=encoding)
    if table.note:
        say(table.note)
    sheet = _Sheet(table)
    rater, games = Rater(), sheet.columns["game"].codes
    if not len(games):
        return rater, []
    for name in _HEADINGS:
        sheet.refuse_any(sheet.columns[name].blanks(), lambda _, n=name: f"it has no {n}")
    places, (bots, entrants), faulted = _places(sheet), _bots(sheet), _faults(sheet)
    sizes = np.bincount(games)[games]
    _check_games(sheet, sizes)
    _check_places(sheet, places, bots)
    _refuse_scores(sheet, places, sizes)
    if places.min() == 0:
        say(f"In {path}, place 0 is taken for the winner's. If it means a loss, write places.")
    deals = _deals(sheet)
    order = np.argsort(games, kind="stable")
    for size in np.flatnonzero(np.bincount(sizes)):
        rows = order[sizes[order] == size].reshape(-1, size)
        for part in np.array_split(rows, len(rows) // 2**16 + 1):
            rater.add(deals[part[:, 0]], bots[part], places[part], faulted[part])
    return rater, entrants


def _usual_headings(header: Sequence[str]) -> list[str]:
    """The header, with game, bot and place for whatever the file calls those columns."""
    usual = {}
    for name, others in _HEADINGS.items():
        if heading := next((each for each in (name, *others.split()) if each in header), None):
            usual[heading] = name
    return [usual.get(heading, heading) for heading in header]


def _trim(values: list[str], codes: "array[int]") -> Column:
    """Values that differ only in the space around them are one value."""
    numbers = np.array(codes, np.int32)
    trimmed = list(map(str.strip, values))
    if trimmed == values:
        return Column(values, numbers)
    index = {value: code for code, value in enumerate(dict.fromkeys(trimmed))}
    return Column(list(index), np.array([index[value] for value in trimmed], np.int32)[numbers])


def _places(sheet: _Sheet) -> Floats:
    column = sheet.columns["place"]
    matches = (_PLACE.fullmatch(unicodedata.normalize("NFKC", text)) for text in column.values)
    numbers = [float(f"{match[1]}.{match[2] or 0}") if match else np.nan for match in matches]
    places: Floats = np.array(numbers)[column.codes]

    def problem(row: int) -> str:
        if column.cell(row).casefold() == "place":
            return "the header comes again. Remove it, and see that no two games share a name"
        return f"the place {column.quoted(row)} is not a number such as 1 for the winner"

    sheet.refuse_any(np.isnan(places), problem)
    return places


def _bots(sheet: _Sheet) -> tuple[Ints, list[Entrant]]:
    """Two versions of a bot never share a rating: they are told apart as `name@version`."""
    names = sheet.columns["bot"]
    versions = sheet.columns.get("version", Column([""], np.zeros_like(names.codes)))
    pairs = names.codes.astype(np.int64) * len(versions.values) + versions.codes
    different = np.unique(pairs)
    codes = different.searchsorted(pairs)
    firsts = np.full(len(different), len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    if len(firsts) > MAX_VERSIONS:
        raise InputError(
            f"{sheet.path} has {len(firsts):,} bots, and the limit is {MAX_VERSIONS:,}"
        )
    found = [(_name(sheet, row), restore(versions.cell(row))) for row in firsts.tolist()]
    spellings: dict[tuple[str, str], str] = {}
    for row, (name, version) in zip(firsts.tolist(), found, strict=True):
        if (other := spellings.setdefault((_spelling_key(name), version), name)) != name:
            raise sheet.refuse(row, f"is {name!r} the same bot as {other!r}? Spell it one way")
    ids = {bot: id for id, bot in enumerate(sorted(set(found)))}
    version_counts = Counter(name for name, _ in ids)
    entrants = [
        Entrant(id, f"{name}@{version}" if version_counts[name] > 1 and version else name, version)
        for (name, version), id in ids.items()
    ]
    return np.array([ids[bot] for bot in found], np.int16)[codes], entrants


def _name(sheet: _Sheet, row: int) -> str:
    name = sheet.columns["bot"].cell(row)
    if "\n" in name and len(name.splitlines()) > 2:
        raise sheet.refuse(
            row, 'a name runs over several lines. Is a quotation mark (") left open?'
        )
    if len(name) > _MAX_NAME:
        raise sheet.refuse(row, f"a name is longer than the limit of {_MAX_NAME} characters")
    return " ".join(unicodedata.normalize("NFC", restore(name)).split())


def _spelling_key(name: str) -> str:
    """A name without the differences that are usually typos, such as case or a final dot."""
    letters = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
    return "".join(filter(str.isprintable, letters))


def _faults(sheet: _Sheet) -> Flags:
    if column := sheet.columns.get("fault"):
        return np.array([text.casefold() not in _NO_FAULT for text in column.values])[column.codes]
    return np.zeros(len(sheet.columns["game"].codes), bool)


def _check_games(sheet: _Sheet, sizes: Ints) -> None:
    game = sheet.columns["game"]
    need = f"a game needs 2 to {MAX_PLAYERS} rows, one for each player"
    sheet.refuse_any(
        (sizes < 2) | (sizes > MAX_PLAYERS),
        lambda row: f"{need}, and game {game.quoted(row)} has {sizes[row]:,}",
    )
    if seat := sheet.columns.get("seat"):  # two exports in one file would both have a game 1
        seats = game.codes.astype(np.int64) * len(seat.values) + seat.codes
        again = ~seat.blanks()
        again[np.unique(seats, return_index=True)[1]] = False
        sheet.refuse_any(
            again,
            lambda row: (
                f"game {game.quoted(row)} has seat {seat.cell(row)[:40]} twice. "
                "Give each game a name of its own"
            ),
        )


def _check_places(sheet: _Sheet, places: Floats, bots: Ints) -> None:
    """Query a game that looks like several under one name: 1, 1, 1, 2, 2, 2, 3, 3, 3.

    Some people write ties as 1, 1, 2, 2, so it takes more than that: a bot that comes twice, or
    three of each of the first three places.
    """
    game = sheet.columns["game"]
    firsts, seconds, thirds = (np.bincount(game.codes, places == place) for place in (1, 2, 3))
    rows = np.flatnonzero(((firsts > 1) & (seconds >= firsts))[game.codes])
    seats = game.codes[rows].astype(np.int64) * MAX_VERSIONS + bots[rows]
    different, counts = np.unique(seats, return_counts=True)
    several = (firsts > 2) & (np.minimum(seconds, thirds) >= firsts)
    several[different[counts > 1] // MAX_VERSIONS] = True

    def problem(row: int) -> str:
        winners, runners_up = (int(each[game.codes[row]]) for each in (firsts, seconds))
        return (
            f"game {game.quoted(row)} has {winners} first places and {runners_up} second ones. "
            "Is it several games? Give each a name of its own, such as its date. "
            f"If they are ties, the place after {winners} firsts is {winners + 1}"
        )

    sheet.refuse_any(several[game.codes], problem)


def _refuse_scores(sheet: _Sheet, places: Floats, sizes: Ints) -> None:
    """Scores would be rated upside down. Beside a winner, 99 may just mean "did not finish"."""
    game, place = sheet.columns["game"], sheet.columns["place"]
    has_winner = np.bincount(game.codes, places == 1)[game.codes] > 0
    sheet.refuse_any(
        (places > sizes) & ~has_winner,
        lambda row: (
            f"game {game.quoted(row)} has {sizes[row]} players, no first place and a place of "
            f"{place.cell(row)}. These look like scores. Write each player's place, "
            "1 for the winner"
        ),
    )


def _deals(sheet: _Sheet) -> Ints:
    """A game that names no deal has one to itself."""
    game, deal = sheet.columns["game"], sheet.columns.get("deal")
    if deal is None:
        return game.codes
    named = ~deal.blanks()
    by_game = np.arange(len(game.values)) + len(deal.values)
    by_game[game.codes[named][::-1]] = deal.codes[named][::-1]
    deals: Ints = by_game[game.codes]
    sheet.refuse_any(
        named & (deals != deal.codes),
        lambda row: f"game {game.quoted(row)} is in two deals. Give each game a name of its own",
    )
    return deals
