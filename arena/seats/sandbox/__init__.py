"""Running a bot that nobody has vouched for, with bubblewrap. docs/running.md has the promises.

bwrap (as an ordinary user; `drop_root` sees to that)
└── `init`, the first process of the sandbox
    └── the bot, and all that it starts: one process group, which one signal pauses

This module finds out whether the system can make a sandbox, and what to do if it cannot.
"""

import contextlib
import functools
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from arena.errors import InputError
from arena.model.games import Faulted
from arena.seats.sandbox import mounts
from arena.seats.sandbox.confined import SandboxProcess

_MIN_BWRAP = (0, 8)
_MIN_LINUX = (5, 14)  # On an older one, all of a user's sandboxes share one cap on processes.
_TIMEOUT = 60.0  # seconds
_READABLE = "Install the arena in a virtual environment whose files every user may read"
_BUILD = "Install bubblewrap 0.8 or later: build it from its source, or upgrade the system"
# These values of /etc/os-release mark the systems whose own bubblewrap is too old.
_TOO_OLD = {"platform:el8", "platform:el9", "focal", "jammy", "bullseye"}
_INSTALL = {
    "debian": "sudo apt install bubblewrap libseccomp2",
    "fedora": "sudo dnf install bubblewrap libseccomp",
    "arch": "sudo pacman -S bubblewrap libseccomp",
    "suse": "sudo zypper install bubblewrap libseccomp2",
    "alpine": "sudo apk add bubblewrap libseccomp",
}


def require_sandbox(*private: Path, uploads: bool = False) -> None:
    """Raises `InputError` unless a sandbox works here, and would hide these files and folders.

    The error says how to do without one: for a league's bots, or else for a server's `uploads`.
    """
    if problem := _problem():
        where = "under [server]" if uploads else "in the bot's [[bots]] entry of a league file"
        raise InputError(
            f"bots cannot be sandboxed here: {problem}\n"
            f"Or, if you trust the code with all your rights, write this line {where}:\n"
            "sandbox = false"
        )
    for path in private:
        if folder := mounts.shown_folder(path):
            raise InputError(
                f"sandboxed bots could read {path}, since they are shown {folder}. "
                "Move it out of that folder"
            )


@functools.cache
def _problem() -> str | None:
    return _missing() or _failure()


def _missing() -> str | None:
    if platform.system() != "Linux":
        return "the sandbox needs Linux. Run the arena in a Linux virtual machine, or in WSL 2"
    release = platform.release()
    if _version(release) < _MIN_LINUX:
        return f"the sandbox needs Linux 5.14 or later, and this is {release}. Upgrade it"
    if not (bwrap := shutil.which("bwrap")):
        return f"bubblewrap is not installed. {_how_to_install()}"
    written = subprocess.run([bwrap, "--version"], capture_output=True, text=True, check=False)
    if _version(written.stdout) < _MIN_BWRAP:
        return f"{written.stdout.strip() or bwrap} is too old. {_BUILD}"
    try:
        mounts.compiled_filter()
    except OSError as error:
        return f"{error}. {_how_to_install()}"
    return None


def _failure() -> str | None:
    argv = sys.executable, "-P", "-c", "import arena.wire.compact, powergrid_bots"
    try:
        process = SandboxProcess(argv, Path("/"), {}, mounts.MEMORY, lambda data: None, None)
    except (OSError, Faulted) as error:
        return f"{str(error).rstrip('.')}. {_remedy(str(error))}"
    process.wait(_TIMEOUT)
    process.stop()
    process.release()
    if process.status == 0:
        return None
    cause = process.last_output()
    if re.search("No module named|No such file|Permission denied", cause):
        return f"Python does not start in it. {cause}. {_READABLE}"
    return f"Python does not start in it. {cause}. Try another build of Python"


def _remedy(cause: str) -> str:
    if re.search("(python|execvp).*(No such file|Permission denied)", cause, re.IGNORECASE):
        return _READABLE
    if re.match(r"\w+Error: ", cause):  # The sandbox was made, and its first process failed.
        return "Try another build of Python"
    if "give up root" in cause:
        return "Run the arena as an ordinary user"
    if any(Path(mark).exists() for mark in ("/.dockerenv", "/run/.containerenv")):
        return (
            "Start the container with --security-opt seccomp=unconfined "
            "--security-opt apparmor=unconfined --security-opt systempaths=unconfined"
        )
    if _setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
        return (
            "AppArmor keeps bwrap from making user namespaces. Load its profile "
            "bwrap-userns-restrict, as docs/running.md shows"
        )
    if _setting("kernel/unprivileged_userns_clone") == "0":
        return "Allow user namespaces: sudo sysctl kernel.unprivileged_userns_clone=1"
    if _setting("user/max_user_namespaces") == "0":
        return "Allow user namespaces: sudo sysctl user.max_user_namespaces=10000"
    return "The system must let ordinary users make user namespaces. See docs/running.md"


def _how_to_install() -> str:
    with contextlib.suppress(OSError):
        system = platform.freedesktop_os_release()
        if _TOO_OLD.intersection(system.values()):
            return f"This system's package is too old. {_BUILD}"
        for family in f"{system['ID']} {system.get('ID_LIKE', '')}".split():
            if family in _INSTALL:
                return f"Run: {_INSTALL[family]}"
    return "Install your system's packages bubblewrap and libseccomp"


def _setting(name: str) -> str | None:
    with contextlib.suppress(OSError):
        return Path("/proc/sys", name).read_text().strip()
    return None


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))
