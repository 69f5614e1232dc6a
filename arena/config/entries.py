"""From a league file's `[[bots]]` entries to bots."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from arena.config import patterns
from arena.config.keys import BotConfig
from arena.config.problems import Problems
from arena.errors import InputError
from arena.loading import paths, sources
from arena.loading.versions import versioned
from arena.model.league import MAX_BOTS
from arena.model.names import clean_name, name_key
from arena.model.specs import BotSpec, File, Plugin, Source
from powergrid.textfile import identifier

_KINDS = ("plugin", "file", "files", "command", "address")
_LOCAL = _KINDS[:-1]
_ONLY_FOR = {
    "name": ("plugin", "file", "command", "address"),
    "isolate": ("plugin", "file", "files"),
    "memory": _LOCAL,
    "cpus": _LOCAL,
    "gpus": _LOCAL,
    "env": ("command",),
    "ca": ("address",),
    "token_env": ("address",),
}


class Entries:
    """Reads entries one by one, and notes what is wrong with them."""

    def __init__(self, league: Path, problems: Problems) -> None:
        self.bots: list[BotSpec] = []
        self.names: dict[str, str] = {}  # by `name_key`; those of refused bots too
        self.notes: list[str] = []
        self._league, self._folder = league, league.parent
        self._problems = problems

    def read(self, number: int, entry: object) -> None:
        where = f"bot {number}"
        table = {"name": entry} if isinstance(entry, str) else entry
        if not isinstance(table, dict):
            self._problems.add(where, "start it with a line [[bots]], then give its name")
            return
        written = {identifier(key): value for key, value in table.items()}
        if isinstance(written.get("name"), str):
            where += f" ({written['name'][:64]!r})"
        form = self._problems.read(BotConfig, table, f"{where}, ")
        settings = self._settings(form, where)
        found = []
        with self._problems.at(where):
            if kind := _kind(form, written):
                self._check_keys(form, kind, where)
                with self._problems.at(f"{where}, {kind}" if kind in written else where):
                    found = list(self._sources(form, kind))
        if not found and form.name is not None:
            with self._problems.at(f"{where}, name"):
                self._claim(form.name)
        for name, source in found:
            with self._problems.at(f"{where}, {name!r}" if form.files else where):
                isolate = sources.isolated(source) or form.memory is not None
                isolate = isolate if form.isolate is None else form.isolate
                bot = replace(settings, name=self._claim(name), source=source, isolate=isolate)
                self.bots.append(versioned(bot))

    def _claim(self, written: str) -> str:
        name = clean_name(written)
        if other := self.names.get(name_key(name)):
            alike = "is taken" if other == name else f"looks like {other!r}"
            raise InputError(f"the name {name!r} {alike}. Give each bot a name of its own")
        self.names[name_key(name)] = name
        if len(self.names) == MAX_BOTS + 1:
            raise InputError(f"a league may have {MAX_BOTS:,} bots, and this is one more")
        return name

    def _check_keys(self, form: BotConfig, kind: str, where: str) -> None:
        for key, kinds in _ONLY_FOR.items():
            if key in form.model_fields_set and kind not in kinds:
                fix = f"it goes with {' or '.join(kinds)}, not with {kind}. Remove it"
                self._problems.add(f"{where}, {key}", fix)
        if form.memory is not None and form.isolate is False:
            fix = "only a bot in a process of its own can be capped. Remove it, or isolate = false"
            self._problems.add(f"{where}, memory", fix)

    def _settings(self, form: BotConfig, where: str) -> BotSpec:
        """A bot with all but its name and source."""
        include: set[Path] = set()
        for pattern in form.include:
            with self._problems.at(f"{where}, include"):
                include.update(patterns.included(pattern, self._league))
        return BotSpec(
            name="",
            source=File(self._folder),
            version=form.version,
            options=form.options,
            include=tuple(sorted(include)),
            memory=form.memory,
            cpus=form.cpus,
            gpus=form.gpus,
        )

    def _sources(self, form: BotConfig, kind: str) -> Iterator[tuple[str, Source]]:
        """Each bot that an entry stands for, with its name."""
        folder, text = self._folder, getattr(form, kind) or ""
        if kind == "files":
            found, passed_over = patterns.submissions(text, folder)
            self.notes += [_left_out(path, text) for path in passed_over]
            yield from found
        elif kind == "file":
            if "*" in text and not paths.is_file(folder / text):
                raise InputError(
                    "this names one file. For a bot from each match, write files instead"
                )
            file = sources.python_file(text, folder)
            yield sources.name_of(file) if form.name is None else form.name, file
        elif kind == "command":
            yield form.name or "", sources.command(text, folder, form.env)
        elif kind == "address":
            ca = paths.existing_file(form.ca, folder) if form.ca is not None else None
            yield form.name or "", sources.address(text, ca, form.token_env)
        elif form.plugin is None:
            plugin = _named_alone(form.name or "")
            yield plugin.name, plugin
        else:
            plugin = sources.plugin(text)
            yield plugin.name if form.name is None else form.name, plugin


def _left_out(folder: Path, pattern: str) -> str:
    """The usual causes are a file with another name, and one that is a folder too deep."""
    near = (path for depth in ("*.py", "*/*.py") for path in sorted(folder.glob(depth)))
    others = [path.relative_to(folder).as_posix() for path in near]
    has = f" It has {', '.join(others[:3])}{', ...' * (len(others) > 3)}" if others else ""
    return f"{folder.name} is left out: nothing in its folder matches {pattern}.{has}"


def _named_alone(name: str) -> Plugin:
    """An entry with only a name is an installed bot, but its writer may have meant another kind."""
    try:
        return sources.plugin(name)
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


def _kind(form: BotConfig, written: Collection[str]) -> str | None:
    """Which key says where the bot is. None if a problem that is already noted hides that."""
    kinds = [kind for kind in _KINDS if kind in written]
    if len(kinds) > 1:
        raise InputError(f"it has {' and '.join(kinds)}. Keep one of them")
    if not kinds:
        if any(key not in BotConfig.model_fields for key in written):
            return None  # it may be a misspelt `file`
        if "name" not in written:
            raise InputError(f"it needs a name, or one of {', '.join(_KINDS)}")
        return None if form.name is None else "plugin"
    if kinds[0] in ("command", "address") and form.name is None:
        if "name" in written:
            return None
        raise InputError('it needs a name. Add a line such as name = "mine"')
    return None if getattr(form, kinds[0]) is None else kinds[0]
