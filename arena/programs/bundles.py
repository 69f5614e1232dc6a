"""A version of a bot: its bundle, and the digest that names it.

The version covers all that decides how a bot plays, and nothing else. It holds no path of the bot's
folder and no time stamp, so it survives moving the folder or cloning it.
"""

import functools
import hashlib
import json
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple

from arena.errors import InputError
from arena.model.bots import BotSpec, Bundle, Entry, Files, Installed, Program
from arena.programs import plugins
from arena.programs.collect import CODE, Collector
from arena.programs.paths import largest, written_size
from arena.programs.sources import SCRIPTS, module_files, reached_from

MAX_BYTES = 2**30  # of the files that are kept for one version

_MAX_SCRIPT = 64 * 2**20
_TICK = 50_000_000  # nanoseconds; two writes this close may get the same time stamp


class Content(NamedTuple):
    """What a file held when it was read."""

    stamp: tuple[int, ...]  # changes with every write
    digest: str
    portable: str  # the digest, but alike for a script with either kind of line ends
    size: int
    mode: int


_contents: dict[tuple[Path, bool], Content] = {}


def bundled(bot: BotSpec, found: Collector, files: Files) -> BotSpec:
    """The bot with its version, and with `files` listing what was found and what they had before.

    Each file is read now, for its digest. `keep` or the bot's first process makes the copy.
    """
    home, before = found.home, files.bundle
    entries = {Path(os.path.normpath(home / before.relative(e))): e for e in before.files}
    new = [path for path in found.files - entries.keys() if path.drive == home.drive]
    if not files.in_place:
        _check_size(new)
    origins = dict(files.origins)
    for path in new:
        read = content(path, script=is_script(path))
        entries[path], origins[read.digest] = Entry("", read.mode, read.size, read.digest), path
    linked = (Path(os.path.normpath(home / name)) for name in found.links)
    root = Path(os.path.commonpath([home, *(path.parent for path in (*entries, *linked))]))
    listed = (e._replace(path=path.relative_to(root).as_posix()) for path, e in entries.items())
    described = _described(bot)
    paths = {text: _from(home, path) for text, path in found.paths.items()}
    if paths or "paths" in before.bot:
        described["paths"] = paths | before.bot.get("paths", {})
    if bot.label:
        data = {_from(home, path) for path in found.data}
        described["data"] = sorted(data.union(before.bot.get("data", [])))
    bundle = Bundle(tuple(sorted(listed)), home.relative_to(root).as_posix(), described)
    links = {**files.links, **found.links}
    bot = replace(bot, files=replace(files, bundle=bundle, origins=origins, links=links))
    return replace(bot, version=version_of(bot))


def version_of(bot: BotSpec) -> str:
    """A digest of the bot's code, options, variables and data. A label stands for the code."""
    program = bot.program
    identity: object = None
    data = _digests(bot.files) if bot.files else {}
    if program and bot.files and bot.label:
        data = {name: data[name] for name in bot.files.bundle.bot["data"] if name in data}
    elif program:
        code = {name: data.pop(name) for name in list(data) if _is_code(name, program)}
        identity = _identity_of_program(program, code)
    elif isinstance(bot.source, Installed) and not bot.label:
        identity = _identity_of_installed(bot.source.name)
    parts = [identity, dict(bot.options), dict(program.env) if program else {}, _listed(data)]
    if not any(parts):
        return bot.label
    if isinstance(identity, str) and not any(parts[1:]):
        return identity
    return f"{bot.label}+{short_digest(parts)}" if bot.label else short_digest(parts)


def code_version(installed: Installed) -> str:
    """The version of an installed bot that has no options."""
    return version_of(BotSpec(installed.name, installed))


def _digests(files: Files) -> dict[str, str]:
    """Each file's digest, by its path from the bot's folder. A script's line ends do not count."""
    found = {}
    for entry in files.bundle.files:
        digest = entry.digest
        if is_script(entry.path):
            read = content(files.origin(entry), script=True)
            digest = read.portable if read.digest == digest else digest
        if not is_description(name := files.bundle.relative(entry)):
            found[name] = digest
    return found


def is_description(name: str) -> bool:
    """Whether this path from a bot's folder is its `bot.toml`, of which only the meaning counts."""
    return name.replace("../", "") == "bot.toml"


