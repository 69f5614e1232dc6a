"""Taking old versions and games out of a contest's ratings, so that rating stays quick.

Nothing is deleted. An archived version keeps its last figures, and its games can be replayed.
"""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from arena.results.reader import Results
from arena.results.rows import Entrant
from arena.results.schema import SEAT

KEPT_RETIRED = 300  # A fit's cost grows with the cube of the versions in it.
KEPT_GAMES = 1_000_000  # on a continuous ladder
_SLACK = 1.2  # Each may grow by this factor first, so that it is seldom trimmed.


def surplus(active: Sequence[Entrant], in_use: Collection[tuple[str, str]]) -> list[Entrant]:
    """The retired versions to archive now. `in_use` has the keys of those with games to finish.

    The owners who have the most lose their oldest, so that nobody can push out the others'.
    """
    retired = [bot for bot in active if not bot.current and bot.key not in in_use]
    if len(retired) <= KEPT_RETIRED * _SLACK:
        return []
    newer: Counter[int | None] = Counter()
    age = {}
    for bot in reversed(retired):
        age[bot.id] = newer[bot.owner_id], -bot.id
        newer[bot.owner_id] += 1
    return sorted(retired, key=lambda bot: age[bot.id])[KEPT_RETIRED:]


def archive(results: Results, figures: Mapping[int, Mapping[str, Any]]) -> None:
    """Take versions out of the ratings. `figures` has the `ARCHIVED_FIGURES` of each, by id."""
    with results.database.transaction() as connection:
        connection.executemany(
            "UPDATE versions SET archived = ? WHERE id = ? AND NOT current",
            [(json.dumps(last), id) for id, last in figures.items()],
        )


def move_horizon(results: Results) -> None:
    """Let the oldest games leave the ratings, once there are too many."""
    if results.last_id() - results.horizon() > KEPT_GAMES * _SLACK:
        with results.database.transaction():
            results.database.put("horizon", results.last_id() - KEPT_GAMES)
            results.database.revise()


def games_of(results: Results, first_name: str, version: str) -> int:
    """How many rated games one version has."""
    return results.database.number(
        "SELECT count(*) FROM bots JOIN versions ON versions.bot = bots.id "
        "JOIN appearances ON appearances.version = versions.id JOIN games ON games.id = game "
        "WHERE first_name = ? AND versions.version = ? AND game > ? AND games.counts",
        [first_name, version, results.horizon()],
    )


def games_by_version(results: Results) -> Counter[int]:
    """`games_of` each version that is not archived, by its id. It takes far less time."""
    database, horizon = results.database, results.horizon()
    counts = database.rows(
        "SELECT id, (SELECT count(*) FROM appearances WHERE version = id AND game > ?) "
        "FROM versions WHERE archived IS NULL",
        [horizon],
    )
    games = Counter(dict(counts))
    for (seats,) in database.rows("SELECT seats FROM games WHERE id > ? AND NOT counts", [horizon]):
        games.subtract({id for id, *_ in SEAT.iter_unpack(seats)})
    return +games
