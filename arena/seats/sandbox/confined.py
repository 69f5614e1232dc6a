"""A process in a sandbox: starting it, pausing it, and holding it to its cores and limits."""

# Other systems import this file, and never run it.
# mypy: disable-error-code="attr-defined, name-defined"
import contextlib
import functools
import marshal
import os
import re
import signal
import socket
import struct
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from arena.model.games import Faulted, FaultKind
from arena.seats import usage
from arena.seats.cores import Cores
from arena.seats.process import Process
from arena.seats.sandbox import mounts
from arena.seats.stopwatch import Usage

_SETUP_TIMEOUT = 60.0  # seconds, in which none of the bot's code runs
_WHAT_IT_HAS = ". The sandbox has only the bot's own files, Python, and the programs in /usr"
_CREDENTIALS = struct.Struct("iII")
# What it prints may be shown in a terminal, which would obey these.
_CONTROLS = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)|\xc2[\x80-\x9f]")

# A sandbox dies with the thread that started it, so all are started by one that stays.
_starter = ThreadPoolExecutor(1, "sandbox")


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
            if self.pipes:
                self.pipes.wake = self.resume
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
        if group := self._bot_group:
            try:  # noqa: SIM105 - this runs for most moves, and `suppress` is slow
                os.killpg(group, signal.SIGSTOP)
            except OSError:
                pass
        if self._cores.held:
            self._cores.release()

    def resume(self) -> None:
        if self._memory.paused and (group := self._bot_group):
            self._memory.paused = False
            if self._core is None and self._cores.claim():
                self._move()
            try:  # noqa: SIM105
                os.killpg(group, signal.SIGCONT)
            except OSError:
                pass

    def keep_to(self, core: int | None) -> None:
        self._core = core
        if core is not None and self._cores.numbers != [core]:
            self._cores.numbers = [core]
            self._move()

    def usage(self) -> Usage:
        return self.tree.usage()  # Its threads have no other cores to go to.

    def _move(self) -> None:
        for thread in self.tree.each_thread():
            with contextlib.suppress(OSError):
                os.sched_setaffinity(thread, self._cores.numbers)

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
