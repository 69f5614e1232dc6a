"""What a machine offers to the bots that it plays."""

import platform
import shutil
from importlib import metadata
from typing import NamedTuple

_PROGRAMS = "gcc g++ clang clang++ make cmake cargo rustc go javac java dotnet node ruby ghc"
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"  # a sandbox shows no other


class Software(NamedTuple):
    python: str
    system: str
    packages: dict[str, str]  # their versions, by name
    programs: list[str]  # those of the usual compilers and interpreters that are there


def installed(sandbox: bool) -> Software:
    packages = {each.name: each.version for each in metadata.distributions() if each.name}
    path = _SYSTEM_PATH if sandbox else None
    return Software(
        platform.python_version(),
        f"{platform.system()} {platform.machine()}",
        {name: packages[name] for name in sorted(packages, key=str.lower)},
        [name for name in _PROGRAMS.split() if shutil.which(name, path=path)],
    )
