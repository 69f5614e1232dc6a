"""A bot's version: a digest of all that decides how it plays, and of nothing else.

It holds no absolute path and no time stamp, so it survives moving the folder or cloning it.
"""

import functools
import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from arena.errors import InputError
from arena.loading import paths, plugins
from arena.loading.imports import Imports
from arena.model.specs import BotSpec, Command, File, Plugin, Source

# A command's other arguments may name files that the bot writes, such as its log.
_SCRIPTS = {".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".lua", ".pl", ".php"}
_CODE = _SCRIPTS | {".jl", ".r", ".go", ".java", ".jar", ".dll", ".exe", ".wasm", ".pyz"}
_PYTHON = re.compile(r"python[0-9.]*(exe)?")
_MAX_SCRIPT = 64 * 2**20


def versioned(bot: BotSpec) -> BotSpec:
    """Fill in a bot's version. One that the user has set stands for the code, and only for that."""
    env = bot.source.env if isinstance(bot.source, Command) else {}
    try:
        included = [(path.name, _content(path)) for path in bot.include]
        code = None if bot.version else _code(bot.source)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
    if not (code or bot.options or env or included):
        return bot
    parts = json.dumps([code, dict(bot.options), dict(env), sorted(included)], sort_keys=True)
    digest = hashlib.sha256(parts.encode()).hexdigest()[:12]
    return replace(bot, version=f"{bot.version}+{digest}" if bot.version else digest)


def _code(source: Source) -> object:
    match source:
        case Plugin(name):
            return _plugin(plugins.find(name))
        case File(path, class_name):
            modules = Imports(path.parent).reached_from([path]) - {path}
            return [class_name, _content(path), _contents(modules, path.parent)]
        case Command():
            return _command(source)
    return None


def _plugin(bot: plugins.Installed) -> object:
    """The source of a bot's own module, and of what that imports from its package.

    Sources are installed beside compiled modules, so both builds agree. Another package's version
    counts too, since its data cannot be found. Ours does not: a release that leaves a built-in
    bot alone leaves its games valid.
    """
    make, arguments = bot.make, []
    while isinstance(make, functools.partial):
        arguments.append(json.dumps([make.args, make.keywords], default=lambda _: None))
        make = make.func
    module = getattr(make, "__module__", None) or bot.module
    package = module.partition(".")[0]
    sources = []
    if location := getattr(sys.modules.get(package), "__file__", None):
        root = Path(location).parents[hasattr(sys.modules[package], "__path__")]
        imports = Imports(root, package)
        sources = _contents(imports.reached_from(imports.module(module)), root)
    release = None if bot.built_in else _release(bot.package)
    return [bot.name, getattr(make, "__name__", None), arguments, sources, release]


def _release(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _command(command: Command) -> object:
    """Its words, the scripts among them with their imports, and a program given by its path."""
    folder = command.folder
    words = [word.replace(f"{folder}{os.sep}", "") for word in command.argv]
    files: set[Path] = set()
    for before, word in zip(["", *words], words, strict=False):
        path = paths.tidy(folder / word)
        if before == "-m":
            imports = Imports(folder)
            files |= imports.reached_from(imports.module(f"{word}.__main__"))
        elif path.suffix.lower() in _CODE and paths.is_file(path):
            files |= Imports(path.parent).reached_from([path])
    program = Path(words[0])
    if _PYTHON.fullmatch(program.name) or (program.is_absolute() and files):
        words[0] = program.name.rstrip("0123456789.")  # an interpreter, wherever it is installed
    elif program.name != command.argv[0]:
        files.add(paths.tidy(folder / program))
    return [words, _contents(files, folder)]


def _contents(files: Iterable[Path], root: Path) -> list[tuple[str, str]]:
    return sorted(
        (
            path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name,
            _content(path),
        )
        for path in files
    )


def _content(path: Path) -> str:
    with path.open("rb") as file:
        if path.suffix.lower() in _SCRIPTS and path.stat().st_size <= _MAX_SCRIPT:
            # Git changes line ends from one system to another.
            return hashlib.sha256(file.read().replace(b"\r\n", b"\n")).hexdigest()
        return hashlib.file_digest(file, "sha256").hexdigest()
