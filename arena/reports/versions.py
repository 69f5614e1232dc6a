"""A bot's versions. One whose games no longer count has the rating that it last had."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.model.names import without_number
from arena.reports.file_rater import SEAT_TYPE
from arena.reports.rater import Rater
from arena.reports.values import Row, Standings, Version
from arena.results.reader import Results
from arena.results.values import Entrant

MAX_RATED = 20  # the newest; each takes a fit of its own


def versions_of(name: str, results: Results, now: Standings, anchor: str | None) -> list[Version]:
    """A version whose games still count has its row of `now`."""
    entrants = results.entrants()
    stem = without_number(name)  # `keep_versions` enters earlier versions as NAME@N
    own = [bot for bot in entrants if bot.name == stem] or [b for b in entrants if b.name == name]
    names = {name for bot in own for name in (bot.name, f"{bot.name}@{bot.number}")}
    rows = {row.version: row for row in (*now.retired, *now.bots) if row.name in names}
    if earlier := [bot for bot in own[-MAX_RATED:] if not (bot.counts or bot.version in rows)]:
        past = _Past(results, entrants, anchor or results.settings.anchor)
        rows |= {bot.version: row for bot in earlier if (row := past.last_row(bot))}
    return [Version(bot, rows.get(bot.version)) for bot in own]


class _Past:
    """Every stored game that was not struck out, whether its bots are still in the table or not."""

    def __init__(self, results: Results, entrants: list[Entrant], anchor: str | None) -> None:
        self._entrants, self._anchor = {bot.id: bot for bot in entrants}, anchor
        self._served = results.settings.served
        rows = [row for page in results.packed_games(past=True) for row in page]
        with results.database.decoding("a game"):
            self._deals = np.array([deal for _, deal, _, _ in rows], np.int32)
            seats = np.frombuffer(b"".join(seats for *_, seats in rows), SEAT_TYPE)
            self._seats: NDArray[Any] = seats.reshape(len(rows), results.settings.seats)

    def last_row(self, bot: Entrant) -> Row | None:
        """Its row in the standings as they were after its last game."""
        played = np.flatnonzero((self._seats["bot"] == bot.id).any(axis=1))
        if not played.size:
            return None
        seats, deals = self._seats[: played[-1] + 1], self._deals[: played[-1] + 1]
        ids, since = np.unique(seats["bot"].ravel()[::-1], return_index=True)
        seen = [self._entrants[id] for id in ids[np.argsort(-since)].tolist()]
        current = {each.name: each for each in [*seen, bot]}  # the last to play, of each name
        counted = seen if self._served else list(current.values())
        numbers = np.full(len(self._entrants) + 1, -1, np.int16)
        numbers[[each.id for each in counted]] = range(len(counted))
        count = (numbers[seats["bot"]] >= 0).all(axis=1)
        seats, rater = seats[count], Rater()
        rater.add(deals[count], numbers[seats["bot"]], seats["place"], seats["faulted"] > 0)
        table = [
            replace(each, id=number, counts=True, current=current[each.name] is each, online=None)
            for number, each in enumerate(counted)
        ]
        standings = rater.standings(table, self._anchor)
        return next((row for row in standings.bots if row.name == bot.name), None)
