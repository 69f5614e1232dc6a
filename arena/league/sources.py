"""Reading the ways to name a bot: a plugin, a file, a command or an address.

League files and the command line share these. Each raises `InputError` with the fix.
"""

import ipaddress
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from arena import plugins
from arena.botfile import split_class
from arena.errors import InputError
from arena.league import paths
from arena.specs import Address, Command, File, Plugin, Source
from powergrid.textfile import identifier

_ENDPOINT = re.compile(
    r"(?:(?P<scheme>grpcs?)://)?(?P<host>\[[^\]]+\]|[\w.-]{1,253}):(?P<port>[0-9]{1,5})/?",
    re.IGNORECASE,
)
_SHELL_WORDS = {"&&", "||", "|", ";", "&", "<", ">", ">>", "2>", "2>&1"}


class Endpoint(NamedTuple):
    host: str  # an IPv6 address has no brackets here
    port: int
    tls: bool | None  # None when no scheme was written

    @property
    def target(self) -> str:
        """As gRPC and URLs write it."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def endpoint(text: str) -> Endpoint:
    """Read HOST:PORT, after an optional grpc:// or grpcs://. Port 0 asks for any free one."""
    match = _ENDPOINT.fullmatch(text.strip())
    if not match or int(match["port"]) > 65535 or not _is_host(match["host"]):
        raise InputError(
            f"{text[:300]!r} is not an address. Write HOST:PORT, as in 127.0.0.1:50051 or "
            "[::1]:50051, after grpc:// if you like, or grpcs:// for TLS"
        )
    tls = match["scheme"].lower() == "grpcs" if match["scheme"] else None
    return Endpoint(match["host"].strip("[]").lower(), int(match["port"]), tls)


def address(text: str, ca: Path | None = None, token_env: str | None = None) -> Address:
    where = endpoint(text)
    if not where.port:
        raise InputError("a bot cannot be at port 0. Write the port that it listens on")
    if ca and not where.tls:
        raise InputError(f"ca is for TLS. Write grpcs://{where.target}, or remove ca")
    return Address(where.target, bool(where.tls), ca, token_env)


def plugin(name: str) -> Plugin:
    """The installed bot of this name, in whatever letter case."""
    installed = plugins.catalogue().bots
    alike = [other for other in installed if identifier(other) == identifier(name)]
    return Plugin(alike[0] if len(alike) == 1 else plugins.find(name).name)


def isolated(source: Source) -> bool:
    """Whether a bot gets a process of its own when nobody says: all but the built-in ones do."""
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


def command(words: str | Sequence[str], folder: Path, env: Mapping[str, str]) -> Command:
    argv = _split(words) if isinstance(words, str) else list(words)
    if not argv or not argv[0]:
        raise InputError("the command is empty")
    if any("\0" in word for word in argv):
        raise InputError("a command cannot hold a null character")
    _check_program(argv[0], folder, env)
    return Command(tuple(argv), folder.absolute(), dict(env))


def _is_host(host: str) -> bool:
    if not host.startswith("["):
        # gRPC would take these for its own schemes, and "unix:80" for a socket's path.
        return host.lower() not in ("unix", "unix-abstract", "vsock", "dns", "xds", "ipv4", "ipv6")
    try:
        ipaddress.IPv6Address(host[1:-1])
    except ValueError:
        return False
    return True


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
    if "/" in program or os.sep in program:
        path = paths.existing_file(program, folder)
        if not os.access(path, os.X_OK):
            raise InputError(f"{path} is not executable. Run chmod +x on it")
    elif not shutil.which(program, path=env.get("PATH")):
        here = paths.is_file(folder / program)
        fix = f"Write ./{program} for the one in {folder}" if here else "Install it"
        raise InputError(f"there is no program {program!r} on the PATH. {fix}")
