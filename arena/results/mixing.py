"""Whether a command may add its games to a results file that has others."""

import json

from arena.errors import InputError
from arena.results.reader import Results
from arena.results.values import Kind, Settings

_COMMANDS = {Kind.LEAGUE: "run", Kind.DUEL: "duel", Kind.TUNING: "tune", Kind.CONTEST: "serve"}
_SHARING = {Kind.LEAGUE, Kind.CONTEST}  # these may share a file, until there is an entrant


def check_settings(results: Results, settings: Settings) -> None:
    """Refuse settings whose games could not be mixed with the stored ones."""
    # Any other writer would take the entrants out of the table, and show their faults to all.
    if not settings.served and any(bot.submitted for bot in results.entrants()):
        raise InputError(
            f"{results.path} holds a contest, whose entrants only its server can reach. Resume it "
            "with 'arena serve', or play other games apart with --results FILE"
        )
    if not results.database.rows("SELECT 1 FROM games LIMIT 1"):
        return
    old = results.settings
    if old.kind != settings.kind and {old.kind, settings.kind} != _SHARING:
        raise InputError(
            f"{results.path} holds the games of 'arena {_COMMANDS[old.kind]}', and those of "
            f"'arena {_COMMANDS[settings.kind]}' would spoil its results. Play them apart "
            "with --results FILE"
        )
    before = {"seats": old.seats, **old.rules.to_dict()}
    now = {"seats": settings.seats, **settings.rules.to_dict()}
    changes = [
        f"{key} was {json.dumps(before[key])} and is now {json.dumps(value)}"
        for key, value in now.items()
        if value != before[key]
    ]
    seeded = not settings.served and results.database.get("seed_in_use")
    if seeded and settings.seed not in (old.seed, results.seed):
        was, new = ("not set" if seed is None else seed for seed in (old.seed, settings.seed))
        changes.append(f"seed was {was} and is now {new}")
    if changes:
        raise InputError(
            f"the games in {results.path} were played under other settings: "
            f"{'; '.join(changes)}. Change that back, or start again with --restart, "
            "which keeps the old results as a backup"
        )
