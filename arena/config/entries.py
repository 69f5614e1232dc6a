"""From a league file's `[[bots]]` entries to bots."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from arena.config import entry_kinds, submissions
from arena.config.keys import BotConfig
from arena.config.problems import Problems
from arena.errors import InputError
from arena.loading import parser, paths, patterns, sources
from arena.loading.classes import choice_note
from arena.loading.folders import with_sources
from arena.loading.imports import Imports
from arena.loading.versions import versioned
from arena.model.league import MAX_BOTS
from arena.model.names import MAX_NAME_LENGTH, clean_name, name_key
from arena.model.specs import BotSpec, Broken, File
from powergrid.textfile import identifier

_OWN_FILES = '. For each bot to have its own files, match folders, as in files = "teams/*/"'


class Entries:
    """A league's bots, read one entry at a time until `finish`. Mistakes go to `problems`.

    A team's submission is not the league file's mistake, so nothing about it stops the league.
    """

    def __init__(self, league: Path, problems: Problems, *, sandbox: bool, forfeit: bool) -> None:
        self._sandbox = sandbox  # for the entries that do not say
        self.bots: list[BotSpec] = []
        self.failed: list[BotSpec] = []  # submissions that cannot be read
        self.names: dict[str, str] = {}  # by `name_key`; those of refused bots too
        self.notes: list[str] = []
        self._league, self._folder = league, league.parent
        self._problems, self._forfeit = problems, forfeit
        self._submissions: list[int] = []  # their places in `bots`; `finish` names them
        self._matched: set[Path] = set()  # by any `files`, with the folders above
        self._missed: dict[Path, BotSpec] = {}

    def read(self, number: int, entry: object) -> None:
        where = f"bot {number}"
        table = {"name": entry} if isinstance(entry, str) else entry
        if not isinstance(table, dict):
            self._problems.add(where, "start it with a line [[bots]], then give its name")
            return
        written = {identifier(key): value for key, value in table.items()}
        if isinstance(written.get("name"), str):
            where += f" ({written['name'][:64]!r})"
        config = self._problems.read(BotConfig, table, f"{where}, ")
        shared = self._included(config, where)
        found = []
        with self._problems.at(where):
            if kind := entry_kinds.kind_of(config, written):
                if config.sandbox is None and kind in entry_kinds.SANDBOXED:
                    config.sandbox = self._sandbox
                entry_kinds.check_keys(config, kind, where, self._problems)
                with self._problems.at(f"{where}, {kind}" if kind in written else where):
                    found = list(self._sources(config, kind))
        if not found and config.name is not None:
            with self._problems.at(f"{where}, name"):
                self._claim(config.name)
        for bot in found:
            if config.entrants:
                confined = bot.sandbox or self._sandbox
                self._add_submission(
                    replace(bot, sandbox=confined, memory=config.memory, cpus=config.cpus)
                )
                continue
            if config.files:
                self._add_submission(self._versioned(_configured(bot, config, shared)))
                continue
            with self._problems.at(where):
                named = replace(bot, name=self._claim(bot.name))
                self.bots.append(versioned(with_sources(_configured(named, config, shared))))

    def finish(self) -> None:
        """Name the submissions, whose names give way to others, and set the broken ones apart."""
        for path, bot in self._missed.items():
            if path in self._matched:
                continue
            if self._forfeit:
                self._add_submission(bot)
            else:
                self.notes.append(_left_out(bot))
        with self._problems.at("bots"):
            for place in self._submissions:
                self.bots[place] = self._with_free_name(self.bots[place])
        self._keep_rivals_apart()
        self.failed = [bot for bot in self.bots if isinstance(bot.source, Broken)]
        self.bots = [bot for bot in self.bots if not isinstance(bot.source, Broken)]
        self.notes += [*map(_left_out, self.failed), *filter(None, map(choice_note, self.bots))]
        self._check_kept_names()

    def _add_submission(self, bot: BotSpec) -> None:
        self._submissions.append(len(self.bots))
        self.bots.append(bot)

    def _keep_rivals_apart(self) -> None:
        """What a sandboxed bot imports is put in its sandbox, so that must not be another bot."""
        files = {bot.source.path for bot in self.bots if isinstance(bot.source, File)}
        for place, bot in enumerate(self.bots):
            if bot.sandbox and not (bot.folder or bot.kept) and isinstance(bot.source, File):
                own = bot.source.path
                imported = Imports(own.parent).reached_from([own]) - {own, *bot.include}
                if rivals := sorted(imported & files):
                    cause = "it imports another bot"
                    fix = f"{cause}, {rivals[0].name}. To allow that, list the file in include"
                    if place in self._submissions:
                        self.bots[place] = bot.broken(cause, fix)
                    else:
                        self._problems.add(f"the bot {bot.name!r}", fix)

    def _versioned(self, bot: BotSpec) -> BotSpec:
        """A submission with its version, or `Broken` if its files cannot be read."""
        try:
            return bot if isinstance(bot.source, Broken) else versioned(bot)
        except (InputError, OSError) as error:
            return bot.broken(submissions.UNREADABLE, submissions.cause(error, self._folder))

    def _with_free_name(self, bot: BotSpec) -> BotSpec:
        name = self._claim(self._free(bot.name))
        if name != bot.name and not bot.shown:
            self.notes.append(f"The name {bot.name} is taken, so a submission plays as {name}.")
        alike = not bot.shown or name_key(bot.shown) == name_key(name)
        return replace(bot, name=name, shown=bot.shown if alike else self._free(bot.shown or ""))

    def _free(self, wanted: str) -> str:
        name, number = wanted, 1
        while name_key(name) in self.names:
            number += 1
            name = f"{wanted[: MAX_NAME_LENGTH - 5]}-{number}"
        return name

    def _check_kept_names(self) -> None:
        """Refuse a name that an earlier version of another bot would have."""
        keeping = {name_key(bot.name): bot.name for bot in self.bots if bot.keep_versions}
        for key, name in self.names.items():
            if (found := re.fullmatch(r"(.*)@[0-9]+", key)) and found[1] in keeping:
                fix = f"{keeping[found[1]]} has keep_versions, which needs this name. Rename one"
                self._problems.add(f"the bot {name!r}", fix)

    def _claim(self, written: str) -> str:
        name = clean_name(written)
        if other := self.names.get(name_key(name)):
            alike = "is taken" if other == name else f"looks like {other!r}"
            raise InputError(f"the name {name!r} {alike}. Give each bot a name of its own")
        self.names[name_key(name)] = name
        if len(self.names) == MAX_BOTS + 1:
            raise InputError(f"a league may have {MAX_BOTS:,} bots, and this is one more")
        return name

    def _included(self, config: BotConfig, where: str) -> set[Path]:
        """The files of `include` that count for every bot of the entry."""
        include: set[Path] = set()
        for pattern in config.include:
            with self._problems.at(f"{where}, include"):
                try:
                    include.update(patterns.included(pattern, self._folder, self._league))
                except InputError as error:
                    raise InputError(f"{error}{_OWN_FILES * bool(config.files)}") from error
        return include

    def _sources(self, config: BotConfig, kind: str) -> Iterator[BotSpec]:
        """Each bot that an entry stands for, with its name."""
        folder, text = self._folder, getattr(config, kind) or ""
        if kind == "entrants":
            from arena.config.entrants import entrants  # slow to import

            yield from entrants(text, folder)
            return
        if kind == "files":
            matched, missed = submissions.find(text, folder)
            self._matched.update(matched, *(path.parents for path in matched))
            self._missed |= missed
            yield from matched.values()
            return
        if kind == "file" and "*" in text and not paths.is_file(folder / text):
            raise InputError("this names one file. For a bot from each match, write files instead")
        if kind == "plugin" and config.plugin is None:
            bot, name = _named_alone(config.name or "", folder), None
        else:
            ca = (
                paths.existing_file(config.ca, folder)
                if kind == "address" and config.ca is not None
                else None
            )
            bot = parser.read(
                kind,
                text,
                folder,
                env=config.env,
                ca=ca,
                token_env=config.token_env,
                protocol=config.protocol,
                build=config.build,
            )
            name = config.name
        yield bot if name is None else replace(bot, name=name)


def _configured(bot: BotSpec, config: BotConfig, include: set[Path]) -> BotSpec:
    """A bot with its entry's settings. They go over those of its own `bot.toml`."""
    isolate = sources.isolated(bot.source) or config.memory is not None
    return replace(
        bot,
        version=config.version,
        options={**bot.options, **config.options},
        tune={**bot.tune, **config.tune},
        isolate=isolate if config.isolate is None else config.isolate,
        include=tuple(sorted(include.union(bot.include))),
        sandbox=bot.sandbox or bool(config.sandbox),
        baseline=config.baseline,
        memory=config.memory,
        cpus=config.cpus,
        gpus=config.gpus,
        keep_files=config.bundle,
        keep_versions=config.keep_versions,
    )


def _left_out(bot: BotSpec) -> str:
    assert isinstance(bot.source, Broken)
    return f"{bot.shown or bot.name} is left out: {bot.source.detail or bot.source.cause}"


def _named_alone(name: str, folder: Path) -> BotSpec:
    """An entry with only a name is an installed bot, but its writer may have meant another kind."""
    try:
        return parser.read("plugin", name, folder)
    except InputError as error:
        if name.lower().endswith(".py"):
            key = "files" if "*" in name else "file"
        elif "://" in name:
            key = "address"
        else:
            raise InputError(f"{error} A bot of your own needs a file or a command too") from error
        raise InputError(
            f'a name alone is an installed bot. Write {key} = "{name}" under a line [[bots]]'
        ) from error
