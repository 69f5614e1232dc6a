"""The system calls that a sandboxed bot may not make, as a seccomp filter made by libseccomp."""

import ctypes
import errno
import functools
import tempfile

# They reach past the sandbox, hold memory that no process is charged for, use up an allowance that
# all sandboxes share, or open much of the kernel to attack.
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


class _Condition(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


@functools.cache
def compiled_filter() -> bytes:
    """Raises `OSError` if libseccomp is missing."""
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
        answer(name, errno.ENOSYS)  # as on an old kernel, so that libraries do without
    for name in _IGNORED:
        answer(name, 0)
    answer("kill", errno.EPERM, _equal(0, 0))  # or `timeout` would end the whole bot
    for family in set(range(max(_SOCKET_FAMILIES))).difference(_SOCKET_FAMILIES):
        for name in ("socket", "socketpair"):
            answer(name, errno.EAFNOSUPPORT, _equal(0, family))
    for name in ("socket", "socketpair"):
        answer(name, errno.EAFNOSUPPORT, _Condition(0, _GREATER, max(_SOCKET_FAMILIES)))
    for name, argument in _SIGNALS.items():
        answer(name, errno.EPERM, _equal(argument, _SIGCONT))
    answer("fcntl", errno.EPERM, _equal(1, _F_SETSIG))
    answer("prctl", errno.EPERM, _equal(0, _PR_SET_PDEATHSIG), _equal(1, _SIGCONT))
    answer("clone", errno.EPERM, _equal(0, _SIGCONT, mask=0xFF))


def _equal(argument: int, value: int, mask: int = 0xFFFFFFFF) -> _Condition:
    """The kernel ignores the upper half of an `int` argument, so the filter must too."""
    return _Condition(argument, _MASKED_EQUAL, mask, value)
