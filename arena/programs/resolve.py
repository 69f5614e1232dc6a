"""From a bot's description to the bot with its bundle and its version.

Nothing of the bot is run. Each function raises `InputError` with the fix.
"""

import functools
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from arena.errors import InputError, cannot_read
from arena.model.bots import BotSpec, Bundle, Files, Installed, Program, Remote
from arena.model.leagues import read_address
from arena.programs import bundles, collect, paths, plugins, sources, unzip
from arena.programs.collect import Collector, is_installed
from arena.programs.description import BOT_TOML, BotConfig, read_bot_toml
from arena.programs.importing import split_class
from arena.programs.scratch import Scratch

_ZIP_LIMITS = unzip.Limits(bundles.MAX_BYTES, bundles.MAX_BYTES, collect.MAX_FILES)
# Such a script may define a sparring partner, and import the real bot.
_TOOL = re.compile(r"(tests?|train(ing)?|eval(uate)?|bench(mark)?|tune)(_|$)", re.IGNORECASE)
_SHELL_WORDS = {"&&", "||", "|", ";", "&", "<", ">", ">>", "2>", "2>&1"}

_scratch = functools.cache(Scratch)


class Terms(NamedTuple):
    """What a league says of a bot, beyond its description, that bears on reading it."""

    confined: bool = False
    label: str = ""
    in_place: bool = False  # `bundle = false`
    rivals: Collection[Path] = ()  # the files and folders of the league's bots


class _Found(NamedTuple):
    """A bot whose files are yet to be collected."""

    bot: BotSpec
    home: Path
    root: Path | None = None  # of a bot that is a whole folder
    files: Collection[Path] = ()  # of that folder


def read_bot(config: BotConfig, folder: Path, terms: Terms, match: Path | None = None) -> BotSpec:
    """The bot that `config`, written in `folder`, describes. It has its default name.

    A `match` is the path that a pattern has found, which takes the place of that in its `file`.
    """
    try:
        zipped = paths.is_archive(match.name) and match.is_file() if match else is_archive(config)
        if not zipped:
            return _collected(_find(config, folder, match), config, folder, terms)
        path = match or paths.existing_file(config.file or "", folder)
        unpacked = unzipped(path)
        try:
            found = _in_folder(unpacked, paths.stem(path))
            bot = _collected(found, config, folder, terms._replace(in_place=False))
        except InputError as error:
            raise type(error)(str(error).replace(str(unpacked), str(path))) from error
        assert bot.files
        return replace(bot, files=replace(bot.files, home=None))
    except OSError as error:
        raise InputError(cannot_read(error)) from error


def read_in_place(config: BotConfig, folder: Path) -> BotSpec:
    """A bot that plays in its own folder and is never rated, so its files need not be read."""
    bot, home, _, _ = _find(config, folder)
    options, collector = {**bot.options, **config.options}, Collector(home, home)
    collector.add_named(options, [folder], trusted=True)
    bundle = Bundle(bot={"paths": {text: str(path) for text, path in collector.paths.items()}})
    files = Files(bundle, home, in_place=True) if bot.program else None
    return replace(bot, options=options, files=files)


def with_options(bot: BotSpec, options: Mapping[str, Any], folder: Path) -> BotSpec:
    """A bot that has been read, with more options and the files that they name from `folder`."""
    files = bot.files or Files(Bundle(), folder, written_in=folder)
    collector = Collector(files.home or folder, folder, confined=bot.sandbox)
    if bot.is_local:
        collector.add_named(options, [folder], trusted=True)
    return bundles.bundled(replace(bot, options={**bot.options, **options}), collector, files)


def is_archive(config: BotConfig) -> bool:
    return paths.is_archive(config.file or "")


def unzipped(path: Path) -> Path:
    """A folder with an archive's contents, which lasts as long as this process."""
    status = path.stat()
    known = bundles.short_digest([str(path), status.st_size, status.st_ctime_ns])
    folder = _scratch().path / known / (paths.stem(path).strip(". ") or "bot")
    if not folder.exists():
        unzip.unpack(path, folder, _ZIP_LIMITS)
        unzip.mend_programs(folder)
    return folder


def gathered(files: Mapping[str, Path]) -> Path:
    """A folder with a copy of each file under the given name. It lasts as long as this process."""
    folder = Path(tempfile.mkdtemp(dir=_scratch().path))
    for name, path in files.items():
        if path.is_dir() and not path.is_symlink():
            shutil.copytree(path, folder / name, symlinks=True)
        else:
            shutil.copyfile(path, folder / name, follow_symlinks=False)
    unzip.mend_programs(folder)
    return folder


