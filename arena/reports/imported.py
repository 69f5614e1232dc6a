"""Rating anyone's results, from a CSV file with a row for each player of each game."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from arena.errors import InputError
from arena.ratings.tally import Flags, Floats, Ints
from arena.reports.export import restore
from arena.reports.sheet import Column, Sheet
from arena.reports.summary import Summary
from arena.results.schema import MAX_VERSIONS
from arena.results.values import Entrant

MAX_PLAYERS = 200  # in one game

_MAX_NAME = 200
_PLACE = re.compile(r"[=t#']?\s*([0-9]{1,6})(?:[.,]([0-9]{0,15}))?\s*(?:st|nd|rd|th|=)?", re.I)
# Other headings that people give the columns. The first that a file has is taken.
_HEADINGS = {
    "game": "game_id gameid game_number game_no match match_id race race_id table",
    "bot": "player players player_name player_id bot_name bots name team agent entrant",
    "place": "rank position placing placement finish pos ranking places",
}
_NO_FAULT = ("", "0", "false", "no", "none", "null", "na", "n/a", "nan", "-")


def read_results(
    path: Path, say: Callable[[str], None] = lambda note: None
) -> tuple[Summary, list[Entrant]]:
    """The columns are `game`, `bot` and `place`, and optionally `deal`, `version` and `fault`."""
    required = {name: others.split() for name, others in _HEADINGS.items()}
    sheet = Sheet(path, required, ("deal", "version", "fault", "seat"))
    if sheet.note:
        say(sheet.note)
    summary, games = Summary(), sheet.columns["game"].codes
    if not len(games):
        return summary, []
    for name in ("game", "bot", "place"):
        _refuse_any(sheet, sheet.columns[name].blanks(), lambda _, n=name: f"it has no {n}")
    places, (bots, entrants), faulted = _places(sheet), _bots(sheet), _faults(sheet)
    sizes = np.bincount(games)[games]
    _check_games(sheet, sizes)
    _check_places(sheet, places, bots)
    deals = _deals(sheet)
    order = np.argsort(games, kind="stable")
    for size in np.flatnonzero(np.bincount(sizes)):
        rows = order[sizes[order] == size].reshape(-1, size)
        for part in np.array_split(rows, len(rows) // 2**16 + 1):
            summary.add(deals[part[:, 0]], bots[part], places[part], faulted[part])
    return summary, entrants


def _refuse_any(sheet: Sheet, wrong: Flags, problem: Callable[..., str]) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise sheet.refuse(row, problem(row))


def _places(sheet: Sheet) -> Floats:
    column = sheet.columns["place"]
    matches = (_PLACE.fullmatch(unicodedata.normalize("NFKC", text)) for text in column.values)
    numbers = [float(f"{match[1]}.{match[2] or 0}") if match else np.nan for match in matches]
    places: Floats = np.array(numbers)[column.codes]

    def problem(row: int) -> str:
        if column(row).casefold() == "place":
            return "the header comes again. Remove it, and see that no two games share a name"
        return f"the place {column(row)[:40]!r} is not a number such as 1 for the winner"

    _refuse_any(sheet, np.isnan(places), problem)
    return places


def _bots(sheet: Sheet) -> tuple[Ints, list[Entrant]]:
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
    found = [(_name(sheet, row), restore(versions(row))) for row in firsts.tolist()]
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


def _name(sheet: Sheet, row: int) -> str:
    name = sheet.columns["bot"](row)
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


def _faults(sheet: Sheet) -> Flags:
    if column := sheet.columns.get("fault"):
        return np.array([text.casefold() not in _NO_FAULT for text in column.values])[column.codes]
    return np.zeros(len(sheet.columns["game"].codes), bool)


def _check_games(sheet: Sheet, sizes: Ints) -> None:
    game = sheet.columns["game"]
    _refuse_any(
        sheet,
        (sizes < 2) | (sizes > MAX_PLAYERS),
        lambda row: (
            f"a game needs 2 to {MAX_PLAYERS} rows, one for each player, "
            f"and game {game(row)[:40]!r} has {sizes[row]:,}"
        ),
    )
    if seat := sheet.columns.get("seat"):  # two exports in one file would both have a game 1
        seats = game.codes.astype(np.int64) * len(seat.values) + seat.codes
        again = ~seat.blanks()
        again[np.unique(seats, return_index=True)[1]] = False
        _refuse_any(
            sheet,
            again,
            lambda row: (
                f"game {game(row)[:40]!r} has seat {seat(row)[:40]} twice. "
                "Give each game a name of its own"
            ),
        )


def _check_places(sheet: Sheet, places: Floats, bots: Ints) -> None:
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
            f"game {game(row)[:40]!r} has {winners} first places and {runners_up} second ones. "
            "Is it several games? Give each a name of its own, such as its date. "
            f"If they are ties, the place after {winners} firsts is {winners + 1}"
        )

    _refuse_any(sheet, several[game.codes], problem)


def _deals(sheet: Sheet) -> Ints:
    """A game that names no deal has one to itself."""
    game, deal = sheet.columns["game"], sheet.columns.get("deal")
    if deal is None:
        return game.codes
    named = ~deal.blanks()
    by_game = np.arange(len(game.values)) + len(deal.values)
    by_game[game.codes[named][::-1]] = deal.codes[named][::-1]
    deals: Ints = by_game[game.codes]
    _refuse_any(
        sheet,
        named & (deals != deal.codes),
        lambda row: f"game {game(row)[:40]!r} is in two deals. Give each game a name of its own",
    )
    return deals
