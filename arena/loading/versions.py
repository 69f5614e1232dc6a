"""A bot's version: a digest of all that decides how it plays, and of nothing else.

It holds no absolute path and no time stamp, so it survives moving the folder or cloning it.
"""

import contextlib
import functools
import hashlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from arena.errors import InputError, cannot_read
from arena.loading import paths, plugins
from arena.loading.digests import SCRIPTS, Content, content
from arena.loading.imports import Imports
from arena.loading.sizes import largest, written_size
from arena.model.specs import BotSpec, Command, File, Plugin, Source

MAX_BYTES = 2**30  # of the files that are kept for one version

# A command's other arguments may name files that the bot writes, such as its log.
_CODE = SCRIPTS | {".jl", ".r", ".go", ".java", ".jar", ".dll", ".exe", ".wasm", ".pyz"}
_PYTHON = re.compile(r"python[0-9.]*(exe)?")
_MAX_READINGS = 5

_Digest = Callable[[Path], str]


def versioned(bot: BotSpec) -> BotSpec:
    """Fill in a bot's version. One that the user has set stands for the code, and only for that."""
    return read(bot, labelled_code=False)[0]


def read(bot: BotSpec, *, labelled_code: bool = True) -> tuple[BotSpec, dict[Path, Content]]:
    """The bot with its version, and the files that it has, exactly as that version saw them."""
    label = bot.version if bot.label is None else bot.label

    def files() -> set[Path]:
        found: set[Path] = set()

        def note(path: Path) -> str:
            found.add(path)
            return ""

        _parts(bot, "" if labelled_code else label, note)
        return found

    try:
        listed = files()
        for _ in range(_MAX_READINGS):
            if bot.folder:
                _check_inside(listed.difference(bot.include), bot.folder)
            elif bot.sandbox and isinstance(bot.source, File):
                _check_inside(listed.difference(bot.include), bot.source.path.parent)
            if bot.keep_files:
                _check_size(listed)
            contents = {path: content(path) for path in listed}
            # An edit since the files were listed may have changed the imports.
            with contextlib.suppress(KeyError):
                parts = _parts(bot, label, lambda path: contents[path].portable)  # noqa: B023
                if (listed := files()) == contents.keys():
                    return replace(bot, version=_version(label, parts), label=label), contents
            listed = files()
    except OSError as error:
        raise InputError(cannot_read(error)) from error
    raise InputError(f"the files of {bot.name} keep changing. Try again when they are saved")


def _version(label: str, parts: list[object]) -> str:
    if not any(parts):
        return label
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]
    return f"{label}+{digest}" if label else digest


def _parts(bot: BotSpec, label: str, digest: _Digest) -> list[object]:
    env = bot.source.env if isinstance(bot.source, Command | File) else {}
    own = [path for path in bot.include if bot.folder and path.is_relative_to(bot.folder)]
    included = [(path.name, digest(path)) for path in set(bot.include).difference(own)]
    code = None if label else _code(bot.source, digest)
    if bot.folder and not label:
        code = [code, _contents(own, bot.folder, digest)]
    return [code, dict(bot.options), dict(env), sorted(included)]


def _check_inside(files: Iterable[Path], folder: Path) -> None:
    """Somebody else's folder must not bring this machine's files into its bundle."""
    for path in files:
        if not paths.is_inside(path, folder):
            raise InputError(
                f"the bot uses {path}, which leads out of its folder. Put the file there, "
                "or name a program without its path"
            )


def _check_size(files: Iterable[Path]) -> None:
    sizes = {str(path): path.stat().st_size for path in files}
    if (size := sum(sizes.values())) > MAX_BYTES:
        raise InputError(
            f"the bot has {written_size(size)} of files, and at most {written_size(MAX_BYTES)} can "
            f"be kept for a version. {largest(sizes)}. To play it without keeping a copy, write "
            "bundle = false in its entry of a league file"
        )


def _code(source: Source, digest: _Digest) -> object:
    match source:
        case Plugin(name):
            return _plugin(plugins.find(name), digest)
        case File(path, class_name):
            modules = Imports(path.parent).reached_from([path]) - {path}
            return [class_name, digest(path), _contents(modules, path.parent, digest)]
        case Command(build=""):
            stdio = ["stdio"] if source.protocol == "stdio" else []
            return [*_command(source, digest), *stdio]
        case Command(argv, _, _, protocol, build):  # its sources are its folder's files
            return [argv, protocol, build]
    return None


def _plugin(bot: plugins.Offer, digest: _Digest) -> object:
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
        sources = _contents(imports.reached_from(imports.module(module)), root, digest)
    release = None if bot.built_in else _release(bot.package)
    return [bot.name, getattr(make, "__name__", None), arguments, sources, release]


def _release(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _command(command: Command, digest: _Digest) -> list[object]:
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
    return [words, _contents(files, folder, digest)]


def _contents(files: Iterable[Path], root: Path, digest: _Digest) -> list[tuple[str, str]]:
    return sorted(
        (
            path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name,
            digest(path),
        )
        for path in files
    )
