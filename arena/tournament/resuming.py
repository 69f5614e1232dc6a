"""Making a schedule that goes on from the games in a results file."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

from arena.loading.keeping import keep_league
from arena.model.league import League
from arena.results.compatible import check_settings
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.values import Kind, Played, Settings
from arena.results.writer import Writer
from arena.schedules.league import field_digest
from arena.schedules.schedule import Schedule, Stored
from arena.tournament.loop import Tournament

S = TypeVar("S", bound=Schedule)


class Resumption(Generic[S]):
    """`schedule` is what a run would play. Until `begin`, the results file is not touched.

    The bots' files are kept at once, unless this is a `dry_run`, so play its own `league`.
    `replay` names the bots whose faulted games are to be played again.
    """

    def __init__(
        self,
        league: League,
        path: Path,
        make: Callable[[League, Stored], S],
        *,
        kind: Kind = Kind.LEAGUE,
        restart: bool = False,
        replay: Sequence[str] = (),
        dry_run: bool = False,
    ) -> None:
        if kind != Kind.LEAGUE:  # which takes only its settings and some bots from a league file
            league = replace(league, forfeit=False, failed=())
        self.league = league = league if dry_run else keep_league(league, path)
        self._path, self._make, self._kind, self._restart = path, make, kind, restart
        self._replay = {(bot.name, bot.version) for bot in map(league.bot, replay)}
        self._basis: object = None
        if not restart:
            with suppress(NoResults), Results(path) as results:
                check_settings(results, Settings.of(league, kind))
                self._plan(results)
        if self._basis is None:
            self.schedule = make(league, Stored(league.seed or 0))

    def begin(self, tournament: Tournament, *, skip_broken: bool | None = None) -> Writer:
        """Load the bots if there are games to play, open the file, and update `schedule`."""
        if self.schedule.remaining:
            self.league = tournament.load(self.league, skip_broken=skip_broken)
        league, notice = self.league, tournament.status.notice
        results = tournament.stop.cleanup.enter_context(
            Writer.open(
                self._path,
                Settings.of(league, self._kind),
                league.listed,
                league.boards,
                restart=self._restart,
                report=lambda now: tournament.status.update(now.waiting, now.done, now.total),
            )
        )
        for change in results.changes:
            notice(change)
        for name, _ in sorted(self._replay):
            games = results.forget_faulted(name)
            notice(f"Games to play again because {name} faulted in them: {games:,}.")
        results.mark_field(field_digest(league))
        # Planning a million games takes seconds, so it is done again only after a change.
        if self._replay or self._basis != (league, results.seed, results.secret, results.last_id()):
            loaded, self._replay = bool(self.schedule.remaining), set()
            self._plan(results)
            if self.schedule.remaining and not loaded:
                tournament.load(replace(league, forfeit=False))
        return results

    def _plan(self, results: Results) -> None:
        self._basis = self.league, results.seed, results.secret, results.last_id()
        keys, games = results.keys(), results.played()
        if self._replay:
            games = filter(self._stays, games)
            keys = (game.key for game in filter(self._stays, results.played()))
        earlier = results.earlier(field_digest(self.league))
        stored = Stored(results.seed, keys, games, earlier, results.secret)
        self.schedule = self._make(self.league, stored)

    def _stays(self, game: Played) -> bool:
        seats = zip(game.bots, game.faulted, strict=True)
        return not any(faulted and bot in self._replay for bot, faulted in seats)
