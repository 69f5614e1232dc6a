"""From a league file's `[[bots]]` entries to bots."""

import contextlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from arena.config import submissions
from arena.config.keys import ENTRY_KEYS, EntryConfig, unknown_key
from arena.errors import InputError
from arena.loading import folders, paths
from arena.loading.botfile import split_class
from arena.loading.description import BotConfig
from arena.loading.reader import Terms, class_note, is_archive, read_bot
from arena.model.keys import Problems, keys_of
from arena.model.league import MAX_BOTS
from arena.model.names import clean_name, free_name, name_key
from arena.model.specs import BotSpec, Failed, Limits
from powergrid.textfile import identifier

_PROGRAMS = ("file", "files", "command")
_LOCAL = ("plugin", *_PROGRAMS)
_KINDS = (*_LOCAL, "address", "entrants")
_ONLY_FOR = {
    "name": ("plugin", "file", "command", "address"),
    "isolate": ("plugin", "file", "files"),
    "sandbox": (*_PROGRAMS, "entrants"),
    "env": _PROGRAMS,
    **dict.fromkeys(("memory", "cpus"), (*_LOCAL, "entrants")),
    **dict.fromkeys(("bundle", "keep_versions", "gpus"), _LOCAL),
    **dict.fromkeys(("options", "include", "version", "baseline", "tune"), (*_LOCAL, "address")),
    **dict.fromkeys(("protocol", "build"), ("command",)),
    **dict.fromkeys(("ca", "token_env"), ("address",)),
}
_OWN_FILES = '. For each bot to have its own files, match folders, as in files = "teams/*/"'


class _Entry(NamedTuple):
    """An entry whose keys have been checked. It has no `kind` if one of its mistakes hides that."""

    where: str
    kind: str | None
    bot: BotConfig
    config: EntryConfig
    confined: bool
    problems: Problems
    matched: dict[Path, str]  # by its `files`, with their bots' names


