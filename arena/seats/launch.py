"""The command line, folder and environment that a local bot starts with."""

import math
import os
import pickle
import shutil
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.model.specs import BotSpec, Command, File, Source
from arena.seats.process import Process

# -P keeps the files in the bot's folder from hiding the modules that we need.
_PYTHON: tuple[str, ...] = (sys.executable, "-P", "-m", "arena.protocol.child")


def launch(
    bot: BotSpec, listen: str, hidden: Collection[str], output: Callable[[bytes], None]
) -> Process:
    """Start a bot that will serve on `listen`. It does not inherit the `hidden` variables."""
    env = _environment(bot, hidden) | {"ARENA_LISTEN": listen}
    argv, folder, stdin = _PYTHON, None, b""
    match bot.source:
        case Command() as command:
            env = {**env, **command.env, "ARENA_LISTEN": listen}
            argv, folder = (_program(command, env), *command.argv[1:]), command.folder
        case File(path, class_name):
            if not path.is_file():
                raise Faulted(FaultKind.STARTUP, f"there is no file {path.absolute()}")
            file = File(path.absolute(), class_name)
            folder, stdin = file.path.parent, _pickled(bot, file)
        case source:
            stdin = _pickled(bot, source)
    try:
        return Process(argv, folder, env, stdin, bot.memory, output)
    except ValueError as error:  # such as a NUL in an argument
        raise Faulted(FaultKind.STARTUP, f"its command cannot be run: {error}") from error
    except OSError as error:
        raise Voided(f"cannot start a process for {bot.name}: {error}") from error


def _pickled(bot: BotSpec, source: Source) -> bytes:
    return pickle.dumps(BotSpec(bot.name, source, options=dict(bot.options)))


def _environment(bot: BotSpec, hidden: Collection[str]) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not _is_secret(name, hidden)}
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
        found, missing = shutil.which(name, path=env.get("PATH")), f"{name!r} on the PATH"
    else:
        path = (command.folder / name).absolute()
        found, missing = shutil.which(path), str(path)
    if found is None:
        raise Faulted(FaultKind.STARTUP, f"there is no executable program {missing}")
    return str(Path(found).absolute())