def class_note(bot: BotSpec) -> str | None:
    """A sentence on which class plays, if the bot's file has several and names none."""
    program, home = bot.program, bot.files and bot.files.home
    if not (program and program.file and home) or program.class_name:
        return None
    classes = sources.bot_classes(home / program.file)
    bases = [name for name in classes if any(name in others for others in classes.values())]
    leaves = classes.keys() - bases
    if len(leaves) != 1 or not bases:
        return None
    return (
        f"{bot.name} plays the class {leaves.pop()}, which extends {bases[-1]}. "
        f"To choose another, write {program.file}:{bases[-1]}."
    )


def name_of(file: Path, class_name: str | None = None) -> str:
    """What to call a bot in a Python file that was given no name."""
    generic = file.stem in ("bot", "main", "__init__")
    return class_name or (generic and file.parent.name) or file.stem


def _find(config: BotConfig, folder: Path, match: Path | None = None) -> _Found:
    if config.address is not None:
        ca = ""
        if config.ca is not None:
            ca = paths.existing_file(config.ca, folder).read_text("latin-1")
        address = read_address(config.address, ca, config.token_env)
        return _Found(BotSpec(address.target, Remote(address)), folder)
    if config.command is not None:
        program = _command(config, folder)
        files = [word for word in program.command[1:] if paths.is_file(folder / word)]
        name = Path(files[0] if files else program.command[0]).stem
        return _Found(BotSpec(name, program), folder)
    if config.file is None:
        offer = plugins.find(config.plugin or "")
        bot = BotSpec(offer.name, Installed(offer.name), isolate=not offer.built_in)
        return _Found(bot, folder)
    if paths.is_folder(path := match or paths.locate(config.file, folder)):
        return _in_folder(path, path.name)
    written, class_name = split_class(config.file)
    path = match or paths.existing_file(written, folder)
    if path.suffix.lower() != ".py":
        raise InputError(f"{path} is not a .py file. A bot in another language needs a command")
    return _Found(BotSpec(name_of(path, class_name), Program(path.name, class_name)), path.parent)


def _collected(found: _Found, config: BotConfig, folder: Path, terms: Terms) -> BotSpec:
    """What `config` says goes over what the bot's own `bot.toml` does."""
    own, home = found.bot, found.home
    options, tune = {**own.options, **config.options}, {**own.tune, **config.tune}
    bot = replace(own, options=options, tune=tune, label=terms.label, sandbox=terms.confined)
    collector = Collector(home, found.root or home, confined=terms.confined, rivals=terms.rivals)
    collector.files.update(found.files)
    for pattern in config.include:
        collector.add_included(collect.included(pattern, folder))
    if program := own.program:
        bot = replace(bot, source=replace(program, env={**program.env, **config.env}))
        collector.add_program(program, whole=bool(found.root), listed=bool(config.include))
        collector.add_named([own.options, _choices(own.tune), program.env], [], trusted=False)
    if own.is_local:
        named = [config.options, _choices(config.tune), config.env]
        collector.add_named(named, [folder, Path.cwd()], trusted=True)
    if not (program or collector.files or (own.is_local and (options or own.isolate))):
        return replace(bot, version=bundles.version_of(bot))  # A bundle would say nothing.
    files = Files(Bundle(), home, found.root, in_place=terms.in_place, written_in=folder)
    return bundles.bundled(bot, collector, files)


def _choices(tune: Mapping[str, Any]) -> list[object]:
    return [each.choices for each in tune.values()]


def _in_folder(folder: Path, name: str) -> _Found:
    """The bot that `bot.toml` describes, or else the folder's one Python bot."""
    folder = _innermost(folder)
    files = collect.files_in(folder)
    if (root := _described_folder(files) or folder) != folder:
        files = {path for path in files if path.is_relative_to(root)}
    config = read_bot_toml(root / BOT_TOML) if paths.is_file(root / BOT_TOML) else BotConfig()
    try:
        for text in config.include:
            _check_inside(text, root)
            inside = (path for path in collect.included(text, root) if paths.is_inside(path, root))
            files.update(path for path in inside if not collect.is_secret(path))
        if config.file is not None:
            _check_inside(config.file, root)
            if paths.is_folder(paths.locate(config.file, root)):
                raise InputError(f"{config.file} is a folder. Name the bot's .py file")
        named = config.file is not None or config.command is not None
        found = _find(config, root) if named else None
    except InputError as error:
        raise InputError(f"{root / BOT_TOML}: {error}") from error
    if found and found.bot.program:
        program, home = found.bot.program, found.home
    else:
        path = _python_bot(root, files)
        program, home = Program(path.name), path.parent
    bot = BotSpec(name, replace(program, env=config.env), options=config.options, tune=config.tune)
    return _Found(bot, home, root, files)


