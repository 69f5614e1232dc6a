"""Running a command's `build`: once for each version on each machine, in a copy of its sources.

A bot plays from its own copy of what `build_cache` keeps. A trusted build is made where it is kept,
since some programs remember that place. A sandbox shows a build as /bot, both while it is made and
while it plays.

Each version is built from its sources alone, since `make` and `javac` can leave what an earlier one
made. Cargo knows exactly what is stale, so a trusted crate's versions take turns in one workshop,
which keeps `target`.
"""

import contextlib
import filecmp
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
from arena.programs import scratch
from arena.programs.bundles import short_digest
from arena.programs.paths import written_size
from arena.programs.store import link
from arena.seats import build_cache
from arena.seats.build_cache import Build
from arena.seats.process import Process, how_it_ended
from arena.seats.sandbox import mounts
from arena.seats.sandbox.confined import SandboxProcess

TIMEOUT = 600.0  # seconds
_MAX_DEPTH = 50
_MAX_FAILURES = 1000  # that are remembered
_POLL_INTERVAL = 0.05
_MAX_OUTPUT = 2**16  # bytes, from the start: a compiler's first errors cause the rest
# In a sandbox, this copies the sources to /bot, and runs its arguments in the folder $0.
_FILL_AND_RUN = (
    f'cp -R {mounts.SOURCES}/. {mounts.BOT} && chmod -R u+w {mounts.BOT} && cd "$0" && exec "$@"'
)
_ERROR = re.compile(r"\b(error|fatal)\b|not found|no such file|undefined|\*\*\*", re.IGNORECASE)
_RUST_PLACE = re.compile(r"\r?\n *--> (\S+)")  # rustc gives it on the line after the error.
# These lines quote the source, or only sum up the errors.
_NOISE = re.compile(r"\d* *\||error: (aborting due to|could not compile)|For more info|1 error$")
_IN_SYSTEM_HEADER = re.compile(r"/\S*/include/\S+:[0-9]+:")


class Builds:
    """The builds of one pool, and how they went. `check` raises when one should be given up."""

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check
        self._failures: dict[Path, str] = {}
        self._newest: tuple[Build, float] | None = None  # the last that it made, and when

    def build(
        self, bot: BotSpec, root: Path, env: Mapping[str, str], output: Callable[[bytes], None]
    ) -> None:
        """Replace the sources in `root` by what their build leaves. Raises `Faulted`."""
        assert bot.files and bot.program  # noqa: PT018
        bundle, cache = bot.files.bundle, scratch.cache("builds")
        how = bundle.folder, bot.program.build, sys.platform, platform.machine(), bot.sandbox
        kept = Build(cache / Bundle(bundle.files, bot={"how": how}).digest[:32])
        with self._locked(kept):
            if failure := self._failures.get(kept.folder):
                raise Faulted(FaultKind.STARTUP, failure)
            if is_new := not kept.is_whole():
                kept.remove()
                try:
                    self._make(bot, root, kept.folder, env, output)
                    _charge(bot, kept)
                except BaseException as error:
                    kept.remove()
                    if isinstance(error, Faulted):
                        self._remember(kept.folder, error.message)
                    raise
                finally:
                    build_cache.prune(cache)
            scratch.remove(root)
            shutil.copytree(kept.folder, root, symlinks=True)
            kept.lend(root)
            if is_new:
                self._newest = kept, kept.used

    def discard(self) -> None:
        """Delete what this has built last, unless another process has used it since."""
        if self._newest:
            kept, made = self._newest
            if kept.used == made:
                kept.evict(even_in_use=True)

    def _remember(self, folder: Path, failure: str) -> None:
        if len(self._failures) >= _MAX_FAILURES:
            self._failures = {}
        self._failures[folder] = failure

    def _locked(self, build: Build) -> contextlib.AbstractContextManager[object]:
        while True:
            with contextlib.suppress(filelock.Timeout):
                return filelock.FileLock(build.lock).acquire(timeout=_POLL_INTERVAL)
            self._check()

    def _make(
        self,
        bot: BotSpec,
        sources: Path,
        copy: Path,
        env: Mapping[str, str],
        output: Callable[[bytes], None],
    ) -> None:
        """Fill the folder `copy` with what the build of `sources` leaves."""
        assert bot.files and bot.program  # noqa: PT018
        files, build, printed = bot.files, bot.program.build, bytearray()
        folder = files.bundle.folder

        def keep(data: bytes) -> None:
            printed.extend(data[: _MAX_OUTPUT - len(printed)])
            output(data)

        def build_in(place: Path) -> None:
            for name, target in files.links.items():
                link(place / folder / name, target)
            variables = {**env, "PWD": str(place / folder)}
            process = Process(shell(build), place / folder, variables, None, keep, pipes=False)
            self._await(process, TIMEOUT, printed)

        output(f"Building {bot.name}: {build}\n".encode())
        if bot.sandbox:
            argv = [*shell(_FILL_AND_RUN), str(mounts.BOT / folder), *shell(build)]
            cap = max(mounts.BUILD_MEMORY, bot.limits.memory or 0)
            confined = SandboxProcess(argv, mounts.BOT, env, cap, keep, sources, building=True)
            try:
                self._await(confined, mounts.BUILD_SECONDS, printed)
                _copy_products(confined.products, copy)
            finally:
                confined.release()
        elif files.home and _is_movable_crate(sources / folder):
            workshop = Build(copy.with_name(short_digest([str(files.home), folder])))
            with self._locked(workshop):
                try:
                    _restock(workshop.folder, sources, workshop.folder / folder / "target")
                    build_in(workshop.folder)
                finally:
                    workshop.finish()  # The work is worth keeping after an error too.
                shutil.copytree(workshop.folder, copy, symlinks=True)
        else:
            shutil.copytree(sources, copy)
            build_in(copy)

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


