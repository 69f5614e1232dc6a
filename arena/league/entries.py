"""A league file's keys, and the bots of its `[[bots]]` entries."""

import contextlib
import functools
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from arena.errors import InputError, suggestion
from arena.league import hand_ins
from arena.league.finalists import Contest, read_contest
from arena.league.notation import FILE, Notation
from arena.league.patterns import Match, Pattern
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
    respelt,
    text,
    word,
)
from arena.model.leagues import MAX_BOTS, MAX_GAMES, League, Server
from arena.programs import collect, paths, plugins
from arena.programs.description import BotConfig, split_options
from arena.programs.importing import split_class
from arena.programs.resolve import Terms, class_note, is_archive, read_bot
from powergrid import Rules

_MAX_BOARDS = 16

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
    "invite": "'arena token invite' makes one",
}
_PROGRAMS = ("file", "files", "command")
_LOCAL = ("plugin", *_PROGRAMS)
_SUBMISSIONS = ("files", "entrants")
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

_Listed = BotSpec | Failed


def _label(value: object) -> str:
    version = text(value)
    if not isinstance(version, str) or len(version) > 40 or not version.isprintable():
        raise ValueError("write at most 40 visible characters")
    return version.strip()


@dataclass(frozen=True)
class LeagueConfig:
    """The keys at the top of a league file. Those of `[server]` are in `Server`."""

    name: Text | None = key("write the league's name in quotes")
    seed: Whole | None = key("write a whole number, or leave it out", gt=-(2**256), lt=2**256)
    seats: Whole = count(League.seats, 6, least=2)
    boards: Texts | None = key(
        f'list 1 to {_MAX_BOARDS} boards, as in ["north_america", "europe"]',
        min_length=1,
        max_length=_MAX_BOARDS,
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
    """The keys of a `[[bots]]` entry that are the league's own. `BotConfig` has the rest."""

    name: Text | None = key("write the bot's name in quotes")
    files: Text | None = key('write one pattern in quotes, such as "submissions/*"')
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


ENTRY_KEYS = keys_of(BotConfig) | keys_of(EntryConfig)


def league_problems(notation: Notation = FILE) -> Problems:
    return Problems(functools.partial(_unknown_key, notation), notation.fixes)


def _unknown_key(notation: Notation, name: str, keys: Collection[str]) -> str:
    """What to say of a key that its table does not have."""
    homes: dict[str, Collection[str]] = {
        notation.top: keys_of(LeagueConfig),
        notation.in_table("rules"): Rules().to_dict(),
        notation.in_table("clock"): keys_of(ClockConfig),
        notation.in_table("server"): keys_of(Server),
        notation.in_entry: ENTRY_KEYS,
    }
    meant = _SYNONYMS.get(name, name)
    for home, others in homes.items():
        if name in others:
            return f"this key belongs {home}"
        if meant in others and meant not in keys:
            return f"there is no such key. Did you mean {meant!r}, {home}?"
    return f"there is no such key. {_ELSEWHERE.get(name) or suggestion(meant, keys)}"


class Entries:
    """A league's bots. Mistakes in their entries go to `problems`.

    A team's submission is not the league file's mistake, so nothing about it stops the league.
    """

    def __init__(
        self, league: LeagueConfig, folder: Path, problems: Problems, notation: Notation
    ) -> None:
        self.names: dict[str, str] = {}  # by `name_key`; those of refused bots too
        self.notes: list[str] = []
        self._without_bot = 0  # An open ladder may have more such teams than a league has bots.
        entries = [
            _Entry(number, table, folder, notation, sandbox=league.sandbox)
            for number, table in enumerate(league.bots, 1)
        ]
        rivals = {path for entry in entries for path in entry.paths()}
        _share_out_students(entries)
        for entry in entries:
            entry.read(rivals, self._claim)
            problems.lines += entry.problems.lines
        self.contests = [entry.contest for entry in entries if entry.contest]
        self.notes += [note for contest in self.contests for note in contest.notes]
        missed: list[_Listed] = []
        for failed in _missed_by_all(entries, rivals):
            if league.forfeit:
                missed.append(failed)
            else:
                self.notes.append(failed.note)
        with problems.at("bots"):  # Submissions are named last, so their names give way to others.
            for entry in entries:
                if entry.kind in _SUBMISSIONS:
                    entry.found = [self._with_free_name(each) for each in entry.found]
            missed = [self._with_free_name(each) for each in missed]
        listed = [each for entry in entries for each in entry.found] + missed
        self.bots = tuple(each for each in listed if isinstance(each, BotSpec))
        self.failed = tuple(each for each in listed if isinstance(each, Failed))
        self.notes += [each.note for each in self.failed]
        self.notes += filter(None, map(hand_ins.note, self.bots))
        self.notes += filter(None, map(class_note, self.bots))
        self.keep_versions = {
            each.name: entry.config.keep_versions
            for entry in entries
            for each in entry.found
            if entry.config.keep_versions and isinstance(each, BotSpec)
        }
        self._check_kept_names(problems)

    def _claim(self, written: str) -> str:
        name = clean_name(written)
        if other := self.names.get(name_key(name)):
            alike = "is taken" if other == name else f"looks like {other!r}"
            raise InputError(f"the name {name!r} {alike}. Give each bot a name of its own")
        self.names[name_key(name)] = name
        if len(self.names) - self._without_bot == MAX_BOTS + 1:
            raise InputError(f"a league may have {MAX_BOTS:,} bots, and this is one more")
        return name

    def _with_free_name(self, found: _Listed) -> _Listed:
        bot = found.bot if isinstance(found, Failed) else found
        self._without_bot += isinstance(found, Failed) and bool(bot.owner)
        name, shown = self._claim(free_name(bot.name, self.names)), bot.shown
        if name != bot.name and not shown:
            self.notes.append(f"The name {bot.name} is taken, so a submission plays as {name}.")
        if shown and name_key(shown) != name_key(name):
            shown = free_name(shown, self.names)
        return _changed(found, name=name, shown=shown)

    def _check_kept_names(self, problems: Problems) -> None:
        """Refuse a name that an earlier version of another bot would have."""
        keeping = {name_key(name): name for name in self.keep_versions}
        for folded, name in self.names.items():
            if (found := re.fullmatch(r"(.*)@[0-9]+", folded)) and found[1] in keeping:
                fix = f"{keeping[found[1]]} has keep_versions, which needs this name. Rename one"
                problems.add(f"the bot {name!r}", fix)


class _Entry:
    """One entry, with its keys checked. It has no `kind` if one of its mistakes hides that."""

    def __init__(
        self, number: int, table: object, folder: Path, notation: Notation, *, sandbox: bool
    ) -> None:
        """`sandbox` is the league's own key, which holds if the entry does not say."""
        self._where, self._folder, self._notation = f"bot {number}", folder, notation
        self.problems = league_problems(notation)  # its own, so its mistakes are listed together
        self.described, self.config = BotConfig(), EntryConfig()
        self.kind: str | None = None
        self.found: list[_Listed] = []
        self.missed: dict[Path, Failed] = {}
        self.matched: list[Match] = []  # by its `files`
        self.contest: Contest | None = None  # of its `entrants`
        self._confined = False
        if isinstance(table, str):
            table = {"name": table}
        if isinstance(table, dict):
            self._check(table, sandbox=sandbox)
        else:
            self.problems.add(self._where, notation.not_an_entry)

    def paths(self) -> Collection[Path]:
        """The files and folders of its bots."""
        if self.kind == "file":
            with contextlib.suppress(InputError):  # Reading the bot will say so.
                return [paths.locate(split_class(self.described.file or "")[0], self._folder)]
        return [path for match in self.matched for path in match.paths]

    def read(self, rivals: Collection[Path], claim: Callable[[str], str]) -> None:
        """Fill `found`. A bot that is not a submission gets its name from `claim`."""
        config, where = self.config, self._where
        terms = Terms(self._confined, config.version, not config.bundle, rivals)
        if self.kind == "files":
            described = replace(self.described, file=config.files)  # It may name a class.
            for match in self.matched:
                self._add(hand_ins.read(match.team, described, self._folder, terms))
        elif self.kind == "entrants":
            with self.problems.at(f"{where}, entrants"):
                self.contest = read_contest(config.entrants or "", self._folder)
                for found in self.contest.bots:
                    self._add(found)
        elif bot := self._one_bot(terms):
            with self.problems.at(where):
                self._add(replace(bot, name=claim(bot.name)))
        elif config.name is not None:
            with self.problems.at(f"{where}, name"):
                claim(config.name)

    def _check(self, table: dict[str, Any], *, sandbox: bool) -> None:
        written = respelt(table)
        if isinstance(written.get("name"), str):
            self._where += f" ({written['name'][:64]!r})"
        prefix = f"{self._where}, "
        known = self.problems.known(table, ENTRY_KEYS, prefix)
        config = self.config = self.problems.check(EntryConfig, known, prefix)
        described = self.problems.check(BotConfig, known, prefix)
        self.described = replace(described, include=self._matching_includes(described.include))
        with self.problems.at(self._where):
            self.kind = _kind_of(vars(described) | vars(config), written, self._notation)
        if self.kind is None:
            return
        if config.sandbox is not None and self.kind in _ONLY_FOR["sandbox"]:
            self._confined = config.sandbox
        else:  # Other people's code is confined unless its entry says otherwise.
            strangers = self.kind in _SUBMISSIONS or is_archive(described)
            self._confined = strangers or (sandbox and self.kind in _PROGRAMS)
        if self.kind == "files":
            with self.problems.at(f"{self._where}, files"):
                self.matched, self.missed = Pattern(config.files or "", self._folder).find()
        for name, fix in self._conflicts(written):
            self.problems.add(f"{self._where}, {name}", fix)

    def _matching_includes(self, include: tuple[str, ...]) -> tuple[str, ...]:
        patterns = []
        for pattern in include:
            with self.problems.at(f"{self._where}, include"):
                try:
                    collect.included(pattern, self._folder)
                except InputError as error:
                    raise InputError(f"{error}{_OWN_FILES if self.config.files else ''}") from error
                patterns.append(pattern)
        return tuple(patterns)

    def _conflicts(self, written: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each key that does not go with the others, and its fix."""
        config = self.config
        for name, kinds in _ONLY_FOR.items():
            if name in written and self.kind not in kinds:
                yield name, f"it goes with {' or '.join(kinds)}, not with {self.kind}. Remove it"
        if config.keep_versions and not config.bundle:
            fix = "with bundle = false there is no earlier version to play. Remove one of them"
            yield "keep_versions", fix
        if config.memory is not None and config.isolate is False:
            fix = "only a bot in a process of its own can be capped. Remove it, or isolate = false"
            yield "memory", fix
        for name, is_set, reason in (
            ("isolate", config.isolate is False, "has a process of its own"),
            ("bundle", not config.bundle, "plays from the copy of its files"),
            ("gpus", config.gpus, "cannot reach a GPU"),
        ):
            if self._confined and is_set:
                fix = "Remove it, or write sandbox = false if you trust it"
                yield name, f"a sandboxed bot {reason}. {fix}"

    def _one_bot(self, terms: Terms) -> BotSpec | None:
        described, name, file = self.described, self.config.name, self.described.file or ""
        if self.kind == "plugin" and described.plugin is None:
            with self.problems.at(self._where):
                return _named_alone(name or "", described, self._folder, terms, self._notation)
        elif self.kind:
            with self.problems.at(f"{self._where}, {self.kind}"):
                if "*" in file and not paths.is_file(self._folder / file):
                    fix = "For a bot from each match, write files instead"
                    raise InputError(f"this names one file. {fix}")
                bot = read_bot(described, self._folder, terms)
                return bot if name is None else replace(bot, name=name)
        return None

    def _add(self, found: _Listed) -> None:
        config = self.config
        limits = Limits(config.memory, config.cpus, config.gpus)
        found = _changed(found, sandbox=self._confined, limits=limits, baseline=config.baseline)
        if config.isolate is not None:
            found = _changed(found, isolate=config.isolate)
        elif config.memory is not None:
            found = _changed(found, isolate=True)
        self.found.append(found)


def _kind_of(values: dict[str, Any], written: Collection[str], notation: Notation) -> str | None:
    """Which key says where the bot is. None if a problem that is already noted hides that."""
    kinds = [kind for kind in _KINDS if kind in written]
    if len(kinds) > 1:
        raise InputError(f"it has {' and '.join(kinds)}. Keep one of them")
    if not kinds:
        if any(key not in ENTRY_KEYS for key in written):
            return None  # It may be a misspelt `file`.
        if "name" not in written:
            raise InputError(f"it needs a name, or one of {', '.join(_KINDS)}")
        return None if values["name"] is None else "plugin"
    if kinds[0] in ("command", "address") and values["name"] is None:
        if "name" in written:
            return None
        raise InputError(f"it needs a name. Add one, such as {notation.pair('name', 'mine')}")
    return None if values[kinds[0]] is None else kinds[0]


def _named_alone(
    name: str, config: BotConfig, folder: Path, terms: Terms, notation: Notation
) -> BotSpec:
    """An entry with only a name is an installed bot, but another kind may have been meant."""
    try:
        return read_bot(replace(config, plugin=name), folder, terms)
    except InputError as error:
        if meant := _entry_meant(name):
            fix = f"Write {notation.entry(**meant)}"
            raise InputError(f"a name alone is an installed bot. {fix}") from error
        if plugins.is_installed(name) or plugins.catalogue().broken:
            raise  # A clash or a broken plugin is the likelier cause.
        raise InputError(f"{error} A bot of your own needs a file or a command too") from error


def _entry_meant(name: str) -> dict[str, Any] | None:
    """The entry for a name that is written as a command line's bot."""
    if "://" in name.partition("=")[0]:
        return {"address": name}
    bot, options = split_options(name)
    more = {"options": options} if options else {}
    if split_class(bot)[0].lower().endswith(".py") or "/" in bot or paths.is_archive(bot):
        return {"files" if "*" in bot else "file": bot, **more}
    return {"name": bot, **more} if options else None


def _share_out_students(entries: list[_Entry]) -> None:
    """A student in a course site's download has one bot: that of the first entry that fits."""
    takers: dict[Path, _Entry] = {}
    found = [(entry, match) for entry in entries for match in entry.matched if match.team.from_site]
    for entry, match in sorted(found, key=lambda pair: not pair[1].fits):
        takers.setdefault(match.paths[0], entry)
    for entry in entries:
        entry.matched = [
            match
            for match in entry.matched
            if not match.team.from_site or takers[match.paths[0]] is entry
        ]


def _missed_by_all(entries: list[_Entry], rivals: Collection[Path]) -> list[Failed]:
    """What looks like a team's submission, though no entry has taken it or anything in it."""
    taken = {above for path in rivals for above in (path, *path.parents)}
    missed = {path: failed for entry in entries for path, failed in entry.missed.items()}
    return [failed for path, failed in missed.items() if path not in taken]


def _changed(found: _Listed, **changes: Any) -> _Listed:
    if isinstance(found, Failed):
        return found._replace(bot=replace(found.bot, **changes))
    return replace(found, **changes)
