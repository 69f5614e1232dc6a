"""The command line, folder and environment that a local bot starts with."""

import errno
import math
import os
import shutil
import sys
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from arena.loading.sources import find_program
from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.model.specs import BotSpec, Command, File
from arena.protocol import compact
from arena.seats.process import Process

# Collecting garbage would only slow the imports, so `main` turns it on again.
_CHILD = "import gc; gc.disable(); from arena.protocol.child import main; main()"
# -P keeps the files in the bot's folder from hiding the modules that we need.
_PYTHON: tuple[str, ...] = (sys.executable, "-P", "-c", _CHILD)
_UNRUNNABLE = (errno.ENOENT, errno.EACCES, errno.ENOEXEC, errno.E2BIG, errno.ELOOP)


def launch(
    bot: BotSpec, hidden: Collection[str], output: Callable[[bytes], None], port: int = 0
) -> Process:
    """Start a bot on pipes, or a command that will serve on a `port` of the loopback.

    It does not inherit the `hidden` variables.
    """
    env = environment(bot, hidden)
    argv, folder, source = _PYTHON, None, bot.source
    match source:
        case Command():
            env |= source.env
            program = source.argv[0] if bot.sandbox else _program(source, env)
            argv, folder = (program, *source.argv[1:]), source.folder
        case File(path):
            if not (bot.sandbox or source.copies or path.is_file()):
                raise Faulted(FaultKind.STARTUP, f"there is no file {path.absolute()}")
            env |= source.env
            source = replace(source, path=path.absolute())
            folder = source.path.parent
    folder = bot.cwd or folder
    if folder:
        env["PWD"] = str(folder.absolute())
    if port:
        env["ARENA_LISTEN"] = f"127.0.0.1:{port}"
    cores = math.ceil(bot.cpus or 1)
    try:
        if bot.sandbox:
            from arena.seats.sandbox import limits
            from arena.seats.sandbox.process import SandboxProcess

            cap, folder = bot.memory or limits.MEMORY, folder or Path("/")
            process: Process = SandboxProcess(
                argv, folder, env, cap, output, bot.mount, port=port, cores=cores
            )
        else:
            process = Process(argv, folder, env, bot.memory, output, pipes=not port, cores=cores)
    except ValueError as error:  # such as a NUL in an argument
        raise Faulted(FaultKind.STARTUP, f"its command cannot be run: {error}") from error
    except OSError as error:
        if isinstance(source, Command) and not bot.sandbox and error.errno in _UNRUNNABLE:
            hint = ". Is the program on its #! line installed?" * (error.errno == errno.ENOENT)
            cause = f"its command cannot be run: {error.strerror}{hint}"
            raise Faulted(FaultKind.STARTUP, cause) from error
        raise Voided(f"cannot start a process for {bot.name}: {error}") from error
    if process.pipes and not isinstance(source, Command):
        process.pipes.preamble = compact.request(compact.BOT, BotSpec(bot.name, source))
    return process


def environment(bot: BotSpec, hidden: Collection[str]) -> dict[str, str]:
    """The variables that a bot inherits from us, and that its build does."""
    ours = {} if bot.sandbox else dict(os.environ)
    env = {name: value for name, value in ours.items() if not _is_secret(name, hidden)}
    env.pop("ARENA_LISTEN", None)  # this process may itself be a league's command
    if path := env.get("PYTHONPATH"):  # the bot runs in another folder
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, path.split(os.pathsep)))
    defaults = {
        # A bot that loops over a set of cities then plays the same game in every process.
        "PYTHONHASHSEED": "0",
        "PYTHONIOENCODING": "utf-8:backslashreplace",
        "PYTHONUNBUFFERED": "1",
        # NumPy and PyTorch would take every core, and the time of the other games.
        "OMP_NUM_THREADS": str(math.ceil(bot.cpus or 1)),
    }
    return defaults | env


def _is_secret(name: str, hidden: Collection[str]) -> bool:
    name = name.upper()  # as Windows spells it, however the league file does
    return name in map(str.upper, hidden) or name.startswith("RAY_") or "TOKEN" in name


def _program(command: Command, env: dict[str, str]) -> str:
    name = command.argv[0]
    if not command.folder.is_dir():
        raise Faulted(FaultKind.STARTUP, f"there is no folder {command.folder}")
    if Path(name).name == name:
        found, missing = find_program(name, env), f"{name!r} on the PATH"
    else:
        path = (command.folder / name).absolute()
        found, missing = shutil.which(path), str(path)
    if found is None:
        raise Faulted(FaultKind.STARTUP, f"there is no executable program {missing}")
    return str(Path(found).absolute())
