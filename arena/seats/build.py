"""Running a command's `build`: once for each version on each machine, in a copy of its sources.

    CACHE/KEY/         the copy, where the bot then runs
    CACHE/KEY.done     there once the build has succeeded, and touched whenever it is used
    CACHE/KEY.lock     held while a process builds it

A build is never moved, since some programs remember where they were made. A sandbox shows it
as /bot, both while it is built and while it plays.
"""

import contextlib
import os
import platform
import re
import shutil
import sys
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import filelock

from arena.errors import cannot_read
from arena.loading import digests, scratch
from arena.loading.bundles import Bundle, Entry
from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.model.specs import BotSpec, Command
from arena.seats import system
from arena.seats.launch import environment
from arena.seats.process import Process
from arena.seats.sandbox import files, limits, mounts
from arena.seats.sandbox.process import SandboxProcess

TIMEOUT = 600.0  # seconds
_KEPT_FOR = 30 * 24 * 3600  # seconds since a build was last used
_POLL_INTERVAL = 0.05
_MAX_OUTPUT = 2**16  # bytes, from the start: a compiler's first errors cause the rest
_ERROR = re.compile(r"\b(error|fatal)\b|not found|no such file|undefined|\*\*\*", re.IGNORECASE)
_IN_SYSTEM_HEADER = re.compile(r"/\S*/include/\S+:[0-9]+:")


class Builder:
    """Builds the bots of one pool, and remembers how that went. Threads may share one.

    A build does not inherit the `hidden` variables. `check` raises when it should be given up.
    """

    def __init__(self, hidden: Collection[str], check: Callable[[], None]) -> None:
        self._hidden, self._check = hidden, check
        self._folders: dict[object, Path] = {}
        self._failures: dict[str, str] = {}
        self._made: dict[Path, int] = {}  # the copies that it has built, and when they were done

    def built(self, bot: BotSpec, output: Callable[[bytes], None]) -> BotSpec:
        """The bot as its build leaves it, with nothing more to build. Raises `Faulted`."""
        command = bot.source
        assert isinstance(command, Command)
        known = (bot.version, bot.bundle, command.folder, command.build, bot.sandbox)
        if known not in self._folders:
            try:
                self._folders[known] = self._find_or_build(bot, command, output)
            except OSError as error:
                raise Voided(f"cannot build {bot.name}: {error}") from error
        if bot.sandbox:
            return replace(bot, source=replace(command, build=""), mount=self._folders[known])
        return replace(bot, source=replace(command, folder=self._folders[known], build=""))

    def discard(self) -> None:
        """Delete what this has built, unless another process has used it since."""
        for copy, made in self._made.items():
            with contextlib.suppress(OSError), filelock.FileLock(copy.with_suffix(".lock"), 0):
                if copy.with_suffix(".done").stat().st_mtime_ns == made:
                    _remove(copy)

    def _find_or_build(
        self, bot: BotSpec, command: Command, output: Callable[[bytes], None]
    ) -> Path:
        sources, cache = _sources(bot, command), _cache()
        key = sources.digest[:32]
        copy, done = cache / key, cache / f"{key}.done"
        home = copy if bot.sandbox else copy / sources.folder
        with self._locked(cache / f"{key}.lock"):
            if key in self._failures:
                raise Faulted(FaultKind.STARTUP, self._failures[key])
            if new := not (done.exists() and home.is_dir()):
                _remove_unused(cache)
                _remove(copy)
                try:
                    if not bot.sandbox:
                        _copy(sources, command.folder, copy)
                    self._run(bot, command, home, output)
                except BaseException as error:
                    _remove(copy)
                    if isinstance(error, Faulted):
                        self._failures[key] = error.message
                    raise
            done.touch()
            if new:
                self._made[copy] = done.stat().st_mtime_ns
        return home

    def _locked(self, path: Path) -> contextlib.AbstractContextManager[object]:
        while True:
            with contextlib.suppress(filelock.Timeout):
                return filelock.FileLock(path).acquire(timeout=_POLL_INTERVAL)
            self._check()

    def _run(
        self, bot: BotSpec, command: Command, home: Path, output: Callable[[bytes], None]
    ) -> None:
        """Build in `home` or, in a sandbox, copy what is made to there."""
        printed = bytearray()

        def keep(data: bytes) -> None:
            printed.extend(data[: _MAX_OUTPUT - len(printed)])
            output(data)

        output(f"Building {bot.name}: {command.build}\n".encode())
        env = environment(bot, self._hidden)
        if bot.sandbox:
            with contextlib.ExitStack() as cleanup:
                confined = _start_in_sandbox(bot, command, env, keep)
                cleanup.callback(confined.release)
                self._await(confined, limits.BUILD_SECONDS, printed)
                files.copy_products(confined.products, home)
        else:
            env["PWD"] = str(home)
            process = Process(_shell(command.build), home, env, None, keep, pipes=False)
            self._await(process, TIMEOUT, printed)

    def _await(self, process: Process, timeout: float, printed: bytearray) -> None:
        process.begin_game()
        deadline = time.monotonic() + timeout
        try:
            while (status := process.status) is None and time.monotonic() < deadline:
                self._check()
                process.wait(_POLL_INTERVAL)
        finally:
            process.stop()
        if status != 0:
            late = f"took over {timeout:g} s"
            cause = f"its build {late if status is None else system.ending(status)}"
            if process.verdict:
                cause = f"its build was stopped: {process.verdict[1]}"
            raise Faulted(FaultKind.STARTUP, f"{cause}{_first_errors(printed)}")


