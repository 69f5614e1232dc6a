"""How each bot of a results file plays. docs/stats.md defines every figure."""

import json
import random
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from typing import Any

from arena.errors import ArenaError
from arena.model.record import Record
from arena.reports.export import Rows
from arena.reports.findings import findings
from arena.reports.profiles import Means, Profile, Spent, Totals
from arena.reports.seat_facts import Loss, seat_facts
from arena.results.reader import Results

MAX_GAMES = 10_000  # beyond it, a sample of this size is read


@dataclass(frozen=True)
class Statistics:
    """The bots' profiles, from `games` of the `stored` games that count.

    If it is about one bot, these are that bot's games, and it has their `winners` and `findings`.
    """

    games: int
    stored: int
    bots: tuple[Profile, ...]  # the most wins first
    winners: Profile | None = None
    findings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `arena stats`."""
        data: dict[str, Any] = _rounded(asdict(self))
        return data


def statistics(results: Results, bot: str | None = None, most: int = MAX_GAMES) -> Statistics:
    """Profile every bot in the table, or one. The same games always give the same sample."""
    current = [each for each in results.entrants() if each.in_table]
    chosen = [each for each in current if bot in (None, each.name)]
    ids = results.counted_ids(None if bot is None else chosen)
    sample = ids if len(ids) <= most else sorted(random.Random(0).sample(ids, most))
    totals = {(each.name, each.version): Totals(each.name) for each in chosen}
    winners = None if bot is None else Totals("winners")
    for record in results.records(sample):
        try:
            _add(record, totals, winners)
        except ArenaError as error:
            hint = "'arena verify' lists every damaged game"
            raise ArenaError(f"game {record.id}: {error}. {hint}") from error
    profiles = (each.profile() for each in totals.values())
    bots = tuple(sorted((p for p in profiles if p.games), key=lambda p: (-p.won, p.name)))
    if not (winners and bots):
        return Statistics(len(sample), len(ids), bots)
    best = winners.profile()
    return Statistics(len(sample), len(ids), bots, best, findings(bots[0], best))


def csv_rows(profiles: Iterable[Profile]) -> Rows:
    """A row for each bot and round. The figures for whole games repeat on each of a bot's rows."""
    held, spent = ([field.name for field in fields(kind)] for kind in (Means, Spent))
    whole = ["games", "won", "ended", "idle", *(f"spent_{name}" for name in spent)]
    whole += ["plants_bought", "plants_over", *(f"lost_{loss}" for loss in Loss)]
    yield "bot", "round", "seats", *held, *whole
    for bot in profiles:
        figures = [bot.games, bot.won, bot.ended, bot.idle]
        figures += [getattr(bot.spent, name, None) for name in spent]
        figures += [getattr(bot.plants, name, None) for name in ("bought", "over")]
        figures += [bot.lost[loss].share for loss in Loss]
        for each in bot.by_round or [None]:
            in_round = [getattr(each, name, None) for name in ("round", "seats", *held)]
            yield _rounded([bot.name, *in_round, *figures])


def _add(record: Record, totals: dict[tuple[str, str], Totals], winners: Totals | None) -> None:
    facts, bots = seat_facts(record), [(seat.bot, seat.version) for seat in record.seats]
    for bot in totals.keys() & bots:
        totals[bot].add_game([own for own, who in zip(facts, bots, strict=True) if who == bot])
    if winners:
        winners.add_game([own for own in facts if own.loss is None])


def _rounded(value: object) -> Any:
    """As plain JSON values, with four decimals."""
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 4))
