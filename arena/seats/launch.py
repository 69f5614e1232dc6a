"""From a bot's bundle to its process: a private copy of its files, its command and its variables.

Every bot with files plays from such a copy, here, on a node or as /bot in a sandbox. So no edit
reaches it, and nothing that it writes there changes its version.
"""

import contextlib
import errno
import functools
import itertools
import math
import os
import re
import shutil
import sys
import threading
import time
import weakref
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from arena.model.bots import BotSpec, Files
from arena.model.games import MAX_MESSAGE, Damaged, Faulted, FaultKind, Voided
from arena.programs import paths, scratch
from arena.programs.bundles import is_description
from arena.programs.scratch import Scratch
from arena.programs.store import Mismatch, link, unpack
from arena.seats.build import Builds
from arena.seats.logs import LogFolder
from arena.seats.process import Process
from arena.seats.sandbox import mounts, require_sandbox
from arena.seats.sandbox.confined import SandboxProcess

# Collecting garbage would only slow the imports, so `main` turns it on again.
_CHILD = "import gc; gc.disable(); from arena.wire.compact import main; main()"
# -P keeps the files in the bot's folder from hiding the modules that we need.
_PYTHON: tuple[str, ...] = (sys.executable, "-P", "-c", _CHILD)
_KEPT_FOR = 3600.0  # seconds, after the last process of a confined bot has started
_UNRUNNABLE = (errno.ENOENT, errno.EACCES, errno.ENOEXEC, errno.E2BIG, errno.ELOOP)
_NOT_FOUND = re.compile("not ?found|no such|ENOENT|cannot (find|open)|not exist", re.IGNORECASE)
_NAME = re.compile(r"""(?=["']([^"']{1,250})["'])|([\w./-]{1,250}\.\w+)""")


class Workspace:
    """The folder `root`, which holds a bot's files. The bot works in its `folder` there."""

    def __init__(self, files: Files, root: Path, sandbox: bool) -> None:
        self.root, self.folder = root, root / files.bundle.folder
        self.seen_as = mounts.BOT / files.bundle.folder if sandbox else self.folder  # by the bot
        self._files = files

    @functools.cached_property
    def has_only_code(self) -> bool:
        """Whether nothing suggests that the bot will open a file, or look for `$ARENA_DATA`."""
        files = [self.root / entry.path for entry in self._files.bundle.files]
        if self._files.links or any(path.suffix != ".py" for path in files):
            return False
        return not any(b"ARENA_DATA" in path.read_bytes() for path in files)

    def with_authors_paths(self, text: bytes) -> bytes:
        """Tracebacks should name the files that the author can open."""
        slash = os.sep.encode()
        if not (home := self._files.home):  # An archive or an earlier version has no such files.
            return text.replace(bytes(self.folder) + slash, b"")
        root = _root_above(home, self._files)
        return text.replace(bytes(self.root) + slash, bytes(root).rstrip(slash) + slash)

    def explained(self, fault: Faulted) -> Faulted:
        """The fault, and what to write if the bot has missed a file of its author's folder."""
        message = self.with_authors_paths(fault.message.encode()).decode(errors="replace")
        home, written_in = self._files.home, self._files.written_in
        if home and written_in and (missed := next(self._missed(message, home), None)):
            name = Path(os.path.relpath(missed, written_in)).as_posix()
            fix = f'Write include = ["{name}"] in its entry of a league, and call it by its name'
            if home in missed.parents and not paths.is_file(home / "bot.toml"):
                fix += f", or give its folder as the bot: {os.path.relpath(home, written_in)}/"
            elif home in missed.parents:
                fix = f'Write include = ["{missed.relative_to(home).as_posix()}"] in its bot.toml'
            advice = f". {missed.name} is not among the files that it plays from. {fix}"
            message = message[: max(100, MAX_MESSAGE - len(advice))].rstrip(".") + advice
            return Faulted(fault.kind, message, fault.seconds, missed_file=True)
        return Faulted(fault.kind, message, fault.seconds)

    def _missed(self, message: str, home: Path) -> Iterator[Path]:
        """The files that a message names, which the author has and this copy lacks."""
        is_missing = bool(_NOT_FOUND.search(message))
        inside = f"{mounts.BOT / self._files.bundle.folder}/"
        for quoted, word in _NAME.findall(message):
            text = (quoted or word).removeprefix(inside)
            names = [text, f"{text.replace('.', '/')}.py", f"{text}.js"] if is_missing else [text]
            for path in (paths.tidy(home / name) for name in names):
                if Path(text).is_absolute() and home not in path.parents:
                    continue
                if paths.exists(self.folder / os.path.relpath(path, home)):
                    continue
                # A node of a cluster has no home to look in.
                unseen = is_missing and quoted and not paths.exists(home) and "." in path.name
                if paths.is_file(path) or (is_missing and paths.is_folder(path)) or unseen:
                    yield path


