"""The versions that a results file has kept: knowing a bot among them, and playing one again."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from arena.errors import ArenaError, InputError, suggestion
from arena.model.bots import BotSpec, Failed, Installed, name_key, with_suffix, without_number
from arena.model.games import Record
from arena.model.leagues import League
from arena.programs import bundles, paths
from arena.programs.parse import is_same_code
from arena.programs.store import Mismatch, Store, keep, restored, unpack
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.rows import Entrant, is_digest


def stored_version(bot: BotSpec, stored: Iterable[Entrant], store: Store) -> str:
    """The version under which the results know this very bot, or else its own.

    Format 2 had other formulas for versions. A version is part of its games' keys, so it is never
    renamed, and a bot that has not changed goes on under the one that is stored.
    """
    # A duel adds a word in brackets to a name that two bots have.
    named = [each for each in stored if bot.name in (each.name, each.name.rpartition(" (")[0])]
    if not named or any(each.version == bot.version for each in named):
        return bot.version
    for each in reversed(named):
        # A label hides the code, so a version with one is not the version of that code.
        if each.bundle and is_digest(each.version):
            with suppress(ArenaError, OSError):
                kept = _restored(each.name, each.version, store, each.bundle)
                if bundles.version_of(kept) == bot.version:
                    return each.version
    return bot.version


def _restored(name: str, version: str, store: Store, digest: str) -> BotSpec:
    """As `restored`, for a bundle of any format. An installed bot must be unchanged."""
    bot = restored(name, version, store, digest)
    assert bot.files
    files, bundle = bot.files, bot.files.bundle
    if isinstance(bot.source, Installed):
        if bundle.bot.get("code") != bundles.code_version(bot.source):
            raise ArenaError(
                f"the installed code of {bot.source.name} has changed, and is not kept"
            )
        bot = replace(bot, sandbox=False)
    # Format 2 did not list the options that name a bundle's file from elsewhere.
    texts = [value for value in bot.options.values() if isinstance(value, str)]
    named_files = {
        text: bundle.relative(entry)
        for text in texts
        for entry in bundle.files
        if text != bundle.relative(entry)
        and (text.endswith(f"/{entry.path}") or entry.path.endswith(f"/{text}"))
    }
    if named_files and "paths" not in bundle.bot:
        bundle = replace(bundle, bot={**bundle.bot, "paths": named_files})
    return replace(bot, files=replace(files, bundle=bundle))


class Versions:
    """Every version in a results file, counted from 1 for each bot in the order of arrival.

    With a `record`, a version that sat in that game gets the very bundle that played it.
    """

    def __init__(self, league: League, results: Path, record: Record | None = None) -> None:
        self._path, self._store = results, Store.beside(results)
        self._played = {(s.bot, s.version): s.bundle for s in record.seats} if record else {}
        self._entrants: list[Entrant] = []
        with suppress(NoResults), Results(results) as stored:
            self._entrants = first_names(stored.entrants())
        self.league = _as_stored(league, self._entrants, self._store)

    def as_stored(self, bot: BotSpec) -> BotSpec:
        return replace(bot, version=stored_version(bot, self._entrants, self._store))

    def was_confined(self, bot: BotSpec) -> bool:
        """Whether a bot of this name or this code has played here in a sandbox."""
        for stored in filter(lambda each: each.sandboxed, self._entrants):
            if name_key(stored.name) == name_key(bot.name) or stored.version == bot.version:
                return True
            with suppress(ArenaError):
                if is_same_code(bot, _restored("", "", self._store, stored.bundle)):
                    return True
        return False

    def of(self, name: str) -> list[Entrant]:
        return [bot for bot in self._entrants if name_key(bot.name) == name_key(name)]

    def earlier(self, name: str) -> list[int]:
        """The numbers of a bot's versions other than the one that it is now."""
        now = self.league.find(name)
        return [bot.number for bot in self.of(name) if bot.is_earlier(now.version if now else None)]

    def bot(self, name: str, which: str) -> BotSpec:
        """What `NAME@previous` or `NAME@3` stands for."""
        versions, now = self.of(name), self.league.find(name)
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
        return replace(bot, name=with_suffix(name, f"@{number}"))

    def name_of(self, name: str, version: str) -> str | None:
        """The BOT, such as `mine@3`, that plays this version again, if there is one."""
        name = name if self.league.find(name) else without_number(name)
        for bot in self.of(name):
            if bot.version == version and bot.bundle and not bot.submitted:
                return f"{name}@{bot.number}"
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
        bot = _restored(stored.name, stored.version, self._store, bundle)
        # It stays confined if it was, whatever has its name now.
        confined = bool(bot.program) and (stored.sandboxed or bool(now and now.sandbox))
        if not (now and bot.files):
            return replace(bot, sandbox=confined)
        return replace(
            now,
            source=bot.source,
            version=bot.version,
            options=bot.options,
            files=replace(bot.files, links=now.files.links if now.files else {}),
            label="",
            isolate=now.isolate or type(bot.source) is not type(now.source),
            sandbox=confined,
        )