class Entries:
    """A league's bots. Mistakes in their entries go to `problems`.

    A team's submission is not the league file's mistake, so nothing about it stops the league.
    """

    def __init__(
        self, entries: Sequence[object], folder: Path, problems: Problems, *, sandbox: bool
    ) -> None:
        """`sandbox` is the league's own key, for the entries that do not say."""
        self.names: dict[str, str] = {}  # by `name_key`; those of refused bots too
        self.notes: list[str] = []
        self.keep_versions: dict[str, int] = {}
        self._folder, self._problems, self._sandbox = folder, problems, sandbox
        self._listed: list[BotSpec | Failed] = []
        self._submissions: list[int] = []  # their places in that list; they are named last
        self._missed: dict[Path, Failed] = {}
        self._kept: dict[int, int] = {}  # `keep_versions`, by place
        checked = [self._check(number, entry) for number, entry in enumerate(entries, 1)]
        self._rivals = {path for entry in checked for path in self._paths_of(entry)}
        for entry in checked:
            self._read(entry)
            problems.lines += entry.problems.lines

    def finish(self, *, forfeit: bool) -> tuple[list[BotSpec], list[Failed]]:
        """Name the submissions, whose names give way to others, and set the failed ones apart."""
        matched = {above for path in self._rivals for above in (path, *path.parents)}
        for path, missed in self._missed.items():
            if path not in matched and forfeit:
                self._add(missed, submission=True)
            elif path not in matched:
                self.notes.append(missed.note)
        with self._problems.at("bots"):
            for place in self._submissions:
                each = self._listed[place]
                if isinstance(each, Failed):
                    self._listed[place] = each._replace(bot=self._with_free_name(each.bot))
                else:
                    self._listed[place] = self._with_free_name(each)
        for place, count in self._kept.items():
            if isinstance(bot := self._listed[place], BotSpec):
                self.keep_versions[bot.name] = count
        self._check_kept_names()
        bots = [each for each in self._listed if isinstance(each, BotSpec)]
        failed = [each for each in self._listed if isinstance(each, Failed)]
        self.notes += [*(each.note for each in failed), *filter(None, map(class_note, bots))]
        return bots, failed

    def _check(self, number: int, entry: object) -> _Entry:
        where, problems = f"bot {number}", Problems(unknown_key)
        table = {"name": entry} if isinstance(entry, str) else entry
        if not isinstance(table, dict):
            problems.add(where, "start it with a line [[bots]], then give its name")
            return _Entry(where, None, BotConfig(), EntryConfig(), False, problems, {})
        written = {identifier(key): value for key, value in table.items()}
        if isinstance(written.get("name"), str):
            where += f" ({written['name'][:64]!r})"
        keys = problems.known(table, ENTRY_KEYS, f"{where}, ")
        config = problems.read(EntryConfig, _part(keys, keys_of(EntryConfig)), f"{where}, ")
        bot = problems.read(BotConfig, _part(keys, keys_of(BotConfig)), f"{where}, ")
        bot = replace(bot, include=self._included(bot, config, where, problems))
        kind, matched = None, dict[Path, str]()
        with problems.at(where):
            kind = _kind_of(config, bot, written)
        # Other people's code is confined unless its entry says otherwise.
        strangers = kind in ("files", "entrants") or is_archive(bot)
        confined = strangers or (self._sandbox and kind in _PROGRAMS)
        if config.sandbox is not None and kind in _ONLY_FOR["sandbox"]:
            confined = config.sandbox
        if kind == "files":
            with problems.at(f"{where}, files"):
                matched, missed = submissions.find(config.files or "", self._folder)
                self._missed |= missed
        checked = _Entry(where, kind, bot, config, confined, problems, matched)
        _check_keys(checked, keys)
        return checked

    def _included(
        self, bot: BotConfig, config: EntryConfig, where: str, problems: Problems
    ) -> tuple[str, ...]:
        """The patterns of `include` that match something."""
        patterns = []
        for pattern in bot.include:
            with problems.at(f"{where}, include"):
                try:
                    folders.included(pattern, self._folder)
                except InputError as error:
                    raise InputError(f"{error}{_OWN_FILES if config.files else ''}") from error
                patterns.append(pattern)
        return tuple(patterns)

    def _paths_of(self, entry: _Entry) -> Collection[Path]:
        if entry.kind == "file":
            with contextlib.suppress(InputError):  # reading the bot will say so
                return [paths.locate(split_class(entry.bot.file or "")[0], self._folder)]
        return entry.matched.keys()

    def _read(self, entry: _Entry) -> None:
        where, kind, bot, config, confined, problems, matched = entry
        terms = Terms(confined, config.version, not config.bundle, self._rivals)
        if kind == "files":
            bot = replace(bot, file=config.files)  # It may name a class.
            for path, name in matched.items():
                found = submissions.read(path, name, bot, self._folder, terms)
                self._add(found, entry, submission=True)
            return
        if kind == "entrants":
            from arena.config.entrants import entrants  # slow to import

            with problems.at(f"{where}, entrants"):
                for found in entrants(config.entrants or "", self._folder):
                    self._add(found, entry, submission=True)
            return
        one = None
        if kind:
            alone = kind == "plugin" and bot.plugin is None
            with problems.at(where if alone else f"{where}, {kind}"):
                one = self._named_alone(entry, terms) if alone else self._one(bot, terms)
        if one is not None:
            named = config.name is not None and not alone
            with problems.at(where):
                self._add(replace(one, name=self._claim(config.name if named else one.name)), entry)
        elif config.name is not None:
            with problems.at(f"{where}, name"):
                self._claim(config.name)

    def _one(self, bot: BotConfig, terms: Terms) -> BotSpec:
        if "*" in (bot.file or "") and not paths.is_file(self._folder / (bot.file or "")):
            raise InputError("this names one file. For a bot from each match, write files instead")
        return read_bot(bot, self._folder, terms)

    def _named_alone(self, entry: _Entry, terms: Terms) -> BotSpec:
        """An entry with only a name is an installed bot, but another kind may have been meant."""
        name = entry.config.name or ""
        try:
            return read_bot(replace(entry.bot, plugin=name), self._folder, terms)
        except InputError as error:
            if name.lower().endswith(".py"):
                key = "files" if "*" in name else "file"
            elif "://" in name:
                key = "address"
            else:
                hint = "A bot of your own needs a file or a command too"
                raise InputError(f"{error} {hint}") from error
            raise InputError(
                f'a name alone is an installed bot. Write {key} = "{name}" under a line [[bots]]'
            ) from error

    def _add(
        self, found: BotSpec | Failed, entry: _Entry | None = None, *, submission: bool = False
    ) -> None:
        if submission:
            self._submissions.append(len(self._listed))
        if entry and entry.config.keep_versions:
            self._kept[len(self._listed)] = entry.config.keep_versions
        if entry and isinstance(found, Failed):
            found = found._replace(bot=_configured(found.bot, entry))
        elif entry and isinstance(found, BotSpec):
            found = _configured(found, entry)
        self._listed.append(found)

    def _with_free_name(self, bot: BotSpec) -> BotSpec:
        name = self._claim(free_name(bot.name, self.names))
        if name != bot.name and not bot.shown:
            self.notes.append(f"The name {bot.name} is taken, so a submission plays as {name}.")
        alike = not bot.shown or name_key(bot.shown) == name_key(name)
        return replace(
            bot, name=name, shown=bot.shown if alike else free_name(bot.shown or "", self.names)
        )

    def _check_kept_names(self) -> None:
        """Refuse a name that an earlier version of another bot would have."""
        keeping = {name_key(name): name for name in self.keep_versions}
        for key, name in self.names.items():
            if (found := re.fullmatch(r"(.*)@[0-9]+", key)) and found[1] in keeping:
                fix = f"{keeping[found[1]]} has keep_versions, which needs this name. Rename one"
                self._problems.add(f"the bot {name!r}", fix)

    def _claim(self, written: str | None) -> str:
        name = clean_name(written or "")
        if other := self.names.get(name_key(name)):
            alike = "is taken" if other == name else f"looks like {other!r}"
            raise InputError(f"the name {name!r} {alike}. Give each bot a name of its own")
        self.names[name_key(name)] = name
        if len(self.names) == MAX_BOTS + 1:
            raise InputError(f"a league may have {MAX_BOTS:,} bots, and this is one more")
        return name


