"""What a sandbox shows and allows: its caps, its mounts, its variables and its system calls."""

import ctypes
import errno
import functools
import importlib.util
import os
import shutil
import site
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

# What a sandboxed bot may use. Sizes are in bytes.
MEMORY = 2**30  # An entry's `memory` replaces this. Temporary files count too.
PROCESSES = 128  # Threads count too.
OPEN_FILES = 256  # for each process
TMP = 64 * 2**20
SHARED_MEMORY = 16 * 2**20  # /dev/shm
OUTPUT = 16 * 2**20  # in one game, or one build

BUILD_SECONDS = 120.0
BUILD_MEMORY = 2 * 2**30
BUILD_DISK = 512 * 2**20  # Its folder may hold this much, and so may its /tmp.
BUILD_FILES = 50_000

BOT = Path("/bot")  # where a bot finds its bundle
SOURCES = Path("/sources")  # where a build does

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
# These are the parts of /etc that toolchains need. Maven's settings.xml may hold passwords.
_SETTINGS = (
    "ld.so.cache alternatives os-release java java-* mono dotnet "
    "m2.conf maven/m2.conf maven/logging maven/settings-debian.xml"
)
_PROCESSORS = Path("/sys/devices/system/cpu")  # PyTorch and onnxruntime read it on Arm.
# Only these parts of Python's folder are shown, since the rest may be a project.
_OF_PYTHON = ("bin", "lib", "lib64", "pyvenv.cfg")
_PACKAGES = ("arena", "powergrid", "powergrid_bots")
_ISOLATION = (
    "--unshare-all --unshare-user --disable-userns --cap-drop ALL --uid 1000 --gid 1000 "
    "--hostname sandbox --die-with-parent --as-pid-1 --clearenv --proc /proc --dev /dev"
)

# These calls reach past the sandbox, hold memory that no process is charged for, use up an
# allowance that all sandboxes share, or open much of the kernel to attack.
_DENIED = """
add_key keyctl request_key io_uring_setup io_uring_enter io_uring_register bpf perf_event_open
userfaultfd ptrace process_vm_readv process_vm_writev pidfd_getfd mount umount2 pivot_root chroot
fsopen fsmount fspick open_tree move_mount mount_setattr unshare setns syslog memfd_create
memfd_secret shmget semget msgget mq_open inotify_init inotify_init1 fanotify_init vmsplice
io_setup sync syncfs clone3 timer_create
"""
_SOCKET_FAMILIES = (1, 2, 10, 16)  # Unix, IPv4, IPv6 and netlink
# We pause a bot by stopping its process group, and we choose its cores. So these calls seem to
# work, and do nothing.
_IGNORED = ("setsid", "setpgid", "sched_setaffinity")
# A bot may not arrange to be sent SIGCONT. These calls take a signal as the argument of this
# number. The other ways are `timer_create`, `clone3`, and the three that end `_add_rules`.
_SIGNALS = {
    "kill": 1,
    "tkill": 1,
    "tgkill": 2,
    "rt_sigqueueinfo": 1,
    "rt_tgsigqueueinfo": 2,
    "pidfd_send_signal": 1,
}
_SIGCONT, _F_SETSIG, _PR_SET_PDEATHSIG = 18, 10, 1

_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_GREATER, _MASKED_EQUAL = 6, 7


def command(
    files: Path | None, channel: int, texts: Mapping[Path, int], *, building: bool
) -> list[str]:
    """The command that starts `init` in a new sandbox, with a bundle's `files` in it.

    `texts` has a descriptor to read each of the `made_up_files` from.
    """
    shown = {path: path for path in _python()}
    if files:
        shown[SOURCES if building else BOT] = files
    sizes = {"/dev/shm": SHARED_MEMORY, "/tmp": TMP}
    if building:
        sizes |= dict.fromkeys(("/tmp", str(BOT)), BUILD_DISK)
    root = sys.platform == "linux" and 0 in os.getresuid()
    argv = [shutil.which("bwrap") or "bwrap", *_ISOLATION.split()]
    for folder, size in sizes.items():
        argv += ["--size", str(size), "--tmpfs", folder]
    for path in _system():
        link = path.is_symlink() and path.parent == Path("/")  # such as /bin
        argv += ["--symlink" if link else "--ro-bind", str(path.resolve()), str(path)]
    for path, descriptor in texts.items():
        argv += ["--ro-bind-data", str(descriptor), str(path)]
    for number, (inside, path) in enumerate(shown.items()):
        argv += ["--ro-bind", f"/tmp/{number}" if root else str(path), str(inside)]
    for link_path in _links_to_python():
        argv += ["--symlink", os.path.realpath(sys.executable), str(link_path)]
    for folder in ("/proc", "/dev", "/"):
        argv += ["--remount-ro", folder]
    argv += ["--", *_script("init.py"), str(channel)]
    if root:
        return [*_script("drop_root.py"), *map(str, shown.values()), "--", *argv]
    return argv


