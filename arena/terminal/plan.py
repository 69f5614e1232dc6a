"""A league's plan, as `--dry-run` shows it."""

from arena.schedules.plan import DECISIONS_PER_SEAT, Plan
from arena.terminal.text import duration, plain, plural


def plan_lines(plan: Plan, workers: int = 1) -> list[str]:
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
    return [f"{label:<10}{text}" for label, text in rows]
