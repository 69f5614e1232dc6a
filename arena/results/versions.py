"""The earlier versions of a league's bots, which its results list and its bundles hold."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from arena.errors import ArenaError, InputError, suggestion
from arena.loading.bundles import Store
from arena.loading.keeping import restore
from arena.model.league import League
from arena.model.names import MAX_NAME_LENGTH, name_key, without_number
from arena.model.record import Record
from arena.model.specs import BotSpec, File
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.values import Entrant


class Versions:
    """Every version in a results file, counted from 1 for each bot in the order of arrival.

    With a `record`, a version that sat in that game gets the very bundle that played it.
    """

    def __init__(self, league: League, results: Path, record: Record | None = None) -> None:
        self._league, self._path = league, results
        self._played = {(s.bot, s.version): s.bundle for s in record.seats} if record else {}
        self._entrants: list[Entrant] = []
        with suppress(NoResults), Results(results) as stored:
            # A league file knows its bots by their first names.
            self._entrants = [
                replace(e, name=e.key[0], version=e.key[1]) for e in stored.entrants()
            ]

    def of(self, name: str) -> list[Entrant]:
        return [bot for bot in self._entrants if name_key(bot.name) == name_key(name)]

    def earlier(self, name: str) -> list[int]:
        """The numbers of a bot's versions other than the one that it is now."""
        now, versions = self._league.find(name), self.of(name)
        return [
            bot.number
            for bot in versions
            if (bot.version != now.version if now else not bot.current)
        ]

    def bot(self, name: str, which: str) -> BotSpec:
        """What `NAME@previous` or `NAME@3` stands for."""
        versions, now = self.of(name), self._league.find(name)
        if not versions:
            hint = suggestion(name, {bot.name for bot in self._entrants}, "'arena run' keeps them")
            raise InputError(f"{self._path} has no version of {name!r}. {hint}")
        name = versions[0].name
        listed = f"'arena standings {self._path} --bot {name}' lists them"
        if which.isdecimal() and not 1 <= int(which) <= len(versions):
            raise InputError(f"the versions of {name} go from 1 to {len(versions)}. {listed}")
        if not (which.isdecimal() or self.earlier(name)):
            raise InputError(f"{name} has no earlier version: it has not changed since it was run")
        number = int(which) if which.isdecimal() else self.earlier(name)[-1]
        try:
            bot = self._restore(versions[number - 1], now)
        except ArenaError as error:
            raise InputError(f"{name}@{number} cannot be played: {error}") from error
        return replace(bot, name=f"{name[: MAX_NAME_LENGTH - 5]}@{number}", keep_versions=0)

    def name_of(self, name: str, version: str) -> str | None:
        """The BOT, such as `mine@3`, that plays this version again, if there is one."""
        name = name if self._league.find(name) else without_number(name)
        for number, bot in enumerate(self.of(name), 1):
            if bot.version == version and bot.bundle and not bot.submitted:
                return f"{name}@{number}"
        return None

    def _restore(self, stored: Entrant, now: BotSpec | None) -> BotSpec:
        if stored.submitted or (stored.private and not now):
            raise InputError("it is an entrant's bot")
        bundle = self._played.get((stored.name, stored.version)) or stored.bundle
        # A label may stand for other code by now.
        if now and now.version == stored.version and not (now.label and bundle):
            return now
        if not bundle:
            raise InputError("no copy of its files was kept when it played")
        # A bot that has left the league has only its bundle, in a folder that is nowhere.
        store = Store.beside(self._path)
        now = now or BotSpec(stored.name, File(store.path / "nowhere" / bundle / "bot.py"))
        if stored.private and now.owner is None:  # it was sandboxed, whatever has its name now
            now = replace(now, sandbox=True)
        return restore(now, store, bundle, stored.version)


def with_kept_versions(league: League, results: Path) -> League:
    """The league with the earlier versions that its `keep_versions` ask for."""
    if not any(bot.keep_versions for bot in league.bots):
        return league
    versions, bots, notes = Versions(league, results), list(league.bots), list(league.notes)
    for bot in league.bots:
        for number in versions.earlier(bot.name)[::-1][: bot.keep_versions]:
            try:
                bots.append(versions.bot(bot.name, str(number)))
            except InputError as error:
                notes.append(f"{error}. It is left out.")
    return replace(league, bots=tuple(bots), notes=tuple(notes))
