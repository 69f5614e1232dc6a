"""Running a command's `build`: once for each version on each machine, in a copy of its sources.

    CACHE/KEY/         the copy, with what the build made
    CACHE/KEY.done     a digest of that folder's listing; it is touched whenever the build is used
    CACHE/KEY.lock     held while a process builds or copies it

A bot plays from its own copy of a build, so nothing that is removed from here is in use. A trusted
build is never moved, since some programs remember where they were made. A sandbox shows a build as
/bot, both while it is made and while it plays.
"""

import contextlib
import itertools
import os
import platform
import re
import shutil
import stat
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import filelock

from arena.model.bots import BotSpec, Bundle
from arena.model.games import Faulted, FaultKind
from arena.programs import bundles, scratch
from arena.programs.store import link
from arena.seats.process import Process, how_it_ended
from arena.seats.sandbox import mounts
from arena.seats.sandbox.confined import SandboxProcess

TIMEOUT = 600.0  # seconds
_MAX_DEPTH = 50
_POLL_INTERVAL = 0.05
_MAX_OUTPUT = 2**16  # bytes, from the start: a compiler's first errors cause the rest
# In a sandbox, this copies the sources to /bot, and runs its arguments in the folder $0.
_FILL_AND_RUN = (
    f'cp -R {mounts.SOURCES}/. {mounts.BOT} && chmod -R u+w {mounts.BOT} && cd "$0" && exec "$@"'
)
_ERROR = re.compile(r"\b(error|fatal)\b|not found|no such file|undefined|\*\*\*", re.IGNORECASE)
_IN_SYSTEM_HEADER = re.compile(r"/\S*/include/\S+:[0-9]+:")


class Builds:
    """The builds of one pool, and how they went. `check` raises when one should be given up."""

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check
        self._failures: dict[Path, str] = {}
        self._made: dict[Path, int] = {}  # the copies that it has built, and when they were done

    def build(
        self, bot: BotSpec, root: Path, env: Mapping[str, str], output: Callable[[bytes], None]
    ) -> None:
        """Replace the sources in `root` by what their build leaves. Raises `Faulted`."""
        assert bot.files and bot.program  # noqa: PT018
        bundle, cache = bot.files.bundle, scratch.cache("builds")
        how = bundle.folder, bot.program.build, sys.platform, platform.machine(), bot.sandbox
        copy = cache / Bundle(bundle.files, bot={"how": how}).digest[:32]
        done = copy.with_suffix(".done")
        with self._locked(copy.with_suffix(".lock")):
            if copy in self._failures:
                raise Faulted(FaultKind.STARTUP, self._failures[copy])
            if done.exists() and done.read_text() == _listing(copy):
                done.touch()
            else:
                _remove_unused(cache)
                _remove(copy)
                try:
                    self._run(bot, root, copy, env, output)
                except BaseException as error:
                    _remove(copy)
                    if isinstance(error, Faulted):
                        self._failures[copy] = error.message
                    raise
                done.write_text(_listing(copy))
                self._made[copy] = done.stat().st_mtime_ns
            scratch.remove(root)
            shutil.copytree(copy, root, symlinks=True)

    def discard(self) -> None:
        """Delete what this has built, unless another process has used it since."""
        for copy, made in self._made.items():
            with contextlib.suppress(OSError), filelock.FileLock(copy.with_suffix(".lock"), 0):
                if copy.with_suffix(".done").stat().st_mtime_ns == made:
                    _remove(copy)

    def _locked(self, path: Path) -> contextlib.AbstractContextManager[object]:
        while True:
            with contextlib.suppress(filelock.Timeout):
                return filelock.FileLock(path).acquire(timeout=_POLL_INTERVAL)
            self._check()

    def _run(
        self,
        bot: BotSpec,
        sources: Path,
        copy: Path,
        env: Mapping[str, str],
        output: Callable[[bytes], None],
    ) -> None:
        """Build in `copy` or, in a sandbox, copy what is made to there."""
        assert bot.files and bot.program  # noqa: PT018
        folder, build, printed = bot.files.bundle.folder, bot.program.build, bytearray()

        def keep(data: bytes) -> None:
            printed.extend(data[: _MAX_OUTPUT - len(printed)])
            output(data)

        output(f"Building {bot.name}: {build}\n".encode())
        if not bot.sandbox:
            shutil.copytree(sources, copy)
            for name, target in bot.files.links.items():
                link(copy / folder / name, target)
            env = {**env, "PWD": str(copy / folder)}
            process = Process(_shell(build), copy / folder, env, None, keep, pipes=False)
            self._await(process, TIMEOUT, printed)
            return
        argv = [*_shell(_FILL_AND_RUN), str(mounts.BOT / folder), *_shell(build)]
        cap = max(mounts.BUILD_MEMORY, bot.limits.memory or 0)
        confined = SandboxProcess(argv, mounts.BOT, env, cap, keep, sources, building=True)
        try:
            self._await(confined, mounts.BUILD_SECONDS, printed)
            _copy_products(confined.products, copy)
        finally:
            confined.release()

    def _await(self, process: Process, timeout: float, printed: bytearray) -> None:
        process.begin_game()
        deadline = time.monotonic() + timeout
        try:
            while (status := process.status) is None and time.monotonic() < deadline:
                self._check()
                process.wait(_POLL_INTERVAL)
        finally:
            process.stop()
        if status == 0:
            return
        if process.verdict:
            cause = f"was stopped: {process.verdict[1]}"
        else:
            cause = f"took over {timeout:g} s" if status is None else how_it_ended(status)
        raise Faulted(FaultKind.STARTUP, f"its build {cause}{_first_errors(printed)}")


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


