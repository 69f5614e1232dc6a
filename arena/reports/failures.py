"""The rows of the bots that could not be loaded."""

import builtins
from collections.abc import Iterable

from arena.reports.values import Row
from arena.results.values import Entrant


def failed_rows(entrants: Iterable[Entrant], *, for_organiser: bool) -> tuple[Row, ...]:
    return tuple(
        Row(
            bot.name,
            version=bot.version,
            owner=bot.owner,
            status="failed",
            reason=bot.failure if for_organiser else _public(bot.failure),
        )
        for bot in sorted(entrants, key=lambda bot: bot.name)
        if bot.failure
    )


def _public(failure: str) -> str:
    """The cause, and the exception if it is a standard one. The rest may hold code or a path."""
    cause, _, detail = failure.partition(": ")
    word = detail.partition(":")[0]
    kind = getattr(builtins, word, None)
    return f"{cause}: {word}" if isinstance(kind, type) and issubclass(kind, Exception) else cause