def _charge(bot: BotSpec, kept: Build) -> None:
    """Finish a build, and hold its owner's builds to their storage. Raises `Faulted`."""
    most = bot.limits.storage
    size = kept.finish(bot.owner if most else None).size
    if most and size > most:
        cause = f"{written_size(size)}, and storage_per_owner is {written_size(most)}"
        raise _refusal(f"{cause}. End the build by deleting what the bot does not need")
    if most and bot.owner:
        build_cache.keep_within(kept.folder.parent, bot.owner, most)


def _is_movable_crate(folder: Path) -> bool:
    """Whether this is Cargo's, and its own code does not ask for the place where it is built."""
    if not (folder / "Cargo.toml").is_file() or (folder / "target").exists():
        return False
    vendored = [path.parent for path in folder.rglob(".cargo-checksum.json")]
    own = (path for path in folder.rglob("*.rs") if not any(map(path.is_relative_to, vendored)))
    return not any(b"CARGO_MANIFEST_DIR" in path.read_bytes() for path in own if path.is_file())


def _restock(workshop: Path, sources: Path, target: Path) -> None:
    """Leave only these sources in a workshop, and the intermediate files in Cargo's `target`.

    Cargo goes by time stamps, so a file that has not changed keeps its stamp, and any other is new.
    """
    for source in filter(Path.is_file, sources.rglob("*")):
        old = workshop / source.relative_to(sources)
        if old.is_file() and filecmp.cmp(source, old, shallow=False):
            shutil.copymode(source, old)
            shutil.copystat(old, source)
        else:
            os.utime(source)
    filecmp.clear_cache()
    aside = sources.with_suffix(".target")  # A process that is killed leaves it in its `Scratch`.
    if target.is_dir():
        shutil.move(target, aside)
    scratch.remove(workshop)
    shutil.copytree(sources, workshop)
    if aside.is_dir():
        shutil.move(aside, target)
    # Cargo puts its programs back, and would leave one that this version no longer makes.
    for profile in (*target.glob("*/.fingerprint"), *target.glob("*/*/.fingerprint")):
        for program in filter(Path.is_file, profile.parent.iterdir()):
            program.unlink()


def shell(build: str) -> list[str]:
    if sys.platform == "win32":
        return [os.environ.get("COMSPEC", "cmd.exe"), "/c", build]
    return ["/bin/sh", "-c", build]


def _first_errors(printed: bytearray) -> str:
    text = _RUST_PLACE.sub(r" at \1", printed.decode(errors="replace"))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    errors = [line for line in dict.fromkeys(lines) if _ERROR.search(line)]
    errors = [line for line in errors if not _NOISE.match(line)]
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