def _check_inside(text: str, folder: Path) -> None:
    typed = paths.typed_path(text)
    if typed.anchor or ".." in typed.parts or not paths.is_inside(folder / typed, folder):
        raise InputError(f"{text[:200]} is not inside the bot's folder. Move it there")


def _innermost(folder: Path) -> Path:
    """Go down through folders that hold nothing but one other, as zipping a folder makes them."""
    while True:
        inside = [p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX"))]
        if len(inside) != 1 or inside[0].is_symlink() or not inside[0].is_dir():
            return folder
        folder = inside[0]


def _described_folder(files: set[Path]) -> Path | None:
    """The folder of the one `bot.toml`, unless Python files lie outside it. A report may."""
    homes = [path.parent for path in files if path.name == BOT_TOML]
    python = (path for path in files if path.suffix.lower() == ".py")
    return homes[0] if len(homes) == 1 and all(homes[0] in p.parents for p in python) else None


def _python_bot(folder: Path, files: set[Path]) -> Path:
    """`bot.py`, or else the one file that defines a bot and is not imported by another such."""
    python = [path for path in files if path.suffix.lower() == ".py"]
    for depth in sorted({len(path.parts) for path in python}):
        scripts = sorted(path for path in python if len(path.parts) == depth)
        named = [path for path in scripts if path.name.lower() == "bot.py"]
        bots = named or [path for path in scripts if sources.bot_classes(path)]
        bots = [path for path in bots if not _TOOL.match(path.stem)] or bots
        used = {path for bot in bots for path in sources.reached_from([bot], bot.parent) - {bot}}
        bots = [bot for bot in bots if bot not in used] or bots
        if len(bots) == 1:
            return bots[0]
        if bots:
            names = [bot.relative_to(folder).as_posix() for bot in bots]
            raise InputError(
                f"{folder} has several bots: {', '.join(names[:10])}. "
                f'Name one in a {BOT_TOML} there: file = "{names[0]}"'
            )
    for path in filter(paths.is_file, folder.glob("*.py")):
        if paths.is_inside(path, folder) and collect.is_secret(path):
            raise InputError(f"{path} holds a token or a private key. Take that out of the file")
    likely = [path for path in python if sources.seems_a_bot(path)] or python
    if len(likely) == 1:
        return likely[0]  # loading it will say what is wrong
    raise InputError(
        f"{folder} has no bot.py, and no other Python file with a subclass of arena.Bot. "
        f"Add one, or a {BOT_TOML} with its file or command, "
        'such as the two lines command = "node bot.js" and protocol = "stdio"'
    )


def _command(config: BotConfig, folder: Path) -> Program:
    words = config.command or ""
    argv = _split(words) if isinstance(words, str) else list(words)
    if not argv or not argv[0]:
        raise InputError("the command is empty")
    if any("\0" in word for word in argv):
        raise InputError("a command cannot hold a null character")
    for word in words.split(" ") if isinstance(words, str) else words:
        meant = paths.with_backslashes(word)
        if meant != word and paths.is_file(folder / meant.replace("\\", "/")):
            raise InputError(paths.backslash_advice(meant))
    if not (config.build and _is_path(argv[0])):  # the build may make it
        _check_program(argv[0], folder, config.env)
    command = list(argv)
    for place, word in enumerate(argv):  # No version depends on where its folder is.
        is_its_own = paths.exists(word) or (place == 0 and config.build)
        if is_its_own and word.startswith(f"{folder}{os.sep}"):
            command[place] = f"./{Path(word).relative_to(folder).as_posix()}"
    program = paths.tidy(folder / argv[0])
    if _is_path(argv[0]) and is_installed(program) and collect.LIBRARIES not in program.parts:
        command[0] = str(program)
    return Program(command=tuple(command), protocol=config.protocol, build=config.build)


def _is_path(program: str) -> bool:
    return "/" in program or os.sep in program


def _split(text: str) -> list[str]:
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"the command cannot be split into words: {str(error).lower()}") from error
    if _SHELL_WORDS.intersection(words) or (words and re.match(r"\w+=", words[0])):
        raise InputError(
            "the command is not run by a shell. Put it in a script, or write sh -c '...'"
        )
    return words


def _check_program(program: str, folder: Path, env: Mapping[str, str]) -> None:
    if _is_path(program):
        path = paths.existing_file(program, folder)
        if not os.access(path, os.X_OK):
            raise InputError(f"{path} is not executable. Run chmod +x on it")
    elif not paths.find_program(program, env):
        runner = paths.interpreter_of(program)
        if not paths.is_file(folder / program):
            fix = "Install it"
        elif runner and not os.access(folder / program, os.X_OK):
            fix = f"Write {runner} {program} to run that script"
        else:
            fix = f"Write ./{program} for the one in {folder}"
        raise InputError(f"there is no program {program!r} on the PATH. {fix}")
