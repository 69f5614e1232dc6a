"""One game apart from all others, for a bot that is not in the league yet."""

import threading
from collections.abc import Callable

from arena.executors.game_host import GameHost
from arena.executors.report import Report
from arena.model.bundle import Files
from arena.model.league import League
from arena.model.specs import GameSpec


def play_alone(
    league: League,
    game: GameSpec,
    stop: threading.Event | None = None,
    relocate: Callable[[Files], Files] | None = None,
) -> Report:
    """The report has what the bots and their builds printed.

    No process is left, and no build either unless the newcomer, in seat 0, has passed.
    Setting `stop` abandons the game. Whoever passes one must set it in the end.
    """
    host = GameHost(league, logs=None, relocate=relocate)

    def abandon(stop: threading.Event) -> None:
        stop.wait()
        host.close()

    if stop:
        threading.Thread(target=abandon, args=[stop], daemon=True).start()
    try:
        report = host.report(game)
    finally:
        host.close()
    if not report.records or report.records[0].seats[0].fault:
        host.discard_builds()
    report.output = host.take_output()
    return report
