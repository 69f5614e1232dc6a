"""How a bot plays, as `arena stats --bot` gives it."""

from typing import Any

from arena.reports.statistics import statistics
from arena.results.reader import Results
from arena.terminal.statistics import figure_rows, outcome_rows, series, source
from arena.web.bidi import isolate_names

MAX_GAMES = 1000  # of a bot's, beyond which a sample is read


def bot_statistics(results: Results, name: str) -> dict[str, Any] | None:
    """The figures of a bot's present version and of its games' winners. None without games."""
    stats = statistics(results, name, MAX_GAMES)
    if not (stats.bots and stats.winners):
        return None
    bot, winners = stats.bots[0], stats.winners
    rounds = bot.common_rounds
    return {
        "source": source(stats),
        "findings": isolate_names(" ".join(stats.findings), [name]),
        "rounds": [each.round for each in rounds],
        "charts": [
            {"title": title, "own": own, "winners": theirs}
            for title, (own, theirs) in series(bot, winners).items()
            if len(rounds) > 1
        ],
        "means": figure_rows(bot, winners),
        "outcomes": outcome_rows(bot),
    }
