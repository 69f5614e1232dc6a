"""A script for an arena that runs as root: `drop_root.py PATH... -- COMMAND...`.

It runs the command as the user nobody, since root would stay root inside a sandbox. That user may
be unable to reach the paths, such as a Python in /root. So the command gets a private /tmp that
has them as /tmp/0, /tmp/1 and so on.
"""

# ruff: noqa: PTH102, PTH112 - importing pathlib would double the time that this takes
import ctypes
import os
import stat
import sys

assert sys.platform == "linux"

_NOBODY = 65534
_NEW_MOUNT_NAMESPACE = 0x20000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _mount(source: str, target: str, kind: str, flags: int) -> None:
    _check(
        _libc.mount(source.encode(), target.encode(), kind.encode(), ctypes.c_ulong(flags), None)
    )


def main(paths: list[str], command: list[str]) -> None:
    _check(_libc.unshare(_NEW_MOUNT_NAMESPACE))
    _mount("none", "/", "", _RECURSIVE | _PRIVATE)  # No later mount may reach the machine's.
    sources = [f"/proc/self/fd/{os.open(path, os.O_PATH)}" for path in paths]
    _mount("tmpfs", "/tmp", "tmpfs", 0)
    for number, source in enumerate(sources):
        if os.path.isdir(source):
            os.mkdir(f"/tmp/{number}")
        else:
            os.mknod(f"/tmp/{number}")
        _mount(source, f"/tmp/{number}", "", _BIND | _RECURSIVE)
    for stream in range(3):  # The bot must own its pipes to open /dev/stderr.
        if stat.S_ISFIFO(os.fstat(stream).st_mode):
            os.fchown(stream, _NOBODY, _NOBODY)
    os.setgroups([])
    os.setresgid(_NOBODY, _NOBODY, _NOBODY)
    os.setresuid(_NOBODY, _NOBODY, _NOBODY)
    os.execve(command[0], command, {})


if __name__ == "__main__":
    split = sys.argv.index("--")
    try:
        main(sys.argv[1:split], sys.argv[split + 1 :])
    except OSError as error:
        sys.exit(f"cannot give up root: {error}")
