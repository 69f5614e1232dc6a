"""A process in a sandbox: starting it, pausing it, and holding it to its cores and limits."""

# Other systems import this file, and never run it.
# mypy: disable-error-code="attr-defined, name-defined"
import contextlib
import ctypes
import functools
import marshal
import math
import os
import re
import signal
import socket
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from arena.model.games import Faulted, FaultKind
from arena.seats import usage
from arena.seats.process import Process
from arena.seats.sandbox import mounts

if sys.platform != "win32":
    import fcntl

    _libc = ctypes.CDLL(None)

_FOLDER = "/dev/shm"  # Unlike the temporary folder, it is the same for every run.
_SETTLED = 1.0  # seconds for which a thread's bots stay where they are, if nobody else comes
_SETUP_TIMEOUT = 60.0  # seconds, in which none of the bot's code runs
_WHAT_IT_HAS = ". The sandbox has only the bot's own files, Python, and the programs in /usr"
_CREDENTIALS = struct.Struct("iII")
# What it prints may be shown in a terminal, which would obey these.
_CONTROLS = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)|\xc2[\x80-\x9f]")

# A sandbox dies with the thread that started it, so all are started by one that stays.
_starter = ThreadPoolExecutor(1, "sandbox")
_claiming = threading.Lock()
_claimed: set[int] = set()  # This keeps our own threads apart, which a lock on a file does not.


class SandboxProcess(Process):
    """A running `argv` in a sandbox of its own, which shows the folder `files` as /bot.

    Its `port`, if it has one, is reached at `socket_path`. While `building`, /bot is an empty
    folder that it may write to, which `products` leads to until `release`, and `files` is /sources.
    A build may use every core, and a bot only as many as `cores`.

    Raises `OSError` if there is no sandbox to be had, and `Faulted` if `argv` cannot be run.
    """

    def __init__(
        self,
        argv: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        max_memory: int,
        output: Callable[[bytes], None],
        files: Path | None,
        *,
        port: int = 0,
        cores: int = 1,
        building: bool = False,
    ) -> None:
        self._bot_group = 0  # This is 0 unless the bot is running.
        self._init: psutil.Process | None = None
        self._cores = Cores(cores)
        self._printed = 0
        self._held = contextlib.ExitStack()
        ours, theirs = socket.socketpair()
        with ours, contextlib.ExitStack() as if_it_fails:
            if_it_fails.callback(self.release)
            with theirs, contextlib.ExitStack() as sent:
                if not building:
                    self._cores.claim()
                listener = sent.enter_context(self._bind()).fileno() if port else 0
                made_up = mounts.made_up_files(len(self._cores.numbers))
                texts = {path: _pipe_with(text, sent) for path, text in made_up.items()}
                command = mounts.command(files, theirs.fileno(), texts, building=building)
                start = functools.partial(
                    super().__init__, command, Path("/"), {}, max_memory, output, cores=cores
                )
                passed = [theirs.fileno(), *texts.values()]
                if port:
                    passed.append(listener)
                _starter.submit(start, pipes=not (port or building), pass_fds=passed).result()
            if_it_fails.callback(self.stop)
            plan = {
                "argv": list(argv),
                "folder": str(folder),
                "env": usage.with_heap_size(mounts.variables() | dict(env), max_memory),
                "filter": mounts.compiled_filter(),
                "processes": mounts.PROCESSES,
                "open_files": mounts.OPEN_FILES,
                "cores": self._cores.numbers,
                "listener": listener,
                "port": port,
            }
            self._handshake(ours, marshal.dumps(plan))
            self._memory.folders += [self._inside("tmp"), self._inside("dev/shm")]
            if building:
                self._memory.folders.append(self._inside("bot"))
                self.products = self._hold(self._inside("bot"))
            ours.sendall(b"!")
            if cause := ours.recv(1024).decode():
                if cause.startswith("No such"):
                    cause += _WHAT_IT_HAS
                raise Faulted(FaultKind.STARTUP, f"its command cannot be run: {argv[0]}: {cause}")
            if_it_fails.pop_all()

    @property
    def status(self) -> int | None:
        status = super().status
        if status and 128 < status <= 128 + signal.SIGRTMAX:  # `init` reports as a shell does.
            return -(status - 128)
        return status

    def pause(self) -> None:
        self._memory.paused = True
        self._signal(signal.SIGSTOP)
        self._cores.release()

    def resume(self) -> None:
        if self._memory.paused and self._bot_group:
            self._memory.paused = False
            if self._cores.claim():
                self._move()
            self._signal(signal.SIGCONT)

    def _move(self) -> None:
        """Put every thread on the sandbox's cores. One may start another before its pause."""
        moved: set[int] = set()
        while threads := self.tree.threads() - moved:
            for thread in threads:
                with contextlib.suppress(OSError):
                    os.sched_setaffinity(thread, self._cores.numbers)
            moved |= threads

    def _signal(self, number: int) -> None:
        if group := self._bot_group:
            try:  # noqa: SIM105 - this runs twice for each move, and `suppress` is slow
                os.killpg(group, number)
            except OSError:
                pass

    def begin_game(self) -> None:
        self._printed = 0
        super().begin_game()

    def pass_on(self, data: bytes) -> None:
        self._printed += len(data)
        if self._printed <= mounts.OUTPUT:
            super().pass_on(_CONTROLS.sub(b"?", data))
        elif self._init and not self.verdict:
            cause = f"it printed more than its cap of {mounts.OUTPUT // 2**20} MB"
            self.verdict = FaultKind.CRASH, cause
            with contextlib.suppress(psutil.Error):
                self._init.kill()

    def stop(self) -> None:
        self._bot_group = 0  # The number may go to another process.
        super().stop()
        self._cores.release()

    def release(self) -> None:
        self._cores.release()
        self._held.close()
        super().release()

    def _handshake(self, channel: socket.socket, plan: bytes) -> None:
        """Send `init` its plan, and learn the number that the bot's process has out here."""
        channel.settimeout(_SETUP_TIMEOUT)
        channel.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        ready = b""
        with contextlib.suppress(ConnectionError):
            channel.sendall(plan)
            ready, extras, _, _ = channel.recvmsg(1, socket.CMSG_SPACE(_CREDENTIALS.size))
        if not ready:
            self.wait(1.0)
            raise OSError(self.last_output().removeprefix("It printed: ") or "bwrap failed")
        pid = _CREDENTIALS.unpack(extras[0][2])[0]
        try:
            main = psutil.Process(pid)
            self._init = init = psutil.Process(main.ppid())
        except psutil.Error as error:
            raise OSError(f"its process is gone: {error}") from error
        self.tree.narrow(init, main, self._inside("proc"))
        self._inside("tmp").stat()  # Without this right, the caps could not be watched.
        # If the machine runs out of memory, Linux kills the bot first.
        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")
        self._bot_group = pid

    def _bind(self) -> socket.socket:
        """A socket for `init` to listen on. It has no name that another process could reach."""
        listener = socket.socket(socket.AF_UNIX)
        with tempfile.TemporaryDirectory() as folder:
            name = self._hold(Path(folder)) / "socket"  # A socket's own path must be short.
            listener.bind(str(name))
            self.socket_path = self._hold(name)
        return listener

    def _hold(self, path: Path) -> Path:
        """Another path to the same thing, which works even when that is gone, until `release`."""
        descriptor = os.open(path, os.O_PATH)
        self._held.callback(os.close, descriptor)
        return Path(f"/proc/self/fd/{descriptor}")

    def _inside(self, path: str) -> Path:
        assert self._init
        return Path(f"/proc/{self._init.pid}/root/{path}")


