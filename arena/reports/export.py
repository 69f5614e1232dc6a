"""Games and standings as CSV that is safe to open in a spreadsheet."""

import csv
import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any, TextIO

from arena.reports.values import ROW_FIELDS, Matchup, Row, Split, Times
from arena.results.values import Game

Rows = Iterator[Sequence[object]]  # the header first

# A spreadsheet set to semicolons starts a new cell at each one, whatever the quotes say.
_FORMULA = r"""'*[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20]"""
_DANGER = re.compile(rf"(^|;)(?={_FORMULA})")
_DEFUSED = re.compile(rf"(^|;)'(?={_FORMULA})")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")

_GAME = ("deal", "board", "rounds", "truncated", "finished", "counts")
_SEAT = ("bot", "version", "owner", "place", "powered", "money", "start")
_STATUS = ("status", "reason")
_SEAT_TIMES = ("decisions", "think_time", "longest_think", "cpu_time")


def write_csv(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(_cell, row) for row in rows)


@functools.lru_cache(4096)
def defuse(text: str) -> str:
    """Spell out control characters, and put an apostrophe before what could run as a formula."""
    return _DANGER.sub(r"\1'", _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text))


def restore(text: str) -> str:
    """Take away the apostrophes that `defuse` added."""
    return _DEFUSED.sub(r"\1", text)


def game_rows(games: Iterable[Game]) -> Rows:
    """A row for each seat."""
    yield "game", *_GAME, "seat", *_SEAT, *_SEAT_TIMES, "fault", "fault_message"
    for game in games:
        data = game.to_dict()
        shared = _pick(data, _GAME)
        for number, seat in enumerate(data["seats"]):
            fault = _pick(seat["fault"], ("kind", "message")) if seat["fault"] else [None, None]
            yield game.id, *shared, number, *_pick(seat, _SEAT + _SEAT_TIMES), *fault


def standings_rows(rows: Iterable[Row]) -> Rows:
    figures = [name for name in ROW_FIELDS if name not in _STATUS]
    columns = *figures, *_names(Times), *_STATUS  # The status comes last, as the manual says.
    yield columns
    yield from (_pick(vars(row) | vars(row.times), columns) for row in rows)


def split_rows(label: str, splits: Mapping[str, Mapping[Any, Split]]) -> Rows:
    """`splits` is by bot, and then by what `label` names."""
    yield "bot", label, *_names(Split)
    for bot, by_label in splits.items():
        yield from ((bot, key, *vars(split).values()) for key, split in by_label.items())


def matchup_rows(matchups: Iterable[Matchup]) -> Rows:
    yield _names(Matchup)
    yield from (list(vars(matchup).values()) for matchup in matchups)


def _names(kind: type) -> list[str]:
    return [field.name for field in fields(kind)]


def _pick(data: Mapping[str, Any], keys: Sequence[str]) -> list[Any]:
    return [data[key] for key in keys]


def _cell(value: object) -> object:
    if isinstance(value, str):
        return defuse(value)
    return str(value).lower() if isinstance(value, bool) else value
