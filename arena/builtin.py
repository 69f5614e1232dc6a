"""The built-in boards and schedules: a plugin like anyone's. The bots are in `powergrid_bots`."""

import powergrid
from arena.programs.plugins import hookimpl


@hookimpl
def arena_boards() -> dict[str, str]:
    return {name: name for name in powergrid.BOARDS}


@hookimpl
def arena_schedules() -> dict[str, object]:
    """These need no results to name their games, so each plans all of them itself."""
    # A bot's process may import this module, and must not wait for NumPy.
    from arena.schedules.round_robin import GauntletSchedule
    from arena.schedules.rounds import round_robins_or_sample

    return {"round_robin": round_robins_or_sample, "gauntlet": GauntletSchedule}
