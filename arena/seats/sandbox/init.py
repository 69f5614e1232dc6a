"""A script, and the first process of every sandbox. When it ends, Linux kills all the others.

Its argument is a socket to the arena, from which it reads what to run. It starts the bot, collects
the processes that end, and copies bytes between the arena and a bot that serves gRPC.

The system call filter does not apply to it, so it imports nothing once the bot has started.
"""

import _signal  # type: ignore[import-not-found]
import _socket  # These three start several times faster than the modules that wrap them.
import _thread
import ctypes
import marshal
import os
import resource
import select
import sys
import time
import warnings  # noqa: F401 - `os.execvpe` needs it

assert sys.platform == "linux"

_SET_DUMPABLE, _SET_SECCOMP, _FILTER = 4, 22, 2
_PIDFD_OPEN = 434  # Some builds of Python, such as conda's, have no os.pidfd_open.
_REAP_INTERVAL = 0.25  # seconds
_libc = ctypes.CDLL(None, use_errno=True)


class _Program(ctypes.Structure):
    _fields_ = (("instructions", ctypes.c_ushort), ("code", ctypes.c_char_p))


def _prctl(option: int, *values: int) -> None:
    if _libc.prctl(option, *map(ctypes.c_ulong, (*values, 0, 0, 0))):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _confine(channel: int, rules: bytes, processes: int, open_files: int) -> None:
    """Limit this process, and wait until the arena has found it."""
    os.setsid()
    _prctl(_SET_DUMPABLE, 1)
    for kind, most in (
        (resource.RLIMIT_NPROC, processes),
        (resource.RLIMIT_NOFILE, open_files),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (most, most))
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores them
        _signal.signal(number, _signal.SIG_DFL)
    program = _Program(len(rules) // 8, rules)
    _prctl(_SET_SECCOMP, _FILTER, ctypes.addressof(program))
    os.write(channel, b"!")
    if not os.read(channel, 1):
        os._exit(1)


def _become(channel: int, argv: list[str], folder: str, env: dict[str, str]) -> None:
    """Run the bot in place of this process. If that fails, the arena is told why."""
    try:
        os.chdir(folder)
        try:
            os.execvpe(argv[0], argv, env)
        except OSError as error:
            if error.strerror != "Exec format error":
                raise
            os.execve("/bin/sh", ["/bin/sh", *argv], env)  # a script without a #! line
    except (OSError, ValueError) as error:
        os.write(channel, str(getattr(error, "strerror", error)).encode())


def _bridge(descriptor: int, port: int) -> None:
    """Join each of the arena's connections to the bot's port. We listen only once the bot does."""
    listener = _socket.socket(fileno=descriptor)
    while not (probe := _connect(port)):
        time.sleep(0.005)
    probe.close()
    listener.listen()
    while True:
        outer = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
        if inner := _connect(port):
            _thread.start_new_thread(_copy, (outer, inner))
            _thread.start_new_thread(_copy, (inner, outer))
        del outer, inner  # Each closes when its last thread ends.


def _connect(port: int) -> _socket.socket | None:
    connection = _socket.socket()
    connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    return None if connection.connect_ex((b"127.0.0.1", port)) else connection


def _copy(source: _socket.socket, target: _socket.socket) -> None:
    try:
        while data := source.recv(2**16):
            target.sendall(data)
    except OSError:
        pass
    try:  # noqa: SIM105 - contextlib is slow to import
        target.shutdown(_socket.SHUT_RDWR)
    except OSError:
        pass


def _wait_for(bot: int) -> int:
    """Its exit status, as a shell gives it. A plain `wait` would wake whenever it is paused."""
    ended = _libc.syscall(*map(ctypes.c_long, (_PIDFD_OPEN, bot, 0)))
    while True:
        select.select([ended], [], [], _REAP_INTERVAL)
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            if found[0] == bot:
                status = os.waitstatus_to_exitcode(found[1])
                return status if status >= 0 else 128 - status


def main(channel: int) -> None:
    with os.fdopen(channel, "rb", closefd=False) as file:
        plan = marshal.load(file)
    os.set_inheritable(channel, False)
    if plan["listener"]:
        os.set_inheritable(plan["listener"], False)
    if plan["cores"]:
        os.sched_setaffinity(0, plan["cores"])
    _prctl(_SET_DUMPABLE, 0)  # This keeps the bot out of this process's memory and files.
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    if not (bot := os.fork()):
        _confine(channel, plan["filter"], plan["processes"], plan["open_files"])
        _become(channel, plan["argv"], plan["folder"], plan["env"])
        os._exit(127)
    os.close(channel)
    if plan["listener"]:
        _thread.start_new_thread(_bridge, (plan["listener"], plan["port"]))
    os._exit(_wait_for(bot))


if __name__ == "__main__":
    main(int(sys.argv[1]))
