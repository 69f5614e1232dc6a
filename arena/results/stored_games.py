"""`arena.games`: a results file's games, for programs."""

import os
from collections.abc import Iterator
from pathlib import Path

from arena.errors import InputError, suggestion
from arena.loading import paths
from arena.model.record import Record
from arena.results.reader import Results


def games(path: str | os.PathLike[str], bot: str | None = None) -> Iterator[Record]:
    """The stored games that count, oldest first, each with its `id`. They are read as you go.

    `path` is a league file or its results file, and `bot` keeps only that bot's games.

        for record in arena.games("league.toml", bot="mine"):
            for state, turn in record.positions():
                print(record.id, state.round, turn.seat, turn.move)

    Raises `ArenaError` at once if there are no such results, or no such bot in them.
    """
    file = paths.results_file(Path(path)).absolute()
    with Results(file) as results:
        known = results.entrants()
        if bot is not None and bot not in (names := sorted({each.name for each in known})):
            raise InputError(f"these results have no bot {bot!r}. {suggestion(bot, names)}")
        ids = results.counted_ids(None if bot is None else [e for e in known if e.name == bot])

    def read() -> Iterator[Record]:
        with Results(file) as results:
            yield from results.records(ids)

    return read()
