"""A Swiss schedule: in each round, bots of about the same standing share a table."""

from collections import Counter
from itertools import permutations

ROUNDS = 5  # unless the league gives games_per_bot


def swiss(league):
    """Yield each round's lineups. By the next, `league.standings` includes their games."""
    met = Counter()
    waiting = list(league.bots)
    league.rng.shuffle(waiting)
    rounds = 0
    while not finished(league, rounds):
        tables = []
        while waiting:
            tables.append(next_table(league, waiting, met))
            met.update(permutations(tables[-1], 2))
        yield tables
        rounds += 1
        waiting = [row.name for row in league.standings.bots]


def finished(league, rounds):
    if league.games_per_bot is None:
        return rounds == ROUNDS
    return all(row.games >= league.games_per_bot for row in league.standings.bots)


def next_table(league, waiting, met):
    """Take the best bot that is waiting, and those just below it that it has met least."""
    table = [waiting.pop(0)]
    while waiting and len(table) < league.seats:
        table.append(min(waiting[: league.seats], key=lambda bot: sum(met[bot, b] for b in table)))
        waiting.remove(table[-1])
    # The lowest bots play twice to fill the last table. Too few bots fill it with copies.
    spare = [row.name for row in reversed(league.standings.bots) if row.name not in table]
    return (table + spare + table * league.seats)[: league.seats]
