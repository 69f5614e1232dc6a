"""Keeping a contest's pairing in step with its results, and archiving what has grown old."""

from arena.model.leagues import League
from arena.reports.standings import Row, Standings
from arena.results import archive
from arena.results.rows import ARCHIVED_FIGURES, Entrant
from arena.results.writer import Writer
from arena.schedules.matchmaker import Matchmaker
from arena.server.registry import Registry

_LATEST_GAMES = 10_000  # These are enough to show who has met whom.


class Upkeep:
    """What the loop's thread does between its steps, with the registry's lock held."""

    def __init__(
        self, league: League, results: Writer, registry: Registry, matchmaker: Matchmaker
    ) -> None:
        self._continuous, self._results = league.server.continuous, results
        self._registry, self._matchmaker = registry, matchmaker
        self._seen: Standings | None = None
        self.recount()

    def recount(self) -> None:
        """Tell the pairing afresh which games count, so that it makes up for any that do not."""
        results, self._actions = self._results, self._registry.actions
        with results.database.transaction():
            stored = archive.games_by_version(results)
            games = {bot.key: stored[bot.id] for bot in results.entrants(archived=False)}
            latest = results.played(after=results.last_id() - _LATEST_GAMES)
            self._matchmaker.recount(latest, games, done=results.count())

    def follow(self, standings: Standings | None) -> None:
        """Take in the organiser's changes, and the latest standings."""
        if self._registry.actions is not self._actions:
            self.recount()
        if standings is None or standings is self._seen:
            return
        self._seen, active = standings, self._results.entrants(archived=False)
        rows = {(row.name, row.version): row for row in (*standings.bots, *standings.retired)}

        def row_of(bot: Entrant) -> Row:
            return rows.get((bot.name, bot.version)) or Row(bot.name)

        if self._continuous:
            self._matchmaker.rate({bot.key: row_of(bot).elo for bot in active if bot.current})
            archive.move_horizon(self._results)
        if old := archive.surplus(active, self._registry.versions):
            figures = {
                bot.id: {name: getattr(row_of(bot), name) for name in ARCHIVED_FIGURES}
                for bot in old
            }
            archive.archive(self._results, figures)
