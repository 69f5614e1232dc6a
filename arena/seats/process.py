"""A bot's process: its start, its output, its CPU time and its end."""

import contextlib
import errno
import functools
import os
import re
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from arena.model.games import Faulted, FaultKind
from arena.seats.guard import Guard
from arena.seats.stopwatch import Usage
from arena.seats.usage import MemoryWatch, ProcessTree, with_heap_size
from arena.wire.streams import Pipes

_MAX_TAIL = 8192  # bytes
_ERROR = re.compile(r"\S*(error|exception|fatal|panic)", re.IGNORECASE)
# Java prints this whenever it is told its memory, and it would read as the cause of any crash.
_JAVA_NOTICE = re.compile(rb"Picked up JAVA_TOOL_OPTIONS: -Xmx\d+m\r?\n")

_guard = Guard()


class Process:
    """A running `argv` and all that it starts, out of the reach of the terminal's Ctrl-C.

    With `pipes`, its standard input and output are ours to talk on, and `output` gets its errors.
    Without, its input is empty and `output` gets all that it prints. It is meant to keep no more
    than `cores` cores busy, and past `max_memory` bytes it is killed.
    """

    pipes: Pipes | None = None
    socket_path: Path | None = None  # where to reach its port, if it is in a sandbox

    def __init__(
        self,
        argv: Sequence[str],
        folder: Path | None,
        env: Mapping[str, str],
        max_memory: int | None,
        output: Callable[[bytes], None],
        *,
        pipes: bool,
        cores: int = 1,
        pass_fds: Sequence[int] = (),
    ) -> None:
        start: Callable[[Sequence[str]], Any] = functools.partial(
            subprocess.Popen,
            bufsize=0,
            cwd=folder,
            env=with_heap_size(env, max_memory),
            pass_fds=pass_fds,
            stdin=subprocess.PIPE if pipes else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if pipes else subprocess.STDOUT,
            start_new_session=True,  # Windows ignores this.
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            leader = start(argv)
        except OSError as error:
            if error.errno != errno.ENOEXEC or sys.platform == "win32":
                raise
            leader = start(["/bin/sh", *argv])  # Shells run a script without a #! line this way.
        self._leader: subprocess.Popen[bytes] = leader
        self._log = leader.stderr or leader.stdout
        if sys.platform != "win32":
            try:
                _guard.add(leader.pid)
            except OSError:
                with leader:
                    self._kill_group()
                raise
            os.set_blocking(self._log.fileno(), False)
        if pipes:
            self.pipes = Pipes(leader.stdin, leader.stdout)
        self.tree = ProcessTree(leader.pid, cores)
        self._memory = MemoryWatch(self.tree, max_memory, self._stop_for_memory)
        self.verdict: tuple[FaultKind, str] | None = None  # the cap that it was killed for
        self.output = output  # A seat sets another for the length of a game.
        self._core: int | None = None  # the one that it shares with its referee
        self._own_cores: set[int] = set()  # those that it had before
        self._moving = threading.Lock()
        self._tail = b""
        self._stopping = threading.Lock()
        self._stopped = threading.Event()
        self._reading = threading.Lock()
        self._reader = _thread(self._read)
        _thread(self._wait)
        self._memory.start()

    def wait(self, seconds: float) -> None:
        """Give the process this long to end."""
        self._stopped.wait(seconds)

    @property
    def status(self) -> int | None:
        """How it exited, or None while it runs."""
        return self._leader.returncode

    def begin_game(self) -> None:
        self._memory.playing.set()

    def end_game(self) -> None:
        self.pause()
        self._memory.playing.clear()

    def pause(self) -> None:
        """End its turn. Only a sandboxed bot is kept from running until `resume`."""

    def resume(self) -> None:
        """Begin its turn."""

    def keep_to(self, core: int | None) -> None:
        """Run its only thread on a core that the caller has claimed. None gives its cores back."""
        if sys.platform != "linux" or core == self._core:
            return
        with self._moving, contextlib.suppress(OSError):
            kept, self._core = self._core, None
            if kept is not None and self.status is None:
                for thread in self.tree.each_thread():
                    with contextlib.suppress(OSError):
                        if os.sched_getaffinity(thread) == {kept}:  # Otherwise it chose its own.
                            os.sched_setaffinity(thread, self._own_cores)
            if core is not None and core in (own := os.sched_getaffinity(self._leader.pid)):
                os.sched_setaffinity(self._leader.pid, [core])
                self._core, self._own_cores = core, own

    def usage(self) -> Usage:
        """Its use of the machine. If it has started a thread or a process, it gets its cores."""
        usage = self.tree.usage()
        if not self.tree.alone:
            self.keep_to(None)
        return usage

    def fault(self) -> Faulted | None:
        """Why the process is gone, if it is."""
        # The thread that waits for it learns its status a moment after it has gone.
        running = self.status is None and _exists(self._leader.pid)
        if self.verdict is None and running:
            return None
        self.stop()
        if self.verdict:
            return Faulted(*self.verdict)
        ending = f"its process {how_it_ended(self.status or 0)}"
        return Faulted(FaultKind.CRASH, f"{ending}. {self.last_output()}".removesuffix(". "))

    def last_output(self) -> str:
        """The line of its latest output that best explains a failure, as a sentence, or nothing."""
        lines = [line for line in self._tail.decode(errors="replace").splitlines() if line.strip()]
        errors = [line for line in lines if _ERROR.match(line)]
        return f"It printed: {(errors or lines)[-1][:300]}" if lines else ""

    def pass_on(self, data: bytes) -> None:
        """Take something that it has printed."""
        self.output(data)

    def drain_output(self) -> None:
        """Pass on all that it has printed so far, which a reply on another pipe can overtake."""
        if sys.platform == "win32":  # A read would wait there. This at least creates its log.
            self.output(b"")
        else:
            self._read_some()

    def check_memory(self, seconds: float = 0.0) -> None:
        """Look now, so that the move which broke the cap is blamed. That move took `seconds`."""
        self._memory.check()
        if self.verdict and self.verdict[0] is FaultKind.MEMORY:
            self.stop()
            raise Faulted(*self.verdict, seconds)

    def cpu_time(self) -> float:
        """The seconds used so far, by all its threads and descendants."""
        return self.tree.cpu_time(ended=self._stopped.is_set())

    def stop(self) -> None:
        """Kill it and its descendants, and take in the last of its output."""
        with self._stopping:
            if self._stopped.is_set():
                return
            self._memory.close()
            members = self.tree.members(fresh=True)
            self.tree.cpu_time()
            self._kill_group()
            for process in members:  # Some may have left the group.
                with contextlib.suppress(psutil.Error):
                    process.kill()
            self._leader.wait()
            if self.pipes:
                self.pipes.end()
            self._reader.join(0.5)  # A process that has escaped may hold the pipe open.
            self._stopped.set()

    def release(self) -> None:
        """Give up what was kept for use after its end."""
        if self.pipes:
            self.pipes.close()

    def _kill_group(self) -> None:
        """Call it once: after it, the group's number may be given to another process."""
        if sys.platform == "win32":
            self._leader.kill()
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._leader.pid, signal.SIGKILL)
        with contextlib.suppress(OSError):
            _guard.remove(self._leader.pid)

    def _stop_for_memory(self, cause: str) -> None:
        self.verdict = FaultKind.MEMORY, cause
        self.stop()

    def _wait(self) -> None:
        self._leader.wait()
        self.stop()  # A descendant could keep its pipes and sockets open, and hide its death.

    def _read(self) -> None:
        if sys.platform != "win32":
            readable = select.poll()
            readable.register(self._log, select.POLLIN)
        while self._read_some():
            if sys.platform != "win32":
                readable.poll()
        with self._reading:
            self._log.close()

    def _read_some(self) -> bool:
        """Pass on up to a full pipe of output. False once there can be no more."""
        with self._reading:
            data = b"" if self._log.closed else self._log.read(2**16)  # None means none just now.
            if data and (printed := _JAVA_NOTICE.sub(b"", data)):
                self._tail = (self._tail + printed[-_MAX_TAIL:])[-_MAX_TAIL:]
                self.pass_on(printed)
            return data != b""


def reserve_port() -> int:
    """A loopback port that a server can bind, and that nobody else is given for a minute.

    A port that was merely free could go to another worker's bot before ours binds it. One that is
    left in TIME_WAIT is handed to nobody, yet open to SO_REUSEADDR, which gRPC servers set.
    """
    with socket.create_server(("127.0.0.1", 0)) as server:
        port: int = server.getsockname()[1]
        with socket.create_connection(("127.0.0.1", port)):
            server.accept()[0].close()
    return port


def max_open_files() -> int:
    if sys.platform == "win32":
        return 8192  # its C library's limit
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit


def raise_file_limit() -> None:
    """Each connection takes an open file, and macOS starts with a limit of only 256."""
    if sys.platform == "win32":
        return
    import resource

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for wanted in (65_536, 10_240):  # The second is the most that some versions of macOS give.
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if limit > max_open_files():
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))


def how_it_ended(status: int) -> str:
    """How a process ended, in words."""
    if status >= 0:
        return f"exited with status {status}"
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"was killed by signal {-status}"


def _exists(pid: int) -> bool:
    if sys.platform == "win32":
        return psutil.pid_exists(pid)
    try:
        os.kill(pid, 0)  # psutil would read /proc too, and this is asked thrice for each game.
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _thread(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread
