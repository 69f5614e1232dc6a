"""What a sandbox shows of this machine, and the bubblewrap command that makes it."""

import functools
import importlib.util
import os
import shutil
import site
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from arena.seats.sandbox import limits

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
    sizes = {"/dev/shm": limits.SHARED_MEMORY, "/tmp": limits.TMP}
    if building:
        sizes |= dict.fromkeys(("/tmp", str(BOT)), limits.BUILD_DISK)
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
