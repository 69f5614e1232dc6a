"""The compilers and interpreters that a bot finds on this machine, in its sandbox or outside."""

import os
import re
import shutil
import sys
from pathlib import Path

from arena.programs.starters import STARTERS
from arena.seats.build import shell
from arena.seats.process import Process
from arena.seats.sandbox import mounts
from arena.seats.sandbox.confined import SandboxProcess

_PROGRAMS = "gcc g++ clang clang++ make cmake cargo rustc go javac java dotnet node ruby ghc"
_TIMEOUT = 60.0  # seconds


def programs(sandbox: bool) -> list[str]:
    """Those of the usual programs that are there. A link to outside a sandbox leads nowhere."""
    path = mounts.variables()["PATH"] if sandbox else None
    found = {name: place for name in _PROGRAMS.split() if (place := shutil.which(name, path=path))}
    return [name for name in found if not sandbox or mounts.shown_folder(Path(found[name]))]


def languages(sandbox: bool) -> dict[str, str]:
    """The version of each toolchain that can build its language's starter. Python needs none."""
    compiled = {name: starter for name, starter in STARTERS.items() if starter.probe}
    then = " & " if sys.platform == "win32" else "; "
    probes = (f"echo @{name}{then}{each.probe} && echo @ok" for name, each in compiled.items())
    printed = _printed_by(then.join(probes), sandbox)  # One sandbox serves them all.
    versions = {}
    for name, starter in compiled.items():
        found = re.search(rf"@{name}[^@]*?(\d+(?:\.\d+)*)[^@]*@ok", printed)
        if found and tuple(map(int, found[1].split("."))) >= starter.oldest:
            versions[name] = found[1]
    return versions


def _printed_by(script: str, sandbox: bool) -> str:
    """What a script writes to its standard output."""
    argv, printed = shell(f"({script}) 2>{os.devnull}"), bytearray()
    process: Process
    if sandbox:
        cap = mounts.BUILD_MEMORY
        process = SandboxProcess(argv, mounts.BOT, {}, cap, printed.extend, None, building=True)
    else:
        process = Process(argv, None, os.environ, None, printed.extend, pipes=False)
    try:
        process.wait(_TIMEOUT)
    finally:
        process.stop()
        process.release()
    return printed.decode(errors="replace")
