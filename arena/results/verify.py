"""Checking that a results file is whole, and that each game's moves lead to its result."""

import itertools
import time
from collections.abc import Callable, Iterator

from arena.errors import ArenaError
from arena.model.games import Record
from arena.referee import final_places
from arena.results.database import Damaged
from arena.results.reader import NoSuchGame, Results
from arena.results.rows import Progress
from powergrid import IllegalMove, SetupError, State

MAX_LISTED = 100  # games that failed

_MAX_FLAWS = 10


def verify(results: Results, report: Callable[[Progress], None]) -> tuple[int, int, list[str]]:
    """Returns how many games were checked, how many of them failed, and a line for each flaw."""
    total = results.count(everything=True)
    report(Progress(0, total, waiting="checking the file"))
    flaws = list(file_flaws(results))
    checked, failed, started = 0, 0, time.perf_counter()
    # Stop at `total`, since a run that is still going would add games for ever.
    for checked, id in enumerate(itertools.islice(results.ids(), total), 1):
        if flaw := game_flaw(results, id):
            failed += 1
            if failed <= MAX_LISTED:
                flaws.append(f"game {id}: {flaw}")
        report(Progress(checked, total, checked / (time.perf_counter() - started)))
    return checked, failed, flaws


def file_flaws(results: Results) -> Iterator[str]:
    """What SQLite finds wrong with the file's pages, indexes and references."""
    rows = results.database.rows
    for (message,) in rows(f"PRAGMA integrity_check({_MAX_FLAWS})"):
        if message != "ok":
            yield " ".join(str(message).split())
    orphans = 'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'
    for table, parent, count in rows(orphans):
        yield f"the table {table} names rows of {parent} that are not there ({count:,})"


def game_flaw(results: Results, id: int) -> str | None:
    """Play a stored game again, and say how it differs from what was stored, if it does."""
    try:
        record = results.record(id)
        return _replay(record, record.opening())
    except NoSuchGame:  # the results have been replaced meanwhile
        return None
    except Damaged as error:
        return error.cause
    except (ArenaError, SetupError) as error:
        return str(error)


def _replay(record: Record, state: State) -> str | None:
    order = list(state.order)
    for number, (seat, move, _) in enumerate(record.moves, 1):
        if state.is_over:
            return f"it is over before move {number}"
        if seat != state.to_move:
            return (
                f"move {number} is stored as seat {seat}'s, but it is seat {state.to_move}'s turn"
            )
        try:
            state.play(move)
        except IllegalMove as error:
            return f"move {number}, '{move}', is illegal: {error}"
    if not state.is_over:
        return "its moves stop before the end"
    result, seats = state.result(), record.seats
    figures = {
        "places": (
            [seat.place for seat in seats],
            final_places(result.places, [seat.fault is not None for seat in seats]),
        ),
        "cities powered": ([seat.powered for seat in seats], list(result.powered)),
        "money": ([seat.money for seat in seats], list(result.money)),
        "starting order": (
            [seat.start for seat in seats],
            [order.index(seat) + 1 for seat in range(len(seats))],
        ),
        "rounds": (record.rounds, state.round),
        "truncated": (record.truncated, result.truncated),
    }
    differences = [
        f"{name}: stored {stored}, replayed {replayed}"
        for name, (stored, replayed) in figures.items()
        if stored != replayed
    ]
    return "; ".join(differences) or None