def made_up_files(cores: int) -> dict[Path, str]:
    """The files that stand in for this machine's own. With no `cores`, it sees them all."""
    files = {
        Path("/etc/passwd"): "bot:x:1000:1000:bot:/tmp:/bin/sh\n",
        Path("/etc/group"): "bot:x:1000:\n",
        Path("/etc/hosts"): "127.0.0.1 localhost sandbox\n",
    }
    # The C library counts cores here, for Python's os.cpu_count and C++'s hardware_concurrency.
    if cores and (online := _PROCESSORS / "online").exists():
        files[online] = f"0-{cores - 1}\n" if cores > 1 else "0\n"
    return files


def variables() -> dict[str, str]:
    """The environment that every sandbox starts from. None of it is taken from ours."""
    programs = [str(Path(sys.executable).parent), "/usr/local/bin", "/usr/bin", "/bin"]
    path = ":".join(dict.fromkeys(programs))
    env = {"PATH": path, "HOME": "/tmp", "USER": "bot", "LANG": "C.UTF-8"}
    if _user_packages():
        env["PYTHONUSERBASE"] = site.getuserbase()
    installed = {*map(Path, site.getsitepackages()), *_user_packages()}
    if elsewhere := {each.parent for each in _packages()} - installed:  # an editable install
        env["PYTHONPATH"] = ":".join(sorted(map(str, elsewhere)))
    return env


def shown_folder(path: Path) -> Path | None:
    """The folder through which every sandboxed bot could read `path`, if there is one."""
    real = path.resolve()
    shown = (*_system(), *_python())
    return next((folder for folder in shown if real.is_relative_to(folder.resolve())), None)


@functools.cache
def _system() -> list[Path]:
    paths = [Path("/", name) for name in _SYSTEM]
    for pattern in _SETTINGS.split():
        paths += sorted(Path("/etc").glob(pattern))
    return [path for path in (*paths, _PROCESSORS) if path.exists()]


@functools.cache
def _python() -> list[Path]:
    """Python and its packages, as far as the system's folders lack them."""
    prefixes = {sys.prefix, sys.base_prefix, os.path.realpath(sys.base_prefix)}
    parts = [Path(prefix, name) for prefix in prefixes for name in _OF_PYTHON]
    found: list[Path] = []
    for path in sorted({*parts, *_user_packages(), *_packages()}):
        if path.exists() and not _is_within(path, [*_system(), *found]):
            found.append(path)
    return found


@functools.cache
def _packages() -> list[Path]:
    specs = filter(None, map(importlib.util.find_spec, _PACKAGES))
    return [Path(folder) for spec in specs for folder in spec.submodule_search_locations or ()]


def _user_packages() -> list[Path]:
    folder = Path(site.getusersitepackages())
    return [folder] if site.ENABLE_USER_SITE and folder.is_dir() else []


def _links_to_python() -> list[Path]:
    """The links on the way from `sys.executable` to the program that no shown folder has."""
    path, links = Path(sys.executable), []
    while path.is_symlink():
        links.append(path)
        path = Path(os.path.normpath(path.parent / path.readlink()))
    return [link for link in (*links, path) if not _is_within(link, [*_system(), *_python()])]


def _is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _script(name: str) -> list[str]:
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name(name))]


class _Condition(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


@functools.cache
def compiled_filter() -> bytes:
    """The filter of system calls. Raises `OSError` if libseccomp is missing."""
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ALLOW))
    try:
        _add_rules(library, context)
        with tempfile.TemporaryFile() as file:
            if library.seccomp_export_bpf(context, file.fileno()):
                raise OSError("libseccomp cannot write the filter")
            file.seek(0)
            return file.read()
    finally:
        library.seccomp_release(context)


def _add_rules(library: ctypes.CDLL, context: ctypes.c_void_p) -> None:
    def answer(name: str, error: int, *conditions: _Condition) -> None:
        number = library.seccomp_syscall_resolve_name(name.encode())
        array = (_Condition * len(conditions))(*conditions)
        if library.seccomp_rule_add_array(context, _FAIL | error, number, len(array), array):
            raise OSError(f"libseccomp is too old to know the system call {name}")

    for name in _DENIED.split():
        answer(name, errno.ENOSYS)  # An old kernel says this, so libraries do without.
    for name in _IGNORED:
        answer(name, 0)
    answer("kill", errno.EPERM, _equal(0, 0))  # `timeout` would otherwise end the whole bot.
    for name in ("socket", "socketpair"):
        for family in set(range(max(_SOCKET_FAMILIES))).difference(_SOCKET_FAMILIES):
            answer(name, errno.EAFNOSUPPORT, _equal(0, family))
        answer(name, errno.EAFNOSUPPORT, _Condition(0, _GREATER, max(_SOCKET_FAMILIES)))
    for name, argument in _SIGNALS.items():
        answer(name, errno.EPERM, _equal(argument, _SIGCONT))
    answer("fcntl", errno.EPERM, _equal(1, _F_SETSIG))
    answer("prctl", errno.EPERM, _equal(0, _PR_SET_PDEATHSIG), _equal(1, _SIGCONT))
    answer("clone", errno.EPERM, _equal(0, _SIGCONT, mask=0xFF))


def _equal(argument: int, value: int, mask: int = 0xFFFFFFFF) -> _Condition:
    """The kernel ignores the upper half of an `int` argument, so the filter must too."""
    return _Condition(argument, _MASKED_EQUAL, mask, value)
