"""Starting and killing a bot's processes, which differs between operating systems."""

import contextlib
import errno
import functools
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from arena.seats.guard import Guard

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


def ending(status: int) -> str:
    """How a process ended, in words."""
    if status >= 0:
        return f"exited with status {status}"
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"was killed by signal {-status}"
