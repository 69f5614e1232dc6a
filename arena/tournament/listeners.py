"""Calling the hooks `arena_games_stored` and `arena_run_finished`.

Each plugin has a thread that follows the results file at its own pace. So the loop never waits for
a plugin, and no games pile up in memory behind a slow one.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from arena.errors import ArenaError
from arena.loading import plugins
from arena.model.faults import describe
from arena.reports.values import Standings
from arena.results.reader import Results
from arena.tournament.stopping import Stop

_STORED, _FINISHED = "arena_games_stored", "arena_run_finished"
_MAX_RECORDS = 500  # in one call
_POLL_INTERVAL = 0.2  # seconds, as are the next two
_PATIENCE = 30.0  # for any one call, once the games are over
_PATIENCE_WHEN_STOPPED = 3.0  # for all calls together


class Listeners:
    """The plugins that hear of one run's games. `close` waits for them to catch up."""

    def __init__(self, results: Results, notice: Callable[[str], None], stop: Stop) -> None:
        self.final_standings: Standings | None = None  # Set this if the run has finished.
        self._results, self._notice, self._stop = results, notice, stop
        self._over, self._closed = threading.Event(), False
        self._last_call: dict[str, float] = {}  # when each plugin's latest call began
        self._failed: set[tuple[str, str]] = set()  # plugins and their hooks
        catalogue = plugins.catalogue()
        for line in catalogue.broken:
            notice(f"Warning: {line}")
        self._threads = [
            threading.Thread(None, self._follow, str(each), (each, results.last_id()), daemon=True)
            for each in catalogue.plugins
            if _STORED in each.hooks or _FINISHED in each.hooks
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        ended = time.monotonic()
        self._over.set()
        for thread in self._threads:
            while thread.is_alive() and time.monotonic() < self._deadline(thread.name, ended):
                thread.join(_POLL_INTERVAL)
            if thread.is_alive():
                self._notice(f"Warning: {thread.name} is too slow, and is left unfinished.")
        self._closed = True

    def _deadline(self, plugin: str, ended: float) -> float:
        if self._stop.asked:
            return ended + _PATIENCE_WHEN_STOPPED
        return max(ended, self._last_call.get(plugin, ended)) + _PATIENCE

    def _follow(self, plugin: plugins.Hooks, told: int) -> None:
        """`told` is the number of the last game that the plugin need not hear of."""
        over = False
        with suppress(ArenaError):  # The loop itself reports a file that cannot be read.
            while not over:
                over = self._over.wait(_POLL_INTERVAL)
                while _STORED in plugin.hooks and not self._closed:
                    ids = range(told + 1, self._results.last_id() + 1)[:_MAX_RECORDS]
                    if not ids:
                        break
                    self._call(plugin, _STORED, records=list(self._results.records(ids)))
                    told = ids[-1]
                    if len(ids) < _MAX_RECORDS:
                        break
        if _FINISHED in plugin.hooks and self.final_standings and not self._closed:
            self._call(plugin, _FINISHED, standings=self.final_standings)

    def _call(self, plugin: plugins.Hooks, hook: str, **arguments: object) -> None:
        """A hook that fails is still called again, and only its first failure is shown."""
        self._last_call[str(plugin)] = time.monotonic()
        try:
            plugin.call(hook, **arguments)
        except BaseException as error:
            if (str(plugin), hook) not in self._failed:
                self._failed.add((str(plugin), hook))
                self._notice(f"Warning: {plugin} failed in {hook}: {describe(error)}")
