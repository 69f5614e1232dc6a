"""What a sandbox shows and allows, the command that makes one, and whether this system can."""

import contextlib
import functools
import importlib.util
import os
import platform
import re
import shutil
import site
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from arena.errors import InputError
from arena.model.games import Faulted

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
    root = _is_root()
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
    env = {"PATH": ":".join(dict.fromkeys(programs)), "HOME": "/tmp", "LANG": "C.UTF-8"}
    env["USER"] = "bot"
    if _user_packages():
        env["PYTHONUSERBASE"] = site.getuserbase()
    installed = {*map(Path, site.getsitepackages()), *_user_packages()}
    if elsewhere := {path.parent for path in _packages()} - installed:  # an editable install
        env["PYTHONPATH"] = ":".join(sorted(map(str, elsewhere)))
    return env


def shown_folder(path: Path) -> Path | None:
    """The folder through which every sandboxed bot could read `path`, if there is one."""
    real = path.resolve()
    return next((f for f in (*_system(), *_python()) if real.is_relative_to(f.resolve())), None)


def _is_root() -> bool:
    return sys.platform == "linux" and 0 in os.getresuid()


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
        if folder := shown_folder(path):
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
    if _version(platform.release()) < _MIN_LINUX:
        return (
            f"the sandbox needs Linux 5.14 or later, and this is {platform.release()}. Upgrade it"
        )
    if not (bwrap := shutil.which("bwrap")):
        return f"bubblewrap is not installed. {_how_to_install()}"
    written = subprocess.run([bwrap, "--version"], capture_output=True, text=True, check=False)
    if _version(written.stdout) < _MIN_BWRAP:
        return f"{written.stdout.strip() or bwrap} is too old. {_BUILD}"
    from arena.seats.sandbox.confined import compiled_filter

    try:
        compiled_filter()
    except OSError as error:
        return f"{error}. {_how_to_install()}"
    return None


def _failure() -> str | None:
    from arena.seats.sandbox.confined import SandboxProcess

    argv = sys.executable, "-P", "-c", "import arena.wire.compact, powergrid_bots"
    try:
        process = SandboxProcess(argv, Path("/"), {}, MEMORY, lambda data: None, None)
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
            "bwrap-userns-restrict, as docs/sandbox.md shows"
        )
    if _setting("kernel/unprivileged_userns_clone") == "0":
        return "Allow user namespaces: sudo sysctl kernel.unprivileged_userns_clone=1"
    if _setting("user/max_user_namespaces") == "0":
        return "Allow user namespaces: sudo sysctl user.max_user_namespaces=10000"
    return "The system must let ordinary users make user namespaces. See docs/sandbox.md"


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