def _start_in_sandbox(
    bot: BotSpec, command: Command, env: dict[str, str], output: Callable[[bytes], None]
) -> SandboxProcess:
    copy = f"cp -R {mounts.SOURCES}/. {mounts.BOT} && chmod -R u+w {mounts.BOT}"
    argv = [*_shell(f'{copy} && cd "$0" && exec "$@"'), str(command.folder), *_shell(command.build)]
    cap = max(limits.BUILD_MEMORY, bot.memory or 0)
    return SandboxProcess(argv, mounts.BOT, env, cap, output, bot.mount, building=True)


def _sources(bot: BotSpec, command: Command) -> Bundle:
    """All that decides what the build makes. An `include` may lie outside the bot's folder."""
    how = {"build": command.build, "system": [sys.platform, platform.machine()]}
    if bot.sandbox:
        return replace(files.bundle_of(bot), bot=how | {"sandbox": True})
    root = Path(os.path.commonpath([command.folder, *bot.include]))
    try:
        found = [Entry.of(p.relative_to(root).as_posix(), digests.content(p)) for p in bot.include]
    except OSError as error:
        raise Faulted(FaultKind.STARTUP, cannot_read(error)) from error
    return Bundle(tuple(found), command.folder.relative_to(root).as_posix(), how)


def _copy(sources: Bundle, folder: Path, copy: Path) -> None:
    (copy / sources.folder).mkdir(parents=True)
    for path, entry in sources.places(folder).items():
        target = copy / entry.path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
        target.chmod(entry.mode)
        if digests.content(target).digest != entry.digest:
            raise Voided(f"{path} changed while it was being copied")


def _shell(build: str) -> list[str]:
    if sys.platform == "win32":
        return [os.environ.get("COMSPEC", "cmd.exe"), "/c", build]
    return ["/bin/sh", "-c", build]


def _first_errors(printed: bytearray) -> str:
    lines = [line.strip() for line in printed.decode(errors="replace").splitlines() if line.strip()]
    errors = list(dict.fromkeys(filter(_ERROR.search, lines)))
    # An error in a library's header is nearly always caused by another.
    own = [line for line in errors if not _IN_SYSTEM_HEADER.match(line)]
    shown = (own or errors)[:3] or lines[-3:]
    return f": {' | '.join(shown)}" if shown else ""


def _cache() -> Path:
    """The user's own, or else a temporary one."""
    with contextlib.suppress(OSError, RuntimeError):
        given = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
        folder = Path(given or Path.home() / ".cache", "powergrid-arena", "builds").absolute()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return scratch.folder()


def _remove_unused(cache: Path) -> None:
    for done in cache.glob("*.done"):
        with contextlib.suppress(OSError):  # which includes a lock that another process holds
            if time.time() - done.stat().st_mtime > _KEPT_FOR:
                with filelock.FileLock(done.with_suffix(".lock"), timeout=0):
                    _remove(done.with_suffix(""))


def _remove(copy: Path) -> None:
    copy.with_suffix(".done").unlink(missing_ok=True)
    shutil.rmtree(copy, ignore_errors=True)