def first_names(versions: Iterable[Entrant]) -> list[Entrant]:
    """These versions as a league file knows them: by the names that they first had."""
    return [replace(each, name=each.key[0], version=each.key[1]) for each in versions]


def as_stored(league: League, results: Results) -> League:
    """The league, with each bot under the version that the results know it by."""
    stored = first_names(results.entrants(archived=False))
    return _as_stored(league, stored, Store.beside(results.path))


def _as_stored(league: League, stored: Sequence[Entrant], store: Store) -> League:
    bots = [replace(bot, version=stored_version(bot, stored, store)) for bot in league.bots]
    return _with_bots(league, bots)


def keep_league(league: League, results: Path) -> League:
    """The league, once its bots' files are in the store beside its results.

    A team whose upload is damaged gets a row that says so, and stops no other.
    """
    store, bots, failed = Store.beside(results), [], []
    if not store.path.parent.is_dir():
        folder = store.path.parent
        raise InputError(f"cannot write {paths.shown(results)}: there is no folder {folder}")
    for bot in league.bots:
        try:
            kept = keep(bot, store)
            bots.append(kept)
            # The organiser reads a team's code in this folder. Nothing plays from it.
            readable = store.path / "unpacked" / Path(bot.version).name
            if kept.owner and kept.files and not readable.exists():
                unpack(kept.files, readable)
        except Mismatch as error:
            if not bot.owner:
                raise
            failed.append(Failed(bot, "its upload is damaged", str(error)))
    league = league.without([each.bot.name for each in failed])
    notes = (*league.notes, *(each.note for each in failed))
    league = replace(league, failed=(*league.failed, *failed), notes=notes)
    return _with_bots(league, [bot for bot in bots if league.find(bot.name)])


def _with_bots(league: League, bots: Sequence[BotSpec]) -> League:
    """A seat that two of the bots share gets them as they are now."""
    named = {bot.name: bot for bot in bots}
    for bot in bots:
        if shared := bot.takeover:
            own, other = named[shared.bot.name], named[shared.other.name]
            named[bot.name] = own.taken_over(other, shared.phases)
    return replace(league, bots=tuple(named.values()))


def with_kept_versions(league: League, results: Path) -> League:
    """The league with the earlier versions that its `keep_versions` ask for."""
    if not league.keep_versions:
        return league
    versions, bots, notes = Versions(league, results), list(league.bots), list(league.notes)
    for name, count in league.keep_versions.items():
        for number in versions.earlier(name)[::-1][:count]:
            try:
                bots.append(versions.bot(name, str(number)))
            except InputError as error:
                notes.append(f"{error}. It is left out.")
    return replace(league, bots=tuple(bots), notes=tuple(notes))