def _part(table: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key in keys}


def _kind_of(config: EntryConfig, bot: BotConfig, written: Collection[str]) -> str | None:
    """Which key says where the bot is. None if a problem that is already noted hides that."""
    kinds = [kind for kind in _KINDS if kind in written]
    if len(kinds) > 1:
        raise InputError(f"it has {' and '.join(kinds)}. Keep one of them")
    if not kinds:
        if any(key not in ENTRY_KEYS for key in written):
            return None  # it may be a misspelt `file`
        if "name" not in written:
            raise InputError(f"it needs a name, or one of {', '.join(_KINDS)}")
        return None if config.name is None else "plugin"
    if kinds[0] in ("command", "address") and config.name is None:
        if "name" in written:
            return None
        raise InputError('it needs a name. Add a line such as name = "mine"')
    return None if (vars(config) | vars(bot))[kinds[0]] is None else kinds[0]


def _check_keys(entry: _Entry, written: Collection[str]) -> None:
    where, kind, _, config, confined, problems, _ = entry
    if kind is None:
        return
    for key, kinds in _ONLY_FOR.items():
        if key in written and kind not in kinds:
            fix = f"it goes with {' or '.join(kinds)}, not with {kind}. Remove it"
            problems.add(f"{where}, {key}", fix)
    if config.keep_versions and not config.bundle:
        fix = "with bundle = false there is no earlier version to play. Remove one of them"
        problems.add(f"{where}, keep_versions", fix)
    if config.memory is not None and config.isolate is False:
        fix = "only a bot in a process of its own can be capped. Remove it, or isolate = false"
        problems.add(f"{where}, memory", fix)
    for key, is_set, reason in (
        ("isolate", config.isolate is False, "has a process of its own"),
        ("bundle", not config.bundle, "plays from the copy of its files"),
        ("gpus", config.gpus, "cannot reach a GPU"),
    ):
        if confined and is_set:
            fix = "Remove it, or write sandbox = false if you trust it"
            problems.add(f"{where}, {key}", f"a sandboxed bot {reason}. {fix}")


def _configured(bot: BotSpec, entry: _Entry) -> BotSpec:
    config = entry.config
    isolate = bot.isolate or config.memory is not None
    return replace(
        bot,
        isolate=isolate if config.isolate is None else config.isolate,
        sandbox=entry.confined,
        limits=Limits(config.memory, config.cpus, config.gpus),
        baseline=config.baseline,
    )
