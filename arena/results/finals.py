"""What the results keep so that marks are right: who shares deals, and which games are due."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from arena.model.leagues import League
from arena.results.reader import Results
from arena.results.rows import Kind

# The name and version of each bot, with whether it is confined.
Field = Mapping[tuple[str, str], bool]


def field_of(league: League) -> Field:
    bots = [*league.bots, *(each.bot for each in league.failed)]
    return {(bot.name, bot.version): bot.sandbox for bot in bots}


def first_field(results: Results) -> Field | None:
    """The bots that were entered before the gauntlet's first game. None until that is stored."""
    stored = results.database.get("first_field")
    with results.database.decoding("the gauntlet's first field"):
        if stored is None or stored["after"] == results.last_id():
            return None
        return {(name, version): confined for name, version, confined in stored["bots"]}


def begin_gauntlet(results: Results, league: League, missing: Mapping[str, int]) -> None:
    """Note the field, and the games that each team will have once its `missing` ones are played."""
    database = results.database
    with database.transaction():
        if first_field(results) is None:
            bots = [[*bot, confined] for bot, confined in field_of(league).items()]
            database.put("first_field", {"after": results.last_id(), "bots": bots})
        due = {
            bot.id: len(results.counted_ids([bot])) + missing.get(bot.key[0], 0)
            for bot in results.entrants()
            if bot.in_table and not bot.baseline
        }
        # A banned team keeps its number, for the day when the ban is undone.
        database.put("games_due", games_due(results) | due)


def end_gauntlet(results: Results) -> None:
    """The league has another schedule now."""
    if games_due(results):
        results.database.put("games_due", None)


def games_due(results: Results) -> dict[int, int]:
    """How many games each team of a gauntlet must have for a mark, by the id of its version."""
    if results.settings.kind != Kind.LEAGUE:
        return {}
    with results.database.decoding("the gauntlet's games"):
        stored = results.database.get("games_due") or {}
        return {int(id): int(games) for id, games in stored.items()}


def finishers(results: Results) -> set[tuple[str, str]]:
    """The first name and version of each bot that has played a game without a fault."""
    rows = results.database.rows(
        "SELECT id FROM versions WHERE EXISTS (SELECT 1 FROM appearances AS played "
        "WHERE version = versions.id AND NOT EXISTS "
        "(SELECT 1 FROM faults WHERE game = played.game AND version = played.version))"
    )
    ids = {id for (id,) in rows}
    return {bot.key for bot in results.entrants() if bot.id in ids}


def forfeits(results: Results) -> Counter[int]:
    """How many seats each version has forfeited in the games that count, by its id."""
    rows = results.database.rows(
        "SELECT version, count(*) FROM faults JOIN games ON id = game "
        "WHERE forfeit AND counts GROUP BY version"
    )
    return Counter(dict(rows))


def without_banned(league: League, results: Results) -> League:
    """The league less the bots of the owners who are banned in these results."""
    banned = {bot.key[0] for bot in results.entrants() if bot.banned}
    failed = tuple(each for each in league.failed if each.bot.name not in banned)
    return replace(league.without(banned), failed=failed)
