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
from arena.seats import usage
from arena.seats.guard import Guard
from arena.seats.stopwatch import Usage
from arena.seats.usage import ProcessTree
from arena.wire.streams import Pipes

_guard = Guard()


class Group:
    """A process and all that it starts, out of the reach of the terminal's Ctrl-C.

    With `pipes`, its standard input and output are ours to talk on, and `log` has its errors.
    Without, its input is empty and `log` has its output too.
    """

    def __init__(
        self,
        argv: Sequence[str],
        folder: Path | None,
        env: Mapping[str, str],
        *,
        pipes: bool,
        pass_fds: Sequence[int] = (),
    ) -> None:
        start: Callable[[Sequence[str]], Any] = functools.partial(
            subprocess.Popen,
            bufsize=0,
            cwd=folder,
            env=env,
            pass_fds=pass_fds,
            stdin=subprocess.PIPE if pipes else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if pipes else subprocess.STDOUT,
            start_new_session=True,  # ignored on Windows
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            self.leader: subprocess.Popen[bytes] = start(argv)
        except OSError as error:
            if error.errno != errno.ENOEXEC or sys.platform == "win32":
                raise
            self.leader = start(["/bin/sh", *argv])  # a script without a #! line, as shells do
        log = self.leader.stderr or self.leader.stdout
        assert log
        self.log = log
        if sys.platform != "win32":
            try:
                _guard.add(self.leader.pid)
            except OSError:
                with self.leader:
                    self.kill()
                raise

    def kill(self) -> None:
        """Call it once: after it, the group's number may be given to another process."""
        if sys.platform == "win32":
            self.leader.kill()
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.leader.pid, signal.SIGKILL)
        with contextlib.suppress(OSError):
            _guard.remove(self.leader.pid)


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


def how_it_ended(status: int) -> str:
    """How a process ended, in words."""
    if status >= 0:
        return f"exited with status {status}"
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"was killed by signal {-status}"


_MAX_TAIL = 8192  # bytes
_ERROR = re.compile(r"\S*(error|exception|fatal|panic)", re.IGNORECASE)
# Java prints this whenever it is told its memory, and it would read as the cause of any crash.
_JAVA_NOTICE = re.compile(rb"Picked up JAVA_TOOL_OPTIONS: -Xmx\d+m\r?\n")


class Process:
    """A running `argv`, with `pipes` to it or not. Past `max_memory` bytes it is killed.

    It is meant to keep no more than `cores` cores busy.
    """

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
        env = usage.with_heap_size(env, max_memory)
        self._group = Group(argv, folder, env, pipes=pipes, pass_fds=pass_fds)
        leader = self._group.leader
        self.pipes = Pipes(leader.stdin, leader.stdout) if leader.stdin and leader.stdout else None
        self._tree = ProcessTree(leader.pid, cores)
        self._memory = usage.MemoryWatch(self._tree, max_memory, self._stop_for_memory)
        self.verdict: tuple[FaultKind, str] | None = None  # the cap that it was killed for
        self.output = output  # A seat sets another for the length of a game.
        self._tail = b""
        self._stopping = threading.Lock()
        self._stopped = threading.Event()
        self._reading = threading.Lock()
        if sys.platform != "win32":
            os.set_blocking(self._group.log.fileno(), False)
        self._reader = _thread(self._read)
        _thread(self._wait)
        self._memory.start()

    def wait(self, seconds: float) -> None:
        """Give the process this long to end."""
        self._stopped.wait(seconds)

    @property
    def status(self) -> int | None:
        """How it exited, or None while it runs."""
        return self._group.leader.returncode

    def begin_game(self) -> None:
        self._memory.playing.set()

    def end_game(self) -> None:
        self.pause()
        self._memory.playing.clear()

    def pause(self) -> None:
        """End its turn. Only a sandboxed bot is kept from running until `resume`."""

    def resume(self) -> None:
        """Begin its turn."""

    def fault(self) -> Faulted | None:
        """Why the process is gone, if it is."""
        # The thread that waits for it learns its status a moment after it has gone.
        running = self.status is None and psutil.pid_exists(self._group.leader.pid)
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

    def check_memory(self) -> None:
        self._memory.check()

    def resident_memory(self) -> int:
        return usage.resident(self._tree.members())

    def cpu_time(self) -> float:
        """The seconds used so far, by all its threads and descendants."""
        return self._tree.cpu_time(ended=self._stopped.is_set())

    def usage(self) -> Usage:
        return self._tree.usage()

    def stop(self) -> None:
        """Kill it and its descendants, and take in the last of its output."""
        with self._stopping:
            if self._stopped.is_set():
                return
            self._memory.close()
            members = self._tree.members(fresh=True)
            self._tree.cpu_time()
            self._group.kill()
            for process in members:  # Some may have left the group.
                with contextlib.suppress(psutil.Error):
                    process.kill()
            self._group.leader.wait()
            if self.pipes:
                self.pipes.ended = True
            self._reader.join(0.5)  # A process that has escaped may hold the pipe open.
            self._stopped.set()

    def release(self) -> None:
        """Give up what was kept for use after its end."""

    def _stop_for_memory(self, cause: str) -> None:
        self.verdict = FaultKind.MEMORY, cause
        self.stop()

    def _wait(self) -> None:
        self._group.leader.wait()
        self.stop()  # A descendant could keep its pipes and sockets open, and hide its death.

    def _read(self) -> None:
        if sys.platform != "win32":
            readable = select.poll()
            readable.register(self._group.log, select.POLLIN)
        while self._read_some():
            if sys.platform != "win32":
                readable.poll()
        with self._reading:
            self._group.log.close()

    def _read_some(self) -> bool:
        """Pass on up to a full pipe of output. False once there can be no more."""
        with self._reading:
            log = self._group.log
            data = b"" if log.closed else log.read(2**16)  # None if there is none just now
            if data and (printed := _JAVA_NOTICE.sub(b"", data)):
                self._tail = (self._tail + printed[-_MAX_TAIL:])[-_MAX_TAIL:]
                self.pass_on(printed)
            return data != b""


def _thread(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread
