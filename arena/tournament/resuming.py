"""A league and its results file, put side by side to find what is missing."""

from collections.abc import Sequence
from pathlib import Path

from arena.errors import InputError
from arena.model.league import League
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.values import Settings
from arena.results.writer import Writer
from arena.schedules.league import Schedule, lineup


def open_results(league: League, path: Path, *, restart: bool = False) -> Writer:
    return Writer.open(path, _settings(league), league.bots, league.boards, restart=restart)


class Resumption:
    """What a run would play. Until `begin`, no file is created or changed.

    `replay` names the bots whose faulted games are to be played again.
    """

    def __init__(self, league: League, path: Path, restart: bool, replay: Sequence[str]) -> None:
        self._replay = [league.bot(name) for name in replay]
        self._basis: object = None
        try:
            if not restart:
                with Results(path) as results:
                    _refuse_a_contest(results)
                    results.check(_settings(league))
                    self._plan(league, results)
                return
        except NoResults:
            pass
        self.schedule = Schedule(league, league.seed or 0)

    def begin(self, league: League, results: Writer) -> list[str]:
        """Bring `schedule` up to date with the open file. Returns what the user should be told."""
        news = list(results.changes)
        for bot in self._replay:
            games = results.forget_faulted(bot.name)
            news.append(f"Games to play again because {bot.name} faulted in them: {games:,}.")
        if self._replay or self._basis != _basis(league, results):
            self._replay = []
            self._plan(league, results)
        else:  # planning a million games takes seconds, so it is not done twice
            results.earlier(lineup(league))
        return news

    def _plan(self, league: League, results: Results) -> None:
        self._basis = _basis(league, results)
        keys = results.keys()
        if again := {(bot.name, bot.version) for bot in self._replay}:
            keys = (
                game.key
                for game in results.played()
                if not any(
                    f and bot in again for bot, f in zip(game.bots, game.faulted, strict=True)
                )
            )
        self.schedule = Schedule(league, results.seed, keys, results.earlier(lineup(league)))


def _refuse_a_contest(results: Results) -> None:
    """A run would take its entrants out of the table, and show their faults' messages to all."""
    if results.settings.served and any(bot.submitted for bot in results.entrants()):
        raise InputError(
            f"{results.path} holds a contest, whose entrants a run cannot reach. Resume it with "
            "'arena serve', or play the league's own bots apart with --results FILE"
        )


def _basis(league: League, results: Results) -> object:
    return league, results.seed, results.last_id()


def _settings(league: League) -> Settings:
    return Settings(league.name, league.seats, league.rules, league.seed, league.anchor)