def _pipe_with(text: str, cleanup: contextlib.ExitStack) -> int:
    """A descriptor from which this short text can be read."""
    reading, writing = os.pipe()
    cleanup.callback(os.close, reading)
    with os.fdopen(writing, "w", encoding="utf-8") as file:
        file.write(text)
    return reading


class _Home(threading.local):
    """The core of the bot that this thread asked last. One game's bots take turns, and share it."""

    core = -1
    until = -math.inf


_home = _Home()


class Cores:
    """One sandbox's share of the cores that this process may use.

    Linux cannot move a confined bot off a busy core, so we do. A sandbox claims its cores when its
    turn begins, and gives them up when it is paused. A claim is a lock on one byte of a file that
    all this user's workers and runs share, so it ends with the process that held it.
    """

    def __init__(self, count: int) -> None:
        self._allowed = sorted(os.sched_getaffinity(0))
        self._count = min(count, len(self._allowed))
        self._file = _claims()
        self._held: list[int] = []
        self.numbers: list[int] = []  # where it runs

    def claim(self) -> bool:
        """Take cores on which no other sandbox is running, if there are any. True if it moves."""
        if (now := time.monotonic()) > _home.until:
            # Linux keeps this thread away from other work, of which our claims know nothing.
            _home.core, _home.until = _libc.sched_getcpu(), now + _SETTLED
        before, home = self.numbers, _home.core
        with _claiming:
            if before == [home] and self._take(home):  # This is so in nearly every turn.
                return False
            by_preference = dict.fromkeys([home, *before, *self._allowed])
            wanted = [core for core in by_preference if core in self._allowed]
            for core in wanted:
                if len(self._held) < self._count:
                    self._take(core)
            shared = [core for core in wanted if core not in self._held]
            self.numbers = [*self._held, *shared][: self._count]
        _home.core = self.numbers[0]
        return set(self.numbers) != set(before)

    def release(self) -> None:
        with _claiming:
            while self._held:
                core = self._held.pop()
                fcntl.lockf(self._file, fcntl.LOCK_UN, 1, core)
                _claimed.remove(core)

    def _take(self, core: int) -> bool:
        if core in _claimed:
            return False
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, core)
        except OSError:
            return False
        _claimed.add(core)
        self._held.append(core)
        return True


@functools.cache
def _claims() -> int:
    """The shared file, which stays empty. Without it, only this process's claims are known."""
    with contextlib.suppress(OSError):
        path = f"{_FOLDER}/powergrid-arena-cores-{os.getuid()}"
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