def short_digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def _described(bot: BotSpec) -> dict[str, Any]:
    """What `restored` needs besides the files."""
    described: dict[str, Any] = {"options": dict(bot.options)}
    match bot.source:
        case Program(file, class_name, command, protocol, build, env):
            if file:
                described |= {"file": file, "class": class_name, "env": dict(env)}
            else:
                how = {"argv": command, "protocol": protocol, "build": build, "env": dict(env)}
                described["command"] = how
        case Installed(name):
            described |= {"plugin": name, "code": code_version(bot.source)}
    return described


def _is_code(name: str, program: Program) -> bool:
    if program.file:
        return name.lower().endswith((".py", ".so", ".pyd"))
    return PurePosixPath(name).suffix.lower() in CODE or f"./{name}" == program.command[0]


def _identity_of_program(program: Program, sources: Mapping[str, str]) -> object:
    if program.file:  # Its name does not count, so a copy of a bot is the same bot.
        modules = {name: digest for name, digest in sources.items() if name != program.file}
        return [program.class_name, sources.get(program.file), _listed(modules)]
    first, *words = program.command
    if Path(first).is_absolute() or Path(first).name.startswith("python"):
        first = Path(first).name.rstrip("0123456789.")  # Where it is installed does not count.
    how = [each for each in (program.protocol, program.build) if each not in ("grpc", "")]
    return [[first, *words], _listed(sources), *how]


def _listed(digests: Mapping[str, str]) -> list[tuple[str, str]]:
    """Where a file outside the bot's folder is does not count."""
    return sorted(
        (PurePosixPath(name).name if name.startswith("../") else name, digest)
        for name, digest in digests.items()
    )


def _identity_of_installed(name: str) -> object:
    """A built-in bot has a number. Any other has its module, its package's release, and what the
    module imports from that package. The release stands for data, which cannot be found."""
    if (bot := plugins.find(name)).built_in:
        return f"{plugins.built_in_version(name):012x}"
    from importlib import metadata  # slow to import

    make, arguments = bot.make, []
    while isinstance(make, functools.partial):
        arguments.append(json.dumps([make.args, make.keywords], default=lambda _: None))
        make = make.func
    module = getattr(make, "__module__", None) or bot.module
    package = module.partition(".")[0]
    sources = []
    if location := getattr(sys.modules.get(package), "__file__", None):
        root = Path(location).parents[hasattr(sys.modules[package], "__path__")]
        for path in reached_from(module_files(module, root, package), root, package):
            read = content(path, script=is_script(path))
            sources.append((path.relative_to(root).as_posix(), read.portable))
    try:
        release = metadata.version(bot.package)
    except metadata.PackageNotFoundError:
        release = None
    return [bot.name, getattr(make, "__name__", None), arguments, sorted(sources), release]


def _from(home: Path, path: Path) -> str:
    """On Windows, a file on another drive is left where it is."""
    return Path(os.path.relpath(path, home) if path.drive == home.drive else path).as_posix()


def _check_size(files: list[Path]) -> None:
    sizes = {str(path): path.stat().st_size for path in files}
    if (size := sum(sizes.values())) > MAX_BYTES:
        raise InputError(
            f"the bot has {written_size(size)} of files, and at most {written_size(MAX_BYTES)} can "
            f"be kept for a version. {largest(sizes)}. To play it without keeping a copy, write "
            "bundle = false in its entry of a league file"
        )


def is_script(name: str | Path) -> bool:
    return PurePath(name).suffix.lower() in SCRIPTS


def content(path: Path, *, script: bool = False) -> Content:
    """A process reads a file again only after it has been written."""
    status = path.stat()
    stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    if (known := _contents.get((path, script))) and known.stamp == stamp:
        return known
    settled = abs(time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)) > _TICK
    with path.open("rb") as file:
        if script and status.st_size <= _MAX_SCRIPT:
            data = file.read()
            digest = hashlib.sha256(data).hexdigest()
            portable = hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()  # Git changes them
        else:
            digest = portable = hashlib.file_digest(file, "sha256").hexdigest()
        mode = 0o755 if status.st_mode & 0o100 else 0o644
        found = Content(stamp, digest, portable, file.tell(), mode)
    if settled:
        _contents[path, script] = found
    return found
