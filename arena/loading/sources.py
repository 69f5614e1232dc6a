"""Checking each kind of source that a bot can have. Each raises `InputError` with the fix."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from arena.errors import InputError
from arena.loading import paths, plugins
from arena.loading.botfile import split_class
from arena.model.endpoint import UNIX, endpoint
from arena.model.specs import Address, Command, File, Plugin, Source
from powergrid.textfile import identifier

_MAX_SOCKET_PATH = 100  # bytes; the system's limit for a socket is a little more
_INTERPRETERS = {".js": "node", ".mjs": "node", ".cjs": "node", ".py": "python", ".rb": "ruby"}
_SHELL_WORDS = {"&&", "||", "|", ";", "&", "<", ">", ">>", "2>", "2>&1"}


def address(text: str, ca: Path | None = None, token_env: str | None = None) -> Address:
    where = endpoint(text)
    if not where.port:
        raise InputError("a bot cannot be at port 0. Write the port that it listens on")
    if ca and not where.tls:
        raise InputError(f"ca is for TLS. Write grpcs://{where.target}, or remove ca")
    return Address(where.target, bool(where.tls), ca, token_env)


def read_target(text: str) -> Address:
    """A submitted address. Of gRPC's own schemes, only a socket's path gets through."""
    path = text.strip().removeprefix("grpc://")
    if not path.startswith(UNIX):
        found = address(text)
        if not re.fullmatch(r"[\w.:%\[\]-]+", found.target, re.ASCII):  # it goes into a header
            raise InputError("write the bot's host in ASCII: a name in another script as xn--...")
        return found
    path = "/" + path.removeprefix(UNIX).lstrip("/") if path.startswith(f"{UNIX}/") else ""
    # gRPC reads a target as a URI, in which these would make it another path than the one judged.
    if not (path and path.isprintable()) or set(path) & set("%?#") or ".." in path.split("/"):
        raise InputError("write a socket as unix: and its plain path from the root")
    if len(path.encode()) > _MAX_SOCKET_PATH:
        raise InputError(f"a socket's path may have {_MAX_SOCKET_PATH} bytes")
    return Address(f"{UNIX}{PurePosixPath(path)}")


def written(address: Address) -> str:
    """The reverse of `read_target`."""
    scheme = "" if address.target.startswith(UNIX) else "grpcs://" if address.tls else "grpc://"
    return scheme + address.target


def plugin(name: str) -> Plugin:
    """The installed bot of this name, in whatever letter case."""
    return Plugin(plugins.find(name).name)


def isolated(source: Source) -> bool:
    """Whether a bot gets a process of its own by default: all but the built-in ones do."""
    return not (isinstance(source, Plugin) and plugins.find(source.name).built_in)


def python_file(text: str, folder: Path) -> File:
    written, class_name = split_class(text)
    path = paths.existing_file(written, folder)
    if path.suffix.lower() != ".py":
        raise InputError(f"{path} is not a .py file. A bot in another language needs a command")
    return File(path, class_name)


def name_of(file: File) -> str:
    """What to call a bot that was given no name."""
    generic = file.path.stem in ("bot", "main", "__init__")
    return file.class_name or (generic and file.path.parent.name) or file.path.stem


def command(
    words: str | Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    protocol: str = "grpc",
    build: str = "",
) -> Command:
    argv = _split(words) if isinstance(words, str) else list(words)
    if not argv or not argv[0]:
        raise InputError("the command is empty")
    if any("\0" in word for word in argv):
        raise InputError("a command cannot hold a null character")
    for word in words.split(" ") if isinstance(words, str) else words:
        meant = paths.with_backslashes(word)
        if meant != word and paths.is_file(folder / meant.replace("\\", "/")):
            raise InputError(paths.backslash_advice(meant))
    if not (build and _is_path(argv[0])):  # the build may make it
        _check_program(argv[0], folder, env)
    return Command(tuple(argv), folder.absolute(), dict(env), protocol, build)


def check_protocol(name: object) -> str:
    """Raises `ValueError`, as the check of a key's value does."""
    if not (isinstance(name, str) and identifier(name) in ("grpc", "stdio")):
        raise ValueError('write "stdio" or "grpc"')
    return identifier(name)


def check_build(line: object) -> str:
    """Raises `ValueError`, as the check of a key's value does."""
    if not isinstance(line, str) or not line.strip() or "\0" in line:
        raise ValueError('write a command for the shell in quotes, such as "make"')
    return line.strip()


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    """On the PATH, or else beside our own Python, whose programs a sandbox offers too."""
    ours = Path(sys.executable).parent
    return shutil.which(name, path=env.get("PATH")) or shutil.which(name, path=ours)


def interpreter_of(script: str) -> str | None:
    """The program that usually runs a file of this name, for a hint."""
    return _INTERPRETERS.get(Path(script).suffix.lower())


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
    elif not find_program(program, env):
        here = paths.is_file(folder / program)
        fix = f"Write ./{program} for the one in {folder}" if here else "Install it"
        if (
            here
            and (runner := interpreter_of(program))
            and not os.access(folder / program, os.X_OK)
        ):
            fix = f"Write {runner} {program} to run that script"
        raise InputError(f"there is no program {program!r} on the PATH. {fix}")
