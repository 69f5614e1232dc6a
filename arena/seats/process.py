"""A bot's process: its output, its memory, its CPU time and its end."""

import contextlib
import math
import os
import re
import select
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import psutil

from arena.model.faults import Faulted
from arena.model.record import FaultKind
from arena.protocol.pipes import Pipes
from arena.seats import memory, system

_POLL_INTERVAL = 0.05  # seconds between looks at its memory
_IDLE_INTERVAL = 1.0  # the same, between games or while it is paused
_SCAN_INTERVAL = 1.0  # between searches for its descendants, which may read the whole process table
_SHARING_INTERVAL = 0.5  # between measurements of what its processes share
_MAX_TAIL = 8192  # bytes
_ERROR = re.compile(r"\S*(error|exception|fatal|panic)", re.IGNORECASE)


class Process:
    """A running `argv`, with `pipes` to it or not. Past `max_memory` bytes it is killed."""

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
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._group = system.Group(argv, folder, env, pipes=pipes, pass_fds=pass_fds)
        self._leader = leader = self._group.leader
        self.pipes = Pipes(leader.stdin, leader.stdout) if leader.stdin and leader.stdout else None
        self._root = psutil.Process(self._leader.pid)
        self._memory = max_memory
        self.output = output  # a seat sets another for the length of a game
        self._tail = b""
        self._descendants: list[psutil.Process] = []
        self._scanned = -_SCAN_INTERVAL
        self._shared = (0.0, 0)  # when it was measured, and the resident bytes counted twice
        self._cpu_time = 0.0
        self._paused = False
        self.playing = threading.Event()  # while it is clear, memory is watched less closely
        self._stopping = threading.Lock()
        self._stopped = threading.Event()
        self.verdict: tuple[FaultKind, str] | None = None  # the cap that it was killed for
        self._reading = threading.Lock()
        if sys.platform != "win32":
            os.set_blocking(self._group.log.fileno(), False)
        self._reader = _thread(self._read)
        _thread(self._wait)
        if max_memory:
            _thread(self._guard_memory)

    def wait(self, seconds: float) -> None:
        """Give the process this long to end."""
        self._stopped.wait(seconds)

    @property
    def status(self) -> int | None:
        """How it exited, or None while it runs."""
        return self._leader.returncode

    def begin_game(self) -> None:
        self.playing.set()

    def pause(self) -> None:
        """Its turn is over. Only a sandboxed bot is kept from running until `resume`."""

    def resume(self) -> None:
        pass

    def fault(self) -> Faulted | None:
        """Why the process is gone, if it is."""
        # The thread that waits for it learns its status a moment after it has gone.
        running = self._leader.returncode is None and psutil.pid_exists(self._leader.pid)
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
        if sys.platform == "win32":  # where a read would wait; this at least creates its log
            self.output(b"")
        else:
            self._read_some()

    def check_memory(self) -> None:
        if not self._memory:
            return
        processes = self._processes()
        used, in_files = memory.resident(processes), self._memory_in_files()
        if used + in_files > self._memory and len(processes) > 1:
            used = self._without_sharing(processes, used, self._memory - in_files)
        used = max(used + in_files, memory.peak(self._root.pid))
        if used > self._memory and not self._stopped.is_set():
            size, cap = math.ceil(used / 2**20), self._memory // 2**20
            self.verdict = FaultKind.MEMORY, f"it used {size:,} MB; its cap is {cap:,} MB"
            self.stop()

    def resident_memory(self) -> int:
        return memory.resident(self._processes())

    def cpu_time(self) -> float:
        """The seconds used so far, by all its threads and descendants."""
        total = 0.0
        for process in [] if self._stopped.is_set() else self._processes():
            with contextlib.suppress(psutil.Error):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
        self._cpu_time = max(self._cpu_time, total)
        return self._cpu_time

    def queueing_time(self) -> float:
        return system.queueing_time(self._root.pid)

    def stop(self) -> None:
        """Kill it and its descendants, and take in the last of its output."""
        with self._stopping:
            if self._stopped.is_set():
                return
            self._scanned = -_SCAN_INTERVAL
            self.cpu_time()
            self._group.kill()
            for process in self._descendants:  # some may have left the group
                with contextlib.suppress(psutil.Error):
                    process.kill()
            self._leader.wait()
            if self.pipes:
                self.pipes.ended = True
            self._reader.join(0.5)  # one that has escaped altogether may hold the pipe open
            self._stopped.set()

    def release(self) -> None:
        """Give up what was kept for use after its end."""

    def _processes(self) -> list[psutil.Process]:
        if self._should_scan():
            self._scanned = time.monotonic()
            with contextlib.suppress(psutil.Error):
                self._descendants = self._scan()
        return [self._root, *self._descendants]

    def _should_scan(self) -> bool:
        return time.monotonic() - self._scanned >= _SCAN_INTERVAL

    def _scan(self) -> list[psutil.Process]:
        return system.descendants(self._root)

    def _memory_in_files(self) -> int:
        return 0

    def _without_sharing(self, processes: list[psutil.Process], resident: int, cap: int) -> int:
        """Less what is counted twice. Finding that is slow, so the last answer serves a while."""
        when, shared = self._shared
        if resident - shared > cap or time.monotonic() - when > _SHARING_INTERVAL:
            used = memory.proportional(processes)
            if used > cap:  # shares shift as processes end, so one look may count a page twice
                used = min(used, memory.proportional(processes))
            self._shared = time.monotonic(), (shared := resident - used)
        return resident - shared

    def _wait(self) -> None:
        self._leader.wait()
        self.stop()  # or a descendant could keep its pipes and sockets open, and hide its death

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
            if data:
                self._tail = (self._tail + data[-_MAX_TAIL:])[-_MAX_TAIL:]
                self.pass_on(data)
            return data != b""

    def _guard_memory(self) -> None:
        looked = 0.0
        while not self._stopped.wait(_POLL_INTERVAL):
            if not self._paused or time.monotonic() - looked >= _IDLE_INTERVAL:
                self.check_memory()
                looked = time.monotonic()
            self.playing.wait(_IDLE_INTERVAL)


def _thread(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread
