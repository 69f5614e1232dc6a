"""A bot's process: its output, its memory, its CPU time and its end."""

import contextlib
import os
import re
import select
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import psutil

from arena.model.faults import Faulted
from arena.model.record import FaultKind
from arena.protocol.pipes import Pipes
from arena.seats import memory, system
from arena.seats.stopwatch import Usage
from arena.seats.tree import ProcessTree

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
        env = memory.with_heap_size(env, max_memory)
        self._group = system.Group(argv, folder, env, pipes=pipes, pass_fds=pass_fds)
        leader = self._group.leader
        self.pipes = Pipes(leader.stdin, leader.stdout) if leader.stdin and leader.stdout else None
        self._tree = ProcessTree(leader.pid, cores)
        self._memory = memory.MemoryWatch(self._tree, max_memory, self._stop_for_memory)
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
        ending = f"its process {system.ending(self.status or 0)}"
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
        return memory.resident(self._tree.members())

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
