"""Starting `arena` as a fork of a process that has imported it already.

A new Python spends most of a short command on its imports. A fork has done those, and is otherwise
as real: it has a process id, signals, streams, a folder, variables and an exit status of its own.
Run as a script, this file is the process that is forked. It ends with the tests.
"""

import contextlib
import functools
import gc
import importlib
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
from importlib.machinery import PathFinder
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import psutil

# -P keeps the working folder off the import path, as the installed command does.
ARENA = [sys.executable, "-P", "-m", "arena"]
# Python and the libraries read these as they load, so a fork would not notice a change.
_READ_AT_START = "PYTHON", "LANG", "LC_", "LD_", "TZ", "OMP_", "OPENBLAS_"
_VARIABLES = dict(os.environ)
# A command would act on finding a debugger or Ray imported, and none needs the other two.
_NOT_IMPORTED = "arena.terminal.debugger", "arena.workers.ray", "arena.__main__", "arena.rl"


def start(args, streams, cwd=None, env=None, *, fresh=False, prefix=(), new_session=False):
    """Start `arena` with three open files as its `streams`, and with `env` added to its variables.

    It inherits this process's limit on open files, but no other limit, and not its umask.
    It is a new Python if you ask for a `fresh` one, if the command `prefix` is to start it, or if
    a fork would not heed the variables.
    """
    args, env = [*map(str, args)], {**os.environ, **(env or {})}
    changed = {name for name, _ in env.items() ^ _VARIABLES.items()}
    if "PYTHONPATH" in changed and _only_adds_modules(env):
        changed.remove("PYTHONPATH")
    unheeded = any(name.startswith(_READ_AT_START) for name in changed)
    if fresh or prefix or unheeded or sys.platform != "linux":
        files = dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
        return subprocess.Popen(
            [*prefix, *ARENA, *args], cwd=cwd, env=env, start_new_session=new_session, **files
        )
    return Fork(args, streams, Path(cwd or ".").resolve(), env, new_session)


def _python_path(env):
    return [folder for folder in env.get("PYTHONPATH", "").split(os.pathsep) if folder]


def _only_adds_modules(env):
    """Whether its PYTHONPATH holds nothing that the warm process might have imported."""
    folders = _python_path(env)
    if _python_path(_VARIABLES) or not all(map(os.path.isabs, folders)):
        return False
    names = {module.name for module in pkgutil.iter_modules(folders)}
    namesakes = filter(None, map(PathFinder.find_spec, names))
    return "sitecustomize" not in names and not any(spec.origin for spec in namesakes)


class Fork:
    """A forked command, with the methods of `subprocess.Popen` that wait and send signals."""

    def __init__(self, args, streams, cwd, env, new_session):
        self.args, self.returncode = [*ARENA, *args], None
        self._channel, theirs = Pipe()
        with theirs:
            socket.send_fds(_warm_process(), [b"!"], [f.fileno() for f in (theirs, *streams)])
        file_limit = psutil.Process().rlimit(psutil.RLIMIT_NOFILE)
        self._channel.send((args, cwd, env, new_session, file_limit))
        self.pid = self._channel.recv()

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not self._channel.poll(timeout):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._channel:
                self.returncode = self._channel.recv()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@functools.cache
def _warm_process():
    """The socket on which it takes requests."""
    ours, theirs = socket.socketpair()
    with theirs:
        streams = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen([sys.executable, "-P", __file__], env=_VARIABLES, **streams)
    with process.stdout as output:
        assert (said := output.readline()) == b"ready\n", (said + output.read()).decode()
    return ours


# What follows runs in the warm process and its forks.


def _import_all():
    import chardet
    import pydantic

    import arena
    import powergrid
    import powergrid_bots

    for module in pkgutil.walk_packages(arena.__path__, "arena."):
        if not module.name.startswith(_NOT_IMPORTED):
            importlib.import_module(module.name)
    # Each of these is slow only the first time.
    chardet.detect(b"text")
    pydantic.TypeAdapter(int)
    powergrid_bots.arena_bots()
    for board in powergrid.BOARDS:
        powergrid.load_board(board)
    assert not {"bdb", "ray"} & sys.modules.keys()
    gc.freeze()  # A collection would copy every page that it looks at.


def _fork_for_each_request():
    """Returns only in a fork, with the descriptors that came with its request."""
    with socket.socket(fileno=os.dup(0)) as requests:
        while descriptors := socket.recv_fds(requests, 1, 4)[1]:
            if not os.fork():
                return descriptors
            for descriptor in descriptors:
                os.close(descriptor)
            os.waitpid(-1, os.WNOHANG)
    os._exit(0)


def _become_the_command(channel, streams):
    """Fork once more. The parent stays to report the exit status, and the child returns."""
    args, cwd, env, new_session, file_limit = channel.recv()
    if pid := os.fork():
        for stream in streams:
            os.close(stream)
        with contextlib.suppress(BrokenPipeError):
            channel.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    if new_session:
        os.setsid()
    with channel:
        channel.send(os.getpid())
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(cwd)
    psutil.Process().rlimit(psutil.RLIMIT_NOFILE, file_limit)
    set_by_imports = dict(os.environ.items() - _VARIABLES.items())
    os.environ.clear()
    os.environ.update(set_by_imports | env)
    sys.path[:0] = [folder for folder in _python_path(env) if folder not in sys.path]
    sys.argv[1:], sys.orig_argv = args, [*ARENA, *args]


if __name__ == "__main__":
    _import_all()
    print("ready", flush=True)
    channel, *streams = _fork_for_each_request()
    _become_the_command(Connection(channel), streams)
    runpy.run_module("arena", run_name="__main__", alter_sys=True)
