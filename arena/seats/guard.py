"""Ending bots' processes when the arena cannot, because it has been killed. Not on Windows.

A shell reads a pipe that only we hold open. Each line lists the bots' process groups. When the pipe
ends, the shell freezes the groups, runs this file to kill their descendants, and kills the groups.
"""

import contextlib
import os
import subprocess
import sys
import threading

import psutil

_SCRIPT = """while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in $groups; do kill -s STOP -- "-$group"; done
"$@" $groups
for group in $groups; do kill -s KILL -- "-$group"; done"""


class Guard:
    """The list of groups, and the shell, which runs only while the list is not empty."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._groups: set[int] = set()
        self._shell: subprocess.Popen[bytes] | None = None

    def add(self, group: int) -> None:
        with self._lock:
            self._groups.add(group)
            self._update()

    def remove(self, group: int) -> None:
        with self._lock:
            self._groups.discard(group)
            self._update()

    def _update(self) -> None:
        if self._groups and (self._shell is None or self._shell.poll() is not None):
            # With Ray's variables it would be killed with Ray, before it had done its job.
            env = {name: text for name, text in os.environ.items() if not name.startswith("RAY_")}
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "arena-guard", sys.executable, "-P", __file__],
                bufsize=0,
                cwd="/",
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        if shell := self._shell:
            assert shell.stdin
            with contextlib.suppress(BrokenPipeError):
                shell.stdin.write(f"{' '.join(map(str, self._groups))}\n".encode())
            if not self._groups:
                shell.stdin.close()
                shell.wait()
                self._shell = None


if __name__ == "__main__":
    for leader in map(int, sys.argv[1:]):  # Some descendants may have left their leader's group.
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process(leader).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    process.kill()