class Launcher:
    """The starter of one pool's bots. `Pool` describes its arguments. Threads may share one.

    `hidden` is in capitals, and `check` raises when a build should be given up.
    """

    def __init__(
        self,
        logs: Callable[[str, bytes], None],
        hidden: Container[str],
        check: Callable[[], None],
        data: Path | None,
        relocate: Callable[[Files], Files] | None,
    ) -> None:
        self.builds = Builds(check)
        self._logs, self._hidden, self._check = logs, hidden, check
        self._data, self._relocate = data, relocate
        self._lock = threading.Lock()
        self._making = weakref.WeakValueDictionary[object, threading.Lock]()
        self._scratch: Scratch | None = None
        self._numbers = itertools.count()
        # A copy lasts while a process uses it, or until another version takes its bot's name.
        # A confined bot may have been withdrawn, so its copy also goes when it is long unused.
        self._workspaces = weakref.WeakValueDictionary[object, Workspace]()
        self._latest: dict[str, tuple[Workspace, float]] = {}  # and when each may go

    def workspace(self, bot: BotSpec) -> Workspace | None:
        """The bot's files, ready to run: copied, and built if it has a `build`."""
        if not (bot.files and (bot.program or bot.files.bundle.files)):
            return None
        key = bot.files, bot.sandbox
        with self._lock:
            making = self._making.setdefault(key, threading.Lock())
        with making:
            if (found := self._workspaces.get(key)) is None:
                files = self._relocate(bot.files) if self._relocate else bot.files
                found = self._workspaces[key] = self._make_workspace(bot, files)
        with self._lock:
            now, before = time.monotonic(), self._latest  # A copy is deleted outside the lock.
            self._latest = {name: kept for name, kept in before.items() if kept[1] > now}
            self._latest[bot.name] = found, now + (_KEPT_FOR if bot.sandbox else math.inf)
        return found

    def launch(self, bot: BotSpec, workspace: Workspace | None, port: int = 0) -> Process:
        """Start a bot on pipes, or a command that will serve on a `port` of the loopback."""
        program, output = bot.program, functools.partial(self._logs, bot.name)
        env = self._inherited(bot) | self.variables(bot)
        folder = workspace.seen_as if workspace else None
        argv = _PYTHON
        if program and program.command:
            first, *words = bot.files.located(program.command) if bot.files else program.command
            argv = (first if bot.sandbox else _find_program(first, folder or Path(), env), *words)
        if folder:
            env["PWD"] = str(folder)
        if port:
            env["ARENA_LISTEN"] = f"127.0.0.1:{port}"
        memory, cores = bot.limits.memory, math.ceil(bot.limits.cpus or 1)
        try:
            if bot.sandbox:
                cap, root = memory or mounts.MEMORY, workspace.root if workspace else None
                return SandboxProcess(
                    argv, folder or Path("/"), env, cap, output, root, port=port, cores=cores
                )
            return Process(argv, folder, env, memory, output, pipes=not port, cores=cores)
        except ValueError as error:  # such as a NUL in an argument
            raise Faulted(FaultKind.STARTUP, f"its command cannot be run: {error}") from error
        except OSError as error:
            if not (bot.is_python or bot.sandbox) and error.errno in _UNRUNNABLE:
                cause = f"its command cannot be run: {error.strerror}"
                if error.errno == errno.ENOENT:
                    cause += ". Is the program on its #! line installed?"
                raise Faulted(FaultKind.STARTUP, cause) from error
            raise Voided(f"cannot start a process for {bot.name}: {error}") from error

    def variables(self, bot: BotSpec) -> dict[str, str]:
        """The bot's own `env` and, unless it is confined, `$ARENA_DATA`."""
        env = dict(bot.program.env) if bot.program else {}
        if bot.files:
            env = bot.files.located(env)
        if not bot.sandbox:
            folder = LogFolder(self._data or scratch.cache("data")).path(bot.name).with_suffix("")
            with contextlib.suppress(OSError):  # Only a bot that uses the folder should fail.
                folder.mkdir(parents=True, exist_ok=True)
            env["ARENA_DATA"] = str(folder)
        return env

    def close(self) -> None:
        with self._lock:
            if self._scratch:
                self._scratch.close()
        for folder in [*self._data.glob("*"), self._data] if self._data else []:
            with contextlib.suppress(OSError):  # Most bots keep nothing, and only empty ones go.
                folder.rmdir()

    def _make_workspace(self, bot: BotSpec, files: Files) -> Workspace:
        builds = bool(bot.program and bot.program.build)
        if files.in_place and files.home and not builds:
            return Workspace(files, _root_above(files.home, files), bot.sandbox)
        if bot.sandbox:
            require_sandbox(*filter(None, [files.store]))
        try:
            with self._lock:
                self._check()
                self._scratch = self._scratch or Scratch()
                root = self._scratch.path / str(next(self._numbers))
            workspace = Workspace(files, root, bot.sandbox)
            weakref.finalize(workspace, scratch.remove, root).atexit = False
            unpack(files, root)
            for name in filter(is_description, map(files.bundle.relative, files.bundle.files)):
                (workspace.folder / name).unlink()  # What does not count is not there.
            if builds:
                output = functools.partial(self._logs, bot.name)
                self.builds.build(bot, root, self._inherited(bot), output)
            if not bot.sandbox:
                for name, target in files.links.items():
                    link(workspace.folder / name, target)
        except Mismatch as error:
            raise Damaged(f"the files of {bot.name} cannot be used: {error}") from error
        except OSError as error:
            self._check()
            raise Voided(f"cannot copy the files of {bot.name}: {error}") from error
        return workspace

    def _inherited(self, bot: BotSpec) -> dict[str, str]:
        """The variables that a bot inherits from us, and that its build does."""
        env = {
            # A bot that loops over a set of cities then plays the same game in every process.
            "PYTHONHASHSEED": "0",
            "PYTHONIOENCODING": "utf-8:backslashreplace",
            "PYTHONUNBUFFERED": "1",
            # NumPy and PyTorch would take every core, and the time of the other games.
            "OMP_NUM_THREADS": str(math.ceil(bot.limits.cpus or 1)),
        }
        if not bot.sandbox:
            env |= {name: value for name, value in os.environ.items() if not self._is_secret(name)}
        env.pop("ARENA_LISTEN", None)  # This process may itself be a league's command.
        if path := env.get("PYTHONPATH"):  # The bot runs in another folder.
            env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, path.split(os.pathsep)))
        return env

    def _is_secret(self, name: str) -> bool:
        name = name.upper()  # Windows spells it so, however the league file does.
        return name in self._hidden or name.startswith("RAY_") or "TOKEN" in name


def _root_above(home: Path, files: Files) -> Path:
    """The author's folder that a bundle's paths start from."""
    return (home, *home.parents)[len(Path(files.bundle.folder).parts)]


def _find_program(name: str, folder: Path, env: dict[str, str]) -> str:
    if Path(name).name == name:
        found, missing = paths.find_program(name, env), f"{name!r} on the PATH"
    else:
        found, missing = shutil.which(folder / name), name
    if found is None:
        raise Faulted(FaultKind.STARTUP, f"there is no executable program {missing}")
    return str(Path(found).absolute())
