"""Compile the engine and the built-in bots with mypyc while a wheel is built.

The work is done on a copy, and never for an editable install, so a checkout holds no compiled
module that could go stale. Only a missing C compiler gives a plain-Python wheel: any other failure
stops the build.

The Makefile sets POWERGRID_BUILD_CACHE to a folder that keeps earlier builds. Each is named by a
digest of the tools and of the whole copy, which is all that mypyc can see.
"""

import ast
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGES = ("engine/powergrid", "bots/powergrid_bots")
COMPILED = (
    "powergrid/core/*.py",
    "powergrid/rules/*.py",
    "powergrid/written/*.py",
    "powergrid/fields.py",
    "powergrid/moves.py",
    "powergrid/packing.py",
    "powergrid/parts.py",
    "powergrid/position.py",
    "powergrid/state.py",
    "powergrid/rl/actions.py",
    "powergrid/rl/batch.py",
    "powergrid/rl/features.py",
    "powergrid/rl/limits.py",
    "powergrid_bots/planning/*.py",
    "powergrid_bots/searching/*.py",
    "powergrid_bots/builder.py",
    "powergrid_bots/chances.py",
    "powergrid_bots/greedy.py",
    "powergrid_bots/miser.py",
    "powergrid_bots/planner.py",
    "powergrid_bots/search.py",
    "powergrid_bots/uniform.py",
)
# All that the compiled bots use of `arena`. If they use more, the build fails and says what.
ARENA_INIT = "from arena.bot import Bot as Bot\n"
ARENA_MODULES = ("bot.py",)

SCRIPT = "compile_modules.py"
BUILD_TOOLS = ("mypy", "librt", "mypy-extensions", "setuptools")
COMPILER_SETTINGS = (
    *("CC", "CFLAGS", "CPP", "CPPFLAGS", "CPATH", "C_INCLUDE_PATH", "LDSHARED", "LDFLAGS"),
    *("ARCHFLAGS", "MACOSX_DEPLOYMENT_TARGET", "SDKROOT", "EXT_SUFFIX"),
)
KEPT_BUILDS = 5
PROBE = """
from setuptools import Extension, setup
setup(name="probe", packages=[], ext_modules=[Extension("probe", ["probe.c"])])
"""


class CompileHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        folder = Path(self.scratch.name, "sources")
        if not _has_compiler(Path(self.scratch.name)):
            self.app.display_warning(
                "No C compiler or Python headers: the engine stays plain Python."
            )
            return
        modules = copy_sources(Path(self.root), folder)
        cache = os.environ.get("POWERGRID_BUILD_CACHE")
        native = Path(cache, digest(folder, modules)) if cache else folder / "native"
        if not native.exists():
            self.app.display_info("Compiling the engine. This takes about half a minute.")
            done = _python(folder, "-P", SCRIPT, *modules)
            if done.returncode != 0:
                raise RuntimeError(f"mypyc could not compile the engine:\n{done.stdout}")
            if cache:
                _keep(folder / "native", native)
        for module in native.rglob(f"*{sysconfig.get_config_var('EXT_SUFFIX')}"):
            build_data["force_include"][str(module)] = module.relative_to(native).as_posix()
        build_data.update(infer_tag=True, pure_python=False)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def copy_sources(root: Path, folder: Path) -> list[str]:
    """Copy what mypyc needs into `folder`, and return the files to compile.

    The other modules are read only for their types, so they are copied without their code.
    """
    sources = {f"arena/{name}": root / "arena" / name for name in ARENA_MODULES}
    compiled = set()
    for package in (root / package for package in PACKAGES):
        sources |= {p.relative_to(package.parent).as_posix(): p for p in package.rglob("*.py")}
        compiled |= {p for pattern in COMPILED for p in package.parent.glob(pattern)}
    compiled = {path for path in compiled if path.name != "__init__.py"}
    for name, path in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        code = path.read_bytes()
        (folder / name).write_bytes(code if path in compiled else _types_only(code))
    (folder / "arena" / "__init__.py").write_text(ARENA_INIT)
    shutil.copy(root / "engine" / SCRIPT, folder)
    return sorted(name for name, path in sources.items() if path in compiled)


def _types_only(code: bytes) -> bytes:
    """Drop comments, docstrings and functions' bodies, except those that may define attributes."""
    tree = ast.parse(code)
    nothing = ast.parse("raise NotImplementedError").body
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and not any(map(_sets_attribute, ast.walk(node))):
            node.body = nothing
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Constant(...)
    return ast.unparse(tree).encode()


def _sets_attribute(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)


def digest(folder: Path, modules: list[str]) -> str:
    """Of everything that the compiled modules depend on."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    inputs = [
        modules,
        [(path.relative_to(folder).as_posix(), path.read_bytes()) for path in files],
        Path(__file__).read_bytes(),
        (sys.version, sys.base_prefix, sysconfig.get_platform()),
        [metadata.version(tool) for tool in BUILD_TOOLS],
        [(os.environ.get(name), sysconfig.get_config_var(name)) for name in COMPILER_SETTINGS],
        _compiler_version(),
    ]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def _compiler_version() -> bytes:
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC")  # Windows names none
    return subprocess.check_output([*shlex.split(compiler), "--version"]) if compiler else b""


def _keep(built: Path, entry: Path) -> None:
    """Add a build to the cache, whole or not at all, and drop the oldest."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent, prefix=".") as scratch:
        shutil.copytree(built, Path(scratch, "new")).rename(entry)
        entries = sorted(entry.parent.glob("[0-9a-f]" * 64), key=lambda path: path.stat().st_mtime)
        for old in entries[:-KEPT_BUILDS]:
            old.rename(Path(scratch, old.name))


def _has_compiler(folder: Path) -> bool:
    (folder / "probe.c").write_text("#include <Python.h>\nvoid *PyInit_probe(void) {return 0;}\n")
    return _python(folder, "-c", PROBE, "build_ext").returncode == 0


def _python(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """mypy is kept from looking for modules outside the copy."""
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name != "MYPYPATH"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
