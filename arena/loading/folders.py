"""A bot that is a folder, or a zip file of one. Nothing in it is run in order to read it."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

from arena.errors import InputError, cannot_read
from arena.loading import (
    archives,
    bot_toml,
    build_sources,
    paths,
    private,
    scratch,
)
from arena.loading.bot_toml import SETTINGS
from arena.loading.classes import bot_classes, seems_a_bot
from arena.loading.imports import MAX_FILES, Imports
from arena.loading.versions import MAX_BYTES
from arena.model.specs import BotSpec, Command, File

# Such a script may define a sparring partner, and import the real bot.
_TOOL = re.compile(r"(tests?|train(ing)?|eval(uate)?|bench(mark)?|tune)(_|$)", re.IGNORECASE)
_LIMITS = archives.Limits(MAX_BYTES, MAX_BYTES, MAX_FILES)


def unzipped(path: Path) -> Path:
    """A temporary folder with a zip file's contents."""
    folder = scratch.folder() / path.stem.strip(". ")
    folder = folder / "bot" if folder.exists() else folder
    archives.unpack(path, folder, _LIMITS, tidy=True)
    return folder


def read_zip(path: Path) -> BotSpec:
    folder = unzipped(path)
    try:
        return read_folder(folder, path.stem)
    except InputError as error:
        raise InputError(str(error).replace(str(folder), str(path))) from error


def read_folder(folder: Path, name: str | None = None) -> BotSpec:
    """The bot that `bot.toml` describes, or else the folder's one Python bot. It has no version."""
    name, folder = name or folder.name, _innermost(folder)
    files = files_of(folder)
    if (home := _described_folder(files) or folder) != folder:
        folder, files = home, {path for path in files if path.is_relative_to(home)}
    settings = bot_toml.read(folder / SETTINGS) if paths.is_file(folder / SETTINGS) else {}
    try:
        for text in settings.get("include", ()):
            files.update(bot_toml.included(text, folder))
        source = bot_toml.source_in(settings, folder)
    except InputError as error:
        raise InputError(f"{folder / SETTINGS}: {error}") from error
    if isinstance(source, Command) and source.build:
        files = build_sources.without_products(files, source)
    return BotSpec(
        name,
        source or File(_python_bot(folder, files), env=settings.get("env", {})),
        options=settings.get("options", {}),
        tune=settings.get("tune", {}),
        folder=folder,
        include=tuple(sorted(files)),
    )


def with_sources(bot: BotSpec) -> BotSpec:
    """A league's command with a `build`, as a folder: all of it, unless `include` narrows it."""
    command = bot.source
    if bot.folder or not (isinstance(command, Command) and command.build):
        return bot
    found = build_sources.named_files(command) if bot.include else files_of(command.folder)
    files = build_sources.without_products({*found, *bot.include}, command)
    return replace(bot, folder=command.folder, include=tuple(sorted(files)))


def files_of(folder: Path) -> set[Path]:
    """What belongs to a bot that is a folder. A link counts only if it stays inside."""
    below = private.files_below(folder, lambda link: paths.is_inside(link, folder))
    files = list(itertools.islice(below, MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(
            f"{folder} has more than the limit of {MAX_FILES:,} files. "
            "Give the bot a folder of its own"
        )
    try:
        return {
            path
            for path in files
            if not (path.suffix == ".log" or private.is_league(path) or private.is_secret(path))
        }
    except OSError as error:
        raise InputError(cannot_read(error)) from error


def _innermost(folder: Path) -> Path:
    """Go down through folders that hold nothing but one other, as zipping a folder makes them."""
    while True:
        inside = [p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX"))]
        if len(inside) != 1 or inside[0].is_symlink() or not inside[0].is_dir():
            return folder
        folder = inside[0]


def _described_folder(files: set[Path]) -> Path | None:
    """The folder of the one `bot.toml`, unless Python files lie outside it. A report may."""
    homes = [path.parent for path in files if path.name == SETTINGS]
    python = (path for path in files if path.suffix.lower() == ".py")
    return homes[0] if len(homes) == 1 and all(homes[0] in p.parents for p in python) else None


def _python_bot(folder: Path, files: set[Path]) -> Path:
    """`bot.py`, or else the one file that defines a bot and is not imported by another such."""
    python = [path for path in files if path.suffix.lower() == ".py"]
    for _, level in itertools.groupby(sorted(python, key=_depth), _depth):
        scripts = sorted(level)
        named = [path for path in scripts if path.name.lower() == "bot.py"]
        bots = named or [path for path in scripts if bot_classes(path)]
        bots = [path for path in bots if not _TOOL.match(path.stem)] or bots
        used = {path for bot in bots for path in Imports(bot.parent).reached_from([bot]) - {bot}}
        bots = [bot for bot in bots if bot not in used] or bots
        if len(bots) == 1:
            return bots[0]
        if bots:
            names = [bot.relative_to(folder).as_posix() for bot in bots]
            raise InputError(
                f"{folder} has several bots: {', '.join(names[:10])}. "
                f'Name one in a {SETTINGS} there: file = "{names[0]}"'
            )
    for path in filter(paths.is_file, folder.glob("*.py")):
        if paths.is_inside(path, folder) and private.is_secret(path):
            raise InputError(f"{path} holds a token or a private key. Take that out of the file")
    likely = [path for path in python if seems_a_bot(path)] or python
    if len(likely) == 1:
        return likely[0]  # loading it will say what is wrong
    raise InputError(
        f"{folder} has no bot.py, and no other Python file with a subclass of arena.Bot. "
        f"Add one, or a {SETTINGS} with its file or command, "
        'such as the two lines command = "node bot.js" and protocol = "stdio"'
    )


def _depth(path: Path) -> int:
    return len(path.parts)
