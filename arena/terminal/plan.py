"""A league's plan, as `--dry-run` shows it."""

from dataclasses import dataclass
from typing import Any

from arena.schedules.plan import DECISIONS_PER_SEAT, Plan
from arena.terminal.tabular import Table, Tabular
from arena.terminal.text import duration, plain, plural


@dataclass(frozen=True, repr=False)
class PlanView(Tabular):
    """What a run on so many workers would play."""

    plan: Plan
    workers: int = 1

    def to_dict(self) -> dict[str, Any]:
        return self.plan.to_dict(self.workers)

    def table(self) -> Table:
        return Table("Plan", "<<", ["", ""], _rows(self.plan, self.workers))

    def __repr__(self) -> str:
        return "\n".join(f"{label:<10}{text}" for label, text in _rows(self.plan, self.workers))


def _rows(plan: Plan, workers: int) -> list[tuple[str, str]]:
    balance = plan.balance
    stored = plan.games - plan.missing
    kind = (
        f"{plural(plan.round_robins, 'round-robin')} of {plural(plan.round_robin_games, 'game')}"
        if plan.round_robins
        else f"a balanced sample; a round-robin would be {plan.round_robin_games:,} games"
    )
    if plan.baselines:
        kind = f"a gauntlet against {plural(plan.baselines, 'baseline')}"
    if plan.plugin:
        kind = f"{plain(plan.plugin)}, as far as it is known: later rounds depend on the results"
    rows = [
        ("Field", f"{plural(plan.bots, 'bot')} at {plan.seats} seats"),
        ("Schedule", kind),
        ("Games", f"{plan.games:,} in all: {stored:,} stored, {plan.missing:,} to play"),
        ("Each bot", f"{balance.per_bot} games"),
        ("", f"{balance.per_seat} in each seat, {balance.per_board} on each board"),
    ]
    if plan.bots > 1:
        rival = "baseline" if plan.baselines else "other bot"
        rows.append(("", f"{balance.per_pair} with each {rival}"))
    who = "baseline" if plan.baselines else "bot"
    copies = f"each {who} holds {plan.copies} seats in every game"
    rows.append(("Copies", copies if plan.copies.most > 1 else "none"))
    if (longest := plan.longest(workers)) is None:
        rows.append(("Longest", "no limit: the clocks are off"))
    elif plan.missing:
        rows += [
            ("Longest", f"{duration(longest)} on {plural(workers, 'worker')}"),
            ("", f"if every bot uses all its time on {DECISIONS_PER_SEAT} decisions a game"),
        ]
    return rows
