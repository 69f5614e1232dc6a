"""What the last audit found, kept for the mark sheet. It is for the organiser alone.

Bots are kept by the ids of their versions, so a flag follows a rename, and a new version has none.
"""

from collections.abc import Sequence
from typing import NamedTuple

from arena.results.reader import Results


class Findings(NamedTuple):
    audited: Sequence[int]
    alike: Sequence[tuple[int, int | str]]  # A name is a built-in bot's.
    helped: Sequence[tuple[int, int]]  # the bot that gains, and its helper
    starters: Sequence[int]  # These are the starter, unchanged.


def keep_findings(results: Results, findings: Findings) -> None:
    """Replace those of any earlier audit. `results` must be writable.

    An audit leaves out banned teams, so the evidence that may have led to a ban stays.
    """
    with results.database.transaction(), results.database.decoding("the audit's findings"):
        if stored := results.database.get("audit"):
            old, banned = Findings(**stored), {b.id for b in results.entrants() if b.is_banned}
            findings = Findings(
                [*findings.audited, *banned.intersection(old.audited)],
                [*findings.alike, *(pair for pair in old.alike if banned.intersection(pair))],
                [*findings.helped, *(pair for pair in old.helped if banned.intersection(pair))],
                [*findings.starters, *banned.intersection(old.starters)],
            )
        results.database.put("audit", findings._asdict())


def audit_flags(results: Results) -> dict[int, list[str]]:
    """The flags of each version that the last audit looked at, by its id. Most have none."""
    stored = results.database.get("audit")
    if stored is None:
        return {}
    names = {bot.id: bot.name for bot in results.entrants()}
    with results.database.decoding("the audit's findings"):
        found = Findings(**stored)
        flags: dict[int, list[str]] = {id: [] for id in names}
        for one, other in found.alike:
            if isinstance(other, str):
                flags[one].append(f"alike: {other}")
            else:
                flags[one].append(f"alike: {names[other]}")
                flags[other].append(f"alike: {names[one]}")
        for helped, helper in found.helped:
            flags[helped].append(f"helped by: {names[helper]}")
            flags[helper].append(f"helps: {names[helped]}")
        for id in found.starters:
            flags[id].append("unchanged starter")
        return {id: flags[id] for id in found.audited}