def _copy_products(made: Path, copy: Path) -> None:
    """Copy a folder that a build has filled. No link in it is followed. Raises `Faulted`."""
    count = size = 0
    folders = [Path()]
    for folder in folders:
        (copy / folder).mkdir(parents=True)
        (copy / folder).chmod(0o755)
        try:
            with os.scandir(made / folder) as entries:
                listed = itertools.islice(entries, mounts.BUILD_FILES + 1)
                found = {folder / each.name: each.stat(follow_symlinks=False) for each in listed}
        except OSError as error:
            raise _refusal(f"a folder that cannot be read: {error.strerror}") from error
        count += len(found)
        size += sum(status.st_size for status in found.values())  # Holes and hard links count.
        if count > mounts.BUILD_FILES or size > mounts.BUILD_DISK:
            most = f"{mounts.BUILD_FILES:,} files or {mounts.BUILD_DISK // 2**20} MB"
            raise _refusal(f"more than the cap of {most}")
        if len(folder.parts) > _MAX_DEPTH or any(len(bytes(path)) > 2000 for path in found):
            raise _refusal("a path that is too long")
        for path, status in found.items():
            if stat.S_ISDIR(status.st_mode):
                folders.append(path)
            elif stat.S_ISLNK(status.st_mode):
                (copy / path).symlink_to((made / path).readlink())
            elif stat.S_ISREG(status.st_mode):
                if not os.access(made / path, os.R_OK):
                    raise _refusal(f"a file that cannot be read: {path}")
                shutil.copyfile(made / path, copy / path)
                (copy / path).chmod(0o755 if status.st_mode & 0o100 else 0o644)


def _refusal(what: str) -> Faulted:
    return Faulted(FaultKind.STARTUP, f"its build left {what}")


def _listing(copy: Path) -> str:
    """A digest that changes when anything in a build is written to. It is then made again."""
    files = (Path(folder, name) for folder, _, names in os.walk(copy) for name in names)
    stamps = [(str(path), path.lstat().st_ctime_ns) for path in files if path.suffix != ".pyc"]
    return bundles.short_digest([copy.is_dir(), sorted(stamps)])


def _remove_unused(cache: Path) -> None:
    for done in cache.glob("*.done"):
        with contextlib.suppress(OSError):  # That includes a lock that another process holds.
            if time.time() - done.stat().st_mtime > scratch.UNUSED:
                with filelock.FileLock(done.with_suffix(".lock"), timeout=0):
                    _remove(done.with_suffix(""))


def _remove(copy: Path) -> None:
    copy.with_suffix(".done").unlink(missing_ok=True)
    shutil.rmtree(copy, ignore_errors=True)
