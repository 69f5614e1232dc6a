"""A league file's keys, and the bots of its `[[bots]]` entries."""

import contextlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from arena.errors import InputError, suggestion
from arena.league import hand_ins
from arena.model.bots import BotSpec, Clocks, Failed, Limits, clean_name, free_name, name_key
from arena.model.keys import (
    Number,
    Problems,
    Seconds,
    Size,
    Text,
    Texts,
    Via,
    Whole,
    count,
    flag,
    key,
    keys_of,
    text,
    word,
)
from arena.model.leagues import MAX_BOTS, MAX_GAMES, League, Server
from arena.programs import collect, paths
from arena.programs.description import BotConfig
from arena.programs.importing import split_class
from arena.programs.resolve import Terms, class_note, is_archive, read_bot
from powergrid import Rules
from powergrid.textfile import identifier

# The keys of a league file. Those of `[server]` are in `Server`.


MAX_BOARDS = 16
MAX_FILE_SIZE = 2**20

_SYNONYMS = {
    "players": "seats",
    "games": "games_per_bot",
    "map": "boards",
    "maps": "boards",
    "path": "file",
    "cmd": "command",
    "url": "address",
    "token": "token_env",
    "timeout": "move",
    "deadline": "closes",
    "params": "options",
    "args": "options",
}
# What people look for in the file, though it is done elsewhere.
_ELSEWHERE = {
    "exclude": "To leave a bot out, move it away or start its folder's name with a dot",
    "workers": "Give it to the command: --workers N",
    "port": "Give it to 'arena serve': --listen HOST:PORT",
    "listen": "Give it to 'arena serve': --listen HOST:PORT",
    "tokens": "'arena token issue' makes them",
}


def _label(value: object) -> str:
    if (
        not isinstance(version := text(value), str)
        or len(version) > 40
        or not version.isprintable()
    ):
        raise ValueError("write at most 40 visible characters")
    return version.strip()


@dataclass(frozen=True)
class LeagueConfig:
    name: Text | None = key("write the league's name in quotes")
    seed: Whole | None = key("write a whole number, or leave it out", gt=-(2**256), lt=2**256)
    seats: Whole = count(League.seats, 6, least=2)
    boards: Texts | None = key(
        f'list 1 to {MAX_BOARDS} boards, as in ["north_america", "europe"]',
        min_length=1,
        max_length=MAX_BOARDS,
    )
    games_per_bot: Whole | None = count(None, MAX_GAMES)
    deals: Annotated[Literal["independent", "shared"], Via(word)] = key(
        'write "independent" or "shared"', "independent"
    )
    schedule: Text = key(
        'write "round-robin", "gauntlet" or the name of a plugin\'s schedule', League.schedule
    )
    forfeit: bool = flag(False)
    sandbox: bool = flag(False)
    anchor: Text | None = key("write one bot's name in quotes")
    rules: dict[str, Any] = key("put the rule options under a line [rules]", {})
    clock: dict[str, Any] = key("put move, bank and start under a line [clock]", {})
    server: dict[str, Any] = key("put the server's settings under a line [server]", {})
    bots: list[Any] = key(
        f"start each bot with a line [[bots]], in double brackets; at most {MAX_BOTS:,} of them",
        [],
        max_length=MAX_BOTS,
    )


@dataclass(frozen=True)
class ClockConfig:
    move: Seconds = Clocks.move
    bank: Seconds = Clocks.bank
    start: Seconds = key("loading takes time: write more than 0", Clocks.start, gt=0)


@dataclass(frozen=True)
class EntryConfig:
    """The keys of a `[[bots]]` entry that say how the league treats its bots.

    The entry's other keys describe the bot, and are those of `BotConfig`.
    """

    name: Text | None = key("write the bot's name in quotes")
    files: Text | None = key('write one pattern in quotes, such as "submissions/*/bot.py"')
    entrants: Text | None = key('write a contest\'s league file in quotes: "contest.toml"')
    version: Annotated[str, Via(_label)] = key('write a label, such as "v2"', "")
    keep_versions: Whole = count(0, 100, least=0)
    baseline: bool = flag(False)
    bundle: bool = flag(True)
    isolate: bool | None = flag(None)
    sandbox: bool | None = flag(None)
    memory: Size | None = None
    cpus: Number | None = key("write a number above 0, up to 1,024", gt=0, le=1024)
    gpus: Number = key("write a number from 0 to 64", 0, ge=0, le=64)


ENTRY_KEYS = (*keys_of(EntryConfig), *keys_of(BotConfig))


def unknown_key(name: str, keys: Collection[str]) -> str:
    """What to say of a key that its table does not have."""
    homes: dict[str, Collection[str]] = {
        "at the top of the file, above the first line in [brackets]": keys_of(LeagueConfig),
        "under [rules]": Rules().to_dict(),
        "under [clock]": keys_of(ClockConfig),
        "under [server]": keys_of(Server),
        "under a [[bots]] line": ENTRY_KEYS,
    }
    meant = _SYNONYMS.get(name, name)
    for home, others in homes.items():
        if name in others:
            return f"this key belongs {home}"
        if meant in others and meant not in keys:
            return f"there is no such key. Did you mean {meant!r}, {home}?"
    return f"there is no such key. {_ELSEWHERE.get(name) or suggestion(meant, keys)}"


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
        for place, kept in self._kept.items():
            if isinstance(bot := self._listed[place], BotSpec):
                self.keep_versions[bot.name] = kept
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
                matched, missed = hand_ins.find(config.files or "", self._folder)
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
                    collect.included(pattern, self._folder)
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
                found = hand_ins.read(path, name, bot, self._folder, terms)
                self._add(found, entry, submission=True)
            return
        if kind == "entrants":
            from arena.league.hand_ins import entrants  # slow to import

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
        for folded, name in self.names.items():
            if (found := re.fullmatch(r"(.*)@[0-9]+", folded)) and found[1] in keeping:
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
    for name, kinds in _ONLY_FOR.items():
        if name in written and kind not in kinds:
            fix = f"it goes with {' or '.join(kinds)}, not with {kind}. Remove it"
            problems.add(f"{where}, {name}", fix)
    if config.keep_versions and not config.bundle:
        fix = "with bundle = false there is no earlier version to play. Remove one of them"
        problems.add(f"{where}, keep_versions", fix)
    if config.memory is not None and config.isolate is False:
        fix = "only a bot in a process of its own can be capped. Remove it, or isolate = false"
        problems.add(f"{where}, memory", fix)
    for name, is_set, reason in (
        ("isolate", config.isolate is False, "has a process of its own"),
        ("bundle", not config.bundle, "plays from the copy of its files"),
        ("gpus", config.gpus, "cannot reach a GPU"),
    ):
        if confined and is_set:
            fix = "Remove it, or write sandbox = false if you trust it"
            problems.add(f"{where}, {name}", f"a sandboxed bot {reason}. {fix}")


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
